"""A table of another model's scores: head, relation, tail, the end that was asked for, and the score."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
lazy import pandas as pd
lazy from pyarrow import csv

from kgcore.data import limits
from kgcore.data.graph import Graph, Ints, Labels, Mask
from kgcore.data.lookup import resolve
from kgcore.data.options import TRIPLE_FIELDS, TableOptions
from kgcore.data.readers import tables
from kgcore.data.readers.columns import named_columns
from kgcore.data.readers.decoding import WrongEncoding
from kgcore.data.readers.delimited import SEPARATORS
from kgcore.data.readers.files import File
from kgcore.data.readers.formats import reader_of
from kgcore.data.readers.grid import Grid, as_id, tidy
from kgcore.data.readers.headers import links_body
from kgcore.data.readers.layouts import column_key
from kgcore.data.readers.typed import CodedColumn, coded_column, parquet_table, read_frame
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
    name: str
    columns: dict[str, CodedColumn]
    """All but the score. The last word of each is the empty text, so that −1 stands for it."""
    scores: np.ndarray
    lines: Ints
    unit: str

    def where(self, rows: Mask) -> str:
        """Of the first of these."""
        return f"{self.name}, {self.unit} {self.lines[rows.argmax()]}"

    def take(self, rows: Mask) -> _Table:
        columns = {field: (codes[rows], words) for field, (codes, words) in self.columns.items()}
        return replace(self, columns=columns, scores=self.scores[rows], lines=self.lines[rows])

    def translated(self, field: str, meaning: Callable[[str], int]) -> Ints:
        """A column with each word's `meaning` in its place. A word without one is refused with its line."""
        codes, words = self.columns[field]
        used = np.zeros(len(words), bool)
        used[codes] = True
        meanings = np.zeros(len(words), np.int64)
        for code in np.flatnonzero(used).tolist():
            try:
                if not (word := as_id(tidy(words[code]))):
                    raise UserError(f'"{field}" is empty. Each row names a whole triple, and the end that was asked.')
                meanings[code] = meaning(word)
            except UserError as error:
                raise UserError(f"{self.where(codes % len(words) == code)}: {error}") from None
        return meanings[codes]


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
    coded = {field: coded_column(frame.iloc[:, column]) for field, column in columns.items()}
    return _Table(
        name=name,
        columns={field: (codes, [*words, ""]) for field, (codes, words) in coded.items()},
        scores=scores.to_numpy(np.float64, na_value=np.nan),
        lines=np.arange(1, len(frame) + 1),
        unit="row",
    )


def _from_grid(grid: Grid) -> _Table:
    grid = links_body(grid, True, ("asked", "score"), skip_comments=False, notes=[])
    grid = grid.take(~(grid.commented & (grid.filled == 1)))
    if not len(grid):
        raise _empty(grid.name)
    columns = _columns(grid.name, list(grid.header))
    tables.check_width(grid, range(len(grid.header)))
    scores = _numbers(grid, columns.pop("score"))
    words = [*grid.words, ""]
    coded = {field: (grid.values(column), words) for field, column in columns.items()}
    return _Table(grid.name, coded, scores, grid.lines, grid.unit)


def _empty(name: str) -> UserError:
    return UserError(f"{name} holds no scores. Give rows of {', '.join(COLUMNS)}.")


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
    if (masked := table.scores == -np.inf).any():
        table = table.take(~masked)
    if not len(table.scores):
        raise _empty(table.name)
    if (wrong := ~(abs(table.scores) <= np.finfo(np.float32).max)).any():
        raise UserError(
            f"{table.where(wrong)}: the score is missing, infinite or no plain number "
            f"({counted(int(wrong.sum()), 'row')} in all). Give one such as -3.25, or leave the row out."
        )
    asks_head = table.translated("asked", _asks_head).astype(bool)
    heads = table.translated("head", partial(_position, graph.entities, "entity"))
    tails = table.translated("tail", partial(_position, graph.entities, "entity"))
    relations = table.translated("relation", partial(_position, graph.relations, "relation"))
    directed = np.where(asks_head, graph.inverse(relations), relations)
    keys = query_keys(graph, np.column_stack([np.where(asks_head, tails, heads), directed]))
    candidates = np.where(asks_head, heads, tails)
    distinct = _distinct_rows(table, (directed * len(graph.entities) + heads) * len(graph.entities) + tails)
    return ScoreLists.of(keys[distinct], candidates[distinct], table.scores[distinct])


def _asks_head(word: str) -> bool:
    if word.lower() not in ("head", "tail"):
        raise UserError(f'"asked" is "{word}". Write head or tail: the end of the row that is the candidate.')
    return word.lower() == "head"


def _position(labels: Labels, noun: str, word: str) -> int:
    """Our CSV exports put an apostrophe before an id that a spreadsheet would run, and it may have stayed."""
    is_guarded = word.startswith("'") and word not in labels.position and word[1:] in labels.position
    return resolve(labels, word[1:] if is_guarded else word, noun)


def _distinct_rows(table: _Table, triples: Ints) -> Ints | slice:
    """A query with several answers is often listed once for each."""
    if np.diff(np.sort(triples)).all():
        return slice(None)
    _, first, group = np.unique(triples, return_index=True, return_inverse=True)
    if (other := ~np.isclose(table.scores, table.scores[first][group], ROUNDING, ROUNDING)).any():
        row = int(other.argmax())
        earlier = first[group[row]]
        raise UserError(
            f"{table.where(other)} scores {table.scores[row]:g} what {table.unit} {table.lines[earlier]} "
            f"scores {table.scores[earlier]:g}. Give each query one list, with the model's own scores and no filter."
        )
    return first
