"""Files, folders and archives as named streams. No member of an archive is ever written to disk."""

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from kgcore.data import limits
from kgcore.data.readers.decoding import decode
from kgcore.errors import UserError
from kgcore.files import user_path

# By their first bytes, since a browser may unpack a download and leave its name.
COMPRESSIONS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
COMPRESSED = re.compile(r"(?i)\.(gz|bz2|xz)$")
BLOCK = 2**22
# Up to this size a file is unpacked once. A larger one is measured first, so that a refusal takes no memory.
KEPT_BYTES = 2**27


@dataclass(frozen=True, eq=False)
class File:
    """`name` is for messages. `path` is where it lies, or the archive that holds it as `member`."""

    name: str
    path: Path
    raw: Callable[[], AbstractContextManager[IO[bytes]]]
    member: str | None = None

    @classmethod
    def at(cls, path: str | Path, name: str | None = None) -> File:
        found = user_path(path)
        if os.path.exists(found) and found.is_fifo():  # noqa: PTH110 (it never raises)
            piped = cache(found.read_bytes)  # a pipe, as of `<(zcat …)`, can be read only once
            return cls(name or found.name, found, lambda: io.BytesIO(piped()))
        return cls(name or found.name, found, partial(_open_path, found))

    @property
    def suffix(self) -> str:
        """In lower case, looking through a compression's."""
        return PurePosixPath(COMPRESSED.sub("", self.name)).suffix.lower()

    @property
    def stem(self) -> str:
        return PurePosixPath(COMPRESSED.sub("", self.name)).stem

    @contextmanager
    def stream(self) -> Iterator[IO[bytes]]:
        """Unpacked as it is read."""
        with unpacking(self.name), self.raw() as raw:
            yield _unpacked(raw)

    def start(self, size: int) -> bytes:
        with self.stream() as stream:
            return stream.read(size)

    def content(self) -> bytes:
        blocks, size = [], 0
        with unpacking(self.name), self.raw() as raw:
            stream = _unpacked(raw)
            while block := stream.read(BLOCK):
                size += len(block)
                limits.check_unpacked(self.name, size, packed=raw.tell())
                if size <= KEPT_BYTES:
                    blocks.append(block)
            if size <= KEPT_BYTES:
                return b"".join(blocks)
            blocks.clear()
            stream.seek(0)
            return stream.read(size)

    def text(self, encoding: str | None = None) -> str:
        """With `\\n` for every line end."""
        return decode(self.name, self.content(), encoding).replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError) as error:
        cause = str(error).partition("\n")[0].rstrip(".:")
        raise UserError(
            f"Cannot unpack {name}: {cause}. It may be cut off or locked: fetch or save it again."
        ) from None


def zip_entries(archive: File) -> list[zipfile.ZipInfo]:
    """The declared sizes can be trusted, since `zipfile` never reads past them."""
    with archive.stream() as stream:
        entries = zipfile.ZipFile(stream).infolist()
    limits.check_files(archive.name, len(entries))
    limits.check_unpacked(archive.name, sum(entry.file_size for entry in entries), archive.path.stat().st_size)
    return entries


def members(archive: File) -> list[File]:
    """The regular files of a zip or tar archive. Links are not followed."""
    files = _zip_members(archive) if archive.suffix == ".zip" else _tar_members(archive)
    return [file for file in files if not any(map(_hidden, PurePosixPath(file.name).parts))]


def member_of(archive: File, name: str) -> File:
    found = next((file for file in members(archive) if file.member == name), None)
    if found is None:
        raise UserError(f'{archive.name} holds no file "{name}". Check its spelling, and give its folders too.')
    return found


def folder_files(folder: Path) -> list[File]:
    """Its own files and the Parquet shards one level down or, where it only wraps another folder, that one's."""
    try:
        paths = sorted(path for path in folder.iterdir() if not _hidden(path.name))
        if len(paths) == 1 and paths[0].is_dir() and not paths[0].is_symlink():
            return folder_files(paths[0])
        shards = [shard for path in paths if path.is_dir() for shard in sorted(path.glob("[!.]*.parquet"))]
        return [File.at(path, path.relative_to(folder).as_posix()) for path in paths + shards if path.is_file()]
    except OSError as error:
        raise UserError(f"Cannot read {folder}: {error.strerror}.") from None


def _zip_members(archive: File) -> list[File]:
    @contextmanager
    def open_member(entry: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        with archive.stream() as stream, zipfile.ZipFile(stream).open(entry) as member:
            yield member

    entries = [entry for entry in zip_entries(archive) if not entry.is_dir()]
    return [File(entry.filename, archive.path, partial(open_member, entry), entry.filename) for entry in entries]


def _tar_members(archive: File) -> list[File]:
    @contextmanager
    def open_member(entry: tarfile.TarInfo) -> Iterator[Any]:
        with archive.stream() as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
            yield tar.extractfile(entry)

    files, size = [], 0
    with archive.stream() as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
        for count, entry in enumerate(tar, 1):
            size += entry.size
            limits.check_files(archive.name, count)
            limits.check_unpacked(archive.name, size, archive.path.stat().st_size)
            if entry.isfile():
                name = entry.name.removeprefix("./")
                files.append(File(name, archive.path, partial(open_member, entry), name))
    return files


def _unpacked(raw: IO[bytes]) -> IO[bytes]:
    start = raw.read(16)
    raw.seek(0)
    return next((opener(raw) for mark, opener in COMPRESSIONS.items() if re.match(mark, start)), raw)


def _open_path(path: Path) -> IO[bytes]:
    try:
        limits.check_size(path.name, path.stat().st_size)
        return path.open("rb")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _hidden(name: str) -> bool:
    """What macOS, Excel, Spark and editors leave beside a person's files."""
    return name != ".." and name.startswith((".", "~$", "__MACOSX", "_SUCCESS"))
