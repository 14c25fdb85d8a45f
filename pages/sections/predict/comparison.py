"""Two pinned candidates side by side."""

import streamlit as st

from kgcore.display import colours
from kgcore.display.board import is_ranked
from kgcore.rerank.prediction import Prediction
from kgcore.signals.registry import SIGNALS
from pages.session.state import Session
from pages.widgets.layout import revealed
from pages.widgets.text import bars, say

PINS = 2


def pin_button(session: Session, prediction: Prediction, entity: int) -> None:
    id_ = prediction.base.graph.entities.ids[entity]
    if id_ in session.pins:
        st.button("Unpin", icon=":material/push_pin:", on_click=lambda: session.pins.remove(id_))
        return

    def pin() -> None:
        """The second pin closes the details, so that the comparison stands right beneath the board."""
        session.pins = [*session.pins, id_][-PINS:]
        if len(session.pins) == PINS:
            session.focus = None

    ranked = is_ranked(prediction, entity)
    why_not = None if ranked else "It has no place in this ranking, so there is nothing to compare."
    st.button("Pin to compare", icon=":material/push_pin:", disabled=not ranked, help=why_not, on_click=pin)


def _leads(prediction: Prediction, entities: list[int]) -> None:
    first, second = sorted(map(prediction.candidate, entities), key=lambda found: found.rank)
    if first.rank == second.rank:
        say(f"{first.name} and {second.name} tie", "heading")
    else:
        say(f"Why {first.name} beats {second.name}, by {first.score - second.score:.2f}", "heading")
    leads = [("Base model", first.base_score - second.base_score, colours.BASE)]
    for name, contribution in first.contributions.items():
        leads.append((SIGNALS[name].title, contribution - second.contributions[name], colours.of_signal(name)))
    bars(leads, f"for {second.name}", f"for {first.name}")


def comparison(session: Session, prediction: Prediction) -> None:
    labels = prediction.base.graph.entities
    entities = [labels.position[id_] for id_ in session.pins if id_ in labels.position]
    if not entities:
        return
    if len(entities) < PINS:
        return say(f"{labels.names[entities[0]]} is pinned. Pin another to compare them.", "info")
    with revealed("comparison", session.pins):
        if unranked := [labels.names[entity] for entity in entities if not is_ranked(prediction, entity)]:
            say(f"There is no comparison: {unranked[0]} is a known fact or not allowed, so it has no rank.", "info")
        else:
            _leads(prediction, entities)
        st.button("Unpin both", on_click=lambda: session.pins.clear())
