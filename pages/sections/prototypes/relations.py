"""The map of all relations' prototypes."""

import numpy as np
import streamlit as st

from kgcore.signals.prototypes import prototypes
from kgcore.workspace.model import Model
from pages.sections.prototypes.controls import Subject
from pages.sections.prototypes.marks import (
    BLANK_AXES,
    PROTOTYPE_COLOUR,
    SIDE_COLOURS,
    SIDE_SYMBOLS,
    Caption,
    annotations,
    marks,
)
from pages.session.server import BY_MODEL
from pages.widgets import charts
from pages.widgets.text import say

LISTED = 8


@st.cache_resource(max_entries=4, hash_funcs=BY_MODEL, show_spinner=False)
def _directions(model: Model) -> np.ndarray:
    vectors = prototypes(model.answering.reranker.base, "all")
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)


def relation_map(subject: Subject, chosen: int) -> None:
    """`chosen` is a directed relation."""
    graph = subject.view.graph
    directed = np.arange(graph.directed_count)
    titles = [f"{graph.side(each)}s of {graph.relations.names[graph.undirected(each)]}" for each in directed.tolist()]
    hovers = np.array([charts.label(title, 90) for title in titles], object)
    directions = _directions(subject.model)
    cosines = directions @ directions[chosen]
    nearest = [each for each in np.argsort(-cosines).tolist() if each != chosen]
    points = subject.map.relations()
    traces = []
    for side, colour in SIDE_COLOURS.items():
        own = graph.asks_head(directed) == (side == "head")
        traces.append(
            marks(points[own], f"{side} prototypes", hovers[own], color=colour, symbol=SIDE_SYMBOLS[side], size=11)
        )
    ring = {"color": PROTOTYPE_COLOUR, "symbol": "circle-open", "size": 24, "line_width": 3}
    traces.append(marks(points[[chosen]], "this one", hovers[[chosen]], **ring))
    captions = [Caption(points[each], charts.label(titles[each], 26)) for each in (chosen, *nearest)]

    say("Which relations share a type", "heading")
    left, right = st.columns([3, 2], gap="medium")
    with left:
        charts.draw(traces, "relation_map", height=380, annotations=annotations(captions, points), **BLANK_AXES)
    with right:
        listed = nearest[:LISTED]
        say(f"Most like the {titles[chosen]}")
        table = {"prototype": [titles[each] for each in listed], "cosine": cosines[listed].round(3)}
        st.dataframe(table, hide_index=True)
