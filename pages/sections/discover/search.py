"""What Discover searches, and what it says of the search."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from kgcore.analysis import discovery
from kgcore.analysis.asking import RankingConfig
from kgcore.rerank.probability import MEANING
from kgcore.rerank.weights import Weights
from kgcore.signals.registry import quick
from kgcore.workspace.model import Model
from pages.session.server import BY_MODEL
from pages.session.state import Session
from pages.widgets import downloads
from pages.widgets.controls import segments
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


def toolbar(session: Session) -> Scope:
    with row():
        kind = segments("Scope", "discover", SCOPES, default="relation", resets="page")
        with wide("scope"):
            scope = _scope(session, kind)
        weights_picker(session)
        candidate_limits(session)
    return scope


def _scope(session: Session, kind: str) -> Scope:
    entities = session.workspace.graph.entities
    relations = session.workspace.graph.relations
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
def _discover(model: Model, scope: Scope, weights: str, _allowed: Any, depends_on: Any) -> discovery.Discovery:
    config = RankingConfig(model, Weights.read(weights), _allowed)
    affordable = SEARCHED_SCORES // len(model.graph.entities)
    searched = max(FEWEST_SEARCHED, min(discovery.SEARCHED, affordable))
    signals = config.weights.signals()
    count = KEPT if signals == quick(signals) else discovery.RESCORED
    return discovery.discover(config, scope.entity, scope.relation, count=count, searched=searched)


def search(session: Session, scope: Scope) -> list[discovery.Suggestion]:
    model = session.model
    awaited = list(downloads.missing(model))
    depends_on = session.types, session.listed, awaited
    found = _discover(model, scope, session.weights.model_dump_json(), session.allowed, depends_on=depends_on)
    remarks = [
        model.answering.provenance,
        f"Searched the {found.searched:,} most promising of {found.plausible:,} plausible queries.",
    ]
    if any(each.probability is not None for each in found.suggestions):
        remarks.append(f"Probability: {MEANING}")
    say(" ".join([*remarks, *found.remarks]), "quiet")
    downloads.offer_downloads(model, downloads.named_in(model, " ".join(found.remarks)))
    return found.suggestions
