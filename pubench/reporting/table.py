"""A table of text, and its rendering. Whatever an entry holds stays text in every format."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from tabulate import tabulate

Mark = Literal["", "best", "tied"]
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break, a bare bracket or star would be read as its argument
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "−": "$-$",
    "†": r"$\dagger$",
    "`": r"\textasciigrave{}",
}
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho "
    "varsigma sigma tau upsilon varphi chi psi omega"
)
_LATEX |= {chr(ord("α") + at): f"$\\{name}$" for at, name in enumerate(_GREEK.split())}
_PDFLATEX_LETTER = re.compile("[ -~ßæÆøØœŒłŁ]|[A-Za-z][\u0300-\u0303\u0308\u030a\u030c\u0327]")
_MARKS = {
    "table": {"": "{}  ", "best": "{} *", "tied": "{} ~"},
    "markdown": {"": "{}", "best": "**{}**", "tied": "*{}*"},
    "latex": {"": "{}", "best": r"\textbf{{{}}}", "tied": r"\underline{{{}}}"},
}
_LEGEND = {"table": ("*", "~"), "markdown": ("Bold", "Italic"), "latex": ("Bold", "Underlined")}


@dataclass(frozen=True)
class Entry:
    text: str
    mark: Mark = ""


@dataclass(frozen=True)
class Table:
    caption: str
    columns: list[tuple[str, str]]
    """Each column's group, such as a dataset, and its own heading. The first names the rows."""
    rows: list[list[Entry]]
    notes: list[str] = field(default_factory=list)

    def render(self, style: str) -> str:
        """The table in the style `table`, `markdown` or `latex`."""
        return {"table": _plain, "markdown": _markdown, "latex": _latex}[style](self)

    def legend(self, best: str, tied: str) -> list[str]:
        """What the marks that occur in the table mean, given what they look like."""
        marks = {entry.mark for row in self.rows for entry in row}
        meanings = {
            "best": f"{best}: the best mean.",
            "tied": f"{tied}: not significantly worse (paired t-test, Holm-corrected, at 5%).",
        }
        return [meaning for mark, meaning in meanings.items() if mark in marks]


def escape_markdown(text: str) -> str:
    text = re.sub(r"([\\`*_|~$\[\]])", r"\\\1", _one_line(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def escape_latex(text: str) -> str:
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", _one_line(text))))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def _latex_character(char: str) -> str:
    is_latin = char < "ƀ" and _PDFLATEX_LETTER.fullmatch(unicodedata.normalize("NFD", char))
    if is_latin or char in _LATEX:
        return _LATEX.get(char, char)
    # pdfLaTeX stops at a character that its fonts lack. XeLaTeX and LuaLaTeX do not.
    return rf"\ifdefined\Umathcode {char}\else (U+{ord(char):04X})\fi{{}}"


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def _grid(
    table: Table, style: str, escape: Callable[[str], str], headers: Sequence[str], form: str
) -> str:
    rows = [
        [_MARKS[style][entry.mark].format(escape(entry.text)) for entry in row]
        for row in table.rows
    ]
    align = ["left"] + ["right"] * (len(table.columns) - 1)
    return tabulate(
        rows, headers, form, colalign=align, disable_numparse=True, preserve_whitespace=True
    )


def _footnotes(table: Table, style: str) -> list[str]:
    return [*table.legend(*_LEGEND[style]), *table.notes]


def _plain(table: Table) -> str:
    grouped = any(group for group, _ in table.columns)
    headers = [
        "\n".join(f"{_one_line(part)}  " for part in column[not grouped :])
        for column in table.columns
    ]
    grid = _grid(table, "table", _one_line, headers, "simple")
    return "\n".join(
        [_one_line(table.caption), "", grid, *map(_one_line, _footnotes(table, "table"))]
    )


def _markdown(table: Table) -> str:
    headers = [escape_markdown(" ".join(column).strip()) for column in table.columns]
    grid = _grid(table, "markdown", escape_markdown, headers, "pipe")
    notes = escape_markdown(" ".join(_footnotes(table, "markdown")))
    return "\n\n".join(filter(None, [escape_markdown(table.caption), grid, notes]))


def _latex(table: Table) -> str:
    """A booktabs fragment, ready for \\input."""
    headers = [escape_latex(heading) for _, heading in table.columns]
    begin, _, header, _, *body, _, end = _grid(
        table, "latex", escape_latex, headers, "latex_raw"
    ).splitlines()
    spans, rules, column = [], [], 1
    for group, members in groupby(group for group, _ in table.columns):
        width = len(list(members))
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{escape_latex(group)}}}")
        rules += [rf"\cmidrule(lr){{{column}-{column + width - 1}}}"] * bool(group)
        column += width
    groups = [" & ".join(spans) + r" \\", " ".join(rules)] if rules else []
    caption = escape_latex(" ".join([table.caption, *_footnotes(table, "latex")]))
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
        begin,
        r"\toprule",
        *groups,
    ]
    return "\n".join([*lines, header, r"\midrule", *body, r"\bottomrule", end, r"\end{table}"])
