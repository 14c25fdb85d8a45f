"""The list of workspaces, with a card for each build that is running or unfinished."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import streamlit as st

from kgcore.building.jobs import Job, Status, jobs_of, start_job
from kgcore.building.request import Request
from kgcore.errors import UserError
from kgcore.signals.registry import SIGNALS
from kgcore.storage.store import Store
from pages.sections.data.draft import Draft
from pages.sections.data.messages import tell
from pages.session import server
from pages.session.state import switch_workspace
from pages.widgets.text import say
from pages.widgets.watching import show_progress, visible_jobs, watching

ENDINGS = {"cancelled": "Cancelled.", "stopped": "The build stopped before its end.", "failed": "The build failed."}


def workspace_list() -> None:
    def listing() -> None:
        for name, folder in server.workspaces().items():
            _workspace(name, folder)

    watching([job for folder in server.workspaces().values() for job in visible_jobs(folder)], listing)


def show_started(draft: Draft, key: str) -> None:
    """Below the button that started a build, how it is going."""
    job = draft.started.get(key)
    if job is None or job not in jobs_of(job.workspace):
        return

    def offer(label: str) -> None:
        if st.button(label, key=f"open_started.{key}"):
            _open(next(listed for listed, folder in server.workspaces().items() if folder == job.workspace))

    def feedback() -> None:
        status, name = job.status(), job.workspace.name
        if status.active:
            say(f'Building "{name}". {status.stage}…', "info")
            st.progress(min(1.0, status.share or 0.0))
            if any(entry.pending for entry in Store(job.workspace).manifest().models.values()):
                offer("See the first answers")
        elif status.state == "done":
            say(f'"{name}" is ready.', "info")
            offer("Open it")
        else:
            say(f'The build of "{name}" did not finish. Its card in the list of workspaces says why.', "warning")

    watching([job], feedback)


def _open(name: str) -> None:
    switch_workspace(name)
    st.switch_page("pages/predict.py")


def _workspace(name: str, folder: Path) -> None:
    with st.container(border=True):
        try:
            models = Store(folder).manifest().models
        except UserError as error:
            say(name, "heading")
            return say(str(error), "error")
        with st.container(horizontal=True, vertical_alignment="center"):
            with st.container(gap=None):
                say(name, "heading")
                say(", ".join(models) or "No model yet.", "quiet")
            if st.button("Open", key=f"open.{name}", type="primary", disabled=not models):
                _open(name)
        statuses = {job: job.status() for job in visible_jobs(folder)}
        unfinished = {job: status for job, status in statuses.items() if status.state != "done"}
        for job, status in unfinished.items():
            _job_card(job, status, f"{name}.{job.folder.name}")
        if server.read_only():
            return None
        covered = {_model_of(job) for job in unfinished}
        lacking = {model: entry.lacks() for model, entry in models.items() if entry.lacks() and model not in covered}
        for model, lacks in lacking.items():
            _lacking_card(name, model, lacks)
        if statuses and not unfinished and not lacking:
            say("The build is finished.", "quiet")
    return None


def _lacking_card(name: str, model: str, lacks: list[str]) -> None:
    """A model that no job will finish: its build ran elsewhere, or went on without a download."""
    with st.container(border=True):
        say(model)
        tell(" ".join(lacks), "warning")
        if st.button("Resume", key=f"finish.{name}.{model}"):
            workspace = server.open_workspace(name)
            start_job(workspace.store.folder, workspace.graph, Request(name=model))
            st.rerun()


def _job_card(job: Job, status: Status, key: str) -> None:
    with st.container(border=True, key=f"job.{key}"):
        say(_described(job))
        if status.active:
            show_progress(status, key)
            st.button("Cancel", key=f"cancel.{key}", on_click=job.cancel)
            return
        tell(f"{ENDINGS[status.state]} {status.message} Resume carries on from what was saved.", "warning")
        actions: dict[str, Callable[[], None]] = {"Resume": job.resume}
        if status.can_skip:
            skipped = " and ".join(SIGNALS[name].title.lower() for name in status.can_skip)
            actions[f"Finish without {skipped}"] = lambda: job.resume_without(status.can_skip)
        with st.container(horizontal=True):
            for label, action in (actions | {"Discard": job.discard}).items():
                if st.button(label, key=f"{label}.{key}"):
                    action()
                    st.rerun()


def _model_of(job: Job) -> str | None:
    with suppress(UserError):
        return job.request().name or job.request().model
    return None


def _described(job: Job) -> str:
    try:
        request = job.request()
    except UserError as error:
        return str(error)
    names = filter(None, [*(request.signals or ()), request.as_signal])
    signals = [SIGNALS[name].title.lower() if name in SIGNALS else name for name in names]
    return ", ".join(filter(None, [_model_of(job), request.recipe and f"{request.recipe} recipe", *signals]))
