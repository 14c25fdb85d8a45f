"""One query, before and after reranking."""

from dataclasses import replace

import streamlit as st

from kgcore.rerank.probability import MEANING
from kgcore.signals.registry import SIGNAL_OF
from pages.sections.predict import details
from pages.session import server
from pages.session.state import current
from pages.widgets import querying
from pages.widgets.board import board
from pages.widgets.frame import heading, missing_signals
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
        rows = st.select_slider("Rows", [5, 10, 15, 25], 10, key="rows")

with st.container():
    view, scored = querying.scores_of(session, query)
    querying.offer_download(session, scored)
prediction = view.predict(scored, weights)
probabilities = view.probabilities(scored, weights, prediction.order(rows))


def look_at(candidate: int) -> None:
    """Another held-out answer of this query becomes the one that is ranked."""
    session.focus = candidate
    if session.query and prediction.answer is not None and prediction.status(candidate) == "held out":
        session.query = replace(session.query, answer=graph.entities.ids[candidate])


board(
    "board",
    prediction,
    [key for key, signal in SIGNAL_OF.items() if signal in model.entry.signals],
    model.reranker.values(model.tuned, relation),
    on_move("board", lambda values: session.move(values, query.relation), lambda: session.use(None)),
    look_at,
    probabilities.by_entity,
    rows,
    session.focus,
    not hide_known,
    not hide_answer,
)

left, right = st.columns([3, 2], vertical_alignment="center")
with left:
    meaning = probabilities.why_none or f"Probability: {MEANING}"
    say(f"{view.provenance} {meaning}", "quiet")
    if prediction.answer is not None:
        own = replace(query, answer=None)
        st.button("Ask it with no answer held out", type="tertiary", on_click=session.ask, args=(own,))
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
