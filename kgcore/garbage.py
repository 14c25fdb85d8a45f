"""The garbage collector's pace, in the processes that are ours: a command, a job and the app."""

import gc

ALLOCATIONS_A_COLLECTION = 50_000


def collect_less_often() -> None:
    """Importing torch makes very many lasting objects. At the usual pace, a fifth of its time goes to checking them."""
    gc.set_threshold(ALLOCATIONS_A_COLLECTION)
