"""The choices that settle how files become a graph, and the mapping file that repeats an import."""

import codecs
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self, get_args

import pydantic
from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from kgcore.errors import UserError, first_problem
from kgcore.files import user_path, write_whole

FactRole = Literal["triples", "train", "valid", "test", "links", "denied"]
TextRole = Literal["entities", "relations"]
NumberingRole = Literal["entity_numbers", "relation_numbers"]
Role = Literal[FactRole, TextRole, NumberingRole]
FACT_ROLES, TEXT_ROLES, NUMBERING_ROLES, ROLES = map(get_args, (FactRole, TextRole, NumberingRole, Role))
TRAINING_ROLES: tuple[Role, ...] = ("triples", "train", "links")

# What a column can hold.
TripleField = Literal["head", "relation", "tail"]
BesideField = Literal[
    "head_name",
    "head_description",
    "head_type",
    "tail_name",
    "tail_description",
    "tail_type",
    "relation_name",
    "relation_description",
]
MarkField = Literal["negated", "truth"]
TextField = Literal["id", "name", "description", "type", "synonyms"]
Field = Literal[TripleField, BesideField, MarkField, TextField]
TRIPLE_FIELDS: tuple[Field, ...] = get_args(TripleField)
BESIDE_FIELDS: tuple[Field, ...] = get_args(BesideField)
MARK_FIELDS: tuple[Field, ...] = get_args(MarkField)
TEXT_FIELDS: tuple[Field, ...] = get_args(TextField)

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


class _Choices(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @classmethod
    def checked(cls, **values: Any) -> Self:
        """Build from what a user gave: a wrong value is a `UserError` that names its option."""
        try:
            return cls(**values)
        except ValidationError as error:
            problem = first_problem(error)
        is_option = problem.where and "." not in problem.where
        where = "--" + problem.where.replace("_", "-") if is_option else problem.where or "options"
        raise UserError(f"{where}: {problem.what}.")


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
        except LookupError, ValueError:
            raise ValueError(f'"{value}" is no known encoding; try utf-8, cp1252 or utf-16') from None
        return codecs.lookup(value).name if value else None


class RowFilter(_Choices):
    """Keep the rows whose `column` passes `op` against `value`. "in" and "not in" take several values."""

    column: str
    op: Literal["==", "!=", "in", "not in", "contains", "<", "<=", ">", ">="] = "=="
    value: str | tuple[str, ...]


class _FileOptions(TableOptions):
    """A prefix keeps ids apart where two tables number different things alike. A type labels a whole side."""

    file: str
    filters: tuple[RowFilter, ...] = ()
    skip_comments: bool = True
    head_prefix: str = ""
    tail_prefix: str = ""
    head_type: str = ""
    tail_type: str = ""


class TableMapping(_FileOptions):
    """How one file, sheet or `member` of an archive is read.

    `columns` go by name, or by number from 1. A field that is left out is found from the header, and "" means that no
    column holds it. `relation` names the one relation of a link table.
    """

    member: str | None = None
    role: Role = "triples"
    columns: dict[Field, str] = {}
    relation: str = ""
    id_prefix: str = ""

    @model_validator(mode="after")
    def _fields_fit_the_role(self) -> Self:
        fitting = fields_of(self.role)
        if other := [field for field in self.columns if field not in fitting]:
            raise ValueError(f'a table of {self.role} has no "{other[0]}" column; it has {", ".join(fitting)}')
        return self


class LinkTable(_FileOptions):
    """Short for a `TableMapping` whose rows are all facts of one relation."""

    head: str
    tail: str
    relation: str = pydantic.Field(min_length=1)

    def as_mapping(self) -> TableMapping:
        shared = self.model_dump(exclude={"head", "tail"})
        return TableMapping(role="links", columns={"head": self.head, "tail": self.tail}, **shared)


def fields_of(role: Role) -> tuple[Field, ...]:
    """What the columns of such a table can hold."""
    if role in NUMBERING_ROLES:
        return ("id",)
    if role in TEXT_ROLES:
        return TEXT_FIELDS
    fields = (*TRIPLE_FIELDS, *BESIDE_FIELDS, *MARK_FIELDS)
    return tuple(field for field in fields if role != "links" or not field.startswith("relation"))


class ImportOptions(TableOptions):
    """`holdout` is the share of facts for each of valid and test; None means a tenth, up to 20,000 facts.

    `ids_per_type` says whether one id under two types is two entities; None refuses such a source.
    """

    seed: int = pydantic.Field(default=0, ge=0, lt=2**63)
    target: str | None = None
    cold_start: Literal["head", "tail"] | None = None
    holdout: float | None = pydantic.Field(default=None, ge=0, lt=0.5)
    described_only: bool = False
    columns: tuple[str, str, str] | None = None
    language: str | None = None
    ids_per_type: bool | None = None
    tables: tuple[TableMapping, ...] = ()
    links: tuple[LinkTable, ...] = ()

    @property
    def mapped(self) -> list[TableMapping]:
        """The tables that the options list, beside those of the source."""
        return [*self.tables, *(link.as_mapping() for link in self.links)]

    @field_validator("language")
    @classmethod
    def _language_tag(cls, value: str | None) -> str | None:
        if value is not None and not re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8})*", value):
            raise ValueError("give a language's code, such as en, de, zh or pt-BR")
        return value and value.lower().replace("_", "-")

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
        if not self.source and not self.options.mapped:
            raise ValueError("a mapping needs a source, tables or link tables")
        return self


def save_mapping(mapping: ImportMapping, path: str | Path, overwrite: bool = False) -> Path:
    """Write a mapping with paths relative to its own folder, so that the folder can move."""
    folder = Path(path).resolve().parent
    moved = _with_paths(mapping, lambda file: Path(os.path.relpath(Path(file).resolve(), folder)).as_posix(), Path())
    return write_whole(path, moved.model_dump_json(indent=2, exclude_none=True).encode() + b"\n", overwrite)


def load_mapping(path: str | Path) -> ImportMapping:
    """Read a mapping; its paths come back absolute."""
    path = user_path(path)
    try:
        mapping = ImportMapping.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError as error:
        raise UserError(
            f"{path.name} is not an import mapping ({first_problem(error)}). "
            "Mend it, or give the facts as TSV, CSV, xlsx, Parquet, JSON, RDF or OBO."
        ) from None
    folder = path.resolve().parent
    return _with_paths(mapping, lambda file: str(folder / file), folder)


def _with_paths(mapping: ImportMapping, change: Callable[[str], str], folder: Path) -> ImportMapping:
    source = mapping.source
    if isinstance(source, dict):
        source = {role: change(file) for role, file in source.items()}
    elif source and (folder / source).exists():  # otherwise a name, such as a benchmark's
        source = change(source)
    moved = {
        key: tuple(table.model_copy(update={"file": change(table.file)}) for table in getattr(mapping.options, key))
        for key in ("tables", "links")
    }
    return mapping.model_copy(update={"source": source, "options": mapping.options.model_copy(update=moved)})
