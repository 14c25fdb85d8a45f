"""Files, folders and archives as named bytes. Archives are read in memory, so no member is ever written to disk."""

import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from kgcore.data import limits
from kgcore.errors import UserError

TEXT = (".tsv", ".csv", ".txt", ".tab")
SHEETS = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq")
RDF = (".nt", ".ttl")
ARCHIVES = (".zip", ".tar", ".tgz")
FORMATS = "TSV, CSV, xlsx, Parquet, N-Triples or Turtle"
# Without a byte-order mark, UTF-16 cannot be told from binary data, nor one 8-bit code page from another.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]

ROLES = {
    "train": ("train", "training"),
    "valid": ("valid", "validation", "dev", "val"),
    "test": ("test", "testing"),
    "triples": ("triples", "facts", "edges"),
    "entities": ("entities", "nodes"),
    "relations": ("relations",),
}
OPENKE = ("entity2id", "relation2id", "train2id", "valid2id", "test2id")
KG_BERT = ("entity2text", "entity2textlong", "relation2text")


@dataclass(frozen=True)
class File:
    name: str
    raw: Callable[[], bytes]

    @classmethod
    def at(cls, path: str | Path) -> "File":
        return cls(Path(path).name, partial(_read, Path(path).expanduser()))

    @property
    def suffix(self) -> str:
        """In lower case, looking through `.gz`."""
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix

    @property
    def stem(self) -> str:
        return PurePosixPath(re.sub(r"(?i)\.gz$", "", self.name)).stem

    def content(self) -> bytes:
        data = self.raw()
        if not data.startswith(b"\x1f\x8b"):
            return data
        unpacked = io.BytesIO()
        with unpacking(self.name), gzip.open(io.BytesIO(data)) as stream:
            while block := stream.read(16 * limits.MAX_LINE_LENGTH):
                if len(block) > 4 * limits.MAX_LINE_LENGTH and b"\n" not in block and b"\r" not in block:
                    raise limits.long_line(self.name)
                unpacked.write(block)
                limits.check_size(self.name, unpacked.tell())
        return unpacked.getvalue()

    def text(self, encoding: str | None, notes: list[str]) -> str:
        """With `\\n` for every line end."""
        text = self._decode(encoding, notes).removeprefix("\ufeff")
        if text.count("\0", 0, 1000) > max(2, min(len(text), 1000) // 20):
            raise self._not_text()
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        limits.check_lines(self.name, text)
        return text

    def _decode(self, encoding: str | None, notes: list[str]) -> str:
        from charset_normalizer import from_bytes

        data = self.content()
        if encoding:
            try:
                return data.decode(encoding)
            except UnicodeError as error:
                line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
                raise UserError(f"{self.name}, line {line}: not {encoding} text. Pass another --encoding.") from None
        # Ids are not prose, so the library may not judge them by their looks: the first encoding that fits wins.
        match = from_bytes(
            data, steps=1, chunk_size=1, threshold=100, cp_isolation=ENCODINGS, preemptive_behaviour=False
        ).best()
        if match is None:
            raise self._not_text()
        if match.encoding == "cp1252":
            notes.append(f"{self.name} is not UTF-8 and was read as cp1252. If letters look wrong, pass --encoding.")
        return str(match)

    def _not_text(self) -> UserError:
        return UserError(
            f"{self.name} is not text in UTF-8, UTF-16 or cp1252. "
            f"Pass --encoding (such as utf-16-le or shift_jis), or save it as {FORMATS}."
        )


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError) as error:
        cause = str(error).partition("\n")[0].rstrip(".:")
        raise UserError(
            f"Cannot unpack {name}: {cause}. It may be cut off or locked: fetch or save it again."
        ) from None


def open_zip(name: str, data: bytes) -> zipfile.ZipFile:
    """The declared sizes can be trusted, since `zipfile` never reads past them."""
    with unpacking(name):
        archive = zipfile.ZipFile(io.BytesIO(data))
    limits.check_files(name, len(archive.infolist()))
    limits.check_size(name, sum(member.file_size for member in archive.infolist()))
    return archive


def members(archive: File) -> list[File]:
    """The regular files of a zip or tar archive. Links are not followed."""
    if archive.suffix == ".zip":
        packed = open_zip(archive.name, archive.content())

        def read(member: zipfile.ZipInfo) -> bytes:
            with unpacking(archive.name):
                return packed.read(member)

        return [File(member.filename, partial(read, member)) for member in packed.infolist() if not member.is_dir()]
    files, size = [], 0
    with unpacking(archive.name), tarfile.open(fileobj=io.BytesIO(archive.raw())) as tar:
        for count, member in enumerate(tar, 1):
            size += member.size
            limits.check_files(archive.name, count)
            limits.check_size(archive.name, size)
            if member.isfile() and (stream := tar.extractfile(member)):
                files.append(File(member.name.removeprefix("./"), partial(bytes, stream.read())))
    return files


def folder_files(folder: Path) -> list[File]:
    """Its own files or, where it only wraps another folder, that one's."""
    try:
        paths = sorted(path for path in folder.iterdir() if not _hidden(path.name))
    except OSError as error:
        raise UserError(f"Cannot read {folder}: {error.strerror}.") from None
    if len(paths) == 1 and paths[0].is_dir() and not paths[0].is_symlink():
        return folder_files(paths[0])
    return [File.at(path) for path in paths if path.is_file()]


def by_role(where: str, files: list[File], notes: list[str]) -> dict[str, File]:
    """Each file under the role that its name gives it, or under its OpenKE or KG-BERT name."""
    files = [file for file in files if not any(map(_hidden, PurePosixPath(file.name).parts))]
    readable = [file for file in files if file.suffix in (*TEXT, *SHEETS, *PARQUET, *RDF, "")]
    found: dict[str, File] = {}
    for role, names in (ROLES | {name: (name,) for name in OPENKE + KG_BERT}).items():
        named = [file for file in readable if file.stem.lower() in names]
        if not named and role in ("train", "valid", "test"):
            named = [file for file in readable if set(re.split(r"[\W_]+", file.stem.lower())) & set(names)]
        if len(named) > 1:
            raise UserError(f"{where} has more than one {role} file: {_listed(named)}. Keep one of them.")
        if named:
            found[role] = named[0]
    if "train" in found or "train2id" not in found:
        found = {role: file for role, file in found.items() if role not in OPENKE}
    if "train" in found or "train2id" in found:
        found.pop("triples", None)
    elif "triples" not in found:
        rest = [file for file in readable if file not in found.values() and file.suffix]
        rest = [file for file in rest if file.stem.lower() not in ("readme", "license", "licence")]
        if len(rest) != 1:
            raise UserError(
                f"{where} has no train or triples file (it holds {_listed(files) or 'no files'}). "
                f"Name the file of facts train or triples, or give it directly, as {FORMATS}."
            )
        found["triples"] = rest[0]
    if unused := [file for file in files if file not in found.values()]:
        notes.append(f"Not used from {where}: {_listed(unused)}.")
    return found


def _read(path: Path) -> bytes:
    try:
        limits.check_size(path.name, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _hidden(name: str) -> bool:
    """What macOS, Excel and editors leave beside a person's files."""
    return name != ".." and name.startswith((".", "~$", "__MACOSX"))


def _listed(files: list[File]) -> str:
    return ", ".join(file.name for file in files[:10]) + (f" and {len(files) - 10:,} more" if len(files) > 10 else "")
