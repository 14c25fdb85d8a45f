"""The one training loop for every base model and recipe."""

import math
import time
from dataclasses import replace

import numpy as np
import torch

from kgcore.data.graph import Graph
from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import filtered_ranks
from kgcore.metrics.summary import summarise
from kgcore.models.embeddings import Embeddings
from kgcore.models.function import ScoreFunction
from kgcore.progress import Progress, Step, silent
from kgcore.training.batches import Batches
from kgcore.training.checkpoints import Checkpoint
from kgcore.training.settings import CHECK_ROWS, CHECKS, TrainingConfig, ValidationPoint
from kgcore.training.trainer import EmbeddingTrainer
from kgcore.training.workers import leaders_view

# A check has fewer rows where each scores very many entities.
CHECK_SCORES = 200_000_000


def train(
    graph: Graph,
    function: ScoreFunction,
    settings: TrainingConfig,
    seed: int = 0,
    device: str = "cpu",
    checkpoint: Checkpoint | None = None,
    start: Embeddings | None = None,
    progress: Progress = silent,
) -> tuple[Embeddings, list[ValidationPoint]]:
    """The vectors at the best validation check (the last, where there is no validation split), and all the checks.

    Given a `start`, training continues from its vectors.
    """
    checkpoint = checkpoint or Checkpoint()
    trainer = EmbeddingTrainer(graph, function, settings, seed, device)
    batches = Batches(graph, settings)
    known = FilterIndex.up_to(graph, "valid")
    rows = np.random.default_rng(seed).permutation(graph.answerable_rows("valid"))
    rows = rows[: min(CHECK_ROWS, max(200, CHECK_SCORES // len(graph.entities)))]
    done = 0
    spent = 0.0
    checks = []
    best: dict[str, torch.Tensor] = {}
    if checkpoint.found:
        tensors, notes = checkpoint.found
        done = notes["epoch"]
        spent = notes["seconds"]
        checks = [ValidationPoint(**check) for check in notes["checks"]]
        trainer.state = {name: tensors.pop(name).to(old.device) for name, old in trainer.state.items()}
        best = tensors
    elif start is not None:
        trainer.continue_from(start, batches.epoch(np.random.default_rng([seed, 0])))
    started = time.monotonic() - spent
    stage = f"Training {function.title}" + (" on all facts" if start else "")
    every = settings.check_every or math.ceil(settings.epochs / CHECKS)
    for epoch in range(done + 1, settings.epochs + 1):
        for index, batch in enumerate(batches.epoch(np.random.default_rng([seed, epoch]))):
            position = epoch - 1 + index / len(batches)
            trainer.step(batch, settings.rate_at(position))
            progress(Step(stage, position, settings.epochs))
        trainer.end_epoch()
        if not all(trainer.state[name].norm().isfinite() for name in ("entities", "relations")):
            raise UserError(
                f"Training diverged in epoch {epoch}: the vectors are no longer finite. "
                f"Lower the learning rate, for example with --set learning_rate={settings.learning_rate / 10:g}."
            )
        late = leaders_view(0 < settings.minutes * 60 < time.monotonic() - started, device)
        if len(rows) and (epoch % every == 0 or epoch == settings.epochs or late):
            now = trainer.embeddings()
            figures = summarise(filtered_ranks(now.scores, rows, known))
            checks.append(
                ValidationPoint(
                    epoch=epoch, seconds=time.monotonic() - started, mrr=figures["mrr"], hits1=figures["hits@1"]
                )
            )
            progress(Step(stage, epoch, settings.epochs, figures["mrr"]))
            values = [check.mrr if settings.stop_on == "mrr" else check.hits1 for check in checks]
            since_best = int(np.argmax(values[::-1]))
            if since_best == 0:
                best = {"best.entities": torch.tensor(now.entities), "best.relations": torch.tensor(now.relations)}
            if since_best >= settings.patience:
                break
        if late:
            break
        if checkpoint.due:
            notes = {"epoch": epoch, "seconds": time.monotonic() - started, "checks": [c.model_dump() for c in checks]}
            checkpoint.save(trainer.state | best, notes)
    result = trainer.embeddings()
    if best:
        result = replace(result, entities=best["best.entities"].numpy(), relations=best["best.relations"].numpy())
    return result, checks
