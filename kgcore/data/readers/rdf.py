"""RDF in any syntax. Links between resources are facts; labels and comments are names and descriptions."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote

from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, RdfFormat, parse

from kgcore.data.names import local_name
from kgcore.data.options import ImportOptions
from kgcore.data.parts import Attributes, Contents, Facts
from kgcore.data.readers.captions import Captions, Kind
from kgcore.data.readers.files import File
from kgcore.data.readers.formats import format_of
from kgcore.data.readers.grid import tidy
from kgcore.data.readers.owl import RDFS, TYPE, Axioms, Triple
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError

SYNTAXES = {
    "N-Triples": RdfFormat.TURTLE,  # a subset, and files called .nt often use Turtle's prefixes
    "Turtle": RdfFormat.TURTLE,
    "N-Quads": RdfFormat.N_QUADS,
    "TriG": RdfFormat.TRIG,
    "N3": RdfFormat.N3,
    "RDF/XML": RdfFormat.RDF_XML,
    "JSON-LD": RdfFormat.JSON_LD,
}
SKOS, OBO = "http://www.w3.org/2004/02/skos/core#", "http://purl.obolibrary.org/obo/"
OBO_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
SCHEMA = ("http://schema.org/", "https://schema.org/")
# Each kind in order of preference.
CAPTIONS: dict[Kind, tuple[str, ...]] = {
    "name": (f"{RDFS}label", f"{SKOS}prefLabel", *(f"{base}name" for base in (*SCHEMA, "http://xmlns.com/foaf/0.1/"))),
    "description": (
        f"{OBO}IAO_0000115",
        f"{RDFS}comment",
        f"{SKOS}definition",
        *(f"{base}description" for base in (*SCHEMA, "http://purl.org/dc/terms/")),
        "http://dbpedia.org/ontology/abstract",
    ),
    "synonym": (
        f"{SKOS}altLabel",
        f"{OBO}IAO_0000118",
        *(f"{OBO_IN_OWL}has{scope}Synonym" for scope in ("Exact", "Narrow", "Broad", "Related")),
        *(f"{base}alternateName" for base in SCHEMA),
    ),
}
KINDS = {iri: (kind, rank) for kind, iris in CAPTIONS.items() for rank, iri in enumerate(iris)}
# Wikidata labels a property as entity/P31, and states its facts with prop/direct/P31.
DIRECT_CLAIM = re.compile(r"(.*/)prop/direct/(P\d+)")
# The parser draws a random label for a node that has none, and ids must be the same on every run.
DRAWN_LABEL = re.compile("[0-9a-f]{24,32}")


def read_rdf(file: File, scope: str, options: ImportOptions, notes: list[str]) -> Contents:
    """`scope` goes into the ids of blank nodes, which belong to their file. `rdf:type` also gives the type."""
    reader = _Reader(file.name, scope)
    facts = Facts.of(reader.facts(_quads(file, options.encoding)), file.name)
    denied = Facts.of(reader.axioms.denied(), file.name)
    if reader.values:
        predicates = quoted([local_name(iri) for iri, _ in reader.values.most_common()], 5)
        statements = counted(reader.values.total(), "statement")
        notes.append(f"{file.name}: left out {statements} with a value in place of an entity: {predicates}.")
    notes += reader.axioms.notes(file.name)

    text = reader.captions.choose(options.language, notes)
    for id_, classes in reader.classes.items():
        # RDF's own classes, such as rdfs:Resource, say the least.
        type_ = min(classes, key=lambda iri: (iri.startswith("http://www.w3.org/"), unquote(local_name(iri))))
        text[id_] = text.get(id_, Attributes())._replace(type=unquote(local_name(type_)))
    for word in facts.words:
        if (claim := DIRECT_CLAIM.fullmatch(word)) and (labelled := text.get(f"{claim[1]}entity/{claim[2]}")):
            text.setdefault(word, labelled)
    return Contents(facts, denied, entities=text, relations=text)


def _quads(file: File, encoding: str | None) -> Iterator[Quad]:
    # The text is decoded already, whatever an XML declaration says.
    text = re.sub(r"\A\s*<\?xml[^>]*\?>", lambda match: "\n" * match[0].count("\n"), file.text(encoding))
    syntax = SYNTAXES[format_of(file).name]
    try:
        for quad in parse(text, syntax, base_iri="file:///", lenient=True):
            # N3 quotes a statement in braces without asserting it.
            if syntax != RdfFormat.N3 or isinstance(quad.graph_name, DefaultGraph):
                yield quad
    except SyntaxError as error:
        cause = re.sub(r"^Parser error [^:]*: ", "", error.msg).rstrip(".")
        if "LoadDocumentCallback" in cause:
            raise UserError(f"{file.name} names a remote @context, which is not fetched. Paste it in.") from None
        line = f", line {error.lineno}" if error.lineno else ""
        raise UserError(f"{file.name}{line}: {cause}. Mend this statement.") from None


class _Reader:
    """Sorts statements into facts, text, and the parts of OWL's axioms."""

    def __init__(self, origin: str, scope: str) -> None:
        self.scope = scope
        self.captions = Captions(origin)
        self.axioms = Axioms()
        self.classes: dict[str, list[str]] = {}
        self.values: Counter[str] = Counter()
        self._unlabelled: dict[str, str] = {}

    def facts(self, quads: Iterator[Quad]) -> Iterator[Triple]:
        for subject, predicate, value in self.axioms.facts(self._links(quads)):
            if predicate == TYPE and not value.startswith("_:"):
                self.classes.setdefault(subject, []).append(value)
            yield subject, predicate, value

    def _links(self, quads: Iterator[Quad]) -> Iterator[Triple]:
        for quad in quads:
            subject, predicate, value = quad.subject, tidy(quad.predicate.value), quad.object
            if not isinstance(subject, NamedNode | BlankNode):
                self.values[predicate] += 1
            elif isinstance(value, NamedNode | BlankNode):
                yield self._id(subject), predicate, self._id(value)
            elif isinstance(value, Literal) and predicate in KINDS:
                kind, rank = KINDS[predicate]
                self.captions.add(self._id(subject), kind, value.value, value.language, rank)
            else:
                self.values[predicate] += 1

    def _id(self, node: NamedNode | BlankNode) -> str:
        if isinstance(node, NamedNode):
            return tidy(node.value)
        if DRAWN_LABEL.fullmatch(node.value):
            return self._unlabelled.setdefault(node.value, f"_:{self.scope}-{len(self._unlabelled) + 1}")
        return f"_:{self.scope}.{node.value}"
