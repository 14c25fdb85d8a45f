"""Streamlit widgets whose value the session holds, so that links, Back and other buttons can set it too."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from pages.session.state import current


def bound(
    widget: Callable[..., Any], label: str, key: str, value: Any, change: Callable[[Any], None], **options: Any
) -> None:
    """A widget that shows `value` and reports changes."""
    st.session_state[key] = value
    widget(label, key=key, on_change=lambda: change(st.session_state[key]), **options)


def choice(
    widget: Callable[..., Any],
    label: str,
    name: str,
    titles: Mapping[str, str] | Sequence[str],
    *,
    default: str | None = None,
    resets: str | None = None,
    **options: Any,
) -> str:
    """One of `titles`, by default the first. The address keeps it as `name`. A change clears the option `resets`."""
    titles = titles if isinstance(titles, Mapping) else dict(zip(titles, titles, strict=True))
    default = default or next(iter(titles))
    value = current().option(name, titles, default)

    def change(new: str) -> None:
        current().set_option(name, None if new == default else new)
        if resets:
            current().set_option(resets, None)

    options.setdefault("label_visibility", "collapsed")
    bound(widget, label, name, value, change, options=list(titles), format_func=titles.get, **options)
    return value


def segments(label: str, name: str, titles: Mapping[str, str] | Sequence[str], **options: Any) -> str:
    return choice(st.segmented_control, label, name, titles, required=True, **options)


def toggle(label: str, name: str, **options: Any) -> bool:
    value = current().is_on(name)
    bound(st.toggle, label, name, value, lambda on: current().switch(name, on), **options)
    return value


def open_tab(name: str, titles: Sequence[str]) -> tuple[str, Any]:
    """The title and the container of the tab in view. The others are not computed."""
    title = current().option(name, titles, titles[0])

    def change() -> None:
        new = st.session_state[name]
        current().set_option(name, None if new == titles[0] else new)

    st.session_state[name] = title
    return title, st.tabs(titles, key=name, on_change=change)[titles.index(title)]
