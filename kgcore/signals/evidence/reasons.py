"""Why graph evidence favours a candidate: real paths and known facts, each shown only if the ranker leaned on it."""

import numpy as np

from kgcore.data.graph import Graph
from kgcore.signals.evidence import Evidence
from kgcore.signals.evidence.adjacency import TEXT_LINKS, Adjacency
from kgcore.signals.evidence.features import Features
from kgcore.signals.explanation import Edge, Reason
from kgcore.signals.scores import Query, QueryScores

# A kind of evidence counts as used when switching it off lowers the candidate's log-probability by this much.
USED = 0.1
MOST_ENDS = 50_000


def reasons(evidence: Evidence, scored: QueryScores, candidate: int) -> list[Reason]:
    """Strongest first, but those that cite facts before any that cannot."""
    query = scored.query
    (found,) = evidence.extractor.extract([query], [scored.base], 0, np.array([candidate]))
    finder = _ReasonFinder(evidence, query, candidate, found)
    told = [*finder.paths(), *finder.constant_rules(), *finder.analogies(), *finder.retrieval()]
    used = [reason for reason in told if reason.effect >= USED]
    return sorted(used, key=lambda reason: (not reason.edges, -reason.effect))


def _edge(graph: Graph, adjacency: Adjacency, start: int, step: int, end: int) -> Edge:
    forwards = step < len(graph.relations) if step < adjacency.real else step % 2 == 0
    head, step, tail = (start, step, end) if forwards else (end, adjacency.inverse(step), start)
    if step < adjacency.real:
        return Edge(head, graph.relations.names[step], tail, step)
    return Edge(head, TEXT_LINKS[(step - adjacency.real) // 2], tail)


def _route(adjacency: Adjacency, start: int, steps: list[int], goal: int) -> list[int] | None:
    """The entities of one path with these steps that visits none twice."""
    if len(steps) == 1:
        return [start, goal] if goal in adjacency.reached(start, steps[0]) else None
    routes = [[start]]
    for step in steps[:-2]:
        routes = [[*route, end] for route in routes for end in adjacency.reached(route[-1], step).tolist()][:MOST_ENDS]
    before_goal = set(adjacency.reached(goal, adjacency.inverse(steps[-1])).tolist())
    for route in routes:
        for end in sorted(before_goal.intersection(adjacency.reached(route[-1], steps[-2]).tolist())):
            if len({*route, end, goal}) == len(route) + 2:
                return [*route, end, goal]
    return None


class _ReasonFinder:
    def __init__(self, evidence: Evidence, query: Query, candidate: int, found: Features) -> None:
        self.evidence, self.extractor, self.graph = evidence, evidence.extractor, evidence.base.graph
        self.entity, self.relation, self.candidate, self.found = query.entity, query.relation, candidate, found
        self.name = self.graph.entities.names

    def effect(self, prefixes: tuple[str, ...], typical: bool = False) -> float:
        """Switch inputs off: to zero, which means none found, or to their mean where there is always a value."""
        off = np.array([name.startswith(prefixes) for name in self.found.names])
        without = np.where(off, self.evidence.state.arrays["mean"] if typical else 0, self.found.values)
        both = self.evidence.log_probability(self.entity, self.relation, np.vstack([self.found.values, without]))
        return float(both[0] - both[1])

    def edge(self, start: int, step: int, end: int) -> Edge:
        return _edge(self.graph, self.extractor.adjacency, start, step, end)

    def say(self, *edges: Edge) -> str:
        return "; ".join(f"{self.name[edge.head]} → {edge.label} → {self.name[edge.tail]}" for edge in edges)

    def paths(self) -> list[Reason]:
        rules, adjacency, effect, told = (
            self.extractor.rules,
            self.extractor.adjacency,
            self.effect(("path.",)),
            [],
        )
        for rule in self.found.path_rules[0][self.found.path_rules[0] > 0] + rules["starts"][self.relation] - 1:
            code, steps = int(rules["codes"][rule]), list[int]()
            while code:
                code, digit = divmod(code, adjacency.steps + 1)
                steps.insert(0, digit - 1)
            if route := _route(adjacency, self.entity, steps, self.candidate):
                edges = tuple(map(self.edge, route, steps, route[1:]))
                hits, total = int(rules["hits"][rule]), int(rules["totals"][rule])
                text = f"{self.say(*edges)}. The relation held for {hits:,} of {total:,} such paths."
                told.append(Reason("path", text, edges, effect, hits, total))
        return told

    def constant_rules(self) -> list[Reason]:
        group, hits, total, witness = self.found.constant_rules[0].tolist()
        if not hits:
            return []
        adjacency = self.extractor.adjacency
        centre, step = adjacency.owner(group), int(adjacency.step[group])
        edges = (
            self.edge(centre, step, self.entity),
            self.edge(centre, step, witness),
            self.edge(witness, self.relation, self.candidate),
        )
        text = (
            f"{self.say(edges[0])}. Of {total:,} others checked that share this, {hits:,} "
            f"{'has' if hits == 1 else 'have'} the answer {self.name[self.candidate]}, such as {self.name[witness]}."
        )
        return [Reason("rule", text, edges, self.effect(("constant.",)), hits, total)]

    def analogies(self) -> list[Reason]:
        """A known fact that differs from the prediction at one end, by an entity much like it."""
        train, told = self.evidence.base.train, []
        ends = [
            ("partners", self.entity, self.candidate, self.graph.inverse(self.relation)),
            ("answers", self.candidate, self.entity, self.relation),
        ]
        for space, vectors in self.extractor.spaces.items():
            for part, swapped, kept, relation in ends:
                if len(known := train.answers(kept, relation)):
                    similarity = vectors[known] @ vectors[swapped]
                    twin = int(known[similarity.argmax()])
                    fact, like = self.edge(kept, relation, twin), "reads like" if space == "text" else "lies near"
                    text = (
                        f"{self.name[swapped]} {like} {self.name[twin]} (cosine {similarity.max():.2f}), and "
                        f"{self.say(fact)}."
                    )
                    told.append(
                        Reason(
                            "analogy", text, (Edge(swapped, like, twin), fact), self.effect((f"{space}.{part}",), True)
                        )
                    )
        return told

    def retrieval(self) -> list[Reason]:
        if not self.extractor.head:
            return []
        place = round(float(np.exp(self.found.column("retrieval.rank")[0])))
        if place > 10:
            return []
        text = f"By names and descriptions, {self.name[self.candidate]} is choice number {place} for this query."
        return [
            Reason(
                "text", text, (), self.effect(("retrieval.log_probability", "retrieval.rank", "retrieval.score"), True)
            )
        ]
