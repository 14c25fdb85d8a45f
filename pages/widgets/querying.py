"""The controls of Predict: the query, the jumps to examples, and the query's scores."""

import random
from dataclasses import replace
from typing import Any

import streamlit as st

from kgcore.analysis.examples import examples
from kgcore.signals.scores import QueryScores
from kgcore.workspace.model import Model
from kgcore.workspace.view import View
from pages.session import server
from pages.session.state import QueryChoice, Session, current
from pages.widgets.frame import bound
from pages.widgets.pickers import entity_picker, relation_picker
from pages.widgets.text import say

JUMPS = {
    "fixed": ("Fixed", "A validation query that reranking fixed."),
    "broke": ("Broken", "A validation query that reranking broke."),
    "unreached": ("Out of reach", "A validation query whose answer reranking cannot reach."),
    "random": ("Random", "A random query."),
}


def opening_query(session: Session) -> QueryChoice:
    if session.query is None:
        fixed = examples(session.model, "fixed")
        row = (fixed if len(fixed) else examples(session.model, "random"))[0]
        caption = "A chosen example: the code picked a validation query that reranking fixes." if len(fixed) else ""
        session.ask(QueryChoice.of_row(session.workspace.graph, *row), caption)
    assert session.query is not None
    return session.query


def query_bar(session: Session, query: QueryChoice) -> None:
    graph = session.workspace.graph
    entity = graph.entities.position[query.entity]

    def change(**parts: Any) -> None:
        assert session.query is not None
        session.ask(replace(session.query, answer=None, **parts))

    def pick(new: int) -> None:
        """Keep the relation if it suits the new entity at all, and otherwise take the one that suits it best."""
        suits = session.model.answering.reranker.roles.of_entity(new)[0]
        asked = (session.query or query).positions(graph)[1]
        session.ask(
            QueryChoice.of_row(graph, new, asked if suits[asked] > 0.02 or not suits.any() else int(suits.argmax()))
        )

    columns = st.columns([4, 4, 2.6], vertical_alignment="center")
    with columns[0]:
        entity_picker("entity", "Entity", entity, pick)
    with columns[1]:
        relation_picker(session, "relation", query.relation, lambda id_: change(relation=id_), (entity, query.side))
    with columns[2]:
        sides = {
            "options": ["tail", "head"],
            "format_func": "Predict the {}".format,
            "required": True,
            "width": "stretch",
        }
        bound(
            st.segmented_control,
            "Direction",
            "side",
            query.side,
            lambda side: change(side=side),
            label_visibility="collapsed",
            **sides,
        )


def jump_buttons(session: Session) -> None:
    def jump(kind: str) -> None:
        rows = examples(current().model, kind)
        if len(rows):
            session.ask(QueryChoice.of_row(session.workspace.graph, *rows[random.randrange(len(rows))]), JUMPS[kind][1])
        else:
            session.problems.append(f"This model has no example of the kind: {JUMPS[kind][0].lower()}.")

    for kind, (label, about) in JUMPS.items():
        st.button(label, help=about, on_click=jump, args=(kind,))


def score(session: Session, model: Model, query: QueryChoice) -> tuple[View, QueryScores]:
    """A held-out answer is ranked by the measured view, and any other question by the one with the most facts."""
    asked = query.positions(model.graph)
    answer = model.graph.entities.position.get(query.answer or "")
    view, last = model.view_for(*asked, answer)
    if last == "train":
        answer = None
    return view, view.score_query(*asked, last, answer, session.allowed, dict(session.descriptions))


def scores_of(session: Session, query: QueryChoice) -> tuple[View, QueryScores]:
    """Kept until the query changes, so that moving a weight never calls a model."""
    key = server.model_key(session.model), query, session.types, session.listed, tuple(session.descriptions.items())
    if st.session_state.get("scored", [None])[0] != key:
        with st.spinner("Scoring this query…"):
            st.session_state["scored"] = key, score(session, session.model, query)
    found: tuple[View, QueryScores] = st.session_state["scored"][1]
    return found


def offer_download(session: Session, scored: QueryScores) -> None:
    for name, why in scored.missing.items():
        say(f"{why} The ranking below goes without it.", "info")
        signal = session.model.reranker.signals.get(name)
        if signal and signal.missing_download() and not server.read_only() and st.button("Download it", key=name):
            with st.spinner("Downloading…"):
                signal.download()
            del st.session_state["scored"]
            st.rerun()
