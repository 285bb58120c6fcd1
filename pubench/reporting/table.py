"""A table of text, and how it is written. Whatever an entry holds stays text in every format."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from types import SimpleNamespace
from typing import Any, Literal

from pydantic import field_validator
from tabulate import tabulate

from pubench.core.errors import unknown
from pubench.core.files import FORMULA
from pubench.core.params import Configurable
from pubench.core.specs import split_values
from pubench.reporting.escaping import escape_latex, escape_markdown, one_line

Mark = Literal["", "best", "lead", "close"]
STATUS_TEXT = {"oom": "OOM", "failed": "failed", "no-data": "no data", "not-run": "not run"}
MEANINGS = {
    "best": "the best mean.",
    "lead": "the best mean, significantly ahead of every other (paired t-tests at 5%).",
    "close": "a close tie, within 1 point of the best and not significantly behind it.",
}
MARKS = {  # for each style and mark: its name in the legend, and how an entry gets it
    "table": {"best": ("*", "{} * "), "lead": ("*†", "{} *†"), "close": ("~", "{} ~ ")},
    "markdown": {
        "best": ("Bold", "**{}**"),
        "lead": ("†", "**{}** †"),
        "close": ("Italic", "*{}*"),
    },
    "latex": {
        "best": ("Bold", r"\textbf{{{}}}"),
        "lead": ("†", r"\textbf{{{}}}$^\dagger$"),
        "close": ("Underlined", r"\underline{{{}}}"),
    },
}


@dataclass(frozen=True)
class Entry:
    text: str
    mark: Mark = ""


@dataclass(frozen=True)
class Table:
    caption: str
    columns: Sequence[tuple[str, ...]]
    """Each column's headings from the top, such as a dataset and a metric. The first names rows."""
    rows: list[list[Entry]]
    notes: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        caption: str,
        headings: Sequence[str],
        rows: Iterable[Iterable[Entry | str]],
        *notes: str,
    ) -> "Table":
        entries = [[Entry(e) if isinstance(e, str) else e for e in row] for row in rows]
        return cls(caption, [(text,) for text in headings], entries, notes)

    @property
    def headings(self) -> list[tuple[str, ...]]:
        """The lines of the head, from the top."""
        return [line for line in zip(*self.columns, strict=True) if any(line)]

    def footnotes(self, style: str) -> list[str]:
        """What the marks that occur mean, and then the notes."""
        used = {entry.mark for row in self.rows for entry in row}
        marks = [(name, mark) for mark, (name, _) in MARKS[style].items() if mark in used]
        return [*(f"{name}: {MEANINGS[mark]}" for name, mark in marks), *self.notes]

    def plain(self) -> str:
        heads = [
            "\n".join(f"{one_line(h)}   " for h in c) for c in zip(*self.headings, strict=True)
        ]
        grid = self._grid(self._texts("table", one_line, "{}   "), heads, "simple")
        return "\n".join(
            [one_line(self.caption), "", grid, *map(one_line, self.footnotes("table"))]
        )

    def markdown(self) -> str:
        heads = [escape_markdown(" ".join(filter(None, column))) for column in self.columns]
        grid = self._grid(self._texts("markdown", escape_markdown), heads, "pipe")
        notes = escape_markdown(" ".join(self.footnotes("markdown")))
        return "\n\n".join(filter(None, [escape_markdown(self.caption), grid, notes]))

    def latex_parts(
        self, label: str = "", tabular: bool = False, names: Mapping[str, str] = {}
    ) -> tuple[list[str], list[str], list[str]]:
        """A booktabs fragment's lines before the rows, of the rows, and after them."""
        caption = escape_latex(" ".join([self.caption, *self.footnotes("latex")]))
        before = [rf"\begin{{tabular}}{{l{'r' * (len(self.columns) - 1)}}}", r"\toprule"]
        *groups, headings = self.headings
        for depth in range(1, len(groups) + 1):
            before += _latex_spans(list(zip(*groups[:depth], strict=True)))
        before += [_latex_row(map(escape_latex, headings)), r"\midrule"]
        texts = zip(self.rows, self._texts("latex", escape_latex), strict=True)
        rows = [_latex_row([names.get(row[0].text, name), *rest]) for row, (name, *rest) in texts]
        after = [r"\bottomrule", r"\end{tabular}"]
        if tabular:
            return [f"% {caption}", *before], rows, after
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
        opening += [rf"\label{{{label}}}"] if label else []
        return opening + before, rows, [*after, r"\end{table}"]

    def _texts(
        self, style: str, escape: Callable[[str], str], unmarked: str = "{}"
    ) -> list[list[str]]:
        forms = {"": unmarked} | {mark: form for mark, (_, form) in MARKS[style].items()}
        return [
            [forms[entry.mark].format(escape(entry.text)) for entry in row] for row in self.rows
        ]

    def _grid(self, rows: list[list[str]], heads: list[str], form: str) -> str:
        align = ["left"] + ["right"] * (len(heads) - 1)
        return tabulate(
            rows, heads, form, colalign=align, disable_numparse=True, preserve_whitespace=True
        )


class Format(Configurable):
    """The options that say how results are shown."""

    format: Literal["table", "markdown", "latex", "csv", "json"] = "table"
    metrics: list[str] | None = None
    baseline: str | None = None
    side_by_side: bool = False
    """One table for all the settings of a task."""
    tabular: bool = False
    """LaTeX with no float around it."""
    latex_label: str = ""
    latex_names: Mapping[str, str] = {}
    """LaTeX to print for a row's name. Nothing else reaches LaTeX unescaped."""

    @field_validator("metrics", mode="before")
    @classmethod
    def _names(cls, metrics: Any) -> Any:
        return None if metrics is None else split_values(metrics)

    @field_validator("latex_label")
    @classmethod
    def _plain_label(cls, label: str) -> str:
        if re.search(r"[^\w:./-]", label):
            raise ValueError("it should hold only letters, digits and the signs : . / - _")
        return label

    @field_validator("latex_names", mode="before")
    @classmethod
    def _pairs(cls, names: Any) -> Any:
        """Also takes texts `ROW=LATEX`, where a row's name may have `=` inside brackets."""
        if isinstance(names, Mapping):
            return names
        texts = [names] if isinstance(names, str) else names or ()
        pairs = [re.fullmatch(r"((?:\[[^\[\]]*\]|[^=\[])+)=(.+)", str(text)) for text in texts]
        if not all(pairs):
            raise ValueError("each should read ROW=LATEX")
        return {pair[1]: pair[2] for pair in pairs if pair}

    def render(self, tables: Sequence[Table]) -> str:
        """Tables for reading. The second one's label ends in `-2`, and so on."""
        if self.format != "latex":
            write = Table.plain if self.format == "table" else Table.markdown
            return "\n\n".join(map(write, tables))
        rows = {row[0].text for table in tables for row in table.rows} - {""}
        for name in self.latex_names:
            if name not in rows:
                raise unknown("row", name, rows)
        texts = []
        for number, table in enumerate(tables, 1):
            label = self.latex_label + (f"-{number}" if self.latex_label and number > 1 else "")
            parts = table.latex_parts(label, self.tabular, self.latex_names)
            texts.append("\n".join(chain(*parts)))
        return "\n\n".join(texts)


def heading(name: str) -> str:
    return name.replace("_", " ").capitalize()


def to_csv(rows: Iterable[Mapping[str, Any]]) -> str:
    return "".join(csv_lines(rows)).removesuffix("\n")


def csv_lines(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """A header and the rows, safe to open in a spreadsheet. Lists and mappings become JSON."""
    rows, lines = list(rows), list[str]()
    names = {name: None for row in rows for name in row}
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\n")
    writer.writerows(map(_csv_value, row) for row in [names, *(map(r.get, names) for r in rows)])
    return lines


def _csv_value(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        return json.dumps(value)
    return f"'{value}" if isinstance(value, str) and re.match(FORMULA, value) else value


def _latex_row(texts: Iterable[str]) -> str:
    return " & ".join(texts) + r" \\"


def _latex_spans(groups: Sequence[tuple[str, ...]]) -> list[str]:
    """A line of headings that each span the columns of one group, and the rules under them."""
    spans, rules, column = [], [], 1
    for (*_, name), members in groupby(groups):
        width = len(list(members))
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{escape_latex(name)}}}")
        if name:
            rules.append(rf"\cmidrule(lr){{{column}-{column + width - 1}}}")
        column += width
    return [_latex_row(spans), " ".join(rules)]
