"""Keeping a name or a caption plain text in a terminal, in Markdown and in LaTeX."""

import re
import unicodedata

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
    "×": r"$\times$",
    "`": r"\textasciigrave{}",
}
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho "
    "varsigma sigma tau upsilon varphi chi psi omega"
)
_LATEX |= {chr(ord("α") + at): f"$\\{name}$" for at, name in enumerate(_GREEK.split())}
_PDFLATEX_LETTER = re.compile("[ -~ßæÆøØœŒłŁ]|[A-Za-z][\u0300-\u0303\u0308\u030a\u030c\u0327]")


def one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def escape_markdown(text: str) -> str:
    text = re.sub(r"([\\`*_|~$\[\]])", r"\\\1", one_line(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def escape_latex(text: str) -> str:
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", one_line(text))))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def _latex_character(char: str) -> str:
    is_latin = char < "ƀ" and _PDFLATEX_LETTER.fullmatch(unicodedata.normalize("NFD", char))
    if is_latin or char in _LATEX:
        return _LATEX.get(char, char)
    # pdfLaTeX stops at a character that its fonts lack. XeLaTeX and LuaLaTeX do not.
    return rf"\ifdefined\Umathcode {char}\else (U+{ord(char):04X})\fi{{}}"
