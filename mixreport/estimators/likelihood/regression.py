"""Normal errors about a linear mean, with censored values."""

import numpy as np

from mixreport.core import Array
from mixreport.core.families import GAUSSIAN

_MOST_STEPS = 500


def beyond_limit(limits: Array, sides: Array, means: Array, sd: Array | float) -> tuple[Array, Array]:
    """The mean and variance of normal values that are known only to lie beyond their limits."""
    z = sides * (limits - means) / sd
    hazard = np.exp(GAUSSIAN.log_pdf(z) - GAUSSIAN.log_sf(z))
    return means + sides * sd * hazard, sd**2 * np.maximum(1 + z * hazard - hazard**2, 0)


def regress(design: Array, values: Array, sides: Array | None) -> Array:
    """The maximum-likelihood coefficients: least squares or, with censoring, Tobin's model by EM."""
    if sides is None or not sides.any():
        return np.linalg.lstsq(design, values)[0]
    inverse, censored, filled = np.linalg.pinv(design), sides != 0, values.copy()
    variances, means = np.zeros(1), np.zeros(len(values))
    for _ in range(_MOST_STEPS):
        previous, means = means, design @ (coefficients := inverse @ filled)
        sd = np.sqrt((((filled - means) ** 2).sum() + variances.sum()) / len(values))
        if np.abs(means - previous).max() <= 1e-9 * sd or sd == 0:
            break
        filled[censored], variances = beyond_limit(values[censored], sides[censored], means[censored], sd)
    return coefficients
