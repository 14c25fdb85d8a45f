"""Evidence from entities that resemble the query entity or the candidate: by sharing a link, or by their vectors.

A group is all the entities with the same (relation, entity) link, such as "born in Paris".
"""

from typing import Any

import numpy as np

from kgcore.compiled import float_fields, kernel
from kgcore.data.graph import Floats, Ints
from kgcore.signals.evidence.adjacency import Adjacency

# Hubs are read at even strides, so that no more than this many are visited.
GROUPS_A_RELATION = 8
GROUPS = 96
MEMBERS = 128
ANSWERS = 32
SMOOTHING = 3.0
SHARPNESS = 10.0

CONSTANT_FEATURES = float_fields("best", "second", "odds", "votes")
CONSTANT_RULE = np.dtype([(name, np.int32) for name in ("group", "hits", "total", "witness")])
GROUP_FEATURES = float_fields("best", "sum", "share", "rarity")
PARTNER_FEATURES = float_fields("partners_best", "partners_mean", "partners_votes", "around_best", "around_mean")


@kernel
def spaced(start: int, stop: int, most: int) -> range:
    return range(start, stop, max(1, (stop - start + most - 1) // most))


@kernel
def group_of(adjacency: Adjacency, entity: int, step: int) -> int:
    """−1 if the step leads nowhere."""
    start = adjacency.groups[entity]
    stop = adjacency.groups[entity + 1]
    group = start + np.searchsorted(adjacency.step[start:stop], step)
    return group if group < stop and adjacency.step[group] == step else -1


@kernel
def memberships(adjacency: Adjacency, entity: int, found: np.ndarray) -> int:
    """Fill `found` with groups that the entity is a member of, and say how many."""
    count = 0
    for group in range(adjacency.groups[entity], adjacency.groups[entity + 1]):
        for member in spaced(adjacency.first[group], adjacency.first[group + 1], GROUPS_A_RELATION):
            if count < len(found):
                found[count] = adjacency.back[member]
                count += 1
    return count


@kernel
def constant_rule_evidence(adjacency: Adjacency, source: int, relation: int) -> tuple[Any, ...]:
    """Rules with a constant: of the other members of each of the source's groups, how many have each answer.

    Returns each entity's row (0, all zeros, if it got no vote), and by row `CONSTANT_FEATURES` and the best rule.
    """
    entities = len(adjacency.groups) - 1
    room = min(entities, GROUPS * MEMBERS * ANSWERS) + 1
    row_of = np.zeros(entities, np.int32)
    table = np.zeros(room, CONSTANT_FEATURES)
    best_rules = np.zeros(room, CONSTANT_RULE)
    votes = np.zeros(room, np.int32)
    witness = np.empty(room, np.int32)
    voted = np.empty(MEMBERS * ANSWERS, np.int32)
    rows = 1
    groups = np.empty(GROUPS, np.int32)
    for group in groups[: memberships(adjacency, source, groups)]:
        voters = 0
        distinct = 0
        for member in spaced(adjacency.first[group], adjacency.first[group + 1], MEMBERS):
            voter = adjacency.members[member]
            answers = group_of(adjacency, voter, relation)
            if voter == source or answers < 0:
                continue
            voters += 1
            for position in spaced(adjacency.first[answers], adjacency.first[answers + 1], ANSWERS):
                answer = adjacency.members[position]
                if row_of[answer] == 0:
                    row_of[answer] = rows
                    rows += 1
                row = row_of[answer]
                if votes[row] == 0:
                    witness[row] = voter
                    voted[distinct] = row
                    distinct += 1
                votes[row] += 1
        for row in voted[:distinct]:
            features = table[row]
            confidence = votes[row] / (voters + SMOOTHING)
            features["second"] = max(features["second"], min(confidence, features["best"]))
            if confidence > features["best"]:
                features["best"] = confidence
                rule = best_rules[row]
                rule["group"] = group
                rule["hits"] = votes[row]
                rule["total"] = voters
                rule["witness"] = witness[row]
            features["odds"] += confidence * confidence / (1 - confidence)
            features["votes"] += confidence
            votes[row] = 0
    return row_of, table[:rows], best_rules[:rows]


@kernel
def shared_group_evidence(adjacency: Adjacency, answers: Ints, candidates: Ints) -> np.ndarray:
    """`GROUP_FEATURES`: how many of the members of a candidate's groups are the query's known answers."""
    table = np.zeros(len(candidates), GROUP_FEATURES)
    if len(answers) == 0:
        return table
    answers_in = np.zeros(len(adjacency.step), np.uint8)
    groups = np.empty(GROUPS, np.int32)
    read = 0
    for position in spaced(0, len(answers), 2 * ANSWERS):
        read += 1
        for group in groups[: memberships(adjacency, answers[position], groups)]:
            answers_in[group] += 1
    for row in range(len(candidates)):
        features = table[row]
        for group in groups[: memberships(adjacency, candidates[row], groups)]:
            if answers_in[group]:
                size = adjacency.first[group + 1] - adjacency.first[group]
                confidence = min(answers_in[group] * len(answers) / read, size) / (size + SMOOTHING)
                features["best"] = max(features["best"], confidence)
                features["sum"] += confidence
                features["share"] = max(features["share"], answers_in[group] / (read + 1))
                features["rarity"] += answers_in[group] / read / np.sqrt(size)
    return table


@kernel
def partner_evidence(adjacency: Adjacency, source: int, inverse: int, to_source: Floats, candidates: Ints) -> Any:
    """`PARTNER_FEATURES`: how like the source are those that a candidate already answers, and all its neighbours."""
    table = np.zeros(len(candidates), PARTNER_FEATURES)
    for row in range(len(candidates)):
        features = table[row]
        group = group_of(adjacency, candidates[row], inverse)
        if group >= 0:
            best = -1.0
            total = 0.0
            votes = 0.0
            count = 0
            for member in spaced(adjacency.first[group], adjacency.first[group + 1], MEMBERS):
                similarity = to_source[adjacency.members[member]]
                best = max(best, similarity)
                total += similarity
                votes += np.exp(np.float32(SHARPNESS) * similarity)
                count += 1
            features["partners_best"] = best
            features["partners_mean"] = total / count
            features["partners_votes"] = np.log1p(votes) / SHARPNESS
        best = 0.0
        total = 0.0
        count = 0
        for member in around(adjacency, candidates[row]):
            if adjacency.members[member] != source:
                similarity = to_source[adjacency.members[member]]
                best = max(best, similarity)
                total += similarity
                count += 1
        features["around_best"] = best
        features["around_mean"] = total / max(1, count)
    return table


@kernel
def around(adjacency: Adjacency, entity: int) -> range:
    """Positions in `adjacency.members` of some of an entity's neighbours in train."""
    start = adjacency.groups[entity]
    stop = adjacency.groups[entity + 1]
    while stop > start and adjacency.step[stop - 1] >= adjacency.real:
        stop -= 1
    return spaced(adjacency.first[start], adjacency.first[stop], ANSWERS)


@kernel
def neighbours(adjacency: Adjacency, entity: int) -> Ints:
    return np.array([adjacency.members[member] for member in around(adjacency, entity)], np.int64)
