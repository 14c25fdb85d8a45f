"""A table of facts or links: its triples, the rows that it denies, and the text that stands beside them."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from kgcore.data.options import MARK_FIELDS, TRIPLE_FIELDS, Field, ImportOptions, TableMapping
from kgcore.data.parts import ENDS, Attributes, Contents, Facts, fill
from kgcore.data.readers import headers, tables, texts
from kgcore.data.readers.checks import AS_LINKS, PICK, doubt_about
from kgcore.data.readers.columns import Columns, fact_columns, match_layout, named_columns, named_text_columns
from kgcore.data.readers.filters import denied_rows, passes
from kgcore.data.readers.grid import Codes, Grid, as_id, tidy
from kgcore.data.readers.kgtk import take_literals
from kgcore.data.readers.layouts import column_key
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError


@dataclass(frozen=True, eq=False)
class FactTable:
    """The rows below a table's header, and which column holds what."""

    grid: Grid
    columns: Columns
    mapping: TableMapping

    @property
    def fields(self) -> list[Field]:
        """Those that a row needs to be a fact."""
        return ["head", "tail"] if self.mapping.role == "links" else list(TRIPLE_FIELDS)

    @property
    def by_index(self) -> bool:
        header = self.grid.header
        return bool(header) and "head" in self.columns and column_key(header[self.columns["head"]]).endswith("index")


def open_facts(grid: Grid, mapping: TableMapping, notes: list[str]) -> FactTable:
    """Find the header and the columns. Some that a fact needs may be missing."""
    names = [*mapping.columns.values(), *(rule.column for rule in mapping.filters)]
    if mapping.role == "links":
        grid = headers.links_body(grid, mapping.header, names, mapping.skip_comments, notes)
    else:
        grid = headers.facts_body(grid, mapping.header, names, notes)
    if not len(grid):
        return FactTable(grid, {}, mapping)
    columns = fact_columns(grid, mapping.columns, with_relation=mapping.role != "links")
    # A user who filters on a column of marks has said which rows count.
    filtered = [tables.find_column(grid, rule.column) for rule in mapping.filters]
    overruled = [field for field in MARK_FIELDS if columns.get(field) in filtered and field not in mapping.columns]
    return FactTable(grid, {field: columns[field] for field in columns if field not in overruled}, mapping)


def read_facts(table: FactTable, options: ImportOptions, notes: list[str]) -> Contents:
    grid, columns, mapping = table.grid, table.columns, table.mapping
    if not len(grid):
        return Contents(Facts.of([], grid.name))
    _check_columns(table)
    grid, entities, used = _take_entity_rows(grid, columns, notes)
    relations: dict[str, Attributes] = {}
    match = match_layout(grid.header)
    if match and match.layout.literals and columns.get("relation") in match.relations:
        grid, relations = take_literals(grid, columns, options.language, notes)
        fill(entities, relations)
    grid = _complete_rows(replace(table, grid=_filtered(grid, mapping, notes)), notes)
    table = replace(table, grid=grid)
    # In a small held-out table any row may stand apart, so only the training facts can raise a doubt.
    if mapping.role in ("triples", "train") and len(grid):
        _check_reading(table, notes)
    used += [*columns.values(), *(tables.find_column(table.grid, rule.column) for rule in mapping.filters if len(grid))]
    tables.note_unused(grid, used, notes)

    contents = _contents(table, options, notes)
    if entities:
        texts.note_unjoined(grid.name, entities.keys() - relations.keys(), set(contents.facts.ids(ENDS)), notes)
    fill(contents.entities, entities)
    fill(contents.relations, relations)
    return contents


def _check_columns(table: FactTable) -> None:
    grid, columns = table.grid, table.columns
    if missing := [field for field in table.fields if field not in columns]:
        raise _unknown_columns(grid, missing, table.fields)
    if len({columns[field] for field in table.fields}) < len(table.fields):
        raise UserError(f"{grid.name}: one column cannot be two of head, relation and tail. Choose different ones.")
    if grid.header:
        tables.check_width(grid, range(len(grid.header)))
    elif "head" not in table.mapping.columns:
        tables.check_width(grid, list(columns.values()))


def _unknown_columns(grid: Grid, missing: list[Field], needed: list[Field]) -> UserError:
    shown = [name for name in grid.header if name] or [cell for cell in grid.row(0) if cell]
    start = f"{grid.name if grid.header else grid.where(0)} has {counted(len(shown), 'column')}: {quoted(shown, 30)}."
    if "relation" not in needed:
        return UserError(f"{start} Say which are the head and the tail.")
    if len(shown) >= 3 and missing == ["relation"]:
        return UserError(f"{start} Which is the relation? {PICK} {AS_LINKS}")
    if len(shown) >= 3:
        return UserError(f"{start} Which are head, relation and tail? {PICK}")
    unnamed = [field for field in needed if field not in named_columns(grid.header)]
    lacking = f" The {unnamed[0]} column is missing." if len(unnamed) == 1 else ""
    return UserError(
        f"{start} A fact needs a head, a relation and a tail.{lacking} If the columns were cut in the wrong place, "
        f"pass --separator. {AS_LINKS}"
    )


def _take_entity_rows(grid: Grid, columns: Columns, notes: list[str]) -> tuple[Grid, dict[str, Attributes], list[int]]:
    """The other rows, the entities, and their columns: Neo4j's APOC writes nodes and edges into one table."""
    free = [name if column not in columns.values() else "" for column, name in enumerate(grid.header)]
    named = named_text_columns(free)
    if "id" not in named or len(named) < 2:
        return grid, {}, []
    is_entity = grid.values(named["id"]) != 0
    for field in TRIPLE_FIELDS:
        is_entity &= grid.column(columns[field]) == 0 if field in columns else True
    if not is_entity.any():
        return grid, {}, []
    entities = texts.rows_as_attributes(grid.take(is_entity), named, "", False, notes)
    return grid.take(~is_entity), entities, list(named.values())


def _filtered(grid: Grid, mapping: TableMapping, notes: list[str]) -> Grid:
    rows = counted(len(grid), "row")
    for rule in mapping.filters:
        grid = grid.take(passes(grid, rule)) if len(grid) else grid
    if mapping.filters:
        notes.append(f"{grid.name}: {len(grid):,} of {rows} pass the filters.")
    return grid


def _complete_rows(table: FactTable, notes: list[str]) -> Grid:
    """A fact that lacks a part is a mistake. Public link tables leave a cell empty where a record has no such link."""
    grid = table.grid
    empty = np.stack([grid.values(table.columns[field]) == 0 for field in table.fields], axis=1)
    if not empty.any():
        return grid
    index, position = np.argwhere(empty)[0].tolist()
    if table.mapping.role == "links":
        skipped = empty[:, 0] | empty[:, 1]
        notes.append(f"{grid.where(index)}: skipped {counted(skipped.sum(), 'row')} with an empty head or tail.")
        return grid.take(~skipped)
    field = table.fields[position]
    what = f"{grid.where(index)}: the {field} (column {table.columns[field] + 1})"
    if error := grid.words[grid.column(table.columns[field])[index]]:
        raise UserError(f"{what} is {error}, which a failed formula leaves. Mend it or delete the {grid.unit}.")
    raise UserError(
        f"{what} is missing from {quoted([cell for cell in grid.row(index) if cell])}. Fill it in or delete the "
        f"{grid.unit}. If the columns were cut in the wrong place, pass --separator."
    )


def _check_reading(table: FactTable, notes: list[str]) -> None:
    grid, columns = table.grid, table.columns
    if "relation" not in table.mapping.columns and (doubt := doubt_about(grid, columns)):
        raise doubt.error(grid, columns)
    triple = [columns[field] for field in TRIPLE_FIELDS]
    if table.mapping.header is None and not grid.header and headers.stands_apart(grid, triple):
        first = f"{grid.where(0)}: {quoted([grid.row(0)[column] for column in triple])} occur nowhere else"
        if headers.likely_header(grid, triple):
            raise UserError(
                f"{first}, so this may be a header. Pass --header to skip it, or pass --no-header if it is a fact."
            )
        if len(grid) > 1:
            notes.append(f"{first}, and were read as a fact. If they are a header, pass --header.")


def _contents(table: FactTable, options: ImportOptions, notes: list[str]) -> Contents:
    grid = table.grid
    words = [as_id(word) for word in grid.words]
    codes = np.empty((len(grid), 3), dtype=np.int32)
    described: dict[Field, list[tuple[str, Attributes]]] = {}
    for position, field in enumerate(TRIPLE_FIELDS):
        if field not in table.fields:
            codes[:, position] = len(words)
            words.append(as_id(tidy(table.mapping.relation)))
            continue
        codes[:, position], described[field] = _identify(table, field, words, options.ids_per_type)
    if spaced := [word for word, id_ in zip(grid.words, words, strict=False) if word != id_]:
        notes.append(f"{grid.name}: read unusual spaces as plain ones in ids, such as the one in {quoted(spaced[:1])}.")

    denied = denied_rows(grid, table.columns) | (table.mapping.role == "denied")
    if denied.any():
        rows = counted(int(denied.sum()), "row")
        notes.append(f"{grid.name}: kept {rows} marked false or negated as denied, not facts.")
    kept = ~denied if denied.any() else slice(None)
    ends = described["head"] + described["tail"]
    return Contents(
        facts=Facts(words, codes[kept], grid.name, grid.lines[kept]),
        denied=Facts(words, codes[denied], grid.name, grid.lines[denied]),
        entities=_merged(grid.name, ends, notes),
        relations=_merged(grid.name, described.get("relation", []), notes),
        end_types=[(id_, row.type) for id_, row in ends if row.type],
    )


def _identify(
    table: FactTable, field: Field, words: list[str], ids_per_type: bool | None
) -> tuple[Codes, list[tuple[str, Attributes]]]:
    """One part of every fact as codes into `words`, which grows by the ids that get a prefix, and the text beside."""
    grid, column = table.grid, table.columns[field]
    beside = {name: table.columns.get(cast(Field, f"{field}_{name}")) for name in ("name", "description", "type")}
    space = texts.space_of(grid, column)
    prefix = getattr(table.mapping, f"{field}_prefix", "") or (space and f"{space}:")
    side_type = getattr(table.mapping, f"{field}_type", "") or space
    given = [each for each in beside.values() if each is not None]
    if not (given or prefix or side_type):
        return grid.column(column), []

    group, first = _distinct_rows(grid, [column, *given])
    rows = grid.take(first)
    types = [type_ or side_type for type_ in texts.types_in(rows, beside["type"])]
    ids = texts.qualified(rows.texts(column), types, prefix, ids_per_type)
    names, descriptions = (
        [""] * len(rows) if each is None else rows.texts(each) for each in (beside["name"], beside["description"])
    )
    codes = (group + len(words)).astype(np.int32)
    words += ids
    return codes, list(zip(ids, map(Attributes, names, descriptions, types, strict=True), strict=True))


def _distinct_rows(grid: Grid, columns: list[int]) -> tuple[Codes, np.ndarray]:
    """Each row's group among those that agree in `columns`, and each group's first row, in the table's order."""
    group = np.zeros(len(grid), dtype=np.int64)
    for column in columns:
        _, first, group = np.unique(
            group * len(grid.words) + grid.column(column), return_index=True, return_inverse=True
        )
    order = np.argsort(first)
    return np.argsort(order).astype(np.int32)[group], first[order]


def _merged(origin: str, rows: list[tuple[str, Attributes]], notes: list[str]) -> dict[str, Attributes]:
    """Text beside a fact is often given only where an entity first comes up."""
    merged: dict[str, Attributes] = {}
    for id_, row in rows:
        fill(merged, {id_: row})
    differing = [
        id_
        for id_, row in rows
        if any(text not in ("", kept) for text, kept in zip(row[:2], merged[id_], strict=False))
    ]
    if differing := list(dict.fromkeys(differing)):
        several = counted(len(differing), "id")
        notes.append(
            f"{origin}: kept the first of several names or descriptions for {several}: {quoted(differing, 3)}."
        )
    return merged
