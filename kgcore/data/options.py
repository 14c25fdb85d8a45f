"""The choices that settle how files become a graph, and the mapping file that repeats an import."""

import codecs
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from kgcore.errors import UserError
from kgcore.files import write_whole

Role = Literal["triples", "train", "valid", "test", "entities", "relations"]
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


class _Choices(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @classmethod
    def checked(cls, **values: Any) -> Self:
        """Build from what a user gave: a wrong value is a `UserError` that names its option."""
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            path = [str(part) for part in first["loc"]]
            where = "--" + path[0].replace("_", "-") if len(path) == 1 else ".".join(path) or "options"
            raise UserError(f"{where}: {first['msg'].removeprefix('Value error, ')}.") from None


class TableOptions(_Choices):
    """How one table is laid out. None leaves a choice to the file's own look."""

    separator: str | None = None
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None

    @field_validator("separator")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        value = value and SEPARATOR_NAMES.get(value.lower(), value)
        if value is not None and (len(value) != 1 or not value.isascii() or value in '"\r\n\0'):
            raise ValueError("give one character, or tab, comma, semicolon, pipe or space")
        return value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            "a".encode(value or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f'"{value}" is no known encoding; try utf-8, cp1252 or utf-16') from None
        return codecs.lookup(value).name if value else None


class RowFilter(_Choices):
    """Keep the rows whose `column` passes `op` against `value`. "in" and "not in" take several values."""

    column: str
    op: Literal["==", "!=", "in", "not in", "contains", "<", "<=", ">", ">="] = "=="
    value: str | tuple[str, ...]


class LinkTable(TableOptions):
    """A table whose rows are all facts of one relation. Columns go by name, or by number from 1.

    A prefix keeps ids apart where two tables number different things alike, and a type labels that side's entities.
    """

    file: str
    head: str
    tail: str
    relation: str = Field(min_length=1)
    filters: tuple[RowFilter, ...] = ()
    skip_comments: bool = True
    head_prefix: str = ""
    tail_prefix: str = ""
    head_type: str = ""
    tail_type: str = ""


class ImportOptions(TableOptions):
    """`holdout` is the share of facts for each of valid and test; None means a tenth, up to 20,000 facts."""

    seed: int = Field(default=0, ge=0, lt=2**63)
    target: str | None = None
    cold_start: Literal["head", "tail"] | None = None
    holdout: float | None = Field(default=None, ge=0, lt=0.5)
    described_only: bool = False
    columns: tuple[str, str, str] | None = None
    links: tuple[LinkTable, ...] = ()

    @field_validator("columns", mode="before")
    @classmethod
    def _three_columns(cls, value: Any) -> Any:
        parts = [part.strip() for part in value.split(",")] if isinstance(value, str) else value
        if isinstance(parts, list | tuple) and len(parts) != 3:
            raise ValueError("give three names or numbers, as in --columns HEAD,RELATION,TAIL")
        return parts


class ImportMapping(_Choices):
    """A whole import: one `source` or a file for each role, with its options."""

    version: Literal[1] = 1
    source: str | dict[Role, str] | None = None
    options: ImportOptions = ImportOptions()

    @model_validator(mode="after")
    def _names_a_file(self) -> Self:
        if not self.source and not self.options.links:
            raise ValueError("a mapping needs a source or link tables")
        return self


def save_mapping(mapping: ImportMapping, path: str | Path, overwrite: bool = False) -> Path:
    """Write a mapping with paths relative to its own folder, so that the folder can move."""
    folder = Path(path).resolve().parent
    moved = _with_paths(mapping, lambda file: Path(os.path.relpath(Path(file).resolve(), folder)).as_posix(), Path())
    return write_whole(path, moved.model_dump_json(indent=2, exclude_none=True).encode() + b"\n", overwrite)


def load_mapping(path: str | Path) -> ImportMapping:
    """Read a mapping; its paths come back absolute."""
    path = Path(path)
    try:
        mapping = ImportMapping.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "top level"
        raise UserError(
            f"{path.name} is not an import mapping ({where}: {first['msg']}). "
            "Mend it, or give the facts as TSV, CSV, xlsx, Parquet or RDF."
        ) from None
    folder = path.resolve().parent
    return _with_paths(mapping, lambda file: str(folder / file), folder)


def _with_paths(mapping: ImportMapping, change: Callable[[str], str], folder: Path) -> ImportMapping:
    source = mapping.source
    if isinstance(source, dict):
        source = {role: change(file) for role, file in source.items()}
    elif source and (folder / source).exists():  # otherwise a name, such as a benchmark's
        source = change(source)
    links = tuple(link.model_copy(update={"file": change(link.file)}) for link in mapping.options.links)
    return mapping.model_copy(update={"source": source, "options": mapping.options.model_copy(update={"links": links})})
