"""Training, against the plain loop and against PyKEEN and TorchKGE."""

import time
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import torch

from benchmarks import peers
from benchmarks.timing import Row, seconds
from kgcore.data.graph import Graph
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import filtered_ranks
from kgcore.models.embeddings import Embeddings
from kgcore.models.registry import MODELS
from kgcore.training import recipes
from kgcore.training.batches import Batches
from kgcore.training.hardware import product_dtype
from kgcore.training.trainer import EmbeddingTrainer
from kgcore.workspace.workspace import Workspace

GOAL = 0.33
CHECKS_AN_EPOCH = 6
COMPLEX = MODELS["complex"]
Run = Iterator[Callable[[], Embeddings]]


def _plain(graph: Graph) -> Run:
    """fp32, one row for each fact and direction, a full softmax, 200 real dimensions, batch 500 and N3 0.05."""
    torch.manual_seed(0)
    entities, relations = (
        torch.nn.Parameter(1e-3 * torch.randn(n, 200)) for n in (len(graph.entities), graph.directed_count)
    )
    optimizer, rows = torch.optim.Adagrad([entities, relations], lr=0.1), torch.tensor(graph.directed(graph.train))
    for _ in range(30):
        for part in rows[torch.randperm(len(rows))].chunk(CHECKS_AN_EPOCH):
            for batch in part.split(500):
                factors = entities[batch[:, 0]], relations[batch[:, 1]], entities[batch[:, 2]]
                n3 = sum((torch.hypot(*factor.chunk(2, -1)) ** 3).sum() for factor in factors) / len(batch)
                loss = (
                    torch.nn.functional.cross_entropy(COMPLEX.scores(*factors[:2], entities), batch[:, 2]) + 0.05 * n3
                )
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            yield lambda: Embeddings(COMPLEX, entities.detach().numpy().copy(), relations.detach().numpy().copy())


def _ours(graph: Graph, precision: str) -> Run:
    """The default recipe's own schedule, looked at as often."""
    settings = recipes.training(graph, COMPLEX, "fast").model_copy(update={"precision": precision})
    tables, batches = EmbeddingTrainer(graph, COMPLEX, settings, 0, "cpu"), Batches(graph, settings)
    for epoch in range(settings.epochs):
        for index, batch in enumerate(batches.epoch(np.random.default_rng(epoch)), 1):
            tables.step(batch, settings.rate_at(epoch + index / len(batches)))
            if index * CHECKS_AN_EPOCH % len(batches) < CHECKS_AN_EPOCH:
                yield tables.embeddings


def _until_goal(graph: Graph, run: Run) -> float:
    """Training time alone. The goal is on a sample of validation rows, filtered by all splits as is usual."""
    rows, spent = np.random.default_rng(0).permutation(graph.directed(graph.valid))[:10_000], 0.0
    started = time.perf_counter()
    for model in run:
        spent += time.perf_counter() - started
        if (1 / filtered_ranks(model().scores, rows, FilterIndex.up_to(graph, "test"))).mean() >= GOAL:
            return spent
        started = time.perf_counter()
    return float("inf")


def _precisions() -> list[str]:
    return ["fp32", *(["bf16"] if product_dtype("cpu") == torch.bfloat16 else [])]


def to_goal(workspace: Workspace) -> Iterator[Row]:
    plain = _until_goal(workspace.graph, _plain(workspace.graph))
    for precision in _precisions():
        yield Row(
            f"Train to validation MRR {GOAL}, {precision}",
            _until_goal(workspace.graph, _ours(workspace.graph, precision)),
            "plain loop",
            plain,
        )


def epoch(workspace: Workspace) -> Iterator[Row]:
    graph = workspace.graph
    dimensions = recipes.training(graph, COMPLEX, "fast").dimensions
    theirs = {
        "PyKEEN, softmax": min(peers.pykeen_epoch(graph, dimensions, "lcwa", batch) for batch in (8, 64)),
        "PyKEEN, 1 negative": min(peers.pykeen_epoch(graph, dimensions, "slcwa", batch) for batch in (2048, 8192)),
        "TorchKGE, 1 negative": min(peers.torchkge_epoch(graph, dimensions, batch) for batch in (2048, 8192)),
    }
    for precision in _precisions():
        ours = seconds(lambda precision=precision: list(islice(_ours(graph, precision), CHECKS_AN_EPOCH)))  # type: ignore[misc]
        for name, time_taken in theirs.items():
            yield Row(f"One epoch, {precision}", ours, name, time_taken, "peer timed on a slice")
