"""A ten-minute lesson on the demo graph."""

import streamlit as st

from kgcore.storage.places import DEMO
from pages.sections.learn import STEPS, Lesson
from pages.session.server import open_workspace
from pages.widgets.text import say

demo = open_workspace(DEMO)
number = st.segmented_control(
    "Step",
    range(len(STEPS)),
    default=0,
    format_func=lambda index: f"{index + 1} · {STEPS[index].title}",
    required=True,
    label_visibility="collapsed",
    width="stretch",
    key="step",
)
step = STEPS[number or 0]
say(step.idea, "lead")
step.show(Lesson(demo))
say(f"Ask the class: {step.ask}", "info")
say("The lesson runs live on the demo graph, with validation queries that the code picks to make each point.", "quiet")
