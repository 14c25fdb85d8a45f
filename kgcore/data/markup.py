"""Tables for people to read: figures rounded, and users' text kept as text in LaTeX and Markdown."""

import re
from collections.abc import Callable
from typing import Any

lazy import pandas as pd
lazy from tabulate import tabulate

SMALLEST_P = 0.001
# Control characters but tab and line feed, the marks that reorder a line, and halves of characters.
UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Emphasis, code, links, HTML, entities, maths, cell borders, citations, emoji, and addresses that turn into links.
MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|~^&$]|@(?!\d)|:(?=\S)|(?<=www)\.", re.IGNORECASE)
# pandas' own escaping leaves out the last four lines. A row that starts with [ or * would join the \\ before it.
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"`": r"\textasciigrave{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"−": "$-$"}
)


def printable(text: str) -> str:
    """With characters that a terminal would obey spelt out, as `\\x1b`. Tabs and line feeds stay."""
    return UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def p_text(p: float) -> str:
    return f"< {SMALLEST_P}" if p < SMALLEST_P else f"{p:.3f}"


def is_rank(column: object) -> bool:
    return re.search(r"(^|[ _])rank$", str(column)) is not None


def cell_text(column: object, value: Any) -> str:
    """On one line. A missing value is empty."""
    if value is None or value != value:
        return ""
    if not isinstance(value, float):
        return printable(" ".join(str(value).split()))
    if column == "p":
        return p_text(value)
    return f"{value:.10g}" if is_rank(column) else f"{value:.3f}"


def numeric_columns(frame: pd.DataFrame) -> list[bool]:
    return [dtype.kind in "fiu" for dtype in frame.dtypes]


def cell_texts(frame: pd.DataFrame) -> list[list[str]]:
    """Row by row."""
    values = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return [list(map(cell_text, frame.columns, row, strict=True)) for row in values]


def _escaped(frame: pd.DataFrame, escape: Callable[[str], str]) -> tuple[list[str], list[list[str]]]:
    """The header and the rows."""
    header = [escape(cell_text(None, str(column))) for column in frame.columns]
    return header, [list(map(escape, row)) for row in cell_texts(frame)]


def to_markdown(frame: pd.DataFrame) -> str:
    """A pipe table, as GitHub and Pandoc read it."""
    header, rows = _escaped(frame, lambda text: MARKDOWN_SYNTAX.sub(r"\\\g<0>", text))
    sides = ["right" if numeric else "left" for numeric in numeric_columns(frame)]
    return tabulate(rows, header, "pipe", colalign=sides if rows else None, disable_numparse=True) + "\n"


def _latex_text(text: str) -> str:
    signed = re.sub(r"^-(?=\d+\.\d+$)", "−", text)
    return re.sub("-(?=-)", "-{}", signed.translate(LATEX_ESCAPES))


def to_latex(frame: pd.DataFrame) -> str:
    """A `tabular` with the rules of the booktabs package."""
    header, rows = _escaped(frame, _latex_text)
    sides = "".join("r" if numeric else "l" for numeric in numeric_columns(frame))
    return pd.DataFrame(rows, columns=header).to_latex(index=False, escape=False, column_format=sides)
