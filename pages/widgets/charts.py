"""Plotly figures in the app's style. Plotly reads a little HTML in any label, so users' text goes in escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from textwrap import wrap
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from kgcore.data.graph import Labels
from pages.widgets import colours
from pages.widgets.text import shortened


def label(text: str, length: int = 60) -> str:
    return escape(shortened(text, length), quote=False)


def hovers(labels: Labels, entities: Iterable[int], length: int = 160) -> list[str]:
    return [
        "<br>".join(
            [f"<b>{label(labels.names[i])}</b>", *map(label, wrap(shortened(labels.descriptions[i], length), 55))]
        )
        for i in entities
    ]


def draw(
    traces: Sequence[Any], key: str, height: int = 340, x: str = "", y: str = "", select: bool = False, **layout: Any
) -> Any:
    figure = go.Figure(list(traces))
    legend = {"orientation": "h", "yanchor": "bottom", "y": 1.0, "x": 0, "itemsizing": "constant"}
    figure.update_layout(
        height=height,
        margin={"l": 8, "r": 8, "t": 8, "b": 8},
        legend=legend,
        font_size=14,
        xaxis_title=x,
        yaxis_title=y,
    )
    figure.update_layout(xaxis_automargin=True, yaxis_automargin=True)
    figure.update_layout(**layout)
    return st.plotly_chart(figure, key=key, on_select="rerun" if select else "ignore", config={"displaylogo": False})


def interval_bars(labels: Sequence[str], values: Iterable[float], margins: Iterable[float], key: str, x: str) -> None:
    """One horizontal bar for each variant, with its 95% interval."""
    tones = [colours.of_variant(name) for name in labels]
    bars = go.Bar(
        y=list(labels),
        x=list(values),
        error_x={"array": list(margins), "color": colours.BASE},
        orientation="h",
        marker_color=tones,
    )
    draw([bars], key, 70 + 34 * len(labels), x, yaxis_autorange="reversed")


def curves(
    lines: Mapping[str, tuple[Iterable[float], Iterable[float]]],
    key: str,
    x: str,
    y: str,
    height: int = 340,
    **layout: Any,
) -> None:
    tones = zip(lines.items(), (colours.RERANKED, colours.BASE, *colours.PALETTE[3:] * len(lines)), strict=False)
    traces = [
        go.Scatter(x=list(xs), y=list(ys), name=label(name), mode="lines+markers", line_color=tone)
        for (name, (xs, ys)), tone in tones
    ]
    draw(traces, key, height, x, y, **layout)
