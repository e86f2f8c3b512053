"""A few weighted points that stand in for a long data set in any sum of a smooth function.

Interpolate the function at Chebyshev nodes. Its sum over the data is then a weighted sum over the nodes, with
weights that depend on the data alone. For a Gaussian that is wide enough, the two sums agree to rounding.
"""

import numpy as np

from mixreport.core import Array
from mixreport.core.jit import kernel
from mixreport.estimators.search.prepared import COARSE_FROM, COUNT, LENGTH, STATUS, VALUE, Prepared

NODES = 64
# The third line says which data the points serve: those of this LENGTH, under Gaussians of up to this precision.
SERVES, SERVED_LENGTH, SERVED_PRECISION = 2, 0, 1
# Half the range may be this many of the Gaussian's SDs. Its 64th Chebyshev coefficient is then 2e-13.
_REACH = 8.0
_ANGLES = np.pi * (np.arange(NODES) + 0.5) / NODES
_PLACES = np.cos(_ANGLES)
_TO_WEIGHTS = np.cos(np.outer(np.arange(NODES), _ANGLES)) * (2 - (np.arange(NODES) == 0))[:, None] / NODES


@kernel
def _fill(points: Array, facts: Array, places: Array, to_weights: Array, work: Array, out: Array) -> None:
    for row in range(len(facts)):
        length, values, weights = int(facts[row, LENGTH]), points[row, VALUE], out[row, COUNT]
        if length < COARSE_FROM or facts[row, STATUS] != 0:
            continue
        middle, half = (values[length - 1] + values[0]) / 2, (values[length - 1] - values[0]) / 2
        doubled, current, previous = work[0], work[1], work[2]
        for index in range(length):
            place, count = (values[index] - middle) / half, points[row, COUNT, index]
            doubled[index], current[index], previous[index] = 2 * place, count, count * place
        for degree in range(NODES):
            moment = 0.0
            for index in range(length):
                moment += current[index]
                previous[index] = doubled[index] * current[index] - previous[index]
            current, previous = previous, current
            out[row, VALUE, degree] = middle + half * places[degree]
            for node in range(NODES):
                weights[node] += moment * to_weights[degree, node]
        out[row, SERVES, SERVED_LENGTH], out[row, SERVES, SERVED_PRECISION] = length, (_REACH / half) ** 2


def stand_ins(prepared: Prepared) -> Array:
    """For each data set, a line of VALUE, one of COUNT, and what they SERVE. A short data set gets none."""
    out = np.zeros((len(prepared.facts), 3, NODES))
    _fill(*prepared, _PLACES, _TO_WEIGHTS, np.empty((3, prepared.points.shape[2])), out)
    return out
