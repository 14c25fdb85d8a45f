"""The rows above the Evaluate page's tabs."""

import streamlit as st

from kgcore.data.graph import Graph, Split
from kgcore.metrics.summary import METRICS
from pages.sections.data import updating
from pages.sections.evaluate.figures import Evaluation
from pages.session import server
from pages.session.state import Session
from pages.widgets.controls import choice, toggle
from pages.widgets.layout import row, wide
from pages.widgets.pickers import candidate_limits, weights_picker
from pages.widgets.text import say

SPLITS = {
    "valid": "Validation, which the weights were tuned on. Its filter lacks the test facts, so it reads lower.",
    "test": "Test, filtered by all splits.",
}


def _about(graph: Graph, split: Split) -> str:
    sentences = [SPLITS[split]]
    if graph.target is not None:
        sentences.append(f"Only the target relation counts: {graph.relations.names[graph.target]}.")
    if graph.cold_start:
        sentences.append(f"Each query is of a {graph.cold_start} with no such fact in train.")
    return " ".join(sentences)


def toolbar(session: Session) -> Evaluation:
    with row():
        metric = choice(st.selectbox, "Metric", "metric", list(METRICS), width=110)
        weights_picker(session)
        candidate_limits(session)
        split: Split = "test" if toggle("Test figures", "test") else "valid"
        with wide("split"):
            say(_about(session.workspace.graph, split), "quiet")
    return Evaluation(session, split, metric)


def drift(session: Session) -> None:
    """How far the graph has moved since these figures, with the offer to measure again."""
    updating.update_status(session)
    with st.container():
        if not session.workspace.moved:
            return
        with row():
            with wide("drift"):
                say(session.workspace.moved, "info")
            if not server.read_only():
                updating.ask_first(session, "Measure again", "retrain", disabled=bool(updating.obstacle(session)))
        updating.retraining_question(session)
