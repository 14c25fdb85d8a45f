"""Evidence from entities that share a link with the query entity or with the candidate.

A group is all the entities with the same (relation, entity) link, such as "born in Paris".
"""

import numpy as np

from kgcore.compiled import float_fields, kernel
from kgcore.data.graph import Floats, Ints
from kgcore.signals.evidence.adjacency import Adjacency
from kgcore.signals.evidence.lists import Lists

# Hubs are read at even strides, so that no more than this many are visited.
GROUPS_A_RELATION = 8
GROUPS = 96
MEMBERS = 128
ANSWERS = 32
SMOOTHING = 3.0

CONSTANT_FEATURES = float_fields("best", "second", "odds", "votes")
CONSTANT_RULE = np.dtype([(name, np.int32) for name in ("group", "hits", "total", "witness")])
# An answer's votes within one group, and the first voter's.
BALLOT = np.dtype([(name, np.int32) for name in ("answer", "votes", "witness")])
GROUP_FEATURES = float_fields("best", "sum", "share", "rarity")
NOT_LOOKED_UP = -2


class ConstantRules:
    """For one query of a relation after another: of the other members of each of the query entity's groups, how
    many have each answer.
    """

    def __init__(self, adjacency: Adjacency, relation: int) -> None:
        entities = len(adjacency.groups) - 1
        room = min(entities, GROUPS * MEMBERS * ANSWERS) + 1
        self.adjacency = adjacency
        self.relation = relation
        self.answers_of = np.full(entities, NOT_LOOKED_UP, np.int32)
        self.row_of = np.zeros(entities, np.int32)
        self.table = np.zeros(room, CONSTANT_FEATURES)
        self.rules = np.zeros(room, CONSTANT_RULE)
        self.ballots = np.zeros(room, BALLOT)

    def strengths(self, source: int) -> Floats:
        """Count the votes for a query entity. For every entity: its "odds"."""
        self.row_of[:] = 0
        odds = np.zeros(len(self.row_of), np.float32)
        tables = self.row_of, self.table, self.rules, self.ballots
        _vote(self.adjacency, source, self.relation, self.answers_of, *tables, odds)
        return odds

    def features(self, candidates: Ints) -> tuple[np.ndarray, np.ndarray]:
        """After a count: each candidate's `CONSTANT_FEATURES` and its best rule, all zeros if it got no vote."""
        rows = self.row_of[candidates]
        return self.table.take(rows), self.rules.take(rows)


@kernel
def spaced(start: int, stop: int, most: int) -> range:
    return range(start, stop, 1 if stop - start <= most else (stop - start + most - 1) // most)


@kernel
def group_of(adjacency: Adjacency, entity: int, step: int) -> int:
    """−1 if the step leads nowhere."""
    low = adjacency.groups[entity]
    high = adjacency.groups[entity + 1]
    while low < high:
        middle = (low + high) // 2
        if adjacency.step[middle] == step:
            return middle
        if adjacency.step[middle] < step:
            low = middle + 1
        else:
            high = middle
    return -1


@kernel
def memberships(adjacency: Adjacency, entity: int, found: np.ndarray) -> int:
    """Fill `found` with groups that the entity is a member of, and say how many."""
    count = 0
    for group in range(adjacency.groups[entity], adjacency.groups[entity + 1]):
        for member in spaced(adjacency.first[group], adjacency.first[group + 1], GROUPS_A_RELATION):
            if count == len(found):
                return count
            found[count] = adjacency.back[member]
            count += 1
    return count


@kernel
def _vote(
    adjacency: Adjacency,
    source: int,
    relation: int,
    answers_of: np.ndarray,
    row_of: np.ndarray,
    table: np.ndarray,
    rules: np.ndarray,
    ballots: np.ndarray,
    odds: Floats,
) -> None:
    """Give each entity that gets a vote a row of `table`, `rules` and `ballots`, counted from 1."""
    voted = np.empty(MEMBERS * ANSWERS, np.int32)
    groups = np.empty(GROUPS, np.int32)
    rows = 1
    for place in range(memberships(adjacency, source, groups)):
        group = groups[place]
        voters = 0
        distinct = 0
        for member in spaced(adjacency.first[group], adjacency.first[group + 1], MEMBERS):
            voter = adjacency.members[member]
            if answers_of[voter] == NOT_LOOKED_UP:
                answers_of[voter] = group_of(adjacency, np.int64(voter), relation)
            answers = answers_of[voter]
            if voter == source or answers < 0:
                continue
            voters += 1
            for position in spaced(adjacency.first[answers], adjacency.first[answers + 1], ANSWERS):
                answer = adjacency.members[position]
                if row_of[answer] == 0:
                    row_of[answer] = rows
                    ballots[rows]["answer"] = answer
                    table[rows] = table[0]
                    rows += 1
                ballot = ballots[row_of[answer]]
                if ballot["votes"] == 0:
                    ballot["witness"] = voter
                    voted[distinct] = row_of[answer]
                    distinct += 1
                ballot["votes"] += 1
        for position in range(distinct):
            row = voted[position]
            features = table[row]
            ballot = ballots[row]
            confidence = ballot["votes"] / (voters + SMOOTHING)
            features["second"] = max(features["second"], min(confidence, features["best"]))
            if confidence > features["best"]:
                features["best"] = confidence
                rule = rules[row]
                rule["group"] = group
                rule["hits"] = ballot["votes"]
                rule["total"] = voters
                rule["witness"] = ballot["witness"]
            features["odds"] += confidence * confidence / (1 - confidence)
            features["votes"] += confidence
            odds[ballot["answer"]] = features["odds"]
            ballot["votes"] = 0


def shared_group_evidence(adjacency: Adjacency, answers: Lists, candidates: Lists) -> np.ndarray:
    """`GROUP_FEATURES`: how many of the members of a candidate's groups are its query's known answers."""
    table = np.zeros(len(candidates.entities), GROUP_FEATURES)
    _shared_groups(adjacency, answers, candidates, np.zeros(len(adjacency.step), np.int8), table)
    return table


@kernel
def _shared_groups(
    adjacency: Adjacency, answers: Lists, candidates: Lists, answers_in: np.ndarray, table: np.ndarray
) -> None:
    groups = np.empty(GROUPS, np.int32)
    marked = np.empty(2 * ANSWERS * GROUPS, np.int32)
    for query in range(len(answers.starts) - 1):
        known = answers.starts[query + 1] - answers.starts[query]
        if not known:
            continue
        read = 0
        marks = 0
        for position in spaced(answers.starts[query], answers.starts[query + 1], 2 * ANSWERS):
            read += 1
            for place in range(memberships(adjacency, answers.entities[position], groups)):
                answers_in[groups[place]] += 1
                marked[marks] = groups[place]
                marks += 1
        for row in range(candidates.starts[query], candidates.starts[query + 1]):
            features = table[row]
            for place in range(memberships(adjacency, candidates.entities[row], groups)):
                group = groups[place]
                if answers_in[group]:
                    size = adjacency.first[group + 1] - adjacency.first[group]
                    confidence = min(answers_in[group] * known / read, size) / (size + SMOOTHING)
                    features["best"] = max(features["best"], confidence)
                    features["sum"] += confidence
                    features["share"] = max(features["share"], answers_in[group] / (read + 1))
                    features["rarity"] += answers_in[group] / read / np.sqrt(size)
        for mark in range(marks):
            answers_in[marked[mark]] = 0
