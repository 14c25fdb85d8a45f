"""Any table as a `Grid`, and its columns by name or number."""

from collections.abc import Iterable, Sequence

import numpy as np
lazy import pandas as pd

from kgcore.data.options import TableOptions
from kgcore.data.readers.delimited import read_delimited
from kgcore.data.readers.files import File
from kgcore.data.readers.formats import format_of, reader_of
from kgcore.data.readers.grid import Grid
from kgcore.data.readers.layouts import column_key
from kgcore.data.readers.records import read_records
from kgcore.data.readers.typed import read_frame, read_parquet
from kgcore.data.readers.workbooks import read_sheet
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError

type FileOrFrame = File | pd.DataFrame
FRAME = "The DataFrame"
# How far down a header may stand: the licence preambles of public databases run to dozens of lines.
TOP = 200


def read_grid(table: FileOrFrame, options: TableOptions, notes: list[str], limit: int | None = None) -> Grid:
    if not isinstance(table, File):
        return read_frame(FRAME, table, notes)
    match reader_of(table):
        case "delimited":
            return read_delimited(table, options, notes, limit)
        case "workbook":
            return read_sheet(table, options.sheet, notes, limit)
        case "parquet":
            return read_parquet(table, notes, limit)
        case "json":
            return read_records(table, options, notes, limit)
    raise UserError(f"{table.name} is {format_of(table).name}, not a table. Give TSV, CSV, xlsx, Parquet or JSON here.")


def column_names(grid: Grid) -> list[str]:
    """What `find_column` takes for each column: its name if that is unique and no number, else its number."""
    if grid.header:
        usable = [name and not name.isdecimal() and grid.header.count(name) == 1 for name in grid.header]
        return [name if usable[i] else str(i + 1) for i, name in enumerate(grid.header)]
    return [str(number) for number in range(1, max(filled_columns(grid), default=-1) + 2)]


def find_column(grid: Grid, name: str) -> int:
    """By name, or by number from 1."""
    # A DataFrame's default labels count from 0, and must not shift the numbers.
    if name.isdecimal() and 1 <= int(name) <= len(column_names(grid)):
        return int(name) - 1
    found = [i for i, title in enumerate(grid.header) if title == name]
    found = found or [i for i, title in enumerate(grid.header) if column_key(title) == column_key(name)]
    if len(found) != 1:
        raise UserError(
            f'{grid.name} has {"more than one" if found else "no"} column "{name}". '
            f"Give a number from 1, or choose among {quoted(column_names(grid), 30)}."
        )
    return found[0]


def filled_columns(grid: Grid, share: float = 0) -> list[int]:
    """The columns that hold something in the top rows, and in at least `share` of them."""
    rows = [grid.row(index) for index in range(min(len(grid), TOP))]
    counts = np.bincount([column for row in rows for column, cell in enumerate(row) if cell]) if rows else np.zeros(0)
    return np.flatnonzero(counts >= max(1, share * len(rows))).tolist()


def check_width(grid: Grid, columns: Sequence[int]) -> None:
    """Refuse a value outside `columns`: a separator inside a value has shifted its row."""
    inside = np.zeros(len(grid), dtype=np.int64)
    for column in columns:
        inside += grid.column(column) != 0
    if (long := grid.filled > inside).any():
        index = int(long.argmax())
        raise UserError(
            f"{grid.where(index)} has more values than the table's {counted(len(columns), 'column')}: "
            f"{quoted(grid.row(index))}. Remove the extra one, put a value that holds the separator in quotes, "
            "or pass --separator."
        )


def note_unused(grid: Grid, used: Iterable[int], notes: list[str]) -> None:
    taken = set(used)
    if unused := [name for index, name in enumerate(column_names(grid)) if index not in taken]:
        notes.append(f"{grid.name}: columns not used: {quoted(unused)}.")
