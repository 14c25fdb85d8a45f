"""Two-dimensional maps of the entities and of the prototypes. They are fitted by the build and only read by pages."""

import sys
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import numpy as np
lazy from sklearn.neighbors import NearestNeighbors

from kgcore.data.graph import Floats, Ints
from kgcore.errors import UserError
from kgcore.files import write_whole
from kgcore.models.function import closeness
from kgcore.signals.evidence.sentences import principal, unit_length
from kgcore.signals.prototypes import prototypes
from kgcore.signals.signal import Arrays, Base, digest
lazy from kgcore.compiled import numba

MOST_POINTS = 15_000
NEIGHBOURS = 15
# UMAP needs more points than neighbours, and says little with only a few more.
FEWEST_POINTS = 20
PLACED_AMONG = 5
AWAITS_UMAP = "awaits_umap"


def fit_map(base: Base, method: str, seed: int) -> Arrays:
    """The entities to show, which is all that PCA needs, and a mark if `with_umap` is to follow."""
    degrees = base.graph.degrees
    # Well-linked entities are the ones that people look for, so the sample leans to them.
    lots = np.random.default_rng(seed).random(len(degrees)) / np.sqrt(degrees + 0.1)
    sample = np.sort(np.argsort(lots)[:MOST_POINTS])
    arrays: Arrays = {"sample": sample.astype(np.int32)}
    if method == "umap" and len(sample) >= FEWEST_POINTS:
        arrays[AWAITS_UMAP] = np.ones(1, bool)
    return arrays


def with_umap(drawn: Map, seed: int) -> Arrays:
    base = drawn.base
    arrays: Arrays = {"sample": drawn.arrays["sample"]}
    parts = {"entities": base.embeddings.entities[drawn.sample], "relations": prototypes(base, "all")}
    for name, vectors in parts.items():
        if len(vectors) >= FEWEST_POINTS:
            arrays[name] = _umap(_spread(base, vectors), seed)
    with suppress(UserError):
        write_whole(compiled_mark(), b"")
    return arrays


def compiled_mark() -> Path:
    """The file that says that numba's cache holds UMAP's code. Like that cache, it goes by the installed sources."""
    spec = find_spec("umap")
    source = Path(spec.origin if spec and spec.origin else __file__)
    key = digest([str(source), source.stat().st_mtime_ns, numba.__version__, sys.version])
    return Path(numba.config.CACHE_DIR) / f"umap-{key}"


def _spread(base: Base, vectors: Floats) -> Floats:
    """Product models tell entities apart by direction, and distance models by position."""
    return vectors if base.embeddings.function.family == "distance" else unit_length(vectors)


def _pca(vectors: Floats) -> Floats:
    plane = principal(vectors, 2)
    return np.pad(plane, [(0, 0), (0, 2 - plane.shape[1])])


def _nearest(vectors: Floats, among: Floats, count: int) -> tuple[Ints, Floats]:
    distances, indices = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(among).kneighbors(vectors)
    return indices, distances.astype(np.float32)


def _umap(vectors: Floats, seed: int) -> Floats:
    import kgcore.compiled  # noqa: F401  (umap's compiled code is cached where ours is)

    with warnings.catch_warnings(action="ignore"):
        from umap import UMAP

        # Exact neighbours are one matrix product here, and spare compiling the approximate search.
        neighbours = _nearest(vectors, vectors, min(NEIGHBOURS, len(vectors) // 3))
        umap = UMAP(
            neighbours[0].shape[1], n_epochs=200, min_dist=0.3, init="pca", random_state=seed,
            precomputed_knn=neighbours, compatibility_layout=False,
        )  # fmt: skip
        return umap.fit_transform(vectors).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Map:
    """`method` is "umap" where the build fitted one, or "pca", which needs no fitting."""

    base: Base
    arrays: Arrays
    method: str

    @property
    def awaits_umap(self) -> bool:
        return AWAITS_UMAP in self.arrays

    @property
    def sample(self) -> Ints:
        return self.arrays["sample"].astype(np.int64)

    @cached_property
    def _vectors(self) -> Floats:
        return _spread(self.base, self.base.embeddings.entities[self.sample])

    @cached_property
    def points(self) -> Floats:
        return self.arrays["entities"] if self.method == "umap" else _pca(self._vectors)

    def relations(self) -> Floats:
        """A point for each directed relation's prototype."""
        if self.method == "umap" and "relations" in self.arrays:
            return self.arrays["relations"]
        return _pca(_spread(self.base, prototypes(self.base, "all")))

    def place(self, vectors: Floats) -> Floats:
        """Where other vectors fall. Under UMAP, that is at the most central of their nearest mapped entities."""
        vectors = _spread(self.base, vectors)
        if self.method == "pca":
            centre = self._vectors.mean(0)
            return (vectors - centre) @ (
                (self._vectors - centre).T @ self.points / np.square(self.points).sum(0).clip(min=1e-12)
            )
        near = self.points[np.argpartition(-closeness(vectors, self._vectors), PLACED_AMONG, axis=1)[:, :PLACED_AMONG]]
        apart = np.linalg.norm(near[:, :, None] - near[:, None], axis=-1).sum(-1)
        return near[np.arange(len(near)), apart.argmin(1)]

    def of_entities(self, entities: Ints) -> Floats:
        at = self.sample.searchsorted(entities).clip(max=len(self.sample) - 1)
        points = self.points[at].copy()
        absent = self.sample[at] != entities
        if absent.any():
            points[absent] = self.place(self.base.embeddings.entities[entities[absent]])
        return points
