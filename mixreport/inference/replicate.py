"""Random replicates in blocks, each with a seed of its own, so that workers never change an answer."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, TypeVar

import numpy as np

from mixreport.core import Array, Mixture, Workers
from mixreport.core.parallel import SERIAL, blocks
from mixreport.thresholds import FEWEST_DRAWS, LARGEST_RESAMPLE, RARE_GROUP, USUAL_RESAMPLE

Draws = TypeVar("Draws")


class Stream(IntEnum):
    """Each use of the seed draws its own numbers."""

    resample = 1
    shuffle = 2
    simulate = 3
    halve = 4
    repick = 5


def joined(parts: Sequence[Any]) -> Any:
    """Blocks of arrays or mixtures as one, or of lists or named tuples of those. A plain number is the same in all."""
    if isinstance(parts[0], list):
        return list(map(joined, zip(*parts, strict=True)))
    if isinstance(parts[0], tuple):
        return type(parts[0])(*map(joined, zip(*parts, strict=True)))
    if isinstance(parts[0], Mixture):
        return Mixture.joined(parts)
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else parts[0]


def replicate(
    block: Callable[..., Draws],
    count: int,
    size: int,
    seed: tuple[int, ...],
    *arguments: Any,
    workers: Workers = SERIAL,
) -> Draws:
    """Join what `block(generator, (replicates, size), *arguments)` gives for each block of `count` replicates."""
    tasks = (
        (np.random.default_rng([*seed, rows.start]), (rows.stop - rows.start, size), *arguments)
        for rows in blocks(count, size)
    )
    return joined(list(workers.map(block, tasks)))


def bounded_size(size: int, share: float = 0.5) -> int:
    """How many subjects a replicate holds: all, up to a bound that is higher where a group is rare."""
    return min(size, max(USUAL_RESAMPLE, min(LARGEST_RESAMPLE, round(RARE_GROUP / min(share, 1 - share)))))


def percentiles(draws: Array, around: float, shrink: float) -> tuple[float, float]:
    """The middle 95% of the finite draws, pulled towards `around` where replicates were smaller than the data.

    It reaches at least that far: where most replicates find other optima, the estimate is still a possible value.
    """
    finite = draws[np.isfinite(draws)]
    low, high = np.quantile(finite, [0.025, 0.975]) if len(finite) >= FEWEST_DRAWS else (np.nan, np.nan)
    return around + np.minimum(low - around, 0) * shrink, around + np.maximum(high - around, 0) * shrink
