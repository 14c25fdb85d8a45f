"""A trained base model: a score function and its vectors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy import torch

from kgcore.data.graph import Floats, Ints
from kgcore.models.function import Array, ScoreFunction


@dataclass(frozen=True, eq=False)
class Embeddings:
    """fp32 vectors of the entities and of the directed relations. Scores are computed on `device`."""

    function: ScoreFunction
    entities: Floats
    relations: Floats
    device: str = "cpu"

    def __post_init__(self) -> None:
        self.entities.setflags(write=False)
        self.relations.setflags(write=False)

    @cached_property
    def _tables(self) -> tuple[Array, Array]:
        if self.device == "cpu":
            return self.entities, self.relations
        return torch.tensor(self.entities, device=self.device), torch.tensor(self.relations, device=self.device)

    def scores(self, entities: Ints, relations: Ints) -> Floats:
        """Every entity as the answer to each query: [B, entities]."""
        entity_table, relation_table = self._tables
        scores = self.function.scores(entity_table[entities], relation_table[relations], entity_table)
        return scores if isinstance(scores, np.ndarray) else scores.cpu().numpy()
