"""OWL's axioms as facts. RDF spells them with blank nodes and declarations, which are no part of the graph."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from kgcore.data.wording import counted

Triple = tuple[str, str, str]
RDF, RDFS = "http://www.w3.org/1999/02/22-rdf-syntax-ns#", "http://www.w3.org/2000/01/rdf-schema#"
OWL, WIKIBASE = "http://www.w3.org/2002/07/owl#", "http://wikiba.se/ontology#"
TYPE, SUBCLASS = f"{RDF}type", f"{RDFS}subClassOf"
# What an IRI is declared to be in order to be used at all, and what only ties a file together.
DECLARATIONS = frozenset({f"{RDFS}Class", f"{RDF}Property"})
BOOKKEEPING = (WIKIBASE, f"{OWL}imports", f"{OWL}versionIRI")
# "Every wheel is part of some mill" gives a fact. "Only of mills" does not say that there is one.
FILLERS = (f"{OWL}someValuesFrom", f"{OWL}hasValue")
IMPLYING = (SUBCLASS, f"{OWL}equivalentClass", TYPE)


class Axioms:
    """Statements about blank nodes wait here until the end of the file shows which of them belong to an axiom."""

    def __init__(self) -> None:
        self._about: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._towards_blanks: list[Triple] = []
        self._restrictions = self._left_out = self._denied = 0

    def facts(self, links: Iterable[Triple]) -> Iterator[Triple]:
        for subject, predicate, value in links:
            if subject.startswith("_:"):
                self._about[subject].append((predicate, value))
            elif value.startswith("_:"):
                self._towards_blanks.append((subject, predicate, value))
            elif _is_declaration(predicate, value):
                self._left_out += 1
            else:
                yield subject, predicate, value
        scaffolding = self._scaffolding()
        for subject, predicate, value in self._towards_blanks:
            if value not in scaffolding:
                yield subject, predicate, value
                continue
            implied = list(self._implied(subject, predicate, value)) if predicate in IMPLYING else []
            self._restrictions += len(implied)
            self._left_out += not implied
            yield from implied
        for node in (node for node in self._about if node not in scaffolding):
            yield from ((node, predicate, value) for predicate, value in self._about[node] if value not in scaffolding)

    def denied(self) -> Iterator[Triple]:
        """The negative property assertions, once `facts` has run."""
        for statements in map(dict, self._about.values()):
            parts = [
                statements.get(OWL + part) for part in ("sourceIndividual", "assertionProperty", "targetIndividual")
            ]
            if parts[0] and parts[1] and parts[2]:
                self._denied += 1
                yield parts[0], parts[1], parts[2]

    def notes(self, origin: str) -> list[str]:
        said = {
            f"read {counted(self._restrictions, 'fact')} from OWL's restrictions and intersections": self._restrictions,
            f"kept {counted(self._denied, 'negative assertion')} as denied": self._denied,
            f"left out {counted(self._left_out, 'statement')} that only declare or constrain terms": self._left_out,
        }
        return [f"{origin}: {text}." for text, count in said.items() if count]

    def _scaffolding(self) -> set[str]:
        """The blank nodes that are parts of axioms: those described in OWL's words, and what hangs from them."""
        waiting = [node for node, statements in self._about.items() if any(map(_is_owl, statements))]
        waiting += [value for _, predicate, value in self._towards_blanks if _is_owl((predicate, value))]
        found = set()
        while waiting:
            if (node := waiting.pop()) not in found:
                found.add(node)
                waiting += [value for _, value in self._about.get(node, ()) if value.startswith("_:")]
        return found

    def _implied(self, subject: str, predicate: str, expression: str) -> Iterator[Triple]:
        """What follows for `subject` from being within a class expression: its restrictions and named conjuncts."""
        waiting, seen = [expression], {f"{RDF}nil"}
        while waiting:
            if (node := waiting.pop()) in seen:
                continue
            seen.add(node)
            if not node.startswith("_:"):
                yield subject, TYPE if predicate == TYPE else SUBCLASS, node
            statements = dict(self._about.get(node, ()))
            relation = statements.get(f"{OWL}onProperty", "_:")
            filler = next((statements[key] for key in FILLERS if key in statements), "_:")
            if not relation.startswith("_:") and not filler.startswith("_:"):
                yield subject, relation, filler
            parts = (f"{OWL}intersectionOf", f"{RDF}rest", f"{RDF}first")
            waiting += [statements[key] for key in parts if key in statements]


def _is_declaration(predicate: str, value: str) -> bool:
    declared = predicate == TYPE and (value in DECLARATIONS or value.startswith((OWL, WIKIBASE)))
    return declared or predicate.startswith(BOOKKEEPING)


def _is_owl(statement: tuple[str, str]) -> bool:
    """Whether only an axiom is described so. An individual without a name may be an `owl:Thing`, or `sameAs` one."""
    predicate, value = statement
    word = value if predicate == TYPE else predicate
    return word.startswith(OWL) and word.removeprefix(OWL) not in (
        "Thing",
        "NamedIndividual",
        "sameAs",
        "differentFrom",
    )
