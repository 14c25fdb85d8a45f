"""The engine of Rerank Lab. The names below are its Python API; each loads on first use."""

import os
from typing import TYPE_CHECKING, Any

from kgcore.errors import UserError

if TYPE_CHECKING:
    from kgcore.api import bring, bring_pykeen, bring_scores, build, inspect, load, open, queries, retrain
    from kgcore.api.lab import Lab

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


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'kgcore' has no attribute {name!r}")
    from kgcore import api

    return getattr(api, name)
