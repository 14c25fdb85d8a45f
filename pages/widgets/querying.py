"""The controls of Predict: the query, the jumps to examples, and the query's sheet."""

import random
from dataclasses import replace

import numpy as np
import streamlit as st

from kgcore.analysis.examples import examples
from kgcore.data.graph import Split
from kgcore.signals.scores import QueryScores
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

    def change(**parts: str) -> None:
        assert session.query is not None
        session.ask(replace(session.query, answer=None, **parts))

    def pick(new: int) -> None:
        """Keep the relation if it suits the new entity at all, and otherwise take the one that suits it best."""
        suits, asked = (
            session.model.discovery.suitability(np.array([new]))[0][0],
            (session.query or query).positions(graph)[1],
        )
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


def held_out(session: Session, query: QueryChoice) -> tuple[int | None, Split]:
    """The answer to rank, and the last split that filters its rivals. Test facts count only on request."""
    graph, reranker = session.workspace.graph, session.model.reranker
    asked, allowed = query.positions(graph), session.allowed
    seen, choices = reranker.known("train").answers(*asked), dict[int, Split]()
    splits: tuple[Split, ...] = ("valid", "test") if session.show_test else ("valid",)
    for split in splits:
        known = reranker.known(split).answers(*asked)
        choices |= {
            answer: split for answer in np.setdiff1d(known, seen).tolist() if allowed is None or allowed[answer]
        }
        seen = known
    targets = graph.entities.position.get(query.answer or "")
    answer = targets if targets in choices else next(iter(choices), None)
    return answer, "train" if answer is None else choices[answer]


def scores_of(session: Session, query: QueryChoice) -> QueryScores:
    """Kept until the question changes, so that moving a weight never calls a model."""
    model, (answer, last) = session.model, held_out(session, query)
    key = (
        server.model_key(model),
        query,
        answer,
        last,
        session.types,
        session.listed,
        tuple(session.descriptions.items()),
    )
    if st.session_state.get("sheet", [None])[0] != key:
        with st.spinner("Scoring this query…"):
            st.session_state["sheet"] = (
                key,
                model.score_query(
                    *query.positions(model.graph), last, answer, session.allowed, dict(session.descriptions)
                ),
            )
    scored: QueryScores = st.session_state["sheet"][1]
    return scored


def offer_download(session: Session, scored: QueryScores) -> None:
    for name, why in scored.missing.items():
        say(f"{why} The ranking below goes without it.", "info")
        signal = session.model.reranker.signals.get(name)
        if signal and signal.missing_download() and not server.read_only() and st.button("Download it", key=name):
            with st.spinner("Downloading…"):
                signal.download()
            del st.session_state["sheet"]
            st.rerun()
