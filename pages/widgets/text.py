"""Showing users' text. Markdown would make links, images and maths of it, so it only goes out as escaped HTML."""

from collections.abc import Sequence
from html import escape
from typing import Literal

import streamlit as st

from kgcore.data.graph import Graph, Labels


def say(
    text: str,
    style: Literal["plain", "lead", "quiet", "title", "heading", "info", "warning", "error", "quote"] = "plain",
) -> None:
    role = {"title": "heading", "heading": "heading", "error": "alert", "warning": "status"}.get(style)
    attributes = f' role="{role}"' if role else ""
    st.html(f'<div class="rl-{style}"{attributes}>{escape(text)}</div>')


def marked_list(items: Sequence[tuple[str, Sequence[tuple[int, int]]]]) -> None:
    """Sentences, each with the (start, stop) spans to highlight."""

    def highlighted(text: str, marks: Sequence[tuple[int, int]]) -> str:
        html, done = "", 0
        for start, stop in marks:
            html += f"{escape(text[done:start])}<mark>{escape(text[start:stop])}</mark>"
            done = stop
        return html + escape(text[done:])

    rows = "".join(f"<li>{highlighted(text, marks)}</li>" for text, marks in items)
    st.html(f'<ul class="rl-list">{rows}</ul>')


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def query_title(graph: Graph, entity: int, relation: int, answer: str = "?") -> str:
    ends = [graph.entities.names[entity], answer]
    head, tail = ends if graph.side(relation) == "tail" else ends[::-1]
    return f"{head} → {graph.relations.names[graph.undirected(relation)]} → {tail}"


def distinct_names(labels: Labels) -> dict[str, str]:
    """Names by id. A select box goes by what it shows, so namesakes get their ids too."""
    return dict(zip(labels.ids, labels.distinct_names, strict=True))


def bars(values: Sequence[tuple[str, float, str]], left: str, right: str) -> None:
    """(label, value, colour) as bars on either side of zero."""
    scale = 50 / (max(abs(value) for _, value, _ in values) or 1)
    rows = "".join(
        f'<span>{escape(label)}</span><span class="track"><i '
        f'style="background:{colour};width:{abs(value) * scale:.1f}%;'
        f'left:{50 + min(0, value) * scale:.1f}%"></i></span><span>{value:+.2f}</span>'
        for label, value, colour in values
    )
    ends = (
        f'<span></span><span class="ends"><span>← {escape(left)}</span><span>{escape(right)} '
        "→</span></span><span></span>"
    )
    st.html(f'<div class="rl-bars">{ends}{rows}</div>')
