"""Review decisions from a table: one that Discover exported, perhaps after a spreadsheet has saved it."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from kgcore.data.change import Fact
from kgcore.data.export import FORMULA
from kgcore.data.graph import Graph, Labels
from kgcore.data.lookup import resolve
from kgcore.data.options import TRIPLE_FIELDS, TableOptions
from kgcore.data.readers import tables
from kgcore.data.readers.files import File
from kgcore.data.readers.grid import Grid
from kgcore.data.readers.layouts import column_key
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError
from kgcore.storage.notes import Decision, ReviewEdit
from kgcore.workspace.workspace import Workspace

DECISION_OF: dict[str, Decision | None] = {
    **dict.fromkeys(["accepted", "accept", "yes", "true"], "accepted"),
    **dict.fromkeys(["rejected", "reject", "no", "false"], "rejected"),
    "undecided": None,
}
COLUMNS = (*TRIPLE_FIELDS, *(f"{field} id" for field in TRIPLE_FIELDS), "decision", "note")
Row = Mapping[str, str]


def import_reviews(workspace: Workspace, source: str | Path | pd.DataFrame, encoding: str | None = None) -> str:
    """All of its rows or none, and a sentence on what they were. An empty cell leaves what is saved as it is."""
    table = File.at(source) if isinstance(source, str | Path) else source
    grid = tables.read_grid(table, TableOptions.checked(encoding=encoding), [])
    if len(grid) and not grid.header:
        grid = replace(grid.take(slice(1, None)), header=tuple(grid.row(0)))
    finder = _FactFinder(workspace.current, workspace.reviews.read())
    edits: dict[Fact, ReviewEdit] = {}
    for index, row in enumerate(_rows(grid)):
        try:
            if edit := _edit(row):
                _merge(edits.setdefault(finder.fact(row), {}), edit)
        except UserError as error:
            raise UserError(f"Nothing was imported. {grid.where(index)}: {error}") from None
    if not edits:
        raise UserError(f"{grid.name} holds no decision and no note. Write accepted or rejected under decision.")
    earlier = workspace.reviews.all()
    workspace.reviews.edit(edits)
    return _summary(edits, earlier)


def _rows(grid: Grid) -> list[Row]:
    found = {column_key(title): index for index, title in enumerate(grid.header)}
    columns = {name: found[column_key(name)] for name in COLUMNS if column_key(name) in found}
    absent: list[str] = [field for field in TRIPLE_FIELDS if not {field, f"{field} id"} & columns.keys()]
    if "decision" not in columns:
        absent.append("decision")
    if absent:
        raise UserError(
            f"{grid.name} has no column {quoted(absent)}. Its first row must name head, relation, tail and decision."
        )
    tables.check_width(grid, range(len(grid.header)))
    cells = [[_unguarded(grid.words[code]) for code in grid.column(index).tolist()] for index in columns.values()]
    return [dict.fromkeys(COLUMNS, "") | dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def _unguarded(text: str) -> str:
    """Without the apostrophe that an export puts before what a spreadsheet would run as a formula."""
    return text.removeprefix("'") if FORMULA.match(text) else text


def _edit(row: Row) -> ReviewEdit:
    edit: ReviewEdit = {}
    if word := row["decision"].casefold():
        if word not in DECISION_OF:
            raise UserError(f"{quoted([row['decision']])} is no decision. Write accepted, rejected or undecided.")
        edit["decision"] = DECISION_OF[word]
    if row["note"]:
        edit["note"] = row["note"]
    return edit


def _merge(earlier: ReviewEdit, edit: ReviewEdit) -> None:
    if differing := [key for key, value in edit.items() if earlier.get(key, value) != value]:
        raise UserError(f"an earlier row gives this fact another {differing[0]}. Keep one of the two.")
    earlier.update(edit)


def _summary(edits: Mapping[Fact, ReviewEdit], earlier: Mapping[Fact, Decision]) -> str:
    decisions = {fact: edit["decision"] for fact, edit in edits.items() if "decision" in edit}
    counts = Counter(decision or "undecided" for decision in decisions.values())
    parts = [f"{count:,} {decision}" for decision, count in sorted(counts.items())]
    if notes := sum("note" in edit for edit in edits.values()):
        parts.append(counted(notes, "note"))
    replaced = sum(earlier.get(fact, decision) != decision for fact, decision in decisions.items())
    return f"Imported: {', '.join(parts)}." + f" This replaces {counted(replaced, 'earlier decision')}." * bool(
        replaced
    )


class _FactFinder:
    def __init__(self, graph: Graph, reviewed: Mapping[Fact, object]) -> None:
        self.entities = _IdFinder(graph.entities, "entity")
        self.relations = _IdFinder(graph.relations, "relation")
        self.reviewed = reviewed

    def fact(self, row: Row) -> Fact:
        # A decision outlives its entities.
        if (written := (row["head id"], row["relation id"], row["tail id"])) in self.reviewed:
            return written
        return (
            self.entities.find(row["head id"], row["head"]),
            self.relations.find(row["relation id"], row["relation"]),
            self.entities.find(row["tail id"], row["tail"]),
        )


class _IdFinder:
    """A spreadsheet rewrites an id that looks like a number or a date, as 0042 to 42. The name then settles it."""

    def __init__(self, labels: Labels, noun: str) -> None:
        self.labels = labels
        self.noun = noun

    @cached_property
    def _alike(self) -> dict[str | float, list[int]]:
        found: dict[str | float, list[int]] = {}
        for position, id_ in enumerate(self.labels.ids):
            found.setdefault(_as_a_spreadsheet_reads(id_), []).append(position)
        return found

    def find(self, id_: str, name: str) -> str:
        alike = self._alike.get(_as_a_spreadsheet_reads(id_), [])
        named = [position for position in alike if self.labels.names[position] == name]
        if len(fitting := named or alike) == 1:
            return self.labels.ids[fitting[0]]
        if id_ in self.labels.position:
            return id_
        return self.labels.ids[resolve(self.labels, name or id_, self.noun)]


def _as_a_spreadsheet_reads(text: str) -> str | float:
    with suppress(ValueError):
        return float(text.replace(",", "."))
    return text
