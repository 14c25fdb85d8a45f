"""Readable names for ids that are paths, IRIs or identifiers. A text model reads them, and so do people."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from urllib.parse import unquote

IRI = re.compile(r"(https?|file)://\S+")
# ConceptNet's /c/en/small_boat/n and /r/UsedFor.
CONCEPT, CONCEPT_RELATION = re.compile(r"/c/[a-z-]+/([^/]+)(/.*)?"), re.compile(r"/r/(?:dbpedia/)?(\w+)")
# A prefixed name such as biolink:related_to, but not a code such as RO:0002212.
CURIE = re.compile(r"[A-Za-z][\w.]*:([A-Za-z]+(?:_[A-Za-z]+)*)")
# Hetionet's and DRKG's Gene::2157.
TYPED_ID = re.compile(r"([A-Za-z][\w ]*)::.+")


def local_name(iri: str) -> str:
    return re.split("[/#]", iri.rstrip("/#"))[-1]


def entity_name(id_: str) -> str:
    """The end of an IRI, or a ConceptNet path's term. Any other id is its own name."""
    if concept := CONCEPT.fullmatch(id_):
        return concept[1].replace("_", " ")
    return (unquote(local_name(id_)).replace("_", " ").strip() or id_) if IRI.fullmatch(id_) else id_


def types_in_ids(ids: Sequence[str]) -> list[str] | None:
    """Each id's type, if all of them start with one."""
    if not all(map(TYPED_ID.fullmatch, ids)):
        return None
    return [id_.partition("::")[0] for id_ in ids]


def relation_names(ids: Sequence[str], taken: Collection[str] = ()) -> list[str]:
    """For each id the shortest reading that is not `taken` and that no other id shares, or else the id."""
    readings = [_readings(id_) for id_ in ids]
    uses = Counter(name for names in readings for name in set(names))
    uses.update(taken)
    return [next((name for name in names if name and uses[name] == 1), names[-1]) for names in readings]


def _readings(id_: str) -> list[str]:
    """From short to long, ending with the id."""
    if IRI.fullmatch(id_):
        steps = [unquote(step) for step in re.split("[/#]+", id_.rstrip("/#"))[1:]]
        return [_words(steps[-1:]), _words(steps[-2:]), id_]
    if relation := CONCEPT_RELATION.fullmatch(id_):
        return [re.sub("(?<=[a-z])(?=[A-Z])|_", " ", relation[1]).lower(), id_]
    if curie := CURIE.fullmatch(id_):
        return [_words([curie[1]]), id_]
    if re.fullmatch(r"(/[^/\s]+){2,}", id_):
        # Freebase: /domain/type/property, and two such paths joined by a dot where a fact passes through a record.
        first, *rest = (path.strip("/").split("/") for path in id_.split("./"))
        ends, steps = [path[-1] for path in rest], [step for path in rest for step in path[-2:]]
        return [_words(first[-2:] + ends), _words(first[-2:] + steps), _words(re.split(r"\.?/", id_)), id_]
    if re.fullmatch(r"\w*_\w*|[a-z]{2,}([A-Z][a-z]+)+", id_):
        return [_words([id_]), id_]
    return [id_]


def _words(steps: list[str]) -> str:
    words = re.sub("(?<=[a-z]{2})[A-Z](?=[a-z])", lambda match: " " + match[0].lower(), " ".join(steps))
    found = words.replace("_", " ").split()
    return " ".join(word for word, before in zip(found, ["", *found], strict=False) if word != before)
