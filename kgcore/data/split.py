"""The automatic split. Its order comes from a hash of the seed and the entities, never from rows or a generator."""

from dataclasses import dataclass, replace

import numpy as np

from kgcore.data.assemble import fact_keys
from kgcore.data.graph import SPLITS, Graph, Ints, Mask
from kgcore.data.options import ImportOptions
from kgcore.data.wording import counted
from kgcore.errors import UserError

SHARE, MOST = 0.1, 20_000
# Below this many facts, the 95% interval of an MRR is wider than about ±0.08.
FEW = 100
NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Facts grouped by their two entities, in either order. A pair moves as one, so no inverse is left behind."""

    facts: Ints  # [facts, 3]
    of_fact: Ints  # [facts]
    ends: Ints  # [pairs, 2]
    asked: Ints  # [pairs], how many of its facts the metrics would follow


def split(graph: Graph, options: ImportOptions, with_test: bool = True) -> Graph:
    """Fill valid from train, and `with_test` test too.

    Every entity and relation of train keeps a fact there. With a target, only pairs that it links are held out.
    """
    if options.cold_start and graph.target is None:
        raise UserError("--cold-start holds out an entity's facts of one relation. Name it with --target.")
    facts = graph.train[np.argsort(fact_keys(graph.train, len(graph.entities), len(graph.relations)))]
    pairs = _pair_up(facts, graph.target)
    total = int(pairs.asked.sum())
    size = min(int(SHARE * total), MOST) if options.holdout is None else int(options.holdout * total + 1e-9)
    if options.cold_start:
        turn = _by_entity(pairs, graph, 0 if options.cold_start == "head" else 2, options.seed)
    else:
        turn = _by_pair(pairs, options.seed)
    sides = 2 if with_test else 1
    side = _deal(turn, pairs.asked, size, sides)[pairs.of_fact]
    test = graph.test if sides == 1 else facts[side == 2]
    result = replace(graph, train=facts[side == 0], valid=facts[side == 1], test=test, split_here=SPLITS[1 : 1 + sides])
    return replace(result, notes=(*graph.notes, *_notes(result, options, size, sides, bool((turn < NEVER).any()))))


def _pair_up(facts: Ints, target: int | None) -> _Pairs:
    heads, tails = facts[:, 0], facts[:, 2]
    keys, of_fact = np.unique(np.minimum(heads, tails) << 32 | np.maximum(heads, tails), return_inverse=True)
    asked = np.bincount(of_fact if target is None else of_fact[facts[:, 1] == target], minlength=len(keys))
    return _Pairs(facts, of_fact, np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1), asked)


def _by_pair(pairs: _Pairs, seed: int) -> Ints:
    """Each pair's turn to be held out."""
    turn = np.where(pairs.asked > 0, _shuffled(pairs.ends[:, 0] << 32 | pairs.ends[:, 1], seed), NEVER)
    # A leaf's only pair stays in any case, and can then stand for its other entity too.
    lone = (np.bincount(pairs.ends.ravel())[pairs.ends] == 1).any(axis=1)
    lone[pairs.of_fact[np.bincount(pairs.facts[:, 1])[pairs.facts[:, 1]] == 1]] = True
    turn[lone] = NEVER
    turn[_anchors(pairs, turn)] = NEVER
    return turn


def _by_entity(pairs: _Pairs, graph: Graph, column: int, seed: int) -> Ints:
    """As `_by_pair`, but all target pairs of an entity share its turn. It needs some other link to stay in train."""
    chosen, linked = np.zeros((2, len(graph.entities)), dtype=bool)
    chosen[pairs.facts[pairs.facts[:, 1] == graph.target, column]] = True
    linked[pairs.ends[pairs.asked == 0]] = True
    turns = np.where(chosen & linked, _shuffled(np.arange(len(chosen)), seed), NEVER)

    def pair_turns() -> Ints:
        return np.where(pairs.asked > 0, turns[pairs.ends].min(axis=1), NEVER)

    turn = pair_turns()
    turns[pairs.ends[_anchors(pairs, turn) & (turn < NEVER)]] = NEVER
    return pair_turns()


def _anchors(pairs: _Pairs, turn: Ints) -> Mask:
    """The pairs that must stay: for each entity and each relation, the one whose turn comes last."""
    anchors = np.zeros(len(turn), dtype=bool)
    every = np.arange(len(turn))
    for owners, owned in ((pairs.ends.T.ravel(), np.tile(every, 2)), (pairs.facts[:, 1], pairs.of_fact)):
        last, turns = np.full(owners.max() + 1, -1), turn[owned]
        np.maximum.at(last, owners, turns)
        anchors[owned[turns == last[owners]]] = True
    return anchors


def _deal(turn: Ints, asked: Ints, size: int, sides: int) -> Ints:
    """Each pair's side: 0 for train, 1 for valid, 2 for test. What falls short is shared evenly."""
    side, free = np.zeros(len(turn), dtype=np.int64), np.flatnonzero(turn < NEVER)
    _, group = np.unique(turn[free], return_inverse=True)
    weights = np.bincount(group, asked[free]).astype(np.int64)
    reached = np.cumsum(weights)
    size = min(size, -(-int(weights.sum()) // sides))
    dealt, start = np.zeros(len(weights), dtype=np.int64), 0
    for number in range(1, sides + 1 if size else 0):
        end = int(np.searchsorted(reached, size + (reached[start - 1] if start else 0))) + 1
        end = min(end, max(start + 1, len(weights) - (sides - number)), len(weights))
        dealt[start:end], start = number, end
    side[free] = dealt[group]
    return side


def _shuffled(keys: Ints, seed: int) -> Ints:
    """SplitMix64 of each key, as a non-negative number below `NEVER`."""
    state = keys.astype(np.uint64)
    for offset in (0x9E3779B97F4A7C15, (seed + 1) * 0x9E3779B97F4A7C15 % 2**64):
        state += np.uint64(offset)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return (state >> np.uint64(2)).astype(np.int64)


def _notes(graph: Graph, options: ImportOptions, size: int, sides: int, possible: bool) -> list[str]:
    kind = "fact" if graph.target is None else f'"{graph.relations.names[graph.target]}" fact'
    counts = [len(graph.asked("valid")), len(graph.asked("test"))][:sides]
    lost = "Training and prediction work, but " + ("there are no metrics." if sides == 2 else "nothing is tuned.")
    if options.holdout == 0:
        return [f"No fact was held out, as asked. {lost}"]
    if not possible:
        needs = " A cold start needs entities that other relations link too." if options.cold_start else ""
        return [f"No {kind} can be held out without orphaning an entity or a relation.{needs} {lost}"]
    if not size:
        return [f"There are too few {kind}s to hold any out. {lost} A larger --holdout may help."]
    held = f"{counted(counts[0], kind)} for valid" + (f" and {counts[1]:,} for test" if sides == 2 else "")
    whole = f", each {options.cold_start} with all of its {kind}s" if options.cold_start else ""
    notes = [f"Held out {held}{whole} (seed {options.seed})."]
    if along := len(graph.valid) + (len(graph.test) if sides == 2 else 0) - sum(counts):
        notes.append(f"Also held out {counted(along, 'fact')} of other relations between the same entities.")
    if sum(counts) < size * sides:
        notes.append(f"The graph is too sparse to hold out {size * sides:,} {kind}s without orphaning an entity.")
    if min(counts) < FEW:
        notes.append(f"With fewer than {FEW} facts in a held-out split, tuning and metrics are rough.")
    return notes
