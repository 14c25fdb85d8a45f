"""N-Triples and Turtle. Links between resources are facts; labels and comments are names and descriptions."""

import re
from array import array
from collections import Counter
from urllib.parse import unquote

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from kgcore.data.names import local_name
from kgcore.data.parts import Facts, Text
from kgcore.data.readers.grid import tidy
from kgcore.data.readers.sources import File
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError

RDFS, SKOS = "http://www.w3.org/2000/01/rdf-schema#", "http://www.w3.org/2004/02/skos/core#"
TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
SHARED = ("http://schema.org/", "https://schema.org/")
# In order of preference.
NAMES = (f"{RDFS}label", f"{SKOS}prefLabel", *(f"{base}name" for base in (*SHARED, "http://xmlns.com/foaf/0.1/")))
DESCRIPTIONS = (
    f"{RDFS}comment",
    f"{SKOS}definition",
    *(f"{base}description" for base in (*SHARED, "http://purl.org/dc/terms/")),
)
FIELDS = {iri: (field, rank) for field, iris in enumerate((NAMES, DESCRIPTIONS)) for rank, iri in enumerate(iris)}


def read_rdf(file: File, encoding: str | None, notes: list[str]) -> tuple[Facts, dict[str, Text]]:
    """The text is by IRI, for entities and relations alike. `rdf:type` is a fact and also gives the type."""
    position: dict[str, int] = {}
    codes = array("i")
    anonymous: dict[str, str] = {}
    best: dict[tuple[str, int], tuple[int, int, str]] = {}
    skipped: Counter[str] = Counter()
    offered = 0

    def id_of(node: NamedNode | BlankNode) -> str:
        if isinstance(node, NamedNode):
            return tidy(node.value)
        # The parser draws a random label for `[ ]`, and ids must be the same on every run.
        if re.fullmatch("[0-9a-f]{24,32}", node.value) and file.suffix == ".ttl":
            return anonymous.setdefault(node.value, f"_:{file.stem}-{len(anonymous) + 1}")
        return f"_:{node.value}"

    def offer(id_: str, field: int, choice: tuple[int, int, str]) -> None:
        best[id_, field] = min(choice, best.get((id_, field), choice))

    try:
        # N-Triples is a subset of Turtle.
        for quad in parse(file.text(encoding, notes), RdfFormat.TURTLE, base_iri="file:///", lenient=True):
            subject, predicate, value = quad.subject, tidy(quad.predicate.value), quad.object
            if not isinstance(subject, NamedNode | BlankNode):
                skipped[predicate] += 1
            elif isinstance(value, NamedNode | BlankNode):
                ids = id_of(subject), predicate, id_of(value)
                codes.extend([position.setdefault(id_, len(position)) for id_ in ids])
                if predicate == TYPE and isinstance(value, NamedNode):
                    offer(ids[0], 2, (ids[2].startswith("http://www.w3.org/"), 0, unquote(local_name(ids[2]))))
            elif isinstance(value, Literal) and predicate in FIELDS:
                field, rank = FIELDS[predicate]
                language = {"en": 0, "": 1}.get((value.language or "").lower().partition("-")[0], 2)
                offer(id_of(subject), field, (language, rank, tidy(value.value)))
                offered += 1
            else:
                skipped[predicate] += 1
    except SyntaxError as error:
        cause = re.sub(r"^Parser error [^:]*: ", "", error.msg).rstrip(".")
        raise UserError(f"{file.name}, line {error.lineno}: {cause}. Mend this statement.") from None
    if skipped:
        notes.append(
            f"{file.name}: left out {counted(skipped.total(), 'statement')} with a value in place of an entity: "
            f"{quoted([local_name(iri) for iri, _ in skipped.most_common()], 5)}."
        )
    if extra := offered - sum(field < 2 for _, field in best):
        notes.append(f"{file.name}: left out {counted(extra, 'further label')} or comments, preferring English.")
    texts = {id_: Text(*(best.get((id_, field), (0, 0, ""))[2] for field in range(3))) for id_, _ in best}
    return Facts(list(position), np.asarray(codes).reshape(-1, 3)), texts
