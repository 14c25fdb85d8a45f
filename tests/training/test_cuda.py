"""These need a GPU, and are skipped without one."""

import pytest
import torch

from kgcore.building.build import build
from kgcore.workspace.workspace import Workspace

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA device.")


def learned(folder):
    """Objects are named by their content."""
    manifest = Workspace(folder).manifest
    (entry,) = manifest.models.values()
    return entry.vectors, entry.results, entry.final, entry.signals, manifest.shared


@pytest.mark.parametrize(
    ("model", "signals", "settings"),
    [
        ("complex", ["prototypes", "evidence", "text"], {"evidence.messages": True, "evidence.retrieve_back": True}),
        ("typedm", ["evidence"], {"negatives": 64}),
        ("transh", [], {"loss": "margin", "negatives": 4, "optimizer": "adam", "learning_rate": 0.01}),
    ],
)
def test_the_same_seed_gives_the_same_workspace(graph, request_for, tmp_path, model, signals, settings):
    for name in ("one", "other"):
        build(graph, tmp_path / name, request_for(signals, settings, model=model, device="cuda", final=True))
    assert learned(tmp_path / "one") == learned(tmp_path / "other")
    assert not torch.are_deterministic_algorithms_enabled()
