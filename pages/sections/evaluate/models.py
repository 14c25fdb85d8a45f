"""The tabs that set models, and one model's signals, side by side."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from kgcore.analysis import reports
from kgcore.analysis.systems import title_of
from kgcore.display import colours
from kgcore.storage.manifest import BASE, BORROWED, RERANKED
from kgcore.workspace.model import Model
from pages.sections.evaluate.figures import Evaluation
from pages.session.state import Session
from pages.widgets import charts
from pages.widgets.tables import table
from pages.widgets.text import say

CEILINGS = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)


def _models(session: Session) -> list[Model]:
    """The chosen one stands there with the chosen method."""
    names = session.workspace.manifest.models
    return [session.model if name == session.model_name else session.workspace.model(name) for name in names]


def _say_untuned(session: Session) -> None:
    edited = [model for model in _models(session) if session.weights_for(model) != model.tuned]
    if untuned := [f"{model.title} ({session.label_for(model)})" for model in edited]:
        say(f"Reranked with your weights: {', '.join(untuned)}. Any other model has its tuned weights.", "info")


def all_models(evaluation: Evaluation) -> None:
    metric = evaluation.metric
    model = evaluation.session.model
    measured = [each for each in _models(evaluation.session) if each.has_results(evaluation.split)]
    frame = reports.models(
        {title_of(each): evaluation.results_of(each) for each in measured}, evaluation.baselines, metric
    )
    traces = [
        go.Bar(
            x=list(map(charts.label, own["model"])),
            y=own[metric],
            name=variant,
            error_y={"array": own["margin"], "color": colours.BASE, "thickness": 1},
            marker_color=colours.of_variant(str(variant)),
        )
        for variant, own in frame.groupby("variant", sort=False)
        if not str(variant).startswith("without")
    ]
    _say_untuned(evaluation.session)
    charts.draw(traces, "models", height=300, y=metric, xaxis_type="category")
    gains = f"Gain is paired against each model's own base (baselines: against {model.title}), with its p-value."
    say(f"Margins are 95% intervals of {metric}. {gains}", "quiet")
    table(frame, "models")
    for note in model.entry.notes:
        say(note, "quiet")
    say(f"{title_of(model)}, by whether train already links the two entities", "heading")
    table(reports.breakdown(model.graph, evaluation.results, "link", metric), "links")
    evaluation.say_if_partial()


def _gains(evaluation: Evaluation, frame: pd.DataFrame) -> None:
    say("What each signal adds", "heading")
    gains = frame[frame["variant"] != BASE]
    x = f"gain in {evaluation.metric} over the base"
    charts.interval_bars(list(gains["variant"]), gains["gain"], gains["gain margin"], key="ablation", x=x)
    note = "Each set of signals has its own tuned weights."
    if evaluation.is_custom:
        note = "Only your own ranking is shown. The other sets of signals need the tuned weights and all candidates."
    elif any(label.endswith(BORROWED) for label in gains["variant"]):
        note += f" {reports.SHARED_SHORTLIST}"
    say(note, "quiet")


def _ceiling(evaluation: Evaluation) -> None:
    ranks = evaluation.results.ranks
    say("The ceiling: recall at k", "heading")
    lines = {label: (CEILINGS, [float((ranks[label] <= k).mean()) for k in CEILINGS]) for label in (RERANKED, BASE)}
    axes = {"xaxis": {"type": "log", "tickvals": CEILINGS}, "yaxis_tickformat": ".0%"}
    charts.curves(lines, "ceiling", x="k", y="answers within the top k", height=290, **axes)
    most = (ranks[BASE] <= 10).mean()
    say(f"Reordering the base model's top 10 cannot take Hits@1 past {most:.3f}. Only new candidates can.", "quiet")


def ablation(evaluation: Evaluation) -> None:
    frame = reports.variants(evaluation.results, evaluation.metric)
    left, right = st.columns(2, gap="large")
    with left:
        _gains(evaluation, frame)
    with right:
        _ceiling(evaluation)
    table(frame, "ablation")
    evaluation.say_if_partial()
