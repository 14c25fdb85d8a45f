"""The parts of the app that run in the browser. Their code is in `web/`."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import streamlit as st

WEB = Path(__file__).with_name("web")
_IMPORT = re.compile(r'^import [^;]+ from "\./(\w+)\.js";$', re.MULTILINE)


def _modules(name: str) -> list[str]:
    """A script after all that it imports."""
    imported = _IMPORT.findall((WEB / f"{name}.js").read_text("utf-8"))
    return list(dict.fromkeys([*(module for each in imported for module in _modules(each)), name]))


class Component:
    """Streamlit takes one inline script and one style sheet, so a script's modules and their styles are joined."""

    def __init__(self, name: str) -> None:
        def source(suffix: str) -> str:
            paths = (WEB / f"{module}.{suffix}" for module in _modules(name))
            return "\n".join(path.read_text("utf-8") for path in paths if path.exists())

        self._name = name
        self._css = source("css")
        self._js = _IMPORT.sub("", source("js"))

    def __call__(self, key: str, data: Mapping[str, Any], **handlers: Callable[[Any], None]) -> None:
        """Each handler is called with the value of the event of its name, before the page runs again."""

        def callback(event: str) -> Callable[[], None]:
            def handle() -> None:
                if (value := st.session_state[key].get(event)) is not None:
                    handlers[event](value)

            return handle

        callbacks: dict[str, Any] = {f"on_{event}_change": callback(event) for event in handlers}
        mount = st.components.v2.component(self._name, html='<div class="root"></div>', css=self._css, js=self._js)
        mount(key=key, data=dict(data), **callbacks)


BOARD = Component("board")
TUNER = Component("tuner")
FINDER = Component("finder")
CHIPS = Component("chips")
SKETCH = Component("sketch")
REVEAL = Component("reveal")
KEYS = Component("keys")
