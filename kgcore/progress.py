"""How long work tells its caller where it stands."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """`done` of `total` units of `stage`. Training adds its latest validation MRR."""

    stage: str
    done: float = 0
    total: float | None = None
    mrr: float | None = None


Progress = Callable[[Step], None]


def silent(step: Step) -> None:
    """The default `Progress`: report nothing."""
