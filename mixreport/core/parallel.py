"""One way to spread independent tasks over cores or a cluster."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from mixreport.errors import InputError, SetupError

Result = TypeVar("Result")
BLOCK_VALUES = 100_000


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
        import joblib

        calls = (joblib.delayed(function)(*task) for task in tasks)
        if self.scheduler is None:
            # Kernels release the GIL, so threads scale without copying the data.
            yield from joblib.Parallel(self.count or -1, backend="threading", return_as="generator")(calls)
            return
        with _client(self.scheduler), joblib.parallel_config(backend="dask"):
            results = joblib.Parallel(-1)(calls)
        yield from results


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise SetupError("--scheduler needs Dask. Install mixreport with the extra [cluster].") from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}: {error}") from None


SERIAL = Workers(1)
