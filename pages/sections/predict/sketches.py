"""A small drawing of an entity's neighbourhood."""

import numpy as np

from kgcore.data.graph import Graph
from kgcore.display.sketches import LEFT, MIDDLE, RIGHT, Place, drawing
from kgcore.signals.explanation import Edge
from pages.widgets.components import SKETCH

NEIGHBOURS = 10
NEIGHBOUR_SPACING = 0.6


def neighbourhood(graph: Graph, entity: int, query_entity: int) -> int:
    """Facts that lead to the entity on the left, and from it on the right. Returns how many there are in all."""
    facts = graph.train[(graph.train[:, ::2] == entity).any(1)]
    facts = facts[np.argsort(facts[:, 1], kind="stable")]
    # Facts with the query's entity come first, then one of each relation before any second.
    place_in_relation = np.arange(len(facts)) - facts[:, 1].searchsorted(facts[:, 1])
    unrelated = (facts[:, ::2] != query_entity).all(1)
    shown = facts[np.lexsort((place_in_relation, unrelated))[:NEIGHBOURS]].tolist()
    edges = [Edge(head, graph.relations.names[relation], tail, relation) for head, relation, tail in shown]
    places = {entity: Place(MIDDLE, 0)}
    for x, ends in ((LEFT, [edge.head for edge in edges]), (RIGHT, [edge.tail for edge in edges])):
        column = [end for end in dict.fromkeys(ends) if end not in places]
        centre = (len(column) - 1) / 2
        places |= {end: Place(x, NEIGHBOUR_SPACING * (index - centre)) for index, end in enumerate(column)}
    SKETCH("neighbourhood", drawing(graph, places, edges, [entity]))
    return len(facts)
