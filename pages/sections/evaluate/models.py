"""The tabs that set models, and one model's signals, side by side."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from kgcore.analysis import reports
from kgcore.display import colours
from kgcore.rerank.baselines import BASELINES
from kgcore.storage.manifest import BASE, BORROWED, RERANKED
from pages.sections.evaluate.figures import Evaluation
from pages.widgets import charts
from pages.widgets.tables import table
from pages.widgets.text import say

CEILINGS = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)
# Queries × entities. Past it the baselines rank every nth query, and their `queries` say how many.
BASELINE_SCORES = 60_000_000


def _model_figures(evaluation: Evaluation) -> pd.DataFrame:
    workspace = evaluation.session.workspace
    models = [workspace.model(name) for name in workspace.manifest.models]
    frames = [
        reports.variants(evaluation.results_of(model), evaluation.metric).assign(model=model.title)
        for model in models
        if model.has_results(evaluation.split)
    ]
    return pd.concat(frames)


def _baseline_figures(evaluation: Evaluation) -> pd.DataFrame:
    results = evaluation.results
    stride = 1 + len(results.rows) * len(evaluation.session.workspace.graph.entities) // BASELINE_SCORES
    rows = results.rows[::stride]
    found = []
    for name in BASELINES:
        figures = reports.figures(
            evaluation.baseline(name, rows), results.ranks[BASE][::stride], rows, evaluation.metric
        )
        found.append({"variant": BASE, "queries": len(rows), **figures, "model": name})
    return pd.DataFrame(found)


def _say_untuned(evaluation: Evaluation) -> None:
    session = evaluation.session
    models = map(session.workspace.model, session.workspace.manifest.models)
    untuned = [
        f"{model.title} ({session.label_for(model)})" for model in models if session.weights_for(model) != model.tuned
    ]
    if untuned:
        say(f"Reranked with your weights: {', '.join(untuned)}. Any other model has its tuned weights.", "info")


def all_models(evaluation: Evaluation) -> None:
    metric = evaluation.metric
    model = evaluation.session.model
    baselines = _baseline_figures(evaluation)
    frame = pd.concat([_model_figures(evaluation), baselines], ignore_index=True)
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
    _say_untuned(evaluation)
    charts.draw(traces, "models", height=300, y=metric, xaxis_type="category")
    gains = f"Gain is paired against each model's own base (baselines: against {model.title}), with its p-value."
    say(f"Margins are 95% intervals of {metric}. {gains}", "quiet")
    table(frame[["model", *frame.columns.drop("model")]], "models")
    say(f"{model.title}, by whether train already links the two entities", "heading")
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
        note += " A shared shortlist was drawn with all signals, so the absent ones still helped to find candidates."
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
