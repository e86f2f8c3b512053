"""What values must be like for a fit, and a component for a group. Kernels compile these in."""

from enum import IntEnum
from typing import Any

import numpy as np

from mixreport.core.sample import Sample
from mixreport.findings import Finding

FEWEST_VALUES = 10  # two for each parameter
FEWEST_DISTINCT = 5  # one for each parameter
WIDEST_RANGE = 1e140  # beyond this, or under its inverse, variances leave the range of floating point
FEWEST_FOR_SPREAD = 5  # fewer values say next to nothing about an SD
FEWEST_IN_GROUP = 10  # resamples of fewer say little
SMALLEST_SHARE = 0.05  # about as many stray values as real data have
ALWAYS_ENOUGH = 50  # so many values are a group in a study of any size
PILE_EXCESS = 1.5  # a bell curve that is cut into steps does not end on a step so much higher than the next
NARROW_RATIO = 0.25  # chance seldom gives a few neighbours an SD this far under the others'
SPIKE_RATIO = 0.01  # a tenth of the narrowest ratio that Lourens et al. simulate


class Status(IntEnum):
    """How a fit ended. When no start converges, the lowest of their statuses is reported."""

    converged = 0
    collapsed = 1
    one_component = 2
    not_converged = 3
    no_solution = 4
    too_few = 5
    constant = 6
    not_positive = 7
    not_finite = 8


def smallest_component(size: Any, fewest: float, share: float) -> Any:
    """How many of `size` values a component needs to be more than a few strays."""
    return np.maximum(fewest, np.minimum(share * size, ALWAYS_ENOUGH))


def pile_share(sample: Sample) -> Any:
    """Each row's share of values piled at its lowest or its highest exact one.

    A declared limit is no pile, and nor is an end of a coarse scale that has about as many ties as the value beside it.
    """
    exact, piles = sample.values if sample.sides is None else np.where(sample.sides == 0, sample.values, np.nan), []
    for end in (np.fmin, np.fmax):
        tied = exact == end.reduce(exact, axis=-1, keepdims=True)
        beside = exact == end.reduce(np.where(tied, np.nan, exact), axis=-1, keepdims=True)
        piles.append(tied.sum(axis=-1) * (tied.sum(axis=-1) > PILE_EXCESS * beside.sum(axis=-1)))
    return np.maximum(*piles) / np.maximum((~np.isnan(sample.values)).sum(axis=-1), 1)


def failure(status: Status) -> Finding:
    needs: dict[Status, dict[str, float]] = {
        Status.too_few: {"fewest": FEWEST_VALUES, "distinct": FEWEST_DISTINCT},
        Status.not_finite: {"widest": WIDEST_RANGE, "narrowest": 1 / WIDEST_RANGE},
    }
    return Finding(status.name, needs.get(status, {}))
