"""What readers hand over: facts and text by id, before they are numbered, merged and split."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Facts:
    """`codes` is [facts, 3]: head, relation and tail as positions in `words`, which may hold other texts too."""

    words: list[str]
    codes: NDArray[np.int32]

    def ids(self, columns: slice) -> list[str]:
        """The words that these columns use."""
        used = np.zeros(len(self.words), dtype=bool)
        used[self.codes[:, columns]] = True
        return [self.words[code] for code in np.flatnonzero(used).tolist()]


ENDS, MIDDLE = slice(0, 3, 2), slice(1, 2)


class Text(NamedTuple):
    name: str = ""
    description: str = ""
    type: str = ""


@dataclass(eq=False)
class Parts:
    """`facts` is keyed by split, and unsplit facts count as train."""

    name: str
    facts: dict[str, list[Facts]] = field(default_factory=dict)
    entities: dict[str, Text] = field(default_factory=dict)
    relations: dict[str, Text] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    credit: str = ""

    def add(self, split: str, facts: Facts) -> None:
        self.facts.setdefault(split, []).append(facts)

    def ids(self, columns: slice, splits: Iterable[str] = ("train", "valid", "test")) -> set[str]:
        return {id_ for split in splits for facts in self.facts.get(split, []) for id_ in facts.ids(columns)}


def fill(texts: dict[str, Text], more: dict[str, Text]) -> None:
    """Add to `texts` what it lacks."""
    for id_, new in more.items():
        old = texts.get(id_)
        texts[id_] = new if old is None else Text(*(a or b for a, b in zip(old, new, strict=True)))
