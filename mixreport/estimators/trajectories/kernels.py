"""The likelihood of a mixed model or a mixture of two, and the climb to its maximum.

A subject enters only through X'X, X'y, y'y and their number of visits, where X begins with 1 and the time. A class has
its coefficients, the Cholesky factor of the level's and slope's covariance, and the root of its noise variance over a
floor. So a variance of zero is an ordinary point, not an edge. Two classes are followed by the logit of the weight.
"""

import math

import numpy as np

from mixreport.core import Array, Status
from mixreport.core.jit import helper, kernel

VARIANCES = 4
NOISE_FLOOR = 1e-7  # of the values' variance
NO_PRIOR = np.zeros(4)
_MOST_STEPS = 1000
_TRACE = 1e-6  # as in the plain mixture, it keeps the weight's logit finite


@kernel
def fill_sums(design: Array, values: Array, owners: Array, sums: Array) -> None:
    """`sums[subject]` gets the products of the design's columns and, last, the values."""
    width = design.shape[1]
    for visit in range(len(values)):
        own = sums[owners[visit]]
        for first in range(width + 1):
            left = design[visit, first] if first < width else values[visit]
            for second in range(width):
                own[first, second] += left * design[visit, second]
            own[first, width] += left * values[visit]


@helper
def _subject(sums: Array, at: int, theta: Array, start: int, slopes: Array) -> float:
    """One subject's log-likelihood in the class that begins at `start`. Its derivatives go to the same places."""
    width = sums.shape[1] - 1
    root = theta[start + width + 3]
    variance = NOISE_FLOOR + root * root
    scale = 1 / math.sqrt(variance)
    a, b, c = theta[start + width] * scale, theta[start + width + 1] * scale, theta[start + width + 2] * scale
    squares = sums[at, width, width]
    for first in range(width):
        left = sums[at, first, width]
        for second in range(width):
            left -= sums[at, first, second] * theta[start + second]
        slopes[start + first] = left
        squares -= theta[start + first] * (left + sums[at, first, width])
    r0, r1, count, z01, z11 = slopes[start], slopes[start + 1], sums[at, 0, 0], sums[at, 0, 1], sums[at, 1, 1]
    # P = Z'Z L and M = I + L'P, with L the factor over the noise's SD; u = M⁻¹L'Z'r, and L u are the random effects.
    p00, p01, p10, p11 = count * a + z01 * b, z01 * c, z01 * a + z11 * b, z11 * c
    m00, m01, m11 = 1 + a * p00 + b * p10, c * p10, 1 + c * p11
    determinant = m00 * m11 - m01 * m01
    c0, c1 = a * r0 + b * r1, c * r1
    u0, u1 = (m11 * c0 - m01 * c1) / determinant, (m00 * c1 - m01 * c0) / determinant
    level, slope, distance = a * u0, b * u0 + c * u1, (squares - c0 * u0 - c1 * u1) / variance
    for first in range(width):
        slopes[start + first] = (
            slopes[start + first] - sums[at, first, 0] * level - sums[at, first, 1] * slope
        ) / variance
    by_a = slopes[start] * u0 - (p00 * m11 - p01 * m01) / determinant
    by_b = slopes[start + 1] * u0 - (p10 * m11 - p11 * m01) / determinant
    by_c = slopes[start + 1] * u1 - (p11 * m00 - p10 * m01) / determinant
    slopes[start + width], slopes[start + width + 1], slopes[start + width + 2] = (
        by_a * scale,
        by_b * scale,
        by_c * scale,
    )
    slopes[start + width + 3] = (distance - count - by_a * a - by_b * b - by_c * c) * root / variance
    return -0.5 * (count * math.log(2 * math.pi * variance) + math.log(determinant) + distance)


@kernel
def fill_logliks(sums: Array, theta: Array, slopes: Array, out: Array) -> None:
    for at in range(len(sums)):
        out[at] = _subject(sums, at, theta, 0, slopes)


@helper
def _total(
    sums: Array, counts: Array, labels: Array, theta: Array, slopes: Array, gradient: Array, outer: Array, size: int
) -> float:
    """The log-likelihood and its gradient. The first `size` rows of `outer` gather the subjects' products of slopes."""
    each, total = sums.shape[1] - 1 + VARIANCES, 0.0
    share = 1 / (1 + math.exp(-theta[-1]))
    log_first, log_second = -math.log1p(math.exp(theta[-1])), -math.log1p(math.exp(-theta[-1]))
    for place in range(len(theta)):
        gradient[place] = 0.0
    for at in range(len(sums)):
        if counts[at] == 0:
            continue
        loglik = _subject(sums, at, theta, 0, slopes)
        if len(theta) > each:
            pull = 1.0 if labels[at] < 0 else _TRACE
            first = -1e300 if labels[at] == 1 else loglik + pull * log_first
            second = -1e300 if labels[at] == 0 else _subject(sums, at, theta, each, slopes) + pull * log_second
            odds = math.exp(-abs(first - second))
            loglik, held = max(first, second) + math.log(1 + odds), (1 if second > first else odds) / (1 + odds)
            for place in range(each):
                slopes[place], slopes[each + place] = slopes[place] * (1 - held), slopes[each + place] * held
            slopes[2 * each] = pull * (held - share)
        total += counts[at] * loglik
        for place in range(len(theta)):
            gradient[place] += counts[at] * slopes[place]
        for row in range(size):
            for place in range(size):
                outer[row, place] += counts[at] * slopes[row] * slopes[place]
    return total


@helper
def _likeness(theta: Array, prior: Array, gradient: Array) -> float:
    """A heavy-tailed log prior that two classes' levels vary alike, and their slopes. Its slopes add to `gradient`.

    `prior` has its strength, its scale, and what noise adds to the variance of a subject's level and slope.
    """
    each, total = len(theta) // 2, 0.0
    for part in range(2 if prior[0] > 0 else 0):
        first = second = prior[2 + part]
        places = range(each - VARIANCES + part, each - VARIANCES + 1 + 2 * part)
        for place in places:
            first, second = first + theta[place] ** 2, second + theta[each + place] ** 2
        gap = math.log(first / second) / prior[1]
        total -= prior[0] * math.log1p(gap * gap)
        pull = 4 * prior[0] * gap / (1 + gap * gap) / prior[1]
        for place in places:
            gradient[place] -= pull * theta[place] / first
            gradient[each + place] += pull * theta[each + place] / second
    return total


@helper
def _invert(matrix: Array, ridge: float) -> None:
    """In place, by Gauss and Jordan. The matrix is positive semidefinite."""
    size = len(matrix)
    for pivot in range(size):
        matrix[pivot, pivot] += ridge + 1e-8 * matrix[pivot, pivot]
    for pivot in range(size):
        scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
        for column in range(size):
            matrix[pivot, column] *= scale
        for row in range(size):
            if row != pivot:
                factor, matrix[row, pivot] = matrix[row, pivot], 0.0
                for column in range(size):
                    matrix[row, column] -= factor * matrix[pivot, column]


@kernel
def climb(
    sums: Array, counts: Array, labels: Array, prior: Array, theta: Array, inverse: Array, work: Array
) -> tuple[float, int]:
    """BFGS from `theta`, which is overwritten. Returns the log-likelihood with its prior, and a status.

    The curvature starts from the subjects' own slopes. A maximum counts only once a fresh start confirms it.
    """
    slopes, gradient, step, trial, moved, bent = work[0], work[1], work[2], work[3], work[4], work[5]
    size, value, previous, fresh, length, gain = len(theta), -math.inf, -math.inf, True, 0.0, 0.0
    for place in range(size):
        trial[place] = theta[place]
    for _ in range(_MOST_STEPS):
        for row in range(size if fresh else 0):
            for column in range(size):
                inverse[row, column] = 0.0
        reached = _total(sums, counts, labels, trial, slopes, moved, inverse, size if fresh else 0)
        reached += _likeness(trial, prior, moved)
        if fresh:
            if not abs(reached) < math.inf:
                return math.nan, Status.collapsed.value
            _invert(inverse, 1.0)
        elif reached >= value + 1e-4 * length * gain:
            along = curved = 0.0
            for row in range(size):
                bent[row] = 0.0
                for column in range(size):
                    bent[row] += inverse[row, column] * (gradient[column] - moved[column])
                along += length * step[row] * (gradient[row] - moved[row])
                curved += bent[row] * (gradient[row] - moved[row])
            for row in range(size if along > 1e-12 * length * gain else 0):
                for column in range(size):
                    square = (1 + curved / along) * length * length * step[row] * step[column]
                    inverse[row, column] += (
                        square - length * (bent[row] * step[column] + step[row] * bent[column])
                    ) / along
        else:
            length *= 0.3
            if length * gain > 1e-10:
                for place in range(size):
                    trial[place] = theta[place] + length * step[place]
                continue
            reached = math.nan
        if reached == reached:
            value, gain, longest = reached, 0.0, 0.0
            for row in range(size):
                theta[row], gradient[row] = trial[row], moved[row]
            for row in range(size):
                step[row] = 0.0
                for column in range(size):
                    step[row] += inverse[row, column] * gradient[column]
                gain, longest = gain + step[row] * gradient[row], max(longest, abs(step[row]))
            length = min(1.0, 1 / longest)
        settled = reached != reached or gain < 1e-7
        if settled and (fresh or value - previous < 1e-5):
            return value, Status.converged.value
        previous, fresh = value if settled else previous, settled
        for place in range(size):
            trial[place] = theta[place] + (0.0 if fresh else length * step[place])
    return value, Status.not_converged.value


def climbed(
    sums: Array, counts: Array, labels: Array, start: Array, prior: Array = NO_PRIOR
) -> tuple[Array, float, int, float]:
    """The parameters, the log-likelihood, the status, and the log prior."""
    theta, work = start.copy(), np.zeros((6, len(start)))
    value, status = climb(sums, counts, labels, prior, theta, np.empty((len(theta), len(theta))), work)
    likeness = _likeness(theta, prior, work[0]) if value == value else 0.0
    return theta, value - likeness, status, likeness
