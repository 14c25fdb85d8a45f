"""Tables whose cells have types: xlsx, Parquet and DataFrames. Every value becomes the text that a person would see."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from kgcore.data import limits
from kgcore.data.readers.grid import Codes, Grid, from_codes, from_rows, tidy
from kgcore.data.readers.sources import File, open_zip
from kgcore.data.wording import quoted, text_of
from kgcore.errors import UserError

if TYPE_CHECKING:
    import pandas as pd


def sheet_names(file: File) -> list[str]:
    """The visible sheets that hold a table."""
    with _workbook(file) as book:
        return _table_sheets(book)


def read_sheet(file: File, sheet: str | None, notes: list[str], limit: int | None = None) -> Grid:
    with _workbook(file) as book:
        names = _table_sheets(book)
        if sheet is None and len(names) > 1:
            raise UserError(f"{file.name} has several sheets: {quoted(names)}. Choose one with --sheet.")
        if sheet is not None and sheet not in book.sheetnames:
            raise UserError(f'{file.name} has no sheet "{sheet}". Pass --sheet with one of {quoted(names)}.')
        chosen = book[sheet or (names or book.sheetnames)[0]]
        if others := [name for name in book.sheetnames if name != chosen.title]:
            notes.append(f"{file.name}: sheets not used: {quoted(others)}.")
        chosen.reset_dimensions()  # some programs record a wrong size, which would cut the table short
        rows = ([_cell_text(cell) for cell in row] for row in chosen.iter_rows())
        return from_rows(file.name, islice(enumerate(rows, 1), limit), notes, "row")


def read_parquet(file: File, notes: list[str], limit: int | None = None) -> Grid:
    import pyarrow as pa
    import pyarrow.parquet as pq

    data = pa.py_buffer(file.content())
    try:
        meta = pq.read_metadata(pa.BufferReader(data))
        limits.check_cells(file.name, meta.num_rows * meta.num_columns)
        limits.check_size(file.name, sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups)))
        names = [name for name in meta.schema.to_arrow_schema().names if not name.startswith("__index_level_")]
        table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=range(meta.num_columns)).read(names)[:limit]
        columns = []
        for column in table.columns:
            if pa.types.is_nested(column.type):
                column = pa.chunked_array([[text_of(value) for value in column.to_pylist()]], pa.string())
            coded = column.dictionary_encode().combine_chunks()
            words = [text_of(value) for value in coded.dictionary.to_pylist()]
            columns.append((coded.indices.cast(pa.int32()).fill_null(-1).to_numpy(), words))
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise UserError(f"Cannot read {file.name} as Parquet: {cause}. Fetch or save it again.") from None
    return _from_columns(file.name, table.column_names, columns, notes)


def read_frame(name: str, frame: "pd.DataFrame", notes: list[str]) -> Grid:
    columns = []
    for _, column in frame.items():
        # Among mixed objects, 1 and True would count as one value, and lists cannot be counted at all.
        codes, values = (column.map(text_of, na_action="ignore") if column.dtype == object else column).factorize()
        columns.append((codes.astype(np.int32), [text_of(value) for value in values.tolist()]))
    return _from_columns(name, [str(label) for label in frame.columns], columns, notes)


def _from_columns(name: str, header: list[str], columns: list[tuple[Codes, list[str]]], notes: list[str]) -> Grid:
    """Each column is its codes, with -1 for a missing value, and their texts."""
    rows = len(columns[0][0]) if columns else 0
    words, cells = [""], np.empty((rows, len(columns)), dtype=np.int32)
    for index, (codes, texts) in enumerate(columns):
        cells[:, index] = np.where(codes < 0, 0, codes + len(words))
        words += texts
    grid = from_codes(name, words, cells.ravel(), np.full(rows, len(columns)), np.arange(1, rows + 1), notes, "row")
    return replace(grid, header=tuple(map(tidy, header)))


@contextmanager
def _workbook(file: File) -> Iterator[Any]:
    import openpyxl

    data = file.content()
    open_zip(file.name, data).close()
    try:
        with warnings.catch_warnings(action="ignore"):  # they concern styles and extensions, never values
            yield openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    except UserError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise UserError(f"Cannot read {file.name} as xlsx ({error}). Save it again as xlsx or CSV.") from None


def _table_sheets(book: Any) -> list[str]:
    """A sheet of remarks has no row with two values."""
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in visible:
        sheet.reset_dimensions()
    return [sheet.title for sheet in visible if any(len(row) - row.count(None) > 1 for row in sheet.values)]


def _cell_text(cell: Any) -> str:
    if isinstance(cell.value, str):
        # xlsx spells control characters as _x000D_, and openpyxl leaves them so.
        text = re.sub("_x(00[01][0-9A-F]|FFF[EF])_", lambda match: chr(int(match[1], 16)), cell.value)
        return text.replace("\r\n", "\n")
    if type(cell.value) is int and re.fullmatch("0+", cell.number_format):  # 7, shown as 007
        return str(cell.value).zfill(len(cell.number_format))
    return text_of(cell.value)
