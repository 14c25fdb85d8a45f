"""What this server serves, and to whom. Open workspaces are shared by all visitors, who only read them."""

import os
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st
from threadpoolctl import threadpool_limits

from kgcore.errors import UserError
from kgcore.storage import places
from kgcore.workspace.model import Model
from kgcore.workspace.workspace import Workspace

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_OPENING = threading.Lock()


def read_only() -> bool:
    """Whether others can reach the app. It follows the address itself, so that no way of starting it can forget."""
    return st.get_option("server.address") not in LOOPBACK


def workspaces() -> dict[str, Path]:
    """By name, with the one that the app was started on first. A link can name these and nothing else."""
    started = os.environ.get("KGCORE_WORKSPACE", places.DEMO)
    others = {places.DEMO: places.DEMO_FOLDER} if read_only() else places.listed()
    if started == places.DEMO:
        return others
    folder = Path(started)
    taken = folder.name in others and others[folder.name].resolve() != folder.resolve()
    return {f"{folder.name} (opened)" if taken else folder.name: folder} | others


@lru_cache(maxsize=3)
def _opened(folder: Path, revision: int) -> Workspace:
    return Workspace(folder, may_download=False)


def open_workspace(name: str) -> Workspace:
    """As last published: a build that goes on in the background shows at the next run."""
    folder = workspaces()[name]
    manifest = folder / "manifest.json"
    with _OPENING:
        return _opened(folder, manifest.stat().st_mtime_ns if manifest.exists() else 0)


def preload() -> None:
    """Open the first workspace while the browser still loads. A fault will show when a page meets it."""
    # A page's products are small, and BLAS's helper threads would spin on the cores that other visitors need.
    threadpool_limits(1, "blas")
    with suppress(UserError):
        open_workspace(next(iter(workspaces()))).model().discovery.suitability(np.zeros(1, np.int64))


def model_key(model: Model) -> tuple[str, ...]:
    """For caches. Objects are named by their content, so this changes whenever the model does."""
    entry = model.entry
    return str(model.artifacts.store.folder), model.name, entry.vectors, entry.results or "", entry.map or ""


BY_MODEL: dict[Any, Any] = {Model: model_key}


@st.cache_resource(max_entries=1, show_spinner=False)
def warm_up(_model: Model) -> None:
    """Get the signals ready for a new query while the visitor reads the first screen."""
    for signal in _model.reranker.signals.values():
        timer = threading.Timer(1.5, signal.warm_up)
        timer.daemon = True
        timer.start()
