"""Ranks as tables: metrics with intervals, gains over the base, and breakdowns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from kgcore.analysis.asking import RankingConfig
from kgcore.data.graph import Graph, Ints, Mask, among
from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import Ranks
from kgcore.metrics.summary import credit, estimate, paired_gain, query_ids, summarise
from kgcore.rerank.baselines import BASELINES, baseline_ranks
from kgcore.rerank.calibration import calibration_error
from kgcore.storage.manifest import BASE, RERANKED
from kgcore.workspace.model import Results

BREAKDOWNS = ("relation", "direction", "relation kind", "answer frequency", "link")
LINKS = ("already linked in train", "not linked in train", "out of reach: the answer has no other fact")
SHARED_SHORTLIST = "A shared shortlist was drawn with all signals, so the absent ones still helped to find candidates."
# Bordes et al. 2013: a side is "many" when it averages more than this for each entity on the other.
MANY = 1.5
FREQUENCIES = {0: "0 (unseen)", 1: "1–2", 3: "3–9", 10: "10–29", 30: "30–99", 100: "100 or more"}
# The normal approximation says little of a group with fewer distinct queries.
FEWEST_FOR_P = 10
# Queries × entities. Past it the baselines rank every nth query, and their `queries` say how many.
BASELINE_SCORES = 60_000_000


def figures(ranks: Ranks, base: Ranks, rows: np.ndarray, metric: str = "mrr") -> dict[str, Any]:
    """All metrics, then for one of them its 95% margin and its paired gain over `base`."""
    queries = query_ids(rows)
    gain = paired_gain(ranks, base, queries, metric)
    margin = estimate(credit(ranks, metric), queries).margin
    return summarise(ranks) | {"margin": margin, "gain": gain.mean, "gain margin": gain.margin, "p": gain.p_value}


def variants(results: Results, metric: str = "mrr") -> pd.DataFrame:
    base = results.ranks[BASE]
    return pd.DataFrame(
        {"variant": label, "queries": len(ranks)} | figures(ranks, base, results.rows, metric)
        for label, ranks in results.ranks.items()
    )


def summary(config: RankingConfig, results: Results) -> dict[str, Any]:
    """Each variant's metrics, overall and by the end that was asked for, as `evaluate --json` prints them."""
    model = config.model
    asks_head = model.graph.asks_head(results.rows[:, 1])
    sides = {side: own for side, own in (("head", asks_head), ("tail", ~asks_head)) if own.any()}
    found: dict[str, Any] = {
        "model": model.name,
        "split": results.split,
        "queries": len(results.rows),
        "of": results.of,
    }
    for label, ranks in results.ranks.items():
        found[label] = summarise(ranks) | {side: summarise(ranks[own]) for side, own in sides.items()}
    as_tuned = config.weights == model.tuned and config.allowed is None
    table = model.reliability(results.split) if as_tuned else None
    return found | {
        "by_link": breakdown(model.graph, results, "link").to_dict("records"),
        "calibration_error": None if table is None else calibration_error(table),
        "warnings": model.warnings,
    }


def groups(graph: Graph, rows: np.ndarray, by: str) -> pd.Categorical:
    """Each row's group under one of `BREAKDOWNS`."""
    if by not in BREAKDOWNS:
        raise UserError(f"There is no breakdown by {by!r}. Choose from: {', '.join(BREAKDOWNS)}.")
    count = len(graph.relations)
    relations = graph.undirected(rows[:, 1])
    if by == "relation":
        return pd.Categorical(np.array(graph.relations.distinct_names, object)[relations])
    if by == "link":
        pairs = graph.directed(graph.train)[:, ::2] @ [len(graph.entities), 1]
        codes = np.where(among(rows[:, ::2] @ [len(graph.entities), 1], np.sort(pairs)), 0, 1)
        return pd.Categorical.from_codes(np.where(graph.orphans[rows[:, 2]], 2, codes), pd.Index(LINKS))
    if by == "direction":
        return pd.Categorical.from_codes(graph.asks_head(rows[:, 1]).astype(int), pd.Index(["tail", "head"]))
    if by == "relation kind":
        train = FilterIndex.up_to(graph, "train")
        facts, entities = (
            np.bincount(keys // train.stride, minlength=2 * count) for keys in (train.keys, np.unique(train.keys))
        )
        many = (facts > MANY * entities).astype(int)
        return pd.Categorical.from_codes(
            (2 * many[count:] + many[:count])[relations], pd.Index(["1-1", "1-N", "N-1", "N-N"])
        )
    codes = np.searchsorted(list(FREQUENCIES), graph.degrees[rows[:, 2]], "right") - 1
    return pd.Categorical.from_codes(codes, pd.Index(FREQUENCIES.values()))


def gains_by(graph: Graph, rows: Ints, ranks: Mapping[str, Ranks], *, by: str, metric: str) -> pd.DataFrame:
    """In each group: the metric of two labelled rankings of the rows, and the second's paired gain over the first."""
    grouped = groups(graph, rows, by)
    before, after = ranks.values()
    table = []
    for code in np.unique(grouped.codes):
        own = grouped.codes == code
        queries = query_ids(rows[own])
        gain = paired_gain(after[own], before[own], queries, metric)
        table.append(
            {by: grouped.categories[code], "queries": len(queries)}
            | {label: credit(each[own], metric).mean() for label, each in ranks.items()}
            | {"gain": gain.mean, "gain margin": gain.margin}
            | {"p": gain.p_value if len(np.unique(queries)) >= FEWEST_FOR_P else np.nan}
        )
    return pd.DataFrame(table)


def breakdown(graph: Graph, results: Results, by: str, metric: str = "mrr") -> pd.DataFrame:
    ranks = {label: results.ranks[label] for label in (BASE, RERANKED)}
    return gains_by(graph, results.rows, ranks, by=by, metric=metric).drop(columns="p")


def with_baselines(graph: Graph, results: Results, allowed: Mask | None = None) -> Results:
    """The base model's ranks beside each baseline's, on every nth row where there are many."""
    stride = 1 + len(results.rows) * len(graph.entities) // BASELINE_SCORES
    rows = results.rows[::stride]
    ranks = {name: baseline_ranks(graph, name, rows, results.split, allowed) for name in BASELINES}
    return Results(results.split, rows, {BASE: results.ranks[BASE][::stride]} | ranks, results.of)


def models(results: Mapping[str, Results], baselines: Results, metric: str = "mrr") -> pd.DataFrame:
    """Every variant of the models, which go by title, and then the rows of `with_baselines`."""
    frames = [variants(own, metric).assign(model=title) for title, own in results.items()]
    unlearned = variants(baselines, metric).iloc[1:]
    table = pd.concat([*frames, unlearned.assign(model=unlearned["variant"], variant=BASE)], ignore_index=True)
    return table[["model", *table.columns.drop("model")]]


def facts(graph: Graph, rows: np.ndarray) -> pd.DataFrame:
    """Directed rows as the facts that they stand for, by id and by name, with the end that was asked for."""
    triples = graph.triples(rows)
    parts = {
        "head": (graph.entities, triples[:, 0]),
        "relation": (graph.relations, triples[:, 1]),
        "tail": (graph.entities, triples[:, 2]),
    }
    names = {role: [labels.names[i] for i in at.tolist()] for role, (labels, at) in parts.items()}
    ids = {f"{role} id": [labels.ids[i] for i in at.tolist()] for role, (labels, at) in parts.items()}
    return pd.DataFrame(names | {"asked": np.where(graph.asks_head(rows[:, 1]), "head", "tail")} | ids)


def queries(graph: Graph, results: Results) -> pd.DataFrame:
    return facts(graph, results.rows).assign(**{f"{label} rank": ranks for label, ranks in results.ranks.items()})


def without_ids(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=[name for name in table if str(name).endswith(" id")])
