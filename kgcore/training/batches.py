"""Training rows, and the entities that each batch scores them against."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kgcore.data.graph import Floats, Graph, Ints, Mask, among, spread
from kgcore.metrics.filters import FilterIndex
from kgcore.training.settings import TrainingConfig

SHAPE_STEP = 64


@dataclass(frozen=True, eq=False)
class Batch:
    """B rows with N answers in all. Entities are given as positions in `touched`, the only ones that the step moves."""

    touched: Ints | None
    """None stands for all entities, in order."""
    entities: Ints
    """[B]"""
    relations: Ints
    """[B]"""
    sizes: Ints
    """[B] how many answers each row has."""
    answers: Ints
    """[N] row by row."""
    log_probability: Floats | None = None
    """[touched] how likely each was to be in a batch, for the sampled softmax."""
    corrupted: Ints | None = None
    """[B, negatives]"""
    false: Mask | None = None
    """[B, negatives] which corruptions are not training facts."""


class Batches:
    """Facts that share a query share a row, up to `group` of them, so that one softmax serves them all."""

    def __init__(self, graph: Graph, settings: TrainingConfig) -> None:
        self.settings = settings
        self.known = FilterIndex.up_to(graph, "train")
        self.count = len(graph.entities)
        group = settings.group if settings.loss == "softmax" else 1
        queries, starts, lengths = np.unique(self.known.keys, return_index=True, return_counts=True)
        query, part = spread(np.zeros_like(starts), -(-lengths // group))
        self.relations, self.entities = np.divmod(queries[query], self.count)
        self.starts = starts[query] + part * group
        self.sizes = np.minimum(group, lengths[query] - part * group)
        self.sampled = settings.loss == "softmax" and 0 < settings.negatives < self.count
        if self.sampled:
            rows_naming = np.bincount(np.concatenate([self.entities, self.known.values]), minlength=self.count)
            missed = (1 - 1 / len(self)) ** rows_naming * (1 - 1 / self.count) ** settings.negatives
            self.log_probability = np.log1p(-missed).astype(np.float32)
        if settings.loss != "softmax":
            self.facts = self.known.keys * self.count + self.known.values

    def __len__(self) -> int:
        return -(-len(self.starts) // self.settings.batch)

    def epoch(self, random: np.random.Generator) -> Iterator[Batch]:
        # A large query is dealt into new rows each epoch.
        values = self.known.values[np.argsort(self.known.keys + random.random(len(self.known.keys)) / 2)]
        for rows in np.array_split(random.permutation(len(self.starts)), len(self)):
            sizes = self.sizes[rows]
            yield self._batch(
                self.entities[rows], self.relations[rows], sizes, values[spread(self.starts[rows], sizes)[1]], random
            )

    def _batch(self, entities: Ints, relations: Ints, sizes: Ints, answers: Ints, random: np.random.Generator) -> Batch:
        if self.sampled:
            drawn = random.integers(self.count, size=self.settings.negatives)
            touched, position = np.unique(np.concatenate([entities, answers, drawn]), return_inverse=True)
            # Matrix kernels are compiled for each shape. Entities that no row can choose round this one up.
            spare = np.setdiff1d(np.arange(min(self.count, len(touched) + SHAPE_STEP)), touched, assume_unique=True)
            spare = spare[: -len(touched) % SHAPE_STEP]
            log_probability = np.concatenate([self.log_probability[touched], np.full(len(spare), np.inf, np.float32)])
            own, right, _ = np.split(position, np.cumsum([len(entities), len(answers)]))
            return Batch(
                np.concatenate([touched, spare]), own, relations, sizes, right, log_probability=log_probability
            )
        if self.settings.loss == "softmax":
            return Batch(None, entities, relations, sizes, answers)
        corrupted = random.integers(self.count, size=(len(entities), max(1, self.settings.negatives)))
        keys = (relations * self.count + entities)[:, None] * self.count + corrupted
        # Most queries have one answer, which spares most of the search.
        false = corrupted != answers[:, None]
        query = relations * self.count + entities
        several = np.flatnonzero(self.known.keys.searchsorted(query, "right") - self.known.keys.searchsorted(query) > 1)
        several = several[np.argsort(query[several])]
        false[several] = ~among(keys[several], self.facts)
        return Batch(None, entities, relations, sizes, answers, corrupted=corrupted, false=false)
