"""Weights against held-out figures."""

import streamlit as st

from kgcore.data.graph import Split
from pages.sections.tune import presets, tuning
from pages.widgets.frame import heading, missing_signals
from pages.widgets.pickers import preset_picker
from pages.widgets.text import say

session = heading("Tune", "Move a weight and see what it does to the validation queries.")
if not session.model.has_results("valid"):
    say(
        "This graph holds out no validation facts, so there is nothing to tune on. The sliders on Predict still work.",
        "info",
    )
else:
    with st.container(horizontal=True, vertical_alignment="center"):
        tuning.scope_picker(session)
        preset_picker(session)
        on_test = session.model.has_results("test") and st.session_state.get("tune_on_test", False)
        tuning.auto_tune(session, disabled=on_test)
        st.toggle("Test figures", key="tune_on_test", disabled=not session.model.has_results("test"))
    split: Split = "test" if on_test else "valid"
    tuning.tuner(session, split)
    missing_signals(session)
presets.manager(session)
