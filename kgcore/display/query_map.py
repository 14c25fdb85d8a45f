"""A small map of one query: its candidates, and the places that the base model and each weight draw them to."""

from typing import Any

import numpy as np

from kgcore.data.graph import Floats, Ints
from kgcore.display import colours
from kgcore.metrics.ranks import top
from kgcore.rerank.prediction import Prediction
from kgcore.signals.registry import SIGNAL_OF, WEIGHTS

# Not every score function has a vector for a query, so a term stands amid the entities that it scores highest.
PLACED_AMONG = 5
# The map's plane is the one that best separates the terms, their favourites and this many leading candidates.
FITTED = 20


def _vectors(prediction: Prediction, entities: Ints) -> Floats:
    """Product models tell entities apart by direction, and distance models by position."""
    embeddings = prediction.base.embeddings
    vectors = embeddings.entities[entities]
    if embeddings.function.family == "distance":
        return vectors
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)


def query_map(prediction: Prediction, entities: Ints) -> dict[str, Any] | None:
    """Points lie in the unit square. None unless a weight scores every entity, and so has a place among them."""
    scored = prediction.scored
    terms = {key: own.values for key, own in scored.signal_scores.items() if own.entities is None}
    if not terms or len(entities) < 3:
        return None
    favourites = [top(values, PLACED_AMONG) for values in (scored.base, *terms.values())]
    anchors = np.array([_vectors(prediction, own).mean(0) for own in favourites])
    leading = np.unique(np.concatenate([prediction.order(FITTED), prediction.order(FITTED, before=True), *favourites]))
    fitted = np.vstack([anchors, _vectors(prediction, leading)])
    _, _, axes = np.linalg.svd(fitted - fitted.mean(0), full_matrices=False)
    plane = axes[[0, min(1, len(axes) - 1)]].T
    low = (fitted @ plane).min(0)
    size = np.ptp(fitted @ plane, axis=0).clip(min=1e-9)

    def placed(vectors: Floats) -> list[list[float]]:
        return ((vectors @ plane - low) / size).clip(0, 1).astype(float).round(3).tolist()

    about = [{"key": None, "symbol": "query", "colour": colours.BASE}]
    for key in terms:
        colour = colours.of_signal(SIGNAL_OF[key])
        about.append({"key": key, "symbol": WEIGHTS[key].symbol, "name": WEIGHTS[key].name, "colour": colour})
    return {
        "anchors": [own | {"point": point} for own, point in zip(about, placed(anchors), strict=True)],
        "points": placed(_vectors(prediction, entities)),
    }
