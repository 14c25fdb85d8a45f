"""A changing graph: new entities, what-ifs and additions, each beside a rebuild or an ordinary query.

python -m benchmarks.living DATA twins|entities|additions|what-if [GRAPH… or WORKSPACE]
"""

import argparse
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import kgcore
from benchmarks.own_graphs import COLUMNS, build, hidden_fact_mrr, hide, read, reciprocal_ranks
from benchmarks.timing import seconds
from kgcore.data.graph import Graph

TWINS = ("fb237-v1", "fb237-v2", "wn18rr-v1", "wn18rr-v2", "nell-v1", "nell-v2")
NEW_ENTITIES = 60
ADDITIONS = 10
WHAT_IFS = 20


def twins(data: Path, names: Sequence[str], scratch: Path) -> Iterator[str]:
    """Build on a graph, add its twin's train, and ask the twin's valid and test among the twin's entities."""
    for name in names or TWINS:
        lab = kgcore.build(data / "grail" / name, scratch / name, map="pca")
        twin = data / "grail" / f"{name}-new"
        given, asked = (_renamed(read(twin, *splits)) for splits in (["train"], ["valid", "test"]))
        took = seconds(partial(lab.add, given))
        found = hidden_fact_mrr(lab, given, asked, candidates=sorted({*given["head"], *given["tail"]}))
        yield f"| {name} | {found.base:.3f} | {found.reranked:.3f} | {took:.0f} s |"


def _renamed(facts: pd.DataFrame) -> pd.DataFrame:
    """A twin's entities are new, even where an id recurs."""
    return facts.assign(head="new:" + facts["head"], tail="new:" + facts["tail"])


def entities(data: Path, names: Sequence[str], scratch: Path) -> Iterator[str]:
    """Some entities are left out of the build, and each is then described by most of its facts, and asked the rest."""
    for name in names or ("codex-s", "demo"):
        facts, text = _tables(kgcore.load(name if name == "demo" else data / name))
        degrees = pd.concat([facts["head"], facts["tail"]]).value_counts()
        new = set(degrees[degrees.between(3, 40)].sample(NEW_ENTITIES, random_state=0).index)
        ends = facts[["head", "tail"]].isin(new)
        old = facts[~ends.any(axis=1)]
        theirs = facts[ends.sum(axis=1) == 1].assign(new=facts["head"].where(ends["head"], facts["tail"]))
        theirs = theirs[(theirs[["head", "tail"]].isin({*old["head"], *old["tail"]}).sum(axis=1) == 1)]
        theirs = theirs[theirs["relation"].isin(old["relation"])]
        asked = theirs.groupby("new").sample(frac=0.3, random_state=0)
        given = theirs.drop(asked.index)
        asked = asked[asked["new"].isin(given["new"])]
        without = kgcore.build({"triples": old, "entities": text}, scratch / f"{name}-without", map="pca")
        whole = pd.concat([old, given[COLUMNS]])
        rebuilt = kgcore.build({"triples": whole, "entities": text}, scratch / f"{name}-with", map="pca")
        ranks: dict[str, list[np.ndarray]] = {"assumed": [], "rebuilt": []}
        for entity, own in asked.groupby("new"):
            told = given[given["new"] == entity][COLUMNS]
            source = {"triples": told, "entities": text[text["id"] == entity]}
            ranks["assumed"] += reciprocal_ranks(without, whole, own[COLUMNS], only_from=entity, assuming=source)
            ranks["rebuilt"] += reciprocal_ranks(rebuilt, whole, own[COLUMNS], only_from=entity)
        means = {how: np.mean(found, axis=0)[1] for how, found in ranks.items()}
        yield f"| {name} | {len(asked)} queries | {means['assumed']:.3f} | {means['rebuilt']:.3f} |"


def _tables(graph: Graph) -> tuple[pd.DataFrame, pd.DataFrame]:
    labels = graph.entities
    rows = [(labels.ids[h], graph.relations.ids[r], labels.ids[t]) for h, r, t in graph.merged.train.tolist()]
    text = pd.DataFrame({"id": labels.ids, "name": labels.names, "description": labels.descriptions})
    return pd.DataFrame(rows, columns=COLUMNS), text


def additions(data: Path, names: Sequence[str], scratch: Path) -> Iterator[str]:
    """A tenth of the facts arrives a hundredth at a time. The test facts are asked afterwards."""
    for name in names or ("grail/fb237-v2",):
        facts = read(data / name, "train", "valid")
        hidden = read(data / name, "test")[:1500]
        first, later = hide(facts, ADDITIONS / 100)
        folders = [scratch / f"{Path(name).name}-{how}" for how in ("grown", "rebuilt")]
        for folder in folders:
            folder.mkdir()
        lab = build(first, folders[0], {})
        parts = [later[start::ADDITIONS] for start in range(ADDITIONS)]
        took = [seconds(partial(lab.add, part)) for part in parts]
        started = time.perf_counter()
        rebuilt = build(facts, folders[1], {})
        building = time.perf_counter() - started
        grown, anew = (hidden_fact_mrr(each, facts, hidden).reranked for each in (lab, rebuilt))
        times = f"{np.median(took):.1f} s (at most {max(took):.1f}) | {building:.0f} s"
        yield f"| {name} | {times} | {grown:.3f} | {anew:.3f} |"


def what_if(data: Path, names: Sequence[str], scratch: Path) -> Iterator[str]:
    """In a warm process, on a built workspace: the median time of one question."""
    for name in names:
        lab = kgcore.open(name)
        facts = lab.table("facts").query("split == 'train'").sample(WHAT_IFS + 1, random_state=0)
        times: dict[str, list[float]] = {"ordinary": [], "without a fact": [], "new entity": []}
        for head, relation, tail in facts[["head id", "relation id", "tail id"]].to_numpy():
            asked = {
                "ordinary": {"head": head},
                "without a fact": {"head": head, "without": [(head, relation, tail)]},
                "new entity": {"head": "a newcomer", "assuming": [("a newcomer", relation, tail)]},
            }
            for how, question in asked.items():
                started = time.perf_counter()
                lab.predict(relation=relation, **question)
                times[how].append(time.perf_counter() - started)
        yield f"| {name} | " + " | ".join(f"{how}: {np.median(own[1:]) * 1000:.0f} ms" for how, own in times.items())


BENCHMARKS = {"twins": twins, "entities": entities, "additions": additions, "what-if": what_if}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("benchmark", choices=BENCHMARKS)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for line in BENCHMARKS[options.benchmark](options.data, options.names, Path(folder)):
            print(line, flush=True)
