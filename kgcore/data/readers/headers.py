"""Where a table starts, and which row names its columns."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from kgcore.data.readers.columns import ID_ENDING, is_vague, match_layout, named_columns, named_text_columns
from kgcore.data.readers.grid import Grid
from kgcore.data.readers.layouts import column_key
from kgcore.data.readers.tables import TOP
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError

NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
# With this many values that all come up again, one that does not is hardly chance.
MANY_VALUES = 10


def facts_body(grid: Grid, header: bool | None, names: Iterable[str], notes: list[str]) -> Grid:
    """The rows of facts, under their header if they have one. `names` are the columns that the user chose."""
    if grid.header or not len(grid):
        return grid
    index = None
    if header is not False:
        index = _row_of_names(grid, names)
        index = _known_header(grid, header, notes) if index is None else index
    if index is None and header:
        index = _first_full_row(grid)
    if index is not None:
        grid = _with_header(grid, index, notes)
    else:
        # Two values could be a fact that lacks its third, so only one alone counts as a title.
        grid = _below(grid, int(np.argmax((grid.filled > 2) | ((grid.filled > 1) & ~grid.commented))), notes)
    if (grid.filled < 3).any() and (comments := (grid.filled == 1) & grid.commented).any():
        notes.append(f"{grid.where(int(comments.argmax()))}: skipped {counted(comments.sum(), '# comment')}.")
        grid = grid.take(~comments)
    return grid


def links_body(grid: Grid, header: bool | None, names: Iterable[str], skip_comments: bool, notes: list[str]) -> Grid:
    """As `facts_body`. Public link tables come with long `#` preambles, and their header may stand among them."""
    if not grid.header and len(grid) and header is not False:
        index = _row_of_names(grid, names)
        if index is None and header:
            index = _preamble_header(grid) if skip_comments else _first_full_row(grid)
        if index is None:
            index = _find_row(grid.take(slice(_first_full_row(grid) + 1)), lambda row: bool(match_layout(row)))
        if index is not None:
            grid = _with_header(grid, index, notes)
    if skip_comments and grid.commented.any():
        where = grid.where(int(grid.commented.argmax()))
        skipped = counted(int(grid.commented.sum()), grid.unit)
        notes.append(f'{where}: skipped {skipped} starting with #. To read them, set "skip_comments" to false.')
        grid = grid.take(~grid.commented)
    if not grid.header and header is None and len(grid):
        notes.append(f'{grid.where(0)} was read as a link. If it is a header, set "header" to true.')
    return grid


def text_body(grid: Grid, header: bool | None, names: Iterable[str], notes: list[str]) -> Grid:
    """The rows of a table of entities or relations, under their header if they have one."""
    if grid.header or not len(grid) or header is False:
        return grid
    start = _first_full_row(grid)
    index = _row_of_names(grid, names)
    if index is None:
        index = _find_row(grid.take(slice(start + 5)), _is_text_header)
    if index is None and header:
        index = start
    return grid if index is None else _with_header(grid, index, notes)


def stands_apart(grid: Grid, columns: Sequence[int]) -> bool:
    """Whether the first row's values are distinct words that come up in no other row, as column names are."""
    codes = np.stack([grid.column(column) for column in columns], axis=1)
    numeric = any(NUMBER.fullmatch(grid.words[code]) for code in codes[0])
    return not numeric and all(np.count_nonzero(codes == code) == 1 for code in codes[0])


def likely_header(grid: Grid, columns: Sequence[int]) -> bool:
    """Whether the first of these facts stands apart, and has the only relation that is used once or tops numbers."""
    if len(grid) < 4 or not stands_apart(grid, columns):
        return False
    rest = grid.take(slice(1, TOP))
    numbers = any(all(map(NUMBER.fullmatch, rest.texts(column))) for column in columns)
    return numbers or not (np.bincount(grid.column(columns[1])[1:]) == 1).any()


def has_own_header(grid: Grid) -> bool:
    """Whether a table seems to start with column names in words of its own. A preview shows what follows from it."""
    top = grid.take(slice(_preamble_header(grid), None))
    if len(top) < 2:
        return False
    if top.commented[0]:
        return True
    top = top.take(~top.commented)
    columns = [column for column, cell in enumerate(top.row(0)) if cell]
    if not stands_apart(top, columns):
        return False
    if len(columns) == 3 and likely_header(top, columns):
        return True
    return any(_names_its_column(top, column) for column in columns) or all(_repeats(top, c) for c in columns)


def _names_its_column(grid: Grid, column: int) -> bool:
    """Whether a top cell is a word above codes, ends as `gene id` does, or is a word of the file's name."""
    first, *rest = grid.take(slice(TOP)).texts(column)
    above_codes = not re.search(r"\d", first) and all(re.search(r"\d", cell) for cell in rest if cell)
    words = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", first)
    as_id = ID_ENDING.fullmatch(words[-1].lower()) or words[-1].lower() == "name"
    in_file_name = len(first) > 2 and first.casefold() in re.split(r"[\W_]+", grid.name.casefold())
    return bool(above_codes or as_id or in_file_name)


def _repeats(grid: Grid, column: int) -> bool:
    counts = np.bincount(grid.column(column)[1:])
    return bool(np.count_nonzero(counts) >= MANY_VALUES and not (counts == 1).any())


def _first_full_row(grid: Grid) -> int:
    """Where the table starts: titles and export details above it fill fewer cells than its rows do."""
    top = grid.take(slice(TOP))
    filled = top.filled[~top.commented]
    usual = min(3, int(np.sort(filled)[len(filled) // 2])) if len(filled) else 0
    return int(np.argmax(top.filled >= usual)) if len(top) else 0


def _find_row(grid: Grid, wanted: Callable[[list[str]], bool]) -> int | None:
    return next((index for index in range(min(len(grid), TOP)) if wanted(grid.row(index))), None)


def _row_of_names(grid: Grid, names: Iterable[str]) -> int | None:
    """The row that holds the columns which the user chose by name. None if all were chosen by number."""
    wanted = {column_key(name) for name in names if name and not name.isdecimal()}
    if not wanted:
        return None
    found = _find_row(grid, lambda row: wanted <= set(map(column_key, row)))
    # With one name misspelt, the header is still the row to list in the message.
    found = _find_row(grid, lambda row: bool(wanted & set(map(column_key, row)))) if found is None else found
    return _first_full_row(grid) if found is None else found


def _known_header(grid: Grid, header: bool | None, notes: list[str]) -> int | None:
    start = _first_full_row(grid)
    for index in range(min(len(grid), TOP)):
        row = grid.row(index)
        known = named_columns(row)
        if len(known) < 3:
            # One telling word will do for the table's first row, as in "drug, relation, disease".
            telling = "relation" in known and not is_vague(row[known["relation"]])
            if index != start or not (telling or len(known) == 2):
                continue
            if not header and _used_as_relation(grid, index, known.get("relation", 1)):
                continue
            if not header:
                notes.append(f"{grid.where(index)} was read as a header. If it is a fact, pass --no-header.")
        above = grid.take(slice(index))
        if not header and (~above.commented & (above.filled >= grid.filled[index])).any():
            raise UserError(
                f"{grid.where(index)} looks like a header, but the rows above it look like facts. "
                "Pass --header to skip them, or pass --no-header to read them all as facts."
            )
        return index
    return None


def _used_as_relation(grid: Grid, index: int, column: int) -> bool:
    """Whether this row's relation also links other entities, as a column's name would not."""
    if grid.filled[index] < 3:
        return False
    values, known = grid.column(column), named_columns(grid.row(index))
    others = grid.take(values == values[index]).take(slice(TOP))
    return any(named_columns(others.row(other)) != known for other in range(len(others)))


def _is_text_header(row: list[str]) -> bool:
    return len(named_text_columns(row)) >= 2 or column_key(row[0]) in ("id", ":id")


def _preamble_header(grid: Grid) -> int:
    """The last `#` line of a preamble that has as many cells as the rows do, or else the first full row."""
    body = grid.take(~grid.commented)
    if not len(body):
        return 0
    first = _first_full_row(body)
    start = int(np.searchsorted(grid.lines, body.lines[first]))
    fits = np.flatnonzero(grid.commented[:start] & (grid.filled[:start] == max(2, body.widths[first])))
    # Prose with a comma in it can have that many cells too, but column names are short.
    fits = fits[[all(len(cell.lstrip("# ").split()) <= 2 for cell in grid.row(index)) for index in fits.tolist()]]
    return int(fits[-1]) if len(fits) else start


def _with_header(grid: Grid, index: int, notes: list[str]) -> Grid:
    """The rows below `index`, which names their columns."""
    header = grid.row(index)
    body = _below(grid, index, notes).take(slice(1, None))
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


def _below(grid: Grid, start: int, notes: list[str]) -> Grid:
    if start:
        first = quoted([" ".join(filter(None, grid.row(0)))])
        notes.append(f"{grid.name}: skipped {counted(start, grid.unit)} above the table, starting with {first}.")
    return grid.take(slice(start, None)) if start else grid
