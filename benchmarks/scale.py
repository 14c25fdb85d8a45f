"""Time and peak memory on a generated graph of a multiple of YAGO3-10's size: `python -m benchmarks.scale 10`."""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
lazy import pyarrow as pa
lazy from pyarrow import csv

from benchmarks.synthetic import synthetic_graph
from kgcore.data.graph import SPLITS
from kgcore.data.load import load
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import filtered_ranks
from kgcore.models.registry import MODELS
from kgcore.rerank.prediction import Prediction
from kgcore.rerank.reranker import Reranker
from kgcore.signals.scores import Query
from kgcore.signals.signal import Base
from kgcore.training import recipes
from kgcore.training.loop import train

ENTITIES, RELATIONS, FACTS = 123_182, 37, 1_089_040
EVALUATED = 2000


@contextmanager
def _stage(name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    print(f"| {name} | {time.perf_counter() - started:.3g} s | {peak:.1f} GB |", flush=True)


def write(times: int, folder: Path) -> None:
    graph = synthetic_graph(ENTITIES * times, RELATIONS, FACTS * times)
    folder.mkdir(parents=True, exist_ok=True)
    for split in SPLITS:
        table = pa.table(dict(zip(("head", "relation", "tail"), graph.facts(split).T, strict=True)))
        csv.write_csv(table, folder / f"{split}.tsv", csv.WriteOptions(include_header=False, delimiter="\t"))


def measure(folder: Path) -> None:
    with _stage("Load from TSV"):
        graph = load(folder)
    settings = recipes.training(graph, MODELS["complex"], "fast").model_copy(update={"epochs": 1})
    with _stage(f"One epoch, {settings.dimensions} dimensions"):
        model = train(graph, MODELS["complex"], settings)[0]
    with _stage(f"Rank {EVALUATED:,} test queries"):
        filtered_ranks(
            model.scores,
            np.random.default_rng(0).permutation(graph.directed(graph.test))[:EVALUATED],
            FilterIndex.up_to(graph, "test"),
        )
    reranker = Reranker(Base(graph, model))
    entity, relation, _ = graph.test[0].tolist()
    with _stage("One prediction"):
        (scored,) = reranker.score_queries([Query(entity, relation, reranker.base.train.answers(entity, relation))])
        Prediction(reranker, scored, {}).candidates(10)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        target = Path(sys.argv[2] if len(sys.argv) > 2 else scratch)
        # In a process of its own, so that generating counts for nothing in the peaks.
        writer = multiprocessing.Process(target=write, args=(int(sys.argv[1]), target))
        writer.start()
        writer.join()
        measure(target)
