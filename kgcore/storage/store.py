"""A workspace's folder. Objects are never changed, and one rename of the manifest makes a new state the present one."""

import hashlib
import json
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load, save

from kgcore.data.score_lists import ScoreLists
from kgcore.errors import UserError, first_problem
from kgcore.files import write_whole
from kgcore.signals.registry import declare
from kgcore.signals.signal import Arrays
from kgcore.storage.manifest import FORMAT, KIND, OBJECT_NAME, Manifest
from kgcore.storage.migrations import MIGRATIONS

OWN_NAMES = {"manifest.json", "objects", "work", "job", "presets.json", "reviews.json"}


class Damaged(UserError):
    """A file of a workspace is not as it was saved."""


def pack(arrays: Arrays) -> bytes:
    return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


@dataclass(frozen=True)
class Store:
    folder: Path

    @property
    def manifest_path(self) -> Path:
        return self.folder / "manifest.json"

    @property
    def work(self) -> Path:
        """What an unfinished build resumes from."""
        return self.folder / "work"

    def damaged(self, cause: str) -> Damaged:
        return Damaged(
            f"The workspace {self.folder} is damaged: {cause}. Restore it from a copy, or build it from its source "
            "with --overwrite, which trains the model again. Presets and review decisions stay."
        )

    def damage(self, manifest: Manifest, model: str) -> Damaged | None:
        """The first fault among a model's objects."""
        if (entry := manifest.models.get(model)) is None:
            return None
        shared = [manifest.shared[key] for key in entry.shared_keys() & manifest.shared.keys()]
        try:
            for name in [*re.findall(OBJECT_NAME, entry.model_dump_json()), *shared]:
                self.read(name)
        except Damaged as fault:
            return fault
        return None

    def manifest(self) -> Manifest:
        try:
            content = json.loads(self.manifest_path.read_bytes())
        except FileNotFoundError, NotADirectoryError:
            raise UserError(
                f"{self.folder} is not a workspace. Make one with: kgcore build SOURCE --out FOLDER"
            ) from None
        except OSError as error:
            raise UserError(f"Cannot read {self.manifest_path}: {error.strerror}.") from None
        except ValueError:
            if self._lock_path.exists() or any(self._objects()):
                raise self.damaged("manifest.json is not JSON") from None
            content = None
        if not isinstance(content, dict) or content.get("kind") != KIND:
            raise UserError(f"{self.folder} is not a workspace: its manifest.json belongs to another program.")
        if isinstance(content.get("format"), int) and content["format"] > FORMAT:
            raise UserError(
                f"{self.folder} has workspace format {content['format']}, and this release reads up to {FORMAT}. "
                "Upgrade Rerank Lab."
            )
        try:
            for version in range(content["format"], FORMAT):
                content = MIGRATIONS[version](content)
            manifest = Manifest.model_validate(content)
        except KeyError, TypeError, AttributeError:
            raise self.damaged("manifest.json is not laid out as its format says") from None
        except ValidationError as error:
            raise self.damaged(f"in manifest.json, {first_problem(error)}") from None
        for name in (name for entry in manifest.models.values() for name in entry.stored_signals()):
            # Where an installed signal has taken the name, the model opens without its own.
            with suppress(UserError):
                declare(name)
        return manifest

    def publish(self, manifest: Manifest) -> None:
        write_whole(self.manifest_path, manifest.model_dump_json(indent=1).encode() + b"\n")

    def read(self, name: str) -> bytes:
        try:
            content = (self.folder / "objects" / name).read_bytes()
        except OSError as error:
            if name not in self.manifest().model_dump_json():
                raise UserError(f"{self.folder} was built again after it was opened. Open it anew.") from None
            raise self.damaged(f"objects/{name} cannot be read ({error.strerror})") from None
        if not name.startswith(hashlib.sha256(content).hexdigest()[:24]):
            raise self.damaged(f"objects/{name} has changed since it was saved")
        return content

    def write(self, content: bytes, suffix: str) -> str:
        name = f"{hashlib.sha256(content).hexdigest()[:24]}.{suffix}"
        write_whole(self.folder / "objects" / name, content)
        return name

    def get(self, name: str) -> Arrays:
        try:
            arrays = load(self.read(name))
        except SafetensorError as error:
            raise self.damaged(f"objects/{name} holds no arrays ({error})") from None
        for array in arrays.values():
            array.setflags(write=False)
        return arrays

    def lists(self, name: str, entities: int) -> Arrays:
        """An object that holds `ScoreLists` over that many entities."""
        arrays = self.get(name)
        if not ScoreLists.are_sound(arrays, entities):
            raise self.damaged(f"the scores in objects/{name} do not belong to its graph")
        return arrays

    def put(self, arrays: Arrays) -> str:
        return self.write(pack(arrays), "safetensors")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the folder's one builder. The system frees the lock when a process dies."""
        if self.folder.is_file():
            raise UserError(f"{self.folder} is a file. Give --out a folder.")
        if self.folder.is_dir() and not self.manifest_path.exists():
            foreign = {path.name for path in self.folder.iterdir() if not path.name.startswith(".")}
            if foreign - (OWN_NAMES if self._lock_path.exists() else set()):
                raise UserError(
                    f"{self.folder} holds other files and is not a workspace. Give --out a new or empty folder."
                )
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._lock_path, timeout=1)
            lock.acquire()
        except Timeout:
            raise UserError(f"Another build is writing to {self.folder}. Wait for it to end, or cancel it.") from None
        except OSError as error:
            raise UserError(f"Cannot write to {self.folder}: {error.strerror}. Choose another folder.") from None
        try:
            yield
        finally:
            lock.release()

    @property
    def _lock_path(self) -> Path:
        return self.folder / ".lock"

    def sweep(self) -> None:
        """After a finished build: drop what the manifest no longer names."""
        named = self.manifest_path.read_text("utf-8")
        for path in self._objects():
            if path.name not in named:
                path.unlink()

    def _objects(self) -> Iterator[Path]:
        """The files of `objects/` that a build wrote, finished or not. Any others are the user's."""
        own = re.compile(rf"{OBJECT_NAME}|\.[0-9a-f]{{32}}\.partial")
        return (path for path in self.folder.glob("objects/*") if own.fullmatch(path.name))


class StoredArtifacts:
    """Published objects by key. During a build it also keeps new ones in a work folder, where a rerun finds them."""

    private = False

    def __init__(
        self, store: Store, published: dict[str, str], work: Path | None = None, may_download: bool = True
    ) -> None:
        self.may_download = may_download
        self.store = store
        self.names = dict(published)
        self.work = work
        self._loaded: dict[str, Arrays] = {}

    def get(self, key: str) -> Arrays | None:
        """During a build, one that is damaged counts as absent, and so is made again."""
        if key not in self._loaded:
            if self.work is None:
                if key not in self.names:
                    raise self.store.damaged(f"its manifest lacks the shared part {key}")
                self._loaded[key] = self.store.get(self.names[key])
            elif (path := self.work / f"{key}.safetensors").exists():
                self._loaded[key] = load(path.read_bytes())
            elif key in self.names:
                with suppress(Damaged):
                    self._loaded[key] = self.store.get(self.names[key])
        return self._loaded.get(key)

    def put(self, key: str, arrays: Arrays) -> None:
        assert self.work is not None
        write_whole(self.work / f"{key}.safetensors", pack(arrays))
        self._loaded[key] = arrays

    def checkpoint(self, key: str) -> Path | None:
        return None if self.work is None else self.work / f"{key}.checkpoint"

    def published(self, keys: Collection[str]) -> dict[str, str]:
        """The objects of these keys, with those that this build made moved out of its work folder."""
        for key in keys:
            if self.work is not None and (path := self.work / f"{key}.safetensors").exists():
                self.names[key] = self.store.write(path.read_bytes(), "safetensors")
        return {key: self.names[key] for key in sorted(keys)}

    def clear_work(self) -> None:
        if self.work is not None:
            shutil.rmtree(self.work, ignore_errors=True)
            with suppress(OSError):
                self.store.work.rmdir()
