"""Small drawings of a few facts, as `web/sketch.js` takes them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from kgcore.data.graph import Graph
from kgcore.display.text import shortened
from kgcore.signals.explanation import Edge, Reason

REASONS = 5
LANE_PIXELS = 72
LEFT, MIDDLE, RIGHT = 0.09, 0.5, 0.91


class Place(NamedTuple):
    x: float
    """A share of the width."""
    lane: float


def _lines(edges: Iterable[Edge]) -> list[dict[str, Any]]:
    """Every link once, facts first. Further links between the same two entities bend aside."""
    drawn: Counter[frozenset[int]] = Counter()
    lines = []
    for edge in sorted(dict.fromkeys(edges), key=lambda edge: edge.relation is None):
        pair = frozenset((edge.head, edge.tail))
        if len(pair) == 2:
            kind = "suggested" if edge.relation is None else "fact"
            lines.append({"from": edge.head, "to": edge.tail, "label": edge.label, "kind": kind, "bend": drawn[pair]})
            drawn[pair] += 1
    return lines


def drawing(graph: Graph, places: dict[int, Place], edges: Iterable[Edge], main: Sequence[int]) -> dict[str, Any]:
    names = graph.entities.names
    nodes = {
        entity: {
            "x": place.x,
            "y": place.lane * LANE_PIXELS,
            "label": shortened(names[entity], 24),
            "title": names[entity],
            "main": entity in main,
        }
        for entity, place in places.items()
    }
    return {"nodes": nodes, "edges": _lines(edges)}


def _routes(reason: Reason, candidate: int) -> list[list[int]]:
    """The entities of each route, which ends with the link that reaches the candidate."""
    routes: list[list[int]] = [[]]
    for edge in reason.edges:
        routes[-1] += [edge.head, edge.tail]
        if candidate in (edge.head, edge.tail):
            routes.append([])
    return routes


def reasons_drawing(graph: Graph, query_entity: int, candidate: int, reasons: Sequence[Reason]) -> dict[str, Any]:
    """Each route from the query's entity to the candidate gets a lane, below and above in turn."""
    places = {query_entity: Place(LEFT, 0), candidate: Place(RIGHT, 0)}
    lane = 0
    for route in (route for reason in reasons for route in _routes(reason, candidate)):
        if between := [entity for entity in dict.fromkeys(route) if entity not in places]:
            lane = -lane if lane > 0 else 1 - lane
            spacing = (RIGHT - LEFT) / (len(between) + 1)
            places |= {entity: Place(LEFT + spacing * step, lane) for step, entity in enumerate(between, 1)}
    edges = [edge for reason in reasons for edge in reason.edges]
    return drawing(graph, places, edges, [query_entity, candidate])
