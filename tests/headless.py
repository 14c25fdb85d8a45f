"""The app with no browser. AppTest runs the pages, and the browser's components are read and answered from here."""

import json
import re
from html import unescape
from pathlib import Path

import streamlit as st
from streamlit.testing.v1 import AppTest

from pages.widgets.components import Component

ROOT = Path(__file__).parents[1]
# `app.py` itself only makes a server. As in the browser, a component's handler runs before the page does.
SCRIPT = """
import streamlit as st
from app import main

for handler, value in st.session_state.pop("events", []):
    handler(value)
main()
"""


class Visitor:
    def __init__(self, page, link):
        self.app = AppTest.from_string(SCRIPT, default_timeout=180)
        self.app.query_params.update(link)
        self.go(page)

    @staticmethod
    def record_components(monkeypatch):
        mount = Component.__call__

        def recording(component, key, data, **handlers):
            st.session_state[f"handlers.{key}"] = handlers
            mount(component, key, data, **handlers)

        monkeypatch.setattr(Component, "__call__", recording)

    def run(self):
        self.app.run()
        assert not self.app.exception, self.app.exception[0].stack_trace
        return self

    def go(self, page):
        self.app.switch_page(str(ROOT / "pages" / f"{page}.py"))
        return self.run()

    @property
    def link(self):
        return {key: value if isinstance(value, str) else value[-1] for key, value in self.app.query_params.items()}

    def follow(self, link):
        """As Back does."""
        self.app.query_params.clear()
        self.app.query_params.update(link)
        return self.run()

    @property
    def text(self):
        bodies = (element.proto.body for element in self.app.html)
        return "\n".join(unescape(re.sub("<[^>]+>", "", body)) for body in bodies if "<style" not in body)

    def data(self, key):
        """What a component was sent."""
        (element,) = (each for each in self.app.get("bidi_component") if each.key == key)
        return json.loads(element.proto.json)

    def send(self, key, event, value):
        self.app.session_state["events"] = [(self.app.session_state[f"handlers.{key}"][event], value)]
        return self.run()

    def slide(self, key="board", reset=False, **values):
        return self.send(key, "moved", {"values": values, "reset": reset, "number": 1})

    def sliders(self, key="board"):
        return {each["key"]: each["value"] for group in self.data(key)["groups"] for each in group["sliders"]}

    def widget(self, kind, label):
        return next(each for each in getattr(self.app, kind) if each.label == label)

    def set(self, kind, label, value):
        self.widget(kind, label).set_value(value)
        return self.run()

    def click(self, label):
        self.widget("button", label).click()
        return self.run()

    @property
    def buttons(self):
        return [button.label for button in self.app.button]

    @property
    def weights_label(self):
        return self.widget("selectbox", "Weights").value
