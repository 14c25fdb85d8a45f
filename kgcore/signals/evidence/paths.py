"""Path rules: a bounded walk from an entity, how often each kind of path led to an answer, and what that says now.

A rule's code is its steps, each plus one, as the digits of a number in base `links.steps + 1`.
"""

from typing import Any

import numpy as np

from kgcore.compiled import float_fields, kernel
from kgcore.data.graph import Floats, Ints
from kgcore.progress import Progress, Step
from kgcore.signals.evidence.adjacency import Adjacency
from kgcore.signals.signal import Arrays, Base
from kgcore.threads import in_threads

# For each step: the most paths kept, and the greatest fan-out (the product of group sizes) that is followed.
MOST_PATHS = (3000, 16000, 12000, 4000)
MOST_FAN = (3000, 4096, 256, 16)
MOST_RULES = 6000
SMOOTHING = 5.0

FEATURES = float_fields(
    # The confidences of the three strongest rules, and three sums over all paths that a rule covers.
    *("best", "second", "third", "odds", "walk", "spread"),
    # The strongest rule of each kind.
    *("one_step", "two_steps", "longer", "text_link", "through_text"),
    # How near the candidate is by facts, whatever the rule.
    *("near_two_steps", "near_longer", "near_count", "linked"),
)
KEPT_RULES = 3


@kernel
def walk(adjacency: Adjacency, source: int, steps: int) -> tuple[Any, ...]:
    """Paths that visit no entity twice, narrow ones first: the end, code, fan-out, length and use of text of each."""
    room = 1 + sum(MOST_PATHS)
    end = np.empty(room, np.int32)
    parent = np.empty(room, np.int32)
    code = np.empty(room, np.int64)
    fan = np.empty(room, np.int32)
    length = np.empty(room, np.int8)
    textual = np.empty(room, np.bool_)
    end[0] = source
    parent[0] = 0
    code[0] = 0
    fan[0] = 1
    textual[0] = False
    start = 0
    count = 1
    for level in range(steps):
        stop = count
        limit = count + MOST_PATHS[level]
        narrowest = 1
        while narrowest <= MOST_FAN[level] and count < limit:
            for path in range(start, stop):
                if not narrowest <= fan[path] < 2 * narrowest or count == limit:
                    continue
                here = end[path]
                before = end[parent[path]]
                earlier = end[parent[parent[path]]]
                for group in range(adjacency.groups[here], adjacency.groups[here + 1]):
                    size = adjacency.first[group + 1] - adjacency.first[group]
                    by_text = adjacency.step[group] >= adjacency.real
                    if fan[path] * size > MOST_FAN[level] or count + size > limit or (by_text and textual[path]):
                        continue
                    longer = code[path] * (adjacency.steps + 1) + adjacency.step[group] + 1
                    for member in range(adjacency.first[group], adjacency.first[group + 1]):
                        there = adjacency.members[member]
                        if there != source and there != here and there != before and there != earlier:
                            end[count] = there
                            parent[count] = path
                            code[count] = longer
                            fan[count] = fan[path] * size
                            length[count] = level + 1
                            textual[count] = by_text or textual[path]
                            count += 1
            narrowest *= 2
        start = stop
    return end[1:count], code[1:count], fan[1:count], length[1:count], textual[1:count]


@kernel
def _count(adjacency: Adjacency, entities: Ints, answers: Ints, steps: int, linked: bool, relation: int) -> Ints:
    """For each rule: its code, the paths that ended in an answer, all its paths, and the query entities that it served.

    `entities` and `answers` are a relation's facts, sorted by query entity.
    """
    row_of = {0: 0}
    table = np.zeros((1024, 5), np.int64)
    is_answer = np.zeros(len(adjacency.groups), np.bool_)
    start = 0
    while start < len(entities):
        stop = start
        while stop < len(entities) and entities[stop] == entities[start]:
            is_answer[answers[stop]] = True
            stop += 1
        end, code, _, _, _ = walk(adjacency, entities[start], steps)
        last = 0
        row = 0
        for path in range(len(end)):
            if code[path] != last:
                last = code[path]
                row = row_of.setdefault(last, len(row_of))
                if row == len(table):
                    table = np.concatenate((table, np.zeros_like(table)))
                table[row, 0] = last
            table[row, 2] += 1
            if is_answer[end[path]] and last != relation + 1 and (linked or last > adjacency.real):
                table[row, 1] += 1
                table[row, 3] += table[row, 4] != stop
                table[row, 4] = stop
        for fact in range(start, stop):
            is_answer[answers[fact]] = False
        start = stop
    return table


def usable_steps(adjacency: Adjacency, steps: int) -> int:
    """A code must fit in 63 bits, which graphs with very many relations feel."""
    return min(steps, int(62 / np.log2(adjacency.steps + 1)))


def mine(base: Base, adjacency: Adjacency, steps: int, walks: int, linked: bool, progress: Progress) -> Arrays:
    """Every directed relation's rules, counted on about `walks` queries in all. A rule must have served two."""
    train = base.train
    bounds = train.keys.searchsorted(np.arange(adjacency.real + 1) * train.stride)
    shares = np.sqrt(np.diff(bounds))
    shares *= walks / shares.sum()

    def rules_of(relation: int) -> Ints:
        facts = slice(*bounds[relation : relation + 2])
        entities = train.keys[facts] % train.stride
        answers = train.values[facts]
        chosen = np.random.default_rng(relation).permutation(np.unique(entities))[: max(10, int(shares[relation]))]
        kept = np.isin(entities, chosen)
        table = _count(adjacency, entities[kept], answers[kept], usable_steps(adjacency, steps), linked, relation)
        table = table[table[:, 3] >= 2]
        table = table[np.argsort(-table[:, 3] * np.sqrt(table[:, 1] / table[:, 2]), kind="stable")[:MOST_RULES]]
        return table[np.argsort(table[:, 0])]

    tables = []
    for table in in_threads(rules_of, range(adjacency.real)):
        tables.append(table)
        progress(Step("Counting path rules", len(tables), adjacency.real))
    codes, hits, totals = np.concatenate(tables).T[:3].copy()
    starts = np.cumsum([0, *map(len, tables)])
    return {"starts": starts, "codes": codes, "hits": hits.astype(np.uint32), "totals": totals.astype(np.uint32)}


@kernel
def path_evidence(adjacency: Adjacency, source: int, steps: int, codes: Ints, confidences: Floats) -> tuple[Any, ...]:
    """Each entity's row (0, all zeros, if no path reaches it), and by row its `FEATURES` and its strongest rules."""
    ends, path_codes, fans, lengths, textual = walk(adjacency, source, steps)
    row_of, rows = _number(ends, len(adjacency.groups) - 1)
    rules = _rules_of(path_codes, codes)
    table = np.zeros(rows, FEATURES)
    best_rules = np.zeros((rows, KEPT_RULES), np.int32)
    best = np.zeros((rows, KEPT_RULES), np.float32)
    for path in range(len(ends)):
        row = row_of[ends[path]]
        walk_probability = np.float32(1) / np.float32(fans[path])
        if not textual[path]:
            _add_nearness(table[row], lengths[path], walk_probability)
        if rules[path]:
            confidence = confidences[rules[path] - 1]
            _add_rule(table[row], confidence, walk_probability, lengths[path], textual[path])
            if confidence > best[row, -1]:
                _insert_rule(best_rules[row], best[row], rules[path], confidence)
    for row in range(rows):
        features = table[row]
        features["best"] = best[row, 0]
        features["second"] = best[row, 1]
        features["third"] = best[row, 2]
    return row_of, table, best_rules


@kernel
def _number(ends: np.ndarray, entities: int) -> tuple[np.ndarray, int]:
    """A row for each entity among `ends`, counted from 1, and how many rows that makes with row 0."""
    row_of = np.zeros(entities, np.int32)
    rows = 1
    for entity in ends:
        if row_of[entity] == 0:
            row_of[entity] = rows
            rows += 1
    return row_of, rows


@kernel
def _rules_of(path_codes: Ints, codes: Ints) -> np.ndarray:
    """The rule that covers each path, counted from 1; 0 for none. Paths of one code come in runs."""
    rules = np.zeros(len(path_codes), np.int32)
    for path in range(len(path_codes)):
        if path and path_codes[path] == path_codes[path - 1]:
            rules[path] = rules[path - 1]
            continue
        place = np.searchsorted(codes, path_codes[path])
        if place < len(codes) and codes[place] == path_codes[path]:
            rules[path] = place + 1
    return rules


@kernel
def _add_nearness(features: Any, length: int, walk_probability: float) -> None:
    if length == 1:
        features["linked"] = 1
    elif length == 2:
        features["near_two_steps"] += walk_probability
        features["near_count"] += 1
    else:
        features["near_longer"] += walk_probability


@kernel
def _add_rule(features: Any, confidence: float, walk_probability: float, length: int, textual: bool) -> None:
    features["odds"] += confidence / (1 - confidence)
    features["walk"] += confidence * walk_probability
    features["spread"] += confidence * confidence * np.sqrt(walk_probability)
    if textual and length == 1:
        features["text_link"] = max(features["text_link"], confidence)
    elif textual:
        features["through_text"] = max(features["through_text"], confidence)
    elif length == 1:
        features["one_step"] = max(features["one_step"], confidence)
    elif length == 2:
        features["two_steps"] = max(features["two_steps"], confidence)
    else:
        features["longer"] = max(features["longer"], confidence)


@kernel
def _insert_rule(rules: np.ndarray, confidences: Floats, rule: int, confidence: float) -> None:
    """Put a rule that beats the last of a sorted list in its place, unless it is there already."""
    if rule in rules:
        return
    place = len(rules) - 1
    while place and confidence > confidences[place - 1]:
        rules[place] = rules[place - 1]
        confidences[place] = confidences[place - 1]
        place -= 1
    rules[place] = rule
    confidences[place] = confidence
