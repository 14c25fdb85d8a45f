"""The sections of the Evaluate page that show what a build or a reproduction recorded."""

from typing import Any

import pandas as pd
import streamlit as st

from kgcore.data.graph import Split
from kgcore.errors import UserError
from kgcore.papers.printed import TABLES
from kgcore.papers.records import beside_printed
from kgcore.rerank import calibration
from kgcore.rerank.probability import MEANING
from kgcore.workspace.model import Model
from kgcore.workspace.workspace import Workspace
from pages.widgets import charts
from pages.widgets.tables import table
from pages.widgets.text import say


def reliability(model: Model, split: Split) -> None:
    if (bins := model.reliability(split)) is None:
        raise UserError("This model gives no probabilities. Predict says why beside each query.")
    left, right = st.columns(2, gap="large")
    with left:
        lines: Any = {"top answers": (bins[:, 1], bins[:, 2]), "perfect": ([0, 1], [0, 1])}
        charts.curves(lines, "reliability", "the stated probability of being in this split", "the share that was", 400)
    with right:
        st.metric("Expected calibration error", f"{calibration.calibration_error(bins):.3f}")
        say(
            f"On this many queries, perfect probabilities would show about {calibration.sampling_error(bins):.3f}.",
            "quiet",
        )
        fitted = " They are also the queries that the calibration was fitted on." if split == "valid" else ""
        say(
            f"A probability says {MEANING} Only a held-out fact can be seen to be true, so each is scaled here by the "
            f"share of the true facts that this split is estimated to hold. The plot is of the top answers of "
            f"{bins[:, 0].sum():,.0f} sampled queries, most of which lack nothing, under the tuned weights.{fitted}"
        )
        table(
            pd.DataFrame({"answers": bins[:, 0].astype(int), "stated": bins[:, 1], "right": bins[:, 2]}),
            "reliability",
        )


def training(workspace: Workspace) -> None:
    trained = {
        workspace.model(name).title: entry.checks for name, entry in workspace.manifest.models.items() if entry.checks
    }
    if not trained:
        return say("No model here was trained with validation checks.", "info")
    lines: Any = {title: ([c.epoch for c in checks], [c.mrr for c in checks]) for title, checks in trained.items()}
    charts.curves(lines, "training", "epoch", "validation MRR of the base model, on a sample")
    table(
        pd.DataFrame({"model": title} | check.model_dump() for title, checks in trained.items() for check in checks),
        "training",
        height=220,
    )


def papers() -> None:
    with st.container(horizontal=True):
        name = st.selectbox("Table", list(TABLES), format_func=lambda key: TABLES[key].title, width=260)
        metric, side = st.selectbox("Measure", TABLES[name].measures[::-1], format_func=", ".join, width=200)
    table(pd.DataFrame(beside_printed(name, metric, side)), name)
    say(
        f"Test figures with 95% intervals, from: kgcore reproduce {name}. Gains are paired, over our own base. "
        "Training is capped in time, and docs/results.md lists each departure from the papers.",
        "quiet",
    )
