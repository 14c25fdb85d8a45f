"""Which reader each file of a source goes to."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kgcore.data.benchmarks import BENCHMARKS
from kgcore.data.options import ImportOptions
from kgcore.data.parts import ENDS, MIDDLE, Parts, Text, fill
from kgcore.data.readers.links import read_links
from kgcore.data.readers.openke import read_openke
from kgcore.data.readers.sources import ARCHIVES, OPENKE, RDF, ROLES, File, by_role, folder_files, members
from kgcore.data.readers.tables import Table
from kgcore.data.readers.texts import read_kg_bert, read_texts
from kgcore.data.readers.triples import read_triples
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError
from kgcore.progress import Progress, Step

SPLIT_OF = {"triples": "train", "train": "train", "valid": "valid", "test": "test"}
# In order of preference, where several files give text for one id.
TEXT_ROLES = ("entities", "entity2textlong", "entity2text", "relations", "relation2text")


def gather(source: object, options: ImportOptions, progress: Progress) -> Parts:
    parts = Parts("graph")
    tables = _locate(source, parts)
    if not options.links and not tables.keys() & {"triples", "train", "train2id"}:
        raise UserError("There are no facts to load. Give a triples or train table, or link tables.")
    if "train2id" in tables:
        read_openke({role: file for role, file in tables.items() if isinstance(file, File)}, options.encoding, parts)
    inline: dict[str, dict[str, Text]] = {}
    for role in (role for role in SPLIT_OF if role in tables):
        table = tables[role]
        progress(Step(f"Reading {_name(table)}"))
        if isinstance(table, File) and table.suffix in RDF:
            from kgcore.data.readers.rdf import read_rdf

            facts, inline[role] = read_rdf(table, options.encoding, parts.notes)
        else:
            # In a small held-out table any row may stand apart, so only the training facts can raise that doubt.
            facts = read_triples(table, options, parts.notes, doubt=SPLIT_OF[role] == "train")
        if not len(facts.codes) and SPLIT_OF[role] == "train":
            raise UserError(f"{_name(table)} holds no facts. Give rows of head, relation and tail.")
        parts.add(SPLIT_OF[role], facts)
    for link in options.links:
        progress(Step(f"Reading {Path(link.file).name}"))
        read_links(link.model_copy(update={"encoding": link.encoding or options.encoding}), parts)
    _add_text_files(tables, options.encoding, parts)
    for role, texts in inline.items():
        # Text in the test file must not reach anything that is learned.
        learned = parts.ids(slice(3), ["train", "valid"]) if role == "test" else set()
        for known in (parts.entities, parts.relations):
            fill(known, {id_: text for id_, text in texts.items() if id_ not in learned})
    return parts


def _locate(source: object, parts: Parts) -> dict[str, Table]:
    """The tables by role. Names `parts` after the source."""
    if source is None:
        return {}
    if isinstance(source, Mapping):
        if unknown := [str(role) for role in source if role not in ROLES]:
            raise UserError(f"Unknown role {quoted(unknown)}. The roles are {', '.join(ROLES)}.")
        return {role: _table(value) for role, value in source.items()}
    if not isinstance(source, str | os.PathLike):
        return {"triples": _table(source)}
    path = Path(source).expanduser()
    if not str(source) or not os.path.exists(path):  # noqa: PTH110 (it never raises, even for a name too long)
        raise UserError(f'There is no file or folder "{source}". Give a path, or one of demo, {", ".join(BENCHMARKS)}.')
    if path.is_dir():
        parts.name = path.resolve().name
        return dict(by_role(str(path), folder_files(path), parts.notes))
    file = File.at(path)
    parts.name = file.stem
    if file.stem.lower() in OPENKE:
        raise UserError(f"{file.name} is one of OpenKE's id files, which are read together. Give their folder.")
    return dict(by_role(file.name, members(file), parts.notes)) if file.suffix in ARCHIVES else {"triples": file}


def _table(value: Any) -> Table:
    if isinstance(value, str | os.PathLike):
        return File.at(os.fspath(value))
    import pandas as pd

    if not isinstance(value, pd.DataFrame):
        raise UserError(f"Cannot load a {type(value).__name__}. Give a path or a pandas DataFrame.")
    return value


def _name(table: Table) -> str:
    return table.name if isinstance(table, File) else "The DataFrame"


def _add_text_files(tables: dict[str, Table], encoding: str | None, parts: Parts) -> None:
    # A table's own type column wins over the type that a link table gives to a whole side.
    from_links, parts.entities = parts.entities, {}
    for role in (role for role in TEXT_ROLES if role in tables):
        table = tables[role]
        if isinstance(table, File) and table.suffix in RDF:
            from kgcore.data.readers.rdf import read_rdf

            links, texts = read_rdf(table, encoding, parts.notes)
            if len(links.codes):
                parts.notes.append(f"{table.name} gives text only: left out its {counted(len(links.codes), 'link')}.")
        elif isinstance(table, File) and role not in ROLES:
            texts = read_kg_bert(table, encoding, parts.notes, long=role == "entity2textlong")
        else:
            texts = read_texts(table, encoding, parts.notes)
        known, columns = (parts.entities, ENDS) if role.startswith("entit") else (parts.relations, MIDDLE)
        fill(known, texts)
        if unused := sorted(texts.keys() - parts.ids(columns)):
            ids = counted(len(unused), "id")
            parts.notes.append(f"{_name(table)}: left out {ids} that no fact names: {quoted(unused, 3)}.")
    fill(parts.entities, from_links)
