"""What leaves a workspace, as DataFrames."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kgcore.analysis import reports
from kgcore.analysis.asking import RankingConfig, warn_of_missing
from kgcore.errors import UserError
from kgcore.rerank.discovery import Suggestion
from kgcore.signals.scores import QueryScores
from kgcore.workspace.workspace import Workspace

QUERY_COLUMNS = ["query entity", "query id", "relation", "asked"]
TABLES = ("embeddings", "relation-embeddings", "map", "ranks", "reviews")


def predictions(config: RankingConfig, queries: Sequence[tuple[int, int]], top: int) -> pd.DataFrame:
    """The `top` answers of each (entity, directed relation), in the order given. All are scored in batches."""
    model, graph = config.model, config.model.graph
    if top < 1:
        raise UserError("Ask for at least one answer.")
    signals = [name for name in model.entry.signals if name in config.weights.signals()]

    missing: dict[str, str] = {}

    def answers(scored: QueryScores, askers: np.ndarray) -> tuple[tuple[int, int], list[list[object]]]:
        entity, relation = scored.query.entity, scored.query.relation
        missing.update(scored.missing)
        probabilities = model.probabilities(scored, config.weights)
        about = [graph.entities.names[entity], graph.entities.ids[entity]]
        about += [graph.relations.ids[graph.undirected(relation)], model.graph.side(relation)]
        return (entity, relation), [
            [*about, c.rank, c.name, c.id, c.base_rank, probabilities.get(c.entity, np.nan), c.score, c.base_score]
            + [c.contributions.get(name, 0.0) for name in signals]
            for c in model.predict(scored, config.weights).candidates(top)
        ]

    rows = np.array([(*query, -1) for query in queries], np.int64).reshape(-1, 3)
    found = dict(model.reranker.each(answers, rows, "train", only=signals, allowed=config.allowed, partial=True))
    warn_of_missing(missing)
    columns = [*QUERY_COLUMNS, "rank", "name", "id", "base_rank", "probability", "score", "base_score", *signals]
    return pd.DataFrame([row for query in queries for row in found[query]], columns=columns)


def suggestions(workspace: Workspace, config: RankingConfig, found: Sequence[Suggestion]) -> pd.DataFrame:
    rows = np.array([(each.entity, each.relation, each.candidate) for each in found], np.int64).reshape(-1, 3)
    table, decided = reports.facts(workspace.graph, rows), workspace.reviews.all()
    table.insert(3, "probability", np.array([each.probability for each in found], float))
    table.insert(4, "reason", [_best_reason(config, each) for each in found])
    facts = zip(table["head id"], table["relation id"], table["tail id"], strict=True)
    return table.assign(decision=[decided.get(fact, "") for fact in facts])


def _best_reason(config: RankingConfig, suggestion: Suggestion) -> str:
    """In a line, or "" where the embeddings alone suggest it."""
    reranker = config.model.reranker
    scored = config.model.score_query(
        suggestion.entity, suggestion.relation, allowed=config.allowed, only=reranker.quick_signals
    )
    explained = reranker.explain(scored, suggestion.candidate).values()
    return next((reason.text for explanation in explained for reason in explanation.reasons), "")


def reviews(workspace: Workspace) -> pd.DataFrame:
    """A decision outlives its entities: where the graph no longer has one, its id stands for its name."""
    labels = workspace.graph.entities, workspace.graph.relations, workspace.graph.entities
    rows = [
        [
            *(of.names[of.position[id_]] if id_ in of.position else id_ for of, id_ in zip(labels, fact, strict=True)),
            decision,
            *fact,
        ]
        for fact, decision in workspace.reviews.all().items()
    ]
    return pd.DataFrame(rows, columns=["head", "relation", "tail", "decision", "head id", "relation id", "tail id"])


def table(workspace: Workspace, what: str, name: str | None = None) -> pd.DataFrame:
    if what not in TABLES:
        raise UserError(f"There is no table called {what!r}. Choose from: {', '.join(TABLES)}.")
    if what == "reviews":
        return reviews(workspace)
    model, graph = workspace.model(name), workspace.graph
    if what == "ranks":
        return reports.queries(graph, model.results("test"))
    embeddings, entities = (
        model.reranker.base.embeddings,
        pd.DataFrame({"id": graph.entities.ids, "name": graph.entities.names}),
    )
    if what == "map":
        drawn = model.map()
        return entities.iloc[drawn.sample].assign(x=drawn.points[:, 0], y=drawn.points[:, 1]).reset_index(drop=True)
    if what == "embeddings":
        return entities.join(pd.DataFrame(embeddings.entities).add_prefix("d"))
    relations = pd.DataFrame(
        {"id": [*graph.relations.ids] * 2, "asked": np.repeat(["tail", "head"], len(graph.relations))}
    )
    return relations.join(pd.DataFrame(embeddings.relations).add_prefix("d"))
