"""Why graph evidence favours a candidate: real paths and known facts, each shown only if the ranker leaned on it."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from kgcore.data.graph import Graph, Mask
from kgcore.signals.evidence import Evidence, wording
from kgcore.signals.evidence.adjacency import TEXT_LINKS, Adjacency
from kgcore.signals.evidence.features import Features
from kgcore.signals.explanation import Edge, Reason
from kgcore.signals.scores import Query, QueryScores

# A kind of evidence counts as used when switching it off lowers the candidate's log-probability by this much.
USED = 0.1
# A rule that holds less often than this persuades nobody.
LEAST_CONFIDENCE = 0.02
MOST_ENDS = 50_000
# A step that leads to more entities than this singles out none of them.
FEW_ENDS = 3
LISTED_NEIGHBOURS = 5
DRAWN_NEIGHBOURS = 3
LAST_RETRIEVED = 10
# How the names of the ranker's inputs start, for each kind of evidence.
INPUTS = {
    "path": ("path.",),
    "constant": ("constant.",),
    **{f"{space}.{part}": (f"{space}.{part}",) for space in ("vectors", "text") for part in ("partners", "answers")},
    "retrieval": ("retrieval.log_probability", "retrieval.rank", "retrieval.score"),
}
# Their inputs are zero where nothing was found. Any other input always has a value, and is switched off to its mean.
MAY_BE_ABSENT = np.isin(list(INPUTS), ["path", "constant"])


@dataclass(frozen=True)
class PathRule:
    steps: list[int]
    hits: int
    total: int

    @property
    def confidence(self) -> float:
        return self.hits / self.total


@dataclass(frozen=True)
class SharedNeighbour:
    """Of the `of` entities with a link like the candidate's, `count` have it to this neighbour."""

    entity: int
    edges: tuple[Edge, Edge]
    count: int
    of: int


def reasons_for(evidence: Evidence, scored: QueryScores, candidate: int) -> list[Reason]:
    """Strongest first, but those that cite facts before any that cannot."""
    finder = _ReasonFinder(evidence, scored.query, candidate, evidence.features_of(scored, candidate))
    found = [*finder.paths(), *finder.constant_rules(), *finder.analogies(), *finder.retrieval()]
    return without_repeats(sorted(found, key=lambda reason: (not reason.edges, -reason.effect)))


@cache
def _inputs_by_kind(names: tuple[str, ...]) -> Mask:
    """[kinds, names]"""
    return np.array([[name.startswith(prefixes) for name in names] for prefixes in INPUTS.values()])


def without_repeats(found: list[Reason]) -> list[Reason]:
    """A reason repeats an earlier one if it joins no other entities, as a path over mirrored relations does."""
    kept = []
    routes: list[set[tuple[frozenset[int], bool]]] = []
    for reason in found:
        route = {(frozenset((edge.head, edge.tail)), edge.relation is None) for edge in reason.edges}
        if not (route and any(route <= earlier for earlier in routes)):
            kept.append(reason)
            routes.append(route)
    return kept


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


def shared_neighbours(
    graph: Graph, adjacency: Adjacency, start: int, steps: list[int], goal: int
) -> list[SharedNeighbour]:
    """The middles of all paths of two facts with these steps. Empty where one such path reads well as a chain."""
    if len(steps) != 2 or max(steps) >= adjacency.real:
        return []
    first, second = steps
    back = adjacency.inverse(second)
    middles = set(adjacency.reached(start, first).tolist()).intersection(adjacency.reached(goal, back).tolist())
    of = int(np.count_nonzero(adjacency.step == back))
    found = []
    for middle in sorted(middles - {start, goal}):
        edges = _edge(graph, adjacency, start, first, middle), _edge(graph, adjacency, middle, second, goal)
        found.append(SharedNeighbour(middle, edges, len(adjacency.reached(middle, second)), of))
    one_way = graph.side(first) == graph.side(second)
    is_chain = one_way and len(found) == 1 and found[0].count <= FEW_ENDS
    return [] if is_chain else found


def list_together(graph: Graph, start: int, goal: int, neighbours: list[SharedNeighbour], effect: float) -> Reason:
    """Rarest first. A rule's confidence is the same for rare and common neighbours, so it is not quoted."""
    names = graph.entities.names
    distinct: dict[int, SharedNeighbour] = {}
    for neighbour in sorted(neighbours, key=lambda each: each.count / each.of):
        distinct.setdefault(neighbour.entity, neighbour)
    rarest = list(distinct.values())
    relations = ", ".join(dict.fromkeys(edge.label for each in rarest[:LISTED_NEIGHBOURS] for edge in each.edges))
    both = f"{names[start]} and {names[goal]}"
    if len(rarest) == 1:
        (only,) = rarest
        text = f"{both} share the neighbour {names[only.entity]} ({relations}). {only.count:,} of {only.of:,} have it."
    else:
        listed = ", ".join(
            f"{names[each.entity]} ({each.count:,} of {each.of:,})" for each in rarest[:LISTED_NEIGHBOURS]
        )
        more = f", and {len(rarest) - LISTED_NEIGHBOURS:,} more" if len(rarest) > LISTED_NEIGHBOURS else ""
        text = (
            f"{both} share {len(rarest):,} neighbours ({relations}). "
            f"Rarest first, with how many have each: {listed}{more}."
        )
    edges = tuple(edge for each in rarest[:DRAWN_NEIGHBOURS] for edge in each.edges)
    return Reason("path", text, edges, effect)


class _ReasonFinder:
    def __init__(self, evidence: Evidence, query: Query, candidate: int, features: Features) -> None:
        self.evidence = evidence
        self.extractor = evidence.extractor
        self.adjacency = evidence.extractor.adjacency
        self.graph = evidence.base.graph
        self.labels = self.graph.entities
        self.entity = query.entity
        self.relation = query.relation
        self.candidate = candidate
        self.features = features

    @cached_property
    def effects(self) -> dict[str, float]:
        """Of each kind of evidence that was used: how far the log-probability falls when it is switched off."""
        values = self.features.values
        off = np.where(MAY_BE_ABSENT[:, None], 0, self.evidence.state.arrays["mean"])
        without = np.where(_inputs_by_kind(self.features.names), off, values)
        whole, *lesser = self.evidence.log_probability(
            self.entity, self.relation, np.vstack([values, without])
        ).tolist()
        return {kind: whole - own for kind, own in zip(INPUTS, lesser, strict=True) if whole - own >= USED}

    def edge(self, start: int, step: int, end: int) -> Edge:
        return _edge(self.graph, self.adjacency, start, step, end)

    @cached_property
    def path_rules(self) -> list[PathRule]:
        """The strongest that reach the candidate."""
        rules = self.extractor.rules
        numbers = self.features.path_rules[0]
        found = []
        for rule in numbers[numbers > 0] + rules["starts"][self.relation] - 1:
            code = int(rules["codes"][rule])
            steps: list[int] = []
            while code:
                code, digit = divmod(code, self.adjacency.steps + 1)
                steps.insert(0, digit - 1)
            found.append(PathRule(steps, int(rules["hits"][rule]), int(rules["totals"][rule])))
        return found

    def paths(self) -> list[Reason]:
        if (effect := self.effects.get("path")) is None:
            return []
        found: list[Reason] = []
        neighbours: list[SharedNeighbour] = []
        place = 0
        for rule in self.path_rules:
            shared = shared_neighbours(self.graph, self.adjacency, self.entity, rule.steps, self.candidate)
            # Each shared neighbour is a path of its own, so many weak ones add up.
            if rule.confidence * max(1, len(shared)) < LEAST_CONFIDENCE:
                continue
            if shared:
                place = place if neighbours else len(found)
                neighbours += shared
            elif route := _route(self.adjacency, self.entity, rule.steps, self.candidate):
                found.append(self._path(rule, route, effect))
        if neighbours:
            found.insert(place, list_together(self.graph, self.entity, self.candidate, neighbours, effect))
        return found

    def _path(self, rule: PathRule, route: list[int], effect: float) -> Reason:
        edges = tuple(map(self.edge, route[:-1], rule.steps, route[1:], strict=True))
        rate = f"{wording.percent(rule.hits, rule.total)} of such cases ({rule.hits:,} of {rule.total:,})"
        said = wording.chain(self.labels, edges) + f". The relation holds in {rate}."
        return Reason("path", said.text, edges, effect, hits=rule.hits, total=rule.total, marks=said.marks)

    def constant_rules(self) -> list[Reason]:
        group, hits, total, witness = self.features.constant_rules[0].tolist()
        if "constant" not in self.effects or not hits or hits / total < LEAST_CONFIDENCE:
            return []
        centre = self.adjacency.owner(group)
        step = int(self.adjacency.step[group])
        edges = (
            self.edge(centre, step, self.entity),
            self.edge(centre, step, witness),
            self.edge(witness, self.relation, self.candidate),
        )
        answer = self.labels.names[self.candidate]
        example = self.labels.names[witness]
        if total == 1:
            others = f"The one other like that, {example}, has the answer {answer}."
        else:
            rate = f"{wording.percent(hits, total)} of others like that ({hits:,} of {total:,} checked)"
            others = f"{rate} have the answer {answer}, such as {example}."
        said = wording.link(self.labels, edges[0]) + f". {others}"
        return [Reason("rule", said.text, edges, self.effects["constant"], hits=hits, total=total, marks=said.marks)]

    def analogies(self) -> list[Reason]:
        """A known fact that differs from the prediction at one end, by an entity much like it."""
        names = self.labels.names
        ends = [
            ("partners", self.entity, self.candidate, self.graph.inverse(self.relation)),
            ("answers", self.candidate, self.entity, self.relation),
        ]
        found = []
        for space, vectors in self.extractor.spaces.items():
            like = "reads like" if space == "text" else "lies near"
            for part, swapped, kept, relation in ends:
                if (effect := self.effects.get(f"{space}.{part}")) is None:
                    continue
                known = self.evidence.base.train.answers(kept, relation)
                if not len(known := known[known != swapped]):
                    continue
                similarity = vectors[known] @ vectors[swapped]
                if similarity.max() <= 0:
                    continue
                twin = int(known[similarity.argmax()])
                fact = self.edge(kept, relation, twin)
                resemblance = Edge(swapped, like, twin)
                edges = (resemblance, fact) if part == "partners" else (fact, resemblance)
                cited = wording.link(self.labels, fact).text
                text = f"{names[swapped]} {like} {names[twin]} (cosine {similarity.max():.2f}), and {cited}."
                found.append(Reason("analogy", text, edges, effect))
        return found

    def retrieval(self) -> list[Reason]:
        if "retrieval" not in self.effects:
            return []
        # Text that could not be read has a zero vector, which says nothing.
        is_read = self.extractor.spaces["text"][[self.entity, self.candidate]].any(1)
        place = round(float(np.exp(self.features.column("retrieval.rank")[0])))
        if place > LAST_RETRIEVED or not is_read.all():
            return []
        name = self.labels.names[self.candidate]
        text = f"By names and descriptions, {name} is choice number {place} for this query."
        return [Reason("text", text, (), self.effects["retrieval"])]
