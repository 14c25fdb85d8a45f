"""The parts of the app that run in the browser. Their code is in `web/`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import streamlit as st

WEB = Path(__file__).with_name("web")


class Component:
    def __init__(self, name: str, *helpers: str) -> None:
        def source(suffix: str) -> str:
            paths = (WEB / f"{part}.{suffix}" for part in ("shared", *helpers, name))
            return "\n".join(path.read_text("utf-8") for path in paths if path.exists())

        self._mount = st.components.v2.component(
            name, html='<div class="root"></div>', css=source("css"), js=source("js")
        )

    def __call__(self, key: str, data: Mapping[str, Any], **handlers: Callable[[Any], None]) -> None:
        """Each handler is called with the value of the event of its name, before the page runs again."""

        def callback(event: str) -> Callable[[], None]:
            def handle() -> None:
                if (value := st.session_state[key].get(event)) is not None:
                    handlers[event](value)

            return handle

        callbacks: dict[str, Any] = {f"on_{event}_change": callback(event) for event in handlers}
        self._mount(key=key, data=dict(data), **callbacks)


BOARD = Component("board", "sliders")
TUNER = Component("tuner", "sliders")
FINDER = Component("finder")
SKETCH = Component("sketch")
