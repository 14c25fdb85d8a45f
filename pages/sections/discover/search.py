"""What Discover searches, and what it says of the search."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from kgcore.analysis import discovery
from kgcore.analysis.asking import RankingConfig
from kgcore.data.change import Fact
from kgcore.data.graph import Graph
from kgcore.rerank.probability import MEANING
from kgcore.rerank.weights import Weights
from kgcore.signals.registry import quick
from kgcore.workspace.model import Model
from pages.session.server import BY_MODEL, model_key
from pages.session.state import Session
from pages.widgets import downloads
from pages.widgets.controls import segments, toggle
from pages.widgets.layout import row, wide
from pages.widgets.pickers import candidate_limits, entity_picker, relation_picker, weights_picker
from pages.widgets.querying import opening_query
from pages.widgets.text import say

SCOPES = {"entity": "An entity", "relation": "A relation", "graph": "The whole graph"}
KEPT = 500
# Queries × entities. A large graph is searched less widely, so that the page still comes soon.
SEARCHED_SCORES = 40_000_000
FEWEST_SEARCHED = 100


@dataclass(frozen=True)
class Scope:
    entity: int | None = None
    relation: int | None = None
    unanswered: bool = False


def toolbar(session: Session) -> Scope:
    with row():
        # A search of the whole graph keeps to its target relation, if it has one.
        titles = SCOPES if session.graph.target is None else SCOPES | {"graph": "The target relation"}
        kind = segments("Scope", "discover", titles, default="relation", resets="page")
        with wide("scope"):
            scope = _scope(session, kind)
        unanswered = toggle("No answer yet", "unanswered", help="Ask only where the graph has no answer at all.")
        weights_picker(session)
        candidate_limits(session)
    return replace(scope, unanswered=unanswered)


def _scope(session: Session, kind: str) -> Scope:
    entities = session.graph.entities
    relations = session.graph.relations
    query = opening_query(session)

    def narrow(id_: str) -> None:
        session.set_option(f"discover_{kind}", id_)
        session.set_option("page", None)

    if kind == "entity":
        entity = entities.position[session.option("discover_entity", entities.position, query.entity)]
        entity_picker("discover_entity", "Entity", entity, lambda new: narrow(entities.ids[new]))
        return Scope(entity=entity)
    if kind == "relation":
        relation = session.option("discover_relation", relations.position, query.relation)
        relation_picker(session, "discover_relation", relation, narrow)
        return Scope(relation=relations.position[relation])
    return Scope()


@st.cache_resource(max_entries=16, hash_funcs=BY_MODEL, show_spinner="Searching…")
def _discover(
    model: Model, scope: Scope, weights: str, rejected: list[Fact], _allowed: Any, depends_on: Any
) -> discovery.Discovery:
    config = RankingConfig(model, Weights.read(weights), _allowed)
    affordable = SEARCHED_SCORES // len(config.graph.entities)
    signals = config.weights.signals()
    return discovery.discover(
        config,
        scope.entity,
        scope.relation,
        count=KEPT if signals == quick(signals) else discovery.RESCORED,
        searched=max(FEWEST_SEARCHED, min(discovery.SEARCHED, affordable)),
        unanswered=scope.unanswered,
        rejected=rejected,
    )


def _fact(graph: Graph, suggestion: discovery.Suggestion) -> Fact:
    head, relation, tail = graph.triple(suggestion.entity, suggestion.relation, suggestion.candidate)
    return graph.entities.ids[head], graph.relations.ids[relation], graph.entities.ids[tail]


def _latest(session: Session, scope: Scope, rejected: set[Fact]) -> discovery.Discovery:
    """A rejection only takes its fact off the list. The search is repeated when one is taken back, or none is left."""
    weights = session.weights.model_dump_json()
    depends_on = session.types, session.listed, list(downloads.missing(session.model))
    inputs = model_key(session.model), scope, weights, depends_on
    earlier_inputs, barred, found = st.session_state.get("discover.search", (None, set(), None))
    if inputs != earlier_inputs or not barred <= rejected or not _left(session.graph, found, rejected):
        found = _discover(session.model, scope, weights, sorted(rejected), session.allowed, depends_on=depends_on)
        st.session_state["discover.search"] = inputs, rejected, found
    return found


def _left(graph: Graph, found: discovery.Discovery, rejected: set[Fact]) -> dict[Fact, discovery.Suggestion]:
    by_fact = {_fact(graph, each): each for each in found.suggestions}
    return {fact: each for fact, each in by_fact.items() if fact not in rejected}


def search(session: Session, scope: Scope, rejected: Collection[Fact]) -> dict[Fact, discovery.Suggestion]:
    """Strongest first."""
    found = _latest(session, scope, set(rejected))
    kind = "plausible queries with no answer yet" if scope.unanswered else "plausible queries"
    remarks = [
        session.model.answering.provenance,
        f"Searched the {found.searched:,} most promising of {found.plausible:,} {kind}.",
    ]
    if any(each.probability is not None for each in found.suggestions):
        remarks.append(f"Probability: {MEANING}")
    say(" ".join([*remarks, *found.remarks]), "quiet")
    downloads.offer_downloads(session.model, downloads.named_in(session.model, " ".join(found.remarks)))
    return _left(session.graph, found, set(rejected))
