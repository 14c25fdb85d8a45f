"""The lesson's step in which the class invents a place."""

import numpy as np
import streamlit as st

from kgcore.data.change import Change, Fact
from kgcore.data.graph import Floats, Graph, Ints
from kgcore.data.lookup import search
from kgcore.data.parts import Attributes
from kgcore.display import colours
from kgcore.metrics.ranks import top
from kgcore.workspace.model import Model
from kgcore.workspace.view import View
from pages.sections.learn.basics import formula
from pages.sections.learn.example import demo_model
from pages.sections.prototypes.entities import landmarks, map_hovers
from pages.sections.prototypes.marks import BLANK_AXES, Caption, annotations, invented_marks, marks
from pages.session import what_if
from pages.session.state import current
from pages.session.views import kept_view
from pages.widgets import charts
from pages.widgets.controls import bound, choice
from pages.widgets.pickers import entity_picker
from pages.widgets.text import entity_list, say

# The demo has one pair of relations for what people built, and another for what they found.
KINDS = {"city": "place", "port": "place", "river": "natural feature", "island": "natural feature"}
DEFAULT_NAME = "Newplace"
DEFAULT_REGION = "Italy"
NEIGHBOURS = 5
# No other caption stands this near the place, as shares of the map's width and height.
CLEARING = (0.2, 0.18)
GUESSES = 3


def _best_known(graph: Graph, name: str) -> str:
    return graph.entities.ids[search(graph.entities, name, 1, graph.degrees)[0]]


def _described(graph: Graph, id_: str) -> tuple[str, tuple[Fact, Fact]]:
    """Its name, what it is and where it lies."""
    session = current()
    labels = graph.entities
    name = session.options.get("place", "").strip()[: what_if.LONGEST_NAME] or DEFAULT_NAME
    region = session.option("place_in", labels.position, _best_known(graph, DEFAULT_REGION))

    def rename(typed: str) -> None:
        session.set_option("place", typed.strip() or None)

    def move(entity: int) -> None:
        session.set_option("place_in", labels.ids[entity])

    columns = st.columns(3, vertical_alignment="center")
    with columns[0]:
        bound(
            st.text_input,
            "Its name",
            "place",
            name,
            rename,
            max_chars=what_if.LONGEST_NAME,
            label_visibility="collapsed",
        )
    with columns[1]:
        kind = choice(st.selectbox, "What it is", "place_kind", {kind: f"is a new {kind} in" for kind in KINDS})
    with columns[2]:
        entity_picker("place_in", "Where it lies", labels.position[region], move, graph=graph)
    family = KINDS[kind]
    return name, ((id_, f"{family} is a", _best_known(graph, kind)), (id_, f"{family} located in", region))


def _cosines(vectors: Floats, entity: int) -> Floats:
    """Of every earlier entity to this one."""
    lengths = np.linalg.norm(vectors, axis=1).clip(min=1e-12)
    return vectors[:entity] @ vectors[entity] / (lengths[:entity] * lengths[entity])


def _map(model: Model, view: View, entity: int, neighbours: Ints) -> None:
    drawn = model.map()
    labels = view.graph.entities
    point = drawn.place(view.reranker.base.embeddings.entities[[entity]])
    ring = {"symbol": "circle-open", "size": 12, "line_width": 2, "color": colours.CANDIDATE}
    traces = [
        marks(drawn.points, "all entities", map_hovers(model), color=colours.FAINT, size=3),
        marks(drawn.of_entities(neighbours), "its neighbours", charts.hovers(labels, neighbours.tolist()), **ring),
        invented_marks(point, labels, [entity]),
    ]
    captions = [Caption(point[0], f"<b>{charts.label(labels.names[entity], 30)}</b>")]
    clearing = np.ptp(drawn.points, axis=0) * CLEARING
    captions += [each for each in landmarks(model, drawn.method) if (abs(each.point - point[0]) > clearing).any()]
    charts.draw(traces, "lesson.place", height=320, annotations=annotations(captions, drawn.points), **BLANK_AXES)


def invent() -> None:
    model = demo_model()
    id_ = what_if.unused_id(model.graph)
    name, facts = _described(model.graph, id_)
    view = kept_view(model, Change(added=facts, entities={id_: Attributes(name)}), model)
    graph = view.graph
    entity = graph.entities.position[id_]
    cosines = _cosines(view.reranker.base.embeddings.entities, entity)
    neighbours = top(cosines, NEIGHBOURS)
    scored = view.score_query(entity, graph.relations.position[facts[1][1]], only=view.quick_signals)
    guesses = ", ".join(found.name for found in view.predict(scored, view.tuned).candidates(GUESSES))
    left, right = st.columns([3, 2], gap="medium")
    with left:
        _map(model, view, entity, neighbours)
    with right:
        entity_list(graph.entities, {neighbour: cosines[neighbour] for neighbour in neighbours.tolist()})
    say(f"From these two facts, the model guesses that {name} also lies in: {guesses}.")
    formula(
        r"e = \arg\max_e \sum_{\text{its 2 facts}} \log p(\text{fact} \mid e)",
        rf"\cos(e, \text{{its nearest neighbour}}) = {cosines[neighbours[0]]:.3f}",
    )
