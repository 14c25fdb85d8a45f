"""The parts of the app that run in the browser. Their code is in `web/`, and in `kgcore/display/web/`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import streamlit as st

from kgcore.display.bundle import bundle

WEB = Path(__file__).with_name("web")
ROOT = '<div class="root"></div>'


class Component:
    def __init__(self, name: str) -> None:
        self._name = name
        self._code = bundle(name, WEB)

    def __call__(self, key: str, data: Mapping[str, Any], **handlers: Callable[[Any], None]) -> None:
        """Each handler is called with the value of the event of its name, before the page runs again."""

        def callback(event: str) -> Callable[[], None]:
            def handle() -> None:
                if (value := st.session_state[key].get(event)) is not None:
                    handlers[event](value)

            return handle

        callbacks: dict[str, Any] = {f"on_{event}_change": callback(event) for event in handlers}
        mount = st.components.v2.component(self._name, html=ROOT, css=self._code.css, js=self._code.js)
        mount(key=key, data=dict(data), **callbacks)


BOARD = Component("board")
TUNER = Component("tuner")
FINDER = Component("finder")
CHIPS = Component("chips")
SKETCH = Component("sketch")
REVEAL = Component("reveal")
KEYS = Component("keys")
