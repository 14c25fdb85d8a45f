"""Scorers that learn nothing. A model that cannot beat them has learned nothing either."""

import numpy as np
lazy from scipy.sparse import csr_array

from kgcore.data.graph import Floats, Graph, Ints, Mask, Split
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import Ranks, Scorer, filtered_ranks

# Raising similarities to a power lets a few close neighbours outvote many distant ones. Chosen on validation facts.
VOTE_POWER = 3


def popularity(graph: Graph) -> Scorer:
    """How often the candidate answers this relation in train, whoever asks."""
    train = FilterIndex.up_to(graph, "train")

    def scores(entities: Ints, relations: Ints) -> Floats:
        distinct, row = np.unique(relations, return_inverse=True)
        return np.array([np.bincount(train.of_relation(r), minlength=train.stride) for r in distinct], np.float32)[row]

    return scores


def shared_neighbours(graph: Graph) -> Scorer:
    """How many training neighbours the candidate shares with the query's entity, whatever the relation."""
    linked = graph.adjacency()

    def scores(entities: Ints, relations: Ints) -> Floats:
        shared = (linked[entities] @ linked).toarray()
        shared[np.arange(len(entities)), entities] = 0
        return shared

    return scores


def nearest_neighbours(graph: Graph) -> Scorer:
    """Entities that resemble the query's vote for their own answers to its relation.

    An entity is the set of its (directed relation, answer) links, each weighted by its inverse document frequency.
    Similarity is the cosine.
    """
    count = len(graph.entities)
    rows = graph.directed(graph.train)
    owners = rows[:, 0]
    links, link_of_row, holders = np.unique(rows[:, 1] * count + rows[:, 2], return_inverse=True, return_counts=True)
    rarity = np.log(count / holders)[link_of_row]
    lengths = np.sqrt(np.bincount(owners, rarity**2)).clip(min=1e-9)
    profiles = csr_array((rarity / lengths[owners], (owners, link_of_row)), (count, len(links)), np.float32)
    by_link = profiles.T.tocsr()
    voters = csr_array((np.ones(len(rows), np.float32), (link_of_row, owners)), (len(links), count))

    def scores(entities: Ints, relations: Ints) -> Floats:
        similarity = (profiles[entities] @ by_link).toarray() ** VOTE_POWER
        votes = np.zeros((len(entities), count), np.float32)
        for relation in np.unique(relations):
            asking = np.flatnonzero(relations == relation)
            own = slice(*links.searchsorted([relation * count, (relation + 1) * count]))
            votes[np.ix_(asking, links[own] % count)] = (voters[own] @ similarity[asking].T).T
        return votes

    return scores


BASELINES = {"Popularity": popularity, "Shared neighbours": shared_neighbours, "Nearest neighbours": nearest_neighbours}


def baseline_ranks(graph: Graph, name: str, rows: Ints, split: Split, allowed: Mask | None = None) -> Ranks:
    """Filtered as a model's ranks on that split are."""
    scorer = BASELINES[name](graph)

    def scores(entities: Ints, relations: Ints) -> Floats:
        found = scorer(entities, relations)
        return found if allowed is None else np.where(allowed, found, np.float32(-np.inf))

    return filtered_ranks(scores, rows, FilterIndex.up_to(graph, split))
