"""The subsets of a model's signals that a build tunes and measures by themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

BASE = "base"
RERANKED = "reranked"
EVERYTHING = "everything"


@dataclass(frozen=True)
class Method:
    title: str
    signals: tuple[str, ...] | None
    """None is all that the model has."""


METHODS = {
    BASE: Method("Base", ()),
    "prototypes": Method("Prototypes", ("prototypes",)),
    "text": Method("Text", ("text",)),
    "papers": Method("Both papers", ("prototypes", "text")),
    EVERYTHING: Method("Everything", None),
}


def method_title(name: str) -> str:
    """Of one of `METHODS`, or of a variant's label."""
    return METHODS[name].title if name in METHODS else name.capitalize()


def alone(signal: str) -> str:
    """The name of the method that has only this signal."""
    return next((name for name, method in METHODS.items() if method.signals == (signal,)), f"{signal} alone")


def subsets(signals: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """By the label of their variant: none, each signal alone, each left out, each method's, and all."""
    labels: dict[tuple[str, ...], str] = {(): BASE}
    for name in signals:
        labels.setdefault((name,), f"{name} alone")
    for name in signals:
        labels.setdefault(tuple(other for other in signals if other != name), f"without {name}")
    for method in METHODS.values():
        if method.signals and set(method.signals) <= set(signals):
            labels.setdefault(method.signals, " and ".join(method.signals))
    partial = {label: subset for subset, label in labels.items() if label == BASE or len(subset) < len(signals)}
    return partial | {RERANKED: tuple(signals)}
