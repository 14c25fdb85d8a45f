"""How good the models are, how sure that is, and where they fail."""

from pages.sections.evaluate import breakdown, compare, controls, models, records, report, seeds, two_models
from pages.widgets.controls import open_tab
from pages.widgets.frame import contained, heading

TABS = {
    "Models": models.all_models,
    "Signals": models.ablation,
    "Breakdown": breakdown.breakdown,
    "Compare": compare.compare,
    "Two models": two_models.two_models,
    "Seeds": seeds.across_seeds,
    "Calibration": records.reliability,
    "Training": records.training,
    "Papers": records.papers,
    "Report": report.report,
}

session = heading("Evaluate", "Filtered ranks of held-out facts, in the measured view, which never saw them.")
evaluation = controls.toolbar(session)
controls.drift(session)
title, tab = open_tab("tab", list(TABS))
with tab, contained():
    TABS[title](evaluation)
