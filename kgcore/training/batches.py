"""Training rows, and the entities that each batch scores them against."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kgcore.data.graph import Floats, Graph, Ints, Mask, spread
from kgcore.metrics.filters import FilterIndex
from kgcore.training.settings import TrainingConfig
lazy from kgcore.training.corruptions import mark_false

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
    candidates: Ints | None = None
    """[B, 1 + negatives] each row's answer, then its corruptions."""
    false: Mask | None = None
    """[B, 1 + negatives] which candidates are not training facts."""

    def uses(self, entities: int, relations: int, *, with_corruptions: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """How many of the batch's triples name each of that many entities, and each of that many relations."""
        answers = self.answers
        sizes = self.sizes
        if with_corruptions and self.candidates is not None:
            answers = self.candidates.ravel()
            sizes = sizes * self.candidates.shape[1]
        entity_uses = np.bincount(self.entities, sizes, entities) + np.bincount(answers, None, entities)
        return entity_uses, np.bincount(self.relations, sizes, relations)


@dataclass(frozen=True, eq=False)
class _Sides:
    """Bernoulli sampling (Wang et al. 2014), over rows of one fact each, in the order of the `FilterIndex`."""

    probability: Floats
    """That a fact is asked from this row's end."""
    opposite: Ints
    """The row that asks the same fact from its other end."""

    @classmethod
    def of(cls, graph: Graph, known: FilterIndex) -> _Sides:
        relations, entities = np.divmod(known.keys, known.stride)
        inverses = graph.inverse(relations)
        # Both directions hold the same facts, so the one with more distinct queries has fewer answers to each.
        queries = np.bincount(np.unique(known.keys) // known.stride)
        probability = queries[relations] / (queries[relations] + queries[inverses])
        return cls(probability, opposite=np.lexsort((entities, known.values, inverses)))

    def drawn(self, random: np.random.Generator) -> Ints:
        """For each row, itself or its opposite."""
        stays = random.random(len(self.opposite)) < self.probability
        return np.where(stays, np.arange(len(self.opposite)), self.opposite)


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
            self.known_spans = np.column_stack([starts, starts + lengths])[query]
        self.sides = _Sides.of(graph, self.known) if settings.sides == "bernoulli" and group == 1 else None

    def __len__(self) -> int:
        return -(-len(self.starts) // self.settings.batch)

    def epoch(self, random: np.random.Generator) -> Iterator[Batch]:
        values = self.known.values
        if self.settings.loss == "softmax":
            # A large query is dealt into new rows each epoch.
            values = values[np.argsort(self.known.keys + random.random(len(values)) / 2)]
        order = random.permutation(len(self.starts))
        if self.sides is not None:
            order = self.sides.drawn(random)[order]
        for rows in np.array_split(order, len(self)):
            yield self._batch(rows, values, random)

    def _batch(self, rows: Ints, values: Ints, random: np.random.Generator) -> Batch:
        if self.settings.loss != "softmax":
            # In order of query, neighbouring rows find their vectors and their known answers in the cache.
            rows = np.sort(rows)
        entities = self.entities[rows]
        relations = self.relations[rows]
        sizes = self.sizes[rows]
        answers = values[spread(self.starts[rows], sizes)[1]]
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
        candidates = random.integers(self.count, size=(len(entities), 1 + max(1, self.settings.negatives)))
        candidates[:, 0] = answers
        false = mark_false(candidates, self.known.values, self.known_spans[rows])
        return Batch(None, entities, relations, sizes, answers, candidates=candidates, false=false)
