"""HRD (Belyaev et al.): moment solutions on a grid of Weibull shapes, scored by likelihood."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, logit

from mixreport.core import Array, Family, Fits, Sample, Status
from mixreport.core.families import GUMBEL, WEIBULL
from mixreport.core.sample import as_numbers
from mixreport.errors import InputError
from mixreport.estimators.likelihood.surface import loglik_at
from mixreport.estimators.search.prepared import COUNT, SIZE, SPREAD, STATUS, VALUE, Prepared, coarsen, prepare, restore
from mixreport.estimators.search.spikes import spikes_among
from mixreport.estimators.weibull.moments import MOST_SOLUTIONS, solve_grid

# The grid spans these multiples of the shape that one Weibull would need for the spread of the logs.
SPAN = (0.4, 20.0)
NODES, START_NODES, MOST_NODES = 30, 12, 200
_REFINEMENTS = 3


class Scan(NamedTuple):
    """The best valid solution at each node (rows × shape 1 × shape 2); −inf where there is none."""

    theta: Array
    loglik: Array


def moment_solutions(moments: Array, shapes1: Array, shapes2: Array) -> Array:
    """(weight, scale 1, scale 2) for data of mean 1: rows × shape 1 × shape 2 × solution, NaN-padded."""
    logs1, logs2 = (gammaln(1 + np.arange(1, 4) / shapes[..., None]) for shapes in (shapes1, shapes2))
    gammas1, gammas2 = (np.exp(logs[..., 1:] - logs[..., :1] * (2, 3)) for logs in (logs1, logs2))
    out = np.full((len(moments), shapes1.shape[1], shapes2.shape[1], MOST_SOLUTIONS, 3), np.nan)
    solve_grid(moments, gammas1, gammas2, np.zeros((9, 7)), out)
    out[..., 1] *= np.exp(-logs1[:, :, None, None, 0])
    out[..., 2] *= np.exp(-logs2[:, None, :, None, 0])
    return out


class _Scanner:
    def __init__(self, prepared: Prepared) -> None:
        self.coarse = coarsen(prepared)
        self.spread = np.where(prepared.facts[:, STATUS] == 0, prepared.facts[:, SPREAD], np.nan)
        # Dividing by the largest value keeps the third moment from overflowing.
        logs = prepared.points[:, VALUE] * self.spread[:, None]
        top = logs.max(axis=1)
        values, shares = (np.exp(logs - top[:, None]), prepared.points[:, COUNT] / prepared.facts[:, SIZE, None])
        first, second, third = ((shares * values**power).sum(axis=1) for power in (1, 2, 3))
        self.moments = np.column_stack([second / first**2, third / first**3])
        self.log_mean = top + np.log(first)

    def shapes(self, count: int) -> Array:
        return GUMBEL.sd / self.spread[:, None] * np.geomspace(*SPAN, count)

    def scan(self, shapes1: Array, shapes2: Array) -> Scan:
        solutions = moment_solutions(self.moments, shapes1, shapes2)
        row, first, second, which = valid = np.nonzero(solutions[..., 0] > 0)
        found, spread = solutions[valid], self.spread[row, None]
        theta = np.full((*solutions.shape[:-1], 5), np.nan)
        locations = (np.log(found[:, 1:]) + self.log_mean[row, None]) / spread
        log_scales = -np.log(np.column_stack([shapes1[row, first], shapes2[row, second]]) * spread)
        theta[row, first, second, which] = np.column_stack([logit(found[:, 0]), locations, log_scales])
        flat = theta.reshape(len(theta), -1, 5)
        loglik = loglik_at(self.coarse, flat, WEIBULL)
        loglik[np.isnan(loglik) | spikes_among(self.coarse, flat)] = -np.inf
        loglik = loglik.reshape(theta.shape[:-1])
        better = loglik[..., 1] > loglik[..., 0]
        return Scan(np.where(better[..., None], theta[..., 1, :], theta[..., 0, :]), loglik.max(axis=-1))


def _best(scan: Scan, count: int = 1) -> tuple[Array, Array]:
    scores = scan.loglik.reshape(len(scan.loglik), -1)
    places = np.arange(len(scores))[:, None], np.argsort(-scores, axis=1, kind="stable")[:, :count]
    loglik = scores[places]
    return np.where(loglik[..., None] > -np.inf, scan.theta.reshape(*scores.shape, 5)[places], np.nan), loglik


@np.errstate(all="ignore")
def hrd_starts(prepared: Prepared, count: int = 3) -> Array:
    """The best nodes of a small grid, as starts for the maximum-likelihood search."""
    scanner = _Scanner(prepared)
    shapes = scanner.shapes(START_NODES)
    return _best(scanner.scan(shapes, shapes), count)[0]


@np.errstate(all="ignore")
def likelihood_surface(sample: Sample) -> tuple[Array, Array]:
    """The default grid's shapes, and each node's log-likelihood below the best (NaN: no valid solution)."""
    scanner = _Scanner(prepare(sample[None], WEIBULL))
    shapes = scanner.shapes(NODES)
    loglik = scanner.scan(shapes, shapes).loglik[0]
    return shapes[0], np.where(loglik > -np.inf, loglik - loglik.max(), np.nan)


@np.errstate(all="ignore")
def fit_hrd(sample: Sample, family: Family, errors: bool = False, grid: ArrayLike | None = None) -> Fits:
    """`grid` lists the shapes to try, as published. Without it the grid comes from the data and refines itself."""
    prepared = prepare(sample, family)
    scanner = _Scanner(prepared)
    shapes = scanner.shapes(NODES) if grid is None else np.tile(_checked(grid), (len(sample), 1))
    theta, loglik = _best(scanner.scan(shapes, shapes))
    step = np.log(SPAN[1] / SPAN[0]) / (NODES - 1)
    for _ in range(_REFINEMENTS if grid is None else 0):
        around = np.exp(np.linspace(-step, step, 7) - theta[:, 0, 3:, None]) / scanner.spread[:, None, None]
        around = np.clip(around, shapes[:, :1, None], shapes[:, -1:, None])
        finer, gained = _best(scanner.scan(around[:, 0], around[:, 1]))
        theta, loglik = np.where((gained > loglik)[..., None], finer, theta), np.maximum(gained, loglik)
        step /= 3
    chosen = np.exp(-theta[:, 0, 3:]) / scanner.spread[:, None]
    on_edge = ((chosen < shapes[:, :1] * (1 + 1e-9)) | (chosen > shapes[:, -1:] * (1 - 1e-9))).any(axis=1)
    status = prepared.facts[:, STATUS].astype(np.int8)
    status[(status == 0) & (loglik[:, 0] == -np.inf)] = Status.no_solution
    exact = loglik_at(prepared, theta, family)[:, 0]
    return restore(prepared, family, theta[:, 0], exact, status, on_edge=on_edge.astype(float))


def _checked(grid: ArrayLike) -> Array:
    shapes = np.unique(as_numbers(grid, "grid"))
    if not (2 <= len(shapes) <= MOST_NODES and shapes[0] > 0 and np.isfinite(shapes).all()):
        raise InputError(f"grid needs 2 to {MOST_NODES} distinct Weibull shapes, all above zero.")
    return shapes
