"""The mixture log-likelihood with its derivatives: every family, known labels, censoring and penalties."""

import math
from typing import NamedTuple

from mixreport.core import Array, Family, Sample
from mixreport.core.jit import helper
from mixreport.core.vectormath import LOG_SQRT_2PI, fast_exp, lesser_odds, mix
from mixreport.errors import InputError
from mixreport.estimators.search import prepared
from mixreport.estimators.search.newton import GRADIENT, METRIC, objective
from mixreport.estimators.search.prepared import ABOVE, AT, CODE, COUNT, LENGTH, SCRATCH, SIZE, VALUE

# The standard distributions whose log terms are written out below.
GAUSSIAN_CODE, GUMBEL_CODE = 0, 1
_TRACE = 1e-6  # of a value: what the labels still add to the weight, which keeps its logit finite
_KERNEL_CODES = {"gaussian": GAUSSIAN_CODE, "gumbel": GUMBEL_CODE}


class Likelihood(NamedTuple):
    """`variance_penalty` a adds −a(1/σ² + log σ²) per component, as in Chen & Li (2009).

    With `own_share`, the weight is that of the unlabelled values alone, if there are any.
    """

    standard: int
    coded: bool
    exchangeable: bool
    variance_penalty: float = 0.0
    own_share: bool = False


def kernel_code(family: Family) -> int:
    if (code := _KERNEL_CODES.get(family.standard.name)) is None:
        raise InputError(f"The {family.label} family cannot be fitted: no kernel knows {family.standard.name!r}.")
    return code


def likelihood_for(
    sample: Sample, family: Family, variance_penalty: float = 0.0, own_share: bool = False
) -> Likelihood:
    coded = sample.sides is not None or sample.labels is not None
    return Likelihood(
        kernel_code(family), coded, sample.labels is None, variance_penalty, own_share and sample.labels is not None
    )


@helper
def weights(log_odds: float) -> tuple[float, float, float, float]:
    """Both weights and their logs, from the logit of the second."""
    total, first, second = mix(0.0, log_odds, lesser_odds(0.0, log_odds))
    return first, second, -total, log_odds - total


@helper
def _add_plain_normal(points: Array, row: int, length: int, theta: Array, out: Array) -> float:
    """Exact unlabelled normal values, in one vectorised pass.

    The log-odds of membership is a quadratic in the narrower component's z, so the Hessian needs
    only five moments of that z. Measuring from the narrower one avoids cancellation.
    """
    narrow = 0 if theta[3] < theta[4] else 1
    wide, sign = 1 - narrow, 2.0 * narrow - 1.0
    share_w, share_n, log_w, log_n = weights(sign * theta[0])
    centre_n, centre_w = theta[1 + narrow], theta[1 + wide]
    inverse1, inverse2 = fast_exp(-theta[3]), fast_exp(-theta[4])
    inverse_n, inverse_w = (inverse2, inverse1) if narrow else (inverse1, inverse2)
    base_n, base_w = log_n - theta[3 + narrow] - LOG_SQRT_2PI, log_w - theta[3 + wide] - LOG_SQRT_2PI
    values, counts, codes = points[row, VALUE], points[row, COUNT], points[row, CODE]
    odds = points[row, SCRATCH]
    for index in range(length):
        u, z = (values[index] - centre_n) * inverse_n, (values[index] - centre_w) * inverse_w
        odds[index] = lesser_odds(base_n - 0.5 * u * u, base_w - 0.5 * z * z)
    total = n0 = n1 = n2 = w0 = w1 = w2 = m0 = m1 = m2 = m3 = m4 = 0.0
    for index in range(length):
        count = counts[index]
        count = count if codes[index] == 0 else 0.0
        u, z = (values[index] - centre_n) * inverse_n, (values[index] - centre_w) * inverse_w
        uu, zz = u * u, z * z
        log_density, of_narrow, of_wide = mix(base_n - 0.5 * uu, base_w - 0.5 * zz, odds[index])
        in_narrow, in_wide = count * of_narrow, count * of_wide
        variance = in_narrow * of_wide
        total += count * log_density
        n0, n1, n2 = n0 + in_narrow, n1 + in_narrow * u, n2 + in_narrow * uu
        w0, w1, w2 = w0 + in_wide, w1 + in_wide * z, w2 + in_wide * zz
        variance_uu = variance * uu
        m0, m1, m2 = m0 + variance, m1 + variance * u, m2 + variance_uu
        m3, m4 = m3 + variance_uu * u, m4 + variance_uu * uu

    # The derivative of the log-odds along each coordinate, as coefficients of 1, u and u².
    a, c = inverse_w / inverse_n, (centre_n - centre_w) * inverse_w
    location_n, location_w = (0.0, inverse_n, 0.0), (-c * inverse_w, -a * inverse_w, 0.0)
    scale_n, scale_w = (-1.0, 0.0, 1.0), (1 - c * c, -2 * a * c, -a * a)
    if narrow == 0:
        slopes = ((sign, 0.0, 0.0), location_n, location_w, scale_n, scale_w)
    else:
        slopes = ((sign, 0.0, 0.0), location_w, location_n, scale_w, scale_n)
    for first in range(5):
        p0, p1, p2 = slopes[first]
        t0, t1, t2 = p0 * m0 + p1 * m1 + p2 * m2, p0 * m1 + p1 * m2 + p2 * m3, p0 * m2 + p1 * m3 + p2 * m4
        for second in range(first + 1):
            q0, q1, q2 = slopes[second]
            out[first, second] -= t0 * q0 + t1 * q1 + t2 * q2
    out[GRADIENT, 0] += sign * (n0 * share_w - w0 * share_n)
    for side, inverse, s0, s1, s2 in ((narrow, inverse_n, n0, n1, n2), (wide, inverse_w, w0, w1, w2)):
        out[GRADIENT, 1 + side] += s1 * inverse
        out[GRADIENT, 3 + side] += s2 - s0
        out[1 + side, 1 + side] += s0 * inverse * inverse
        out[3 + side, 1 + side] += 2 * s1 * inverse
        out[3 + side, 3 + side] += 2 * s2
    return total


@helper
def log_density_of(standard: int, z: float) -> float:
    return z - fast_exp(z) if standard == GUMBEL_CODE else -0.5 * z * z - LOG_SQRT_2PI


@helper
def _log_term(standard: int, side: int, z: float) -> tuple[float, float, float]:
    """The log of the standard density or tail area at z, and its first two derivatives."""
    if standard == GUMBEL_CODE:
        hazard = fast_exp(z)
        if side == AT:
            return log_density_of(GUMBEL_CODE, z), 1 - hazard, -hazard
        if side == ABOVE:
            return -hazard, -hazard, -hazard
        if z < -30:
            return z, 1.0, 0.0
        area = -math.expm1(-hazard)
        slope = hazard * (1 - area) / area
        return math.log(area), slope, slope * (1 - hazard - slope)
    return normal_log_term(side, z)


@helper
def normal_log_term(side: int, z: float) -> tuple[float, float, float]:
    if side == AT:
        return log_density_of(GAUSSIAN_CODE, z), -z, -1.0
    sign = -1.0 if side == ABOVE else 1.0
    z *= sign
    if z > -30:
        log_area = math.log(0.5 * math.erfc(-z * math.sqrt(0.5)))
        slope = math.exp(-0.5 * z * z - LOG_SQRT_2PI - log_area)
    else:  # erfc underflows; this is Laplace's continued fraction
        slope = -z + 1 / (-z + 2 / (-z + 3 / -z))
        log_area = -0.5 * z * z - LOG_SQRT_2PI - math.log(slope)
    return log_area, sign * slope, -slope * (z + slope)


@helper
def _add_general(standard: int, points: Array, row: int, length: int, theta: Array, out: Array) -> float:
    """Every value that `_add_plain_normal` leaves: censored, labelled or Weibull."""
    share1, share2, log1, log2 = weights(theta[0])
    inverse1, inverse2 = fast_exp(-theta[3]), fast_exp(-theta[4])
    total = 0.0
    for index in range(length):
        code = int(points[row, CODE, index])
        if code == 0 and standard == GAUSSIAN_CODE:
            continue
        count, value, side, label = points[row, COUNT, index], points[row, VALUE, index], code % 3, code // 3
        exact = 1.0 if side == AT else 0.0
        z1, z2 = (value - theta[1]) * inverse1, (value - theta[2]) * inverse2
        term1, slope1, bend1 = _log_term(standard, side, z1) if label != 2 else (-1e300, 0.0, 0.0)
        term2, slope2, bend2 = _log_term(standard, side, z2) if label != 1 else (-1e300, 0.0, 0.0)
        term1, term2 = log1 + term1 - exact * theta[3], log2 + term2 - exact * theta[4]
        log_density, of1, of2 = mix(term1, term2, lesser_odds(term1, term2))
        total += count * log_density
        # A component that cannot have produced the value adds nothing, however steep its tail.
        of1, of2 = (of1 if of1 > 1e-40 else 0.0), (of2 if of2 > 1e-40 else 0.0)
        out[GRADIENT, 0] += count * (of2 * share1 - of1 * share2)
        for k, held, z, slope, bend, inverse in (
            (0, count * of1, z1, slope1, bend1, inverse1),
            (1, count * of2, z2, slope2, bend2, inverse2),
        ):
            out[GRADIENT, 1 + k] -= held * slope * inverse
            out[GRADIENT, 3 + k] -= held * (slope * z + exact)
            out[1 + k, 1 + k] -= held * bend * inverse * inverse
            out[3 + k, 1 + k] -= held * (slope + bend * z) * inverse
            out[3 + k, 3 + k] -= held * (slope + bend * z) * z
        variance = count * of1 * of2
        if variance > 0:
            odds = (1.0, slope1 * inverse1, -slope2 * inverse2, slope1 * z1 + exact, -slope2 * z2 - exact)
            for first in range(5):
                for second in range(first + 1):
                    out[first, second] -= variance * odds[first] * odds[second]
    return total


@helper
def _known(points: Array, row: int, length: int, size: float) -> tuple[float, float]:
    """How many values of each component are labelled, and so say nothing of the weight; none, if all are."""
    first = second = 0.0
    for index in range(length):
        label = int(points[row, CODE, index]) // 3
        first, second = (
            first + points[row, COUNT, index] * (label == 1),
            second + points[row, COUNT, index] * (label == 2),
        )
    if first + second > size - 0.5:
        return 0.0, 0.0
    return first * (1 - _TRACE / (first + second)), second * (1 - _TRACE / (first + second))


@objective(Likelihood)
def _evaluate(target: Likelihood, points: Array, facts: Array, row: int, theta: Array, out: Array) -> float:
    inverse1, inverse2 = fast_exp(-theta[3]), fast_exp(-theta[4])
    for first in range(6):
        for second in range(5):
            out[first, second] = 0.0
    total = 0.0
    if target.standard == GAUSSIAN_CODE:
        total += _add_plain_normal(points, row, prepared.padded_length(facts, row), theta, out)
    if target.standard != GAUSSIAN_CODE or target.coded:
        total += _add_general(target.standard, points, row, int(facts[row, LENGTH]), theta, out)
    size = facts[row, SIZE]
    share1, share2, log1, log2 = weights(theta[0])
    known1, known2 = _known(points, row, int(facts[row, LENGTH]), size) if target.own_share else (0.0, 0.0)
    total -= known1 * log1 + known2 * log2
    out[GRADIENT, 0] -= known2 * share1 - known1 * share2
    out[METRIC, 0] = (size - known1 - known2) * share1 * share2
    out[0, 0] += out[METRIC, 0]
    for side, share, known, inverse in ((0, share1, known1, inverse1), (1, share2, known2, inverse2)):
        precision = inverse * inverse
        held = (size - known1 - known2) * share + known
        out[METRIC, 1 + side], out[METRIC, 3 + side] = held * precision, 2 * held
        total -= target.variance_penalty * (precision + 2 * theta[3 + side])
        out[GRADIENT, 3 + side] += 2 * target.variance_penalty * (precision - 1)
        out[3 + side, 3 + side] += 4 * target.variance_penalty * precision
    return total
