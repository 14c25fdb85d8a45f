"""The product judged from outside: hide facts, hand over the rest as one file, and check its answers.

python -m benchmarks.own_graphs DATA [GRAPH…] [--set KEY=VALUE…]

DATA holds folders of `train`, `valid` and `test`. Only the documented Python API is called, and the ranks are worked
out here from the scores that it lists.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import kgcore
from benchmarks.families import families

COLUMNS = ["head", "relation", "tail"]
FAMILIES = "families"
FOUNDERS = 200
GRAPHS = (
    "grail/wn18rr-v1",
    "grail/nell-v2",
    "grail/fb237-v1",
    "umls",
    "grail/wn18rr-v2",
    "grail/nell-v1",
    "grail/fb237-v2",
    "codex-s",
    FAMILIES,
)
# Those that record every true fact, so that a suggestion which is in no split is false.
COMPLETE = ("umls", FAMILIES)
SUGGESTIONS = 200
# Candidates listed for a query. An answer further down is a miss, and the base's ranks are among these.
LISTED = 1000
QUERIES_AT_ONCE = 100
Query = tuple[str, str, str]
"""The entity, the relation, and the end that is asked for."""


@dataclass(frozen=True)
class Accuracy:
    base: float
    reranked: float


def hidden_fact_mrr(lab: kgcore.Lab, given: pd.DataFrame, hidden: pd.DataFrame, **choices: Any) -> Accuracy:
    """Filtered MRR from both ends. A fact that names an entity or a relation which was not handed over is a miss."""
    found = reciprocal_ranks(lab, given, askable(given, hidden), **choices)
    return Accuracy(*np.sum(found, axis=0) / (2 * len(hidden)))


def askable(given: pd.DataFrame, hidden: pd.DataFrame) -> pd.DataFrame:
    entities = {*given["head"], *given["tail"]}
    named = hidden["head"].isin(entities) & hidden["tail"].isin(entities)
    return hidden[named & hidden["relation"].isin(given["relation"])]


def reciprocal_ranks(
    lab: kgcore.Lab, given: pd.DataFrame, hidden: pd.DataFrame, only_from: Hashable = None, **choices: Any
) -> list[np.ndarray]:
    """By the base score and by the reranked one, for each end of each hidden fact, or from one entity alone."""
    queries = query_rows([query for query in by_query(hidden) if only_from in (None, query[0])])
    parts = (queries[start : start + QUERIES_AT_ONCE] for start in range(0, len(queries), QUERIES_AT_ONCE))
    return reciprocal_ranks_in((lab.predict_many(part, LISTED, reasons=0, **choices) for part in parts), given, hidden)


def reciprocal_ranks_in(tables: Iterable[pd.DataFrame], given: pd.DataFrame, hidden: pd.DataFrame) -> list[np.ndarray]:
    """The same, for the queries of some tables of predictions."""
    answers: dict[Any, set[str]] = by_query(hidden)
    known: dict[Any, set[str]] = by_query(given)
    found = []
    for query, listed in chain.from_iterable(table.groupby(["query id", "relation", "asked"]) for table in tables):
        listed = listed[~listed["id"].isin(known[query])]
        is_answer = listed["id"].isin(answers[query]).to_numpy()
        scores = listed[["base_score", "score"]].to_numpy()
        rivals = scores[~is_answer]
        found += [1 / (1 + (rivals > own).sum(0) + (rivals == own).sum(0) / 2) for own in scores[is_answer]]
        found += [np.zeros(2)] * (len(answers[query]) - is_answer.sum())
    return found


def by_query(facts: pd.DataFrame) -> dict[Query, set[str]]:
    answers = defaultdict(set)
    for head, relation, tail in facts.to_numpy():
        answers[head, relation, "tail"].add(tail)
        answers[tail, relation, "head"].add(head)
    return answers


def query_rows(queries: Iterable[Query]) -> pd.DataFrame:
    rows = [
        (entity, relation, "?") if asked == "tail" else ("?", relation, entity) for entity, relation, asked in queries
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def stated_and_true(lab: kgcore.Lab, hidden: pd.DataFrame, top: int = SUGGESTIONS) -> tuple[float, float]:
    """Of Discover's first suggestions on a complete graph: the mean stated probability, and the share that is true."""
    found = lab.discover(top=top)
    truths = set(map(tuple, hidden.to_numpy()))
    true = [tuple(fact) in truths for fact in found[["head id", "relation id", "tail id"]].to_numpy()]
    return float(found["probability"].mean(skipna=False)), float(np.mean(true))


def hide(facts: pd.DataFrame, share: float, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The facts to hand over, and a random share to hide."""
    hidden = facts.sample(frac=share, random_state=seed)
    return facts.drop(hidden.index), hidden


def build(given: pd.DataFrame, folder: Path, settings: Mapping[str, Any]) -> kgcore.Lab:
    given.to_csv(folder / "facts.tsv", sep="\t", index=False)
    return kgcore.build(folder / "facts.tsv", folder / "workspace", map="pca", settings=settings)


def read(folder: Path, *splits: str) -> pd.DataFrame:
    paths = [next(folder.glob(f"{split}.*")) for split in splits]
    tables = [pd.read_csv(path, sep="\t", names=COLUMNS, dtype=str, keep_default_na=False) for path in paths]
    return pd.concat(tables, ignore_index=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("graphs", nargs="*", default=GRAPHS)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    settings = dict(pair.split("=", 1) for pair in options.set)
    print("| Graph | `evaluate` says | On the hidden facts |\n|---|---|---|")
    for name in (name for name in options.graphs if name != FAMILIES):
        given = read(options.data / name, "train", "valid")
        with tempfile.TemporaryDirectory() as folder:
            lab = build(given, Path(folder), settings)
            said = lab.evaluate()["mrr"]
            found = hidden_fact_mrr(lab, given, read(options.data / name, "test"))
        figures = f"{said['base']:.3f} → {said['reranked']:.3f} | {found.base:.3f} → {found.reranked:.3f}"
        print(f"| {name} | {figures} |", flush=True)
    print(f"\n| Complete graph | Hidden | Discover's first {SUGGESTIONS}: stated | True |\n|---|---|---|---|")
    for name in (name for name in options.graphs if name in COMPLETE):
        facts = families(FOUNDERS, seed=1) if name == FAMILIES else read(options.data / name, "train", "valid", "test")
        for share in (0.1, 0):
            given, hidden = hide(facts, share)
            with tempfile.TemporaryDirectory() as folder:
                stated, true = stated_and_true(build(given, Path(folder), settings), hidden)
            print(f"| {name} | {share:.0%} | {stated:.3f} | {true:.3f} |", flush=True)


if __name__ == "__main__":
    main()
