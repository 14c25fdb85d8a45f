"""From a source to its inputs: each file, sheet or DataFrame, with the mapping that it is read by."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

lazy import pandas as pd

from kgcore.data.options import FACT_ROLES, ROLES, TRIPLE_FIELDS, ImportOptions, Role, TableMapping
from kgcore.data.readers import tables
from kgcore.data.readers.files import File, folder_files, member_of, members
from kgcore.data.readers.formats import BY_SUFFIX, Reader, reader_of
from kgcore.data.readers.grid import Grid
from kgcore.data.readers.layouts import UNNAMED, FileLayout, file_layout
from kgcore.data.readers.numbering import without_count
from kgcore.data.readers.roles import Candidate, guess_roles, one_reading
from kgcore.data.readers.workbooks import sheet_names
from kgcore.data.wording import quoted
from kgcore.errors import UserError
from kgcore.files import user_path


@dataclass(frozen=True, eq=False)
class Input:
    content: tables.FileOrFrame
    mapping: TableMapping
    by_look: bool = False
    """Nobody gave it its role, so it is passed over if it does not fit."""

    @classmethod
    def of(cls, mapping: TableMapping) -> Input:
        file = File.at(mapping.file)
        return cls(member_of(file, mapping.member) if mapping.member else file, mapping)

    @property
    def name(self) -> str:
        name = self.content.name if isinstance(self.content, File) else tables.FRAME
        return f'{name}, sheet "{self.mapping.sheet}"' if self.mapping.sheet else name

    @property
    def reader(self) -> Reader | None:
        return reader_of(self.content) if isinstance(self.content, File) else None

    @property
    def layout(self) -> FileLayout:
        return file_layout(self.content.stem, self.content.suffix) if isinstance(self.content, File) else UNNAMED

    def grid(self, notes: list[str]) -> Grid:
        grid = tables.read_grid(self.content, self.mapping, notes)
        return without_count(grid) if self.layout.numbered else grid


def files_at(path: Path) -> list[File]:
    """The files of a folder or an archive, or the one file."""
    if path.is_dir():
        return folder_files(path)
    file = File.at(path)
    return members(file) if _is_archive(file) else [file]


def locate(source: object, options: ImportOptions, notes: list[str]) -> tuple[str, list[Input]]:
    """The graph's name, and what to read: the source's own tables, then those that the options list."""
    name, inputs = "graph", []
    if isinstance(source, Mapping):
        if unknown := [str(role) for role in source if role not in ROLES]:
            raise UserError(f"Unknown role {quoted(unknown)}. The roles are {', '.join(ROLES)}.")
        inputs = [_in_role(value, role) for role, value in source.items()]
    elif isinstance(source, str | os.PathLike):
        path = user_path(source)
        name = path.resolve().name if path.is_dir() else File.at(path).stem
        inputs = _at_path(path, options, notes)
    elif source is not None:
        inputs = [_in_role(source, "triples")]
    inputs = [_with_fact_options(each, options) for each in inputs]
    inputs += map(Input.of, options.mapped)
    return name, [_with_defaults(each, encoding=options.encoding) for each in inputs]


def _is_archive(file: File) -> bool:
    return file.suffix in BY_SUFFIX and BY_SUFFIX[file.suffix].reader == "archive"


def _at_path(path: Path, options: ImportOptions, notes: list[str]) -> list[Input]:
    file = File.at(path)
    if path.is_dir() or _is_archive(file):
        where = str(path) if path.is_dir() else file.name
        candidates = one_reading(where, guess_roles(files_at(path), options), options, notes)
    else:
        candidates = _in_one_file(file, options, notes)
    return [Input(each.file, each.mapping(), each.by_look) for each in candidates]


def _in_one_file(file: File, options: ImportOptions, notes: list[str]) -> list[Candidate]:
    """A file that is given alone holds the facts, whatever it is called. Its other sheets may hold their text."""
    layout = file_layout(file.stem, file.suffix)
    if layout.numbered or layout.role in ("entity_numbers", "relation_numbers"):
        raise UserError(f"{file.name} is one of several files that number a graph's ids. Give their folder.")
    reader = reader_of(file)
    if reader == "workbook":
        sheets, remarks = sheet_names(file)
        if sheets and (unused := [sheet for sheet in remarks if sheet != options.sheet]):
            notes.append(f"{file.name}: sheets not used: {quoted(unused)}.")
    if reader in ("workbook", "json"):
        sheets_by_role = guess_roles([file], options, by_file_name=False)
        if len(sheets_by_role) > 1:
            return one_reading(file.name, sheets_by_role, options, notes)
    return [Candidate(file, role="triples")]


def _in_role(value: Any, role: Role) -> Input:
    if isinstance(value, str | os.PathLike):
        file = File.at(os.fspath(value))
        # --sheet speaks of the facts, so a workbook of text is read from its first table.
        sheets = sheet_names(file)[0] if role not in FACT_ROLES and reader_of(file) == "workbook" else []
        candidate = Candidate(file, sheets[0] if len(sheets) > 1 else None, file_layout(file.stem, file.suffix), role)
        return Input(file, candidate.mapping())
    if not isinstance(value, pd.DataFrame):
        raise UserError(f"Cannot load a {type(value).__name__}. Give a path or a pandas DataFrame.")
    return Input(value, TableMapping(file="", role=role))


def _with_fact_options(given: Input, options: ImportOptions) -> Input:
    """The layout options speak of the tables of facts."""
    if given.mapping.role not in FACT_ROLES:
        return given
    if options.columns and given.mapping.role != "links":
        columns = dict(zip(TRIPLE_FIELDS, options.columns, strict=True))
        given = replace(given, mapping=given.mapping.model_copy(update={"columns": columns}))
    sheet = options.sheet if given.reader == "workbook" else None
    return _with_defaults(given, separator=options.separator, header=options.header, sheet=sheet)


def _with_defaults(given: Input, **defaults: object) -> Input:
    unset = {key: value for key, value in defaults.items() if getattr(given.mapping, key) is None}
    return replace(given, mapping=given.mapping.model_copy(update=unset))
