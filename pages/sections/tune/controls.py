"""The row above the Tune page's sliders."""

import numpy as np
import streamlit as st

from kgcore.data.graph import Split
from kgcore.rerank.tuning import Tuner
from pages.sections.tune.tuning import relation_in_view, tuning_set_of
from pages.session.state import Session
from pages.widgets.controls import choice, toggle
from pages.widgets.layout import row, wide
from pages.widgets.pickers import weights_picker
from pages.widgets.text import distinct_names, say

RULES: dict[Tuner, str] = {"cautious": "Cautious rule", "paper": "The paper's grid"}
ABOUT_RULES = (
    "The cautious rule keeps a weight at zero unless cross-validation shows a gain. The paper's takes the best Hits@1."
)


def toolbar(session: Session) -> Split:
    """Returns the split whose figures are shown."""
    has_test = session.model.has_results("test")
    on_test = has_test and session.is_on("tune_test")
    with row():
        with wide("scope"):
            _relation_picker(session)
        weights_picker(session)
        _auto_tune(session, disabled=on_test or not session.model.entry.signals)
        toggle("Test figures", "tune_test", disabled=not has_test)
    if session.restriction:
        say("Your restriction of the candidates does not apply here: weights are tuned against all entities.", "info")
    return "test" if on_test else "valid"


def nothing_to_tune_on() -> None:
    why = "This graph holds out no validation facts, so there is nothing to tune on."
    say(f"{why} The sliders on Predict still work.", "info")


def _relation_picker(session: Session) -> None:
    graph = session.workspace.graph
    names = distinct_names(graph.relations)
    counts = np.bincount(graph.undirected(graph.evaluation_rows("valid")[:, 1]), minlength=len(graph.relations))
    titles = {"": f"All relations  ·  {counts.sum():,} queries"}
    for position in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
        id_ = graph.relations.ids[position]
        titles[id_] = f"{names[id_]}  ·  {counts[position]:,} queries"
    session.set_option("scope", choice(st.selectbox, "Relation", "scope", titles) or None)


def _auto_tune(session: Session, disabled: bool) -> None:
    rule = st.selectbox("Rule", list(RULES), format_func=RULES.__getitem__, label_visibility="collapsed", width=170)
    if not st.button("Auto-tune", type="primary", disabled=disabled, help=ABOUT_RULES):
        return
    with st.spinner("Tuning…"):
        tuned = tuning_set_of(session, "valid").auto_tuned(session.weights, rule)
    if relation_in_view(session) is None:
        session.set_weights(tuned)
    else:
        session.edit(tuned)
    st.toast("Tuned on the validation queries in view.")
    st.rerun()
