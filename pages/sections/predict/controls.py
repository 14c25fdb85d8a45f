"""The rows above the Predict page's board."""

from dataclasses import dataclass

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from kgcore.data.graph import Graph
from kgcore.display.text import query_title
from kgcore.rerank.prediction import Prediction
from pages.sections.predict import supposing
from pages.session.query import QueryChoice
from pages.session.state import Session
from pages.widgets import querying
from pages.widgets.controls import choice, toggle
from pages.widgets.frame import heading
from pages.widgets.layout import row, wide
from pages.widgets.pickers import candidate_limits, weights_picker
from pages.widgets.text import say

ROWS = ("5", "10", "15", "25")


@dataclass(frozen=True)
class Toolbar:
    rows: int
    show_answer: bool
    show_known: bool
    caption_place: DeltaGenerator
    """It is filled once the ranking is known."""


def query_heading(session: Session, query: QueryChoice) -> None:
    graph = session.assumed_graph
    entity, relation = query.positions(graph)
    heading(query_title(graph, entity, relation), marked_description(session, graph, entity))


def text_mark(session: Session, id_: str) -> str:
    """A word for an entity whose text is the visitor's."""
    if id_ not in session.what_if.entities:
        return ""
    return "edited" if id_ in session.graph.entities.position else "invented"


def marked_description(session: Session, graph: Graph, entity: int) -> str:
    mark = text_mark(session, graph.entities.ids[entity]).capitalize()
    return ": ".join(filter(None, [mark, graph.entities.descriptions[entity]]))


def query_row(session: Session, query: QueryChoice) -> None:
    with row():
        with wide("query"):
            querying.query_bar(session, query)
        supposing.buttons(session)


def toolbar(session: Session) -> Toolbar:
    with row():
        querying.jump_buttons(session)
        caption_place = wide("caption")
        weights_picker(session)
        candidate_limits(session)
        with st.popover("View", icon=":material/visibility:", key="view"):
            hide_answer = toggle("Hide the answer", "hide_answer", help="Let a class guess first.")
            hide_known = toggle("Hide known facts", "hide_known")
            rows = choice(st.select_slider, "Rows", "rows", ROWS, default="10", label_visibility="visible")
    return Toolbar(int(rows), show_answer=not hide_answer, show_known=not hide_known, caption_place=caption_place)


def caption(session: Session, toolbar: Toolbar, prediction: Prediction) -> None:
    """That an example was fixed or broken would give a hidden answer away."""
    with toolbar.caption_place:
        say(querying.example_caption(session.example_kind, prediction) if toolbar.show_answer else "", "quiet")
