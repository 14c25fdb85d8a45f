"""The tab that splits the held-out queries into groups, and lists a group's queries."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from kgcore.analysis import reports
from kgcore.data.graph import Ints
from kgcore.display import colours
from kgcore.storage.manifest import BASE, RERANKED
from kgcore.workspace.model import Results
from pages.sections.evaluate.figures import Evaluation
from pages.session.server import model_key
from pages.widgets import charts
from pages.widgets.controls import segments
from pages.widgets.frame import open_query
from pages.widgets.layout import revealed
from pages.widgets.tables import table
from pages.widgets.text import say

CHARTED_GROUPS = 25


def _chart(frame: pd.DataFrame, by: str, metric: str) -> None:
    shown = frame.head(CHARTED_GROUPS)
    if len(shown) < len(frame):
        say(f"The chart shows the {len(shown)} largest of {len(frame):,} groups. The table has them all.", "quiet")
    names = [charts.label(str(name), 30) for name in shown[by]]
    axis = {"tickvals": list(range(len(shown))), "ticktext": names, "autorange": "reversed"}
    traces = [
        go.Bar(x=shown[label], name=label, orientation="h", marker_color=colours.of_variant(label))
        for label in (BASE, RERANKED)
    ]
    charts.draw(traces, "breakdown", height=100 + 30 * len(shown), x=metric, yaxis=axis)


def _queries(evaluation: Evaluation, rows: Ints, key: str) -> None:
    results = evaluation.results
    ranks = {label: results.ranks[label][rows] for label in (BASE, RERANKED)}
    chosen = Results(evaluation.split, results.rows[rows], ranks, of=len(rows))
    listed = reports.queries(evaluation.session.workspace.graph, chosen)
    columns = list(reports.without_ids(listed))
    say("Select a query to open it in Predict.", "quiet")
    selected = table(listed, "queries", select=True, key=key, column_order=columns)
    if selected is not None:
        open_query(chosen.rows[selected].tolist(), graph=evaluation.session.workspace.graph)


def breakdown(evaluation: Evaluation) -> None:
    graph = evaluation.session.workspace.graph
    results = evaluation.results
    by = segments("By", "by", reports.BREAKDOWNS)
    frame = reports.breakdown(graph, results, by, evaluation.metric)
    if by == "relation":
        frame = frame.sort_values("queries", ascending=False, ignore_index=True)
    # A selection is a row's position, so it must not outlive the table that it was made in.
    key = f"{model_key(evaluation.session.model)}{evaluation.split}{by}{evaluation.limits}"
    left, right = st.columns([2, 3], gap="medium")
    with left:
        _chart(frame, by, evaluation.metric)
    with right:
        selected = table(frame, "breakdown", select=True, key=f"groups{key}")
    if selected is None:
        say(f"{len(results.rows):,} queries. Select a group above to narrow them.", "heading")
        _queries(evaluation, np.arange(len(results.rows)), f"queries{key}")
    else:
        group = frame[by][selected]
        rows = np.flatnonzero(reports.groups(graph, results.rows, by) == group)
        with revealed("queries", group):
            say(f"{len(rows):,} queries of {group}.", "heading")
            _queries(evaluation, rows, f"queries{key}{selected}")
    evaluation.say_if_partial()
