"""The graph: labelled entities and relations, and facts split three ways."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

Split = Literal["train", "valid", "test"]
SPLITS: tuple[Split, ...] = ("train", "valid", "test")
Side = Literal["head", "tail"]
# Training facts for each entity.
SPARSE = 5


def among(values: Ints, sorted_set: Ints) -> Mask:
    """`np.isin` for a set that is already sorted."""
    if not len(sorted_set):
        return np.zeros(values.shape, bool)
    return sorted_set.take(sorted_set.searchsorted(values), mode="clip") == values


def spread(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Ranges laid end to end: for each position, the index of its range and the position itself."""
    owner = np.repeat(np.arange(len(starts)), lengths)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(lengths) + lengths)[owner]


@dataclass(frozen=True, eq=False)
class Labels:
    """Entities or relations by position. Ids are unique and opaque; a missing name is the id, other missing text ""."""

    ids: Sequence[str]
    names: Sequence[str]
    descriptions: Sequence[str]
    types: Sequence[str]
    synonyms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Other names to search by, for the ids that have any."""

    @classmethod
    def bare(cls, ids: Sequence[str]) -> Labels:
        return cls(ids, ids, [""] * len(ids), [""] * len(ids))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def position(self) -> dict[str, int]:
        return {id_: index for index, id_ in enumerate(self.ids)}

    @cached_property
    def bearers(self) -> dict[str, list[int]]:
        """The positions that have each name."""
        found: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            found.setdefault(name, []).append(position)
        return found

    @cached_property
    def distinct_names(self) -> list[str]:
        """The names, with their ids added to those of namesakes."""
        counts = Counter(self.names)
        return [
            name if counts[name] == 1 else f"{name} ({id_})" for id_, name in zip(self.ids, self.names, strict=True)
        ]


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Each split is a read-only [facts, 3] array of (head, relation, tail) positions.

    No fact stands twice, within a split or across them. `target` is the one relation that the user asks about, if
    any. `notes` say what loading changed or could not do. `split_here` names the splits that were carved out of train.
    """

    name: str
    entities: Labels
    relations: Labels
    train: Ints
    valid: Ints
    test: Ints
    target: int | None = None
    notes: tuple[str, ...] = ()
    credit: str = ""
    split_here: tuple[Split, ...] = ()
    split_seed: int = 0
    cold_start: Side | None = None
    """The end of the target relation whose entities were held out whole. Only queries from that end are measured."""
    split_by_pairs: bool = False
    """Whether it was split as in workspace format 1, with all facts between two entities on one side."""
    denied: tuple[tuple[str, str, str], ...] = ()
    """The triples that the source marks as false, by id. Nothing learns from them."""

    def __post_init__(self) -> None:
        for split in SPLITS:
            self.facts(split).setflags(write=False)

    def __repr__(self) -> str:
        counts = " / ".join(f"{len(self.facts(split)):,}" for split in SPLITS)
        return (
            f"Graph({self.name!r}: {len(self.entities):,} entities, {len(self.relations):,} relations, {counts} facts)"
        )

    def facts(self, split: Split) -> Ints:
        return {"train": self.train, "valid": self.valid, "test": self.test}[split]

    def labelled(self, split: Split) -> NDArray[np.str_]:
        """A split's facts by id, as [facts, 3] text: what another library trains on."""
        heads, relations, tails = self.facts(split).T
        entities = np.array(self.entities.ids)
        return np.column_stack([entities[heads], np.array(self.relations.ids)[relations], entities[tails]])

    def evaluation_triples(self, split: Split) -> Ints:
        """The facts of a split that stopping, tuning and metrics follow: the target relation's, or all."""
        facts = self.facts(split)
        return facts if self.target is None else facts[facts[:, 1] == self.target]

    def evaluation_rows(self, split: Split) -> Ints:
        """A held-out split's queries with their answers, as `directed` rows: those that a user could have asked."""
        rows = self.directed(self.evaluation_triples(split))
        rows = rows[~self.orphans[rows[:, 0]]]
        return rows if self.cold_start is None else rows[self.is_measured(rows)]

    def answerable_rows(self, split: Split) -> Ints:
        """The `evaluation_rows` that a model can learn from. The others are misses whatever it does."""
        rows = self.evaluation_rows(split)
        return rows[~self.orphans[rows[:, 2]]]

    def is_measured(self, queries: Ints) -> Mask:
        """Whether each (entity, directed relation) is of the kind that the held-out facts stand for."""
        if self.target is None:
            return np.ones(len(queries), bool)
        if self.cold_start is None:
            return self.undirected(queries[:, 1]) == self.target
        relation = self.directed_relation(self.target, "tail" if self.cold_start == "head" else "head")
        return (queries[:, 1] == relation) & ~among(queries[:, 0], self._warm)

    @cached_property
    def _warm(self) -> Ints:
        return np.unique(self.evaluation_triples("train")[:, 0 if self.cold_start == "head" else 2])

    @property
    def is_sparse(self) -> bool:
        """Then a vector sees few updates, and text has much to add to the facts."""
        return len(self.train) < SPARSE * len(self.entities)

    @cached_property
    def orphans(self) -> Mask:
        """The entities that our own split left with no fact. A model of train knows nothing of them, not even that
        they exist: else it could learn that an entity with no facts is always somebody's answer.
        """
        named = np.zeros(len(self.entities), bool)
        for split in self.split_here:
            named[self.facts(split)[:, ::2]] = True
        return named & (self.degrees == 0)

    def directed(self, facts: Ints) -> Ints:
        """Each fact as two rows of (query entity, directed relation, answer): all tail queries, then all head queries.

        Directed relation r asks for tails of relation r, and r + len(relations) asks for its heads.
        """
        rows = np.concatenate([facts, facts[:, ::-1]], dtype=np.int64)
        rows[len(facts) :, 1] += len(self.relations)
        return rows

    def directed_relation(self, relation: int, side: Side) -> int:
        """The directed relation that asks for one side of a relation."""
        return relation if side == "tail" else self.inverse(relation)

    def undirected[Positions: (int, Ints)](self, relation: Positions) -> Positions:
        return relation % len(self.relations)

    def asks_head(self, relations: Ints) -> Mask:
        return relations >= len(self.relations)

    def side(self, relation: int) -> Side:
        """The end that a directed relation asks for."""
        return "tail" if relation < len(self.relations) else "head"

    def triples(self, rows: Ints) -> Ints:
        """`directed` rows as the facts that they stand for."""
        facts = np.where(self.asks_head(rows[:, 1:2]), rows[:, ::-1], rows)
        facts[:, 1] = self.undirected(facts[:, 1])
        return facts

    def triple(self, entity: int, relation: int, answer: int) -> tuple[int, int, int]:
        """One of `triples`."""
        if self.side(relation) == "tail":
            return entity, relation, answer
        return answer, self.inverse(relation), entity

    @property
    def directed_count(self) -> int:
        return 2 * len(self.relations)

    def inverse[Positions: (int, Ints)](self, relation: Positions) -> Positions:
        """The same directed relation, read the other way."""
        return (relation + len(self.relations)) % self.directed_count

    @cached_property
    def degrees(self) -> Ints:
        """How many training facts name each entity."""
        return np.bincount(self.train[:, ::2].ravel(), minlength=len(self.entities))

    def adjacency(self) -> csr_array:
        """[entities, entities] with a 1 wherever a training fact links two, in either direction."""
        ends = self.directed(self.train)
        linked = csr_array((np.ones(len(ends), np.float32), (ends[:, 0], ends[:, 2])), shape=(len(self.entities),) * 2)
        linked.data[:] = 1
        return linked

    @cached_property
    def has_text(self) -> bool:
        """Whether an encoder has anything to read: descriptions, or names other than the ids."""
        return any(self.entities.descriptions) or list(self.entities.names) != list(self.entities.ids)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that a build reads."""
        text = [[list(part.ids), list(part.names), list(part.descriptions)] for part in (self.entities, self.relations)]
        digest = hashlib.sha256(json.dumps([text, self.target, len(self.train), len(self.valid)]).encode())
        for split in SPLITS:
            digest.update(self.facts(split).astype("<i8").tobytes())
        return digest.hexdigest()

    @cached_property
    def train_fingerprint(self) -> str:
        """A hash of the facts that a model of this graph learns from."""
        return hashlib.sha256(self.train.astype("<i8").tobytes()).hexdigest()

    @cached_property
    def merged(self) -> Graph:
        """With every fact in train."""
        facts = np.concatenate([self.facts(split) for split in SPLITS])
        return replace(self, train=facts, valid=facts[:0], test=facts[:0], split_here=(), split_by_pairs=False)
