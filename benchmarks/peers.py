"""PyKEEN and TorchKGE at work on a slice of a graph. Times are scaled to the whole."""

from typing import Any

import numpy as np
import torch
lazy from pykeen.evaluation import RankBasedEvaluator
lazy from pykeen.models import ComplEx, TransE
lazy from pykeen.training import LCWATrainingLoop, SLCWATrainingLoop
lazy from pykeen.triples import CoreTriplesFactory
lazy from torchkge import KnowledgeGraph
lazy from torchkge.evaluation import LinkPredictionEvaluator
lazy from torchkge.models import ComplExModel, TransEModel
lazy from torchkge.utils import LogisticLoss

from benchmarks.timing import seconds
from kgcore.data.graph import Graph, Ints

EVALUATED = 96


def _factory(graph: Graph, facts: Ints) -> Any:
    return CoreTriplesFactory(torch.tensor(facts), len(graph.entities), len(graph.relations))


def _pykeen_model(graph: Graph, name: str, dimensions: int, **options: Any) -> Any:
    shared = {"triples_factory": _factory(graph, graph.train), "random_seed": 0, **options}
    if name == "complex":
        return ComplEx(embedding_dim=dimensions // 2, regularizer=None, **shared)
    return TransE(embedding_dim=dimensions, scoring_fct_norm=2, **shared)


def pykeen_epoch(graph: Graph, dimensions: int, mode: str, batch: int) -> float:
    softmax = mode == "lcwa"
    model = _pykeen_model(graph, "complex", dimensions, **({"loss": "crossentropy"} if softmax else {}))
    part = np.random.default_rng(0).permutation(graph.train)[: 192 if softmax else 49_152]
    loop = (LCWATrainingLoop if softmax else SLCWATrainingLoop)(
        model=model, triples_factory=_factory(graph, part), optimizer="adagrad", automatic_memory_optimization=False
    )
    taken = seconds(
        lambda: loop.train(_factory(graph, part), num_epochs=1, batch_size=batch, use_tqdm=False, pin_memory=False)
    )
    # With a softmax, PyKEEN's row is a distinct query, and it needs both directions as we do.
    rows, whole = (len(np.unique(facts[:, :2], axis=0)) for facts in (part, graph.directed(graph.train)))
    return taken * (whole / rows if softmax else len(graph.train) / len(part))


def pykeen_evaluation(graph: Graph, name: str, dimensions: int, batch: int) -> float:
    model, known = (
        _pykeen_model(graph, name, dimensions),
        [torch.tensor(graph.facts(s)) for s in ("train", "valid", "test")],
    )

    def evaluate(count: int) -> float:
        facts = torch.tensor(graph.test[:count])
        return seconds(
            lambda: RankBasedEvaluator().evaluate(
                model, facts, batch_size=batch, additional_filter_triples=known, use_tqdm=False
            )
        )

    # The difference of two slices leaves out the set-up, which a whole run pays only once.
    evaluate(batch)
    return (evaluate(batch + EVALUATED) - evaluate(batch)) * len(graph.test) / EVALUATED


def _torchkge(graph: Graph, name: str, dimensions: int) -> Any:
    sizes = len(graph.entities), len(graph.relations)
    return ComplExModel(dimensions // 2, *sizes) if name == "complex" else TransEModel(dimensions, *sizes, "L2")


def torchkge_epoch(graph: Graph, dimensions: int, batch: int) -> float:
    model, loss = _torchkge(graph, "complex", dimensions), LogisticLoss()
    optimizer, part = (
        torch.optim.Adagrad(model.parameters()),
        torch.tensor(np.random.default_rng(0).permutation(graph.train)[:49_152]),
    )

    def run() -> None:
        for heads, relations, tails in (rows.T for rows in part.split(batch)):
            optimizer.zero_grad()
            loss(*model(heads, tails, relations, heads, torch.randint(len(graph.entities), tails.shape))).backward()
            optimizer.step()

    return seconds(run) * len(graph.train) / len(part)


def torchkge_evaluation(graph: Graph, name: str, dimensions: int, batch: int) -> float:
    facts = dict(zip(("heads", "relations", "tails"), torch.tensor(graph.test[:EVALUATED]).T, strict=True))
    part = KnowledgeGraph(kg=facts, ent2ix=graph.entities.position, rel2ix=graph.relations.position)
    evaluator = LinkPredictionEvaluator(_torchkge(graph, name, dimensions), part)
    with torch.no_grad():
        return seconds(lambda: evaluator.evaluate(batch, verbose=False)) * len(graph.test) / EVALUATED
