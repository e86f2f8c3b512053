"""One group that is not normal: the rivals that two components must beat.

Each shape has two parameters that are searched on a shrinking grid; the rest follow from sums.
Together they include or closely follow the log-normal, gamma, t, Laplace, uniform and beta.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, gammaln, psi, zeta

from mixreport.core import Array, Family, Mixture, Sample
from mixreport.estimators.likelihood.objective import loglik_at
from mixreport.estimators.search.prepared import COUNT, SIZE, VALUE, coarsen, prepare, to_theta

# Values (rows × 1 × points), their shares, and two parameters (rows × nodes × 1) in; mean log density out.
LogDensity = Callable[[Array, Array, Array, Array], Array]
_NODES = 5


def _mean(terms: Array, shares: Array) -> Array:
    return terms @ shares.mT


def _normal_after(transformed: Array, log_slope: Array, shares: Array, widest: float = np.inf) -> Array:
    """Values that a transformation makes normal, with a variance of at most `widest`."""
    gaps = transformed - _mean(transformed, shares)
    observed = _mean(gaps * gaps, shares)
    variance = np.minimum(observed, widest)
    return log_slope - 0.5 * (np.log(2 * np.pi * variance) + observed / variance)


def _johnson_unbounded(values: Array, shares: Array, centre: Array, log_width: Array) -> Array:
    z = (values - np.sinh(centre)) * np.exp(-log_width)
    root = np.sqrt(1 + z * z)
    return _normal_after(np.copysign(np.log(np.abs(z) + root), z), -_mean(np.log(root), shares) - log_width, shares)


def _log_gaps(values: Array, below: Array, above: Array) -> tuple[Array, Array, Array]:
    """Log distances to two bounds that lie e^below and e^above outside the data, and the log of their span."""
    low, high = values.min(-1, keepdims=True) - np.exp(below), values.max(-1, keepdims=True) + np.exp(above)
    return np.log(values - low), np.log(high - values), np.log(high - low)


def _johnson_bounded(values: Array, shares: Array, below: Array, above: Array) -> Array:
    up, down, span = _log_gaps(values, below, above)
    # Any wider than the flattest member, and this family grows two humps of its own.
    return _normal_after(up - down, span - _mean(up + down, shares), shares, widest=2.5)


def _beta(values: Array, shares: Array, below: Array, above: Array) -> Array:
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


def _power(values: Array, shares: Array, centre: Array, log_power: Array) -> Array:
    """exp(−|z|^power), with a scale of its own on each side."""
    power, gaps = np.exp(log_power), values - centre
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


# Two equal groups at DI 0.8 look much like one flat-topped group, so those margins must stay small.
SHAPES = (
    Shape("skewed or heavy-tailed", _johnson_unbounded, ((-2.4, 2.4), (-4.0, 2.0)), lambda size: 6.0),
    Shape("skewed or bounded", _johnson_bounded, ((-6.0, 4.0), (-6.0, 4.0)), lambda size: max(1.5, 450 / size)),
    Shape("flat or bounded", _beta, ((-7.0, 4.0), (-7.0, 4.0)), lambda size: max(1.5, 450 / size)),
    Shape("peaked or lopsided", _power, ((-1.5, 1.5), (-0.5, 0.7)), lambda size: 5.0),
    Shape("flat-topped", _power, ((-1.5, 1.5), (0.7, 3.0)), lambda size: max(-0.5, 600 / size - 1.7)),
)


def _best(shape: Shape, values: Array, shares: Array, rounds: int) -> Array:
    box, rows = np.array(shape.box), np.arange(len(values))
    steps = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, _NODES)] * 2), axis=-1).reshape(-1, 2)
    centre, width = np.tile(box.mean(axis=1), (len(values), 1)), np.ptp(box, axis=1)
    for _ in range(rounds):
        nodes = np.clip(centre[:, None] + steps * width, box[:, 0], box[:, 1])
        scores = np.nan_to_num(shape.log_density(values, shares, nodes[..., :1], nodes[..., 1:])[..., 0], nan=-np.inf)
        centre, width = nodes[rows, scores.argmax(axis=1)], width * 0.45
    return scores.max(axis=1)


@np.errstate(all="ignore")
def gains(values: Array, mixture: Mixture, shapes: tuple[Shape, ...] = SHAPES, rounds: int = 8) -> Array:
    """Each row's mixture's log-likelihood less the best of each shape on the family's axis (rows × shapes)."""
    family: Family = mixture.family
    data = coarsen(prepare(Sample(values), family))
    sizes = data.facts[:, SIZE, None]
    points, shares = data.points[:, None, VALUE], data.points[:, None, COUNT] / sizes[..., None]
    rivals = np.column_stack([_best(shape, points, shares, rounds) for shape in shapes])
    return loglik_at(data, to_theta(data, mixture.vector[:, None]), family) - rivals * sizes
