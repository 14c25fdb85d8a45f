"""Scoring every entity by its text, with the head that `sentences.fit_head` trained."""

import numpy as np

from kgcore.data.graph import Floats, Ints
from kgcore.signals.evidence import sentences
from kgcore.signals.evidence.adjacency import Adjacency
from kgcore.signals.signal import Arrays


class Retrieval:
    def __init__(self, head: Arrays, text: Floats, adjacency: Adjacency, earlier: "Retrieval | None") -> None:
        """Given an `earlier` one with the same head, only new or changed `text` vectors are encoded."""
        self.head = {name: array.astype(np.float32) for name, array in head.items()}
        self.text = text
        self.adjacency = adjacency
        self.candidates: Floats = np.empty_like(text)
        fresh = np.ones(len(text), bool)
        if earlier is not None:
            self.candidates[: len(earlier.text)] = earlier.candidates
            fresh[: len(earlier.text)] = (text[: len(earlier.text)] != earlier.text).any(1)
        self.candidates[fresh] = sentences.encode_candidate(self.head, text[fresh])

    def logits(self, entities: Ints, relations: Ints) -> Floats:
        """[queries, entities]"""
        surroundings = np.array([self._surroundings(entity) for entity in entities.tolist()])
        return sentences.encode_query(self.head, self.text[entities], surroundings, relations) @ self.candidates.T

    def _surroundings(self, entity: int) -> Floats:
        """The mean text vector of its neighbours."""
        neighbours = self.adjacency.neighbours(entity)
        return self.text[neighbours].sum(0) / np.float32(max(1, len(neighbours)))
