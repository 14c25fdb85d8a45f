"""Facts about a new entity, as a visitor pastes them."""

import csv

from kgcore.data.change import Fact
from kgcore.data.graph import Graph
from kgcore.data.lookup import resolve
from kgcore.data.wording import quoted
from kgcore.errors import UserError

ITSELF = "?"
LAYOUT = (
    f"One fact a line: head, relation, tail. Write {ITSELF} or its name for the new entity, or leave it out where it "
    "is the head. Tabs or arrows may stand for the commas."
)


def read_facts(text: str, graph: Graph, id_: str, name: str) -> list[Fact]:
    """By id, with `id_` for the new entity. The others may be given by name."""
    facts = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            if line.strip():
                facts.append(_fact(_cells(line), graph, id_, name))
        except UserError as error:
            raise UserError(f"Line {number}, {quoted([line.strip()])}: {error}") from None
    return facts


def _cells(line: str) -> list[str]:
    delimiter = next((mark for mark in "\t→" if mark in line.strip()), ",")
    return [cell.strip() for cell in next(csv.reader([line.strip()], delimiter=delimiter, skipinitialspace=True))]


def _fact(cells: list[str], graph: Graph, id_: str, name: str) -> Fact:
    if len(cells) not in (2, 3):
        raise UserError("A fact is a head, a relation and a tail. Put a name that holds a comma in double quotes.")
    head, relation, tail = cells if len(cells) == 3 else [ITSELF, *cells]
    # Beside a question mark, the new entity's name means its namesake in the graph.
    itself = ITSELF if ITSELF in (head, tail) or not name else name.casefold()
    if itself not in (head.casefold(), tail.casefold()):
        raise UserError(f"Neither end is the new entity. Write {ITSELF} or its name for it.")

    def end(word: str) -> str:
        return id_ if word.casefold() == itself else graph.entities.ids[resolve(graph.entities, word)]

    return end(head), graph.relations.ids[resolve(graph.relations, relation, "relation")], end(tail)
