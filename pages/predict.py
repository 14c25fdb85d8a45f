"""One query, before and after reranking."""

from dataclasses import replace

import streamlit as st

from kgcore.rerank import calibration
from kgcore.signals.registry import SIGNAL_OF
from pages.sections.predict import details
from pages.session import server
from pages.session.state import current
from pages.widgets import querying
from pages.widgets.board import board
from pages.widgets.frame import bound, heading, missing_signals, setter
from pages.widgets.pickers import candidate_limits, entity_picker, preset_picker
from pages.widgets.sliders import on_move
from pages.widgets.text import query_title, say

session = current()
model, query = session.model, querying.opening_query(session)
graph, weights = model.graph, session.weights
entity, relation = query.positions(graph)

heading(query_title(graph, entity, relation), session.descriptions.get(entity, graph.entities.descriptions[entity]))
querying.query_bar(session, query)
with st.container(horizontal=True, vertical_alignment="center"):
    querying.jump_buttons(session)
    with st.container():
        say(session.caption, "quiet")
    preset_picker(session)
    candidate_limits(session)
    with st.popover("View", icon=":material/visibility:"):
        hide_answer = st.toggle("Hide the answer", key="hide_answer", help="Let a class guess first.")
        hide_known = st.toggle("Hide known facts", key="hide_known")
        bound(st.toggle, "Mark test facts too", "show_test", session.show_test, setter("show_test"))
        rows = st.select_slider("Rows", [5, 10, 15, 25], 10, key="rows")

with st.container():
    scored = querying.scores_of(session, query)
    querying.offer_download(session, scored)
prediction, probabilities = model.predict(scored, weights), model.probabilities(scored, weights)


def look_at(candidate: int) -> None:
    """Another held-out answer of this query becomes the one that is ranked."""
    session.focus = candidate
    if session.query and prediction.status(candidate) == "held out":
        session.query = replace(session.query, answer=graph.entities.ids[candidate])


board(
    "board",
    prediction,
    [key for key, signal in SIGNAL_OF.items() if signal in model.entry.signals],
    model.reranker.values(model.tuned, relation),
    on_move("board", lambda values: session.move(values, query.relation), lambda: session.use(None)),
    look_at,
    probabilities,
    rows,
    session.focus,
    not hide_known,
    not hide_answer,
)

left, right = st.columns([3, 2], vertical_alignment="center")
with left:
    if probabilities:
        say(f"Chance: {calibration.EVENT}", "quiet")
    elif "calibration" in model.saved:
        say(
            "Chances are withheld: they hold only for the tuned weights, all candidates and the relations "
            "that were measured.",
            "quiet",
        )
    missing_signals(session)
with right:
    entity_picker("check", "Check any candidate", None, look_at)

if session.pins:
    with st.container(border=True):
        details.duel(session, prediction)
if session.focus is None:
    say("Click a candidate to see why it stands where it does.", "info")
else:
    with st.container(border=True, key="details"):
        details.details(session, prediction, session.focus, not hide_answer)
server.warm_up(model)
