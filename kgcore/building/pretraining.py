"""Pre-train the evidence ranker: python -m kgcore.building.pretraining DATA [--without FAMILY] [--out FILE]

DATA holds the folders of `SOURCES`. Each gives a small graph, which is split as a user's would be. No validation or
test fact of any folder under DATA is read. Run it again to resume.
"""

import argparse
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from kgcore.data.graph import Graph, Ints, Labels
from kgcore.data.load import load
from kgcore.data.options import ImportOptions
from kgcore.data.split import split
from kgcore.files import cache_folder, write_whole
from kgcore.metrics.summary import sample_queries
from kgcore.models.registry import MODELS
from kgcore.progress import silent
from kgcore.rerank.temperature import fit_temperature
from kgcore.signals.evidence import EvidenceSettings, training
from kgcore.signals.evidence.examples import Examples
from kgcore.signals.evidence.fitting import shortlists, without_ranker
from kgcore.signals.evidence.prior import SHIPPED, Prior
from kgcore.signals.signal import Base, FitContext, digest
from kgcore.storage.store import Store, StoredArtifacts, pack
from kgcore.training import recipes
from kgcore.training.loop import train

QUERIES_A_GRAPH = 1500
SETTINGS = EvidenceSettings(epochs=8, learning_rate=0.004, retrieval_rows=150_000)
# Raw scores lie elsewhere under each score function, so each fit learns them for itself.
LEFT_OUT = ("base.score", "reverse.score")


@dataclass(frozen=True)
class TrainingGraph:
    family: str
    folder: str
    model: str = "complex"
    entities: int | None = None
    """Keep a connected part of about this many."""
    text: bool = False
    seed: int = 0


SOURCES = (
    TrainingGraph("freebase", "grail/fb237-v1-new"),
    TrainingGraph("freebase", "grail/fb237-v2-new"),
    TrainingGraph("freebase", "fb15k-237", entities=1500, text=True),
    TrainingGraph("freebase", "fb15k-237", "transe", entities=1500, seed=1),
    TrainingGraph("freebase", "fb15k", entities=1000),
    TrainingGraph("wordnet", "grail/wn18rr-v1-new", "distmult"),
    TrainingGraph("wordnet", "grail/wn18rr-v2-new"),
    TrainingGraph("wordnet", "wn18rr", entities=4000, text=True),
    TrainingGraph("nell", "grail/nell-v1-new"),
    TrainingGraph("nell", "grail/nell-v2-new"),
    TrainingGraph("nell", "grail/nell-v2-new", "distmult", seed=1),
    TrainingGraph("wikidata", "codex-s", entities=800, text=True),
    TrainingGraph("wikidata", "codex-s", entities=800, seed=1),
    TrainingGraph("umls", "umls"),
)


def pretrain(data: Path, without: str | None = None) -> Prior:
    parts = [cached_examples(data, source) for source in SOURCES if source.family != without]
    return training.pretrain(_joined(parts), SETTINGS)


def cached_examples(data: Path, source: TrainingGraph) -> Examples:
    store = Store(cache_folder() / "pretraining" / digest([repr(source), SETTINGS.retrieval_rows]))
    path = store.folder / "examples.safetensors"
    if not path.exists():
        print(source, file=sys.stderr, flush=True)
        found = _examples(_graph(data, source), source, StoredArtifacts(store, {}, store.work))
        names = np.frombuffer(" ".join(found.names).encode(), np.uint8)
        write_whole(path, pack({"names": names, "features": found.features, "used": found.used, "ids": found.queries}))
    saved = load_file(path)
    return Examples(tuple(saved["names"].tobytes().decode().split()), saved["features"], saved["used"], saved["ids"])


def _examples(graph: Graph, source: TrainingGraph, artifacts: StoredArtifacts) -> Examples:
    """Both held-out splits give answers, so that few true facts stand among the rivals."""
    function = MODELS[source.model]
    embeddings = train(graph, function, recipes.training(graph, function, "fast"), source.seed)[0]
    base = Base(graph, embeddings, fit_temperature(graph, embeddings))
    evidence = without_ranker(FitContext(base, artifacts, source.seed, dict, lambda: embeddings), SETTINGS)
    rows = np.concatenate([graph.answerable_rows("valid"), graph.answerable_rows("test")])
    return Examples.of(shortlists(evidence, sample_queries(rows, QUERIES_A_GRAPH), "test", silent), SETTINGS.k)


def _graph(data: Path, source: TrainingGraph) -> Graph:
    whole = load(data / source.folder)
    facts = whole.train[[fact not in _held_out_anywhere(data) for fact in _by_id(whole, whole.train)]]
    if source.entities:
        facts = facts[np.isin(facts[:, ::2], _connected_part(facts, source.entities, source.seed)).all(1)]
    entities, ends = np.unique(facts[:, ::2], return_inverse=True)
    relations, middle = np.unique(facts[:, 1], return_inverse=True)
    part = replace(
        whole,
        entities=_chosen(whole.entities, entities, source.text),
        relations=_chosen(whole.relations, relations, source.text),
        train=np.column_stack([ends[:, 0], middle, ends[:, 1]]),
        valid=facts[:0],
        test=facts[:0],
    )
    return split(part, ImportOptions(seed=source.seed))


@cache
def _held_out_anywhere(data: Path) -> set[tuple[str, str, str]]:
    graphs = (load(path.parent) for path in sorted(data.rglob("test.*")))
    return {fact for graph in graphs for fact in _by_id(graph, np.concatenate([graph.valid, graph.test]))}


def _by_id(graph: Graph, facts: Ints) -> list[tuple[str, str, str]]:
    entities = graph.entities.ids
    relations = graph.relations.ids
    return [(entities[head], relations[relation], entities[tail]) for head, relation, tail in facts.tolist()]


def _connected_part(facts: Ints, size: int, seed: int) -> Ints:
    """Entities reached from a few facts, by following a random share of the facts that lead out at each step."""
    random = np.random.default_rng(seed)
    reached = np.unique(random.choice(facts, size // 50)[:, ::2])
    while len(reached) < size and len(leaving := facts[np.isin(facts[:, ::2], reached).sum(1) == 1]):
        reached = np.union1d(reached, random.choice(leaving, size // 20)[:, ::2])
    return reached


def _chosen(labels: Labels, positions: Ints, with_text: bool) -> Labels:
    columns = labels.ids, labels.names, labels.descriptions, labels.types
    ids, names, descriptions, types = ([column[position] for position in positions.tolist()] for column in columns)
    return Labels(ids, names, descriptions, types) if with_text else Labels.bare(ids)


def _joined(parts: list[Examples]) -> Examples:
    """With every part's features, NaN where a graph lacks one, and all relations as one."""
    names = tuple(name for name in dict.fromkeys(name for part in parts for name in part.names) if name not in LEFT_OUT)
    total = sum(len(part.used) for part in parts)
    slots = max(part.used.shape[1] for part in parts)
    features = np.full((total, slots, len(names)), np.nan, np.float16)
    used = np.zeros((total, slots), np.float32)
    start = 0
    for part in parts:
        own = np.s_[start : start + len(part.used), : part.used.shape[1]]
        used[own] = part.used
        for column, name in enumerate(names):
            if name in part.names:
                features[(*own, column)] = part.features[..., part.names.index(name)]
        start += len(part.used)
    return Examples(names, features, used, np.zeros((total, 2), np.int64))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--without", choices=sorted({source.family for source in SOURCES}))
    parser.add_argument("--out", type=Path, default=SHIPPED)
    options = parser.parse_args()
    pretrain(options.data, options.without).write(options.out)
