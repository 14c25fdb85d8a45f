"""What readers hand over: facts and text by id, before they are numbered, merged and split."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgcore.data.graph import Ints

ENDS, MIDDLE = slice(0, 3, 2), slice(1, 2)


@dataclass(frozen=True, eq=False)
class Facts:
    """`codes` is [facts, 3]: head, relation and tail as positions in `words`, which may hold other texts too.

    `origin` is the file or sheet that they come from, and `lines` their places in it, if it is a table.
    """

    words: list[str]
    codes: NDArray[np.int32]
    origin: str = ""
    lines: Ints | None = None

    @classmethod
    def of(cls, triples: Iterable[tuple[str, str, str]], origin: str = "") -> Facts:
        position: dict[str, int] = {}
        codes = array("i", (position.setdefault(id_, len(position)) for triple in triples for id_ in triple))
        return cls(list(position), np.asarray(codes).reshape(-1, 3), origin)

    def triples(self) -> list[tuple[str, str, str]]:
        return [(self.words[h], self.words[r], self.words[t]) for h, r, t in self.codes.tolist()]

    def ids(self, columns: slice) -> list[str]:
        """The words that these columns use."""
        used = np.zeros(len(self.words), dtype=bool)
        used[self.codes[:, columns]] = True
        return [self.words[code] for code in np.flatnonzero(used).tolist()]


class Attributes(NamedTuple):
    """What is said of one entity or relation."""

    name: str = ""
    description: str = ""
    type: str = ""
    synonyms: tuple[str, ...] = ()


@dataclass(eq=False)
class Contents:
    """All that one file or sheet of facts says."""

    facts: Facts
    denied: Facts = field(default_factory=lambda: Facts.of([]))
    entities: dict[str, Attributes] = field(default_factory=dict)
    relations: dict[str, Attributes] = field(default_factory=dict)
    end_types: list[tuple[str, str]] = field(default_factory=list)
    """Each (id, type) that a table gives to a head or a tail."""


@dataclass(eq=False)
class Parts:
    """`facts` is keyed by split, and unsplit facts count as train. `denied` holds what is said to be false."""

    name: str
    facts: dict[str, list[Facts]] = field(default_factory=dict)
    denied: list[Facts] = field(default_factory=list)
    entities: dict[str, Attributes] = field(default_factory=dict)
    relations: dict[str, Attributes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    credit: str = ""

    def add(self, split: str, facts: Facts) -> None:
        self.facts.setdefault(split, []).append(facts)

    def ids(self, columns: slice, splits: Iterable[str] = ("train", "valid", "test")) -> set[str]:
        return {id_ for split in splits for facts in self.facts.get(split, []) for id_ in facts.ids(columns)}


def fill(known: dict[str, Attributes], more: dict[str, Attributes]) -> None:
    """Add to `known` what it lacks."""
    for id_, new in more.items():
        old = known.get(id_)
        known[id_] = new if old is None else Attributes._make(a or b for a, b in zip(old, new, strict=True))
