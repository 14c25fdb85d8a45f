"""The most likely missing facts. Each has the probability that Predict gives it, for the end that was asked."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from kgcore.analysis.asking import RankingConfig
from kgcore.data.change import Fact
from kgcore.data.graph import Graph, Ints
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import log_softmax, top
from kgcore.metrics.summary import query_ids
from kgcore.progress import Progress, silent
from kgcore.rerank.probability import sigmoid
from kgcore.signals.registry import quick
from kgcore.signals.scores import QueryScores

SEARCHED = 1500
SUGGESTIONS_A_QUERY = 10
# Signals that are slow to score read the queries of at least this many leading suggestions.
RESCORED = 100


@dataclass(frozen=True)
class Suggestion:
    entity: int
    relation: int
    """Directed."""
    candidate: int
    score: float
    """As Predict gives it. It compares the candidates of one query."""
    strength: float
    """What suggestions are ordered by: the log-odds if there are any, else the score's log-share of its query."""
    probability: float | None


@dataclass(frozen=True, eq=False)
class Discovery:
    suggestions: list[Suggestion]
    """Strongest first, and those with a probability before any without."""
    searched: int
    plausible: int
    """How many queries were searched, and how many could have been."""
    remarks: tuple[str, ...]
    """Why some have no probability, and which signals the search went without."""


def discover(
    config: RankingConfig,
    entity: int | None = None,
    relation: int | None = None,
    *,
    count: int,
    searched: int = SEARCHED,
    unanswered: bool = False,
    rejected: Iterable[Fact] = (),
    progress: Progress = silent,
) -> Discovery:
    """`count` facts that are in no split: of an entity, an undirected relation, or else the target or whole graph.

    `unanswered` keeps to queries that have no answer yet. Neither the `rejected` facts nor denied ones are suggested.
    """
    queries, priors = _worth_asking(config, entity, relation)
    if unanswered:
        open_ = ~np.isin(query_ids(queries), query_ids(config.graph.directed(config.graph.merged.train)))
        queries = queries[open_]
        priors = priors[open_]
    barred = _barred(config.graph, rejected)
    covered = config.view.reranker.base.covers(queries)
    chosen = queries[covered][np.argsort(-priors[covered], kind="stable")[:searched]]
    used = config.weights.signals()
    found, remarks = _suggest(config, chosen, quick(used), barred, progress)
    if used != quick(used) and found:
        best = np.unique([(each.entity, each.relation) for each in found[: max(count, RESCORED)]], axis=0)
        found, remarks = _suggest(config, best, used, barred, progress)
    if entity is None and relation is None and config.graph.target is not None:
        target = config.graph.relations.names[config.graph.target]
        remarks = (f'Only the target relation "{target}" was searched. Name another to search that.', *remarks)
    if not covered.all():
        gap = f"The model's scores do not cover {int((~covered).sum()):,} of the plausible queries"
        remarks = (f"{gap}, so those were not searched.", *remarks)
    return Discovery(found[:count], len(chosen), len(queries), remarks)


def _barred(graph: Graph, rejected: Iterable[Fact]) -> FilterIndex:
    """The facts of every split, and those that are said to be false."""
    entities, relations = graph.entities.position, graph.relations.position
    false = [
        (entities[head], relations[relation], entities[tail])
        for head, relation, tail in (*rejected, *graph.denied)
        if head in entities and relation in relations and tail in entities
    ]
    if not false:
        return FilterIndex.up_to(graph, "test")
    return FilterIndex.up_to(replace(graph, test=np.concatenate([graph.test, false])), "test")


def _worth_asking(config: RankingConfig, entity: int | None, relation: int | None) -> tuple[Ints, np.ndarray]:
    graph = config.graph
    if relation is None and entity is None:
        relation = graph.target
    entities = np.ones(len(graph.entities), bool) if entity is None else np.arange(len(graph.entities)) == entity
    relations = np.arange(graph.directed_count) if relation is None else np.array([relation, graph.inverse(relation)])
    queries, priors = config.view.reranker.roles.plausible(relations, entities)
    if not len(queries) and entity is not None and relation is not None:
        return np.column_stack([[entity] * 2, relations]), np.ones(2)
    # Those that have a probability come first.
    return queries, priors + config.view.graph.is_measured(queries)


def _suggest(
    config: RankingConfig, queries: Ints, signals: set[str], barred: FilterIndex, progress: Progress
) -> tuple[list[Suggestion], tuple[str, ...]]:
    """Under those signals alone. A fact that is found from both ends stands once, as the stronger of the two."""
    view = config.view
    remarks: set[str] = set()

    def of_query(scored: QueryScores, rows: Ints) -> list[Suggestion]:
        query = scored.query
        prediction = view.predict(scored, config.weights)
        scores = prediction.scores / np.float32(view.entry.unit)
        scores[barred.answers(query.entity, query.relation)] = -np.inf
        scores[query.entity] = -np.inf
        best = top(scores, SUGGESTIONS_A_QUERY)
        odds = view.odds(scored, config.weights)
        remarks.update(f"The search went without the {name} signal. {why}" for name, why in scored.missing.items())
        if isinstance(odds, str):
            remarks.add(odds)
            strengths = log_softmax(scores)[best]
            probabilities = [None] * len(best)
        else:
            strengths = odds.of(prediction.scores[best])
            probabilities = sigmoid(strengths).tolist()
        found = zip(best.tolist(), prediction.scores[best].tolist(), strengths.tolist(), probabilities, strict=True)
        return [Suggestion(query.entity, query.relation, *each) for each in found]

    lists = view.reranker.each(
        of_query,
        queries,
        "train",
        only=signals,
        allowed=config.allowed,
        partial=True,
        progress=progress,
        stage="Searching",
    )
    every = sorted((each for own in lists for each in own), key=lambda each: (each.probability is None, -each.strength))
    distinct: dict[tuple[int, int, int], Suggestion] = {}
    for each in every:
        distinct.setdefault(view.graph.triple(each.entity, each.relation, each.candidate), each)
    return list(distinct.values()), tuple(sorted(remarks))
