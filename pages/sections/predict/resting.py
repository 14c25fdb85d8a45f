"""What the first candidate's place rests on."""

from dataclasses import dataclass

import numpy as np
import streamlit as st

from kgcore.analysis.support import Support, support_of
from kgcore.data.change import Fact, facts_by_id
from kgcore.progress import Progress, Step
from kgcore.rerank.prediction import Prediction
from kgcore.signals.registry import SIGNALS
from kgcore.signals.scores import QueryScores
from pages.session import views, what_if
from pages.session.state import Session
from pages.widgets import downloads
from pages.widgets.chips import chip_row, fact_chips
from pages.widgets.layout import revealed, row, wide
from pages.widgets.ranked import Ranking
from pages.widgets.text import say


@dataclass(frozen=True)
class _Finding:
    """It holds for one query's scores under one set of weights."""

    scored: QueryScores
    weights: dict[str, float]
    support: Support | None
    """None where the candidate is not first without the `unread` signals."""
    unread: list[str]


def _find(session: Session, ranked: Ranking, first: int, progress: Progress) -> _Finding:
    """Each trial is the ranking that switching its facts off would give."""
    signals = ranked.view.reranker.signals
    weights = session.weights
    wanted = (weights.signals() | ranked.view.quick_signals) & signals.keys()
    # Such a signal has scores for a few shortlists only. Losing it must not pass for losing a fact.
    unread = [name for name in wanted if signals[name].slow_to_score and signals[name].missing_download()]

    def without(facts: tuple[Fact, ...]) -> Prediction:
        change = what_if.switched_off(session.what_if, facts)
        view = views.changed(ranked.beneath, change, session.model.answering) if facts else ranked.view
        return view.predict(ranked.question.scores(session, view, only=wanted.difference(unread)), weights)

    leads = without(()).order(1).tolist() == [first]
    support = support_of(without, first, progress) if leads else None
    return _Finding(ranked.prediction.scored, ranked.prediction.weights, support, unread)


def button(session: Session, ranked: Ranking) -> None:
    leaders = ranked.prediction.order(1).tolist()
    about = "Find a few facts without which the first candidate loses its place."
    if not st.button("What does this rest on?", help=about, disabled=not leaders):
        return
    bar = st.progress(0.0, "Taking facts away…")

    def progress(step: Step) -> None:
        bar.progress(min(1, step.done / (step.total or 1)), "Taking facts away…")

    st.session_state["support"] = _find(session, ranked, leaders[0], progress)
    bar.empty()


def finding(session: Session, ranked: Ranking) -> None:
    found: _Finding | None = st.session_state.get("support")
    prediction = ranked.prediction
    if found is None or found.scored is not prediction.scored or found.weights != prediction.weights:
        return
    name = prediction.candidates(1)[0].name
    with revealed("support", id(found)):
        with row():
            with wide("support"):
                say(f"What the first place of {name} rests on", "heading")
            st.button("Close", key="support.close", on_click=lambda: st.session_state.pop("support", None))
        unread = " and ".join(SIGNALS[each].title.lower() for each in found.unread)
        if found.support is None:
            say(f"It rests on the {unread} signal, without which it is not first. To try facts, that needs a download.")
        else:
            _facts(session, ranked, found.support)
            if unread:
                say(f"This was checked without the {unread} signal, which needs a download.", "quiet")
        if unread:
            downloads.offer_downloads(session.model, found.unread, place="support")


def _facts(session: Session, ranked: Ranking, support: Support) -> None:
    if not support.facts:
        return say("No reason cites a fact, so there is none to take away: it rests on vectors or on text.")
    say(str(support))
    graph = ranked.view.graph
    query = ranked.prediction.scored.query
    answers = [graph.triple(query.entity, query.relation, known) for known in ranked.prediction.unranked.tolist()]
    if set(support.facts) & set(facts_by_id(graph, np.array(answers, np.int64).reshape(-1, 3))):
        say("A known answer that is switched off will be ranked too. This check did not count it as a rival.", "quiet")
    chips = fact_chips(graph, support.facts, lambda fact: session.switch_off([fact]))
    chip_row("support.facts", chips, "Switch off", "switch off")
    label = "Switch it off" if len(support.facts) == 1 else "Switch them off"
    st.button(label, key="support.off", type="primary", on_click=session.switch_off, args=(support.facts,))
