"""Evaluation, tuning and text scoring."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
lazy from sentence_transformers import CrossEncoder

from benchmarks import peers
from benchmarks.timing import Row, seconds
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import filtered_ranks
from kgcore.models.registry import MODELS
from kgcore.rerank.margins import rank_margins
from kgcore.rerank.reranker import Reranker
from kgcore.rerank.tuning import POOL, tune
from kgcore.signals.scores import QueryScores
from kgcore.signals.text import TextSignal, encoder
from kgcore.workspace.workspace import Workspace

TEXT_ROWS = 200


def evaluation(workspace: Workspace) -> Iterator[Row]:
    graph, vectors = workspace.graph, workspace.model().reranker.base.embeddings
    rows, known, width = graph.directed(graph.test), FilterIndex.up_to(graph, "test"), vectors.entities.shape[1]
    queries = vectors.entities[np.unique(rows[:, :2], axis=0)[:, 0]]
    bare = seconds(
        lambda: [(part @ vectors.entities.T).shape for part in np.array_split(queries, len(queries) // 512)], 2
    )
    for name in ("complex", "transe"):
        ours = seconds(partial(filtered_ranks, replace(vectors, function=MODELS[name]).scores, rows, known), 2)
        work = f"Filtered evaluation, {MODELS[name].title}"
        for peer, timed in {"PyKEEN": peers.pykeen_evaluation, "TorchKGE": peers.torchkge_evaluation}.items():
            yield Row(
                work, ours, peer, min(timed(graph, name, width, batch) for batch in (1, 8, 32)), "peer timed on a slice"
            )
        yield Row(work, ours, "bare product", bare, "of the distinct queries")


def tuning(workspace: Workspace) -> Iterator[Row]:
    graph, full = workspace.graph, workspace.model().reranker
    reranker, rows = Reranker(full.base, {"prototypes": full.signals["prototypes"]}), graph.directed(graph.valid)
    plain = seconds(lambda: filtered_ranks(full.base.embeddings.scores, rows, full.known("valid")), 2)
    tuned = seconds(lambda: tune(graph, rows, list(rank_margins(reranker, rows, "valid", POOL)), ["prototypes"]))
    yield Row("Tune all prototype weights", tuned, "one evaluation", plain)


def text(workspace: Workspace) -> Iterator[Row]:
    """On the demo, whose adapter ships with the project. Both read the top 10 of the same rows, with no cache."""
    model = Workspace("demo").model().method("text")
    signal, rows = (
        model.reranker.signals["text"],
        np.random.default_rng(0).permutation(model.results("test").rows)[:TEXT_ROWS],
    )
    assert isinstance(signal, TextSignal)
    batch = [model.score_query(entity, relation, "test", answer) for entity, relation, answer in rows.tolist()]
    lists = [scored.signal_scores["lambda"].given(answer) for scored, answer in zip(batch, rows[:, 2], strict=True)]
    pairs = [
        signal.pair(row[0], row[1], int(c))
        for row, own in zip(rows.tolist(), lists, strict=True)
        for c in np.asarray(own.entities)
    ]
    how = signal.settings.encoder, signal.revision, signal.fingerprint, signal.artifact("adapter")
    with tempfile.TemporaryDirectory() as folder:
        for part in encoder.with_adapter(how[0], how[1], how[3]):
            part.save_pretrained(folder)
        theirs = CrossEncoder(folder, device="cpu")
    found: dict[str, np.ndarray] = {}

    def read_ours() -> None:
        distinct = list(dict.fromkeys(pairs))
        scores = dict(zip(distinct, encoder.probabilities(*how, distinct, "cpu", "auto"), strict=True))
        found["ours"] = np.array([scores[pair] for pair in pairs])

    def read_theirs(batch: int) -> None:
        found["theirs"] = 1 / (
            1 + np.exp(-theirs.predict(pairs, batch_size=batch, activation_fn=lambda logits: logits))
        )

    def hits(scores: np.ndarray) -> float:
        right = 0
        for scored, own, values, answer in zip(batch, lists, scores.reshape(len(rows), -1), rows[:, 2], strict=True):
            read = QueryScores(
                scored.query,
                scored.base,
                scored.signal_scores | {"lambda": replace(own, values=values * np.float32(model.entry.unit))},
            )
            right += model.predict(read, model.tuned).order(1)[0] == answer
        return right / len(rows)

    encoder.probabilities(*how, pairs[:8], "cpu", "auto")
    ours, baseline = seconds(read_ours), min(seconds(partial(read_theirs, batch)) for batch in (32, 128))
    note = f"{len(pairs):,} pairs; Hits@1 {hits(found['ours']):.3f} and {hits(found['theirs']):.3f}"
    yield Row("Cross-encoder on the top 10", ours, "CrossEncoder.predict", baseline, note)
