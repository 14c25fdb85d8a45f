"""One query, before and after reranking."""

from dataclasses import replace

import streamlit as st

from kgcore.rerank import calibration
from kgcore.signals import SIGNAL_OF
from pages.widgets import details, querying, served
from pages.widgets.board import board
from pages.widgets.frame import bound, heading, missing_signals, setter
from pages.widgets.pickers import candidate_limits, entity_picker, preset_picker
from pages.widgets.sliders import on_move
from pages.widgets.text import question, say
from pages.widgets.visit import current

visit = current()
model, query = visit.model, querying.opening_query(visit)
graph, weights = model.graph, visit.weights
entity, relation = query.positions(graph)

heading(question(graph, entity, relation), visit.descriptions.get(entity, graph.entities.descriptions[entity]))
querying.query_bar(visit, query)
with st.container(horizontal=True, vertical_alignment="center"):
    querying.jump_buttons(visit)
    with st.container():
        say(visit.caption, "quiet")
    preset_picker(visit)
    candidate_limits(visit)
    with st.popover("View", icon=":material/visibility:"):
        hide_answer = st.toggle("Hide the answer", key="hide_answer", help="Let a class guess first.")
        hide_known = st.toggle("Hide known facts", key="hide_known")
        bound(st.toggle, "Mark test facts too", "show_test", visit.show_test, setter("show_test"))
        rows = st.select_slider("Rows", [5, 10, 15, 25], 10, key="rows")

with st.container():
    sheet = querying.sheet_of(visit, query)
    querying.offer_download(visit, sheet)
prediction, chances = model.predict(sheet, weights), model.chances(sheet, weights)


def look_at(candidate: int) -> None:
    """Another held-out answer of this query becomes the one that is ranked."""
    visit.focus = candidate
    if visit.query and prediction.status(candidate) == "held out":
        visit.query = replace(visit.query, answer=graph.entities.ids[candidate])


board(
    "board",
    prediction,
    [key for key, signal in SIGNAL_OF.items() if signal in model.entry.signals],
    model.reranker.values(model.tuned, relation),
    on_move("board", lambda values: visit.move(values, query.relation), lambda: visit.use(None)),
    look_at,
    chances,
    rows,
    visit.focus,
    not hide_known,
    not hide_answer,
)

left, right = st.columns([3, 2], vertical_alignment="center")
with left:
    if chances:
        say(f"Chance: {calibration.EVENT}", "quiet")
    elif "calibration" in model.saved:
        say(
            "Chances are withheld: they hold only for the tuned weights, all candidates and the relations "
            "that were measured.",
            "quiet",
        )
    missing_signals(visit)
with right:
    entity_picker("check", "Check any candidate", None, look_at)

if visit.pins:
    with st.container(border=True):
        details.duel(visit, prediction)
if visit.focus is None:
    say("Click a candidate to see why it stands where it does.", "info")
else:
    with st.container(border=True, key="details"):
        details.details(visit, prediction, visit.focus, not hide_answer)
served.warm_up(model)
