"""Batches of array work spread over the processor's cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

lazy from joblib import cpu_count
lazy from threadpoolctl import threadpool_limits

# Each worker holds a batch of scores, so their number bounds the memory.
MOST_WORKERS = 8
SERIAL_SHARE = 0.4


def worker_count() -> int:
    return min(MOST_WORKERS, cpu_count())  # It heeds a container's limit, as os.cpu_count does not.


def speed_up() -> float:
    """Roughly what `in_threads` gains over one core. Part of each batch holds the interpreter."""
    return 1 / (SERIAL_SHARE + (1 - SERIAL_SHARE) / worker_count())


def in_threads[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, in order, with only a few results alive at once.

    A worker's matrix products keep to one core. The passes between them, which BLAS cannot share out, then use all.
    """
    items = list(items)
    if len(items) < 2:
        yield from map(work, items)
        return
    workers = worker_count()
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(workers) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
