"""Normal errors about a linear mean, or about one of two, with censored values."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from mixreport.core import Array
from mixreport.core.adequacy import FEWEST_FOR_SPREAD, SPIKE_RATIO
from mixreport.core.families import GAUSSIAN

_MOST_STEPS, _MOST_MIXTURE_STEPS = 500, 2000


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


def chance_of_second(lines: TwoLines, design: Array, values: Array, sides: Array | None) -> Array:
    first, second = _log_terms(values, sides, lines.coefficients @ design.T, lines.sds[:, None])
    return expit(second - first + logit(lines.weight))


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


@np.errstate(all="ignore")
def regress_mixture(
    design: Array, values: Array, sides: Array | None, second: Array, steps: int = 0
) -> TwoLines | None:
    """EM from each value's chance of the `second` line, until it settles or for so many `steps`.

    None if a line shrinks onto a few values, or never settles.
    """
    shares, filled, variances = np.array([1 - second, second]), np.tile(values, (2, 1)), np.zeros((2, len(values)))
    censored, loglik = np.flatnonzero(np.zeros(1) if sides is None else sides), -np.inf
    for step in range(1, _MOST_MIXTURE_STEPS + 1):
        held, weighted = shares.sum(axis=1), shares[:, None] * design.T
        if not held.min() >= FEWEST_FOR_SPREAD + design.shape[1]:
            return None
        coefficients = (np.linalg.pinv(weighted @ design, hermitian=True) @ (weighted @ filled[..., None]))[..., 0]
        means = coefficients @ design.T
        sds = np.sqrt((shares * ((filled - means) ** 2 + variances)).sum(axis=1) / held)
        if not sds.min() > SPIKE_RATIO * sds.max():
            return None
        terms = _log_terms(values, sides, means, sds[:, None]) + np.log(held / len(values))[:, None]
        totals = np.logaddexp(*terms)
        shares, previous, loglik = np.exp(terms - totals), loglik, float(totals.sum())
        if abs(loglik - previous) < 1e-11 * len(values) or step == steps:
            order = np.argsort(means.mean(axis=1))
            return TwoLines(float(held[order[1]] / len(values)), coefficients[order], sds[order], loglik)
        if sides is not None:
            filled[:, censored], variances[:, censored] = beyond_limit(
                values[censored], sides[censored], means[:, censored], sds[:, None]
            )
    return None
