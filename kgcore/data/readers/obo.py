"""OBO ontologies. `is_a` and `relationship` lines are facts, and a term's name, definition and synonyms its text."""

import re
from collections.abc import Iterator
from typing import Any

from obonet.read import get_sections

from kgcore.data.parts import Attributes, Contents, Facts
from kgcore.data.readers.files import File
from kgcore.data.readers.grid import tidy
from kgcore.data.readers.texts import unescape
from kgcore.data.wording import counted
from kgcore.errors import UserError

QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
Stanza = dict[str, Any]


def read_obo(file: File, encoding: str | None, notes: list[str]) -> Contents:
    try:
        relations, terms, instances, _ = get_sections(_lines(file, encoding))
    except ValueError as error:
        line = str(error).rpartition("\n")[2]
        raise UserError(f'{file.name}: the line "{line[:80]}" is not of the form "tag: value". Mend it.') from None
    terms += instances
    if nameless := [stanza for stanza in terms + relations if not stanza.get("id")]:
        raise UserError(f'{file.name}: the stanza "{nameless[0].get("name", "")}" has no id. Give it one.')
    current = [term for term in terms if term.get("is_obsolete") != "true"]
    if obsolete := len(terms) - len(current):
        notes.append(f"{file.name}: left out {counted(obsolete, 'obsolete term')}.")
    return Contents(
        facts=Facts.of((fact for term in current for fact in _facts(file, term)), file.name),
        entities={tidy(term["id"]): _attributes(term) for term in current},
        relations={tidy(relation["id"]): _attributes(relation) for relation in relations},
    )


def _lines(file: File, encoding: str | None) -> Iterator[str]:
    """With a blank line before each stanza and nowhere else, since obonet takes every blank line for a stanza's end."""
    yield "format-version: 1.2"
    for line in filter(None, map(tidy, file.text(encoding).split("\n"))):
        if line.startswith("["):
            yield ""
        if not line.startswith("[") or line.startswith(("[Term]", "[Typedef]", "[Instance]")):
            yield line


def _facts(file: File, term: Stanza) -> Iterator[tuple[str, str, str]]:
    id_ = tidy(term["id"])
    for tag in ("is_a", "instance_of"):
        yield from ((id_, tag, parent) for parent in _values(term, tag))
    for relationship in _values(term, "relationship"):
        parts = relationship.split()
        if len(parts) < 2:
            raise UserError(f'{file.name}: the relationship "{relationship}" of {id_} needs a relation and a term.')
        yield id_, parts[0], parts[1]


def _attributes(stanza: Stanza) -> Attributes:
    def first(tag: str) -> str:
        return next(iter(_values(stanza, tag)), "")

    synonyms = tuple(map(_unquoted, _values(stanza, "synonym")))
    return Attributes(unescape(first("name")), _unquoted(first("def")), first("namespace"), synonyms)


def _values(stanza: Stanza, tag: str) -> list[str]:
    found = stanza.get(tag, [])
    return [value for value in ([found] if isinstance(found, str) else found) if value]


def _unquoted(value: str) -> str:
    """The text of `"text" [references]`. obonet cuts a value at " !", which may leave the quote open."""
    match = QUOTED.match(value)
    return unescape(match[1] if match else value.removeprefix('"'))
