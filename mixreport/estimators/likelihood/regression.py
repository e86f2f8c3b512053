"""Normal errors about a linear mean, or about one of two, with censored values."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from mixreport.core import Array
from mixreport.core.adequacy import FEWEST_FOR_SPREAD, SPIKE_RATIO
from mixreport.core.families import GAUSSIAN

_MOST_STEPS, _MOST_MIXTURE_STEPS = 500, 2000
# EM can creep for thousands of steps. On many values that takes minutes, so it leaps ahead once its course is set.
_LEAPS_FROM, _PLAIN_STEPS = 5000, 15


def beyond_limit(limits: Array, sides: Array, means: Array, sd: Array | float) -> tuple[Array, Array]:
    """The mean and variance of normal values that are known only to lie beyond their limits."""
    z = sides * (limits - means) / sd
    hazard = np.exp(GAUSSIAN.log_pdf(z) - GAUSSIAN.log_sf(z))
    return means + sides * sd * hazard, sd**2 * np.maximum(1 + z * hazard - hazard**2, 0)


class Line(NamedTuple):
    """The maximum-likelihood coefficients and SD."""

    coefficients: Array
    sd: float
    loglik: float


class TwoLines(NamedTuple):
    """`weight` is that of the second line, which lies higher on average."""

    weight: float
    coefficients: Array
    sds: Array
    loglik: float


def _log_terms(values: Array, sides: Array | None, means: Array, sd: Array | float) -> Array:
    z = (values - means) / sd
    exact = GAUSSIAN.log_pdf(z) - np.log(sd)
    return exact if sides is None or not sides.any() else np.where(sides == 0, exact, GAUSSIAN.log_sf(sides * z))


def _solver(design: Array, rough: bool, repeated: bool) -> Callable[[Array], Array]:
    if rough:
        products = design.T @ design
        inverse = np.linalg.inv(products + np.diag(1e-11 * products.diagonal() + (products.diagonal() == 0)))
        # The first term is the intercept. Without their mean, large values lose no digits.
        return lambda values: inverse @ ((values - values.mean()) @ design) + values.mean() * np.eye(1, len(inverse))[0]
    return np.linalg.pinv(design).dot if repeated else lambda values: np.linalg.lstsq(design, values)[0]


@np.errstate(all="ignore")
def regress(design: Array, values: Array, sides: Array | None, rough: bool = False) -> Line:
    """Least squares or, with censoring, Tobin's model by EM.

    `rough` takes the normal equations: far quicker with many terms, and exact enough to compare likelihoods.
    """
    censored, filled = np.zeros(len(values), bool) if sides is None else sides != 0, values.copy()
    solved, variances, means = _solver(design, rough, bool(censored.any())), np.zeros(1), np.zeros(len(values))
    for _ in range(_MOST_STEPS):
        coefficients = solved(filled)
        previous, means = means, design @ coefficients
        sd = np.sqrt((((filled - means) ** 2).sum() + variances.sum()) / len(values))
        if sides is None or not censored.any() or np.abs(means - previous).max() <= 1e-9 * sd or sd == 0:
            break
        filled[censored], variances = beyond_limit(values[censored], sides[censored], means[censored], sd)
    return Line(coefficients, float(sd), float(_log_terms(values, sides, means, sd).sum()))


class _Expected(NamedTuple):
    """EM's view of each value under each line: its share, and its mean and variance if it is censored."""

    shares: Array
    filled: Array
    variances: Array | float
    loglik: float


def _expect(lines: Array, design: Array, values: Array, sides: Array | None) -> _Expected:
    """`lines` has a row each: the logit of its weight, its log SD, and its coefficients."""
    means, sds, filled = lines[:, 2:] @ design.T, np.exp(lines[:, 1:2]), np.broadcast_to(values, (2, len(values)))
    terms = _log_terms(values, sides, means, sds) + log_expit(lines[:, :1])
    variances: Any = 0.0
    if sides is not None:
        filled, variances, censored = filled.copy(), np.zeros(filled.shape), np.flatnonzero(sides)
        filled[:, censored], variances[:, censored] = beyond_limit(
            values[censored], sides[censored], means[:, censored], sds
        )
    totals = np.logaddexp(*terms)
    return _Expected(np.exp(terms - totals), filled, variances, float(totals.sum()))


def _maximise(design: Array, expected: _Expected) -> Array | None:
    shares, filled, variances, _ = expected
    held, weighted = shares.sum(axis=1), shares[:, None] * np.ascontiguousarray(design.T)
    if not held.min() >= FEWEST_FOR_SPREAD + design.shape[1]:
        return None
    coefficients = (np.linalg.pinv(weighted @ design, hermitian=True) @ (weighted @ filled[..., None]))[..., 0]
    sds = np.sqrt((shares * ((filled - coefficients @ design.T) ** 2 + variances)).sum(axis=1) / held)
    if not sds.min() > SPIKE_RATIO * sds.max():
        return None
    return np.column_stack([np.log(held / held[::-1]), np.log(sds), coefficients])


def _leap(trail: list[Array], units: Array, longest: float) -> Array:
    """Where three successive fits are heading (Varadhan and Roland's SQUAREM)."""
    step, bend = trail[1] - trail[0], trail[2] - 2 * trail[1] + trail[0]
    length = np.clip(np.linalg.norm(step / units) / np.linalg.norm(bend / units), 1, longest)
    return trail[0] + 2 * length * step + length**2 * bend


@np.errstate(all="ignore")
def regress_mixture(design: Array, values: Array, sides: Array | None, second: Array) -> TwoLines | None:
    """EM from each value's chance of the `second` line. None if a line shrinks onto a few values, or never settles."""
    expected = _Expected(np.array([1 - second, second]), np.tile(values, (2, 1)), 0.0, -np.inf)
    units, trail, longest = np.append([1, 1], values.std() / np.sqrt((design**2).mean(axis=0))), [], 4.0
    for step in range(_MOST_MIXTURE_STEPS):
        if (lines := _maximise(design, expected)) is None:
            return None
        previous, expected = expected.loglik, _expect(lines, design, values, sides)
        if abs(expected.loglik - previous) < 1e-11 * len(values):
            lines = lines[np.argsort(lines[:, 2:] @ design.mean(axis=0))]
            return TwoLines(float(expit(lines[1, 0])), lines[:, 2:], np.exp(lines[:, 1]), expected.loglik)
        trail += [lines] * (len(values) > _LEAPS_FROM and step > _PLAIN_STEPS)
        if len(trail) == 3:
            ahead, trail = _expect(_leap(trail, units, longest), design, values, sides), []
            better = ahead.loglik > expected.loglik
            expected, longest = (ahead, 4 * longest) if better else (expected, max(4, min(longest, 1000) / 4))
    return None
