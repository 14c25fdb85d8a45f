"""The exact text that the cross-encoder reads for a triple."""

from typing import Literal

from kgcore.data.graph import Graph

Pair = tuple[str, str]
Style = Literal["paper", "short"]


def pair_for(graph: Graph, triple: tuple[int, int, int], style: Style, characters: int) -> Pair:
    """`paper` is section 2.3 of the text paper: the premise is both descriptions, the hypothesis the three names.

    `short` puts the claim first, where a retrieval model expects its query, and marks whose description is whose.
    """
    head, relation, tail = triple
    names = graph.entities.names[head], graph.relations.names[relation], graph.entities.names[tail]
    one, other = (graph.entities.descriptions[entity] for entity in (head, tail))
    about = share(one, other, characters)
    if style == "paper":
        return " ".join(about), " ".join(names)
    return ", ".join(names), f"{about[0]} | {about[1]}"


def share(one: str, other: str, characters: int) -> Pair:
    """Both cut evenly to that many characters in all. What a short one leaves goes to the other."""
    half = characters // 2
    return _cut(one, max(half, characters - len(other))), _cut(other, max(half, characters - len(one)))


def _cut(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return text[: length + 1].rpartition(" ")[0] or text[:length]
