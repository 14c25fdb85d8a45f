"""What a score function is, and the few array operations that NumPy and torch spell differently.

Each function is written once and runs on both: torch to train, NumPy to predict without waiting for torch to load.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
lazy import torch

Array = Any
"""A NumPy array or a torch tensor."""


def library(x: Array) -> Any:
    if isinstance(x, np.ndarray):
        return np
    return torch


def dot(queries: Array, candidates: Array) -> Array:
    """[…, B, D] and […, C, D] → […, B, C], in the candidates' precision."""
    return (queries if isinstance(queries, np.ndarray) else queries.to(candidates.dtype)) @ candidates.mT


def rows_of(table: Array, index: Array) -> Array:
    """`table[index]`, whose gradient in torch would add up in another order on each run."""
    return table[index] if isinstance(table, np.ndarray) else table.index_select(0, index)


def squares(x: Array) -> Array:
    """The squared length of each row."""
    return library(x).linalg.vecdot(x, x)


def closeness(queries: Array, candidates: Array) -> Array:
    """−‖q − c‖² for every pair, as one matrix product."""
    scores = dot(2 * queries, candidates)
    scores -= squares(candidates)[..., None, :]
    scores -= squares(queries)[..., None]
    return scores


def rectified(x: Array) -> Array:
    """max(x, 0). It may overwrite `x`."""
    return np.maximum(x, 0, out=x) if isinstance(x, np.ndarray) else x.relu()


def log_sigmoid(x: Array) -> Array:
    if isinstance(x, np.ndarray):
        return np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x)))
    return library(x).nn.functional.logsigmoid(x)


def halves(x: Array) -> tuple[Array, Array]:
    middle = x.shape[-1] // 2
    return x[..., :middle], x[..., middle:]


def join(*parts: Array) -> Array:
    return library(parts[0]).concatenate(parts, axis=-1)


class ScoreFunction(ABC):
    """f(entity, relation, candidate), higher being better. It holds no weights."""

    title: ClassVar[str]
    formula: ClassVar[str]
    """LaTeX, for the pages."""
    family: ClassVar[str]
    """Which recipe settings suit it: "product", "distance" or "typed"."""

    def widths(self, dimensions: int) -> tuple[int, int]:
        """How many real numbers an entity and a relation take."""
        return dimensions, dimensions

    @abstractmethod
    def scores(self, entities: Array, relations: Array, candidates: Array) -> Array:
        """Queries […, B, ·] against candidates […, C, ·] → […, B, C]."""

    @abstractmethod
    def reverse(self, relations: Array) -> Array:
        """The r′ for which f(t, r′, h) = f(h, r, t). It asks for heads where no reciprocal relation is learned."""

    def similarity(self, entities: Array, others: Array) -> Array:
        """How alike two sets of entity vectors are, for the α and β terms: [B, C]."""
        return closeness(entities, others) if self.family == "distance" else dot(entities, others)

    def moduli(self, vectors: Array) -> Array:
        """The size of each factor, for the N3 penalty, in the shape of `vectors`."""
        return abs(vectors)

    def relation_query(self, heads: Array, tails: Array) -> Array | None:
        """The q for which f(h, r, t) = q · r, where f is linear in r. It lets training predict the relation too."""
        return None
