"""One way to spread independent tasks over cores or a cluster."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from mixreport.errors import InputError, SetupError
from mixreport.processes import usable_cores

Result = TypeVar("Result")
BLOCK_VALUES = 100_000
CLUSTER_PATIENCE = 10  # seconds without a scheduler or a worker

# glibc keeps freed memory up to twice the largest array that it has seen freed. Without this one, which is never
# touched, each block's arrays would go back to the system and be faulted in again: a fifth of a fit's time.
np.empty(24_000_000, np.uint8)


def blocks(rows: int, width: int) -> list[slice]:
    """Row ranges of bounded memory. They depend on the data alone, never on the number of workers."""
    step = max(1, BLOCK_VALUES // max(width, 64))
    return [slice(first, min(first + step, rows)) for first in range(0, rows, step)]


@dataclass(frozen=True)
class Workers:
    """`count` threads (None: all cores), or the Dask cluster whose scheduler is at `scheduler`."""

    count: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise InputError("workers must be at least 1; leave it out to use all cores.")

    def map(self, function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        """`function(*task)` for each task, in order."""
        tasks = list(tasks)
        if self.scheduler is None and (self.count == 1 or len(tasks) < 2):
            yield from (function(*task) for task in tasks)
            return
        if self.scheduler is not None:
            yield from _on_cluster(self.scheduler, function, tasks)
            return
        # Kernels release the GIL, so threads scale without copying the data. joblib's own pool polls every 10 ms.
        pool = ThreadPoolExecutor(self.count or usable_cores())
        try:
            yield from pool.map(lambda task: function(*task), tasks)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _on_cluster(address: str, function: Callable[..., Result], tasks: list[tuple[Any, ...]]) -> Iterator[Result]:
    try:
        import distributed
    except ImportError:
        raise SetupError("--scheduler needs Dask. Install mixreport with the extra [cluster].") from None
    try:
        client = distributed.Client(address, timeout=CLUSTER_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}: {error}") from None
    # Dask logs a traceback for each call that a lost scheduler cuts short.
    log, staffed = logging.getLogger("distributed.client"), time.monotonic()
    level = log.level
    log.setLevel(logging.CRITICAL + 1)
    try:
        for future in [client.submit(function, *task, pure=False) for task in tasks]:
            while not future.done():
                with suppress(TimeoutError):
                    future.exception(timeout=0.5)
                if future.done() or client.sync(client.scheduler.ncores, callback_timeout=CLUSTER_PATIENCE):
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > CLUSTER_PATIENCE:
                    raise SetupError(f"The Dask cluster at {address!r} has had no worker for {CLUSTER_PATIENCE} s.")
            yield future.result()
    except Exception as error:
        if isinstance(error, distributed.KilledWorker):
            raise SetupError(f"Workers of the Dask cluster at {address!r} died on this work.") from None
        if isinstance(error, OSError | CancelledError) or client.status != "running":
            raise SetupError(f"The Dask scheduler at {address!r} was lost.") from None
        raise
    finally:
        with suppress(Exception):
            client.close(timeout=2)
        log.setLevel(level)


SERIAL = Workers(1)
