"""One colour for each thing on every page, from Okabe and Ito's palette for colour-blind readers."""

from kgcore.signals.registry import OURS, SIGNALS
from kgcore.storage import manifest

PALETTE = ("#E69F00", "#009E73", "#3F9BD8", "#CC79A7", "#D55E00", "#8F82F0", "#B8AE2C", "#7A5C3E")
BASE = "#8A909B"
FAINT = "rgba(138, 144, 155, 0.28)"
RERANKED = "#7C6DE0"
HEAD = "#8F82F0"
TAIL = "#D55E00"
CANDIDATE = "#009E73"
SEARCHED = "#CC79A7"
WHAT_IF = "#E69F00"
BETTER = "#3F9BD8"
WORSE = "#D55E00"


def of_signal(name: str) -> str:
    """Ours keep the first colours to themselves, and all others take the rest in turn."""
    index = list(SIGNALS).index(name)
    others = PALETTE[len(OURS) :]
    return PALETTE[index] if name in OURS else others[(index - len(OURS)) % len(others)]


def of_variant(label: str) -> str:
    signal = label.partition(" alone")[0]
    if signal in SIGNALS:
        return of_signal(signal)
    return BASE if label == manifest.BASE else RERANKED
