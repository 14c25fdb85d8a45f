"""Relations that only restate a path of two others, found from samples so that the work is bounded."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from kgcore.data.graph import Graph, Ints, Mask, among

FEWEST_FACTS = 10
RELATIONS, FACTS, NEIGHBOURS, CANDIDATES, WALKS = 500, 30, 5000, 30, 200
AGREEMENT = 0.9


@dataclass(frozen=True)
class Join:
    """`relation` holds where directed relation `first` and then `second` lead, and hardly anywhere else."""

    relation: int
    first: int
    second: int


def find_joins(graph: Graph) -> list[Join]:
    """Looks at all splits, since holding facts out would hide a join, and at the largest `RELATIONS` relations."""
    if len(graph.relations) < 2:
        return []
    links, rng = _Links(graph), np.random.default_rng(0)
    sizes = np.diff(links.starts)[: len(graph.relations)]
    joins = []
    for relation in np.argsort(-sizes, kind="stable")[:RELATIONS].tolist():
        if sizes[relation] < FEWEST_FACTS:
            break
        for first, second in _covering_paths(links, relation, rng):
            heads, tails = links.walk(first, second, rng)
            if len(heads) and links.hold(heads, relation, tails).mean() >= AGREEMENT:
                joins.append(Join(relation, first, second))
                break
    return joins


class _Links:
    """Directed facts as sorted numbers, once by relation and once by pair of entities."""

    def __init__(self, graph: Graph) -> None:
        self.entities, self.relations = len(graph.entities), 2 * len(graph.relations)
        facts = graph.directed(np.concatenate([graph.train, graph.valid, graph.test]))
        self.by_relation = np.sort((facts[:, 1] * self.entities + facts[:, 0]) * self.entities + facts[:, 2])
        self.by_pair = np.sort((facts[:, 0] * self.entities + facts[:, 2]) * self.relations + facts[:, 1])
        self.starts = np.searchsorted(self.by_relation, np.arange(self.relations + 1) * self.entities**2)

    def sample(self, relation: int, count: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        keys = self.by_relation[self.starts[relation] : self.starts[relation + 1]]
        keys = rng.choice(keys, min(count, len(keys)), replace=False)
        return keys // self.entities % self.entities, keys % self.entities

    def hold(self, heads: Ints, relation: int, tails: Ints) -> Mask:
        return among((relation * self.entities + heads) * self.entities + tails, self.by_relation)

    def walk(self, first: int, second: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """The ends of random two-step paths, leaving out those that return to their start."""
        heads, middles = self.sample(first, WALKS, rng)
        low = (second * self.entities + middles) * self.entities
        start, end = np.searchsorted(self.by_relation, [low, low + self.entities])
        heads, start, end = heads[end > start], start[end > start], end[end > start]
        tails = self.by_relation[rng.integers(start, end)] % self.entities
        return heads[heads != tails], tails[heads != tails]

    def paths(self, head: int, tail: int) -> set[tuple[int, int]]:
        """Every pair of directed relations that leads from head to tail through a third entity."""
        span = self.entities * self.relations
        out, back = (
            self.by_pair[slice(*np.searchsorted(self.by_pair, [end * span, (end + 1) * span]))] for end in (head, tail)
        )
        few, many = sorted((out, back), key=len)
        middles = np.unique(few[:NEIGHBOURS] % span // self.relations)
        low = many[0] // span * span + middles * self.relations
        shared = np.searchsorted(many, low + self.relations) > np.searchsorted(many, low)
        middles = middles[shared & (middles != head) & (middles != tail)][:50]
        firsts, seconds = self._between(head, middles), self._between(middles, tail)
        return {(a, b) for into, onward in zip(firsts, seconds, strict=True) for a in into for b in onward}

    def _between(self, heads: Ints | int, tails: Ints | int) -> list[list[int]]:
        low = np.asarray((heads * self.entities + tails) * self.relations)
        bounds = np.searchsorted(self.by_pair, [low, low + self.relations]).T.tolist()
        return [(self.by_pair[start:end][:20] % self.relations).tolist() for start, end in bounds]


def _covering_paths(links: _Links, relation: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Paths of other relations that run beside nearly all sampled facts, those of the rarest relations first."""
    heads, tails = links.sample(relation, FACTS, rng)
    own, spare = {relation, relation + links.relations // 2}, round((1 - AGREEMENT) * len(heads))
    found: Counter[tuple[int, int]] = Counter()
    for seen, (head, tail) in enumerate(zip(heads.tolist(), tails.tolist(), strict=True), 1):
        found.update(path for path in links.paths(head, tail) if own.isdisjoint(path))
        if seen - max(found.values(), default=0) > spare:
            return []
    sizes = np.diff(links.starts)
    covering = [path for path, count in found.items() if len(heads) - count <= spare]
    return sorted(covering, key=lambda path: (-found[path], sizes[path[0]] + sizes[path[1]], path))[:CANDIDATES]
