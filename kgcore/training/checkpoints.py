"""Saved training state, so that a stopped run carries on where it was."""

import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from kgcore.files import write_whole
from kgcore.training.workers import is_leader

SECONDS_BETWEEN = float(os.environ.get("KGCORE_CHECKPOINT_SECONDS", 20))


@dataclass
class Checkpoint:
    """One file of tensors and JSON notes. The caller names it after all that the run depends on; None keeps nothing."""

    path: Path | None = None
    saved_at: float = field(default_factory=time.monotonic)
    found: tuple[dict[str, Tensor], dict[str, Any]] | None = field(default=None, init=False)
    """What an earlier run left. It is read at once, so that it travels to workers that cannot see the file."""

    def __post_init__(self) -> None:
        if self.path is not None and self.path.exists():
            # A damaged checkpoint costs only the time that it would have saved.
            with suppress(SafetensorError), safe_open(self.path, "pt") as file:
                names = file.keys()
                notes = json.loads(file.metadata()["notes"])
                self.found = {name: file.get_tensor(name).clone() for name in names}, notes

    @property
    def due(self) -> bool:
        return self.path is not None and is_leader() and time.monotonic() - self.saved_at >= SECONDS_BETWEEN

    def save(self, tensors: dict[str, Tensor], notes: dict[str, Any]) -> None:
        assert self.path is not None
        write_whole(
            self.path, save({name: t.detach().cpu() for name, t in tensors.items()}, {"notes": json.dumps(notes)})
        )
        self.saved_at = time.monotonic()
