"""Solving the three moment equations of a Weibull mixture at known shapes (Belyaev et al., equations 2 to 4).

With the data scaled to mean 1, let 1 + x and 1 + y be each component's second moment over its first,
as a share of the data's. The first equation then fixes the weight, and the other two are quadratics
in y whose resultant is a sextic in x. Naming the components so that x < 0 < y, the valid solutions
are among its roots in (−1, 0).
"""

import math

from mixreport.core import Array
from mixreport.core.jit import helper, kernel

MOST_SOLUTIONS = 2


@helper
def _at(terms: Array, degree: int, x: float) -> tuple[float, float]:
    value, slope = terms[degree], 0.0
    for power in range(degree - 1, -1, -1):
        value, slope = value * x + terms[power], slope * x + value
    return value, slope


@helper
def _roots(work: Array) -> int:
    """The roots in (−1, 0) of the sextic in `work[0]`, into `work[7]`: a derivative's roots fence them."""
    for order in range(1, 6):
        for power in range(7 - order):
            work[order, power] = (power + 1) * work[order - 1, power + 1]
    roots, count = work[7], 0
    for order in range(5, -1, -1):
        terms, degree, found = work[order], 6 - order, 0
        left, at_left = -1.0, _at(terms, degree, -1.0)[0]
        for fence in range(count + 1):
            right = roots[fence] if fence < count else 0.0
            at_right = _at(terms, degree, right)[0]
            if at_left * at_right < 0:
                low, high, x = left, right, 0.5 * (left + right)
                for _ in range(80):
                    value, slope = _at(terms, degree, x)
                    low, high = (x, high) if value * at_left > 0 else (low, x)
                    moved = x - value / slope
                    moved = moved if low <= moved <= high else 0.5 * (low + high)
                    change, x = abs(moved - x), moved
                    if change < (1e-5 if order else 1e-11) * abs(x):
                        break
                roots[found] = x
                found += 1
            left, at_left = right, at_right
        count = found
    return count


@helper
def _solve_node(e1: float, e2: float, f1: float, f2: float, work: Array) -> int:
    """Candidates for x into `work[7]` and for y into `work[8]`."""
    if abs(f1 - f2) < 1e-7 * abs(f1 - 1) or f1 == f2:
        # Equal shapes: x = y solves both quadratics, and what is left of them gives xy and x + y.
        product = 1 - 1 / e1
        total = (product + 1 - f1) / (f1 - 1)
        if not product < 0:
            return 0
        root = math.sqrt(total * total - 4 * product)
        work[7, 0], work[8, 0] = 0.5 * (total - root), 0.5 * (total + root)
        return 1
    # The quadratics are a1 y² + b1 y + c1 and a2 y² + b2 y + c2. These are their cross terms by powers of x.
    g1, g2, h1, h2, gap = e1 - 1, e2 - 1, f1 - 1, f2 - 1, 2 * (e2 - e1)
    ac = (-g2 * h1, g2 - e2 * h2, -e2 * h2)  # (a1 c2 − a2 c1) / x
    ab = (g1 * h1, e2 * h1 - gap * h1 - g1, gap + e1 * h1, e2 - e1)  # a1 b2 − a2 b1
    bc = (h2 * g1 - g2 * h1, h2 * (g1 - gap), h2 * (e1 - gap) - g2, h2 * e1)  # (b1 c2 − b2 c1) / x
    for power in range(7):
        work[0, power] = 0.0
    for first in range(4):
        for second in range(4):
            work[0, first + second] -= ab[first] * bc[second]
            if first < 3 and second < 3:
                work[0, first + second + 1] += ac[first] * ac[second]
    count = _roots(work)
    for index in range(count):
        x = work[7, index]
        work[8, index] = -x * (ac[0] + x * (ac[1] + x * ac[2])) / (ab[0] + x * (ab[1] + x * (ab[2] + x * ab[3])))
    return count


@kernel
def solve_grid(moments: Array, gammas1: Array, gammas2: Array, work: Array, out: Array) -> None:
    """Write each valid (weight of component 2, mean 1, mean 2) to `out[row, shape 1, shape 2, solution]`.

    `moments[row]` holds the second and third moments of data with mean 1, and `gammas[row, shape]`
    those of a Weibull with mean 1.
    """
    for row in range(len(moments)):
        second, third = moments[row, 0], moments[row, 1]
        for i in range(gammas1.shape[1]):
            for j in range(gammas2.shape[1]):
                f1, f2 = gammas1[row, i, 0] / second, gammas2[row, j, 0] / second
                e1, e2 = gammas1[row, i, 1] / (f1 * f1 * third), gammas2[row, j, 1] / (f2 * f2 * third)
                kept = 0
                for index in range(_solve_node(e1, e2, f1, f2, work)):
                    x, y = work[7, index], work[8, index]
                    if not (-1 < x < 0 < y) or kept == MOST_SOLUTIONS:
                        continue
                    part = y / (y - x)
                    mean1, mean2 = (1 + x) / f1, (1 + y) / f2
                    weight = (1 - part) / mean2
                    moment = part * e1 * (1 + x) ** 2 + (1 - part) * e2 * (1 + y) ** 2
                    if abs(part / mean1 + weight - 1) + abs(moment - 1) < 1e-7 and 0 < weight < 1:
                        solution = out[row, i, j, kept]
                        solution[0], solution[1], solution[2] = weight, mean1, mean2
                        kept += 1
