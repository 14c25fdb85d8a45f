"""The ranker that every fit starts from. It was trained on many graphs, by `kgcore.building.pretraining`.

It knows no entity and no relation, only what each feature is usually worth.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from kgcore.errors import UserError
from kgcore.files import write_whole
from kgcore.signals.signal import Arrays

SHIPPED = Path(__file__).with_name("prior.safetensors")


@dataclass(frozen=True, eq=False)
class Prior:
    names: tuple[str, ...]
    """The features that it reads."""
    arrays: Arrays
    """One network, with its features' `mean` and `deviation`."""

    def write(self, path: Path) -> None:
        write_whole(path, save(self.arrays, {"features": json.dumps(self.names)}))


def read_prior(path: str = "") -> Prior:
    """Without a path, the shipped one."""
    try:
        with safe_open(Path(path or SHIPPED).expanduser(), "numpy") as file:
            keys = file.keys()
            return Prior(tuple(json.loads(file.metadata()["features"])), {key: file.get_tensor(key) for key in keys})
    except OSError, SafetensorError, KeyError, TypeError:
        raise UserError(f"{path or SHIPPED} is not a pre-trained ranker. Make one with: make ranker") from None
