"""The log-likelihood alone, of exact unlabelled values, at many mixtures."""

import math

import numpy as np

from mixreport.core import Array, Family
from mixreport.core.jit import helper, kernel
from mixreport.core.vectormath import fast_exp, fast_log, lesser_odds
from mixreport.estimators.likelihood.objective import GAUSSIAN_CODE, GUMBEL_CODE, kernel_code, log_density_of, weights
from mixreport.estimators.search.prepared import COUNT, LENGTH, VALUE, Prepared

# The work array has a column per mixture: its theta, and then what is made of that.
_BASE1, _CENTRE1, _CENTRE2, _INVERSE1, _INVERSE2, _BASE2, _TOTAL, _PRODUCT, _PLACE, _GAP = range(10)
_LONGEST_RUN = 1000  # a product of so many factors of up to 2 cannot overflow


@helper
def _add_value(standard: int, value: float, count: float, kept: int, work: Array) -> None:
    for each in range(kept):
        first = work[_BASE1, each] + log_density_of(standard, (value - work[_CENTRE1, each]) * work[_INVERSE1, each])
        second = work[_BASE2, each] + log_density_of(standard, (value - work[_CENTRE2, each]) * work[_INVERSE2, each])
        work[_TOTAL, each] += count * (first if first > second else second)
        work[_GAP, each] = first - second
    for each in range(kept):
        work[_PRODUCT, each] *= 1 + lesser_odds(work[_GAP, each], 0.0)


@kernel
def _fill_logliks(points: Array, facts: Array, thetas: Array, standard: int, work: Array, out: Array) -> None:
    for row in range(len(facts)):
        kept, length = 0, int(facts[row, LENGTH])
        for which in range(thetas.shape[1]):
            for axis in range(5):
                work[axis, kept] = thetas[row, which, axis]
            out[row, which], work[_PLACE, kept] = math.nan, which
            kept += not math.isnan(work[0, kept])
        for each in range(kept):
            _, _, log1, log2 = weights(work[0, each])
            work[_BASE1, each], work[_BASE2, each] = log1 - work[3, each], log2 - work[4, each]
            work[_INVERSE1, each], work[_INVERSE2, each] = fast_exp(-work[3, each]), fast_exp(-work[4, each])
            work[_TOTAL, each], work[_PRODUCT, each] = 0.0, 1.0
        for index in range(length):
            value, count = points[row, VALUE, index], points[row, COUNT, index]
            if standard == GUMBEL_CODE:  # a constant argument gives each family a loop of its own
                _add_value(GUMBEL_CODE, value, count, kept, work)
            else:
                _add_value(GAUSSIAN_CODE, value, count, kept, work)
            # A run of equal counts shares one log. The count after the last is zero.
            if points[row, COUNT, index + 1] != count or index % _LONGEST_RUN == 0:
                for each in range(kept):
                    work[_TOTAL, each] += count * fast_log(work[_PRODUCT, each])
                    work[_PRODUCT, each] = 1.0
        for each in range(kept):
            out[row, int(work[_PLACE, each])] = work[_TOTAL, each]


def loglik_at(data: Prepared, thetas: Array, family: Family) -> Array:
    """`thetas` is rows × mixtures × 5."""
    work, out = np.empty((10, thetas.shape[1])), np.empty(thetas.shape[:2])
    _fill_logliks(*data, np.ascontiguousarray(thetas), kernel_code(family), work, out)
    return out
