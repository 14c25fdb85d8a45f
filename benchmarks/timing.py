"""Clocks, and the line that each benchmark prints."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

HEADER = "| Work | Ours | Baseline | Ratio | Note |\n|---|---|---|---|---|"


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    baseline_name: str
    baseline: float
    note: str = ""
    unit: str = "s"

    def __str__(self) -> str:
        ratio = (
            f"{self.baseline / self.ours:.1f}× as fast"
            if self.ours < self.baseline
            else f"{self.ours / self.baseline:.2f}× as long"
        )
        return (
            f"| {self.work} | {self.ours:.3g} {self.unit} | {self.baseline_name}: {self.baseline:.3g} {self.unit} "
            f"| {ratio} | {self.note} |"
        )


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """The best of `repeats`."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)
