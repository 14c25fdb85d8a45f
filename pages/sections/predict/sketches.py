"""Small drawings of a few facts: an entity's neighbourhood, and the grounds of a prediction."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kgcore.data.graph import Graph
from pages.widgets.components import SKETCH
from pages.widgets.text import shortened

if TYPE_CHECKING:
    from kgcore.signals.explanation import Reason

NEIGHBOURS = 10
LANE = 72


def _draw(
    key: str,
    graph: Graph,
    places: dict[int, tuple[float, float]],
    edges: Iterable[tuple[int, str, int, str]],
    main: Sequence[int],
) -> None:
    """`places` are (share of the width, lane). Edges between the same two entities share one line."""
    lines: dict[tuple[int, int], dict[str, Any]] = {}
    for head, label, tail, kind in edges:
        if head != tail:
            lines.setdefault(
                (min(head, tail), max(head, tail)), {"from": head, "to": tail, "label": label, "kind": kind}
            )
    top, names = min(lane for _, lane in places.values()), graph.entities.names
    nodes = {
        entity: {
            "x": x,
            "y": (lane - top) * LANE + 22,
            "label": shortened(names[entity], 24),
            "title": names[entity],
            "main": entity in main,
        }
        for entity, (x, lane) in places.items()
    }
    SKETCH(key, {"nodes": nodes, "edges": list(lines.values())})


def neighbourhood(graph: Graph, entity: int, asker: int) -> int:
    """Facts that lead to the entity on the left, and from it on the right. Returns how many there are in all."""
    facts = graph.train[(graph.train[:, 0] == entity) | (graph.train[:, 2] == entity)]
    # Facts with the query's entity come first, then one of each relation before any second.
    order = np.argsort(facts[:, 1], kind="stable")
    repeat = np.arange(len(facts)) - facts[order, 1].searchsorted(facts[order, 1])
    shown = facts[order[np.lexsort((repeat, (facts[order][:, ::2] != asker).all(1)))][:NEIGHBOURS]].tolist()
    places = {entity: (0.5, 0.0)}
    for x, others in ((0.1, [h for h, _, t in shown if t == entity]), (0.9, [t for h, _, t in shown if h == entity])):
        column = [other for other in dict.fromkeys(others) if other not in places]
        places |= {other: (x, 0.6 * (index - (len(column) - 1) / 2)) for index, other in enumerate(column)}
    _draw("neighbourhood", graph, places, [(h, graph.relations.names[r], t, "fact") for h, r, t in shown], [entity])
    return len(facts)


def grounds(graph: Graph, asker: int, candidate: int, reasons: Sequence["Reason"]) -> None:
    """Each reason gets a lane from the query's entity to the candidate."""
    places, lanes = {asker: (0.09, 0.0), candidate: (0.91, 0.0)}, iter([1, -1, 2, -2, 3, -3])
    edges = []
    for reason in reasons:
        chain = [asker]
        while following := [
            e
            for edge in reason.edges
            for e in (edge.head, edge.tail)
            if chain[-1] in (edge.head, edge.tail) and e not in chain
        ]:
            chain.append(following[0])
        if between := [entity for entity in chain if entity not in places]:
            lane = next(lanes)
            places |= {entity: (0.09 + 0.82 * (i + 1) / (len(between) + 1), lane) for i, entity in enumerate(between)}
        edges += [
            (edge.head, edge.label, edge.tail, "text" if edge.relation is None else "fact") for edge in reason.edges
        ]
    _draw("grounds", graph, places, edges, [asker, candidate])
