"""Telling a real narrow component from a spike on a few values."""

import math

import numpy as np

from mixreport.core.arrays import Array
from mixreport.core.jit import helper, kernel
from mixreport.estimators.prepared import LENGTH, MERGED, SIZE, VALUE, Prepared

LOG_NARROW, LOG_NEEDLE = math.log(0.25), math.log(0.01)


@helper
def narrow_holding(theta: Array, size: float) -> float:
    """How many of `size` values the narrower component holds."""
    return size / (1 + math.exp(theta[0] if theta[3] < theta[4] else -theta[0]))


@helper
def is_spike(theta: Array, points: Array, facts: Array, row: int) -> bool:
    """An SD ratio under 0.25 on few values, or under 0.01 on few distinct ones.

    Few is under 10, or under both 5% and 50. Five or more distinct values that stand four of the
    wider component's SDs away from it are a real group.
    """
    log_ratio = -abs(theta[3] - theta[4])
    if not log_ratio < LOG_NARROW:
        return False
    size = facts[row, SIZE]
    held = narrow_holding(theta, size)
    few = held < max(10.0, min(0.05 * size, 50.0))
    if not few and log_ratio >= LOG_NEEDLE:
        return False
    narrow = 0 if theta[3] < theta[4] else 1
    centre, reach, distinct = theta[1 + narrow], 3 * math.exp(theta[3 + narrow]), 0.0
    for index in range(int(facts[row, LENGTH])):
        distinct += (abs(points[row, VALUE, index] - centre) < reach) * (1 + points[row, MERGED, index])
    if abs(theta[1] - theta[2]) > 4 * math.exp(theta[4 - narrow]):
        return distinct < 5
    return few or distinct < 10


@kernel
def _mark(points: Array, facts: Array, theta: Array, out: Array) -> None:
    for row in range(theta.shape[0]):
        for index in range(theta.shape[1]):
            out[row, index] = is_spike(theta[row, index], points, facts, row)


def spikes_among(prepared: Prepared, theta: Array) -> Array:
    """`is_spike` for fits made elsewhere (rows × fits × 5)."""
    out = np.empty(theta.shape[:2], bool)
    _mark(*prepared, np.ascontiguousarray(theta), out)
    return out
