"""The tab that sets two systems against each other on all the held-out queries."""

from urllib.parse import urlencode

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from kgcore.analysis import reports
from kgcore.analysis.comparison import Comparison
from kgcore.analysis.systems import OF_MODEL, System, systems
from kgcore.data.graph import Ints, Mask
from kgcore.display import colours, plots
from kgcore.rerank.methods import BASE, EVERYTHING
from pages.sections.evaluate.figures import Evaluation
from pages.session.link import to_link
from pages.session.query import QueryChoice
from pages.session.server import model_key
from pages.session.state import Session
from pages.widgets import charts
from pages.widgets.controls import choice, segments
from pages.widgets.layout import row
from pages.widgets.tables import export_buttons, grid, table
from pages.widgets.text import say

# The model, method and weights that the visitor has chosen above. It reads as MODEL:NAME with both left out.
CHOSEN = OF_MODEL
LISTED = 500
# What a link to Predict keeps of the visitor's address: always, and where it opens their own choice.
CANDIDATE_KEYS = ("workspace", "types", "listed")
WEIGHT_KEYS = ("preset", "weights")


def _choose(session: Session) -> tuple[System, System]:
    model = session.model
    known = systems(session.workspace, model, session.presets)
    titles = {name: system.title for name, system in known.items()}
    weights = "" if session.weights == model.tuned else session.weights_label
    chosen = System.of(model, session.weights, weights)
    known = {CHOSEN: chosen} | known
    titles = {CHOSEN: f"As chosen above: {chosen.title}"} | titles
    base = f"{model.name}{OF_MODEL}{BASE}"
    first = base if model.entry.signals and base in known else "nearest neighbours"
    with row():
        a = choice(st.selectbox, "System A", "a", titles, default=first, label_visibility="visible", width=340)
        b = choice(st.selectbox, "System B", "b", titles, label_visibility="visible", width=340)
    return known[a], known[b]


def _scatter(comparison: Comparison, key: str) -> Mask | None:
    """The rows in the dots that the visitor has selected, if any."""
    dots = plots.rank_dots(comparison)
    last = max(10, dots[["A rank", "B rank"]].to_numpy().max())
    points = go.Scatter(
        x=dots["A rank"],
        y=dots["B rank"],
        mode="markers",
        marker={"size": 2 * dots["radius"], "color": dots["colour"], "opacity": 0.65, "line_width": 0},
        customdata=dots["queries"],
        hovertemplate="About rank %{x:,} under A, and %{y:,} under B<br>Queries: %{customdata:,}<extra></extra>",
    )
    diagonal = {"type": "line", "x0": 1, "y0": 1, "x1": last, "y1": last, "line_color": colours.FAINT, "layer": "below"}
    axis = {"type": "log", "dtick": 1, "showgrid": True}
    layout = {"xaxis": axis, "yaxis": axis, "shapes": [diagonal], "dragmode": "lasso"}
    event = charts.draw(
        [points], key, name="ranks", height=400, x="rank under A", y="rank under B", select=True, **layout
    )
    say("Below the diagonal, in blue, B ranks the answer higher. Click or lasso dots to list their queries.", "quiet")
    selected = event.selection.point_indices
    return np.isin(comparison.cells[1], selected) if selected else None


def _groups(comparison: Comparison, key: str) -> Mask | None:
    """The rows of the group that the visitor has selected, if any."""
    by = segments("By", "by", reports.BREAKDOWNS)
    frame = comparison.by(by)
    selected = table(frame, "gains", select=True, key=f"{key}{by}", height=min(320, 38 + 35 * len(frame)))
    say("Select a group to list its queries. A group's p is not corrected for the number of groups.", "quiet")
    if selected is None:
        return None
    return np.asarray(reports.groups(comparison.graph, comparison.rows, by) == frame[by][selected])


def _links(session: Session, system: System, rows: Ints) -> list[str]:
    """To Predict, with each query as that system ranks it."""
    model = system.model
    is_chosen = model is session.model and system.weights == session.weights
    kept = CANDIDATE_KEYS + WEIGHT_KEYS * is_chosen
    ranking = {"model": model.name, "preset": system.preset}
    ranking["method"] = None if model.method_name == EVERYTHING else model.method_name
    ranking |= {key: value for key, value in to_link(session).items() if key in kept}
    given = {key: value for key, value in ranking.items() if value}
    return [f"./?{urlencode(given | vars(QueryChoice.of_row(model.graph, *row)))}" for row in rows.tolist()]


def _disagreements(session: Session, comparison: Comparison, selections: list[Mask]) -> None:
    positions = comparison.disagreeing(np.logical_and.reduce(selections) if selections else None)
    where = " of your selection" if selections else ""
    if not len(positions):
        return say(f"They rank every answer{where} alike.", "info")
    say(f"They disagree on {len(positions):,} queries{where}", "heading")
    if len(positions) > LISTED:
        say(f"These are the {LISTED} that differ most. The exports hold all.", "quiet")
    queries = comparison.queries(positions)
    listed = reports.without_ids(queries.head(LISTED))
    columns = {}
    for side, system in (("A", comparison.a), ("B", comparison.b)):
        if system.baseline is None:
            listed[f"under {side}"] = _links(session, system, comparison.rows[positions[:LISTED]])
            columns[f"under {side}"] = st.column_config.LinkColumn(display_text="Open in Predict")
    grid(listed, columns=columns)
    export_buttons(queries, "disagreements")


def compare(evaluation: Evaluation) -> None:
    session = evaluation.session
    a, b = _choose(session)
    for other in dict.fromkeys(each.model.whole for each in (a, b) if each.model.name != session.model_name):
        for warning in other.warnings:
            say(f"Of {other.title}: {warning}", "warning")
    ranked = [evaluation.ranks_of(a), evaluation.ranks_of(b)]
    comparison = Comparison.paired(a, b, ranked, split=evaluation.split, metric=evaluation.metric)
    say(comparison.verdict(), "lead")
    say(" ".join([comparison.tally(), "Margins are 95% intervals.", *comparison.remarks()]), "quiet")
    table(comparison.metrics(), "compared")
    # A selection is a position, so it must not outlive the figures that it was made in.
    sides = [(model_key(each.model), each.weights.model_dump_json(), each.baseline) for each in (a, b)]
    key = str(hash((*sides, evaluation.split, evaluation.limits)))
    left, right = st.columns([2, 3], gap="medium")
    with left:
        in_dots = _scatter(comparison, f"scatter{key}")
    with right:
        in_group = _groups(comparison, f"gains{key}")
    _disagreements(session, comparison, [mask for mask in (in_dots, in_group) if mask is not None])
