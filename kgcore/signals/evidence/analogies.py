"""Evidence from entities whose vectors resemble the query entity's or the candidate's."""

import numpy as np

from kgcore.compiled import float_fields, kernel, vectorised
from kgcore.data.graph import Floats, Ints
from kgcore.signals.evidence.adjacency import Adjacency
from kgcore.signals.evidence.lists import Lists
from kgcore.signals.evidence.neighbourhood import ANSWERS, MEMBERS, group_of, spaced

SHARPNESS = 10.0
KNOWN_FEATURES = float_fields("answers_best", "answers_mean", "nearby_best", "nearby_mean")
PARTNER_FEATURES = float_fields("partners_best", "partners_mean", "partners_votes", "around_best", "around_mean")


def known_evidence(
    adjacency: Adjacency, sources: Ints, answers: Lists, candidates: Lists, vectors: Floats
) -> np.ndarray:
    """`KNOWN_FEATURES`: how like a candidate are its query's known answers, and the query entity's neighbours."""
    table = np.zeros(len(candidates.entities), KNOWN_FEATURES)
    _like_known(adjacency, sources, answers, candidates, vectors, table)
    return table


@vectorised
def _like_known(
    adjacency: Adjacency, sources: Ints, answers: Lists, candidates: Lists, vectors: Floats, table: np.ndarray
) -> None:
    for query in range(len(sources)):
        start = answers.starts[query]
        stop = answers.starts[query + 1]
        known = range(start, stop, 1 + (stop - start) // (2 * ANSWERS))
        nearby = around(adjacency, sources[query])
        for row in range(candidates.starts[query], candidates.starts[query + 1]):
            candidate = candidates.entities[row]
            features = table[row]
            count = 0
            for position in known:
                similarity = _cosine(vectors, candidate, answers.entities[position])
                features["answers_best"] = max(features["answers_best"], similarity) if count else similarity
                features["answers_mean"] += similarity
                count += 1
            features["answers_mean"] /= max(1, count)
            count = 0
            for member in nearby:
                neighbour = np.int64(adjacency.members[member])
                similarity = np.float32(0) if neighbour == candidate else _cosine(vectors, candidate, neighbour)
                features["nearby_best"] = max(features["nearby_best"], similarity) if count else similarity
                features["nearby_mean"] += similarity
                count += 1
            features["nearby_mean"] /= max(1, count)


@vectorised
def _cosine(vectors: Floats, one: int, other: int) -> np.float32:
    """Of two rows that have length 1."""
    total = np.float32(0)
    for k in range(vectors.shape[1]):
        total += vectors[one, k] * vectors[other, k]
    return total


def partner_evidence(
    adjacency: Adjacency, sources: Ints, inverse: int, candidates: Lists, to_source: Floats
) -> np.ndarray:
    """`PARTNER_FEATURES`: how like the source are those that a candidate already answers, and all its neighbours."""
    table = np.zeros(len(candidates.entities), PARTNER_FEATURES)
    votes = np.multiply(to_source, np.float32(SHARPNESS))
    _like_partners(adjacency, sources, inverse, candidates, to_source, np.exp(votes, out=votes), table)
    table["partners_votes"] = np.log1p(table["partners_votes"]) / SHARPNESS
    return table


@kernel
def _like_partners(
    adjacency: Adjacency,
    sources: Ints,
    inverse: int,
    candidates: Lists,
    to_source: Floats,
    votes_of: Floats,
    table: np.ndarray,
) -> None:
    for query in range(len(sources)):
        for row in range(candidates.starts[query], candidates.starts[query + 1]):
            features = table[row]
            group = group_of(adjacency, candidates.entities[row], inverse)
            if group >= 0:
                best = np.float32(-1)
                total = np.float32(0)
                votes = np.float32(0)
                count = 0
                for member in spaced(adjacency.first[group], adjacency.first[group + 1], MEMBERS):
                    partner = np.uint32(adjacency.members[member])
                    best = max(best, to_source[query, partner])
                    total += to_source[query, partner]
                    votes += votes_of[query, partner]
                    count += 1
                features["partners_best"] = best
                features["partners_mean"] = total / count
                features["partners_votes"] = votes
            best = np.float32(0)
            total = np.float32(0)
            count = 0
            for member in around(adjacency, candidates.entities[row]):
                neighbour = np.uint32(adjacency.members[member])
                if neighbour != sources[query]:
                    best = max(best, to_source[query, neighbour])
                    total += to_source[query, neighbour]
                    count += 1
            features["around_best"] = best
            features["around_mean"] = total / max(1, count)


@kernel
def around(adjacency: Adjacency, entity: int) -> range:
    """Positions in `adjacency.members` of some of an entity's neighbours in train."""
    start = adjacency.groups[entity]
    stop = adjacency.groups[entity + 1]
    while stop > start and adjacency.step[stop - 1] >= adjacency.real:
        stop -= 1
    return spaced(adjacency.first[start], adjacency.first[stop], ANSWERS)
