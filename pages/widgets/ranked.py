"""A query's candidates, ranked by the view that it belongs to and under the visitor's what-if."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import streamlit as st

from kgcore.data.change import Change, facts_by_id
from kgcore.data.graph import Split
from kgcore.data.wording import counted
from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.rerank.prediction import Prediction
from kgcore.signals.scores import QueryScores
from kgcore.workspace.model import Model
from kgcore.workspace.view import View
from kgcore.workspace.what_if import WhatIf
from pages.session import views, what_if
from pages.session.query import QueryChoice
from pages.session.state import Session
from pages.widgets import downloads
from pages.widgets.text import say

# The session's model and the one that it is compared with, or one model with and without the what-if.
KEPT_SCORES = 3
WHY_IDLE = "It cannot lose a fact that it never learned, gain one that it has, or take a relation that came later."


@dataclass(frozen=True)
class Question:
    """A query as a view is asked it."""

    query: QueryChoice
    split: Split | None = None
    """The one that holds its answer out. With none, no answer is ranked."""

    @classmethod
    def of(cls, model: Model, query: QueryChoice, change: Change) -> Question:
        """An answer that the what-if assumes is no longer held out."""
        graph = model.graph
        if query.answer is not None and query.absent(graph) is None:
            row = *query.positions(graph), graph.entities.position[query.answer]
            split = FilterIndex.split_of(graph, *row)
            (fact,) = facts_by_id(graph, np.array([graph.triple(*row)]))
            if split in ("valid", "test") and fact not in change.added:
                return cls(query, split)
        return cls(replace(query, answer=None))

    def scores(self, session: Session, view: View, only: Collection[str] | None = None) -> QueryScores:
        graph = view.graph
        if (absent := self.query.absent(graph)) is not None:
            raise UserError(f'One of the models knows nothing with the id "{absent}". Ask another query.')
        answer = None if self.query.answer is None else graph.entities.position[self.query.answer]
        allowed = session.allowed_in(graph)
        return view.score_query(*self.query.positions(graph), self.split or "train", answer, allowed, only=only)


@dataclass(frozen=True)
class Ranking:
    question: Question
    beneath: View
    """The view that the what-if lies over. With none, it is `view`."""
    view: View
    prediction: Prediction

    @property
    def provenance(self) -> str:
        """Which view answered. What a what-if holds and lacks is said elsewhere on the page."""
        return self.beneath.provenance + ("" if self.view is self.beneath else " Your what-if lies over it.")

    def say_what_is_missing(self, session: Session) -> None:
        missing = self.prediction.scored.missing
        remarks = self.view.remarks if isinstance(self.view, WhatIf) else ()
        notes = [f"{why} The ranking goes without it." for why in missing.values()]
        if message := " ".join([*notes, *remarks]):
            say(message, "info")
            downloads.offer_downloads(session.model, {*missing, *downloads.named_in(session.model, message)})
        if idle := self._idle_facts(session.what_if):
            say(f"This view is not changed by {counted(idle, 'fact')} of the what-if. {WHY_IDLE}", "info")

    def _idle_facts(self, change: Change) -> int:
        facts = len(change.added) + len(change.removed)
        if not isinstance(self.view, WhatIf):
            return facts
        return facts - len(self.view.difference.added) - len(self.view.difference.removed)


@dataclass(frozen=True)
class _Scored:
    scores: QueryScores
    awaiting: list[str]
    """Downloads that would give it a signal that it lacks."""


def _kept_scores(session: Session, model: Model, view: View, question: Question) -> QueryScores:
    """They are kept until the query or the what-if changes, so that moving a weight never calls a model."""
    key = view, question, session.types, session.listed
    kept: dict[tuple[View, *tuple[object, ...]], _Scored] = st.session_state.get("scored", {})
    scored = kept.get(key)
    if scored is None or (scored.awaiting and scored.awaiting != list(downloads.missing(model))):
        with st.spinner("Scoring this query…"):
            scores = question.scores(session, view)
        scored = _Scored(scores, list(downloads.missing(model)) if scores.missing else [])
    others = [(other, each) for other, each in kept.items() if other != key and not views.is_outdated(other[0])]
    st.session_state["scored"] = dict([*others, (key, scored)][-KEPT_SCORES:])
    return scored.scores


def predict(session: Session, query: QueryChoice, model: Model | None = None) -> Ranking:
    """A held-out answer is ranked by the measured view, and any other query by the one with the most facts."""
    model = model or session.model
    question = Question.of(model, query, session.what_if)
    beneath = model if question.split else model.answering
    view = views.kept_view(beneath, session.what_if, session.model.answering)
    prediction = view.predict(_kept_scores(session, model, view, question), session.weights_for(model))
    return Ranking(question, beneath, view, prediction)


@dataclass(frozen=True)
class Baseline:
    """The ranking that one under a what-if is compared with."""

    prediction: Prediction
    lacks: str
    """In words."""


def baseline(session: Session, ranked: Ranking) -> Baseline | None:
    """By the signals that `ranked` has. A query about an invented entity keeps the inventions, and loses the rest."""
    invented = ranked.question.query.absent(session.graph) is not None
    change = what_if.inventions(session.what_if, session.graph) if invented else what_if.NOTHING
    view = views.kept_view(ranked.beneath, change, session.model.answering)
    if view is ranked.view:
        return None
    scored = _kept_scores(session, session.model, view, ranked.question)
    present = ranked.prediction.scored.signal_scores
    weights = {key: value for key, value in ranked.prediction.weights.items() if key in present}
    lacks = "the rest of the what-if" if invented else "the what-if"
    return Baseline(Prediction(view.reranker, scored, weights), lacks)
