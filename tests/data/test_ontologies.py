import pytest
from orchard import SENTENCES, edges, nodes, sentences
from pyoxigraph import RdfFormat, parse, serialize

from kgcore.data.load import load
from kgcore.data.options import ImportOptions
from kgcore.errors import UserError

PREFIXES = """@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""
TURTLE = PREFIXES + edges("", ":n{H} :{r} :n{T} .") + nodes("", ':n{E} rdfs:label "{e}" .')
SYNTAXES = {
    "g.nt": RdfFormat.N_TRIPLES,
    "g.nq": RdfFormat.N_QUADS,
    "g.trig": RdfFormat.TRIG,
    "g.n3": RdfFormat.N3,
    "g.rdf": RdfFormat.RDF_XML,
    "g.xml": RdfFormat.RDF_XML,
    "g.jsonld": RdfFormat.JSON_LD,
    "g.json": RdfFormat.JSON_LD,
}


@pytest.mark.parametrize("name", [*SYNTAXES, "turtle.owl"])
def test_every_syntax_gives_the_same_graph(name, write):
    content = serialize(parse(TURTLE, RdfFormat.TURTLE), format=SYNTAXES[name]) if name in SYNTAXES else TURTLE
    assert sentences(load(write(name, content))) == SENTENCES


def test_a_remote_context_is_not_fetched(write):
    with pytest.raises(UserError, match="remote @context"):
        load(write("g.jsonld", '{"@context": "context.jsonld", "@id": "a:a"}'))


def test_blank_nodes_belong_to_their_file(write, facts):
    write("g/one.nt", "<x:a> <x:r> _:b .\n")
    graph = load(write("g/two.nt", "<x:c> <x:r> _:b .\n").parent)
    assert facts(graph) == [("x:a", "x:r", "_:one.b"), ("x:c", "x:r", "_:two.b")]


def test_owl_axioms_give_the_facts_that_they_state_and_nothing_of_their_scaffolding(write):
    axioms = """
    <http://example.org/o> a owl:Ontology ; owl:imports <http://example.org/other> .
    :on a owl:ObjectProperty . :bud a owl:Class ; <http://purl.obolibrary.org/obo/IAO_0000115> "A young shoot." .
    :bud rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :on ; owl:someValuesFrom :twig ] ,
                         [ a owl:Restriction ; owl:onProperty :on ; owl:allValuesFrom :wood ] .
    :twig owl:equivalentClass [ owl:intersectionOf ( :stem [ owl:onProperty :on ; owl:hasValue :oak ] ) ] .
    :stem owl:equivalentClass [ owl:unionOf ( :twig :trunk ) ] .
    [] a owl:Axiom ; owl:annotatedSource :bud ; owl:annotatedTarget :twig .
    [] a owl:NegativePropertyAssertion ; owl:sourceIndividual :oak ; owl:assertionProperty :on ;
       owl:targetIndividual :bud .
    """
    graph = load(write("g.ttl", PREFIXES + axioms))
    assert sentences(graph) == [("bud", "on", "twig"), ("twig", "on", "oak"), ("twig", "sub class of", "stem")]
    assert graph.entities.descriptions[0] == "A young shoot."
    assert "g.ttl: kept 1 negative assertion as denied." in graph.notes


def test_a_wikidata_property_takes_the_label_of_its_entity(write):
    text = """@prefix wd: <http://www.wikidata.org/entity/> . @prefix wdt: <http://www.wikidata.org/prop/direct/> .
    wd:Q1 wdt:P7 wd:Q2 . wd:P7 rdfs:label "shades"@en ; <http://wikiba.se/ontology#directClaim> wdt:P7 ."""
    assert sentences(load(write("g.ttl", PREFIXES + text))) == [("q1", "shades", "q2")]


@pytest.mark.parametrize(
    ("language", "names", "said"),
    [
        (None, ["apple", "Birne"], 'Took "en", and 1 name in another'),
        ("DE", ["Apfel", "Birne"], 'Took "de". '),
        ("fr", ["pomme", "poire"], 'Took "fr". '),
    ],
)
def test_labels_come_in_one_language_as_far_as_they_can(language, names, said, write):
    text = """:a :r :b . :a rdfs:label "pomme"@fr, "Apfel"@de, "apple"@en-GB ; rdfs:comment "Obst"@de .
    :b rdfs:label "poire"@fr, "Birne"@de ."""
    graph = load(write("g.ttl", PREFIXES + text), ImportOptions(language=language))
    assert list(graph.entities.names) == names
    assert said in graph.notes[0]


OBO = r"""format-version: 1.4
[Term]
id: T:1
name: shoot
namespace: anatomy
[Term]
id: T:2

name: bud
def: "A \"young\" shoot." [REF:1]
synonym: "eye" EXACT []
is_a: T:1 {source="x"} ! shoot
relationship: on  T:1 ! shoot

[Term]
id: T:3
is_a: T:1
is_obsolete: true

[Typedef]
id: on
name: grows on
"""


def test_obo_terms_have_their_links_and_text(write):
    graph = load(write("g.obo", OBO))
    assert sentences(graph) == [("bud", "grows on", "shoot"), ("bud", "is a", "shoot")]
    assert list(graph.entities.descriptions) == ["", 'A "young" shoot.']
    assert list(graph.entities.types) == ["anatomy", ""]
    with pytest.raises(UserError, match='"stray words" is not of the form'):
        load(write("g.obo", OBO + "stray words\n"))
