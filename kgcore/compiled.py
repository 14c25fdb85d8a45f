"""Numba, set up to cache what it compiles in the user's cache folder."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from kgcore.files import cache_folder

# By default numba writes beside the source, which may be an installed package.
os.environ.setdefault("NUMBA_CACHE_DIR", str(cache_folder() / "numba"))

import numba

numba.config.reload_config()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile once for each machine. Kernels let go of the interpreter, so that threads can share the cores."""
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


def vectorised(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel whose sums may be reordered, so that they use the vector units. Infinity and NaN keep their meaning."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}
    return numba.njit(cache=True, forceinline=True, **options)(function)


def float_fields(*names: str) -> np.dtype:
    """A record of fp32 values, so that a kernel sets each by its name."""
    return np.dtype([(name, np.float32) for name in names])
