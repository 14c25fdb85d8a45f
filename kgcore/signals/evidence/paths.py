"""Path rules: how often each kind of path led to an answer, and what that says of the entities that a walk reaches."""

import numpy as np
from numpy.typing import NDArray

from kgcore.compiled import float_fields, kernel
from kgcore.data.graph import Floats, Ints
from kgcore.progress import Progress, Step
from kgcore.signals.evidence.adjacency import Adjacency
from kgcore.signals.evidence.walks import ROOM, TALLY, CodeIndex, Walk, match, tally, walk
from kgcore.signals.signal import Arrays, Base
from kgcore.threads import in_threads

MOST_RULES = 6000
SMOOTHING = 5.0
FEWEST_WALKS = 10
FEWEST_SERVED = 2

FEATURES = float_fields(
    # The confidences of the three strongest rules, and three sums over all paths that a rule covers.
    *("best", "second", "third", "odds", "walk", "spread"),
    # The strongest rule of each kind.
    *("one_step", "two_steps", "longer", "text_link", "through_text"),
    # How near the candidate is by facts, whatever the rule.
    *("near_two_steps", "near_longer", "near_count", "linked"),
)
KEPT_RULES = 3


def usable_steps(adjacency: Adjacency, steps: int) -> int:
    """A code must fit in 63 bits, which graphs with very many relations feel."""
    return min(steps, int(62 / np.log2(adjacency.steps + 1)))


def mine(base: Base, adjacency: Adjacency, steps: int, walks: int, linked: bool, progress: Progress) -> Arrays:
    """Every directed relation's rules, counted on about `walks` queries in all."""
    train = base.train
    bounds = train.keys.searchsorted(np.arange(adjacency.real + 1) * train.stride)
    shares = np.sqrt(np.diff(bounds))
    shares *= walks / shares.sum()

    def rules_of(relation: int) -> tuple[Ints, np.ndarray]:
        entities = np.unique(train.keys[slice(*bounds[relation : relation + 2])]) % train.stride
        chosen = np.random.default_rng(relation).permutation(entities)[: max(FEWEST_WALKS, int(shares[relation]))]
        queries = {entity: train.answers(entity, relation) for entity in np.sort(chosen).tolist()}
        codes, tallies = _counted(adjacency, queries, usable_steps(adjacency, steps))
        # A fact is no evidence for itself.
        allowed = (codes != relation + 1) & (linked | (codes > adjacency.real))
        kept = np.flatnonzero(allowed & (tallies["served"] >= FEWEST_SERVED))
        worth = tallies["served"][kept] * np.sqrt(tallies["hits"][kept] / tallies["total"][kept])
        kept = kept[np.argsort(-worth, kind="stable")[:MOST_RULES]]
        kept = kept[np.argsort(codes[kept])]
        return codes[kept], tallies[kept]

    found = []
    for rules in in_threads(rules_of, range(adjacency.real)):
        found.append(rules)
        progress(Step("Counting path rules", len(found), adjacency.real))
    codes, tallies = map(np.concatenate, zip(*found, strict=True))
    return {
        "starts": np.cumsum([0, *(len(own) for own, _ in found)]),
        "codes": codes,
        "hits": tallies["hits"].astype(np.uint32),
        "totals": tallies["total"].astype(np.uint32),
    }


def _counted(adjacency: Adjacency, queries: dict[int, Ints], steps: int) -> tuple[Ints, np.ndarray]:
    """The code and the `TALLY` of each kind of path from some query entities, given their answers."""
    room = Walk.empty()
    is_answer = np.zeros(len(adjacency.groups), bool)
    index = CodeIndex.of(np.empty(0, np.int64))
    tallies = np.zeros(0, TALLY)
    count = 0
    for turn, (entity, answers) in enumerate(queries.items(), 1):
        bundles = room.bundles[1 : walk(adjacency, entity, steps, room)]
        if count + len(bundles) > len(tallies):
            more = 2 * count + min(ROOM, 8 * len(bundles))
            index = CodeIndex.of(index.codes[:count], room=more)
            tallies = np.concatenate([tallies[:count].view(np.int64), np.zeros(more, TALLY).view(np.int64)]).view(TALLY)
        is_answer[answers] = True
        count = tally(bundles, room.ends, is_answer, turn, index, tallies, count)
        is_answer[answers] = False
    return index.codes[:count], tallies[:count]


class PathEvidence:
    """What one relation's rules say, for one query after another."""

    def __init__(self, adjacency: Adjacency, steps: int, codes: Ints, confidences: Floats) -> None:
        self.adjacency = adjacency
        self.steps = steps
        self.rules = CodeIndex.of(codes)
        self.confidences = confidences
        self.room = Walk.empty()
        self.bundles = self.room.bundles[:0]

    def strengths(self, source: int) -> Floats:
        """Walk from a query entity. For every entity: its best rule's confidence, squared, plus its "spread"."""
        self.bundles = self.room.bundles[1 : walk(self.adjacency, source, self.steps, self.room)]
        match(self.bundles, self.rules)
        best, spread = np.zeros((2, len(self.adjacency.groups) - 1), np.float32)
        _strengths(self.bundles, self.room.ends, self.confidences, best, spread)
        return spread

    def features(self, candidates: Ints) -> tuple[np.ndarray, NDArray[np.int32]]:
        """After a walk: each candidate's `FEATURES`, and its strongest rules."""
        row_of = np.zeros(len(self.adjacency.groups), np.int32)
        row_of[candidates] = np.arange(1, len(candidates) + 1)
        table = np.zeros(len(candidates), FEATURES)
        rules = np.zeros((len(candidates), KEPT_RULES), np.int32)
        _features(self.bundles, self.room.ends, self.confidences, row_of, table, rules)
        return table, rules


@kernel
def _spread(confidence: float, fan: int) -> float:
    return confidence * confidence * np.sqrt(np.float32(1) / np.float32(fan))


@kernel
def _strengths(bundles: np.ndarray, ends: np.ndarray, confidences: Floats, best: Floats, spread: Floats) -> None:
    for position in range(len(bundles)):
        bundle = bundles[position]
        if bundle["rule"]:
            confidence = confidences[bundle["rule"] - 1]
            added = _spread(confidence, bundle["fan"])
            for path in range(bundle["start"], bundle["stop"]):
                spread[ends[path]] += added
                best[ends[path]] = max(best[ends[path]], confidence)
    for entity in range(len(spread)):
        spread[entity] += best[entity] * best[entity]


@kernel
def _features(
    bundles: np.ndarray, ends: np.ndarray, confidences: Floats, row_of: np.ndarray, table: np.ndarray, rules: np.ndarray
) -> None:
    position = 0
    for path in range(1, bundles[-1]["stop"] if len(bundles) else 0):
        row = row_of[ends[path]] - 1
        if row < 0:
            continue
        while bundles[position]["stop"] <= path:
            position += 1
        bundle = bundles[position]
        if not bundle["textual"]:
            _add_nearness(table[row], bundle)
        if bundle["rule"]:
            confidence = confidences[bundle["rule"] - 1]
            _add_rule(table[row], bundle, confidence)
            if confidence > table[row]["third"]:
                _rank_rule(table[row], rules, row, bundle["rule"], confidence)


@kernel
def _add_nearness(features: np.void, bundle: np.void) -> None:
    walk_probability = np.float32(1) / np.float32(bundle["fan"])
    if bundle["length"] == 1:
        features["linked"] = 1
    elif bundle["length"] == 2:
        features["near_two_steps"] += walk_probability
        features["near_count"] += 1
    else:
        features["near_longer"] += walk_probability


@kernel
def _add_rule(features: np.void, bundle: np.void, confidence: float) -> None:
    features["odds"] += confidence / (np.float32(1) - confidence)
    features["walk"] += confidence / np.float32(bundle["fan"])
    features["spread"] += _spread(confidence, bundle["fan"])
    if bundle["textual"] and bundle["length"] == 1:
        features["text_link"] = max(features["text_link"], confidence)
    elif bundle["textual"]:
        features["through_text"] = max(features["through_text"], confidence)
    elif bundle["length"] == 1:
        features["one_step"] = max(features["one_step"], confidence)
    elif bundle["length"] == 2:
        features["two_steps"] = max(features["two_steps"], confidence)
    else:
        features["longer"] = max(features["longer"], confidence)


@kernel
def _rank_rule(features: np.void, rules: np.ndarray, row: int, rule: int, confidence: float) -> None:
    """Put a rule that beats a candidate's third in its place, unless it is among the first two already."""
    if rule == rules[row, 0] or rule == rules[row, 1]:
        return
    place = 2
    features["third"] = confidence
    if confidence > features["second"]:
        place = 1
        rules[row, 2] = rules[row, 1]
        features["third"] = features["second"]
        features["second"] = confidence
    if confidence > features["best"]:
        place = 0
        rules[row, 1] = rules[row, 0]
        features["second"] = features["best"]
        features["best"] = confidence
    rules[row, place] = rule
