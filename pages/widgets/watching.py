"""Following a background job on a page."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from kgcore.building.jobs import Job, Status, jobs_of
from pages.session import server
from pages.widgets import charts
from pages.widgets.text import say


def visible_jobs(folder: Path) -> list[Job]:
    return [] if server.read_only() else jobs_of(folder)


def watching(jobs: list[Job], show: Callable[[], None]) -> None:
    """Show something again twice a second while a job runs, and the whole page when one of them ends."""
    running = [job for job in jobs if job.status().active]

    @st.fragment(run_every=0.5 if running else None)
    def watched() -> None:
        show()
        if not all(job.status().active for job in running):
            st.rerun()

    watched()


def show_progress(status: Status, key: str) -> None:
    say(f"{status.stage}…", "quiet")
    st.progress(min(1.0, status.share or 0.0))
    if status.curve:
        epochs, values = zip(*status.curve, strict=True)
        charts.curves({"base": (epochs, values)}, f"curve.{key}", "epoch", "validation MRR", 170)
