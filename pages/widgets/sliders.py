"""The weights as the browser's sliders need them."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import streamlit as st

from kgcore.signals.registry import SIGNAL_OF, SIGNALS, WEIGHTS
from pages.widgets import colours


def slider_data(
    key: str, keys: Collection[str], values: Mapping[str, float], tuned: Mapping[str, float], notes: Mapping[str, str]
) -> dict[str, Any]:
    """`notes` say why a slider cannot change this view, or else how it is read."""
    sliders = [
        {
            "key": name,
            "symbol": weight.symbol,
            "name": weight.name,
            "most": weight.most,
            "value": values.get(name, 0),
            "tuned": tuned.get(name, 0),
            "note": notes.get(name, ""),
            "signal": SIGNAL_OF[name],
            "group": SIGNALS[SIGNAL_OF[name]].title,
            "help": SIGNALS[SIGNAL_OF[name]].summary,
            "colour": colours.SIGNAL[SIGNAL_OF[name]],
        }
        for name, weight in WEIGHTS.items()
        if name in keys
    ]
    # The browser trusts these values only once they answer the last move that it sent.
    return {"sliders": sliders, "answered": st.session_state.get(f"{key}.answered")}


def on_move(key: str, move: Callable[[dict[str, float]], None], reset: Callable[[], None]) -> Callable[[Any], None]:
    def handle(event: dict[str, Any]) -> None:
        st.session_state[f"{key}.answered"] = event["number"]
        if event["reset"]:
            reset()
        move(event["values"])

    return handle
