"""Fixed starting values. Each start gives one window of ranks to component 2 and the rest to component 1."""

import math
from typing import NamedTuple

import numpy as np

from mixreport.core import Array, Family, Mixture, Sample
from mixreport.core.families import Standard
from mixreport.core.jit import helper, kernel, scratch
from mixreport.estimators.search.prepared import COUNT, LENGTH, SIZE, STATUS, VALUE, Prepared, prepare, restore

_MOST_KNOTS = 40
_MODE_EVIDENCE = 6.0  # in log-likelihood


class Windows(NamedTuple):
    """The sorted shares at which windows begin or end, and each window's two positions among them.

    `mode` adds one start where the values are densest.
    """

    knots: Array
    ends: Array
    mode: bool


def windows(*spans: tuple[float, float], mode: bool = False) -> Windows:
    knots = np.unique([0.0, 1.0, *np.ravel(spans)])
    assert len(knots) <= _MOST_KNOTS
    return Windows(knots, np.searchsorted(knots, spans), mode)


# A mean split, a variance split, and a small and a rare group on each side. Every set is its own
# mirror image, so negating the data negates the fit.
FIRST = windows((0.5, 1), (0.25, 0.75), (0.8, 1), (0, 0.2), (0.96, 1), (0, 0.04), mode=True)
# For data sets on which none of those converges.
SECOND = windows(
    *[(share, 1) for share in (0.02, 0.1, 0.35, 0.65, 0.9, 0.98)],
    *[(low, 1 - low) for low in (0.02, 0.1, 0.4)],
    *[(low / 20, low / 20 + 0.2) for low in (1, 3, 5, 7, 9, 11, 13, 15)],
    (0.1, 0.5),
    (0.5, 0.9),
)


@kernel
def _window_starts(points: Array, facts: Array, knots: Array, ends: Array, out: Array) -> None:
    sums, last = scratch(_MOST_KNOTS, 2), len(knots) - 1
    for row in range(len(facts)):
        if facts[row, STATUS] != 0:
            continue
        size, length = facts[row, SIZE], int(facts[row, LENGTH])
        index, passed, total, squares = 0, 0.0, 0.0, 0.0
        for knot in range(len(knots)):
            wanted = knots[knot] * size
            while index < length - 1 and passed + points[row, COUNT, index] <= wanted:
                count, value = points[row, COUNT, index], points[row, VALUE, index]
                passed, total, squares = (passed + count, total + count * value, squares + count * value * value)
                index += 1
            part, value = wanted - passed, points[row, VALUE, index]
            sums[knot, 0], sums[knot, 1] = ((total + part * value) / size, (squares + part * value * value) / size)
        for start in range(len(ends)):
            low, high = ends[start, 0], ends[start, 1]
            share = knots[high] - knots[low]
            total, squares = sums[high, 0] - sums[low, 0], sums[high, 1] - sums[low, 1]
            out[row, start, 0] = math.log(share / (1 - share))
            for side in (1, 0):
                mean = total / share
                variance = squares / share - mean * mean
                out[row, start, 1 + side] = mean
                # A window of ranks understates its group's spread, and a window of ties has none.
                widened = variance * (2.0 if side else 1.0) if variance > 1e-14 else 0.05
                out[row, start, 3 + side] = 0.5 * math.log(widened)
                share, total, squares = 1 - share, sums[last, 0] - total, sums[last, 1] - squares
        if out.shape[1] > len(ends):
            _mode_start(points[row, VALUE], length, out[row, len(ends)])


@helper
def _mode_start(values: Array, length: int, out: Array) -> None:
    """A narrow group inside a wide one can lie between any fixed windows: start where values are densest.

    The start is NaN unless they are far denser than chance allows under one normal curve.
    """
    count, least, width, centre = max(8, length // 25), math.inf, math.inf, 0.0
    for first in range(length - count):
        span = values[first + count] - values[first]
        middle = values[first] + 0.5 * span
        # Roughly the normal density, with tails heavy enough that a few far values are no mode.
        expected = 0.4 * span / (1 + min(middle * middle, 4.0))
        if 0 < expected < least:
            least, width, centre = expected, span, middle
    excess = count / (length * least)
    clear = excess > 1 and count * (math.log(excess) - 1 + 1 / excess) > _MODE_EVIDENCE
    out[0], out[2], out[4] = math.log(2 * count / length) if clear else math.nan, centre, math.log(width)


def window_starts(prepared: Prepared, chosen: Windows, standard: Standard) -> Array:
    """Search coordinates, rows × starts × 5. A start that does not apply is NaN."""
    starts = np.zeros((len(prepared.facts), len(chosen.ends) + chosen.mode, 5))
    _window_starts(*prepared, chosen.knots, chosen.ends, starts)
    if standard.mean:
        starts[..., 3:] -= math.log(standard.sd)
        starts[..., 1:3] -= standard.mean * np.exp(starts[..., 3:])
    return starts


def first_starts(sample: Sample, family: Family) -> Mixture:
    """The usual starts for these values as mixtures, for another program to climb from."""
    prepared = prepare(sample[None], family)
    theta = window_starts(prepared, FIRST, family.standard)[0]
    theta = theta[~np.isnan(theta[:, 0])]
    blank = np.zeros(len(theta), np.int8)
    return restore(prepared.take(blank), family, theta, blank.astype(float), blank).mixture
