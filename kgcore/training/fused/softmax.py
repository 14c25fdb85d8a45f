"""A whole step of the softmax loss with N3 and Adagrad, for DistMult and ComplEx.

torch does the matrix products. All between them, which would be some eighty passes over small arrays, is two loops.
"""

import numpy as np
import torch
from torch import Tensor

from kgcore.compiled import vectorised
from kgcore.data.graph import Floats, Ints
from kgcore.models.complex import ComplEx
from kgcore.models.function import ScoreFunction
from kgcore.training.batches import Batch
from kgcore.training.losses import softmax_gradient
from kgcore.training.settings import TrainingConfig
from kgcore.training.workers import all_reduce, shard

Rows = tuple[Floats, Ints]
"""A table, and one of its rows for each row of the batch."""


class SoftmaxStep:
    def __init__(self, function: ScoreFunction, settings: TrainingConfig, dtype: torch.dtype) -> None:
        self.is_complex = isinstance(function, ComplEx)
        self.settings = settings
        self.dtype = dtype

    def step(self, state: dict[str, Tensor], batch: Batch, learning_rate: float) -> None:
        table = state["entities"]
        touched = np.arange(len(table)) if batch.touched is None else batch.touched
        block = table if batch.touched is None else table.index_select(0, torch.as_tensor(touched))
        gradients = self._gradients(batch, block, state["relations"])
        all_reduce(*gradients)
        moved = {"entities": touched, "relations": np.arange(len(state["relations"]))}
        uses = batch.uses(len(block), len(state["relations"]))
        for (name, rows), gradient, own_uses in zip(moved.items(), gradients, uses, strict=True):
            penalties = (3 * self.settings.n3 * own_uses).astype(np.float32)
            tables = state[name].numpy(), state[f"{name}.square"].numpy()
            _adagrad(*tables, rows, gradient.numpy(), penalties, np.float32(learning_rate), self.is_complex)

    def _add(self, target: Rows, left: Rows, right: Rows, *, conjugated: bool = False) -> None:
        _add_products(*target, *left, *right, self.is_complex, np.float32(-1 if conjugated else 1))

    def _product(self, left: Rows, right: Rows, *, conjugated: bool = False) -> Tensor:
        product = torch.zeros(len(left[1]), left[0].shape[1])
        self._add(_all_rows(product), left, right, conjugated=conjugated)
        return product.to(self.dtype)

    def _gradients(self, batch: Batch, block: Tensor, relations: Tensor) -> tuple[Tensor, Tensor]:
        """Of the loss on this worker's rows, by the touched entities and by the directed relations."""
        rows = shard()
        own = batch.entities[rows].copy()
        asked = batch.relations[rows].copy()
        head = block.numpy(), own
        relation = relations.numpy(), asked
        candidates = block.to(self.dtype)
        queries = self._product(head, relation)
        by_logits = softmax_gradient(queries @ candidates.T, batch, rows)
        by_queries = _all_rows(by_logits @ candidates)
        by_block = (by_logits.T @ queries).float()
        by_relations = torch.zeros_like(relations)
        self._add((by_block.numpy(), own), by_queries, relation, conjugated=True)
        self._add((by_relations.numpy(), asked), by_queries, head, conjugated=True)
        if self.settings.relation_loss:
            # One answer, drawn anew each epoch, stands for its row.
            first = batch.answers[np.cumsum(batch.sizes) - batch.sizes][rows].copy()
            tail = block.numpy(), first
            pairs = self._product(tail, head, conjugated=True)
            choices = relations.to(self.dtype)
            by_guesses = (pairs @ choices.T).softmax(-1, dtype=torch.float32)
            by_guesses.numpy()[np.arange(len(asked)), asked] -= 1
            by_guesses *= torch.as_tensor(self.settings.relation_loss * batch.sizes[rows, None], dtype=torch.float32)
            by_guesses = by_guesses.to(self.dtype)
            by_relations += by_guesses.T @ pairs
            by_pairs = _all_rows(by_guesses @ choices)
            self._add((by_block.numpy(), first), by_pairs, head)
            self._add((by_block.numpy(), own), tail, by_pairs, conjugated=True)
        return by_block, by_relations


def _all_rows(vectors: Tensor) -> Rows:
    return vectors.float().numpy(), np.arange(len(vectors))


@vectorised
def _add_products(
    target: Floats,
    target_rows: Ints,
    left: Floats,
    left_rows: Ints,
    right: Floats,
    right_rows: Ints,
    is_complex: bool,
    sign: np.float32,
) -> None:
    """Row by row, target += left ⊙ right. A `sign` of −1 conjugates the right."""
    half = np.uint64(target.shape[1] // 2)
    for row in range(len(target_rows)):
        into = target[target_rows[row]]
        one = left[left_rows[row]]
        other = right[right_rows[row]]
        if is_complex:
            for k in range(half):
                into[k] += one[k] * other[k] - sign * one[half + k] * other[half + k]
            for k in range(half):
                into[half + k] += sign * one[k] * other[half + k] + one[half + k] * other[k]
        else:
            for k in range(len(into)):
                into[k] += one[k] * other[k]


@vectorised
def _adagrad(
    table: Floats, squares: Floats, rows: Ints, gradients: Floats, penalties: Floats, rate: np.float32, is_complex: bool
) -> None:
    """Add N3's gradient, with each row's weight, to the given rows' `gradients`, and move those rows."""
    half = np.uint64(table.shape[1] // 2)
    for row in range(len(rows)):
        vector = table[rows[row]]
        square = squares[rows[row]]
        gradient = gradients[row]
        penalty = penalties[row]
        if penalty and is_complex:
            for k in range(half):
                pull = penalty * np.sqrt(vector[k] * vector[k] + vector[half + k] * vector[half + k])
                gradient[k] += pull * vector[k]
                gradient[half + k] += pull * vector[half + k]
        elif penalty:
            for k in range(len(vector)):
                gradient[k] += penalty * abs(vector[k]) * vector[k]
        for k in range(len(vector)):
            square[k] += gradient[k] * gradient[k]
            vector[k] -= rate * gradient[k] / (np.sqrt(square[k]) + np.float32(1e-10))
