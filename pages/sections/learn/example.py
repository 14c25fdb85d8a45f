"""One validation query of the demo, as the lesson shows it."""

from dataclasses import dataclass
from functools import cached_property

import streamlit as st

from kgcore.analysis.examples import examples
from kgcore.display.text import query_title
from kgcore.rerank.prediction import Candidate, Prediction
from kgcore.signals.scores import QueryScores
from kgcore.storage.places import DEMO
from kgcore.workspace.model import Model
from pages.session.server import BY_MODEL, open_workspace
from pages.widgets.text import say

ROWS = 7


def demo_model(name: str | None = None) -> Model:
    return open_workspace(DEMO).model(name)


@st.cache_resource(max_entries=32, hash_funcs=BY_MODEL, show_spinner=False)
def _scored(model: Model, entity: int, relation: int, answer: int) -> QueryScores:
    return model.score_query(entity, relation, "valid", answer)


@dataclass(frozen=True)
class Example:
    model: Model
    entity: int
    relation: int
    answer: int

    @classmethod
    def opening(cls, model: Model) -> Example:
        """The query that Predict opens with, under any of the demo's models."""
        return cls(model, *examples(demo_model(), "fixed")[0].tolist())

    @cached_property
    def scored(self) -> QueryScores:
        return _scored(self.model, self.entity, self.relation, self.answer)

    def predict(self, weights: dict[str, float]) -> Prediction:
        return Prediction(self.model.reranker, self.scored, weights)

    def base_answer(self) -> Candidate:
        return self.predict({}).candidate(self.answer)

    def introduce(self) -> None:
        graph = self.model.graph
        with st.container(gap=None):
            say(query_title(graph, self.entity, self.relation), "heading")
            say(graph.entities.descriptions[self.entity])
