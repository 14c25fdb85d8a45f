"""The mark that every page bears while a what-if holds."""

from functools import partial

import streamlit as st

from kgcore.display.text import shortened
from pages.session import what_if
from pages.session.link import what_if_fits
from pages.session.state import Session
from pages.widgets.chips import Chip, chip_row, fact_chips
from pages.widgets.layout import row, wide
from pages.widgets.text import say

REACH = "Only for you, and not saved. Predict, Prototypes and Two models follow it; metrics, Discover and Learn do not."
TOO_LONG = "It is too long for a link, so a reload loses it."


def _chips(session: Session) -> list[Chip]:
    change = session.what_if
    graph = session.assumed_graph

    def take_back_text(id_: str) -> None:
        session.suppose(what_if.without_text(session.what_if, id_, session.graph))

    chips = []
    for id_ in change.entities:
        name = shortened(graph.entities.names[graph.entities.position[id_]], 60)
        kind = "edited" if id_ in session.graph.entities.position else "invented"
        chips.append(Chip(id_, name, partial(take_back_text, id_), kind))
    chips += fact_chips(graph, change.added, lambda fact: session.switch_off([fact]), "assuming")
    return chips + fact_chips(graph, change.removed, lambda fact: session.assume([fact]), "without")


def what_if_bar(session: Session) -> None:
    if not session.what_if:
        return
    with row("what-if"):
        with st.container(width="content"):
            say("What if", "heading")
        with wide("what-if"):
            chip_row("what_if", _chips(session), "Take back")
            say(REACH if what_if_fits(session) else f"{REACH} {TOO_LONG}", "quiet")
        st.button("Take all back", on_click=session.suppose, args=(what_if.NOTHING,))
