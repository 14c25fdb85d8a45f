"""The bounded walk from an entity, and the kernels that match its paths with rules.

A rule's code is its steps, each plus one, as the digits of a number in base `adjacency.steps + 1`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgcore.compiled import kernel
from kgcore.data.graph import Ints, Mask
from kgcore.signals.evidence.adjacency import Adjacency

# For each step: the most paths kept, and the greatest fan-out (the product of group sizes) that is followed.
MOST_PATHS = (3000, 16000, 12000, 4000)
MOST_FAN = (3000, 4096, 256, 16)
ROOM = 1 + sum(MOST_PATHS)
# The paths that extend one path by one group. They differ only in their ends.
BUNDLE = np.dtype(
    [
        ("code", np.int64),
        ("start", np.int32),
        ("stop", np.int32),
        ("fan", np.int32),
        # The two entities before the end.
        ("before", np.int32),
        ("earlier", np.int32),
        # The rule that covers them, counted from 1; 0 for none.
        ("rule", np.int32),
        ("length", np.int8),
        ("textual", np.bool_),
    ],
    align=True,
)
# For a rule: the paths that ended in an answer, all its paths, the query entities that it served, and the last one.
TALLY = np.dtype([(name, np.int64) for name in ("hits", "total", "served", "last")])
# Fibonacci hashing: 2⁶⁴ over the golden ratio.
SCATTER = np.uint64(0x9E3779B97F4A7C15)
SLOTS_A_CODE = 4


class Walk(NamedTuple):
    """Room for one walk's paths. The first bundle holds the source alone."""

    bundles: np.ndarray
    ends: NDArray[np.int32]

    @classmethod
    def empty(cls) -> Walk:
        return cls(np.empty(ROOM, BUNDLE), np.empty(ROOM, np.int32))


class CodeIndex(NamedTuple):
    """A hash table. Each slot holds a position in `codes` plus one, or zero."""

    codes: Ints
    slots: NDArray[np.int32]

    @classmethod
    def of(cls, codes: Ints, room: int = 0) -> CodeIndex:
        """With `room` for that many more."""
        slots = np.zeros(1 << (SLOTS_A_CODE * (len(codes) + room)).bit_length(), np.int32)
        index = cls(np.concatenate([codes, np.empty(room, np.int64)]), slots)
        _enter(index, len(codes))
        return index


@kernel
def _slot(index: CodeIndex, code: int) -> int:
    """Where a code stands, or would stand."""
    mask = len(index.slots) - 1
    slot = np.int64(np.uint64(code) * SCATTER >> np.uint64(32)) & mask
    while index.slots[slot] and index.codes[index.slots[slot] - 1] != code:
        slot = (slot + 1) & mask
    return slot  # type: ignore[return-value]


@kernel
def _enter(index: CodeIndex, count: int) -> None:
    for position in range(count):
        index.slots[_slot(index, index.codes[position])] = position + 1


@kernel
def walk(adjacency: Adjacency, source: int, steps: int, room: Walk) -> int:
    """Fill `room` with paths that visit no entity twice, narrow ones first. Returns how many bundles that makes."""
    bundles, ends = room
    ends[0] = source
    root = bundles[0]
    root["code"] = 0
    root["start"] = 0
    root["stop"] = 1
    root["fan"] = 1
    root["before"] = source
    root["earlier"] = source
    root["textual"] = False
    first = 0
    made = 1
    count = 1
    for level in range(steps):
        last = made
        limit = count + MOST_PATHS[level]
        narrowest = 1
        while narrowest <= MOST_FAN[level] and count < limit:
            for parent in range(first, last):
                fan = bundles[parent]["fan"]
                if not narrowest <= fan < 2 * narrowest:
                    continue
                widest = MOST_FAN[level] // fan
                before = bundles[parent]["before"]
                earlier = bundles[parent]["earlier"]
                textual = bundles[parent]["textual"]
                stem = bundles[parent]["code"] * (adjacency.steps + 1) + 1
                for path in range(bundles[parent]["start"], bundles[parent]["stop"]):
                    if count == limit:
                        break
                    here = ends[path]
                    for group in range(adjacency.groups[here], adjacency.groups[here + 1]):
                        size = adjacency.first[group + 1] - adjacency.first[group]
                        by_text = adjacency.step[group] >= adjacency.real
                        if (size > widest) | (count + size > limit) | (by_text & textual):
                            continue
                        start = count
                        for member in range(adjacency.first[group], adjacency.first[group + 1]):
                            there = adjacency.members[member]
                            ends[count] = there
                            count += (there != source) & (there != here) & (there != before) & (there != earlier)
                        bundle = bundles[made]
                        bundle["code"] = stem + adjacency.step[group]
                        bundle["start"] = start
                        bundle["stop"] = count
                        bundle["fan"] = fan * size
                        bundle["before"] = here
                        bundle["earlier"] = before
                        bundle["length"] = level + 1
                        bundle["textual"] = by_text | textual
                        made += count > start
            narrowest *= 2
        first = last
    return made


@kernel
def match(bundles: np.ndarray, rules: CodeIndex) -> None:
    """Give each bundle its rule."""
    for position in range(len(bundles)):
        bundles[position]["rule"] = rules.slots[_slot(rules, bundles[position]["code"])]


@kernel
def tally(
    bundles: np.ndarray,
    ends: NDArray[np.int32],
    is_answer: Mask,
    turn: int,
    index: CodeIndex,
    tallies: np.ndarray,
    count: int,
) -> int:
    """Add one query's walk to the `tallies` of `count` codes, and return their new count. `turn` is its own number."""
    for position in range(len(bundles)):
        bundle = bundles[position]
        slot = _slot(index, bundle["code"])
        if not index.slots[slot]:
            index.codes[count] = bundle["code"]
            count += 1
            index.slots[slot] = count
        hits = 0
        for path in range(bundle["start"], bundle["stop"]):
            hits += is_answer[ends[path]]
        own = tallies[index.slots[slot] - 1]
        own["total"] += bundle["stop"] - bundle["start"]
        if hits:
            own["hits"] += hits
            own["served"] += own["last"] != turn
            own["last"] = turn
    return count
