"""TransE (Bordes et al. 2013): minus the distance from h + r to t, under three norms."""

import numpy as np
lazy import torch

from kgcore.models.function import Array, ScoreFunction, closeness, library


class TransE(ScoreFunction):
    """Squared L2: equation 1 of the text paper."""

    title = "TransE"
    formula = r"-\lVert h + r - t \rVert_2^2"
    family = "distance"

    def scores(self, entities: Array, relations: Array, candidates: Array) -> Array:
        return closeness(entities + relations, candidates)

    def reverse(self, relations: Array) -> Array:
        return -relations


class TransEL2(TransE):
    title = "TransE (L2)"
    formula = r"-\lVert h + r - t \rVert_2"

    def scores(self, entities: Array, relations: Array, candidates: Array) -> Array:
        squared = -super().scores(entities, relations, candidates)
        # Rounding can leave a square just below zero, and the root has no slope at zero.
        return -library(squared).sqrt(squared.clip(min=1e-12))


class TransEL1(TransE):
    """No matrix product gives L1 distances, so this one is many times slower than the others."""

    title = "TransE (L1)"
    formula = r"-\lVert h + r - t \rVert_1"

    def scores(self, entities: Array, relations: Array, candidates: Array) -> Array:
        queries = entities + relations
        if isinstance(queries, np.ndarray):
            return -torch.cdist(torch.tensor(queries), torch.tensor(candidates), p=1).numpy()
        return -torch.cdist(queries, candidates.to(queries.dtype), p=1)
