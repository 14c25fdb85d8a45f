"""The ranks behind the Evaluate page, under the visitor's weights and restriction."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import streamlit as st

from kgcore.analysis import reports
from kgcore.analysis.systems import System
from kgcore.data.graph import Ints, Mask, Split
from kgcore.metrics.ranks import Ranks
from kgcore.rerank import baselines
from kgcore.rerank.weights import Weights
from kgcore.workspace.model import Model, Results
from pages.session.server import BY_MODEL
from pages.session.state import Session
from pages.widgets.text import say

Limits = tuple[tuple[str, ...], str]


@st.cache_resource(max_entries=16, hash_funcs=BY_MODEL, show_spinner="Ranking the held-out queries…")
def _results(model: Model, split: Split, weights: str, *, limits: Limits, _allowed: Any) -> Results:
    return model.results(split, Weights.read(weights), _allowed)


@st.cache_resource(max_entries=16, hash_funcs=BY_MODEL, show_spinner="Ranking the held-out queries…")
def _ranks(
    model: Model, split: Split, ranker: str, *, limits: Limits, _system: System, _allowed: Any
) -> tuple[Ints, Ranks]:
    """`ranker` stands for `_system` in the cache's key, as `limits` do for the mask."""
    return _system.ranks(split, _allowed)


@st.cache_resource(max_entries=8, hash_funcs=BY_MODEL, show_spinner="Ranking with the baselines…")
def _baselines(model: Model, split: Split, *, limits: Limits, _results: Results, _allowed: Any) -> Results:
    return reports.with_baselines(model.graph, _results, _allowed)


@st.cache_resource(max_entries=8, hash_funcs=BY_MODEL, show_spinner="Ranking with the baseline…")
def baseline_ranks(model: Model, split: Split, name: str, rows: Ints) -> Ranks:
    return baselines.baseline_ranks(model.graph, name, rows, split)


@dataclass(frozen=True)
class Evaluation:
    session: Session
    split: Split
    metric: str

    @property
    def limits(self) -> Limits:
        return self.session.types, self.session.listed

    @cached_property
    def allowed(self) -> Mask | None:
        return self.session.allowed_in(self.session.workspace.graph)

    def results_of(self, model: Model) -> Results:
        weights = self.session.weights_for(model).model_dump_json()
        return _results(model, self.split, weights, limits=self.limits, _allowed=self.allowed)

    @cached_property
    def results(self) -> Results:
        return self.results_of(self.session.model)

    def ranks_of(self, system: System) -> tuple[Ints, Ranks]:
        ranker = system.baseline or system.weights.model_dump_json()
        return _ranks(system.model, self.split, ranker, limits=self.limits, _system=system, _allowed=self.allowed)

    @property
    def baselines(self) -> Results:
        model = self.session.model.whole
        return _baselines(model, self.split, limits=self.limits, _results=self.results, _allowed=self.allowed)

    @property
    def is_custom(self) -> bool:
        """Whether the visitor's choices differ from those that the build measured."""
        return self.session.weights != self.session.model.tuned or self.session.restriction is not None

    def say_if_partial(self) -> None:
        measured = len(self.results.rows)
        if measured < self.results.of:
            which = "those whose answer is allowed" if self.session.restriction else "a sample"
            say(f"These figures are of {measured:,} of the split's {self.results.of:,} queries: {which}.", "quiet")

    def say_if_unheeded(self) -> None:
        if self.is_custom:
            say("This tab shows what was recorded. Your weights and restriction do not apply to it.", "info")
