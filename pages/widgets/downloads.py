"""Fetching what a signal lacks. It runs beside the page, which goes on working if it stalls or fails."""

import threading
from collections.abc import Collection

import streamlit as st

from kgcore.errors import UserError
from kgcore.signals.signal import Signal
from kgcore.workspace.model import Model
from pages.session import server
from pages.widgets.layout import row
from pages.widgets.text import say

POLL_SECONDS = 2


class Download(threading.Thread):
    def __init__(self, signal: Signal) -> None:
        super().__init__(daemon=True)
        self.signal = signal
        self.failure = ""

    def run(self) -> None:
        try:
            self.signal.download()
        except UserError as error:
            self.failure = str(error)


@st.cache_resource(show_spinner=False)
def _downloads() -> dict[str, Download]:
    """The latest attempt at each thing, shared by all of the user's tabs."""
    return {}


def missing(model: Model, only: Collection[str] | None = None) -> dict[str, Signal]:
    """Of those signals or of all, by the name of what each must download."""
    signals = [signal for name, signal in model.reranker.signals.items() if only is None or name in only]
    return {what: signal for signal in signals if (what := signal.missing_download())}


def named_in(model: Model, message: str) -> list[str]:
    """The signals whose download a message asks for. One that is needed only elsewhere is not offered beside it."""
    return [name for name in model.reranker.signals if any(what in message for what in missing(model, [name]))]


def _start(what: str, signal: Signal) -> None:
    download = Download(signal)
    _downloads()[what] = download
    download.start()


@st.fragment(run_every=POLL_SECONDS)
def _follow(what: str) -> None:
    if not _downloads()[what].is_alive():
        st.rerun()
    say(f"Downloading {what}. The page goes on without it, and updates when it has come.", "quiet")


def offer_downloads(model: Model, only: Collection[str], place: str = "page") -> None:
    """`place` tells apart two offers on one page."""
    if server.read_only():
        return
    if lacking := missing(model, only):
        with row():
            for what, signal in lacking.items():
                _offer(what, signal, place)


def _offer(what: str, signal: Signal, place: str) -> None:
    attempt = _downloads().get(what)
    if attempt and attempt.is_alive():
        return _follow(what)
    st.button("Download it", key=f"download.{place}.{what}", on_click=_start, args=(what, signal))
    say(f"{signal.title}: {what}", "quiet")
    if attempt and attempt.failure:
        say(attempt.failure, "warning")
