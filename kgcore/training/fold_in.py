"""Vectors for a few entities, fitted to their facts with all other vectors frozen."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from kgcore.data.change import Difference
from kgcore.data.graph import Floats, Graph, Ints
from kgcore.metrics.ranks import BATCH_SCORES
from kgcore.models.embeddings import Embeddings
from kgcore.models.function import rows_of

STEPS = 24
# Of a step, as a share of the typical size of a vector's numbers.
RATE = 0.5
RIVALS = 512
# One fact says next to nothing about an entity with more than this many, so it keeps its vector.
HUB = 100


@dataclass(frozen=True)
class Objective:
    """The softmax that the vectors were trained for, or stand in for."""

    temperature: float
    n3: float


def fold_in(embeddings: Embeddings, difference: Difference, objective: Objective, facts: Ints) -> Embeddings:
    """`embeddings` has a starting vector for each new entity, which is fitted to its facts.

    An earlier entity that the changed `facts` name is fitted from nothing twice, to its facts before and after, and
    moves by the difference. So it keeps what only training on the whole graph could teach it.
    """
    before, after = difference.before, difference.after
    new = difference.new_entities
    touched = np.setdiff1d(facts[:, ::2], new)
    touched = touched[before.degrees[touched] <= HUB]
    free = np.concatenate([new, touched])
    rows_after = _rows(after, after.train, free, first_slot=0)
    rows = np.concatenate([rows_after, _rows(after, before.train, touched, first_slot=len(free))])
    if not len(rows):
        return embeddings
    fitted = _fit(embeddings, after, rows, np.concatenate([free, touched]), new_count=len(new), objective=objective)
    entities = embeddings.entities.copy()
    entities[new] = fitted[: len(new)]
    entities[touched] += fitted[len(new) : len(free)] - fitted[len(free) :]
    entities[touched[after.degrees[touched] == 0]] = 0
    return replace(embeddings, entities=entities)


def _rows(graph: Graph, facts: Ints, entities: Ints, first_slot: int) -> Ints:
    """(slot, directed relation, other end) for each fact of the entities. Their slots count up from `first_slot`."""
    slot = np.full(len(graph.entities), -1)
    slot[entities] = first_slot + np.arange(len(entities))
    rows = graph.directed(facts[(slot[facts[:, ::2]] >= 0).any(1)])
    rows[:, 0] = slot[rows[:, 0]]
    return rows[rows[:, 0] >= 0]


def _rivals(graph: Graph, rows: Ints, old_count: int) -> tuple[Ints, Floats]:
    """Earlier entities, drawn with a lean to the relations' usual answers, and the log of how many each stands for."""
    facts = graph.train[np.isin(graph.train[:, 1], graph.undirected(rows[:, 1]))]
    usual = graph.directed(facts)
    usual = usual[np.isin(usual[:, 1], rows[:, 1])]
    weights = 1 / np.bincount(usual[:, 1])[usual[:, 1]]
    popularity = np.bincount(usual[:, 2], weights, len(graph.entities))[:old_count]
    inclusion = (RIVALS * (0.75 * popularity / max(popularity.sum(), 1e-9) + 0.25 / old_count)).clip(max=1)
    inclusion = np.ones(old_count) if old_count <= RIVALS else inclusion
    chosen = np.flatnonzero(np.random.default_rng(0).random(old_count) < inclusion)
    return chosen, -np.log(inclusion[chosen]).astype(np.float32)


def _fit(
    embeddings: Embeddings, graph: Graph, rows: Ints, owners: Ints, *, new_count: int, objective: Objective
) -> Floats:
    """The vector in each slot, the new entities' first. Each fact is asked for from both ends, as in training."""
    function = embeddings.function
    old_count = len(graph.entities) - new_count
    slots, relations, others = rows.T
    inverses = graph.inverse(relations)
    rivals, stands_for = _rivals(graph, rows, old_count)
    forward = torch.tensor(embeddings.relations[relations])
    backward = torch.tensor(embeddings.relations[inverses])
    rival_vectors = torch.tensor(embeddings.entities[rivals])
    frozen_others = torch.tensor(embeddings.entities[others])
    other_is_new = torch.tensor(others >= old_count)[:, None]
    other_slots = torch.tensor((others - old_count).clip(min=0))
    log_counts = torch.tensor(np.where(rivals == others[:, None], -np.inf, stands_for).astype(np.float32))
    backward_total = torch.tensor(_log_totals(embeddings, others, inverses, owners[slots], objective.temperature))

    free = torch.tensor(embeddings.entities[owners])
    free[new_count:] = 0
    free.requires_grad_()
    size = float(np.sqrt(np.square(embeddings.entities[rivals]).mean()))
    optimizer = torch.optim.Adam([free], lr=RATE * size, betas=(0.7, 0.99))
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.05, STEPS)
    own_slots = torch.tensor(slots)
    for _ in range(STEPS):
        own = rows_of(free, own_slots)
        other = torch.where(other_is_new, rows_of(free, other_slots).detach(), frozen_others)
        right = function.scores(own[:, None], forward[:, None], other[:, None])[:, 0, 0] / objective.temperature
        total = (function.scores(own, forward, rival_vectors) / objective.temperature + log_counts).logsumexp(1)
        back = function.scores(other[:, None], backward[:, None], own[:, None])[:, 0, 0] / objective.temperature
        misses = torch.nn.functional.softplus(torch.cat([total - right, backward_total - back])).sum()
        optimizer.zero_grad()
        misses.backward()
        with torch.no_grad():
            assert free.grad is not None
            uses = 2 * torch.bincount(own_slots, minlength=len(free))[:, None]
            free.grad += 3 * objective.n3 * uses * function.moduli(free) * free
        optimizer.step()
        schedule.step()
    # Without a penalty, a few facts would make a vector ever longer.
    longest = np.linalg.norm(embeddings.entities[rivals], axis=1).max()
    return free.detach().renorm(2, 0, float(longest) * 1.5).numpy()


def _log_totals(embeddings: Embeddings, entities: Ints, relations: Ints, left_out: Ints, temperature: float) -> Floats:
    """The log-sum-exp of each query's scores, without one candidate each."""
    totals = np.empty(len(entities), np.float32)
    size = max(1, BATCH_SCORES // len(embeddings.entities))
    for start in range(0, len(entities), size):
        part = slice(start, start + size)
        scores = torch.from_numpy(embeddings.scores(entities[part], relations[part])) / temperature
        scores[torch.arange(len(scores)), left_out[part]] = -torch.inf
        totals[part] = scores.logsumexp(1).numpy()
    return totals
