"""The losses. Each adds the gradient of its sum over this worker's rows to the tensors of a `Forward`."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, embedding, softplus

from kgcore.data.graph import spread
from kgcore.models.function import ScoreFunction, dot
from kgcore.training.batches import Batch
from kgcore.training.settings import TrainingConfig


@dataclass(frozen=True, eq=False)
class Forward:
    """The vectors of one step, for the `rows` of the batch that this worker takes."""

    function: ScoreFunction
    rows: slice
    entities: Tensor
    """[rows, ·]"""
    first_answers: Tensor
    """[rows, ·]"""
    relation_table: Tensor
    """[directed relations, ·]"""
    candidates: Tensor
    """[touched, ·], in the precision of the matrix product."""

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.candidates.device)


def softmax_gradient(logits: Tensor, batch: Batch, rows: slice) -> Tensor:
    """Of `softmax_loss` by the [rows, touched] logits, which it overwrites. The loss itself would cost three passes."""

    def tensor(array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=logits.device)

    sizes = batch.sizes[rows]
    row, position = spread((np.cumsum(batch.sizes) - batch.sizes)[rows], sizes)
    width = logits.shape[1]
    right = tensor(row * width + batch.answers[position])
    if batch.log_probability is not None:
        # A sampled entity stands for 1 / probability entities, but a row's own are always there and stand for one.
        own = torch.cat([right, tensor(np.arange(len(sizes)) * width + batch.entities[rows])])
        uncorrected = logits.take(own)
        logits -= tensor(batch.log_probability).to(logits.dtype)
        logits.view(-1)[own] = uncorrected
    gradient = logits.softmax(-1)
    gradient *= tensor(sizes[:, None]).to(gradient.dtype)
    gradient.view(-1)[right] -= 1
    return gradient


def softmax_loss(step: Forward, batch: Batch, settings: TrainingConfig) -> None:
    """−log softmax(answer), summed over each row's answers."""
    relation_ids = step.tensor(batch.relations[step.rows])
    counts = step.tensor(batch.sizes[step.rows])
    logits = step.function.scores(step.entities, embedding(relation_ids, step.relation_table), step.candidates)
    if settings.theta:
        logits = settings.theta * logits.exp()
    logits.backward(softmax_gradient(logits.detach().clone(), batch, step.rows))
    if (
        settings.relation_loss
        and (query := step.function.relation_query(step.entities, step.first_answers)) is not None
    ):
        # One answer, drawn anew each epoch, stands for its row.
        guesses = dot(query, step.relation_table.to(step.candidates.dtype)).float()
        (settings.relation_loss * cross_entropy(guesses, relation_ids, reduction="none") @ counts.float()).backward()


def _true_and_corrupted(step: Forward, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """Scores of each row's fact [rows, 1] and of its corruptions [rows, negatives], and which of those count."""
    assert batch.candidates is not None and batch.false is not None
    others = embedding(step.tensor(batch.candidates[step.rows]), step.candidates)
    relations = embedding(step.tensor(batch.relations[step.rows]), step.relation_table)
    scores = step.function.scores(step.entities[:, None], relations[:, None], others)[:, 0]
    return scores[:, :1], scores[:, 1:], step.tensor(batch.false[step.rows, 1:])


def logistic_loss(step: Forward, batch: Batch, settings: TrainingConfig) -> None:
    """Equations 11 and 12 of the prototype paper. A fact has two rows, so each carries half of its true term."""
    true, corrupted, false = _true_and_corrupted(step, batch)
    (softplus(-true).sum() / 2 + (softplus(corrupted) * false).sum()).backward()


def margin_loss(step: Forward, batch: Batch, settings: TrainingConfig) -> None:
    """Equation 2 of the text paper, with score = −distance."""
    true, corrupted, false = _true_and_corrupted(step, batch)
    ((settings.margin - true + corrupted).relu() * false).sum().backward()


LOSSES = {"softmax": softmax_loss, "logistic": logistic_loss, "margin": margin_loss}
