"""Where training runs, in what precision, and how workers share it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist

from kgcore.errors import UserError


def pick_device(name: str = "auto") -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [device for device, found in present.items() if found]
    if name != "auto" and name not in usable:
        raise UserError(f"The device {name!r} is not available here. Use --device with one of: {', '.join(usable)}.")
    return usable[0] if name == "auto" else name


def product_dtype(device: str, precision: str = "auto") -> torch.dtype:
    """bf16 where the processor has units for it. Elsewhere it is emulated, and slower than fp32."""
    if precision == "auto":
        if device == "cpu":
            units = torch.cpu.get_capabilities()
            fast = units.get("amx_bf16") or units.get("avx512_bf16")
        else:
            fast = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bf16" if fast else "fp32"
    return torch.bfloat16 if precision == "bf16" else torch.float32


@contextmanager
def workers(device: str) -> Iterator[None]:
    """Join the other processes that torchrun started, if it did."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if device == "cuda" else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


def my_share() -> slice:
    """This worker's part of any list that all workers hold."""
    return slice(dist.get_rank(), None, dist.get_world_size()) if dist.is_initialized() else slice(0, None, 1)


def is_leader() -> bool:
    return my_share().start == 0


def add_up(*tensors: torch.Tensor) -> None:
    """Replace each tensor with its sum over all workers."""
    if dist.is_initialized():
        for tensor in tensors:
            dist.all_reduce(tensor)


def leaders_view(flag: bool, device: str) -> bool:
    """Workers' clocks differ, so all follow the leader in what depends on one."""
    vote = torch.tensor(float(flag and is_leader()), device=device)
    add_up(vote)
    return bool(vote)
