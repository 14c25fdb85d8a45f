"""Saved training state, so that a stopped run carries on where it was."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from kgcore.files import write_whole
from kgcore.training.hardware import is_leader

SECONDS_BETWEEN = 20.0


@dataclass
class Checkpoint:
    """One file of tensors and JSON notes. The caller names it after all that the run depends on; None keeps nothing."""

    path: Path | None = None
    saved_at: float = field(default_factory=time.monotonic)

    def load(self) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
        if self.path is None or not self.path.exists():
            return None
        with safe_open(self.path, "pt") as file:
            names = file.keys()
            return {name: file.get_tensor(name).clone() for name in names}, json.loads(file.metadata()["notes"])

    @property
    def due(self) -> bool:
        return self.path is not None and is_leader() and time.monotonic() - self.saved_at >= SECONDS_BETWEEN

    def save(self, tensors: dict[str, Tensor], notes: dict[str, Any]) -> None:
        assert self.path is not None
        write_whole(self.path, save({name: t.detach().cpu() for name, t in tensors.items()}, {"notes": json.dumps(notes)}))
        self.saved_at = time.monotonic()
