"""Any table as a `Grid`, and where in it the header and the data start."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from kgcore.data.options import TableOptions
from kgcore.data.readers.delimited import read_delimited
from kgcore.data.readers.grid import Grid, tidy
from kgcore.data.readers.sources import ARCHIVES, FORMATS, PARQUET, RDF, SHEETS, File
from kgcore.data.readers.typed import read_frame, read_parquet, read_sheet
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "File | pd.DataFrame"
# How far down a header may stand: the licence preambles of public databases run to dozens of lines.
TOP = 200
NOT_TABLES = (*ARCHIVES, *RDF, ".xls", ".ods", ".numbers", ".json", ".jsonl", ".xml", ".rdf", ".owl", ".pkl", ".pt")


def read_grid(table: Table, options: TableOptions, notes: list[str], limit: int | None = None) -> Grid:
    if not isinstance(table, File):
        return read_frame("The DataFrame", table, notes)
    if table.suffix in SHEETS:
        return read_sheet(table, options.sheet, notes, limit)
    if table.suffix in PARQUET:
        return read_parquet(table, notes, limit)
    if table.suffix in NOT_TABLES:
        raise UserError(f"{table.name}: a {table.suffix} file cannot be read as a table. Save it as {FORMATS}.")
    return read_delimited(table, options, notes, limit)


def key(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", tidy(name).casefold()) or name


def first_full_row(grid: Grid) -> int:
    """Where the table starts: titles and export details above it fill fewer cells than its rows do."""
    top = grid.take(slice(TOP))
    filled = top.filled[~top.commented]
    usual = min(3, int(np.sort(filled)[len(filled) // 2])) if len(filled) else 0
    return int(np.argmax(top.filled >= usual)) if len(top) else 0


def find_row(grid: Grid, wanted: Callable[[list[str]], bool]) -> int | None:
    return next((index for index in range(min(len(grid), TOP)) if wanted(grid.row(index))), None)


def named_header(grid: Grid, names: Sequence[str]) -> int | None:
    """The row that holds the columns which the user chose by name. None if all were chosen by number."""
    wanted = {key(name) for name in names if not name.isdecimal()}
    if not wanted:
        return None
    found = find_row(grid, lambda row: wanted <= set(map(key, row)))
    # With one name misspelt, the header is still the row to list in the message.
    found = find_row(grid, lambda row: bool(wanted & set(map(key, row)))) if found is None else found
    return first_full_row(grid) if found is None else found


def with_header(grid: Grid, index: int, notes: list[str]) -> Grid:
    """The rows below `index`, which names their columns."""
    header = grid.row(index)
    body = below(grid, index, notes).take(slice(1, None))
    repeated = np.ones(len(body), dtype=bool)
    for column, code in enumerate(grid.cells[grid.starts[index] :][: min(len(header), 20)]):
        repeated &= body.column(column) == code
    if repeated.any():
        notes.append(f"{body.where(int(repeated.argmax()))}: skipped {counted(repeated.sum(), 'repeated header')}.")
        body = body.take(~repeated)
    header[0] = header[0].lstrip("# ") or header[0]
    while not header[-1]:
        header.pop()
    return replace(body, header=tuple(header))


def below(grid: Grid, start: int, notes: list[str]) -> Grid:
    if start:
        first = quoted([" ".join(filter(None, grid.row(0)))])
        notes.append(f"{grid.name}: skipped {counted(start, grid.unit)} above the table, starting with {first}.")
    return grid.take(slice(start, None)) if start else grid


def column_names(grid: Grid) -> list[str]:
    """What `find_column` takes for each column: its name if that is unique and no number, else its number."""
    if grid.header:
        usable = [name and not name.isdecimal() and grid.header.count(name) == 1 for name in grid.header]
        return [name if usable[i] else str(i + 1) for i, name in enumerate(grid.header)]
    return [str(number) for number in range(1, max(filled_columns(grid), default=-1) + 2)]


def find_column(grid: Grid, name: str, option: str) -> int:
    """By name, or by number from 1."""
    # A DataFrame's default labels count from 0, and must not shift the numbers.
    if name.isdecimal() and 1 <= int(name) <= len(column_names(grid)):
        return int(name) - 1
    found = [i for i, title in enumerate(grid.header) if title == name]
    found = found or [i for i, title in enumerate(grid.header) if key(title) == key(name)]
    if len(found) != 1:
        raise UserError(
            f'{grid.name} has {"more than one" if found else "no"} column "{name}". '
            f"Set {option} to a number from 1, or choose among {quoted(column_names(grid), 30)}."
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


def note_unused(grid: Grid, used: Sequence[int], notes: list[str]) -> None:
    if unused := [name for index, name in enumerate(column_names(grid)) if index not in used]:
        notes.append(f"{grid.name}: columns not used: {quoted(unused)}.")
