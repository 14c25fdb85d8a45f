"""A reading held against the data: heads and tails share values, relations are few, and one id has one type."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kgcore.data.graph import Mask
from kgcore.data.options import TRIPLE_FIELDS, Field
from kgcore.data.parts import ENDS, MIDDLE, Facts
from kgcore.data.readers import tables
from kgcore.data.readers.columns import (
    Columns,
    holds_weights,
    is_vague,
    match_layout,
    named_columns,
    named_text_columns,
)
from kgcore.data.readers.grid import Grid
from kgcore.data.readers.headers import NUMBER
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError

PICK = "Pass --columns HEAD,RELATION,TAIL, by name or by number from 1."
AS_LINKS = "If all rows share one relation, read the file as a link table in a mapping file."
DATE = re.compile(r"(1[5-9]|20)\d\d([-/.]\d\d?.*)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}.*")
# Counts say nothing of fewer values than this, and one is far below another at this ratio.
ENOUGH, RATIO = 12, 4
FEWEST_ROWS = 5


@dataclass(frozen=True)
class Doubt:
    """Why the data contradict a reading, and the reading that they bear out, if there is one."""

    reason: str
    better: Columns | None = None

    def error(self, grid: Grid, columns: Columns) -> UserError:
        keep = f"If the reading was right, pass --columns {_numbers(columns)}."
        if self.better:
            return UserError(f"{grid.name}: {self.reason} Pass --columns {_numbers(self.better)}. {keep}")
        return UserError(f"{grid.name}: {self.reason} {PICK} {keep}")


@dataclass(frozen=True)
class _Values:
    """The distinct values of one column."""

    grid: Grid
    column: int

    @property
    def title(self) -> str:
        name = tables.column_names(self.grid)[self.column]
        return f"column {name}" if name.isdecimal() else f'column "{name}"'

    @cached_property
    def used(self) -> Mask:
        return self.grid.used(self.column)

    def __len__(self) -> int:
        return int(self.used.sum())

    def sample(self, most: int = tables.TOP) -> list[str]:
        return [self.grid.words[code] for code in np.flatnonzero(self.used)[:most]]

    def all_match(self, pattern: re.Pattern[str]) -> bool:
        return all(map(pattern.fullmatch, self.sample()))

    def shared(self, other: _Values) -> int:
        return int((self.used & other.used).sum())


def doubt_about(grid: Grid, columns: Columns) -> Doubt | None:
    """For head, relation and tail columns that were guessed."""
    values = {field: _Values(grid, columns[field]) for field in TRIPLE_FIELDS}
    return (
        _about_entity_table(grid, values)
        or _about_relation(grid, columns, values)
        or _about_ends(grid, columns, values["head"], values["tail"])
    )


def check_held_out(held_out: Facts, relations: set[str]) -> None:
    """Refuse a held-out table whose columns come in another order than train's, which has these `relations`."""
    if relations.isdisjoint(held_out.ids(MIDDLE)) and not relations.isdisjoint(held_out.ids(ENDS)):
        raise UserError(
            f"{held_out.origin}: none of its relations is in train, but train's relations stand among its entities. "
            "Put its columns in the same order as train's, or name them in a header."
        )


def check_one_type(origin: str, typed: Iterable[tuple[str, str]], known: dict[str, str]) -> None:
    """Refuse an id that comes under two types, here or in the tables that filled `known`."""
    for id_, type_ in typed:
        if known.setdefault(id_, type_) != type_:
            raise UserError(
                f'{origin}: the id "{id_}" has the types {quoted([known[id_], type_])}. If these are two things '
                "with the same id, pass --ids-per-type. If it is one thing, pass --no-ids-per-type."
            )


def _numbers(columns: Columns) -> str:
    return ",".join(str(columns[field] + 1) for field in TRIPLE_FIELDS)


def _about_entity_table(grid: Grid, values: dict[Field, _Values]) -> Doubt | None:
    """A table of entities names each thing once, and beside it a name of its own."""
    if len(named_columns(grid.header)) == 3:
        return None
    first, second, third = sorted(values.values(), key=lambda each: each.column)
    top = grid.header or grid.row(0)
    named = {"id", "name"} <= named_text_columns(top).keys() and len(first) == len(grid)
    unique = len(grid) >= FEWEST_ROWS and len(first) == len(grid) and len(second) >= 0.9 * len(grid)
    if named or (unique and not first.shared(second) and not first.shared(third)):
        return Doubt(
            "each row has an id and a name of its own, as in a table of entities, not of facts. "
            'If so, call it "entities" and put it in a folder with the facts.'
        )
    return None


def _about_relation(grid: Grid, columns: Columns, values: dict[Field, _Values]) -> Doubt | None:
    relation = values["relation"]
    taken_for = f"{relation.title} was taken for the relation, but it holds"
    pairs: tuple[tuple[Field, Field], ...] = (("tail", "head"), ("head", "tail"))
    for field, other_field in pairs:
        end, other = values[field], values[other_field]
        # Numbers meet by chance, since entities and relations are both counted from 0.
        numbered = other.all_match(NUMBER)
        if not numbered and (end.shared(other) or end.shared(relation)):
            continue
        entities = not numbered and relation.shared(other) >= max(2, min(len(relation), len(other)) / 2)
        many = len(relation) >= ENOUGH and min(len(relation), len(other)) > RATIO * len(end)
        if entities and end.all_match(NUMBER):
            return Doubt(f"{taken_for} entities, and {end.title} holds numbers. {AS_LINKS}")
        if entities or many:
            ends = sorted([relation.column, other.column])
            return Doubt(
                f"{taken_for} {counted(len(relation), 'value')} such as {quoted(relation.sample(2))}, "
                f"while {end.title} holds {len(end):,} such as {quoted(end.sample(2))}.",
                columns | {"head": ends[0], "relation": end.column, "tail": ends[1]},
            )
    named = bool(grid.header) and not is_vague(grid.header[relation.column])
    if not named and holds_weights(grid, columns["tail"]) and not holds_weights(grid, columns["head"]):
        return Doubt(f"{values['tail'].title} was taken for the tail, but it holds weights. {AS_LINKS}")
    if not named and len(relation) > max(RATIO * ENOUGH, len(grid) / 2):
        return Doubt(f"{taken_for} {counted(len(relation), 'value')} in {counted(len(grid), 'row')}.")
    return None


def _about_ends(grid: Grid, columns: Columns, head: _Values, tail: _Values) -> Doubt | None:
    """`source` may say where a fact comes from, and `start` and `end` when it held."""
    match = match_layout(grid.header)
    unused = [_Values(grid, column) for column in range(len(grid.header)) if column not in columns.values()]
    if match is None or not match.layout.ambiguous or not unused:
        return None
    if len(unused) > 1 and head.all_match(DATE) and tail.all_match(DATE):
        return Doubt(f"{head.title} and {tail.title} were taken for the head and the tail, but they hold dates.")
    if head.shared(tail):
        return None
    for other in (other for other in unused if not other.all_match(NUMBER)):
        links_to_tails = other.shared(tail) >= 2 and len(other) > len(head)
        more_like_heads = len(other) >= max(ENOUGH, RATIO * len(head)) and len(head) < ENOUGH and other.column == 0
        if links_to_tails or (more_like_heads and "id" not in named_text_columns([grid.header[other.column]])):
            return Doubt(
                f"{head.title} was taken for the head, but it holds only {quoted(head.sample(ENOUGH), 3)}, "
                f"and {other.title} was left unused.",
                columns | {"head": other.column},
            )
    return None
