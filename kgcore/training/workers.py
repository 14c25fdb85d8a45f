"""Work shared among the processes that torchrun starts.

The first process leads: it alone reads files, builds and writes. The others wait in `process_group` for tasks, which
the leader hands out with `run_on_all`.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Any

import torch
import torch.distributed as dist

from kgcore.errors import UserError


class WorkerLost(UserError):
    """Another process has ended, and with it the work that they shared."""


def _check_device(device: str) -> None:
    """Each worker on this machine needs a GPU of its own."""
    workers = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if device == "mps":
        raise UserError("Several workers cannot share MPS. Run without torchrun, or pass --device cpu.")
    if device == "cuda" and workers > (gpus := torch.cuda.device_count()):
        raise UserError(
            f"torchrun started {workers} workers here, and each needs a GPU of its own, but this machine shows {gpus}. "
            f"Pass --nproc-per-node {gpus} to torchrun, or --device cpu to kgcore."
        )


@contextmanager
def process_group(device: str) -> Iterator[bool]:
    """Join the other processes, if there are any. Yields whether to go on and lead; a follower's work is then over."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield True
        return
    _check_device(device)
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    # Followers wait through all the stages that only the leader runs.
    dist.init_process_group("nccl" if device == "cuda" else "gloo", timeout=timedelta(hours=12))
    try:
        # Whoever has gone says why, and the leader says what to do.
        with suppress(WorkerLost):
            while not is_leader() and (task := _broadcast(None)):
                task()
        yield is_leader()
        if is_leader():
            _broadcast(None)
    finally:
        dist.destroy_process_group()


@contextmanager
def _together() -> Iterator[None]:
    """Around an exchange between the workers."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        cause = str(error).partition("\n")[0][:200]
        raise WorkerLost(f"A worker was lost ({cause}). Run the command again to resume.") from error


def run_on_all[Result](work: Callable[..., Result], *arguments: Any, **leaders_own: Any) -> Result:
    """Run `work` in every process. Keyword arguments, such as a progress bar, stay with the leader."""
    if dist.is_initialized():
        _broadcast(partial(work, *arguments))
    return work(*arguments, **leaders_own)


def _broadcast(task: Callable[[], Any] | None) -> Callable[[], Any] | None:
    box = [task]
    with _together():
        dist.broadcast_object_list(box)
    return box[0]


def shard() -> slice:
    """This worker's part of any list that all workers hold."""
    return slice(dist.get_rank(), None, dist.get_world_size()) if dist.is_initialized() else slice(0, None, 1)


def is_leader() -> bool:
    return shard().start == 0


def all_reduce(*tensors: torch.Tensor) -> None:
    """Replace each tensor with its sum over all workers."""
    if dist.is_initialized():
        with _together():
            for tensor in tensors:
                dist.all_reduce(tensor)


def leaders_view(flag: bool, device: str) -> bool:
    """Workers' clocks differ, so all follow the leader in what depends on one."""
    vote = torch.tensor(float(flag and is_leader()), device=device)
    all_reduce(vote)
    return bool(vote)
