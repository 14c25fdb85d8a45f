"""What this server serves, and to whom. Open workspaces are shared by all visitors, who only read them."""

import os
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import streamlit as st
from threadpoolctl import threadpool_limits

from kgcore.errors import UserError
from kgcore.garbage import collect_less_often
from kgcore.storage import places
from kgcore.workspace.model import Model
from kgcore.workspace.workspace import Workspace
from pages.session import access

_OPENING = threading.Lock()


def read_only() -> bool:
    """Only the machine's own user may upload, train, download and save, and only while the app is not shared."""
    return access.is_shared() or not access.is_local()


def _started_on() -> Path:
    return places.locate(os.environ.get("KGCORE_WORKSPACE", places.DEMO))


def follow(folder: Path, new: Path | None) -> None:
    """After a workspace was renamed or deleted. An app that was started on it goes on with `new` or the demo."""
    if folder == _started_on() or folder == places.home() / os.environ.get("KGCORE_WORKSPACE", ""):
        os.environ["KGCORE_WORKSPACE"] = str(new or places.DEMO)


def workspaces() -> dict[str, Path]:
    """By name, with the one that the app was started on first. A link can name these and nothing else."""
    folder = _started_on()
    others = {places.DEMO: places.DEMO_FOLDER} if read_only() else places.listed()
    taken = folder.name in others and others[folder.name].resolve() != folder.resolve()
    return {f"{folder.name} (opened)" if taken else folder.name: folder} | others


@lru_cache(maxsize=3)
def _opened(folder: Path, revision: int) -> Workspace:
    return Workspace(folder, may_download=False)


def open_workspace(name: str) -> Workspace:
    return _published(workspaces()[name])


def _published(folder: Path) -> Workspace:
    """As last published: a build that goes on in the background shows at the next run."""
    manifest = folder / "manifest.json"
    with _OPENING:
        return _opened(folder, manifest.stat().st_mtime_ns if manifest.exists() else 0)


def preload() -> None:
    """Open the first workspace while the browser still loads. A fault will show when a page meets it."""
    collect_less_often()
    # A page's products are small, and BLAS's helper threads would spin on the cores that other visitors need.
    threadpool_limits(1, "blas")
    with suppress(UserError):
        _published(_started_on()).model().answering.reranker.roles.of_entity(0)


def model_key(model: Model) -> tuple[str, ...]:
    """For caches. Objects are named by their content, so this changes whenever the model does."""
    entry = model.entry
    return (
        str(model.artifacts.store.folder),
        model.name,
        model.method_name,
        entry.vectors,
        entry.results or "",
        entry.map or "",
        str(entry.final),
        # Some changes of facts or text leave every vector as it was.
        model.answering.graph.fingerprint if entry.final else "",
    )


BY_MODEL: dict[Any, Any] = {Model: model_key}


@st.cache_resource(max_entries=1, show_spinner=False)
def warm_up(_model: Model) -> None:
    """Get the signals ready for a new query while the visitor reads the first screen."""
    for signal in _model.answering.reranker.signals.values():
        timer = threading.Timer(1.5, signal.warm_up)
        timer.daemon = True
        timer.start()
