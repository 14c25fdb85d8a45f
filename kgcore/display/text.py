"""Names and queries as they are shown."""

from kgcore.data.graph import Graph


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def query_title(graph: Graph, entity: int, relation: int, answer: str = "?") -> str:
    name = graph.entities.names[entity]
    head, tail = (name, answer) if graph.side(relation) == "tail" else (answer, name)
    return f"{head} → {graph.relations.names[graph.undirected(relation)]} → {tail}"
