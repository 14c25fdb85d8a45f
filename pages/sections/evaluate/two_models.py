"""The tab that puts one query to two models."""

import streamlit as st

from kgcore.analysis.systems import title_of
from kgcore.display.board import is_ranked
from kgcore.display.text import query_title
from kgcore.workspace.model import Model
from pages.sections.evaluate.figures import Evaluation
from pages.session.state import Session
from pages.widgets import querying
from pages.widgets.controls import choice
from pages.widgets.downloads import named_in, offer_downloads
from pages.widgets.layout import row
from pages.widgets.ranked import Ranking, predict
from pages.widgets.text import say

ROWS = 10


def _ranking(session: Session, model: Model, ranked: Ranking) -> None:
    prediction = ranked.prediction
    title = title_of(model)
    if prediction.answer is not None and is_ranked(prediction, prediction.answer):
        answer = prediction.candidate(prediction.answer)
        title += f": {answer.name} goes from rank {answer.base_rank:,g} to {answer.rank:,g}"
    say(title)
    say(
        " ".join([f"{session.label_for(model)}.", ranked.view.provenance, *prediction.scored.missing.values()]), "quiet"
    )
    rows = [
        {"rank": found.rank, "name": found.name, "base rank": found.base_rank, "status": found.status}
        for found in prediction.candidates(ROWS)
    ]
    st.dataframe(rows, hide_index=True)


def two_models(evaluation: Evaluation) -> None:
    session = evaluation.session
    workspace = session.workspace
    graph = session.assumed_graph
    names = [name for name in workspace.manifest.models if name != session.model_name]
    if not names:
        return say("This workspace has one model. Add another on the Data page to compare them.", "info")
    query = querying.current_query(session)
    querying.query_bar(session, query)
    with row():
        titles = {name: f"Against {workspace.model(name).title}" for name in names}
        other = workspace.model(choice(st.selectbox, "Against", "against", titles, width=240))
        querying.jump_buttons(session)
    if session.model.method_name in other.methods:
        other = other.method(session.model.method_name)
    say(query_title(graph, *query.positions(graph)), "heading")
    rankings = {model: predict(session, query, model) for model in (session.model, other)}
    for column, (model, ranked) in zip(st.columns(2), rankings.items(), strict=True):
        with column:
            _ranking(session, model, ranked)
    for model, ranked in rankings.items():
        if lacking := {*ranked.prediction.scored.missing, *named_in(model, ranked.view.provenance)}:
            return offer_downloads(model, lacking)
