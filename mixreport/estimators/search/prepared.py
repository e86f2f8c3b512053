"""Data sets as kernels want them: sorted, standardised, and with ties merged into counts.

Sorting makes every fit independent of row order, and standardising of units.
"""

import math
from typing import NamedTuple

import numpy as np

from mixreport.core import Array, Family, Fits, Mixture, Sample, Status
from mixreport.core.adequacy import FEWEST_DISTINCT, FEWEST_VALUES, WIDEST_RANGE
from mixreport.core.jit import helper, kernel
from mixreport.core.mixture import EXCHANGED, EXCHANGED_SIGNS, first_is_higher

helper(first_is_higher)
# MERGED counts the further distinct values that a point of a binned data set speaks for.
VALUE, COUNT, CODE, MERGED, SCRATCH = range(5)
# A code is side + 3 × (label + 1), where a side is AT, ABOVE or (2) below its value. So 0 is exact and unlabelled.
AT, ABOVE = 0, 1
LENGTH, SIZE, CENTRE, SPREAD, EXACT_SIZE, STATUS, ROW, TOP_CODE = range(8)
LANES = 8
COARSE_FROM = 160
_NO_CODES: Array = np.zeros((0, 0), np.int8)
_NO_COVARIANCES = np.zeros((0, 5, 5))


class Prepared(NamedTuple):
    """`points[row]` has a line each of VALUE, COUNT and so on; `facts[row]` holds LENGTH, SIZE and so on."""

    points: Array
    facts: Array

    def take(self, rows: Array) -> "Prepared":
        return Prepared(self.points[rows], self.facts[rows])


NO_DATA = Prepared(np.zeros((0, 5, 0)), np.zeros((0, 8)))


@helper
def padded_length(facts: Array, row: int) -> int:
    """The length rounded up to whole vectors; the points added have count 0."""
    return (int(facts[row, LENGTH]) + LANES - 1) // LANES * LANES


@kernel
def _standardise(values: Array, codes: Array, points: Array, facts: Array, fewest: int, distinct: int) -> None:
    coded = codes.shape[0] > 0
    for row in range(values.shape[0]):
        size = values.shape[1]
        while size > 0 and math.isnan(values[row, size - 1]):
            size -= 1
        facts[row, SIZE], facts[row, ROW] = size, row
        if size < fewest:
            facts[row, STATUS] = Status.too_few.value
            continue
        lowest, middle, highest = values[row, 0], values[row, size // 2], values[row, size - 1]
        if not (highest - lowest < WIDEST_RANGE and (lowest == highest or highest - lowest > 1 / WIDEST_RANGE)):
            facts[row, STATUS] = Status.not_finite.value
            continue
        if lowest == highest:
            facts[row, STATUS] = Status.constant.value
            continue
        # Dividing by the range first keeps the squares from overflowing.
        shrink, total, squares = 1.0 / (highest - lowest), 0.0, 0.0
        for index in range(size):
            gap = (values[row, index] - middle) * shrink
            total += gap
            squares += gap * gap
        mean = total / size
        sd = math.sqrt(squares / size - mean * mean)
        centre, spread = middle + mean / shrink, sd / shrink
        length, exact, last_value, last_code, run = 0, 0, math.nan, 0, 0.0
        for index in range(size):
            value, code = values[row, index], codes[row, index] if coded else 0
            fresh = (value != last_value) | (code != last_code)
            length += fresh
            run = 1.0 if fresh else run + 1.0
            points[row, VALUE, length - 1] = (value - centre) / spread
            points[row, COUNT, length - 1] = run
            if coded:
                points[row, CODE, length - 1] = code
                facts[row, TOP_CODE] = max(facts[row, TOP_CODE], code)
            exact += code % 3 == AT
            last_value, last_code = value, code
        facts[row, LENGTH], facts[row, EXACT_SIZE] = length, exact
        facts[row, CENTRE], facts[row, SPREAD] = centre, spread
        if length < distinct or exact < distinct:
            facts[row, STATUS] = Status.too_few.value


def prepare(sample: Sample, family: Family, fewest: int = FEWEST_VALUES, distinct: int = FEWEST_DISTINCT) -> Prepared:
    """Prepare a row per data set. A row that cannot be fitted gets its STATUS and is skipped from here on."""
    values = np.array(family.to_axis(sample.values), dtype=float, order="C")
    if sample.sides is None and sample.labels is None:
        values.sort(axis=1)
        codes = _NO_CODES
    else:
        codes = np.zeros(values.shape, np.int8)
        if sample.sides is not None:
            codes += sample.sides % 3
        if sample.labels is not None:
            codes += 3 * (sample.labels + 1)
        order = np.lexsort((codes, values))
        values, codes = np.take_along_axis(values, order, 1), np.take_along_axis(codes, order, 1)
    rows, width = values.shape
    prepared = Prepared(np.zeros((rows, 5, width + LANES)), np.zeros((rows, 8)))
    _standardise(values, codes, *prepared, fewest, distinct)
    if family.logged:
        prepared.facts[(sample.values <= 0).any(axis=1), STATUS] = Status.not_positive
    return prepared


@kernel
def _coarsen(points: Array, facts: Array, coarse: Array, coarse_facts: Array) -> None:
    for row in range(points.shape[0]):
        length, size, kept = int(facts[row, LENGTH]), facts[row, SIZE], 0
        bins = size if length < COARSE_FROM else min(4 * math.sqrt(size), max(28.0, size / 20))
        values, counts, codes = points[row, VALUE], points[row, COUNT], points[row, CODE]
        # Each code is binned apart, as the values of different codes lie mixed together.
        for code in range(int(facts[row, TOP_CODE]) + 1):
            index, passed = 0, 0.0
            while index < length:
                # Bins thin out towards the tails, where a rare group would be.
                room, origin = min(size / bins, 0.4 * min(passed, size - passed)), values[index]
                members, count, total, squares = 0, 0.0, 0.0, 0.0
                while index < length:
                    more, gap = counts[index], values[index] - origin
                    if gap > 0.2 or (members and count + more > room):
                        break
                    if codes[index] == code:
                        members, count = members + 1, count + more
                        total, squares = total + more * gap, squares + more * gap * gap
                    index, passed = index + 1, passed + more
                mean, halves = total / count, min(members, 2)
                sd = math.sqrt(max(squares / count - mean * mean, 0.0)) if members > 1 else 0.0
                for half in range(halves):
                    coarse[row, VALUE, kept] = origin + mean + (2 * half - 1) * sd
                    coarse[row, COUNT, kept], coarse[row, CODE, kept] = count / halves, code
                    coarse[row, MERGED, kept] = members / halves - 1
                    kept += 1
        coarse_facts[row, LENGTH] = kept


def binned(prepared: Prepared) -> Prepared:
    """Long data sets, binned: each run of neighbours becomes two points with its mean and SD."""
    bins = Prepared(np.zeros(prepared.points.shape), prepared.facts.copy())
    _coarsen(*prepared, *bins)
    return bins


def coarsen(prepared: Prepared) -> Prepared:
    """`binned`, without the room that is left over."""
    points, facts = binned(prepared)
    return Prepared(np.ascontiguousarray(points[:, :, : int(facts[:, LENGTH].max()) + LANES]), facts)


def moment(prepared: Prepared, power: int) -> Array:
    """Each row's moment of the standardised values: 3 is the skewness and 4 the kurtosis."""
    terms = math.prod([prepared.points[:, VALUE]] * power, start=prepared.points[:, COUNT])
    return terms.sum(axis=1) / np.maximum(prepared.facts[:, SIZE], 1)


def to_theta(prepared: Prepared, vectors: Array) -> Array:
    """Mixture vectors (rows × starts × 5) as search coordinates: logit weight, locations, log scales."""
    centre, spread = prepared.facts[:, CENTRE, None, None], prepared.facts[:, SPREAD, None, None]
    theta = np.empty((len(centre), *vectors.shape[-2:]))
    with np.errstate(divide="ignore", invalid="ignore"):
        theta[..., 0] = np.log(vectors[..., 0] / (1 - vectors[..., 0]))
        theta[..., 1:3] = (vectors[..., 1:3] - centre) / spread
        theta[..., 3:] = np.log(vectors[..., 3:] / spread)
    return theta


def exchanged(theta: Array) -> Array:
    """The same mixtures with their components' names exchanged."""
    return theta[..., EXCHANGED] * EXCHANGED_SIGNS


@kernel
def _restore(
    points: Array,
    facts: Array,
    theta: Array,
    loglik: Array,
    status: Array,
    logged: bool,
    covariance: Array,
    out: Array,
    logliks: Array,
) -> None:
    for row in range(len(facts)):
        centre, spread = facts[row, CENTRE], facts[row, SPREAD]
        for axis in range(5 if len(covariance) else 0):
            for location in range(1, 3):
                covariance[row, location, axis] *= spread
                covariance[row, axis, location] *= spread
        out[row, 0] = 1 / (1 + math.exp(-theta[row, 0]))
        for side in range(2):
            out[row, 1 + side] = centre + spread * theta[row, 1 + side]
            out[row, 3 + side] = spread * math.exp(theta[row, 3 + side])
        logliks[row] = loglik[row] - facts[row, EXACT_SIZE] * math.log(spread)
        for index in range(int(facts[row, LENGTH]) if logged else 0):
            if int(points[row, CODE, index]) % 3 == AT:
                logliks[row] -= points[row, COUNT, index] * (centre + spread * points[row, VALUE, index])
        for place in range(5 if status[row] else 0):
            out[row, place] = logliks[row] = math.nan


def restore(
    prepared: Prepared,
    family: Family,
    theta: Array,
    loglik: Array,
    status: Array,
    covariance: Array | None = None,
    **tuning: Array,
) -> Fits:
    """Results on standardised data as fits in the data's units."""
    out, logliks = np.empty((len(theta), 5)), np.empty(len(theta))
    scaled = _NO_COVARIANCES if covariance is None else covariance
    _restore(
        *prepared,
        np.ascontiguousarray(theta),
        np.ascontiguousarray(loglik),
        status,
        family.logged,
        scaled,
        out,
        logliks,
    )
    return Fits(Mixture(family, out), logliks, status, covariance, tuning)


@kernel
def _order(moments: Array, vectors: Array, covariance: Array) -> None:
    for row in range(len(vectors)):
        if not first_is_higher(moments[row, 1], moments[row, 2], moments[row, 3], moments[row, 4]):
            continue
        vector = vectors[row]
        vector[0], vector[1], vector[2], vector[3], vector[4] = (
            1 - vector[0],
            vector[2],
            vector[1],
            vector[4],
            vector[3],
        )
        for first in range(5 if len(covariance) else 0):
            for second in range(5):
                across, down, sign = (
                    EXCHANGED[first],
                    EXCHANGED[second],
                    EXCHANGED_SIGNS[first] * EXCHANGED_SIGNS[second],
                )
                if 5 * first + second < 5 * across + down:
                    held = covariance[row, first, second]
                    covariance[row, first, second] = sign * covariance[row, across, down]
                    covariance[row, across, down] = sign * held


def put_in_order(fits: Fits) -> None:
    """Exchange the components, in place, where they are out of order."""
    _order(fits.mixture.moments, fits.mixture.vector, _NO_COVARIANCES if fits.covariance is None else fits.covariance)
