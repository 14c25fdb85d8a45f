"""Where training runs, and in what precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
lazy from torch.nn.attention import SDPBackend, sdpa_kernel

from kgcore.errors import UserError


def pick_device(name: str = "auto") -> str:
    """`auto` is CUDA, else the CPU. Queries are scored from several threads, which can crash PyTorch on MPS."""
    present = {"cuda": torch.cuda.is_available(), "cpu": True, "mps": torch.backends.mps.is_available()}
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
def repeatable(device: str) -> Iterator[None]:
    """Left to itself, CUDA adds up gradients in no fixed order, and a seed gives another result on each run."""
    if device != "cuda":
        yield
        return
    was_on = torch.are_deterministic_algorithms_enabled()
    was_lenient = torch.is_deterministic_algorithms_warn_only_enabled()
    # Another package's model may use an operation that has no such form.
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.use_deterministic_algorithms(was_on, warn_only=was_lenient)
