"""Weights against held-out figures."""

from pages.sections.tune import controls, presets, tuning
from pages.widgets.frame import heading, missing_signals

session = heading("Tune", "Move a weight and see what it does to the validation queries.")
if session.model.has_results("valid"):
    split = controls.toolbar(session)
    tuning.tuner(session, split)
    missing_signals(session)
else:
    controls.nothing_to_tune_on()
presets.manager(session)
