import torch

from kgcore.training.hardware import pick_device


def test_mps_is_used_only_by_name(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert (pick_device("auto"), pick_device("mps")) == ("cpu", "mps")
