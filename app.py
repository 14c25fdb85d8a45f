"""Rerank Lab. Start it with `streamlit run app.py`, or `kgcore app`."""

import sys
import threading
from pathlib import Path

import streamlit as st

# In an installed copy, `pages` lies beside this file and nowhere on the import path.
FOLDER = Path(__file__).parent
sys.path.insert(0, str(FOLDER))

PAGES = ("predict", "tune", "prototypes", "evaluate", "discover", "learn", "data")


def main() -> None:
    preloading.join()
    from pages.session.access import refusal
    from pages.widgets.frame import run
    from pages.widgets.text import say

    if why := refusal():
        return say(why, "error")
    pages = [
        st.Page(FOLDER / "pages" / f"{name}.py", title=name.capitalize(), default=name == PAGES[0]) for name in PAGES
    ]
    run(st.navigation(pages, position="top"))


def preload() -> None:
    from pages.session import server

    server.preload()


preloading = threading.Thread(target=preload, daemon=True)
preloading.start()
app = st.App(main)
