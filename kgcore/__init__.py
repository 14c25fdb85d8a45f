"""The engine of Rerank Lab. The names below are its Python API; each loads on first use."""

import os

from kgcore.errors import UserError
lazy from kgcore.api import bring, bring_pykeen, bring_scores, build, inspect, load, open, queries, retrain
lazy from kgcore.api.lab import Lab

__all__ = [
    "Lab",
    "UserError",
    "bring",
    "bring_pykeen",
    "bring_scores",
    "build",
    "inspect",
    "load",
    "open",
    "queries",
    "retrain",
]

# torch's idle threads spin for long by default. Beside any other busy process, that slows training many times over.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")
