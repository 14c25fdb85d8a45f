"""Putting UMAP in the place of the PCA that a build publishes.

A machine's first UMAP spends minutes compiling, so that one is left to a process of its own.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from kgcore.building.background import spawn
from kgcore.errors import UserError
from kgcore.files import cache_folder
from kgcore.progress import Progress, Step, silent
from kgcore.signals.signal import Arrays
from kgcore.storage.manifest import ModelEntry
from kgcore.storage.store import Damaged, Store
from kgcore.workspace import maps
from kgcore.workspace.workspace import Workspace

# Each waits a second for the workspace's lock. A build that holds it for longer draws the map itself when it ends.
PUBLISHING_ATTEMPTS = 60
NICENESS = 10


def _awaits(store: Store, entry: ModelEntry) -> bool:
    """Another model's damaged map is no reason for this build to fail."""
    with suppress(Damaged):
        return entry.map is not None and maps.AWAITS_UMAP in store.get(entry.map)
    return False


def _awaiting(store: Store) -> list[str]:
    return [name for name, entry in store.manifest().models.items() if _awaits(store, entry)]


def _publish(store: Store, drawn_for: ModelEntry, arrays: Arrays) -> None:
    """To every model that still has those vectors and that map. Nothing is swept, since a reader may be open."""
    with store.writing():
        manifest = store.manifest()
        drawn = {
            name: entry.model_copy(update={"map": store.put(arrays)})
            for name, entry in manifest.models.items()
            if (entry.vectors, entry.map) == (drawn_for.vectors, drawn_for.map)
        }
        store.publish(manifest.model_copy(update={"models": manifest.models | drawn}))


def draw_umaps(store: Store, progress: Progress = silent) -> None:
    """The workspace stays unlocked while they are drawn."""
    for name in _awaiting(store):
        model = Workspace(store.folder).model(name)
        if not model.map().awaits_umap:
            continue
        progress(Step("Drawing the map"))
        arrays = maps.with_umap(model.map(), model.entry.seed)
        for _ in range(PUBLISHING_ATTEMPTS):
            if not store.manifest_path.exists():
                return
            with suppress(UserError):
                _publish(store, model.entry, arrays)
                break


def finish_maps(store: Store, progress: Progress, wait: bool = False) -> None:
    """Here and now if UMAP is compiled or the user would rather `wait`, and else in the background."""
    if not _awaiting(store):
        return
    if wait or maps.compiled_mark().exists():
        draw_umaps(store, progress)
    else:
        progress(Step("The map is a PCA for now. UMAP compiles in the background, once, and will take its place"))
        spawn(__name__, [store.folder])


def _in_background(folder: Path) -> None:
    """One at a time, so that several builds in a row compile once. The workspace may have gone meanwhile."""
    if sys.platform != "win32":
        os.nice(NICENESS)
    with FileLock(cache_folder() / "umap.lock"), suppress(UserError):
        draw_umaps(Store(folder))


if __name__ == "__main__":
    _in_background(Path(sys.argv[1]))
