"""Every signal by name: ours, those of the entry point group `kgcore.signals`, then those that workspaces store."""

import re
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from kgcore.errors import Notice, UserError
from kgcore.plugins import plugins
from kgcore.signals.evidence import Evidence
from kgcore.signals.functions import SignalFunction, offer
from kgcore.signals.prototypes import Prototypes
from kgcore.signals.signal import Signal, Weight
from kgcore.signals.stored import StoredSignal
from kgcore.signals.text import TextSignal

NAME = re.compile(r"[^\W\d_][\w-]{0,39}")
# The columns beside which a signal's stands in a table of predictions, and words that options take.
RESERVED = (
    *("rank", "name", "id", "status", "base_rank", "probability", "score", "base_score", "reason", "view"),
    *("relation", "asked", "seed_ranks", "rank_mean", "rank_sd", "none", "base", "tuner"),
)
_DECLARING = threading.Lock()


class _Growing[Value](Mapping[str, Value]):
    """It may gain a key while another thread walks it."""

    def __init__(self) -> None:
        self._items: dict[str, Value] = {}

    def add(self, key: str, value: Value) -> None:
        self._items = self._items | {key: value}

    def __getitem__(self, key: str) -> Value:
        return self._items[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)


SIGNALS: _Growing[type[Signal]] = _Growing()
"""In the order of fitting: a signal may take its shortlist from those before it."""
WEIGHTS: _Growing[Weight] = _Growing()
SIGNAL_OF: _Growing[str] = _Growing()


def _add(name: str, kind: type[Signal]) -> None:
    for weight in kind.weights:
        SIGNAL_OF.add(weight.key, name)
        WEIGHTS.add(weight.key, weight)
    SIGNALS.add(name, kind)


def declare(name: str) -> None:
    """Make a stored signal known. All but its values follows from its name, so workspaces may share that."""
    with _DECLARING:
        if is_declared(name):
            return
        if not NAME.fullmatch(name):
            raise UserError(
                f'A signal cannot be called "{name}". Start its name with a letter, and go on with letters, digits, '
                "_ or -, 40 at most."
            )
        if name in (*SIGNALS, *WEIGHTS, *RESERVED):
            raise UserError(f'The name "{name}" is taken by a signal, a weight or a column. Call the signal another.')
        _add(name, StoredSignal.called(name))


def is_declared(name: str) -> bool:
    """Whether the signal of that name is a stored one."""
    return name in SIGNALS and issubclass(SIGNALS[name], StoredSignal)


def _install(found: Mapping[str, Any]) -> dict[str, SignalFunction]:
    """Returns those that are functions."""
    functions = {}
    for name, plugin in found.items():
        if isinstance(plugin, type) and issubclass(plugin, Signal):
            _add(name, plugin)
            continue
        try:
            declare(name)
        except UserError as error:
            warnings.warn(f"A plug-in was left out. {error}", Notice, stacklevel=2)
        else:
            offer(name, plugin)
            functions[name] = plugin
    return functions


OURS = {"prototypes": Prototypes, "evidence": Evidence, "text": TextSignal}
INSTALLED_FUNCTIONS = _install(OURS | plugins("kgcore.signals"))
INSTALLED = dict(SIGNALS)
"""Those that any build can fit."""


def quick(signals: Iterable[str]) -> set[str]:
    """Those of them that can score thousands of new queries in good time."""
    return {name for name in signals if name in SIGNALS and not SIGNALS[name].slow_to_score}
