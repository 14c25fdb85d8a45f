"""What the page's two maps share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from kgcore.data.graph import Labels
from kgcore.display import colours
from pages.widgets import charts

BLANK_AXES: dict[str, Any] = {"xaxis_visible": False, "yaxis_visible": False}
SIDE_COLOURS = {"head": colours.HEAD, "tail": colours.TAIL}
SIDE_SYMBOLS = {"head": "diamond", "tail": "circle"}
PROTOTYPE_COLOUR = colours.of_signal("prototypes")
# The room that a caption needs, as shares of the map's width and height.
CAPTION_ROOM = (0.2, 0.085)


@dataclass(frozen=True, eq=False)
class Caption:
    point: np.ndarray
    html: str


def marks(points: np.ndarray, name: str, hovers: Any, entities: Any = None, **marker: Any) -> go.Scattergl:
    return go.Scattergl(
        x=points[:, 0],
        y=points[:, 1],
        name=name,
        mode="markers",
        marker=marker,
        text=hovers,
        hoverinfo="text",
        customdata=entities,
    )


def invented_marks(points: np.ndarray, labels: Labels, entities: list[int]) -> go.Scattergl:
    hovers = charts.hovers(labels, entities)
    outline = {"width": 2, "color": "#1D2129"}
    return marks(points, "invented", hovers, entities, symbol="square", size=14, color=colours.WHAT_IF, line=outline)


def spread_out(captions: Sequence[Caption], points: np.ndarray) -> list[Caption]:
    """Those that would not cover an earlier one, on a map of these points."""
    room = np.ptp(points, axis=0) * CAPTION_ROOM
    kept: list[Caption] = []
    for caption in captions:
        if not any((abs(caption.point - other.point) <= room).all() for other in kept):
            kept.append(caption)
    return kept


def annotations(captions: Sequence[Caption], points: np.ndarray) -> list[dict[str, Any]]:
    """Dark on light in either theme, since a page is not told when the theme changes."""
    font = {"size": 12, "color": "#1D2129"}
    style = {"showarrow": False, "yanchor": "bottom", "yshift": 9, "font": font, "bgcolor": "rgba(255, 255, 255, 0.8)"}
    return [
        {"x": float(caption.point[0]), "y": float(caption.point[1]), "text": caption.html, **style}
        for caption in spread_out(captions, points)
    ]
