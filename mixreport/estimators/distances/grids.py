"""DECF and MGF: least squares between transforms on a grid of r (Lourens et al., equations 3 and 4).

Both compare E exp(sY) with its sample average: at s = ir for DECF and at s = r for MGF. A normal
component's value is exp(s μ + s² σ² / 2); the paper's equation 4 misprints that sign.
"""

import cmath
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mixreport.core import Array, Family, Fits, Sample
from mixreport.core.jit import kernel
from mixreport.core.sample import as_numbers
from mixreport.core.vectormath import fast_exp
from mixreport.errors import InputError
from mixreport.estimators.distances.squared import assemble
from mixreport.estimators.likelihood.objective import weights
from mixreport.estimators.likelihood.surface import loglik_at
from mixreport.estimators.search.blind import search_from
from mixreport.estimators.search.newton import DISTANCE_GUARD, Plan, invert, objective
from mixreport.estimators.search.prepared import COUNT, LENGTH, ROW, SIZE, VALUE, prepare, restore

# For standardised data. DECF's nodes thin out as r grows, where the sample transform is mostly noise.
DECF_GRID = np.array([0.4, 0.7, 1.0, 1.3, 1.6, 1.9, 2.2, 2.6, 3.2, 4.5])
MGF_GRID = np.array([-0.6, -0.45, -0.3, -0.15, 0.15, 0.3, 0.45, 0.6])
MOST_NODES = 200


class Grid(NamedTuple):
    """`observed` has a row per data set; `powers`, `gram` and `residual` are scratch space."""

    nodes: Array
    observed: Array
    powers: Array
    gram: Array
    residual: Array
    exchangeable: bool = True


@objective(Grid)
def _evaluate(target: Grid, points: Array, facts: Array, row: int, theta: Array, out: Array) -> float:
    powers, gram, residual, shares = target.powers, target.gram, target.residual, weights(theta[0])
    variances, distance = (fast_exp(2 * theta[3]), fast_exp(2 * theta[4])), 0.0
    for first in range(6):
        for second in range(6):
            gram[first, second] = residual[first % 2, second % 5] = 0.0
    for index in range(len(target.nodes)):
        node, miss = target.nodes[index], -target.observed[int(facts[row, ROW]), index]
        for side in range(2):
            powers[side, 0] = cmath.exp(node * theta[1 + side] + 0.5 * node * node * variances[side])
            miss += shares[side] * powers[side, 0]
            for p in range(1, 5):
                powers[side, p] = powers[side, p - 1] * node
        distance += miss.real**2 + miss.imag**2
        for side in range(2):
            for p in range(5):
                residual[side, p] += (powers[side, p] * miss.conjugate()).real
        for first in range(6):
            for second in range(6):
                gram[first, second] += (
                    powers[first // 3, first % 3] * powers[second // 3, second % 3].conjugate()
                ).real
    assemble(gram, residual, theta, out)
    return -0.5 * distance


@kernel
def _observe(points: Array, facts: Array, nodes: Array, out: Array) -> None:
    for row in range(len(facts)):
        for node in range(len(nodes)):
            total = 0j
            for index in range(int(facts[row, LENGTH])):
                total += points[row, COUNT, index] * cmath.exp(nodes[node] * points[row, VALUE, index])
            out[row, node] = total / max(facts[row, SIZE], 1.0)


def _covariances(theta: Array, nodes: Array, sizes: Array) -> Array:
    """The sandwich under the fitted mixture."""
    second = 1 / (1 + np.exp(-theta[:, :1]))
    shares = np.concatenate([1 - second, second], axis=1)[..., None]
    means, variances = theta[:, 1:3, None], np.exp(2 * theta[:, 3:, None])

    def parts(at: Array) -> Array:
        return shares * np.exp(at * means + 0.5 * at**2 * variances)

    own = parts(nodes)
    tilt = shares[:, :1] * own[:, 1:] - shares[:, 1:] * own[:, :1]
    slopes = np.concatenate([tilt, nodes * own, nodes**2 * variances * own], axis=1)
    # One value's gradient is the real part of Σ conj(slope) exp(sY): an average over s and its conjugate.
    both, loads = np.concatenate([nodes, nodes.conj()]), np.concatenate([slopes.conj(), slopes], axis=2) / 2
    single = parts(both).sum(1)
    paired = parts((both[:, None] + both).ravel()).sum(1).reshape(len(theta), len(both), -1)
    spread = (loads @ (paired - single[:, :, None] * single[:, None]) @ loads.mT).real
    bread = invert((slopes @ slopes.conj().mT).real)
    return bread @ spread @ bread / sizes[:, None, None]


def _fit_on_grid(sample: Sample, family: Family, errors: bool, start: Array | None, nodes: Array) -> Fits:
    prepared = prepare(sample, family)
    observed = np.empty((len(sample), len(nodes)), complex)
    _observe(*prepared, nodes, observed)
    target = Grid(nodes, observed, np.empty((2, 5), complex), np.empty((6, 6)), np.empty((2, 5)))
    optima = search_from(start, target, prepared, Plan(DISTANCE_GUARD, stiff=True), family.standard)
    with np.errstate(all="ignore"):
        covariance = _covariances(optima.theta, nodes, prepared.facts[:, SIZE]) if errors else None
    loglik = loglik_at(prepared, optima.theta[:, None], family)[:, 0]
    return restore(prepared, family, optima.theta, loglik, optima.status, covariance)


def _checked(grid: ArrayLike, fewest: int, signed: bool) -> Array:
    nodes = as_numbers(grid, "grid").ravel()
    distinct = np.count_nonzero(np.unique(nodes if signed else np.abs(nodes)))
    if not np.isfinite(nodes).all() or distinct < fewest or len(nodes) > MOST_NODES:
        raise InputError(f"grid needs {fewest} to {MOST_NODES} distinct, finite, non-zero values of r.")
    return nodes


def fit_decf(
    sample: Sample, family: Family, errors: bool = False, start: Array | None = None, grid: ArrayLike = DECF_GRID
) -> Fits:
    return _fit_on_grid(sample, family, errors, start, 1j * _checked(grid, 3, signed=False))


def fit_mgf(
    sample: Sample, family: Family, errors: bool = False, start: Array | None = None, grid: ArrayLike = MGF_GRID
) -> Fits:
    return _fit_on_grid(sample, family, errors, start, _checked(grid, 5, signed=True) + 0j)
