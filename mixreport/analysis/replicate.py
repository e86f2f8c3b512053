"""Random replicates in blocks, each with a seed of its own, so that workers never change an answer."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np

from mixreport.core.arrays import Array
from mixreport.core.parallel import blocks

Arrays = dict[str, Array]
USUAL_CAP, HIGHEST_CAP, RARE_GROUP = 2000, 20_000, 200


class Stream(IntEnum):
    """Each use of the seed draws its own numbers."""

    resample = 1
    shuffle = 2
    simulate = 3


def tasks(count: int, size: int, seed: tuple[int, ...], *arguments: Any) -> list[tuple[Any, ...]]:
    """(generator, (replicates, size), *arguments) for each block of `count` replicates."""
    return [
        (np.random.default_rng([*seed, rows.start]), (rows.stop - rows.start, size), *arguments)
        for rows in blocks(count, size)
    ]


def joined(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def replicate(block: Callable[..., Arrays], count: int, size: int, seed: tuple[int, ...], *arguments: Any) -> Arrays:
    """Run `block` on each of `tasks`, and join the arrays that it returns."""
    return joined([block(*task) for task in tasks(count, size, seed, *arguments)])


def bounded_size(size: int, share: float = 0.5) -> int:
    """How many subjects a replicate holds: all, up to 2,000, or more to keep 200 in a rare group."""
    return min(size, max(USUAL_CAP, min(HIGHEST_CAP, round(RARE_GROUP / min(share, 1 - share)))))


def percentiles(draws: Array, around: float = 0.0, shrink: float = 1.0) -> tuple[float, float]:
    """The middle 95% of the finite draws, pulled towards `around` where replicates were smaller than the data."""
    finite = draws[np.isfinite(draws)]
    low, high = np.quantile(finite, [0.025, 0.975]) if len(finite) >= 20 else (np.nan, np.nan)
    return around + (low - around) * shrink, around + (high - around) * shrink
