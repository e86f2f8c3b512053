"""The disparity index of a whole series: 1 − the overlap of two multivariate normal distributions."""

from functools import cache

import numpy as np
from scipy.special import ndtr

from mixreport.core import NORMAL, Array, Mixture
from mixreport.estimators.trajectories.series import covariance_at, mean_at, sd_at
from mixreport.results.course import Growth

_DRAWS = 20_000


@cache
def _draws(dimensions: int) -> Array:
    half = np.random.default_rng(0).normal(size=(_DRAWS // 2, dimensions))
    return np.concatenate([half, -half])


@np.errstate(invalid="ignore", divide="ignore")
def _own_side(gap: Array, own: Array, other: Array) -> float:
    """The chance that a series of one group is likelier under that group. `gap` is its mean less the other's.

    The log ratio is a quadratic in whitened values. It is solved exactly along its steepest direction and averaged
    over fixed draws of the rest, so one visit, or a shared covariance, leaves no Monte Carlo error.
    """
    whiten = np.linalg.inv(np.linalg.cholesky(other))
    stretch, shift = whiten @ np.linalg.cholesky(own), whiten @ gap
    slope = stretch.T @ shift
    turn = np.linalg.qr(np.column_stack([slope, np.eye(len(gap))]))[0]
    bend, slope = turn.T @ (stretch.T @ stretch - np.eye(len(gap))) @ turn / 2, turn.T @ slope
    rest = _draws(len(gap) - 1)
    a, b = bend[0, 0], slope[0] + 2 * rest @ bend[1:, 0]
    c = (
        shift @ shift / 2
        - np.log(stretch.diagonal()).sum()
        + rest @ slope[1:]
        + ((rest @ bend[1:, 1:]) * rest).sum(axis=1)
    )
    half = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
    between = np.nan_to_num(np.abs(ndtr(half / (a or 1e-300)) - ndtr(c / half)))
    return float(np.mean(between if a < 0 else 1 - between))


def series_disparity(models: list[Growth], times: Array) -> float:
    gap, (first, second) = (
        np.subtract(*(mean_at(each, times) for each in models)),
        (covariance_at(each, times) for each in models),
    )
    if not gap.any() and np.array_equal(first, second):
        return 0.0
    return max(0.0, _own_side(gap, first, second) + _own_side(-gap, second, first) - 1)


def at_times(models: list[Growth], weight: float, times: Array) -> Mixture:
    """The two groups at one visit, for each of these times."""
    return Mixture.of(
        NORMAL, weight, *(mean_at(each, times) for each in models), *(sd_at(each, times) for each in models)
    )
