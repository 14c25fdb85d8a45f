"""Path rules: a bounded walk from an entity, how often each kind of path led to an answer, and what that says now.

A rule's code is its steps, each plus one, as the digits of a number in base `links.steps + 1`.
"""

from typing import Any

import numpy as np

from kgcore.compiled import kernel
from kgcore.data.graph import Ints
from kgcore.progress import Progress, Step
from kgcore.signals.evidence.adjacency import Adjacency
from kgcore.signals.signal import Arrays, Base
from kgcore.threads import in_threads

# For each step: the most paths kept, and the greatest fan-out (the product of group sizes) that is followed.
MOST_PATHS = (3000, 16000, 12000, 4000)
MOST_FAN = (3000, 4096, 256, 16)
MOST_RULES = 6000
SMOOTHING = 5.0

FEATURES = (
    "path.best", "path.second", "path.third", "path.odds", "path.walk", "path.spread", "path.one_step",
    "path.two_steps", "path.longer", "path.text_link", "path.through_text", "near.two_steps", "near.longer",
    "near.count", "near.linked",
)  # fmt: skip
BEST, ODDS, WALK, SPREAD, BY_LENGTH, TEXT_LINK, THROUGH_TEXT, NEAR, COUNT, LINKED = 0, 3, 4, 5, 6, 9, 10, 11, 13, 14
WIDTH = len(FEATURES)


@kernel
def walk(adjacency: Adjacency, source: int, steps: int) -> tuple[Any, ...]:
    """Paths that visit no entity twice, narrow ones first: the end, code, fan-out, length and use of text of each."""
    room = 1 + sum(MOST_PATHS)
    end, parent, code = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.int64)
    fan, length, textual = np.empty(room, np.int32), np.empty(room, np.int8), np.empty(room, np.bool_)
    end[0], parent[0], code[0], fan[0], textual[0] = source, 0, 0, 1, False
    start, count = 0, 1
    for level in range(steps):
        stop, limit, narrowest = count, count + MOST_PATHS[level], 1
        while narrowest <= MOST_FAN[level] and count < limit:
            for path in range(start, stop):
                if not narrowest <= fan[path] < 2 * narrowest or count == limit:
                    continue
                here, before, earlier = end[path], end[parent[path]], end[parent[parent[path]]]
                for group in range(adjacency.groups[here], adjacency.groups[here + 1]):
                    size = adjacency.first[group + 1] - adjacency.first[group]
                    by_text = adjacency.step[group] >= adjacency.real
                    if fan[path] * size > MOST_FAN[level] or count + size > limit or (by_text and textual[path]):
                        continue
                    longer = code[path] * (adjacency.steps + 1) + adjacency.step[group] + 1
                    for member in range(adjacency.first[group], adjacency.first[group + 1]):
                        there = adjacency.members[member]
                        if there != source and there != here and there != before and there != earlier:
                            end[count], parent[count], code[count] = there, path, longer
                            fan[count], length[count] = fan[path] * size, level + 1
                            textual[count] = by_text or textual[path]
                            count += 1
            narrowest *= 2
        start = stop
    return end[1:count], code[1:count], fan[1:count], length[1:count], textual[1:count]


@kernel
def _count(adjacency: Adjacency, askers: Ints, answers: Ints, steps: int, linked: bool, relation: int) -> Ints:
    """For each rule: its code, the paths that ended in an answer, all its paths, and the askers that it served.

    `askers` and `answers` are a relation's facts, sorted by asker.
    """
    row_of = {0: 0}
    table = np.zeros((1024, 5), np.int64)
    is_answer = np.zeros(len(adjacency.groups), np.bool_)
    start = 0
    while start < len(askers):
        stop = start
        while stop < len(askers) and askers[stop] == askers[start]:
            is_answer[answers[stop]] = True
            stop += 1
        end, code, _, _, _ = walk(adjacency, askers[start], steps)
        last, row = 0, 0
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
    """Every directed relation's rules, counted on about `walks` askers in all. A rule must have served two askers."""
    train = base.train
    bounds = train.keys.searchsorted(np.arange(adjacency.real + 1) * train.stride)
    shares = np.sqrt(np.diff(bounds))
    shares *= walks / shares.sum()

    def rules_of(relation: int) -> Ints:
        facts = slice(*bounds[relation : relation + 2])
        askers, answers = train.keys[facts] % train.stride, train.values[facts]
        chosen = np.random.default_rng(relation).permutation(np.unique(askers))[: max(10, int(shares[relation]))]
        kept = np.isin(askers, chosen)
        table = _count(adjacency, askers[kept], answers[kept], usable_steps(adjacency, steps), linked, relation)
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
def path_evidence(
    adjacency: Adjacency, source: int, steps: int, codes: Ints, confidence: np.ndarray
) -> tuple[Any, ...]:
    """Each entity's row in a table of `FEATURES` (0, all zeros, if not reached), that table, and its 3 best rules."""
    end, code, fan, length, textual = walk(adjacency, source, steps)
    row_of = np.zeros(len(adjacency.groups) - 1, np.int32)
    rows = 1
    for entity in end:
        if row_of[entity] == 0:
            row_of[entity] = rows
            rows += 1
    table, best = np.zeros((rows, WIDTH), np.float32), np.zeros((rows, 3), np.int32)
    last, rule, sure = 0, 0, np.float32(0)
    for path in range(len(end)):
        if code[path] != last:
            last = code[path]
            rule, above = 0, len(codes)
            while rule < above:
                middle = (rule + above) // 2
                rule, above = (middle + 1, above) if codes[middle] < last else (rule, middle)
            sure = confidence[rule] if rule < len(codes) and codes[rule] == last else np.float32(0)
        row, chance = row_of[end[path]], np.float32(1) / np.float32(fan[path])
        if not textual[path]:
            if length[path] == 1:
                table[row, LINKED] = 1
            else:
                table[row, NEAR + (length[path] > 2)] += chance
                table[row, COUNT] += length[path] == 2
        if sure == 0:
            continue
        table[row, ODDS] += sure / (1 - sure)
        table[row, WALK] += sure * chance
        table[row, SPREAD] += sure * sure * np.sqrt(chance)
        kind = TEXT_LINK + (length[path] > 1) if textual[path] else BY_LENGTH + min(length[path], 3) - 1
        table[row, kind] = max(table[row, kind], sure)
        if sure > table[row, 2] and best[row, 0] != rule + 1 and best[row, 1] != rule + 1:
            place = 2
            while place and sure > table[row, place - 1]:
                table[row, place], best[row, place] = table[row, place - 1], best[row, place - 1]
                place -= 1
            table[row, place], best[row, place] = sure, rule + 1
    return row_of, table, best
