"""Every signal by name: ours, then those of the entry point group `kgcore.signals`."""

from collections.abc import Iterable

from kgcore.plugins import plugins
from kgcore.signals.evidence import Evidence
from kgcore.signals.prototypes import Prototypes
from kgcore.signals.signal import Signal, Weight
from kgcore.signals.text import TextSignal

# In the order of fitting: a signal may take its shortlist from those before it.
SIGNALS: dict[str, type[Signal]] = {
    "prototypes": Prototypes,
    "evidence": Evidence,
    "text": TextSignal,
} | plugins("kgcore.signals")

WEIGHTS: dict[str, Weight] = {weight.key: weight for signal in SIGNALS.values() for weight in signal.weights}
SIGNAL_OF: dict[str, str] = {weight.key: name for name, signal in SIGNALS.items() for weight in signal.weights}


def quick(signals: Iterable[str]) -> set[str]:
    """Those of them that can score thousands of new queries in good time."""
    return {name for name in signals if name in SIGNALS and not SIGNALS[name].slow_to_score}
