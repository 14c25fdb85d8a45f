"""Scoring every entity by its text, with the head that `sentences.fit_head` trained."""

from functools import partial

import numpy as np

from kgcore.data.graph import Floats, Ints
from kgcore.signals.evidence import sentences
from kgcore.signals.evidence.adjacency import Adjacency
from kgcore.signals.evidence.encoded import Encoded
from kgcore.signals.signal import Arrays


class Retrieval:
    def __init__(self, head: Arrays, text: Floats, adjacency: Adjacency, earlier: "Retrieval | None") -> None:
        """Given an `earlier` one with the same head, only new or changed `text` vectors are encoded."""
        self.head = {name: array.astype(np.float32) for name, array in head.items()}
        self.text = text
        self.adjacency = adjacency
        encode = partial(sentences.encode_candidate, self.head)
        self.candidates: Encoded = earlier.candidates.following(text) if earlier else Encoded.of(text, encode)

    def logits(self, entities: Ints, relations: Ints) -> Floats:
        """[queries, entities]"""
        surroundings = np.array([self._surroundings(entity) for entity in entities.tolist()])
        queries = sentences.encode_query(self.head, self.text[entities], surroundings, relations)
        return queries @ self.candidates.outputs.T

    def _surroundings(self, entity: int) -> Floats:
        """The mean text vector of its neighbours."""
        neighbours = self.adjacency.neighbours(entity)
        return self.text[neighbours].sum(0) / np.float32(max(1, len(neighbours)))
