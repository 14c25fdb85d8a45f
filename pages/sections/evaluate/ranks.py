"""The sections of the Evaluate page that compare ranks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from kgcore.analysis import reports
from kgcore.data.graph import Split
from kgcore.metrics.ranks import Ranks, filtered_ranks
from kgcore.rerank.baselines import BASELINES
from kgcore.rerank.weights import Weights
from kgcore.storage.manifest import BASE, BORROWED, RERANKED
from kgcore.workspace.model import Model, Results
from pages.sections.evaluate import records
from pages.session.server import BY_MODEL, model_key
from pages.session.state import Session
from pages.widgets import charts, colours, querying
from pages.widgets.frame import open_query
from pages.widgets.tables import table
from pages.widgets.text import query_title, say

CEILINGS = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)
BASELINE_SCORES = 60_000_000
MOST_GROUPS = 25


@st.cache_resource(max_entries=8, hash_funcs=BY_MODEL, show_spinner="Ranking the held-out queries…")
def _results(model: Model, split: Split, weights: str, limits: tuple[Any, ...], _allowed: Any) -> Results:
    return model.results(split, Weights.read(weights), _allowed)


@st.cache_resource(max_entries=8, hash_funcs=BY_MODEL, show_spinner="Ranking with the baselines…")
def baseline_ranks(
    model: Model, split: Split, name: str, rows: np.ndarray, limits: tuple[Any, ...] = (), _allowed: Any = None
) -> Ranks:
    scorer, barred = (
        BASELINES[name](model.graph),
        0 if _allowed is None else np.where(_allowed, 0, -np.inf).astype(np.float32),
    )
    return filtered_ranks(
        lambda entities, relations: scorer(entities, relations) + barred, rows, model.reranker.known(split)
    )


@dataclass(frozen=True)
class View:
    session: Session
    split: Split
    metric: str

    @property
    def _limits(self) -> tuple[Any, ...]:
        return self.session.types, self.session.listed

    def results_of(self, model: Model, weights: Weights) -> Results:
        return _results(model, self.split, weights.model_dump_json(), self._limits, self.session.allowed)

    @cached_property
    def results(self) -> Results:
        return self.results_of(self.session.model, self.session.weights)

    def models(self) -> None:
        workspace, frames, traces = self.session.workspace, [], []
        for name in workspace.manifest.models:
            if (model := workspace.model(name)).has_results(self.split):
                results = self.results if name == self.session.model_name else self.results_of(model, model.tuned)
                frames.append(reports.variants(results, self.metric).assign(model=model.title))
        rows = self.results.rows
        # A stride keeps the baselines quick on large graphs. Their `queries` say how many were ranked.
        some = slice(None, None, 1 + len(rows) * len(workspace.graph.entities) // BASELINE_SCORES)
        for name in BASELINES:
            ranks = baseline_ranks(self.session.model, self.split, name, rows[some], self._limits, self.session.allowed)
            figures = reports.figures(ranks, self.results.ranks[BASE][some], rows[some], self.metric)
            frames.append(pd.DataFrame([{"variant": BASE, "queries": len(ranks), **figures, "model": name}]))
        frame = pd.concat(frames, ignore_index=True)
        for variant, own in frame.groupby("variant", sort=False):
            if not str(variant).startswith("without"):
                bars = {"x": list(map(charts.label, own["model"])), "y": own[self.metric], "name": variant}
                traces.append(
                    go.Bar(
                        **bars,
                        error_y={"array": own["margin"], "color": colours.BASE, "thickness": 1},
                        marker_color=colours.of_variant(str(variant)),
                    )
                )
        charts.draw(traces, "models", 300, y=self.metric, xaxis_type="category")
        say(
            f"Margins are 95% intervals of {self.metric}. Gain is paired against each model's own base "
            f"(baselines: against {self.session.model.title}), with its p-value.",
            "quiet",
        )
        table(frame[["model", *frame.columns.drop("model")]], "models")
        say(f"{self.session.model.title}, by whether train already links the two entities", "heading")
        table(reports.breakdown(workspace.graph, self.results, "link", self.metric), "links")

    def ablation(self) -> None:
        frame, ranks = reports.variants(self.results, self.metric), self.results.ranks
        left, right = st.columns(2, gap="large")
        with left:
            say("What each signal adds", "heading")
            rest = frame[frame["variant"] != BASE]
            charts.interval_bars(
                list(rest["variant"]),
                rest["gain"],
                rest["gain margin"],
                "ablation",
                f"gain in {self.metric} over the base",
            )
            shared = (
                " A shared shortlist was drawn with all signals, so the absent ones still helped to find candidates."
            )
            borrowed = any(label.endswith(BORROWED) for label in ranks)
            say(f"Each set of signals has its own tuned weights.{shared * borrowed}", "quiet")
        with right:
            say("The ceiling: recall at k", "heading")
            lines = {
                label: (CEILINGS, [float((ranks[label] <= k).mean()) for k in CEILINGS]) for label in (RERANKED, BASE)
            }
            charts.curves(
                lines,
                "ceiling",
                "k",
                "answers within the top k",
                290,
                xaxis={"type": "log", "tickvals": CEILINGS},
                yaxis_tickformat=".0%",
            )
            say(
                "Reordering the base model's top 10 cannot take Hits@1 past "
                f"{(ranks[BASE] <= 10).mean():.3f}. Only finding new candidates can.",
                "quiet",
            )
        table(frame, "ablation")

    def breakdown(self) -> None:
        graph, results = self.session.workspace.graph, self.results
        by = (
            st.segmented_control(
                "By", reports.BREAKDOWNS, default="relation", required=True, label_visibility="collapsed"
            )
            or "relation"
        )
        frame = reports.breakdown(graph, results, by, self.metric)
        frame = frame.sort_values("queries", ascending=False, ignore_index=True) if by == "relation" else frame
        shown, key = frame.head(MOST_GROUPS), f"{model_key(self.session.model)}{self.split}{by}{len(results.rows)}"
        left, right = st.columns([2, 3], gap="medium")
        with left:
            places = {
                "tickvals": list(range(len(shown))),
                "ticktext": [charts.label(str(name), 30) for name in shown[by]],
                "autorange": "reversed",
            }
            traces = [
                go.Bar(x=shown[label], name=label, orientation="h", marker_color=colours.of_variant(label))
                for label in (BASE, RERANKED)
            ]
            charts.draw(traces, "breakdown", 100 + 30 * len(shown), self.metric, yaxis=places)
        with right:
            group = table(frame, "breakdown", True, key=f"groups{key}")
        inside = (
            np.arange(len(results.rows))
            if group is None
            else np.flatnonzero(reports.groups(graph, results.rows, by) == frame[by][group])
        )
        say(
            f"{len(inside):,} queries"
            + (". Select a group above to narrow them." if group is None else f" of {frame[by][group]}."),
            "heading",
        )
        say("Select a query to open it in Predict.", "quiet")
        listed = reports.queries(
            graph, Results(self.split, results.rows[inside], {k: results.ranks[k][inside] for k in (BASE, RERANKED)}, 0)
        )
        columns = [name for name in listed.columns if not name.endswith(" id")]
        if (row := table(listed, "queries", True, key=f"queries{key}{group}", column_order=columns)) is not None:
            open_query(results.rows[inside[row]].tolist())

    def two_models(self) -> None:
        session, workspace = self.session, self.session.workspace
        others = [name for name in workspace.manifest.models if name != session.model_name]
        if not others:
            return say("This workspace has one model. Add another on the Data page to compare them.", "info")
        query = querying.opening_query(session)
        querying.query_bar(session, query)
        with st.container(horizontal=True, vertical_alignment="center"):
            other = st.selectbox(
                "Against",
                others,
                format_func=lambda name: f"Against {workspace.model(name).title}",
                label_visibility="collapsed",
                width=240,
            )
            querying.jump_buttons(session)
        say(query_title(workspace.graph, *query.positions(workspace.graph)), "heading")
        for column, model in zip(st.columns(2), (session.model, workspace.model(other)), strict=True):
            view, scored = querying.score(session, model, query)
            prediction = view.predict(scored, model.tuned)
            answer = prediction.answer
            with column:
                own = None if answer is None else prediction.candidate(answer)
                say(model.title + (f": {own.name} goes from rank {own.base_rank:,g} to {own.rank:,g}" if own else ""))
                for why in (view.provenance, *scored.missing.values()):
                    say(why, "quiet")
                rows = [
                    {"rank": c.rank, "name": c.name, "base rank": c.base_rank, "status": c.status}
                    for c in prediction.candidates(10)
                ]
                st.dataframe(rows, hide_index=True)


SECTIONS: dict[str, Callable[[View], None]] = {
    "Models": View.models,
    "Signals": View.ablation,
    "Breakdown": View.breakdown,
    "Two models": View.two_models,
    "Calibration": lambda view: records.reliability(view.session.model, view.split),
    "Training": lambda view: records.training(view.session.workspace),
    "Papers": lambda view: records.papers(),
}
