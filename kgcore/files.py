"""Where the user's files go, and how one is written whole or not at all."""

import os
import time
import uuid
from pathlib import Path

lazy from platformdirs import user_cache_path

from kgcore.errors import UserError

# Seconds between attempts to replace a file, about five in all.
PAUSES = tuple(0.01 * 2**attempt for attempt in range(9))


def cache_folder() -> Path:
    """The user's cache folder for Rerank Lab, or `KGCORE_CACHE`. It may not exist yet."""
    return Path(os.environ.get("KGCORE_CACHE") or user_cache_path("rerank-lab", appauthor=False)).expanduser()


def write_whole(path: str | Path, content: bytes, overwrite: bool = True) -> Path:
    """Write beside `path` and rename, so that a kill or a full disk leaves what was there before."""
    path = Path(path)
    if path.exists() and not overwrite:
        raise UserError(f"{path} already exists. Choose another name, or pass --overwrite.")
    partial = path.parent / f".{uuid.uuid4().hex}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            _replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror}. What was saved before is unchanged. "
            "Free some space or choose another place, then try again."
        ) from None
    return path


def _replace(new: Path, path: Path) -> None:
    """Windows refuses for as long as a reader, such as a page that follows a build, has the file open."""
    for pause in PAUSES:
        try:
            new.replace(path)
            return
        except PermissionError:
            time.sleep(pause)
    new.replace(path)


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. `Path.expanduser` raises for `~name` where there is no such user; this leaves it as typed."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
