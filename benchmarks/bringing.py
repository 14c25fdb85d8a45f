"""Bringing another model's lists, against one of our own evaluations with signals. Both in CPU seconds."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

import kgcore
from benchmarks.timing import Row
from kgcore.metrics.ranks import query_batches
from kgcore.rerank.queries import held_out_queries
from kgcore.rerank.weights import ZERO
from kgcore.workspace.workspace import Workspace

TOP = 100


def cpu_seconds(work: Callable[[], Any]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def write_lists(workspace: Workspace, path: Path) -> int:
    """The first model's best candidates outside train, for every held-out query. Returns the number of rows."""
    base = workspace.model().reranker.base
    graph = base.graph
    rows, values = [], []
    for batch in query_batches(held_out_queries(graph), len(graph.entities)):
        scores = base.scores(batch.entities, batch.relations)
        scores[base.train.pairs(batch.entities, batch.relations)] = -np.inf
        best = np.argpartition(scores, -TOP, axis=1)[:, -TOP:]
        rows.append(np.column_stack([batch.entities.repeat(TOP), batch.relations.repeat(TOP), best.ravel()]))
        values.append(np.take_along_axis(scores, best, 1).ravel())
    directed = np.concatenate(rows)
    heads, relations, tails = graph.triples(directed).T
    entity_ids = pa.array(graph.entities.ids)
    table = {
        "head": entity_ids.take(heads),
        "relation": pa.array(graph.relations.ids).take(relations),
        "tail": entity_ids.take(tails),
        "asked": pa.array(["tail", "head"]).take(graph.asks_head(directed[:, 1]).astype(int)),
        "score": np.concatenate(values),
    }
    csv.write_csv(pa.table(table), path)
    return len(directed)


def _evaluate(folder: Path) -> None:
    """What `evaluate` does for weights that the build did not save: open, and rank every test query with signals."""
    model = Workspace(folder).model()
    model.reranker.ranks(model.graph.evaluation_rows("test"), "test", [ZERO, model.tuned])


def _compared(workspace: Workspace, work: str, signals: Sequence[str] | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(workspace.store.folder, Path(scratch) / "workspace")
        path = Path(scratch) / "lists.csv"
        note = f"{write_lists(workspace, path):,} rows, {path.stat().st_size / 1e6:.0f} MB of CSV"
        evaluation = cpu_seconds(lambda: _evaluate(folder))
        ours = cpu_seconds(lambda: kgcore.bring_scores(folder, folder, path, signals=signals))
        figures = kgcore.open(folder, "lists").evaluate()["mrr"]
    note += f"; MRR {figures['base']:.3f}" + f", reranked {figures['reranked']:.3f}" * (signals is None)
    yield Row(work, ours, "one evaluation with signals", evaluation, note, "CPU s")


def bringing(workspace: Workspace) -> Iterator[Row]:
    """From the file to a published model: reading, the checks for leaks, saving, and the ranks of valid and test."""
    return _compared(workspace, f"Bring the top {TOP} of every held-out query", [])


def reranking(workspace: Workspace) -> Iterator[Row]:
    """The same, and then fitting, tuning and measuring the default signals on those lists."""
    return _compared(workspace, f"Bring the top {TOP} and fit its signals", None)
