import pytest
import torch

from kgcore.errors import UserError
from kgcore.training.hardware import pick_device, repeatable
from kgcore.training.workers import process_group


def test_mps_is_used_only_by_name(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert (pick_device("auto"), pick_device("mps")) == ("cpu", "mps")


def test_two_workers_are_refused_one_gpu(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    with pytest.raises(UserError, match=r"2 workers.*--nproc-per-node 1"), process_group("cuda"):
        pass


@pytest.mark.parametrize(("device", "fixed"), [("cuda", True), ("cpu", False)])
def test_only_cuda_is_held_to_a_fixed_order_and_only_for_a_while(device, fixed):
    def held():
        return torch.are_deterministic_algorithms_enabled(), not torch.backends.cuda.mem_efficient_sdp_enabled()

    with repeatable(device):
        assert held() == (fixed, fixed)
    assert held() == (False, False)
