"""What CECF, DECF and MGF share: the squared distance between the mixture's transform and the data's.

Write e for one normal component's transform and D for its derivative in the mean. In all three
methods the derivative in the variance is D²e / 2, so gradient and Hessian follow from two tables:

- `gram[3k + p, 3l + q]`, the inner product of Dᵖe of component k with Dᑫe of component l;
- `residual[k, p]`, the inner product of Dᵖe of component k with (mixture − data).
"""

from mixreport.core import Array
from mixreport.core.jit import helper
from mixreport.core.vectormath import fast_exp
from mixreport.estimators.likelihood.objective import weights
from mixreport.estimators.search.newton import GRADIENT, METRIC


@helper
def project(table: Array, theta: Array, out: Array) -> None:
    """Carry a 6 × 6 table over the Dᵖe to the five search coordinates."""
    share1, share2, _, _ = weights(theta[0])
    both = share1 * share2
    # Each coordinate's derivative of the mixture is a multiple of one Dᵖe; the weight's has a second term.
    place = (3, 1, 4, 2, 5)
    factor = (both, share1, share2, share1 * fast_exp(2 * theta[3]), share2 * fast_exp(2 * theta[4]))
    for first in range(5):
        for second in range(first + 1):
            cell = table[place[first], place[second]]
            if second == 0:
                cell -= table[place[first], 0] + (table[0, 3] - table[0, 0] if first == 0 else 0.0)
            out[first, second] = out[second, first] = factor[first] * factor[second] * cell


@helper
def assemble(gram: Array, residual: Array, theta: Array, out: Array) -> None:
    """Fill `out` for the objective −distance / 2."""
    project(gram, theta, out)
    for axis in range(5):
        out[METRIC, axis] = out[axis, axis] + 1e-12
    share1, share2, _, _ = weights(theta[0])
    both = share1 * share2
    out[GRADIENT, 0] = -both * (residual[1, 0] - residual[0, 0])
    out[0, 0] += out[GRADIENT, 0] * (share2 - share1)
    for side, share, tilt in ((0, share1, -both), (1, share2, both)):
        variance, sums = fast_exp(2 * theta[3 + side]), residual[side]
        out[GRADIENT, 1 + side], out[GRADIENT, 3 + side] = -share * sums[1], -share * variance * sums[2]
        out[1 + side, 0] += tilt * sums[1]
        out[3 + side, 0] += tilt * variance * sums[2]
        out[1 + side, 1 + side] += share * sums[2]
        out[3 + side, 1 + side] += share * variance * sums[3]
        out[3 + side, 3 + side] += share * variance * (2 * sums[2] + variance * sums[4])
