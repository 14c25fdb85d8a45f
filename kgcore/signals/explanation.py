"""What a signal says of one candidate."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Edge:
    """A known fact of `relation`, or with `relation` None a link that text or vectors suggest."""

    head: int
    label: str
    tail: int
    relation: int | None = None


@dataclass(frozen=True)
class Reason:
    """One ground for a candidate, in a sentence, with the facts that it cites."""

    kind: str
    text: str
    edges: tuple[Edge, ...] = ()
    """In order from the query's entity to the candidate, one route after another."""
    effect: float = 0
    """How far the candidate's log-probability falls without this kind of evidence."""
    hits: int | None = None
    total: int | None = None
    marks: tuple[tuple[int, int], ...] = ()
    """Spans of `text` to highlight: the quoted words that the reason rests on."""


@dataclass(frozen=True)
class Explanation:
    summary: str = ""
    """A sentence on the candidate's value."""
    quote: tuple[str, ...] = ()
    """The text that the signal read."""
    reasons: tuple[Reason, ...] = ()
    """Strongest first."""
