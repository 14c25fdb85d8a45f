"""Choosing a query."""

import random
from dataclasses import replace

import numpy as np
import streamlit as st

from kgcore.analysis.examples import examples, is_of_kind
from kgcore.data.graph import Side
from kgcore.display.board import is_ranked
from kgcore.rerank.prediction import Prediction
from kgcore.rerank.roles import SUITS
from kgcore.workspace.model import Model
from pages.session import views
from pages.session.query import QueryChoice
from pages.session.state import WORKED, Session
from pages.widgets.controls import bound
from pages.widgets.pickers import entity_picker, relation_picker

# By kind of example: its button, and what reranking did to it.
JUMPS = {
    "fixed": ("Fixed", "a validation query that reranking fixed"),
    "broke": ("Broken", "a validation query that reranking broke"),
    "unreached": ("Out of reach", "a validation query whose answer reranking cannot reach"),
    "random": ("Random", "a random query"),
}


def _first_example(model: Model) -> tuple[QueryChoice, str]:
    """The method's worked example. The base has none of its own."""
    model = model if model.entry.signals else model.whole
    fixed = examples(model, "fixed")
    rows = fixed if len(fixed) else examples(model, "random")
    return QueryChoice.of_row(model.graph, *rows[0].tolist()), WORKED if len(fixed) else "random"


def current_query(session: Session) -> QueryChoice:
    """Of the session's `assumed_graph`."""
    if session.query is None:
        session.query, session.example_kind = _first_example(session.model)
    return session.query


def opening_query(session: Session) -> QueryChoice:
    """For a page that takes no what-if: the current query, unless that is about an invented entity."""
    query = current_query(session)
    return query if query.absent(session.graph) is None else _first_example(session.model)[0]


def ask_about(session: Session, entity: int) -> None:
    """The direction stays. So does the relation, unless it hardly suits the entity and another does."""
    graph = session.assumed_graph
    query = current_query(session)
    _, relation = query.positions(graph)
    suits, _ = views.view_with(session, entity).reranker.roles.of_entity(entity)
    same_side = graph.asks_head(np.arange(graph.directed_count)) == (query.side == "head")
    best = int((suits * same_side).argmax())
    if suits[relation] < SUITS <= suits[best] * same_side[best]:
        old, new = (graph.relations.names[graph.undirected(each)] for each in (relation, best))
        session.problems.append(f'"{old}" hardly suits {graph.entities.names[entity]}, so "{new}" is asked instead.')
        relation = best
    session.ask(QueryChoice.of_row(graph, entity, relation))


def query_bar(session: Session, query: QueryChoice) -> None:
    graph = session.assumed_graph
    entity = graph.entities.position[query.entity]

    def change_relation(relation: str) -> None:
        session.ask(replace(current_query(session), relation=relation, answer=None))

    def change_side(side: Side) -> None:
        session.ask(replace(current_query(session), side=side, answer=None))

    columns = st.columns([4, 4, 2.6], vertical_alignment="center")
    with columns[0]:
        entity_picker("entity", "Entity", entity, lambda new: ask_about(session, new), graph=graph)
    with columns[1]:
        relation_picker(session, "relation", query.relation, change_relation, of=(entity, query.side))
    with columns[2]:
        sides = {"options": ["tail", "head"], "format_func": "Predict the {}".format, "required": True}
        looks = {"label_visibility": "collapsed", "width": "stretch"}
        bound(st.segmented_control, "Direction", "side", query.side, change_side, **sides, **looks)


def jump_buttons(session: Session) -> None:
    def jump(kind: str) -> None:
        if rows := examples(session.model, kind).tolist():
            session.ask(QueryChoice.of_row(session.workspace.graph, *random.choice(rows)), kind)
        else:
            session.problems.append(f"This method has no example of the kind: {JUMPS[kind][0].lower()}.")

    for kind, (label, about) in JUMPS.items():
        st.button(label, help=f"Go to {about}.", on_click=jump, args=(kind,))


def example_caption(kind: str | None, prediction: Prediction) -> str:
    """Examples are picked under the tuned weights, so the caption is checked against the ranking in view."""
    kind = "fixed" if kind == WORKED else kind
    if kind not in JUMPS or prediction.answer is None:
        return ""
    answer = prediction.candidate(prediction.answer)
    holds = is_of_kind(kind, np.array([answer.base_rank]), np.array([answer.rank]))[0]
    if holds and is_ranked(prediction, prediction.answer):
        return f"A chosen example: {JUMPS[kind][1]}."
    return "An example chosen under another method, model, weights or candidates."
