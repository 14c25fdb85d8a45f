"""How good the models are, how sure that is, and where they fail."""

import streamlit as st

from kgcore.data.graph import Split
from kgcore.errors import UserError
from kgcore.metrics.summary import METRICS
from pages.sections.evaluate.ranks import SECTIONS, View
from pages.widgets.frame import heading
from pages.widgets.pickers import candidate_limits, preset_picker
from pages.widgets.text import say

session = heading("Evaluate", "Filtered ranks of held-out facts, in the measured view, which never saw them.")
graph = session.workspace.graph

with st.container(horizontal=True, vertical_alignment="center"):
    metric = st.selectbox("Metric", METRICS, label_visibility="collapsed", width=110)
    preset_picker(session)
    candidate_limits(session)
    split: Split = "test" if st.toggle("Test figures", key="evaluate_on_test") else "valid"
    with st.container():
        about = {
            "valid": (
                "Validation, which the weights were tuned on. Its filter lacks the test facts, so it reads lower "
                "than test."
            ),
            "test": "Test, filtered by all splits.",
        }
        target = (
            "" if graph.target is None else f" Only the target relation counts: {graph.relations.names[graph.target]}."
        )
        cold = f" Each query is of a {graph.cold_start} with no such fact in train." if graph.cold_start else ""
        say(about[split] + target + cold, "quiet")

view = View(session, split, metric)
for tab, section in zip(st.tabs(list(SECTIONS), key="section", on_change="rerun"), SECTIONS.values(), strict=True):
    if tab.open:
        with tab:
            try:
                section(view)
            except UserError as error:
                say(str(error), "info")
if session.model.has_results(split) and len(view.results.rows) < view.results.of:
    say(
        f"These figures are of {len(view.results.rows):,} of the split's {view.results.of:,} queries: a "
        "sample, or those whose answer is allowed.",
        "quiet",
    )
