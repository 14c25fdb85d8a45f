"""The sheets of an xlsx workbook, with every value as the text that a person would see."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

lazy import openpyxl

from kgcore.data import limits
from kgcore.data.readers.files import File, zip_entries
from kgcore.data.readers.grid import Grid, from_rows
from kgcore.data.wording import quoted, text_of
from kgcore.errors import UserError


def sheet_names(file: File) -> tuple[list[str], list[str]]:
    """The visible sheets that hold a table, and the others."""
    with _workbook(file) as book:
        tables = _table_sheets(file, book)
        return tables, [sheet.title for sheet in book.worksheets if sheet.title not in tables]


def read_sheet(file: File, sheet: str | None, notes: list[str], limit: int | None = None) -> Grid:
    with _workbook(file) as book:
        names = _table_sheets(file, book)
        title = chosen_sheet(file, sheet, names, book.sheetnames)
        name = f'{file.name}, sheet "{title}"' if len(names) > 1 else file.name
        return from_rows(name, islice(_rows(file, book[title]), limit), notes, "row")


def chosen_sheet(file: File, sheet: str | None, tables: list[str], every: list[str]) -> str:
    if sheet is None and len(tables) > 1:
        raise UserError(f"{file.name} has several sheets: {quoted(tables)}. Pass --sheet with one of them.")
    if sheet is not None and sheet not in every:
        raise UserError(f'{file.name} has no sheet "{sheet}". Pass --sheet with one of {quoted(tables)}.')
    return sheet or (tables or every)[0]


@contextmanager
def _workbook(file: File) -> Iterator[Any]:
    zip_entries(file)  # for its limits
    data = file.content()
    try:
        with warnings.catch_warnings(action="ignore"):  # they concern styles and extensions, never values
            yield openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    except UserError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise UserError(f"Cannot read {file.name} as xlsx ({error}). Save it again as xlsx or CSV.") from None


def _table_sheets(file: File, book: Any) -> list[str]:
    """A sheet of remarks has no row with two values."""
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    return [sheet.title for sheet in visible if any(len(row) - row.count("") > 1 for _, row in _rows(file, sheet))]


def _rows(file: File, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold something, with their numbers. openpyxl makes up an empty row for each that is skipped."""
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the table short
    for number, row in enumerate(sheet.iter_rows(), 1):
        limits.check_row(file.name, number)
        if filled := [index for index, cell in enumerate(row) if cell.value is not None]:
            yield number, [_cell_text(cell) for cell in row[: filled[-1] + 1]]


def _cell_text(cell: Any) -> str:
    if isinstance(cell.value, str):
        # xlsx spells control characters as _x000D_, and openpyxl leaves them so.
        text = re.sub("_x(00[01][0-9A-F]|FFF[EF])_", lambda match: chr(int(match[1], 16)), cell.value)
        return text.replace("\r\n", "\n")
    if type(cell.value) is int and re.fullmatch("0+", cell.number_format):  # 7, shown as 007
        return str(cell.value).zfill(len(cell.number_format))
    return text_of(cell.value)
