"""Where downloads are kept, and how a file is written whole or not at all."""

import os
import uuid
from pathlib import Path

from kgcore.errors import UserError


def cache_folder() -> Path:
    """The user's cache folder for Rerank Lab, or `KGCORE_CACHE`. It may not exist yet."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("KGCORE_CACHE") or user_cache_path("rerank-lab", appauthor=False)).expanduser()


def write_whole(path: str | Path, data: bytes, overwrite: bool = False) -> Path:
    """Write beside `path` and rename, so that a full disk or a kill leaves what was there."""
    path = Path(path)
    if path.exists() and not overwrite:
        raise UserError(f"{path} already exists. Choose another name, or pass --overwrite.")
    partial = path.parent / f".{uuid.uuid4().hex}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Choose another place, or free some space.") from None
    return path
