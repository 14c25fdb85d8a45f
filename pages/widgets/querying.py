"""Choosing a query, and ranking its candidates."""

import random
from dataclasses import dataclass, replace

import numpy as np
import streamlit as st

from kgcore.analysis.examples import examples, is_of_kind
from kgcore.data.graph import Side, Split
from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.rerank.prediction import Prediction
from kgcore.rerank.roles import SUITS
from kgcore.signals.registry import SIGNAL_OF, SIGNALS
from kgcore.signals.scores import QueryScores
from kgcore.workspace.model import Model
from kgcore.workspace.view import View
from pages.session import server
from pages.session.state import QueryChoice, Session
from pages.widgets import downloads
from pages.widgets.controls import bound
from pages.widgets.pickers import entity_picker, relation_picker
from pages.widgets.text import say

# By kind of example: its button, and what reranking did to it.
JUMPS = {
    "fixed": ("Fixed", "a validation query that reranking fixed"),
    "broke": ("Broken", "a validation query that reranking broke"),
    "unreached": ("Out of reach", "a validation query whose answer reranking cannot reach"),
    "random": ("Random", "a random query"),
}
# The session's model, and the one that it is compared with.
KEPT_SCORES = 2


def opening_query(session: Session) -> QueryChoice:
    if session.query is None:
        session.example_kind = "fixed" if len(examples(session.model, "fixed")) else "random"
        row = examples(session.model, session.example_kind)[0].tolist()
        session.query = QueryChoice.of_row(session.workspace.graph, *row)
    return session.query


def ask_about(session: Session, entity: int) -> None:
    """The direction stays. So does the relation, unless it hardly suits the entity and another does."""
    graph = session.graph
    query = opening_query(session)
    _, relation = query.positions(graph)
    suits, _ = session.model.answering.reranker.roles.of_entity(entity)
    same_side = graph.asks_head(np.arange(graph.directed_count)) == (query.side == "head")
    best = int((suits * same_side).argmax())
    if suits[relation] < SUITS <= suits[best] * same_side[best]:
        old, new = (graph.relations.names[graph.undirected(each)] for each in (relation, best))
        session.problems.append(f'"{old}" hardly suits {graph.entities.names[entity]}, so "{new}" is asked instead.')
        relation = best
    session.ask(QueryChoice.of_row(graph, entity, relation))


def query_bar(session: Session, query: QueryChoice) -> None:
    entity = session.graph.entities.position[query.entity]

    def change_relation(relation: str) -> None:
        session.ask(replace(opening_query(session), relation=relation, answer=None))

    def change_side(side: Side) -> None:
        session.ask(replace(opening_query(session), side=side, answer=None))

    columns = st.columns([4, 4, 2.6], vertical_alignment="center")
    with columns[0]:
        entity_picker("entity", "Entity", entity, lambda new: ask_about(session, new))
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
            session.problems.append(f"This model has no example of the kind: {JUMPS[kind][0].lower()}.")

    for kind, (label, about) in JUMPS.items():
        st.button(label, help=f"Go to {about}.", on_click=jump, args=(kind,))


def example_caption(kind: str | None, prediction: Prediction) -> str:
    """Examples are picked under the tuned weights, so the caption is checked against the ranking in view."""
    if kind not in JUMPS or prediction.answer is None:
        return ""
    answer = prediction.candidate(prediction.answer)
    holds = is_of_kind(kind, np.array([answer.base_rank]), np.array([answer.rank]))[0]
    if holds and is_ranked(prediction, prediction.answer):
        return f"A chosen example: {JUMPS[kind][1]}."
    return "An example chosen under other weights, candidates or model."


def is_ranked(prediction: Prediction, entity: int) -> bool:
    """Known answers and those that a restriction excludes have no place in the ranking."""
    return entity not in prediction.unranked and bool(prediction.base_scores[entity] > -np.inf)


@dataclass(frozen=True)
class Ranking:
    view: View
    prediction: Prediction

    def say_what_is_missing(self, model: Model) -> None:
        for why in self.prediction.scored.missing.values():
            say(f"{why} The ranking goes without it.", "info")
        if self.prediction.scored.missing:
            downloads.offer_downloads(model, self.prediction.scored.missing)


@dataclass(frozen=True)
class _Scored:
    view: View
    scores: QueryScores
    awaiting: list[str]
    """Downloads that would give it a signal that it lacks."""


def _is_read(scores: QueryScores, entity: int) -> bool:
    """Whether a signal reads this entity's description for the query."""
    readers = [own for key, own in scores.signal_scores.items() if SIGNALS[SIGNAL_OF[key]].reads_descriptions]
    return any(entity == scores.query.entity or own.covers(entity) for own in readers)


def _held_out_in(model: Model, query: QueryChoice) -> Split | None:
    """The split that hides the query's answer from the measured view, if one does."""
    graph = model.graph
    if query.answer is None or query.absent(graph) is not None:
        return None
    split = FilterIndex.split_of(graph, *query.positions(graph), graph.entities.position[query.answer])
    return None if split == "train" else split


def _score(session: Session, model: Model, query: QueryChoice) -> _Scored:
    """A held-out answer is ranked by the measured view, and any other query by the one with the most facts."""
    split = _held_out_in(model, query)
    view = model if split else model.answering
    if (absent := query.absent(view.graph)) is not None:
        raise UserError(f'The model "{model.name}" knows nothing with the id "{absent}". Ask another query.')
    asked = query.positions(view.graph)
    last: Split = split or "train"
    held_out = view.graph.entities.position[query.answer] if split and query.answer else None
    allowed = session.allowed_in(view.graph)
    scores = view.score_query(*asked, last=last, answer=held_out, allowed=allowed)
    edits = session.edited_descriptions
    if any(_is_read(scores, entity) for entity in edits):
        scores = view.score_query(*asked, last=last, answer=held_out, allowed=allowed, descriptions=edits)
    return _Scored(view, scores, list(downloads.missing(model)) if scores.missing else [])


def predict(session: Session, query: QueryChoice, model: Model | None = None) -> Ranking:
    """The scores are kept until the query changes, so that moving a weight never calls a model."""
    model = model or session.model
    key = server.model_key(model), query, session.types, session.listed, tuple(session.descriptions.items())
    kept: dict[object, _Scored] = st.session_state.get("scored", {})
    scored = kept.pop(key, None)
    if scored is None or (scored.awaiting and scored.awaiting != list(downloads.missing(model))):
        with st.spinner("Scoring this query…"):
            scored = _score(session, model, query)
    st.session_state["scored"] = dict([*kept.items(), (key, scored)][-KEPT_SCORES:])
    return Ranking(scored.view, scored.view.predict(scored.scores, session.weights_for(model)))
