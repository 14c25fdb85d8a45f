"""What leaves a workspace, as DataFrames."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kgcore.analysis import reports
from kgcore.analysis.answers import Answers, best_reason
from kgcore.analysis.asking import RankingConfig, notify
from kgcore.analysis.discovery import Suggestion
from kgcore.data.change import Difference, Fact, facts_by_id
from kgcore.data.graph import SPLITS, Graph
from kgcore.data.score_arrays import query_table
from kgcore.errors import UserError
from kgcore.rerank.queries import held_out_queries, needed_queries
from kgcore.workspace.model import Model
from kgcore.workspace.view import View
from kgcore.workspace.workspace import Workspace

QUERY_COLUMNS = ["query entity", "query id", "relation", "asked"]
CANDIDATE_COLUMNS = ["rank", "name", "id", "status", "base_rank", "probability", "score", "base_score"]
TABLES = ("embeddings", "relation-embeddings", "map", "ranks", "facts", "queries", "entities", "changes", "reviews")


def predictions(found: Sequence[Answers]) -> pd.DataFrame:
    """Where probabilities are missing, `attrs` says why."""
    rows = [row for answers in found for row in answers.rows()]
    table = pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*QUERY_COLUMNS, *CANDIDATE_COLUMNS])
    table = table.astype(dict.fromkeys(["rank", "base_rank", "probability"], float))
    table.attrs["remarks"] = sorted({answers.why_no_probability for answers in found} - {""})
    return table


def suggestions(workspace: Workspace, config: RankingConfig, found: Sequence[Suggestion]) -> pd.DataFrame:
    view = config.view

    def reason(each: Suggestion) -> str:
        scored = view.score_query(each.entity, each.relation, allowed=config.allowed, only=view.quick_signals)
        return best_reason(view, scored, each.candidate)

    rows = np.array([(each.entity, each.relation, each.candidate) for each in found], np.int64).reshape(-1, 3)
    table = reports.facts(view.graph, rows)
    table.insert(3, "probability", np.array([each.probability for each in found], float))
    table.insert(4, "score", np.array([each.score for each in found], float))
    table.insert(5, "reason", list(map(reason, found)))
    saved = workspace.reviews.read()
    facts = zip(table["head id"], table["relation id"], table["tail id"], strict=True)
    reviewed = [saved.get(fact) for fact in facts]
    return table.assign(
        decision=[(review and review.decision) or "" for review in reviewed],
        note=[review.note if review else "" for review in reviewed],
        view=view.view_name,
    )


def split_facts(graph: Graph) -> pd.DataFrame:
    parts = [reports.facts(graph, graph.facts(split)).drop(columns="asked").assign(split=split) for split in SPLITS]
    return pd.concat(parts, ignore_index=True)


def named_facts(graph: Graph, facts: Sequence[Fact]) -> pd.DataFrame:
    entities, relations = graph.entities.position, graph.relations.position
    rows = [(entities[head], relations[relation], entities[tail]) for head, relation, tail in facts]
    return reports.facts(graph, np.array(rows, np.int64).reshape(-1, 3)).drop(columns="asked")


def current_facts(workspace: Workspace) -> pd.DataFrame:
    """Every fact as it now stands, with its split. One that came after the measurement has "added"."""
    moved = Difference(workspace.graph.merged, workspace.current)
    measured = split_facts(workspace.graph)
    ids = pd.MultiIndex.from_frame(measured[["head id", "relation id", "tail id"]])
    kept = measured[~ids.isin(facts_by_id(workspace.graph, moved.removed))] if len(moved.removed) else measured
    added = reports.facts(workspace.current, moved.added).drop(columns="asked").assign(split="added")
    return pd.concat([kept, added], ignore_index=True)


def queries(graph: Graph) -> pd.DataFrame:
    """What a model from elsewhere should answer: the held-out queries, then those that probabilities need too."""
    asked = needed_queries(graph)
    table = query_table(graph, asked)
    table["entity_name"] = [graph.entities.names[entity] for entity in table["entity_index"]]
    table["relation_name"] = [graph.relations.names[relation] for relation in table["relation_index"]]
    table["needed_for"] = np.where(np.arange(len(asked)) < len(held_out_queries(graph)), "metrics", "probabilities")
    return table


def entities(graph: Graph) -> pd.DataFrame:
    """In the order of a dense row of scores."""
    labels = graph.entities
    return pd.DataFrame(
        {"id": labels.ids, "name": labels.names, "description": labels.descriptions, "type": labels.types}
    )


def change_log(workspace: Workspace) -> pd.DataFrame:
    rows = [
        (change.date.isoformat(" ", "minutes"), change.summary, change.foresight and change.foresight.mrr)
        for change in workspace.manifest.changes
    ]
    return pd.DataFrame(rows, columns=["date", "change", "mrr before they went in"])


def reviews(workspace: Workspace) -> pd.DataFrame:
    """A decision outlives its entities: where the graph no longer has one, its id stands for its name."""
    labels = workspace.current.entities, workspace.current.relations, workspace.current.entities
    rows = [
        [
            *(of.names[of.position[id_]] if id_ in of.position else id_ for of, id_ in zip(labels, fact, strict=True)),
            review.decision or "",
            *fact,
            review.note,
        ]
        for fact, review in workspace.reviews.read().items()
    ]
    return pd.DataFrame(
        rows, columns=["head", "relation", "tail", "decision", "head id", "relation id", "tail id", "note"]
    )


def table(workspace: Workspace, what: str, name: str | None = None) -> pd.DataFrame:
    """Of a model's tables, `attrs` names the view."""
    if what not in TABLES:
        raise UserError(f"There is no table called {what!r}. Choose from: {', '.join(TABLES)}.")
    if what == "reviews":
        return reviews(workspace)
    if what == "facts":
        return current_facts(workspace)
    if what == "changes":
        return change_log(workspace)
    if what == "queries":
        return queries(workspace.graph)
    if what == "entities":
        return entities(workspace.graph)
    model = workspace.model(name)
    notify(model.warnings)
    if what != "ranks" and model.entry.scores is not None:
        notify(model.entry.scores.notes[-1:])
    view = model if what in ("ranks", "map") else model.answering
    found = reports.queries(model.graph, model.results("test")) if what == "ranks" else _vectors(model, view, what)
    found.attrs["view"] = view.view_name
    return found


def _vectors(model: Model, view: View, what: str) -> pd.DataFrame:
    graph = view.graph
    named = entities(graph)[["id", "name"]]
    if what == "map":
        drawn = model.map()
        return named.iloc[drawn.sample].assign(x=drawn.points[:, 0], y=drawn.points[:, 1]).reset_index(drop=True)
    embeddings = view.reranker.base.embeddings
    if what == "embeddings":
        return named.join(pd.DataFrame(embeddings.entities).add_prefix("d"))
    directed = range(graph.directed_count)
    ids = [graph.relations.ids[graph.undirected(relation)] for relation in directed]
    relations = pd.DataFrame({"id": ids, "asked": list(map(graph.side, directed))})
    return relations.join(pd.DataFrame(embeddings.relations).add_prefix("d"))
