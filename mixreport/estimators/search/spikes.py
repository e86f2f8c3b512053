"""Telling a real narrow component from a spike on a few values."""

import math

import numpy as np

from mixreport.core import Array, Mixture, Sample, adequacy
from mixreport.core.adequacy import FEWEST_FOR_SPREAD, FEWEST_IN_GROUP, SMALLEST_SHARE, smallest_component
from mixreport.core.jit import helper, kernel
from mixreport.estimators.search.prepared import LENGTH, MERGED, SIZE, VALUE, Prepared, prepare, to_theta

helper(smallest_component)
LOG_NARROW = math.log(adequacy.NARROW_RATIO)
LOG_SPIKE = math.log(adequacy.SPIKE_RATIO)


@helper
def narrow_holding(theta: Array, size: float) -> float:
    """How many of `size` values the narrower component holds."""
    return size / (1 + math.exp(theta[0] if theta[3] < theta[4] else -theta[0]))


@helper
def is_spike(theta: Array, points: Array, facts: Array, row: int) -> bool:
    """A narrow component that is too small, or a very narrow one on few distinct values.

    Enough distinct values for an SD, standing four of the wider component's SDs away from it, are a real group.
    """
    log_ratio = -abs(theta[3] - theta[4])
    if not log_ratio < LOG_NARROW:
        return False
    size = facts[row, SIZE]
    held = narrow_holding(theta, size)
    few = held < smallest_component(size, FEWEST_IN_GROUP, SMALLEST_SHARE)
    if not few and log_ratio >= LOG_SPIKE:
        return False
    narrow = 0 if theta[3] < theta[4] else 1
    centre, reach, distinct = theta[1 + narrow], 3 * math.exp(theta[3 + narrow]), 0.0
    for index in range(int(facts[row, LENGTH])):
        distinct += (abs(points[row, VALUE, index] - centre) < reach) * (1 + points[row, MERGED, index])
    if abs(theta[1] - theta[2]) > 4 * math.exp(theta[4 - narrow]):
        return distinct < FEWEST_FOR_SPREAD
    return few or distinct < FEWEST_IN_GROUP


@kernel
def _mark(points: Array, facts: Array, theta: Array, out: Array) -> None:
    for row in range(theta.shape[0]):
        for index in range(theta.shape[1]):
            out[row, index] = is_spike(theta[row, index], points, facts, row)


def spikes_among(prepared: Prepared, theta: Array) -> Array:
    """`is_spike` at many points (rows × fits × 5)."""
    out = np.empty(theta.shape[:2], bool)
    _mark(*prepared, np.ascontiguousarray(theta), out)
    return out


def are_spikes(sample: Sample, mixtures: Mixture) -> Array:
    """`is_spike` for a stack of fits to these values that were made elsewhere."""
    prepared = prepare(sample[None], mixtures.family)
    return spikes_among(prepared, to_theta(prepared, mixtures.vector[None]))[0]
