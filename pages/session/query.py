"""The query that a visitor has chosen, by ids."""

from dataclasses import dataclass

from kgcore.data.graph import Graph, Side


@dataclass(frozen=True)
class QueryChoice:
    entity: str
    relation: str
    side: Side = "tail"
    answer: str | None = None
    """The held-out answer to rank, if one was asked for."""

    @classmethod
    def of_row(cls, graph: Graph, entity: int, relation: int, answer: int | None = None) -> QueryChoice:
        ids = graph.entities.ids
        return cls(
            entity=ids[entity],
            relation=graph.relations.ids[graph.undirected(relation)],
            side=graph.side(relation),
            answer=None if answer is None else ids[answer],
        )

    def positions(self, graph: Graph) -> tuple[int, int]:
        """The entity and the directed relation."""
        relation = graph.relations.position[self.relation]
        return graph.entities.position[self.entity], graph.directed_relation(relation, self.side)

    def absent(self, graph: Graph) -> str | None:
        """What it names that the graph does not have."""
        named = [(self.entity, graph.entities), (self.relation, graph.relations), (self.answer, graph.entities)]
        return next((id_ for id_, labels in named if id_ is not None and id_ not in labels.position), None)
