"""The top of a table and its columns, for a person to say which column is which."""

from dataclasses import dataclass
from pathlib import Path

from kgcore.data.options import TableOptions
from kgcore.data.readers import tables
from kgcore.data.readers.links import preamble_header
from kgcore.data.readers.sources import ARCHIVES, RDF, SHEETS, File
from kgcore.data.readers.triples import find_body, likely_header, role_columns, stands_apart
from kgcore.data.readers.typed import sheet_names
from kgcore.errors import UserError

DEFAULTS = TableOptions()


@dataclass(frozen=True)
class Preview:
    """Any of `columns` can go into `ImportOptions.columns` or a `LinkTable`: names under a header, else numbers.

    `roles` are the columns to take as head, relation and tail, or None where only the user can say.
    """

    columns: list[str]
    rows: list[list[str]]
    roles: tuple[str, str, str] | None
    sheets: list[str]


def preview(path: str | Path, options: TableOptions = DEFAULTS, rows: int = 20) -> Preview | None:
    """None for a source that is not one table. Without `options.sheet`, it shows the first of `sheets`."""
    file = File.at(path)
    if Path(path).is_dir() or file.suffix in (*ARCHIVES, *RDF, ".json"):
        return None
    sheets = sheet_names(file) if file.suffix in SHEETS else []
    if sheets and options.sheet is None:
        options = options.model_copy(update={"sheet": sheets[0]})
    grid = tables.read_grid(file, options, [], limit=5 * tables.TOP + rows)
    if not len(grid):
        raise UserError(f"{file.name} holds no rows. Export it again.")
    body = find_body(grid, options.header, (), [])
    columns = role_columns(body)
    if options.header is not False and not grid.header:
        # A header in words of its own, as link tables have. Choosing columns by these names tells loading so.
        start = preamble_header(grid)
        top = grid.take(slice(start, None))
        if columns and not body.header and likely_header(body, columns):
            body = tables.with_header(body, 0, [])
        elif not columns and (options.header or top.commented[0] or stands_apart(top, range(top.widths[0]))):
            body = tables.with_header(grid, start, [])
            columns = role_columns(body)
    if columns is None:
        body = body.take(~body.commented)
    names = tables.column_names(body)
    shown = [(body.row(index) + [""] * len(names))[: len(names)] for index in range(min(rows, len(body)))]
    roles = None if columns is None else (names[columns[0]], names[columns[1]], names[columns[2]])
    return Preview(names, shown, roles, sheets)
