"""A table of another model's scores: head, relation, tail, the end that was asked for, and the score."""

import contextlib
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from kgcore.data import limits
from kgcore.data.graph import Graph, Ints, Labels
from kgcore.data.lookup import resolve
from kgcore.data.options import TRIPLE_FIELDS, TableOptions
from kgcore.data.readers import tables
from kgcore.data.readers.columns import named_columns
from kgcore.data.readers.decoding import WrongEncoding
from kgcore.data.readers.delimited import SEPARATORS
from kgcore.data.readers.files import File
from kgcore.data.readers.formats import reader_of
from kgcore.data.readers.grid import Grid, as_id
from kgcore.data.readers.headers import links_body
from kgcore.data.readers.layouts import column_key
from kgcore.data.readers.typed import parquet_table, read_frame
from kgcore.data.score_lists import ScoreLists, query_keys
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError

COLUMNS = (*TRIPLE_FIELDS, "asked", "score")
HEADER_BYTES = 1 << 12
DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# The same triple may be scored in two batches, and so differ in its last digits.
ROUNDING = 1e-4


@dataclass(frozen=True, eq=False)
class _Table:
    grid: Grid
    columns: dict[str, int]
    """Of the grid, for all but the score."""
    scores: np.ndarray


def read_scores(source: str | Path | pd.DataFrame, graph: Graph) -> ScoreLists:
    """Entities and relations go by id or by name. A score of −∞ leaves its candidate unlisted."""
    if isinstance(source, pd.DataFrame):
        return _lists(_from_frame(tables.FRAME, source), graph)
    file = File.at(source)
    reader = reader_of(file)
    if reader == "parquet":
        return _lists(_from_frame(file.name, parquet_table(file).to_pandas(ignore_metadata=True)), graph)
    if reader == "delimited":
        # A large file comes from a program, and Arrow reads such a one many times as fast. The other reader takes
        # whatever is less regular, and knows each row's line for a message.
        with contextlib.suppress(pa.ArrowException, UnicodeError, UserError):
            return _lists(_from_frame(file.name, _regular_frame(file)), graph)
    try:
        grid = tables.read_grid(file, TableOptions(), [])
    except WrongEncoding as error:
        raise UserError(f"{error.where}. Save the file as UTF-8.") from None
    return _lists(_from_grid(grid), graph)


def _regular_frame(file: File) -> pd.DataFrame:
    """Of a file in UTF-8 that has its header on the first line, and the same number of cells on every other."""
    from pyarrow import csv

    first = file.start(HEADER_BYTES).partition(b"\n")[0].decode("utf-8-sig").strip()
    separator = max(SEPARATORS, key=first.count)
    header = [name.strip('"') for name in first.split(separator)]
    names = {field: header[column] for field, column in _columns(file.name, header).items()}
    text = pa.dictionary(pa.int32(), pa.string())
    types = {name: pa.float64() if field == "score" else text for field, name in names.items()}
    table = csv.read_csv(
        pa.BufferReader(file.content()),
        csv.ReadOptions(use_threads=False, block_size=1 << 25),
        csv.ParseOptions(delimiter=separator, quote_char=separator != "\t" and '"'),
        csv.ConvertOptions(column_types=types, include_columns=list(types)),
    )
    limits.check_cells(file.name, table.num_rows * table.num_columns)
    return table.to_pandas(use_threads=False)


def _columns(name: str, header: list[str]) -> dict[str, int]:
    """Beside a column of names, as in our own exports, that of the ids wins."""
    keys = [column_key(title) for title in header]
    found: dict[str, int] = {str(field): column for field, column in named_columns(header).items()}
    for field in COLUMNS:
        own = [keys.index(key) for key in (f"{field}id", field) if key in keys]
        found |= {field: own[0]} if own else {}
    if missing := [field for field in COLUMNS if field not in found]:
        raise UserError(
            f'{name} has no column "{missing[0]}", only {quoted(header)}. A table of scores needs a header with '
            "head, relation, tail, asked (head or tail: the end that was predicted) and score."
        )
    return {field: found[field] for field in COLUMNS}


def _from_frame(name: str, frame: pd.DataFrame) -> _Table:
    columns = _columns(name, [str(title) for title in frame.columns])
    scores = frame.iloc[:, columns.pop("score")]
    if not pd.api.types.is_numeric_dtype(scores):
        return _from_grid(read_frame(name, frame, []))
    grid = read_frame(name, frame.iloc[:, list(columns.values())], [])
    positions = {field: position for position, field in enumerate(columns)}
    return _Table(grid, positions, scores.to_numpy(np.float64, na_value=np.nan)[grid.lines - 1])


def _from_grid(grid: Grid) -> _Table:
    grid = links_body(grid, True, ("asked", "score"), skip_comments=False, notes=[])
    grid = grid.take(~(grid.commented & (grid.filled == 1)))
    _refuse_empty(grid)
    columns = _columns(grid.name, list(grid.header))
    tables.check_width(grid, range(len(grid.header)))
    scores = _numbers(grid, columns.pop("score"))
    return _Table(grid, columns, scores)


def _refuse_empty(grid: Grid) -> None:
    if not len(grid):
        raise UserError(f"{grid.name} holds no scores. Give rows of {', '.join(COLUMNS)}.")


def _numbers(grid: Grid, column: int) -> np.ndarray:
    """NaN for a cell that holds no number. A comma is the decimal sign in a column that has no point."""
    codes, cells = np.unique(grid.values(column), return_inverse=True)
    texts = [grid.words[code].replace("−", "-") for code in codes.tolist()]
    commas = [text for text in texts if DECIMAL_COMMA.fullmatch(text)]
    if commas and not any("." in text for text in texts):
        if all(map(THOUSANDS.fullmatch, commas)):
            row = int((cells == texts.index(commas[0])).argmax())
            raise UserError(
                f'{grid.where(row)}: the comma in "{commas[0]}" could mark decimals or thousands. Write scores with a '
                "decimal point, and nothing between thousands."
            )
        texts = [text.replace(",", ".") for text in texts]
    return np.array([_number(text) for text in texts])[cells]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _lists(table: _Table, graph: Graph) -> ScoreLists:
    _refuse_empty(table.grid)
    if (wrong := ~(abs(table.scores) <= np.finfo(np.float32).max) & (table.scores != -np.inf)).any():
        raise UserError(
            f"{table.grid.where(int(wrong.argmax()))}: the score is missing, infinite or no plain number "
            f"({counted(int(wrong.sum()), 'row')} in all). Give one such as -3.25, or leave the row out."
        )
    if (masked := table.scores == -np.inf).any():
        table = replace(table, grid=table.grid.take(~masked), scores=table.scores[~masked])
        _refuse_empty(table.grid)
    asks_head = _asks_head(table)
    heads = _positions(table, "head", graph.entities)
    tails = _positions(table, "tail", graph.entities)
    relations = _positions(table, "relation", graph.relations)
    directed = np.where(asks_head, graph.inverse(relations), relations)
    keys = query_keys(graph, np.column_stack([np.where(asks_head, tails, heads), directed]))
    candidates = np.where(asks_head, heads, tails)
    distinct = _distinct_rows(table, (directed * len(graph.entities) + heads) * len(graph.entities) + tails)
    return ScoreLists.of(keys[distinct], candidates[distinct], table.scores[distinct])


def _asks_head(table: _Table) -> np.ndarray:
    grid = table.grid
    cells = grid.values(table.columns["asked"])
    sides = np.full(len(grid.words), "", "U4")
    for code in np.flatnonzero(np.bincount(cells)).tolist():
        if grid.words[code].lower() not in ("head", "tail"):
            raise UserError(
                f'{grid.where(int((cells == code).argmax()))}: "asked" is "{grid.words[code]}". Write head or tail: '
                "the end of the row that is the candidate."
            )
        sides[code] = grid.words[code].lower()
    return (sides == "head")[cells]


def _positions(table: _Table, field: str, labels: Labels) -> Ints:
    grid = table.grid
    cells = grid.values(table.columns[field])
    noun = "relation" if field == "relation" else "entity"
    positions = np.zeros(len(grid.words), np.int64)
    for code in np.flatnonzero(np.bincount(cells)).tolist():
        word = as_id(grid.words[code])
        # Our CSV exports put an apostrophe before an id that a spreadsheet would run.
        word = word[1:] if word.startswith("'") and word not in labels.position else word
        try:
            positions[code] = resolve(labels, word, noun)
        except UserError as error:
            cause = str(error) if word else f"The {field} is empty. Each row names a whole triple."
            raise UserError(f"{grid.where(int((cells == code).argmax()))}: {cause}") from None
    return positions[cells]


def _distinct_rows(table: _Table, triples: Ints) -> Ints | slice:
    """A query with several answers is often listed once for each."""
    if np.diff(np.sort(triples)).all():
        return slice(None)
    _, first, group = np.unique(triples, return_index=True, return_inverse=True)
    if (other := ~np.isclose(table.scores, table.scores[first][group], ROUNDING, ROUNDING)).any():
        row = int(other.argmax())
        earlier = first[group[row]]
        raise UserError(
            f"{table.grid.where(row)} scores {table.scores[row]:g} what {table.grid.unit} {table.grid.lines[earlier]} "
            f"scores {table.scores[earlier]:g}. Give each query one list, with the model's own scores and no filter."
        )
    return first
