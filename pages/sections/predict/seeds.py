"""How the leading candidates' ranks vary across a model's seeds."""

import numpy as np
import pandas as pd
import streamlit as st

from kgcore.analysis.seed_ranks import ranks_by_seed
from kgcore.rerank.prediction import Prediction
from pages.session.state import Session
from pages.widgets.text import say

ROWS = 10
FORMATS = {"rank": "%g", "mean": "%.1f", "SD": "%.1f"}


def across_seeds(session: Session, prediction: Prediction, focus: int | None) -> None:
    """Nothing for a model of one seed. The candidate in `focus` is shown wherever it stands."""
    model = session.model
    if len(model.seeds) < 2:
        return None
    view = next((view for view in (model, model.answering) if view.graph is prediction.base.graph), None)
    if view is None:
        return say("Ranks across the seeds are not worked out under a what-if.", "quiet")
    shown = prediction.order(ROWS)
    if focus is not None and focus not in shown and prediction.base_scores[focus] > -np.inf:
        shown = np.append(shown, focus)
    (ranks,) = ranks_by_seed(model, view, session.weights, [prediction.scored.query], [shown])
    names = view.graph.entities.distinct_names
    table = pd.DataFrame(
        {
            "candidate": [names[entity] for entity in shown.tolist()],
            "rank": ranks[0],
            "mean": ranks.mean(0),
            "SD": ranks.std(0, ddof=1),
            "best to worst": [f"{own.min():,g} to {own.max():,g}" for own in ranks.T],
            "by seed": [", ".join(f"{rank:g}" for rank in own) for own in ranks.T],
        }
    )
    say(f"Ranks across {len(ranks)} seeds", "heading")
    say("A candidate whose rank jumps from seed to seed owes its place to the luck of one training run.", "quiet")
    formats = {column: st.column_config.NumberColumn(format=spelling) for column, spelling in FORMATS.items()}
    st.dataframe(table, hide_index=True, row_height=28, column_config=formats, key="seed_ranks")
    return None
