"""Evidence from entities that resemble the asker or the candidate: by sharing a link, or by their vectors."""

from typing import Any

import numpy as np

from kgcore.compiled import kernel
from kgcore.data.graph import Floats, Ints
from kgcore.signals.evidence.adjacency import Adjacency

# Hubs are read at even strides, so that no more than this many are visited.
LINKS_A_GROUP, LINKS_AN_ENTITY, PEERS, ANSWERS = 8, 96, 128, 32
SMOOTHING = 3.0
SHARPNESS = 10.0

PEER_FEATURES = ("peers.best", "peers.second", "peers.odds", "peers.votes")
TRAIT_FEATURES = ("traits.best", "traits.sum", "traits.share", "traits.rarity")
PARTNER_FEATURES = ("partners.best", "partners.mean", "partners.votes", "around.best", "around.mean")


@kernel
def spaced(start: int, stop: int, most: int) -> range:
    return range(start, stop, max(1, (stop - start + most - 1) // most))


@kernel
def group_of(adjacency: Adjacency, entity: int, step: int) -> int:
    """−1 if the step leads nowhere."""
    low, high = adjacency.groups[entity], adjacency.groups[entity + 1]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if adjacency.step[middle] < step else (low, middle)
    return low if low < adjacency.groups[entity + 1] and adjacency.step[low] == step else -1


@kernel
def memberships(adjacency: Adjacency, entity: int, found: np.ndarray) -> int:
    """Fill `found` with groups that the entity is a member of, such as "born in Paris", and say how many."""
    count = 0
    for group in range(adjacency.groups[entity], adjacency.groups[entity + 1]):
        for member in spaced(adjacency.first[group], adjacency.first[group + 1], LINKS_A_GROUP):
            if count < len(found):
                found[count] = adjacency.back[member]
                count += 1
    return count


@kernel
def constant_rule_evidence(adjacency: Adjacency, source: int, relation: int) -> tuple[Any, ...]:
    """Rules with a constant: of the asker's fellow members of a group, how many have each answer.

    Returns each entity's row, a table of `PEER_FEATURES`, and for each row its best (group, hits, members, witness).
    """
    entities = len(adjacency.groups) - 1
    row_of = np.zeros(entities, np.int32)
    room = min(entities, LINKS_AN_ENTITY * PEERS * ANSWERS) + 1
    table, why = np.empty((room, 4), np.float32), np.empty((room, 4), np.int32)
    votes, witness, voted = np.zeros(room, np.int32), np.empty(room, np.int32), np.empty(PEERS * ANSWERS, np.int32)
    table[0], why[0], rows = 0, 0, 1
    own = np.empty(LINKS_AN_ENTITY, np.int32)
    for membership in own[: memberships(adjacency, source, own)]:
        voters, distinct = 0, 0
        for member in spaced(adjacency.first[membership], adjacency.first[membership + 1], PEERS):
            peer = adjacency.members[member]
            answers = group_of(adjacency, peer, relation)
            if peer == source or answers < 0:
                continue
            voters += 1
            for position in spaced(adjacency.first[answers], adjacency.first[answers + 1], ANSWERS):
                answer = adjacency.members[position]
                if row_of[answer] == 0:
                    row_of[answer], table[rows] = rows, 0
                    rows += 1
                row = row_of[answer]
                if votes[row] == 0:
                    voted[distinct], witness[row] = row, peer
                    distinct += 1
                votes[row] += 1
        for row in voted[:distinct]:
            sure = votes[row] / (voters + SMOOTHING)
            table[row, 1] = max(table[row, 1], min(sure, table[row, 0]))
            if sure > table[row, 0]:
                table[row, 0] = sure
                why[row, 0], why[row, 1], why[row, 2], why[row, 3] = membership, votes[row], voters, witness[row]
            table[row, 2] += sure * sure / (1 - sure)
            table[row, 3] += sure
            votes[row] = 0
    return row_of, table[:rows], why[:rows]


@kernel
def shared_group_evidence(adjacency: Adjacency, answers: Ints, candidates: Ints) -> Floats:
    """`TRAIT_FEATURES`: how many of the members of a candidate's groups are the query's known answers."""
    table = np.zeros((len(candidates), 4), np.float32)
    if len(answers) == 0:
        return table
    among = np.zeros(len(adjacency.step), np.uint8)
    found, read = np.empty(LINKS_AN_ENTITY, np.int32), 0
    for position in spaced(0, len(answers), 2 * ANSWERS):
        read += 1
        for membership in found[: memberships(adjacency, answers[position], found)]:
            among[membership] += 1
    for row in range(len(candidates)):
        for membership in found[: memberships(adjacency, candidates[row], found)]:
            if among[membership]:
                size = adjacency.first[membership + 1] - adjacency.first[membership]
                sure = min(among[membership] * len(answers) / read, size) / (size + SMOOTHING)
                table[row, 0] = max(table[row, 0], sure)
                table[row, 1] += sure
                table[row, 2] = max(table[row, 2], among[membership] / (read + 1))
                table[row, 3] += among[membership] / read / np.sqrt(size)
    return table


@kernel
def partner_evidence(adjacency: Adjacency, source: int, inverse: int, similarity: Floats, candidates: Ints) -> Floats:
    """`PARTNER_FEATURES`: how like the asker are those that a candidate already answers, and all its neighbours."""
    table = np.zeros((len(candidates), 5), np.float32)
    for row in range(len(candidates)):
        candidate = candidates[row]
        group = group_of(adjacency, candidate, inverse)
        if group >= 0:
            best, total, votes, count = -1.0, 0.0, 0.0, 0
            for member in spaced(adjacency.first[group], adjacency.first[group + 1], PEERS):
                like = similarity[adjacency.members[member]]
                best, total, count = max(best, like), total + like, count + 1
                votes += np.exp(np.float32(SHARPNESS) * like)
            table[row, 0], table[row, 1], table[row, 2] = best, total / count, np.log1p(votes) / SHARPNESS
        best, total, count = 0.0, 0.0, 0
        for member in around(adjacency, candidate):
            if adjacency.members[member] != source:
                like = similarity[adjacency.members[member]]
                best, total, count = max(best, like), total + like, count + 1
        table[row, 3], table[row, 4] = best, total / max(1, count)
    return table


@kernel
def around(adjacency: Adjacency, entity: int) -> range:
    """Positions in `links.members` of some of an entity's neighbours in train."""
    start, stop = adjacency.groups[entity], adjacency.groups[entity + 1]
    while stop > start and adjacency.step[stop - 1] >= adjacency.real:
        stop -= 1
    return spaced(adjacency.first[start], adjacency.first[stop], ANSWERS)


@kernel
def neighbours(adjacency: Adjacency, entity: int) -> Ints:
    return np.array([adjacency.members[member] for member in around(adjacency, entity)], np.int64)
