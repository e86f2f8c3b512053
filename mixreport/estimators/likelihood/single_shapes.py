"""One group that is not normal: the rivals that two components must beat.

Each shape has two parameters that are searched on a shrinking grid; the rest follow from sums.
Together they include or closely follow the log-normal, gamma, t, Laplace, uniform and beta.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, gammaln, psi, zeta

from mixreport.core import Array, Mixture, Sample
from mixreport.core.families import GAUSSIAN
from mixreport.estimators.likelihood.objective import likelihood_for
from mixreport.estimators.likelihood.regression import beyond_limit
from mixreport.estimators.search.newton import measure
from mixreport.estimators.search.prepared import ABOVE, CODE, COUNT, SIZE, VALUE, Prepared, coarsen, prepare, to_theta

_NODES = 5
_CENSORED_STEPS = 40


class Points(NamedTuple):
    """Values (rows × 1 × points) and the share of the data that is exactly there.

    The last few points are limits instead, with their `sides` and the shares beyond them.
    """

    values: Array
    shares: Array
    sides: Array
    beyond: Array


# Points and two parameters (rows × nodes × 1) in; mean log density out.
LogDensity = Callable[[Points, Array, Array], Array]


def _mean(terms: Array, shares: Array) -> Array:
    return terms @ shares.mT


def _normal_after(transformed: Array, log_slope: Array, points: Points, widest: float = np.inf) -> Array:
    """Values that a transformation makes normal, with a variance of at most `widest`."""
    exact = points.shares.sum(-1, keepdims=True)
    centre = mean = _mean(transformed, points.shares) / exact
    squares = _mean((transformed - centre) ** 2, points.shares)
    variance, tails = np.minimum(squares / exact, widest), np.zeros(1)
    if points.sides.size:
        limits = transformed[..., -points.sides.shape[-1] :]
        for _ in range(_CENSORED_STEPS):
            means, variances = beyond_limit(limits, points.sides, mean, np.sqrt(variance))
            mean = exact * centre + _mean(means, points.beyond)
            unseen = _mean(variances + (means - mean) ** 2, points.beyond)
            variance = np.minimum(squares + exact * (centre - mean) ** 2 + unseen, widest)
        tails = _mean(GAUSSIAN.log_sf(points.sides * (limits - mean) / np.sqrt(variance)), points.beyond)
    misfit = (squares + exact * (centre - mean) ** 2) / variance
    return _mean(log_slope, points.shares) - 0.5 * (exact * np.log(2 * np.pi * variance) + misfit) + tails


def _johnson_unbounded(points: Points, centre: Array, log_width: Array) -> Array:
    z = (points.values - np.sinh(centre)) * np.exp(-log_width)
    root = np.sqrt(1 + z * z)
    return _normal_after(np.copysign(np.log(np.abs(z) + root), z), -np.log(root) - log_width, points)


def _log_gaps(values: Array, below: Array, above: Array) -> tuple[Array, Array, Array]:
    """Log distances to two bounds that lie e^below and e^above outside the data, and the log of their span."""
    low, high = values.min(-1, keepdims=True) - np.exp(below), values.max(-1, keepdims=True) + np.exp(above)
    return np.log(values - low), np.log(high - values), np.log(high - low)


def _johnson_bounded(points: Points, below: Array, above: Array) -> Array:
    up, down, span = _log_gaps(points.values, below, above)
    # Any wider than the flattest member, and this family grows two humps of its own.
    return _normal_after(up - down, span - up - down, points, widest=2.5)


def _beta(points: Points, below: Array, above: Array) -> Array:
    values, shares = points[:2]
    up, down, span = _log_gaps(values, below, above)
    up, down = _mean(up, shares) - span, _mean(down, shares) - span
    slack = 2 * (1 - np.exp(up) - np.exp(down))
    a, b = 0.5 + np.exp(up) / slack, 0.5 + np.exp(down) / slack
    for _ in range(2):  # Newton, from a start that is nearly right already
        miss_a, miss_b, joint = psi(a) - psi(a + b) - up, psi(b) - psi(a + b) - down, zeta(2, a + b)
        bend_a, bend_b = zeta(2, a) - joint, zeta(2, b) - joint
        scale = bend_a * bend_b - joint**2
        a = np.maximum(a - (bend_b * miss_a + joint * miss_b) / scale, 0.3)
        b = np.maximum(b - (bend_a * miss_b + joint * miss_a) / scale, 0.3)
    return (a - 1) * up + (b - 1) * down - betaln(a, b) - span


def _power(points: Points, centre: Array, log_power: Array) -> Array:
    """exp(−|z|^power), with a scale of its own on each side."""
    power, gaps, shares = np.exp(log_power), points.values - centre, points.shares
    terms = np.exp(power * np.log(np.abs(gaps) + 1e-300))
    roots = sum(_mean(terms * side, shares) ** (1 / (power + 1)) for side in (gaps > 0, gaps <= 0))
    return -(1 + log_power + (power + 1) * np.log(roots)) / power - gammaln(1 + 1 / power)


@dataclass(frozen=True)
class Shape:
    """`needed(n)` is the log-likelihood by which a mixture must beat this shape to count as two groups."""

    name: str
    log_density: LogDensity
    box: tuple[tuple[float, float], tuple[float, float]]
    needed: Callable[[int], float]
    takes_censoring: bool = False


# Two equal groups at DI 0.8 look much like one flat-topped group, so those margins must stay small.
SHAPES = (
    Shape("skewed or heavy-tailed", _johnson_unbounded, ((-2.4, 2.4), (-4.0, 2.0)), lambda size: 6.0, True),
    Shape("skewed or bounded", _johnson_bounded, ((-6.0, 4.0), (-6.0, 4.0)), lambda size: max(1.5, 450 / size), True),
    Shape("flat or bounded", _beta, ((-7.0, 4.0), (-7.0, 4.0)), lambda size: max(1.5, 450 / size)),
    Shape("peaked or lopsided", _power, ((-1.5, 1.5), (-0.5, 0.7)), lambda size: 5.0),
    Shape("flat-topped", _power, ((-1.5, 1.5), (0.7, 3.0)), lambda size: max(-0.5, 600 / size - 1.6)),
)


def _best(shape: Shape, points: Points, rounds: int) -> Array:
    box, rows = np.array(shape.box), np.arange(len(points.values))
    steps = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, _NODES)] * 2), axis=-1).reshape(-1, 2)
    centre, width = np.tile(box.mean(axis=1), (len(rows), 1)), np.ptp(box, axis=1)
    for _ in range(rounds):
        nodes = np.clip(centre[:, None] + steps * width, box[:, 0], box[:, 1])
        scores = np.nan_to_num(shape.log_density(points, nodes[..., :1], nodes[..., 1:])[..., 0], nan=-np.inf)
        centre, width = nodes[rows, scores.argmax(axis=1)], width * 0.45
    return scores.max(axis=1)


def _points(data: Prepared) -> Points:
    values, codes = data.points[:, VALUE], data.points[:, CODE]
    shares = data.points[:, COUNT] / data.facts[:, SIZE, None]
    censored = np.argsort(codes == 0, axis=1, kind="stable")[:, : (codes != 0).sum(axis=1).max()]
    limits, marks, beyond = (np.take_along_axis(each, censored, 1) for each in (values, codes, shares * (codes != 0)))
    parts = (
        np.hstack([values, limits]),
        np.hstack([shares * (codes == 0), 0 * beyond]),
        np.where(marks == ABOVE, 1, -1),
        beyond,
    )
    return Points(*(part[:, None] for part in parts))


@np.errstate(all="ignore")
def gains(sample: Sample, mixture: Mixture, shapes: Sequence[Shape], rounds: int = 8) -> Array:
    """Each row's mixture's log-likelihood less the best of each shape on the family's axis (rows × shapes)."""
    data = coarsen(prepare(sample, mixture.family))
    points = _points(data)
    rivals = np.column_stack([_best(shape, points, rounds) for shape in shapes]) * data.facts[:, SIZE, None]
    theta = to_theta(data, mixture.vector[:, None])[:, 0]
    return measure(likelihood_for(sample, mixture.family), data, theta)[0][:, None] - rivals
