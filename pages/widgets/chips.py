"""A row of short texts, each of which a click acts on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from kgcore.data.change import Fact
from kgcore.data.graph import Graph
from pages.widgets.components import CHIPS
from pages.widgets.text import fact_title


@dataclass(frozen=True)
class Chip:
    key: str
    """It tells which was meant when a click comes after the row has changed."""
    title: str
    act: Callable[[], object]
    kind: str = ""


def fact_chips(graph: Graph, facts: Sequence[Fact], act: Callable[[Fact], object], kind: str = "") -> list[Chip]:
    return [Chip(repr((kind, *fact)), fact_title(graph, fact), partial(act, fact), kind) for fact in facts]


def chip_row(key: str, chips: Sequence[Chip], action: str, sign: str = "✕") -> None:
    """`action` says in words what `sign` does."""
    by_key = {chip.key: chip for chip in chips}

    def clicked(chosen: str) -> None:
        if chip := by_key.get(str(chosen)):
            chip.act()

    shown = [{"key": chip.key, "title": chip.title, "kind": chip.kind} for chip in chips]
    CHIPS(key, {"chips": shown, "action": action, "sign": sign}, clicked=clicked)
