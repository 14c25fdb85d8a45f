"""The vectors being trained, and one step of their optimiser."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from kgcore.data.graph import Graph
from kgcore.models.embeddings import Embeddings
from kgcore.models.function import ScoreFunction
from kgcore.training import fused
from kgcore.training.batches import Batch
from kgcore.training.hardware import product_dtype, repeatable
from kgcore.training.losses import LOSSES, Forward
from kgcore.training.settings import TrainingConfig
from kgcore.training.workers import all_reduce, shard
lazy from kgcore.training.fused.softmax import SoftmaxStep


class EmbeddingTrainer:
    """`state` holds every tensor that a checkpoint needs: the two tables and the optimiser's moments."""

    def __init__(self, graph: Graph, function: ScoreFunction, settings: TrainingConfig, seed: int, device: str) -> None:
        self.function = function
        self.settings = settings
        self.device = device
        self.dtype = product_dtype(device, settings.precision) if settings.loss == "softmax" else torch.float32
        self.is_fused = fused.covers(function, settings, device)
        self.is_fused_softmax = fused.covers_softmax(function, settings, device)
        random = torch.Generator().manual_seed(seed)
        counts = len(graph.entities), len(graph.relations) * (2 if settings.reciprocal else 1)
        self.state = {"steps": torch.zeros(())}
        for name, count, width in zip(
            ("entities", "relations"), counts, function.widths(settings.dimensions), strict=True
        ):
            table = self.state[name] = self._initial(torch.empty(count, width), random).to(device)
            if settings.optimizer == "adam":
                self.state[f"{name}.mean"] = torch.zeros_like(table)
                self.state[f"{name}.square"] = torch.zeros_like(table)
            else:
                self.state[f"{name}.square"] = torch.zeros_like(table)
        self.end_epoch()

    def _initial(self, table: Tensor, random: torch.Generator) -> Tensor:
        scale = self.settings.init_scale
        if self.settings.init == "xavier":
            return torch.nn.init.xavier_uniform_(table, generator=random)
        if self.settings.init == "uniform":
            return table.uniform_(-scale, scale, generator=random)
        return table.normal_(0, scale, generator=random)

    def continue_from(self, start: Embeddings, epoch: Iterable[Batch]) -> None:
        """Take its vectors, and let the optimiser see an epoch without moving them.

        An optimiser that has seen no gradient takes full steps, which would wipe out what was learned.
        """
        for name, vectors in (("entities", start.entities), ("relations", start.relations)):
            self.state[name] = torch.tensor(vectors[: len(self.state[name])], device=self.device)
        for batch in epoch:
            self.step(batch, learning_rate=0)

    def _directed(self, relations: Tensor) -> Tensor:
        return relations if self.settings.reciprocal else torch.cat([relations, self.function.reverse(relations)])

    def embeddings(self) -> Embeddings:
        """The present vectors. On a CPU they are a view, which the next step changes."""
        tables = self.state["entities"], self._directed(self.state["relations"])
        return Embeddings(self.function, tables[0].cpu().numpy(), tables[1].cpu().numpy(), self.device)

    def step(self, batch: Batch, learning_rate: float) -> None:
        if self.is_fused_softmax:
            return self._fused_softmax.step(self.state, batch, learning_rate)
        entities = self.state["entities"]
        touched = None if batch.touched is None else torch.as_tensor(batch.touched, device=self.device)
        block = entities if touched is None else entities.index_select(0, touched)
        directed = self._directed(self.state["relations"])
        gradients = self._fused_gradients if self.is_fused else self._autograd_gradients
        with repeatable(self.device):
            block_gradient, relation_gradient = gradients(batch, block, directed)
        all_reduce(block_gradient, relation_gradient)
        if self.settings.n3:
            entity_uses, relation_uses = batch.uses(len(block), len(directed))
            self._add_n3(block_gradient, block, entity_uses)
            self._add_n3(relation_gradient, directed, relation_uses)
        if self.settings.l2:
            entity_uses, relation_uses = batch.uses(len(block), len(directed), with_corruptions=True)
            self._add_l2(block_gradient, block, entity_uses)
            self._add_l2(relation_gradient, directed, relation_uses)
        if not self.settings.reciprocal:
            # `reverse` only swaps coordinates and signs, so it carries the gradient back as well.
            forward, backward = relation_gradient.chunk(2)
            relation_gradient = forward + self.function.reverse(backward)
        if self.settings.clip:
            self._clip(block_gradient, relation_gradient, rows=len(batch.answers))
        self.state["steps"] += 1
        update = self._adam if self.settings.optimizer == "adam" else self._adagrad
        update("entities", touched, block_gradient, learning_rate)
        update("relations", None, relation_gradient, learning_rate)
        return None

    @cached_property
    def _fused_softmax(self) -> SoftmaxStep:
        return SoftmaxStep(self.function, self.settings, self.dtype)

    def _autograd_gradients(self, batch: Batch, block: Tensor, directed: Tensor) -> tuple[Tensor, Tensor]:
        """Of the loss on this worker's rows, by the touched entities and by the directed relations."""
        rows = shard()
        own = torch.as_tensor(batch.entities[rows], device=self.device)
        first = torch.as_tensor(batch.answers[np.cumsum(batch.sizes) - batch.sizes][rows], device=self.device)
        # Separate leaves spare autograd a dense gradient for each look-up.
        queries, answers, directed, candidates = (
            leaf.detach().requires_grad_() for leaf in (block[own], block[first], directed, block.to(self.dtype))
        )
        LOSSES[self.settings.loss](
            Forward(self.function, rows, queries, answers, directed, candidates), batch, self.settings
        )
        assert candidates.grad is not None and queries.grad is not None and directed.grad is not None
        block_gradient = candidates.grad.float().index_add_(0, own, queries.grad)
        if answers.grad is not None:
            block_gradient.index_add_(0, first, answers.grad)
        return block_gradient, directed.grad

    def _fused_gradients(self, batch: Batch, entities: Tensor, directed: Tensor) -> tuple[Tensor, Tensor]:
        entity_gradient = self._entity_gradient.zero_()
        relation_gradient = torch.zeros_like(directed)
        fused.add_gradients(
            self.function,
            self.settings,
            batch,
            rows=shard(),
            tables=(entities.numpy(), directed.numpy()),
            gradients=(entity_gradient.numpy(), relation_gradient.numpy()),
        )
        return entity_gradient, relation_gradient

    @cached_property
    def _entity_gradient(self) -> Tensor:
        """Kept between steps, since fresh memory of this size costs as much as the step."""
        return torch.empty_like(self.state["entities"])

    def _clip(self, *gradients: Tensor, rows: int) -> None:
        """The gradients are of the summed loss, and each fact has two rows."""
        limit = self.settings.clip * rows / 2
        norm = math.sqrt(sum(gradient.view(-1) @ gradient.view(-1) for gradient in gradients))
        if norm > limit:
            for gradient in gradients:
                gradient *= limit / norm

    def _add_n3(self, gradient: Tensor, vectors: Tensor, uses: np.ndarray) -> None:
        """The gradient of n3·Σ|z|³ (Lacroix et al. 2018), once for each fact that uses the vector."""
        weights = torch.as_tensor(3 * self.settings.n3 * uses[:, None], dtype=torch.float32, device=self.device)
        gradient.addcmul_(self.function.moduli(vectors).mul_(weights), vectors)

    def _add_l2(self, gradient: Tensor, vectors: Tensor, uses: np.ndarray) -> None:
        """The gradient of l2·‖v‖², equation 16 of the prototype paper, once for each triple that uses the vector."""
        weights = torch.as_tensor(2 * self.settings.l2 * uses[:, None], dtype=torch.float32, device=self.device)
        gradient.addcmul_(weights, vectors)

    def _adagrad(self, name: str, touched: Tensor | None, gradient: Tensor, learning_rate: float) -> None:
        """Adagrad on the touched vectors only."""
        table = self.state[name]
        square = self.state[f"{name}.square"]
        if touched is None:
            table.addcdiv_(gradient, square.addcmul_(gradient, gradient).sqrt().add_(1e-10), value=-learning_rate)
        else:
            total = square.index_select(0, touched).addcmul_(gradient, gradient)
            square.index_copy_(0, touched, total)
            table.index_add_(0, touched, gradient.div_(total.sqrt_().add_(1e-10)), alpha=-learning_rate)

    def _adam(self, name: str, touched: Tensor | None, gradient: Tensor, learning_rate: float) -> None:
        table = self.state[name]
        if touched is not None:
            gradient = self._entity_gradient.zero_().index_copy_(0, touched, gradient)
        moments = [self.state[f"{name}.mean"]], [self.state[f"{name}.square"]]
        # It counts the step itself, on the table's device.
        steps = (self.state["steps"] - 1).to(table.device)
        adam(
            [table], [gradient], *moments, [], [steps], fused=True,
            amsgrad=False, beta1=0.9, beta2=0.999, eps=1e-8, maximize=False, lr=learning_rate, weight_decay=0,
        )  # fmt: skip

    def end_epoch(self) -> None:
        if self.settings.unit_entities:
            torch.nn.functional.normalize(self.state["entities"], out=self.state["entities"])
