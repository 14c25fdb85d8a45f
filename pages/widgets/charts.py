"""Plotly figures in the app's style. Plotly reads a little HTML in any label, so users' text goes in escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import chain, cycle
from textwrap import wrap
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from kgcore.data.graph import Labels
from kgcore.display import colours
from kgcore.display.text import shortened

# Plotly's toolbar stands upright in a margin of its own, where it covers neither the legend nor the data.
LAYOUT = {
    "margin": {"l": 8, "r": 34, "t": 8, "b": 8},
    "modebar": {"orientation": "v"},
    "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.0, "x": 0, "itemsizing": "constant"},
    "font_size": 14,
    "xaxis_automargin": True,
    "yaxis_automargin": True,
}
TOOLS = ["toImage", "resetScale2d"]
SELECTING_TOOLS = ["lasso2d", "zoom2d", "pan2d"]
HOVER_WIDTH = 55
Lines = Mapping[str, tuple[Iterable[float], Iterable[float]]]


def label(text: str, length: int = 60) -> str:
    return escape(shortened(text, length), quote=False)


def hovers(labels: Labels, entities: Iterable[int], length: int = 160) -> list[str]:
    def hover(entity: int) -> str:
        lines = wrap(shortened(labels.descriptions[entity], length), HOVER_WIDTH)
        return "<br>".join([f"<b>{label(labels.names[entity])}</b>", *map(label, lines)])

    return list(map(hover, entities))


def draw(
    traces: Sequence[Any],
    key: str,
    *,
    name: str | None = None,
    height: int = 340,
    x: str = "",
    y: str = "",
    select: bool = False,
    **layout: Any,
) -> Any:
    """Its toolbar saves it as an SVG file, called `name` or else `key`."""
    figure = go.Figure(list(traces))
    figure.update_layout(height=height, xaxis_title=x, yaxis_title=y, **LAYOUT)
    figure.update_layout(**layout)
    config = {
        "displaylogo": False,
        "modeBarButtons": [TOOLS + SELECTING_TOOLS if select else TOOLS],
        "toImageButtonOptions": {"format": "svg", "filename": name or key},
    }
    return st.plotly_chart(figure, key=key, on_select="rerun" if select else "ignore", config=config)


def interval_bars(
    labels: Sequence[str], values: Iterable[float], margins: Iterable[float], *, key: str, x: str
) -> None:
    """One horizontal bar for each variant, with its 95% interval."""
    bars = go.Bar(
        y=list(labels),
        x=list(values),
        error_x={"array": list(margins), "color": colours.BASE},
        orientation="h",
        marker_color=[colours.of_variant(name) for name in labels],
    )
    draw([bars], key, height=70 + 34 * len(labels), x=x, yaxis_autorange="reversed")


def curves(lines: Lines, key: str, x: str, y: str, height: int = 340, **layout: Any) -> None:
    tones = chain((colours.RERANKED, colours.BASE), cycle(colours.PALETTE[3:]))
    traces = [
        go.Scatter(x=list(xs), y=list(ys), name=label(name), mode="lines+markers", line_color=next(tones))
        for name, (xs, ys) in lines.items()
    ]
    draw(traces, key, height=height, x=x, y=y, **layout)
