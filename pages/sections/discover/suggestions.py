"""Discover's list, a page at a time: its filter, its exports and its keys."""

from collections.abc import Callable
from math import ceil
from typing import Any

import pandas as pd
import streamlit as st

from kgcore.analysis import exports
from kgcore.analysis.asking import RankingConfig
from kgcore.analysis.discovery import Suggestion
from kgcore.data.change import Fact
from kgcore.data.export import to_csv_bytes
from kgcore.data.wording import counted
from kgcore.storage.notes import ReviewEdit
from pages.sections.discover import decisions, rows
from pages.sections.discover.decisions import Reviews
from pages.sections.discover.rows import Item
from pages.session import server
from pages.session.state import Session
from pages.widgets.components import KEYS
from pages.widgets.controls import bound, segments
from pages.widgets.layout import row
from pages.widgets.text import say

SHOWN = 20
FILTERS = {"suggested": "Suggested", "undecided": "Undecided", "accepted": "Accepted", "rejected": "Rejected"}
# In the session's state: the last key press that was saved, and the row that the keys have moved to.
SAVED = "discover.saved"
CURSOR = "discover.cursor"


def review_desk(session: Session, found: dict[Fact, Suggestion], reviews: Reviews) -> None:
    locked = reviews is None or server.read_only()
    with row():
        shows = segments("Decision", "decision", FILTERS, resets="page")
        items = _filtered(shows, found, reviews)
        start = SHOWN * (_page_picker(session, items) - 1)
        if reviews is not None:
            _exports(session, found, reviews)
        decisions.actions(session, reviews)
    with st.container():
        decisions.panels(session, reviews)
    _keys(session, items, start, locked)
    if not items:
        say("Nothing to suggest here." if shows == "suggested" else f"No fact is {shows}.", "info")
    for item in items[start : start + SHOWN]:
        rows.show(session, item, locked=locked)


def _filtered(shows: str, found: dict[Fact, Suggestion], reviews: Reviews) -> list[Item]:
    """Under a decision stand all of the workspace's, whichever search they came from."""
    facts = next((decisions.decided(reviews, each) for each in rows.VERBS if each == shows), list(found))
    items = [Item(fact, found.get(fact), (reviews or {}).get(fact)) for fact in facts]
    return [item for item in items if shows != "undecided" or item.decision is None]


def _page_picker(session: Session, items: list[Item]) -> int:
    def turn(new: int) -> None:
        session.set_option("page", None if new == 1 else str(new))

    facts = [item.fact for item in items]
    if (cursor := st.session_state.pop(CURSOR, None)) in facts:
        turn(facts.index(cursor) // SHOWN + 1)
    pages = max(1, ceil(len(items) / SHOWN))
    # A decision may empty the last page, and the one before it is then shown.
    page = min(pages, int(session.option("page", [str(number) for number in range(1, pages + 2)], "1")))
    looks = {"label_visibility": "collapsed", "width": 120}
    bound(st.number_input, "Page", "page", page, turn, min_value=1, max_value=pages, **looks)
    return page


def _exports(session: Session, found: dict[Fact, Suggestion], reviews: Reviews) -> None:
    workspace = session.workspace
    config = RankingConfig(session.model, session.weights, session.allowed)

    def download(noun: str, count: int, table: Callable[[], pd.DataFrame]) -> None:
        options: dict[str, Any] = {"mime": "text/csv", "icon": ":material/download:", "on_click": "ignore"}
        name = f"{noun}s.csv"
        st.download_button(counted(count, noun), lambda: to_csv_bytes(table()), name, key=name, **options)

    download("suggestion", len(found), lambda: exports.suggestions(workspace, config, list(found.values())))
    download("decision", len(reviews or ()), lambda: exports.reviews(workspace))


def _keys(session: Session, items: list[Item], start: int, locked: bool) -> None:
    """The browser repeats its presses until it hears that they are saved, so that a quick run of them loses none."""

    def pressed(event: dict[str, Any]) -> None:
        edits: dict[Fact, ReviewEdit] = {
            tuple(each["fact"]): {"decision": each["decision"]}
            for each in event["decisions"]
            if each["decision"] in (*rows.VERBS, None)
        }
        decisions.save(session, edits)
        st.session_state[SAVED] = event["stamp"]
        st.session_state[CURSOR] = tuple(event["at"] or ())

    # With a row of each neighbouring page, to which the keys can move.
    first = max(0, start - 1)
    near = [
        {"key": item.key, "fact": item.fact, "decision": item.decision, "shown": start <= index < start + SHOWN}
        for index, item in enumerate(items[first : start + SHOWN + 1], first)
    ]
    KEYS("keys", {"rows": near, "locked": locked, "saved": st.session_state.get(SAVED, 0)}, pressed=pressed)
