"""The tab that shows how much of each figure is the luck of one training run."""

from typing import Any

import pandas as pd
import streamlit as st

from kgcore.analysis import seeds
from kgcore.analysis.asking import RankingConfig
from kgcore.rerank.weights import Weights
from kgcore.workspace.model import Model
from pages.sections.evaluate.figures import Evaluation, Limits
from pages.session import server
from pages.session.server import BY_MODEL
from pages.widgets.tables import table
from pages.widgets.text import say


@st.cache_resource(max_entries=8, hash_funcs=BY_MODEL, show_spinner="Ranking under each seed…")
def _figures(models: list[Model], split: str, weights: str, *, limits: Limits, _allowed: Any) -> pd.DataFrame:
    return seeds.figures(RankingConfig(models[0], Weights.read(weights), _allowed), split)


def across_seeds(evaluation: Evaluation) -> None:
    session = evaluation.session
    models = session.model.seeds
    if len(models) < 2:
        how = "" if server.read_only() else ' Ask for more on the Data page, under "Add a model or a signal".'
        return say(f"This model has one seed, so the luck of its training run is not known.{how}", "info")
    weights = session.weights.model_dump_json()
    figures = _figures(models, evaluation.split, weights, limits=evaluation.limits, _allowed=evaluation.allowed)
    say(f"Mean ± SD over {len(models)} seeds", "heading")
    table(seeds.in_words(seeds.spread_of(figures)), "seeds")
    say("All were trained on one split. Each has its own tuned weights, unless you have set others.", "quiet")
    say("Each seed", "heading")
    table(figures, "each-seed")
    return evaluation.say_if_partial()
