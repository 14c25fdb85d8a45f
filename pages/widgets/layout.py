"""Containers that behave well on a small screen."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets.components import REVEAL


def row(key: str | None = None, *, border: bool = False) -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="center", key=key, border=border)


def wide(key: str) -> DeltaGenerator:
    """The part of a row that takes the spare width, and on a phone a line of its own."""
    return st.container(gap=None, key=f"wide-{key}")


@contextmanager
def revealed(key: str, showing: object, *, border: bool = True) -> Iterator[None]:
    """A panel that a click opens. It scrolls into view whenever `showing` changes."""
    with st.container(border=border, key=f"revealed-{key}"):
        with st.container(key=f"scroller-{key}"):
            REVEAL(f"reveal.{key}", {"panel": f"revealed-{key}", "showing": str(showing)})
        yield
