"""Naming, renaming and deleting a workspace's folder."""

import re
from contextlib import suppress
from pathlib import Path

from kgcore.building.jobs import KEPT_UPLOAD
from kgcore.building.updates import UPDATE_FILES, check_changeable
from kgcore.data.options import load_mapping
from kgcore.errors import UserError
from kgcore.storage import places
from kgcore.storage.manifest import OBJECT_NAME
from kgcore.storage.store import Damaged, Store

PARTIAL = r"\.[0-9a-f]{32}\.partial"
JOB_FILE = "|".join(map(re.escape, (*UPDATE_FILES, "alive", "turn")))
# What builds, jobs and reviews write, from the workspace's folder. Any other file is the user's.
OWN_FILE = re.compile(
    rf"(manifest|presets|reviews)\.json|\.(notes\.)?lock|objects/{OBJECT_NAME}|job/([^/]+/)?({JOB_FILE})"
    rf"|work/[0-9a-f]+/[^/]+\.(safetensors|checkpoint)|{KEPT_UPLOAD}|(.+/)?{PARTIAL}"
)
OWN_FOLDER = re.compile(r"objects|job(/[^/]+)?|work(/[0-9a-f]+)?|source(/files)?")


def free_folder(parent: Path, name: str) -> Path:
    """Where a workspace of this name can go."""
    if not re.fullmatch(r"\w[\w .-]{0,79}", name) or name.endswith((".", " ")):
        raise UserError("Name the workspace with letters, digits, spaces, dots or dashes, at most 80.")
    if name.lower() == places.DEMO or (parent / name).exists():
        raise UserError(f'There is already a workspace or a folder called "{name}". Choose another name.')
    return parent / name


def rename(folder: Path, name: str) -> Path:
    """It stays in the folder that holds it. Returns its new place."""
    _check(folder)
    old = folder.absolute()
    new = free_folder(old.parent, name.strip())
    try:
        return old.rename(new)
    except OSError as error:
        raise UserError(f"Cannot rename {folder}: {error.strerror}. It is left as it is.") from None


def foreign_files(folder: Path) -> list[str]:
    """What deleting the workspace leaves in its folder."""
    own = set(_own_files(folder))
    return sorted(path.relative_to(folder).as_posix() for path in _files(folder) if path not in own)


def delete(folder: Path) -> None:
    """Its own files go, and the folder too if nothing else is in it."""
    _check(folder)
    manifest = Store(folder).manifest_path
    try:
        # The manifest goes last, so that a stop leaves a workspace that can be deleted again.
        for path in sorted(_own_files(folder), key=lambda path: path == manifest):
            path.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot delete {error.filename}: {error.strerror}.") from None
    own_folders = [path for path in folder.rglob("*") if OWN_FOLDER.fullmatch(path.relative_to(folder).as_posix())]
    for path in [*sorted(own_folders, reverse=True), folder]:
        with suppress(OSError):
            path.rmdir()


def _check(folder: Path) -> None:
    check_changeable(folder)
    store = Store(folder)
    with suppress(Damaged):
        store.manifest()
    # The lock only shows that no command is writing. Windows moves and deletes nothing while it is held.
    with store.writing():
        pass


def _files(folder: Path) -> list[Path]:
    """A link to another folder counts as one file, and is not followed."""
    return [path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]


def _own_files(folder: Path) -> list[Path]:
    copies = _copied_uploads(folder)
    return [
        path for path in _files(folder) if OWN_FILE.fullmatch(path.relative_to(folder).as_posix()) or path in copies
    ]


def _copied_uploads(folder: Path) -> set[Path]:
    """The app keeps the files that a workspace was uploaded as, with their mapping."""
    mapping = folder / "source" / "mapping.json"
    if folder.resolve().parent != places.home().resolve():
        return set()
    try:
        tables = load_mapping(mapping).options.tables
    except UserError:
        return set()
    return {mapping, *(mapping.parent / "files" / Path(table.file).name for table in tables)}
