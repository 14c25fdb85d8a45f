"""The tabs that show what a build or a reproduction recorded."""

import pandas as pd
import streamlit as st

from kgcore.papers.printed import TABLES
from kgcore.papers.records import beside_printed, curves
from kgcore.rerank import calibration
from kgcore.rerank.probability import MEANING
from pages.sections.evaluate.figures import Evaluation
from pages.widgets import charts
from pages.widgets.controls import choice
from pages.widgets.layout import row
from pages.widgets.tables import table
from pages.widgets.text import say


def reliability(evaluation: Evaluation) -> None:
    bins = evaluation.session.model.reliability(evaluation.split)
    if bins is None:
        return say("This ranking has no probabilities. Predict says why beside each query.", "info")
    evaluation.say_if_unheeded()
    answers, stated, right = bins.T
    left, beside = st.columns(2, gap="large")
    with left:
        lines: charts.Lines = {"top answers": (stated, right), "perfect": ([0, 1], [0, 1])}
        x = "the stated probability of being in this split"
        charts.curves(lines, "reliability", x=x, y="the share that was", height=400)
    with beside:
        st.metric("Expected calibration error", f"{calibration.calibration_error(bins):.3f}")
        expected = calibration.sampling_error(bins)
        say(f"On this many queries, perfect probabilities would show about {expected:.3f}.", "quiet")
        fitted = " They are also the queries that the calibration was fitted on." if evaluation.split == "valid" else ""
        say(
            f"A probability says {MEANING} Only a held-out fact can be seen to be true, so each is scaled here by the "
            f"share of the true facts that this split is estimated to hold. The plot is of the top answers of "
            f"{answers.sum():,.0f} sampled queries, most of which lack nothing, under the tuned weights.{fitted}"
        )
        table(pd.DataFrame({"answers": answers.astype(int), "stated": stated, "right": right}), "reliability")


def training(evaluation: Evaluation) -> None:
    workspace = evaluation.session.workspace
    models = map(workspace.model, workspace.manifest.models)
    trained = {model.title: model.entry.checks for model in models if model.entry.checks}
    if not trained:
        return say("No model here was trained with validation checks.", "info")
    evaluation.say_if_unheeded()
    frame = pd.DataFrame({"model": title} | point.model_dump() for title, points in trained.items() for point in points)
    lines = {str(title): (own["epoch"], own["mrr"]) for title, own in frame.groupby("model", sort=False)}
    charts.curves(lines, "training", x="epoch", y="validation MRR of the base model, on a sample")
    table(frame, "training", height=220)


def papers(evaluation: Evaluation) -> None:
    evaluation.say_if_unheeded()
    with row():
        titles = {name: printed.title for name, printed in TABLES.items()}
        name = choice(st.selectbox, "Table", "table", titles, label_visibility="visible", width=260)
        measures = {", ".join(measure): measure for measure in reversed(TABLES[name].measures)}
        measure = choice(st.selectbox, "Measure", "measure", list(measures), label_visibility="visible", width=200)
    table(pd.DataFrame(beside_printed(name, *measures[measure])), name)
    say(
        f"Test figures with 95% intervals, from: kgcore reproduce {name}. Gains are paired, over our own base. "
        "The text reranker's rows are of a sample of the queries. docs/papers.md lists each departure from the papers.",
        "quiet",
    )
    if lines := {label: (list(curve), list(curve.values())) for label, curve in curves(name).items()}:
        charts.curves(lines, "paper-curves", x="epoch", y="validation Hits@1 under the paper's recipe")
