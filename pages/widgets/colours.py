"""One colour for each thing on every page, from Okabe and Ito's palette for colour-blind readers."""

from itertools import cycle

from kgcore.signals.registry import SIGNALS

PALETTE = ("#E69F00", "#009E73", "#3F9BD8", "#CC79A7", "#D55E00", "#8F82F0", "#B8AE2C", "#7A5C3E")
BASE = "#8A909B"
FAINT = "rgba(138, 144, 155, 0.28)"
RERANKED = "#7C6DE0"
HEAD, TAIL, CANDIDATE = "#8F82F0", "#D55E00", "#CC79A7"
SIGNAL = dict(zip(SIGNALS, cycle(PALETTE), strict=False))


def of_variant(label: str) -> str:
    return BASE if label == "base" else SIGNAL.get(label.partition(" alone")[0], RERANKED)
