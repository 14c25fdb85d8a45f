"""The map of the entities."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st
lazy from scipy.cluster.vq import kmeans2

from kgcore.data.graph import Graph, Ints, Mask
from kgcore.display import colours
from kgcore.display.text import query_title
from kgcore.signals.scores import NO_ENTITIES
from kgcore.workspace.model import Model
from pages.sections.prototypes.controls import Subject, answering_map
from pages.sections.prototypes.marks import (
    BLANK_AXES,
    PROTOTYPE_COLOUR,
    SIDE_COLOURS,
    SIDE_SYMBOLS,
    Caption,
    annotations,
    invented_marks,
    marks,
)
from pages.session.query import QueryChoice
from pages.session.server import BY_MODEL
from pages.session.state import Session
from pages.widgets import charts
from pages.widgets.querying import current_query
from pages.widgets.ranked import predict
from pages.widgets.text import say

TYPES = 7
CLUSTERS = 24
RINGED = 10
LEGEND = "★ is the prototype of all, ✕ of the five most frequent. A map bends distances: trust the figures beside it."
ABOUT_CAPTIONS = "A cluster is labelled with its best-linked entity, under the type that most of it has."


@st.cache_resource(max_entries=4, hash_funcs=BY_MODEL, show_spinner=False)
def map_hovers(model: Model) -> np.ndarray:
    return np.array(charts.hovers(model.answering.graph.entities, answering_map(model).sample.tolist(), 110), object)


def cluster_captions(graph: Graph, sample: Ints, points: np.ndarray) -> list[Caption]:
    """Largest cluster first. Each caption stands on the entity that it names."""
    with warnings.catch_warnings(action="ignore"):  # of clusters that end up empty
        _, clusters = kmeans2(points.astype(float), min(CLUSTERS, len(points)), minit="points", seed=0)
    labels = graph.entities
    captions = []
    for cluster, size in Counter(clusters.tolist()).most_common():
        members = np.flatnonzero(clusters == cluster)
        types = np.array([labels.types[entity] for entity in sample[members].tolist()], object)
        ((type_, count),) = Counter(types).most_common(1)
        heading = ""
        if type_ and count > size / 2:
            members = members[types == type_]
            heading = f"<b>{charts.label(type_, 22)}</b><br>"
        landmark = members[graph.degrees[sample[members]].argmax()]
        captions.append(Caption(points[landmark], heading + charts.label(labels.names[sample[landmark]], 22)))
    return captions


@st.cache_resource(max_entries=8, hash_funcs=BY_MODEL, show_spinner=False)
def landmarks(model: Model, method: str) -> list[Caption]:
    drawn = answering_map(model, method)
    return cluster_captions(model.answering.graph, drawn.sample, drawn.points)


def _groups(subject: Subject) -> list[tuple[str, Mask, dict[str, Any]]]:
    """The name, the members among the mapped entities, and the marker of each coloured group."""
    sample = subject.map.sample
    groups = []
    if subject.by_type:
        types = np.array([subject.view.graph.entities.types[entity] for entity in sample.tolist()], object)
        for (type_, _), colour in zip(Counter(types[types != ""]).most_common(TYPES), colours.PALETTE, strict=False):
            groups.append((charts.label(type_, 24), types == type_, {"color": colour, "size": 4}))
        return groups
    for side, colour in SIDE_COLOURS.items():
        members = np.isin(sample, subject.view.reranker.base.train.of_relation(subject.directed(side)))
        groups.append(
            (f"{side}s", members, {"color": colour, "size": 6, "symbol": SIDE_SYMBOLS[side], "opacity": 0.75})
        )
    return groups


def _entity_marks(subject: Subject) -> list[go.Scattergl]:
    drawn = subject.map
    hovers = map_hovers(subject.model)
    groups = _groups(subject)
    rest = np.ones(len(drawn.sample), bool)
    for _, members, _ in groups:
        rest &= ~members
    groups.insert(0, ("others", rest, {"color": colours.FAINT, "size": 3}))
    return [
        marks(drawn.points[members], name, hovers[members], drawn.sample[members].tolist(), **marker)
        for name, members, marker in groups
    ]


def _rings(subject: Subject, name: str, entities: Ints, **marker: Any) -> go.Scattergl:
    hovers = charts.hovers(subject.view.graph.entities, entities.tolist())
    points = subject.points(entities)
    return marks(points, name, hovers, entities.tolist(), symbol="circle-open", line_width=2.5, **marker)


def _prototype_marks(subject: Subject, side: str) -> tuple[go.Scattergl, Caption]:
    vectors = np.array([subject.similarity(side, variant).prototype for variant in ("all", "top5")])
    points = subject.map.place(vectors)
    hovers = [f"<b>{side} prototype</b> of all {side}s", f"<b>{side} prototype</b> of the top five"]
    outline = {"width": 2.5, "color": SIDE_COLOURS[side]}
    star = {"symbol": ["star", "x"], "size": [24, 15], "color": PROTOTYPE_COLOUR, "opacity": 1, "line": outline}
    return marks(points, f"{side} prototype", hovers, **star), Caption(points[0], f"<b>typical {side}</b>")


def _top_answers(session: Session, query: QueryChoice, graph: Graph) -> Ints:
    """As positions in `graph`. A held-out example is ranked over another."""
    prediction = predict(session, query).prediction
    ids = prediction.base.graph.entities.ids
    return np.array([graph.entities.position[ids[entity]] for entity in prediction.order(RINGED).tolist()], np.int64)


def entity_map(session: Session, subject: Subject) -> list[int]:
    """Returns the entities inside the lasso."""
    graph = subject.view.graph
    drawn = subject.map
    query = current_query(session)
    traces = _entity_marks(subject)
    captions = []
    notes = [LEGEND, ABOUT_CAPTIONS]
    in_view = query.relation == graph.relations.ids[subject.relation]
    candidates = _top_answers(session, query, graph) if in_view else NO_ENTITIES
    if len(candidates):
        traces.append(_rings(subject, "candidates", candidates, size=13, color=colours.CANDIDATE))
        title = query_title(graph, *query.positions(graph))
        notes.append(f"Rings are the top answers to {title} ({session.weights_label}).")
    if subject.searched is not None:
        searched = np.array([subject.searched])
        traces.append(_rings(subject, "searched", searched, size=26, color=colours.SEARCHED))
        name = charts.label(graph.entities.names[subject.searched], 30)
        captions.append(Caption(subject.points(searched)[0], f"<b>{name}</b>"))
    if invented := subject.invented.tolist():
        points = subject.points(subject.invented)
        traces.append(invented_marks(points, graph.entities, invented))
        names = [charts.label(graph.entities.names[entity], 30) for entity in invented]
        captions += [Caption(point, f"<b>{name}</b>") for point, name in zip(points, names, strict=True)]
    for side in SIDE_COLOURS:
        trace, caption = _prototype_marks(subject, side)
        traces.append(trace)
        captions.append(caption)
    if len(drawn.sample) + len(invented) < len(graph.entities):
        notes.append(f"The map shows a sample of {len(drawn.sample):,} of the {len(graph.entities):,} entities.")
    labelled = annotations(captions + landmarks(subject.model, drawn.method), drawn.points)
    key = f"map.{drawn.method}.{subject.relation}"
    event = charts.draw(traces, key, height=500, select=True, dragmode="lasso", annotations=labelled, **BLANK_AXES)
    say(" ".join(notes), "quiet")
    selected = (point.get("customdata") for point in event.selection.points)
    return list(dict.fromkeys(entity for entity in selected if isinstance(entity, int)))
