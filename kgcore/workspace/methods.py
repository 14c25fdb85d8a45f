"""A model's entry as one of its methods sees it."""

from kgcore.rerank.methods import EVERYTHING, METHODS, subsets
from kgcore.storage.manifest import MethodEntry, ModelEntry, SignalEntry


def _signals_of(entry: ModelEntry, name: str) -> tuple[str, ...] | None:
    return METHODS[name].signals if name in METHODS else subsets(list(entry.signals)).get(name)


def holds_all(entry: ModelEntry, name: str) -> bool:
    return name == EVERYTHING or _signals_of(entry, name) == tuple(entry.signals)


def _labels(entry: ModelEntry) -> dict[tuple[str, ...], str]:
    """Of the subsets of its signals that the build measured."""
    return {signals: label for label, signals in subsets(list(entry.signals)).items() if label in entry.variants}


def has_method(entry: ModelEntry, name: str) -> bool:
    """Whether the build measured such a method, with only some of the model's signals."""
    return not holds_all(entry, name) and _signals_of(entry, name) in _labels(entry)


def method_entry(entry: ModelEntry, name: str) -> tuple[MethodEntry, list[int]]:
    """And for each of its variants, the row of the model's saved ranks."""
    signals = _signals_of(entry, name) or ()
    labels = _labels(entry)
    sources = {own: labels[subset] for own, subset in subsets(signals).items() if subset in labels}

    def kept(entries: dict[str, SignalEntry]) -> dict[str, SignalEntry]:
        return {signal: entries[signal] for signal in signals}

    changes = {
        "method": name,
        "signals": kept(entry.signals),
        "variants": {own: entry.variants[source] for own, source in sources.items()},
        "references": {own: entry.references[source] for own, source in sources.items() if source in entry.references},
        "final": entry.final and entry.final.model_copy(update={"signals": kept(entry.final.signals)}),
    }
    rows = [list(entry.variants).index(source) for source in sources.values()]
    return MethodEntry.model_validate(dict(entry) | changes), rows
