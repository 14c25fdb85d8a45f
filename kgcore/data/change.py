"""A change to a graph's facts and text. Ids are only ever appended, so every position stays what it was."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from kgcore.data import limits
from kgcore.data.assemble import fact_keys
from kgcore.data.graph import Graph, Ints, Labels, among
from kgcore.data.names import entity_name, relation_names
from kgcore.data.parts import Attributes
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError

Fact = tuple[str, str, str]
COLUMN_OF = {"name": "names", "description": "descriptions", "type": "types"}


@dataclass(frozen=True)
class Change:
    """By id, or by a name that only one entity or relation has. Text that is left empty stays as it is."""

    added: tuple[Fact, ...] = ()
    removed: tuple[Fact, ...] = ()
    entities: Mapping[str, Attributes] = field(default_factory=dict)
    relations: Mapping[str, Attributes] = field(default_factory=dict)
    denied: tuple[Fact, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.entities or self.relations or self.denied)

    def __add__(self, other: Change) -> Change:
        return Change(
            added=self.added + other.added,
            removed=self.removed + other.removed,
            entities={**self.entities, **other.entities},
            relations={**self.relations, **other.relations},
            denied=self.denied + other.denied,
        )


@dataclass(frozen=True, eq=False)
class Difference:
    """What sets a graph apart from an earlier one whose positions it keeps. Only train is compared."""

    before: Graph
    after: Graph

    @cached_property
    def _unshared(self) -> tuple[Ints, Ints]:
        """The facts that only `before` has, and those that only `after` has."""
        sizes = len(self.after.entities), len(self.after.relations)
        old = fact_keys(self.before.train, *sizes)
        new = fact_keys(self.after.train, *sizes)
        differing = np.setxor1d(old, new, assume_unique=True)
        return self.before.train[among(old, differing)], self.after.train[among(new, differing)]

    @property
    def added(self) -> Ints:
        return self._unshared[1]

    @property
    def removed(self) -> Ints:
        return self._unshared[0]

    @property
    def new_entities(self) -> Ints:
        return np.arange(len(self.before.entities), len(self.after.entities))

    @property
    def new_relations(self) -> Ints:
        return np.arange(len(self.before.relations), len(self.after.relations))

    @cached_property
    def reworded(self) -> Ints:
        """The entities whose name or description is new, the new entities among them."""
        return np.union1d(self._edited("names", "descriptions"), self.new_entities)

    @cached_property
    def edited(self) -> Ints:
        """The earlier entities with any other text than before."""
        return self._edited(*COLUMN_OF.values())

    def _edited(self, *columns: str) -> Ints:
        found: set[int] = set()
        for column in columns:
            old, new = getattr(self.before.entities, column), getattr(self.after.entities, column)
            if old is not new:
                found.update(index for index, text in enumerate(old) if text != new[index])
        return np.array(sorted(found), np.int64)

    @property
    def share(self) -> float:
        """Of the facts that differ."""
        return (len(self.added) + len(self.removed)) / max(len(self.before.train), len(self.after.train))

    def __bool__(self) -> bool:
        return bool(self.parts())

    def parts(self) -> list[str]:
        """In words."""

        def examples(labels: Labels, positions: Ints) -> str:
            return f" ({quoted([labels.names[position] for position in positions.tolist()], 3)})"

        entities, relations = self.after.entities, self.after.relations
        old_relations = len(self.before.relations)
        renamed = sum(map(str.__ne__, self.before.relations.names, relations.names[:old_relations], strict=True))
        listed = [
            (len(self.added), "fact", " added"),
            (len(self.removed), "fact", " removed"),
            (len(self.new_entities), "new entity", examples(entities, self.new_entities)),
            (len(self.new_relations), "new relation", examples(relations, self.new_relations)),
            (len(self.edited), "entity", " with edited text"),
            (renamed, "relation", " renamed"),
            (len(self.after.denied) - len(self.before.denied), "fact", " denied"),
        ]
        return [counted(count, noun) + rest for count, noun, rest in listed if count]

    def __str__(self) -> str:
        return ", ".join(self.parts()) or "no change"

    def widened(self, by_relation: np.ndarray, axis: int = 0, fill: np.ndarray | float = 0) -> np.ndarray:
        """A table with a row for each directed relation of `before`, with rows for the new relations put in."""
        old = len(self.before.relations)
        places = np.repeat([old, 2 * old], len(self.new_relations))
        return np.insert(by_relation, places, fill, axis)


def applied(graph: Graph, change: Change) -> Difference:
    """To train. A fact that is both added and removed is removed."""
    entities = _Naming(graph.entities, "entity", change.entities)
    relations = _Naming(graph.relations, "relation", change.relations)

    def numbered(facts: Iterable[Fact], new: bool) -> Ints:
        rows = [
            (entities.position(head, new), relations.position(relation, new), entities.position(tail, new))
            for head, relation, tail in facts
        ]
        found = np.array(rows, np.int64).reshape(-1, 3)
        return found[(found >= 0).all(1)]

    added = numbered(change.added, new=True)
    removed = numbered(change.removed, new=False)
    after = replace(
        graph,
        entities=entities.labels(list(map(entity_name, entities.new))),
        relations=relations.labels(relation_names(list(relations.new), graph.relations.names)),
        denied=tuple(sorted({*graph.denied, *change.denied})) if change.denied else graph.denied,
    )
    sizes = len(after.entities), len(after.relations)
    limits.check_counts(graph.name, *sizes)
    added = added[np.sort(np.unique(fact_keys(added, *sizes), return_index=True)[1])]
    known = np.sort(fact_keys(graph.train, *sizes))
    facts = np.concatenate([graph.train, added[~among(fact_keys(added, *sizes), known)]])
    facts = facts[~among(fact_keys(facts, *sizes), np.sort(fact_keys(removed, *sizes)))]
    if not len(facts):
        raise UserError("This would remove every fact of the graph.")
    return Difference(graph, replace(after, train=facts))


def facts_by_id(graph: Graph, facts: Ints) -> tuple[Fact, ...]:
    entities, relations = graph.entities.ids, graph.relations.ids
    return tuple((entities[head], relations[relation], entities[tail]) for head, relation, tail in facts.tolist())


class _Naming:
    """Positions for what a change names, with new ids after the graph's own."""

    def __init__(self, labels: Labels, noun: str, texts: Mapping[str, Attributes]) -> None:
        self.old = labels
        self.noun = noun
        self.new: dict[str, int] = {}
        # An id that comes with a name of its own is an id, whatever else bears it as a name.
        self.named = {id_ for id_, text in texts.items() if text.name}
        self.texts = {self.position(id_, new=True): text for id_, text in texts.items()}

    def position(self, word: str, new: bool) -> int:
        """Of an unknown word: a new one if `new`, and otherwise −1."""
        if not word.strip():
            raise UserError(f"A fact or a description has an empty {self.noun}.")
        if word in self.old.position:
            return self.old.position[word]
        bearers = [] if word in self.named else self.old.bearers.get(word, [])
        if len(bearers) > 1:
            ids = quoted([self.old.ids[position] for position in bearers])
            raise UserError(f'More than one {self.noun} is named "{word}". Give one of these ids: {ids}.')
        if bearers:
            return bearers[0]
        return self.new.setdefault(word, len(self.old) + len(self.new)) if new else self.new.get(word, -1)

    def labels(self, new_names: list[str]) -> Labels:
        if not self.new and not self.texts:
            return self.old
        added = replace(Labels.bare(list(self.new)), names=new_names)
        columns = {name: [*getattr(self.old, name), *getattr(added, name)] for name in ("ids", *COLUMN_OF.values())}
        for position, text in self.texts.items():
            for attribute, column in COLUMN_OF.items():
                columns[column][position] = getattr(text, attribute) or columns[column][position]
        synonyms = {columns["ids"][position]: text.synonyms for position, text in self.texts.items() if text.synonyms}
        return Labels(**columns, synonyms={**self.old.synonyms, **synonyms})
