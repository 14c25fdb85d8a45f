"""Link tables: two columns of a table, whose rows are all facts of one relation."""

import operator

import numpy as np

from kgcore.data.graph import Mask
from kgcore.data.options import LinkTable, RowFilter
from kgcore.data.parts import Facts, Parts, Text, fill
from kgcore.data.readers import tables
from kgcore.data.readers.grid import Grid, tidy
from kgcore.data.readers.sources import File
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def read_links(link: LinkTable, parts: Parts) -> None:
    grid = _body(link, parts.notes)
    head, tail = tables.find_column(grid, link.head, '"head"'), tables.find_column(grid, link.tail, '"tail"')
    if grid.header:
        tables.check_width(grid, range(len(grid.header)))
    rows = len(grid)
    for rule in link.filters:
        grid = grid.take(_passes(grid, rule))
    if link.filters:
        parts.notes.append(f'{grid.name}: {len(grid):,} of {counted(rows, "row")} pass the "{link.relation}" filters.')
    # Public link tables leave a cell empty where a record has no such link.
    if (empty := (grid.column(head) == 0) | (grid.column(tail) == 0)).any():
        where = grid.where(int(empty.argmax()))
        parts.notes.append(f"{where}: skipped {counted(empty.sum(), 'row')} with an empty head or tail.")
        grid = grid.take(~empty)
    if not len(grid):
        raise UserError(f'{grid.name} gives no "{link.relation}" facts. Check its head, tail and filters.')
    tables.note_unused(grid, [head, tail, *(_column(grid, rule) for rule in link.filters)], parts.notes)

    words, codes = [tidy(link.relation) or link.relation], np.zeros((len(grid), 3), dtype=np.int32)
    for side, column, prefix, type_ in (
        (0, head, link.head_prefix, link.head_type),
        (2, tail, link.tail_prefix, link.tail_type),
    ):
        used, inverse = np.unique(grid.column(column), return_inverse=True)
        ids = [prefix + grid.words[code] for code in used.tolist()]
        codes[:, side] = inverse + len(words)
        words += ids
        if type_:
            _give_type(grid.name, ids, type_, parts)
    parts.add("train", Facts(words, codes))


def _body(link: LinkTable, notes: list[str]) -> Grid:
    grid = tables.read_grid(File.at(link.file), link, notes)
    if not len(grid):
        raise UserError(f"{grid.name} holds no rows. Export it again, or take it out of the mapping.")
    if not grid.header and link.header is not False:
        index = tables.named_header(grid, [link.head, link.tail, *(rule.column for rule in link.filters)])
        if index is None and link.header:
            index = preamble_header(grid) if link.skip_comments else tables.first_full_row(grid)
        if index is not None:
            grid = tables.with_header(grid, index, notes)
    if link.skip_comments and grid.commented.any():
        where = grid.where(int(grid.commented.argmax()))
        skipped = counted(grid.commented.sum(), grid.unit)
        notes.append(f'{where}: skipped {skipped} starting with #. To read them, set "skip_comments" to false.')
        grid = grid.take(~grid.commented)
    if not grid.header and link.header is None and len(grid):
        notes.append(f'{grid.where(0)} was read as a link. If it is a header, set "header" to true.')
    return grid


def preamble_header(grid: Grid) -> int:
    """The last `#` line of a preamble that has as many cells as the rows do, or else the first full row."""
    body = grid.take(~grid.commented)
    if not len(body):
        return 0
    first = tables.first_full_row(body)
    start = int(np.searchsorted(grid.lines, body.lines[first]))
    fits = np.flatnonzero(grid.commented[:start] & (grid.filled[:start] == max(2, body.widths[first])))
    # Prose with a comma in it can have that many cells too, but column names are short.
    fits = fits[[all(len(cell.lstrip("# ").split()) <= 2 for cell in grid.row(index)) for index in fits.tolist()]]
    return int(fits[-1]) if len(fits) else start


def _column(grid: Grid, rule: RowFilter) -> int:
    return tables.find_column(grid, rule.column, 'the filter\'s "column"')


def _passes(grid: Grid, rule: RowFilter) -> Mask:
    used, first, inverse = np.unique(grid.column(_column(grid, rule)), return_index=True, return_inverse=True)
    cells = [grid.words[code] for code in used.tolist()]
    values = [tidy(value) for value in ([rule.value] if isinstance(rule.value, str) else rule.value)]
    if rule.op in COMPARISONS:
        bound = _number(",".join(values), f'{grid.name}, filter on "{rule.column}"')
        passed = [
            bool(cell) and COMPARISONS[rule.op](_number(cell, f'{grid.where(row)}, column "{rule.column}"'), bound)
            for cell, row in zip(cells, first.tolist(), strict=True)
        ]
    elif rule.op == "contains":
        passed = [any(value in cell for value in values) for cell in cells]
    else:
        passed = [(cell in values) == (rule.op in ("==", "in")) for cell in cells]
    return np.array(passed, dtype=bool)[inverse]


def _number(text: str, where: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UserError(
            f'{where}: "{text}" is not a number such as 0.5 or 1200. '
            'Mend it, or leave such rows out with a "!=" filter before this one.'
        ) from None


def _give_type(name: str, ids: list[str], type_: str, parts: Parts) -> None:
    if clashes := [id_ for id_ in ids if parts.entities.get(id_, Text()).type not in ("", type_)]:
        parts.notes.append(
            f'{name}: {quoted(clashes, 3)} kept an earlier type in place of "{type_}". '
            'If these are different things with the same id, set "head_prefix" or "tail_prefix".'
        )
    fill(parts.entities, dict.fromkeys(ids, Text(type=type_)))
