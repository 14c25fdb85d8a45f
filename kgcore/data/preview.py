"""How each file of a source would be read, for a person to check and change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kgcore.data.options import (
    FACT_ROLES,
    TEXT_ROLES,
    TRAINING_ROLES,
    TRIPLE_FIELDS,
    Field,
    Role,
    TableMapping,
    TableOptions,
)
from kgcore.data.readers import headers, tables
from kgcore.data.readers.checks import doubt_about
from kgcore.data.readers.columns import Columns, FactIds, text_columns
from kgcore.data.readers.facts import FactTable, open_facts
from kgcore.data.readers.files import File
from kgcore.data.readers.formats import Reader, format_of
from kgcore.data.readers.grid import Grid, as_id
from kgcore.data.readers.inputs import Input, files_at
from kgcore.data.readers.roles import guess_roles
from kgcore.errors import UserError

SHOWN_ROWS = 5


@dataclass(frozen=True)
class Suggestion:
    """A file or a sheet, and how to read it. `role` is None where it seems to be no part of the graph."""

    name: str
    role: Role | None
    mapping: TableMapping
    reader: Reader | None


@dataclass(frozen=True, eq=False)
class Preview:
    """The top of a table. Any of `columns` can go into a `TableMapping`: names under a header, else numbers."""

    columns: list[str]
    rows: list[list[str]]
    header: bool
    chosen: dict[Field, str]
    """The column of each field, as given or as guessed. One that only the user can name is missing."""
    doubt: str = ""
    """What speaks against the plainest reading, or why it may be wrong."""
    ends: FactIds = field(default_factory=FactIds)
    relations: FactIds = field(default_factory=FactIds)


def suggest(paths: Iterable[Path]) -> list[Suggestion]:
    """For these files, folders and archives together, each file and sheet with its likeliest role."""
    files = [file for path in paths for file in files_at(path)]
    candidates = guess_roles(files, TableOptions(), by_file_name=len(files) > 1)
    if len(candidates) == 1 and candidates[0].role is None:
        # A file that is brought alone is meant to be read, so that a refusal can name its format.
        candidates = [replace(candidates[0], role="triples")]
    return [Suggestion(each.name, each.role, each.mapping(), _reader(each.file)) for each in candidates]


def open_table(mapping: TableMapping) -> Grid | None:
    """A table's cells, or None for a file that is no table, such as RDF. Only its separator and encoding matter."""
    given = Input.of(mapping)
    if given.reader not in ("rdf", "obo"):
        return given.grid([])
    given.content.text(mapping.encoding)  # for the refusal of a wrong encoding
    return None


def preview(grid: Grid, mapping: TableMapping, facts: Sequence[Preview] = ()) -> Preview:
    """A table in its role. One of text is joined to the previews of the `facts`."""
    if mapping.role in FACT_ROLES:
        return _preview_facts(grid, mapping)
    if mapping.role not in TEXT_ROLES:
        return _shown(grid, {})
    used = [each.ends if mapping.role == "entities" else each.relations for each in facts]
    ids = FactIds({id_ for each in used for id_ in each.ids}, any(each.by_index for each in used))
    body = headers.text_body(grid, mapping.header, mapping.columns.values(), [])
    if mapping.header is None and not body.header and len(body) > 1:
        # A first row that names no entity, above rows that do, holds the columns' names.
        joins = [not ids.ids.isdisjoint(map(as_id, body.row(index))) for index in range(min(len(body), tables.TOP))]
        body = headers.text_body(grid, not joins[0] and (joins[1] or headers.has_own_header(grid)), (), [])
    return _shown(body, text_columns(body, mapping.columns, ids) if len(body) else {})


def _reader(file: File) -> Reader | None:
    try:
        return format_of(file).reader
    except UserError:  # it is told when the file is read, if it is needed
        return None


def _preview_facts(grid: Grid, mapping: TableMapping) -> Preview:
    table = open_facts(grid, mapping, [])
    if mapping.header is None and not table.grid.header and headers.has_own_header(grid):
        table = open_facts(grid, mapping.model_copy(update={"header": True}), [])
    body, columns, doubt = table.grid, table.columns, ""
    if mapping.role == "links" and len(body) and not {"head", "tail"} & (columns.keys() | mapping.columns.keys()):
        first_two = mapping.columns | dict(zip(table.fields, tables.column_names(body), strict=False))
        return _preview_facts(grid, mapping.model_copy(update={"columns": first_two}))
    if not all(each in columns for each in table.fields):
        return _shown(body, columns)

    guessed = mapping.role != "links" and not any(each in mapping.columns for each in TRIPLE_FIELDS)
    if guessed and (found := doubt_about(body, columns)):
        columns = found.better or columns
        doubt = found.reason[0].upper() + found.reason[1:]
        doubt += " The columns below were chosen to fit." if found.better else ""
    elif _may_start_with_header(table):
        doubt = "The first row was read as a fact. If it holds the columns' names, pass --header."
    ends = {as_id(word) for end in ("head", "tail") for word in body.distinct(columns[end])}
    relations = set(body.distinct(columns["relation"])) if "relation" in columns else {mapping.relation}
    return replace(_shown(body, columns), doubt=doubt, ends=FactIds(ends, table.by_index), relations=FactIds(relations))


def _may_start_with_header(table: FactTable) -> bool:
    """In a small held-out table any row may stand apart, so only the training facts raise this doubt."""
    if table.mapping.role not in TRAINING_ROLES or table.mapping.header is not None or table.grid.header:
        return False
    return headers.stands_apart(table.grid, [table.columns[field] for field in table.fields])


def _shown(body: Grid, columns: Columns) -> Preview:
    names = tables.column_names(body)
    rows = [(body.row(index) + [""] * len(names))[: len(names)] for index in range(min(SHOWN_ROWS, len(body)))]
    chosen = {field: names[column] for field, column in columns.items() if column < len(names)}
    return Preview(names, rows, bool(body.header), chosen)
