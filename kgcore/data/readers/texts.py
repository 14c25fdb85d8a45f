"""Names, descriptions, types and synonyms from a table of entities or relations."""

import re
from collections.abc import Sequence, Set

from kgcore.data.options import Field, TableMapping
from kgcore.data.parts import Attributes
from kgcore.data.readers import tables
from kgcore.data.readers.checks import check_one_type
from kgcore.data.readers.columns import Columns, FactIds, named_text_columns, text_columns
from kgcore.data.readers.grid import Grid, as_id, tidy
from kgcore.data.readers.headers import text_body
from kgcore.data.readers.layouts import FileLayout, column_key, id_space
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError

ESCAPES = {"n": " ", "r": " ", "t": " "}
# Neo4j lists a node's labels as A;B or :A:B, and KGX its categories as A|B. The first is the type.
TYPE_LISTS = {":label": "[;:]", "labels": "[;:|]", "category": r"\|"}


def read_texts(
    grid: Grid, mapping: TableMapping, layout: FileLayout, facts: FactIds, ids_per_type: bool | None, notes: list[str]
) -> dict[str, Attributes]:
    grid = text_body(grid, mapping.header, mapping.columns.values(), notes)
    if not len(grid):
        notes.append(f"{grid.name} holds no rows.")
        return {}
    columns = text_columns(grid, mapping.columns, facts)
    if "id" not in columns:
        raise UserError(f"{grid.name} has no id column. Choose the one that holds what the facts call each thing.")
    names = tables.column_names(grid)
    if not mapping.columns and not named_text_columns(grid.header) and len(columns) > 1:
        order = ", ".join(sorted(columns, key=columns.__getitem__))
        notes.append(f"{grid.name} has no known header: its columns were read as {order}.")
    width = len(layout.columns) or max(len(names), 4)
    tables.check_width(grid, range(len(grid.header) or width))
    tables.note_unused(grid, columns.values(), notes)
    found = rows_as_attributes(grid, columns, mapping.id_prefix, ids_per_type, notes)
    return _restyled(grid.name, found, layout, notes)


def rows_as_attributes(
    grid: Grid, columns: Columns, prefix: str, ids_per_type: bool | None, notes: list[str]
) -> dict[str, Attributes]:
    """Each row's attributes, by its id."""

    def cells(field: Field) -> list[str]:
        return grid.texts(columns[field]) if field in columns else [""] * len(grid)

    ids = cells("id")
    if "" in ids:
        raise UserError(f"{grid.where(ids.index(''))}: the id is missing. Fill it in or delete the {grid.unit}.")
    space = space_of(grid, columns["id"])
    types = [type_ or space for type_ in types_in(grid, columns.get("type"))]
    ids = qualified(ids, types, prefix or (space and f"{space}:"), ids_per_type)
    synonyms = [tuple(filter(None, map(tidy, re.split("[|;]", cell)))) if cell else () for cell in cells("synonyms")]
    rows = list(
        zip(ids, map(Attributes, cells("name"), cells("description"), types, synonyms, strict=True), strict=True)
    )
    if ids_per_type is None:
        # Under one name, several types describe one thing.
        first = dict(reversed(rows))
        known = {id_: row.type for id_, row in first.items() if row.type}
        check_one_type(
            grid.name, ((id_, row.type) for id_, row in rows if row.type and row.name != first[id_].name), known
        )
    return _first_of_each(grid.name, rows, notes)


def note_unjoined(origin: str, described: Set[str], used: Set[str], notes: list[str]) -> None:
    if unused := sorted(described - used):
        notes.append(f"{origin}: left out {counted(len(unused), 'id')} that no fact names: {quoted(unused, 3)}.")


def space_of(grid: Grid, column: int) -> str:
    return id_space(grid.header[column]) if grid.header else ""


def types_in(grid: Grid, column: int | None) -> list[str]:
    if column is None:
        return [""] * len(grid)
    separator = TYPE_LISTS.get(column_key(grid.header[column])) if grid.header else None
    cells = grid.texts(column)
    return [next(filter(None, re.split(separator, cell)), "") for cell in cells] if separator else cells


def qualified(ids: Sequence[str], types: Sequence[str], prefix: str, ids_per_type: bool | None) -> list[str]:
    """Ids with what keeps them apart from others: a prefix, or on request each one's type."""
    if prefix or not ids_per_type:
        return [prefix + as_id(id_) for id_ in ids]
    return [f"{type_}:{as_id(id_)}" if type_ else as_id(id_) for id_, type_ in zip(ids, types, strict=True)]


def _first_of_each(origin: str, rows: list[tuple[str, Attributes]], notes: list[str]) -> dict[str, Attributes]:
    found = dict(reversed(rows))
    if differing := list(dict.fromkeys(id_ for id_, row in rows if found[id_] != row)):
        several = counted(len(differing), "id")
        notes.append(f"{origin}: kept the first of several different rows for {several}: {quoted(differing, 3)}.")
    return found


def _restyled(origin: str, found: dict[str, Attributes], layout: FileLayout, notes: list[str]) -> dict[str, Attributes]:
    """KG-BERT's text: Freebase's literals with their escapes, and "name, gloss" in the WordNet sets."""
    if layout.text_style == "escaped":
        bare = {id_: re.sub('^"(.*)"@en$', r"\1", row.description) for id_, row in found.items()}
        return {id_: row._replace(description=unescape(bare[id_])) for id_, row in found.items()}
    if layout.text_style == "gloss" and sum(", " in row.name for row in found.values()) > 0.9 * len(found):
        notes.append(f"{origin}: the text before the first comma was read as the name, the rest as the description.")
        parts = {id_: row.name.partition(", ") for id_, row in found.items()}
        return {id_: Attributes(tidy(name), tidy(gloss)) for id_, (name, _, gloss) in parts.items()}
    return found


def unescape(text: str) -> str:
    """Backslash escapes, with line ends as spaces. A text that was cut short may end in half of one."""
    plain = re.sub(r"""\\([nrt"'|\\])""", lambda match: ESCAPES.get(match[1], match[1]), text)
    return plain.removesuffix("\\").strip()
