"""A model's vectors and signals, following a change of its facts. The final view, additions and what-ifs share this."""

from dataclasses import replace

import numpy as np

from kgcore.data.change import Difference
from kgcore.data.graph import Ints
from kgcore.models.embeddings import Embeddings
from kgcore.rerank.reranker import Reranker
from kgcore.signals.signal import ChangeContext
from kgcore.storage.manifest import ModelEntry
lazy from kgcore.training.fold_in import Objective, fold_in

# How a new vector starts where nothing suggests a place for it.
INITIAL_SCALE = 1e-3


def extended(reranker: Reranker, context: ChangeContext) -> Embeddings:
    """With a starting vector for each new entity and relation. An entity starts among its lookalikes."""
    difference = context.difference
    old = reranker.base.embeddings
    random = np.random.default_rng(0)
    new = difference.new_entities
    starts = random.normal(0, INITIAL_SCALE, (len(new), old.entities.shape[1])).astype(np.float32)
    for signal in reranker.signals.values() if len(new) else ():
        for row, alike in enumerate(signal.lookalikes(context)):
            starts[row] = old.entities[alike].mean(0) if len(alike) else starts[row]
    relations = random.normal(0, INITIAL_SCALE, (2 * len(difference.new_relations), old.relations.shape[1]))
    return replace(
        old,
        entities=np.concatenate([old.entities, starts]),
        relations=difference.widened(old.relations, fill=relations),
    )


def folded_in(embeddings: Embeddings, entry: ModelEntry, difference: Difference, facts: Ints) -> Embeddings:
    """With vectors for the new entities, and for those that the changed `facts` name."""
    if not len(facts) and not len(difference.new_entities):
        return embeddings
    training = entry.training
    as_trained = training is not None and training.gives_logits
    objective = Objective(1, training.n3) if training and as_trained else Objective(entry.vector_unit, 0)
    return fold_in(embeddings, difference, objective, facts)


def carried_over(reranker: Reranker, embeddings: Embeddings, context: ChangeContext) -> Reranker:
    base = replace(reranker.base, graph=context.difference.after, embeddings=embeddings)
    if base.brought is not None:
        context.lacking.append("The base scores were computed elsewhere, so only the signals follow the what-if.")
    signals = {name: signal.carried_over(base, context) for name, signal in reranker.signals.items()}
    return replace(reranker, base=base, signals=signals)
