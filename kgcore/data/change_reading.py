"""A change from any source that a graph can be loaded from, or from a table of entities alone."""

from dataclasses import replace
from pathlib import Path

from kgcore.data.change import Change
from kgcore.data.graph import Graph
from kgcore.data.load import DEFAULTS, Source, read_parts
from kgcore.data.options import ImportOptions
from kgcore.data.readers.files import File
from kgcore.data.readers.layouts import file_layout
from kgcore.errors import UserError
from kgcore.files import user_path
from kgcore.progress import Progress, silent

SPLIT_OPTIONS = {"seed", "target", "cold_start", "holdout", "described_only"}


def read_change(source: Source, options: ImportOptions = DEFAULTS, progress: Progress = silent) -> Change:
    """All of its facts as added, whatever their split, with its text and what it denies."""
    if idle := options.model_fields_set & SPLIT_OPTIONS:
        raise UserError(f"The option {min(idle)} has no effect on a change: it says how a graph is split.")
    if isinstance(source, str | Path) and user_path(source).is_file():
        file = File.at(source)
        source = {"entities": source} if file_layout(file.stem, file.suffix).role == "entities" else source
    parts = read_parts(source, options, progress)
    facts = [fact for tables in parts.facts.values() for table in tables for fact in table.triples()]
    entities = {id_: text for id_, text in parts.entities.items() if any(text)}
    used = {relation for _, relation, _ in facts}
    relations = {id_: text for id_, text in parts.relations.items() if id_ in used}
    denied = tuple(fact for table in parts.denied for fact in table.triples())
    return Change(added=tuple(facts), entities=entities, relations=relations, denied=denied)


def as_removal(change: Change) -> Change:
    return Change(removed=change.added)


def described_where_used(change: Change, graph: Graph) -> Change:
    """Without the text of entities that neither a fact nor the graph names, which a build would leave out too."""
    named = {end for head, _, tail in change.added for end in (head, tail)}
    kept = {id_: text for id_, text in change.entities.items() if id_ in named or id_ in graph.entities.position}
    return replace(change, entities=kept) if change.added else change
