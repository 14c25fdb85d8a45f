"""A table of facts: which row is its header, and which columns are head, relation and tail."""

import re
from collections.abc import Sequence

import numpy as np

from kgcore.data.options import ImportOptions
from kgcore.data.parts import Facts
from kgcore.data.readers import tables
from kgcore.data.readers.grid import Grid
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError

ROLES = ("head", "relation", "tail")
RELATION_WORDS = ("relation", "predicate", "relationship", "rel", "pred", "metaedge", "edge")
# In order of preference: beside "subject", a "source" column says where a fact comes from.
WORDS = (
    ("head", "subject", "subj", "entity1", "node1", "e1", "source", "src", "from", "start"),
    (*RELATION_WORDS, "property", "interaction", "type", "label"),
    ("tail", "object", "obj", "entity2", "node2", "e2", "target", "dst", "destination", "to", "end"),
)
ENDINGS = ("", "id", "entity", "node", "name", "label", "s")
NAMES = [
    [word + ending for word in words for ending in (*ENDINGS, *extra)]
    for words, extra in zip(WORDS, ((), ("type",), ()), strict=True)
]
NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
PICK = "Pass --columns HEAD,RELATION,TAIL, by name or by number from 1."


def read_triples(table: tables.Table, options: ImportOptions, notes: list[str], doubt: bool = True) -> Facts:
    """`doubt` is whether to stop at a first row that may be a header in unknown words."""
    grid = find_body(tables.read_grid(table, options, notes), options.header, options.columns or (), notes)
    if not len(grid):
        return Facts([], np.empty((0, 3), dtype=np.int32))
    if options.columns:
        columns = [tables.find_column(grid, name, "--columns") for name in options.columns]
        if len(set(columns)) < 3:
            raise UserError(f"--columns names one column of {grid.name} twice. {PICK}")
    else:
        columns = role_columns(grid) or _refuse_columns(grid)
    if grid.header or not options.columns:
        tables.check_width(grid, range(len(grid.header)) or columns)
    if grid.header or options.columns:
        tables.note_unused(grid, columns, notes)
    codes = np.stack([grid.column(column) for column in columns], axis=1)
    if not codes.all():
        index, role = np.argwhere(codes == 0)[0].tolist()
        raise UserError(
            f"{grid.where(index)}: the {ROLES[role]} (column {columns[role] + 1}) is missing from "
            f"{quoted([cell for cell in grid.row(index) if cell])}. Fill it in or delete the {grid.unit}. "
            "If the columns were cut in the wrong place, pass --separator."
        )
    if doubt and options.header is None and not grid.header and stands_apart(grid, columns):
        first = f"{grid.where(0)}: {quoted([grid.words[code] for code in codes[0]])} occur nowhere else"
        if likely_header(grid, columns):
            raise UserError(f"{first}, so this may be a header. Pass --header to skip it, or --no-header for a fact.")
        if len(grid) > 1:
            notes.append(f"{first}, and were read as a fact. If they are a header, pass --header.")
    return Facts(grid.words, codes)


def find_body(grid: Grid, header: bool | None, names: Sequence[str], notes: list[str]) -> Grid:
    """The rows of facts, under their header if they have one."""
    if grid.header or not len(grid):
        return grid
    index = None
    if header is not False:
        index = tables.named_header(grid, names)
        index = _known_header(grid, header, notes) if index is None else index
    if index is None and header:
        index = tables.first_full_row(grid)
    if index is not None:
        grid = tables.with_header(grid, index, notes)
    else:
        # Two values could be a fact that lacks its third, so only one alone counts as a title.
        grid = tables.below(grid, int(np.argmax((grid.filled > 2) | ((grid.filled > 1) & ~grid.commented))), notes)
    if (grid.filled < 3).any() and (comments := (grid.filled == 1) & grid.commented).any():
        notes.append(f"{grid.where(int(comments.argmax()))}: skipped {counted(comments.sum(), '# comment')}.")
        grid = grid.take(~comments)
    return grid


def role_columns(grid: Grid) -> list[int] | None:
    """The head, relation and tail columns, where the header or the table's width leaves no choice."""
    known = known_columns(grid.header)
    free = [index for index, name in enumerate(grid.header) if name]
    if not grid.header:
        free = tables.filled_columns(grid, 0.5)
        free = free if len(free) >= 3 else tables.filled_columns(grid)
    free = [index for index in free if index not in known]
    if None in known and len(free) != known.count(None):
        return None
    return [free.pop(0) if index is None else index for index in known]


def known_columns(names: Sequence[str]) -> list[int | None]:
    """For head, relation and tail, the one column whose name says so."""
    keys = [tables.key(name) for name in names]
    for letters in ("hrt", "spo", "sro"):
        if all(keys.count(letter) == 1 for letter in letters):
            return [keys.index(letter) for letter in letters]
    best = [min(filter(known.__contains__, keys), key=known.index, default=None) for known in NAMES]
    return [keys.index(name) if name and keys.count(name) == 1 else None for name in best]


def stands_apart(grid: Grid, columns: Sequence[int]) -> bool:
    """Whether the first row's values are distinct words that come up in no other row, as column names are."""
    codes = np.stack([grid.column(column) for column in columns], axis=1)
    numeric = any(NUMBER.fullmatch(grid.words[code]) for code in codes[0])
    return not numeric and all(np.count_nonzero(codes == code) == 1 for code in codes[0])


def likely_header(grid: Grid, columns: Sequence[int]) -> bool:
    """Whether the first row stands apart, and has the only relation that is used once or tops a column of numbers."""
    if len(grid) < 4 or not stands_apart(grid, columns):
        return False
    rest = grid.take(slice(1, tables.TOP))
    numbers = any(all(map(NUMBER.fullmatch, rest.texts(column))) for column in columns)
    return numbers or not (np.bincount(grid.column(columns[1])[1:]) == 1).any()


def _known_header(grid: Grid, header: bool | None, notes: list[str]) -> int | None:
    start = tables.first_full_row(grid)
    for index in range(min(len(grid), tables.TOP)):
        row = grid.row(index)
        known = known_columns(row)
        if None in known:
            # One telling word will do for the table's first row, as in "drug, relation, disease".
            telling = known[1] is not None and tables.key(row[known[1]]).startswith(RELATION_WORDS)
            if index != start or not (telling or known.count(None) == 1):
                continue
            if not header and _used_as_relation(grid, index, 1 if known[1] is None else known[1], known):
                continue
            if not header:
                notes.append(f"{grid.where(index)} was read as a header. If it is a fact, pass --no-header.")
        above = grid.take(slice(index))
        if not header and (~above.commented & (above.filled >= grid.filled[index])).any():
            raise UserError(
                f"{grid.where(index)} looks like a header, but the rows above it look like facts. "
                "Pass --header to skip them, or --no-header to read them all as facts."
            )
        return index
    return None


def _used_as_relation(grid: Grid, index: int, column: int, known: list[int | None]) -> bool:
    """Whether this row's relation also links other entities, as a column's name would not."""
    if grid.filled[index] < 3:
        return False
    values = grid.column(column)
    others = grid.take(values == values[index]).take(slice(tables.TOP))
    return any(known_columns(others.row(other)) != known for other in range(len(others)))


def _refuse_columns(grid: Grid) -> list[int]:
    shown = [name for name in grid.header if name] or [cell for cell in grid.row(0) if cell]
    start = f"{grid.name if grid.header else grid.where(0)} has {counted(len(shown), 'column')}: {quoted(shown, 30)}."
    if len(shown) >= 3:
        raise UserError(f"{start} Which are head, relation and tail? {PICK}")
    known = known_columns(grid.header)
    missing = f" The {ROLES[known.index(None)]} column is missing." if known.count(None) == 1 else ""
    raise UserError(
        f"{start} A fact needs a head, a relation and a tail.{missing} If the columns were cut in the wrong place, "
        "pass --separator. If all rows share one relation, import the file as a link table in a mapping file."
    )
