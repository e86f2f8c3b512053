"""The CECF distance and its covariance in closed form.

With the weight exp(−b r²), every integral over r is K(d, a) = sqrt(π / a) exp(−d² / 4a) or a
derivative of K in d.
"""

import math
from typing import NamedTuple

from mixreport.core import Array
from mixreport.core.jit import helper, kernel, scratch
from mixreport.core.vectormath import fast_exp
from mixreport.estimators.distances.squared import assemble, project
from mixreport.estimators.distances.stand_ins import NODES, SERVED_LENGTH, SERVED_PRECISION, SERVES
from mixreport.estimators.likelihood.objective import weights
from mixreport.estimators.search.linear import factorise, solve
from mixreport.estimators.search.newton import objective
from mixreport.estimators.search.prepared import COUNT, LENGTH, ROW, SIZE, STATUS, VALUE, padded_length

LARGEST_B = 10.0


class Cecf(NamedTuple):
    """`b` and `stand_ins` have an entry per data set."""

    b: Array
    stand_ins: Array
    exchangeable: bool = True


@helper
def _derivatives(m0: float, m1: float, m2: float, m3: float, m4: float, precision: float) -> tuple[float, ...]:
    """K's derivatives of order 0 to 4, from K times the powers 0 to 4 of (distance × precision)."""
    return (m0, -m1, m2 - precision * m0, 3 * precision * m1 - m3, m4 - 6 * precision * m2 + 3 * precision**2 * m0)


@helper
def _fill_gram(theta: Array, b: float, gram: Array, residual: Array) -> None:
    """Fill `gram`, and `residual` with the mixture's half of it."""
    shares = weights(theta[0])
    variances = fast_exp(2 * theta[3]), fast_exp(2 * theta[4])
    for first in range(2):
        for second in range(2):
            precision = 1 / (2 * b + variances[first] + variances[second])
            gap = theta[1 + first] - theta[1 + second]
            pull = gap * precision
            height = math.sqrt(2 * math.pi * precision) * fast_exp(-0.5 * gap * pull)
            orders = _derivatives(
                height, height * pull, height * pull**2, height * pull**3, height * pull**4, precision
            )
            for p in range(3):
                for q in range(3):
                    gram[3 * first + p, 3 * second + q] = -orders[p + q] if q == 1 else orders[p + q]
            for p in range(5):
                residual[first, p] = shares[second] * orders[p] + (residual[first, p] if second else 0.0)


@objective(Cecf)
def _evaluate(target: Cecf, points: Array, facts: Array, row: int, theta: Array, out: Array) -> float:
    gram, residual, shares = scratch(6, 6), scratch(2, 5), weights(theta[0])
    b, few = target.b[int(facts[row, ROW])], target.stand_ins[int(facts[row, ROW])]
    _fill_gram(theta, b, gram, residual)
    distance = 0.0
    for side in range(2):
        centre, precision = theta[1 + side], 1 / (2 * b + fast_exp(2 * theta[3 + side]))
        served = few[SERVES, SERVED_LENGTH] == facts[row, LENGTH] and precision <= few[SERVES, SERVED_PRECISION]
        lines, length = (few, NODES) if served else (points[row], padded_length(facts, row))
        values, counts = lines[VALUE], lines[COUNT]
        m0 = m1 = m2 = m3 = m4 = 0.0
        for index in range(length):
            gap = centre - values[index]
            pull = gap * precision
            square, term = pull * pull, counts[index] * fast_exp(-0.5 * gap * pull)
            m0, m1, m2 = m0 + term, m1 + term * pull, m2 + term * square
            m3, m4 = m3 + term * (square * pull), m4 + term * (square * square)
        height = math.sqrt(2 * math.pi * precision) / facts[row, SIZE]
        orders = _derivatives(m0, m1, m2, m3, m4, precision)
        distance += shares[side] * (residual[side, 0] - 2 * height * m0)
        for p in range(5):
            residual[side, p] -= height * orders[p]
    assemble(gram, residual, theta, out)
    return -0.5 * distance


@helper
def _sandwich(theta: Array, b: float, work: Array) -> None:
    """The expected Hessian into `work[0]`, and the variance of one value's gradient into `work[1]`."""
    gram, expected, spread, basis = work[2], work[3], work[4], work[5]
    _fill_gram(theta, b, gram, expected)
    project(gram, theta, work[0])
    for first in range(6):
        for second in range(6):
            spread[first, second] = -expected[first // 3, first % 3] * expected[second // 3, second % 3]
    shares, variances = weights(theta[0]), (fast_exp(2 * theta[3]), fast_exp(2 * theta[4]))
    for left, right in ((0, 0), (1, 0), (1, 1)):
        precisions = 1 / (2 * b + variances[left]), 1 / (2 * b + variances[right])
        means = theta[1 + left], theta[1 + right]
        for source in range(2):
            own, mean = 1 / variances[source], theta[1 + source]
            inverse = 1 / (precisions[0] + precisions[1] + own)
            centre = (precisions[0] * means[0] + precisions[1] * means[1] + own * mean) * inverse
            exponent = precisions[0] * (centre - means[0]) ** 2 + precisions[1] * (centre - means[1]) ** 2
            mass = fast_exp(-0.5 * (exponent + own * (centre - mean) ** 2))
            mass *= shares[source] * 2 * math.pi * math.sqrt(precisions[0] * precisions[1] * own * inverse)
            # Three Gaussians times a quartic: three Gauss-Hermite nodes integrate that exactly.
            for node in range(-1, 2):
                at, part = centre + node * math.sqrt(3 * inverse), mass * (1 / 6 if node else 2 / 3)
                for end in range(2):
                    pull = (means[end] - at) * precisions[end]
                    basis[end, 0], basis[end, 1], basis[end, 2] = 1.0, -pull, pull * pull - precisions[end]
                for p in range(3):
                    for q in range(3):
                        spread[3 * left + p, 3 * right + q] += part * basis[0, p] * basis[1, q]
    for p in range(3):
        for q in range(3):
            spread[q, 3 + p] = spread[3 + p, q]
    project(spread, theta, work[1])


@helper
def _covariance(work: Array) -> bool:
    """Turn the output of `_sandwich` into H⁻¹ Ω H⁻¹, in `work[1]`."""
    if not factorise(work[0]):
        return False
    for _ in range(2):
        for row in range(5):
            solve(work[0], work[1, row])
        for row in range(5):
            for column in range(row):
                work[1, row, column], work[1, column, row] = work[1, column, row], work[1, row, column]
    return True


@helper
def _criterion(theta: Array, log_b: float, trace: bool, work: Array) -> float:
    """The log determinant of the covariance, or its log trace over weight, means and variances."""
    _sandwich(theta, math.exp(log_b), work)
    if trace:
        if not _covariance(work):
            return math.nan
        share1, share2, _, _ = weights(theta[0])
        total = (share1 * share2) ** 2 * work[1, 0, 0] + work[1, 1, 1] + work[1, 2, 2]
        return math.log(total + 4 * (fast_exp(4 * theta[3]) * work[1, 3, 3] + fast_exp(4 * theta[4]) * work[1, 4, 4]))
    if not (factorise(work[0]) and factorise(work[1])):
        return math.nan
    determinant = 1.0
    for axis in range(5):
        determinant *= work[0, axis, axis] ** 2 / work[1, axis, axis]
    return math.log(determinant)


@kernel
def improve_b(theta: Array, facts: Array, trace: bool, b: Array, work: Array) -> None:
    """Move each b downhill to the value that minimises the criterion at that row's theta."""
    width = 0.02
    for row in range(len(b)):
        if facts[row, STATUS] != 0:
            continue
        log_b, lowest, highest = (math.log(b[row]), 2 * min(theta[row, 3], theta[row, 4]) - 4, math.log(LARGEST_B))
        for _ in range(12):
            slope = bend = 0.0
            for shift in range(-1, 2):
                value = _criterion(theta[row], log_b + shift * width, trace, work)
                slope, bend = (slope + shift * value / (2 * width), bend + (3 * shift * shift - 2) * value / width**2)
            if not abs(slope) < math.inf:
                break
            moved = min(max(log_b - slope / max(bend, abs(slope), 1e-9), lowest), highest)
            change, log_b = abs(moved - log_b), moved
            if change < 0.05:
                break
        b[row] = math.exp(log_b)


@helper
def _covariance_at(theta: Array, b: float, work: Array) -> bool:
    # Apart from its kernel, or numba would compile both of these a second time.
    _sandwich(theta, b, work)
    return _covariance(work)


@kernel
def fill_covariances(theta: Array, facts: Array, b: Array, work: Array, out: Array) -> None:
    for row in range(len(b)):
        scale = 1 / facts[row, SIZE] if _covariance_at(theta[row], b[row], work) else math.nan
        for first in range(5):
            for second in range(5):
                out[row, first, second] = work[1, first, second] * scale
