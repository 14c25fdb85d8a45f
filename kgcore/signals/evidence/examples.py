"""Shortlists with their right answers, laid out for training the ranker."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgcore.data.graph import Ints, among
from kgcore.signals.evidence.features import Features
from kgcore.signals.scores import Query
from kgcore.signals.shortlist import admit

ANSWERS = 6
LARGEST_FP16 = 6e4


@dataclass(frozen=True, eq=False)
class Examples:
    """Queries with an answer on their shortlist. Slots hold up to `ANSWERS` answers, then the rivals."""

    names: tuple[str, ...]
    features: np.ndarray
    """[queries, slots, names]"""
    used: np.ndarray
    """[queries, slots] how many answers each answer stands for, 1 for a rival, 0 for an empty slot."""
    queries: Ints
    """[queries, 2] the entity and the directed relation."""

    @classmethod
    def of(cls, shortlists: Sequence[tuple[Query, Features]], k: int) -> Examples:
        random = np.random.default_rng(0)
        names = shortlists[0][1].names
        slots = ANSWERS + min(k, max(len(found.order) for _, found in shortlists))
        features = np.zeros((len(shortlists), slots, len(names)), np.float16)
        used = np.zeros((len(shortlists), slots), np.float32)
        queries: list[tuple[int, int]] = []
        for query, found in shortlists:
            inside = admit(found.order, query, k).positions
            right = among(found.order[inside], query.targets)
            if right.all() or not right.any():
                continue
            answers = random.permutation(inside[right])[:ANSWERS]
            rivals = inside[~right]
            row = len(queries)
            filled = np.r_[: len(answers), ANSWERS : ANSWERS + len(rivals)]
            features[row, filled] = found.values[np.concatenate([answers, rivals])].clip(-LARGEST_FP16, LARGEST_FP16)
            used[row, filled] = 1
            used[row, : len(answers)] = right.sum() / len(answers)
            queries.append((query.entity, query.relation))
        return cls(names, features[: len(queries)], used[: len(queries)], np.array(queries, np.int64).reshape(-1, 2))

    def sample(self, most: int = 2000) -> np.ndarray:
        """[candidates, names] of about that many queries."""
        every = 1 + len(self.used) // most
        return self.features[::every][self.used[::every] > 0].astype(np.float32)
