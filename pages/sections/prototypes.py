"""The Prototypes page's maps, and the true similarities that stand beside them."""

from collections import Counter
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from kgcore.data.graph import Graph, Ints
from kgcore.signals.evidence.sentences import unit_length
from kgcore.signals.prototypes import Variant, prototypes
from kgcore.signals.prototypes.similarity import PrototypeSimilarity
from kgcore.workspace.maps import Map
from kgcore.workspace.model import Model
from pages.session.server import BY_MODEL
from pages.widgets import charts, colours
from pages.widgets.text import say

BLANK_AXES: dict[str, Any] = {"xaxis_visible": False, "yaxis_visible": False}
LISTED = 8
TYPES = 7


@st.cache_resource(max_entries=4, hash_funcs=BY_MODEL, show_spinner=False)
def _hovers(model: Model) -> np.ndarray:
    return np.array(charts.hovers(model.graph.entities, model.map().sample.tolist(), 110), object)


def similarity_of(model: Model, relation: int, variant: Variant) -> PrototypeSimilarity:
    base = model.reranker.base
    return PrototypeSimilarity.to(prototypes(base, variant, [relation])[0], base, relation)


def _marks(points: np.ndarray, name: str, text: Any, entities: Any = None, **marker: Any) -> go.Scattergl:
    return go.Scattergl(
        x=points[:, 0],
        y=points[:, 1],
        name=name,
        mode="markers",
        marker=marker,
        text=text,
        hoverinfo="text",
        customdata=entities,
    )


def entity_map(
    model: Model, drawn: Map, relation: int, by_type: bool, candidates: Ints, found: int | None
) -> list[int]:
    """Returns the entities inside the lasso."""
    graph, sample, hovers = model.graph, drawn.sample, _hovers(model)
    sides = {"head": (graph.inverse(relation), colours.HEAD, "diamond"), "tail": (relation, colours.TAIL, "circle")}
    groups: list[tuple[str, np.ndarray, dict[str, Any]]] = []
    if by_type:
        types = np.array([graph.entities.types[entity] for entity in sample.tolist()], object)
        common = [type_ for type_, _ in Counter(types[types != ""]).most_common(TYPES)]
        groups = [
            (charts.label(type_, 24), types == type_, {"color": tone, "size": 4})
            for type_, tone in zip(common, colours.PALETTE, strict=False)
        ]
    else:
        for side, (directed, tone, symbol) in sides.items():
            own = np.isin(sample, model.reranker.base.train.of_relation(directed))
            groups.append((f"{side}s", own, {"color": tone, "size": 6, "symbol": symbol, "opacity": 0.75}))
    rest = ~np.any([np.zeros(len(sample), bool), *(own for _, own, _ in groups)], axis=0)
    traces = [
        _marks(drawn.points[own], name, hovers[own], sample[own].tolist(), **marker)
        for name, own, marker in [("others", rest, {"color": colours.FAINT, "size": 3}), *groups]
    ]
    for name, entities, size in (
        ("candidates", candidates, 13),
        ("searched", np.array([] if found is None else [found], np.int64), 26),
    ):
        if len(entities):
            ring = {
                "symbol": "circle-open",
                "size": size,
                "color": colours.SIGNAL["evidence"] if size < 20 else colours.CANDIDATE,
                "line_width": 2.5,
            }
            traces.append(
                _marks(
                    drawn.of_entities(entities),
                    name,
                    charts.hovers(graph.entities, entities.tolist()),
                    entities.tolist(),
                    **ring,
                )
            )
    for side, (directed, tone, _) in sides.items():
        vectors = np.array([similarity_of(model, directed, variant).prototype for variant in ("all", "top5")])
        text = [f"<b>{side} prototype</b> of all {side}s", f"<b>{side} prototype</b> of the top five"]
        star = {
            "symbol": ["star", "x"],
            "size": [24, 15],
            "color": colours.SIGNAL["prototypes"],
            "opacity": 1,
            "line": {"width": 2.5, "color": tone},
        }
        traces.append(_marks(drawn.place(vectors), f"{side} prototype", text, **star))
    event = charts.draw(traces, f"map.{drawn.method}.{relation}", 500, select=True, dragmode="lasso", **BLANK_AXES)
    return list(
        dict.fromkeys(
            point["customdata"] for point in event.selection.points if isinstance(point.get("customdata"), int)
        )
    )


def entity_table(graph: Graph, entities: list[int], values: np.ndarray, height: Any = "auto") -> None:
    labels = graph.entities
    rows = {
        "name": [labels.names[i] for i in entities],
        "similarity": values[entities].round(3),
        "description": [labels.descriptions[i] for i in entities],
    }
    st.dataframe(rows, hide_index=True, height=height)


def similarities(graph: Graph, similarity: PrototypeSimilarity, side: str) -> None:
    if not len(similarity.members):
        return say(f"This relation has no {side}s in train, and so no prototype.", "info")
    edges = np.histogram_bin_edges(similarity.values, 40)
    parts = {
        "others": (similarity.others, colours.BASE),
        f"known {side}s": (similarity.values[similarity.members], colours.HEAD if side == "head" else colours.TAIL),
    }
    traces = [
        go.Bar(
            x=(edges[1:] + edges[:-1]) / 2,
            y=np.histogram(values, edges)[0] / max(1, len(values)),
            name=name,
            marker_color=tone,
            opacity=0.75,
        )
        for name, (values, tone) in parts.items()
    ]
    charts.draw(
        traces, "histogram", 190, "similarity to the prototype", barmode="overlay", bargap=0, yaxis_tickformat=".0%"
    )
    for tab, entities in zip(
        st.tabs(["Nearest", f"Outliers among the {side}s"]),
        (similarity.nearest(LISTED), similarity.outliers(LISTED)),
        strict=True,
    ):
        with tab:
            entity_table(graph, entities.tolist(), similarity.values, 225)


@st.cache_resource(max_entries=4, hash_funcs=BY_MODEL, show_spinner=False)
def _directions(model: Model) -> np.ndarray:
    return unit_length(prototypes(model.reranker.base, "all"))


def relation_map(model: Model, drawn: Map, directed: int) -> None:
    names, points = model.graph.relations.names, drawn.relations()
    titles = [f"{side}s of {name}" for side in ("tail", "head") for name in names]
    left, right = st.columns([3, 2], gap="medium")
    with left:
        traces = []
        for side, tone, symbol, own in (
            ("tail", colours.TAIL, "circle", slice(len(names))),
            ("head", colours.HEAD, "diamond", slice(len(names), None)),
        ):
            traces.append(
                _marks(
                    points[own],
                    f"{side} prototypes",
                    [charts.label(title, 90) for title in titles[own]],
                    color=tone,
                    symbol=symbol,
                    size=11,
                )
            )
        traces.append(
            _marks(
                points[[directed]],
                "this one",
                [charts.label(titles[directed], 90)],
                color=colours.SIGNAL["prototypes"],
                symbol="circle-open",
                size=24,
                line_width=3,
            )
        )
        charts.draw(traces, "relation_map", 380, **BLANK_AXES)
    with right:
        cosines = _directions(model) @ _directions(model)[directed]
        nearest = [index for index in np.argsort(-cosines)[: LISTED + 1].tolist() if index != directed]
        say(f"Most like the {titles[directed]}")
        st.dataframe({"prototype": [titles[i] for i in nearest], "cosine": cosines[nearest].round(3)}, hide_index=True)
