"""Scoring every entity by its text, with the head that `fit_head` trained."""

from functools import partial

import numpy as np

from kgcore.data.graph import Floats, Ints
from kgcore.models.function import join
from kgcore.signals.evidence.adjacency import Adjacency
from kgcore.signals.evidence.encoded import Encoded
from kgcore.signals.evidence.head import encode_candidate, encode_query, messages, passes_messages
from kgcore.signals.evidence.messages import Edges
from kgcore.signals.evidence.reverse import Turned
from kgcore.signals.signal import Arrays


class Retrieval:
    def __init__(self, head: Arrays, text: Floats, adjacency: Adjacency, earlier: Retrieval | None) -> None:
        """Given an `earlier` one with the same head, only candidates that are new or changed are encoded."""
        self.head = {name: array.astype(np.float32) for name, array in head.items()}
        self.text = text
        self.adjacency = adjacency
        inputs = text
        if passes_messages(head):
            inputs = join(text, messages(self.head, "candidate", text, Edges.of(adjacency, np.arange(len(text)))))
        encode = partial(encode_candidate, self.head)
        self.candidates: Encoded = earlier.candidates.following(inputs) if earlier else Encoded.of(inputs, encode)

    def logits(self, entities: Ints, relations: Ints) -> Floats:
        """[queries, entities]"""
        return self._queries(entities, relations) @ self.candidates.outputs.T

    def turned(self, inverse: int) -> Turned:
        """For one thread. Each candidate's query is encoded once."""
        encoded = np.empty_like(self.text)
        is_encoded = np.zeros(len(self.text), bool)

        def logits(entities: Ints, candidates: Ints) -> Floats:
            new = candidates[~is_encoded[candidates]]
            encoded[new] = self._queries(new, np.array([inverse]))
            is_encoded[new] = True
            return self.candidates.outputs[entities] @ encoded[candidates].T

        return logits

    def _queries(self, entities: Ints, relations: Ints) -> Floats:
        return encode_query(self.head, self.text[entities], self._surroundings(entities), relations)

    def _surroundings(self, entities: Ints) -> Floats:
        if passes_messages(self.head):
            return messages(self.head, "query", self.text, Edges.of(self.adjacency, entities))
        means = np.zeros((len(entities), self.text.shape[1]), np.float32)
        for mean, neighbours in zip(means, map(self.adjacency.neighbours, entities.tolist()), strict=True):
            mean += self.text[neighbours].sum(0) / np.float32(max(1, len(neighbours)))
        return means
