"""Showing users' text. Markdown would make links, images and maths of it, so it only goes out as escaped HTML."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Literal

import streamlit as st

from kgcore.data.change import Fact
from kgcore.data.graph import Graph, Labels
from kgcore.display.text import shortened


def say(
    text: str,
    style: Literal["plain", "lead", "quiet", "title", "heading", "info", "warning", "error", "quote"] = "plain",
) -> None:
    role = {"title": "heading", "heading": "heading", "error": "alert", "warning": "status"}.get(style)
    attributes = f' role="{role}"' if role else ""
    st.html(f'<div class="rl-{style}"{attributes}>{escape(text)}</div>')


def marked_list(
    items: Sequence[tuple[str, Sequence[tuple[int, int]]]], style: Literal["list", "quiet"] = "list"
) -> None:
    """Sentences, each with the (start, stop) spans to highlight."""

    def highlighted(text: str, marks: Sequence[tuple[int, int]]) -> str:
        html = ""
        done = 0
        for start, stop in marks:
            html += f"{escape(text[done:start])}<mark>{escape(text[start:stop])}</mark>"
            done = stop
        return html + escape(text[done:])

    rows = "".join(f"<li>{highlighted(text, marks)}</li>" for text, marks in items)
    st.html(f'<ul class="rl-marked rl-{style}">{rows}</ul>')


def fact_title(graph: Graph, fact: Fact, unknown: str = "?") -> str:
    """Namesakes get their ids, since two facts could otherwise read the same."""
    labels = graph.entities
    head, tail = (
        labels.distinct_names[labels.position[end]] if end in labels.position else unknown for end in fact[::2]
    )
    relation = graph.relations.names[graph.relations.position[fact[1]]]
    return " → ".join(shortened(name, 60) for name in (head, relation, tail))


def distinct_names(labels: Labels) -> dict[str, str]:
    """Names by id. A select box goes by what it shows, so namesakes get their ids too."""
    return dict(zip(labels.ids, labels.distinct_names, strict=True))


def entity_list(labels: Labels, values: Mapping[int, float]) -> None:
    """Whole names, each with a figure, and its description beneath."""
    rows = [
        f"<b>{escape(labels.names[entity])}</b><span>{value:.3f}</span>"
        f"<small>{escape(shortened(labels.descriptions[entity], 110))}</small>"
        for entity, value in values.items()
    ]
    st.html(f'<div class="rl-entities">{"".join(rows)}</div>')


def bars(values: Sequence[tuple[str, float, str]], left: str, right: str) -> None:
    """(label, value, colour) as bars on either side of zero."""
    longest = max(abs(value) for _, value, _ in values) or 1
    ends = f"<span>← {escape(left)}</span><span>{escape(right)} →</span>"
    cells = ["<span></span>", f'<span class="ends">{ends}</span>', "<span></span>"]
    for label, value, colour in values:
        percent = 50 * value / longest
        bar = f'<i style="background:{colour};width:{abs(percent):.1f}%;left:{50 + min(0, percent):.1f}%"></i>'
        cells += [f"<span>{escape(label)}</span>", f'<span class="track">{bar}</span>', f"<span>{value:+.2f}</span>"]
    st.html(f'<div class="rl-bars">{"".join(cells)}</div>')
