"""The graph: labelled entities and relations, and facts split three ways."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

Split = Literal["train", "valid", "test"]
SPLITS: tuple[Split, ...] = ("train", "valid", "test")


def among(values: Ints, sorted_set: Ints) -> Mask:
    """`np.isin` for a set that is already sorted."""
    if not len(sorted_set):
        return np.zeros(values.shape, bool)
    return sorted_set.take(sorted_set.searchsorted(values), mode="clip") == values


@dataclass(frozen=True, eq=False)
class Labels:
    """Entities or relations by position. Ids are unique and opaque; a missing name is the id, other missing text ""."""

    ids: Sequence[str]
    names: Sequence[str]
    descriptions: Sequence[str]
    types: Sequence[str]

    @classmethod
    def bare(cls, ids: Sequence[str]) -> "Labels":
        return cls(ids, ids, [""] * len(ids), [""] * len(ids))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def position(self) -> dict[str, int]:
        return {id_: index for index, id_ in enumerate(self.ids)}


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

    def asked(self, split: Split) -> Ints:
        """The facts of a split that stopping, tuning and metrics follow: the target relation's, or all."""
        facts = self.facts(split)
        return facts if self.target is None else facts[facts[:, 1] == self.target]

    def directed(self, facts: Ints) -> Ints:
        """Each fact as two rows of (query entity, directed relation, answer): all tail queries, then all head queries.

        Directed relation r asks for tails of relation r, and r + len(relations) asks for its heads.
        """
        return np.concatenate([facts, facts[:, ::-1] + np.array([0, len(self.relations), 0])])

    def inverse(self, relation: int) -> int:
        """The same directed relation, read the other way."""
        return (relation + len(self.relations)) % (2 * len(self.relations))

    @cached_property
    def degrees(self) -> Ints:
        """How many training facts name each entity."""
        return np.bincount(self.train[:, ::2].ravel(), minlength=len(self.entities))

    def adjacency(self) -> "csr_array":
        """[entities, entities] with a 1 wherever a training fact links two, in either direction."""
        from scipy.sparse import csr_array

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
