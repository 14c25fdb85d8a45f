"""How fast this machine multiplies matrices: the ground of time estimates and time budgets."""

import time
from contextlib import suppress
from pathlib import Path

lazy import torch

from kgcore.errors import UserError
from kgcore.files import cache_folder, write_whole
lazy from kgcore.training.hardware import product_dtype

LAPTOP_FLOPS = 1e11
# Small batches leave a GPU waiting on Python, whatever its peak.
MOST_FLOPS = 5e12


def _file(device: str) -> Path:
    return cache_folder() / f"flops-{device}.txt"


def known_flops(device: str = "cpu") -> float | None:
    """The rate, if it was ever measured. This needs no torch."""
    with suppress(OSError, ValueError):
        return float(_file(device).read_text())
    return None


def flops(device: str) -> float:
    """The rate in training's precision. It is measured once, so that a time budget always buys the same steps."""
    if known := known_flops(device):
        return known
    matrix = torch.rand(1024, 1024, device=device).to(product_dtype(device))
    seconds = []
    for _ in range(12):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        seconds.append(time.perf_counter() - started)
    rate = min(MOST_FLOPS, 2 * 1024**3 / min(seconds))
    with suppress(UserError):
        write_whole(_file(device), repr(rate).encode())
    return rate
