"""The continuous empirical characteristic function method (Xu & Knight 2011; Lourens et al., equation 2)."""

import numbers

import numpy as np

from mixreport.core import Array, Family, Fits, Sample, Status
from mixreport.errors import InputError
from mixreport.estimators.distances.cecf_kernels import Cecf, fill_covariances, improve_b
from mixreport.estimators.distances.stand_ins import stand_ins
from mixreport.estimators.likelihood.surface import loglik_at
from mixreport.estimators.search.blind import search_from
from mixreport.estimators.search.newton import DISTANCE_GUARD, Optima, Plan, search
from mixreport.estimators.search.prepared import ROW, STATUS, Prepared, prepare, restore

# A b far above a component's variance hides that variance, so a failed fit begins again from a small one.
FIRST_B, SECOND_B = 0.25, 0.02
_MOST_ROUNDS = 80
_SETTLED = 1e-4


def distance_at(b: Array, prepared: Prepared) -> Cecf:
    return Cecf(b, stand_ins(prepared))


def fit_cecf(
    sample: Sample, family: Family, errors: bool = False, start: Array | None = None, b: float | str = "determinant"
) -> Fits:
    """`b` is a number for standardised data, or the criterion that chooses it: "determinant" or "trace"."""
    fixed = isinstance(b, numbers.Real) and 0 < float(b) < np.inf
    if not fixed and b not in ("determinant", "trace"):
        raise InputError(f"b must be 'determinant', 'trace' or a number above zero, not {b!r}.")
    prepared = prepare(sample, family)
    widths, work = np.empty(len(sample)), np.zeros((6, 6, 6))
    target = distance_at(widths, prepared)

    def attempt(data: Prepared, first_b: float) -> Optima:
        widths[data.facts[:, ROW].astype(int)] = first_b
        found = search_from(start, target, data, Plan(DISTANCE_GUARD), family.standard)
        if not fixed:
            _alternate(data, found, target, b == "trace", work)
        return found

    optima = attempt(prepared, float(b) if fixed else FIRST_B)
    if not fixed and optima.status.any():
        failed = np.flatnonzero(optima.status)
        optima.update(failed, attempt(prepared.take(failed), SECOND_B))
    theta, covariance = np.ascontiguousarray(optima.theta), None
    if errors:
        covariance = np.empty((len(sample), 5, 5))
        fill_covariances(theta, prepared.facts, widths, work, covariance)
    widths[optima.status != 0] = np.nan
    loglik = loglik_at(prepared, theta[:, None], family)[:, 0]
    return restore(prepared, family, theta, loglik, optima.status, covariance, b=widths)


def _alternate(prepared: Prepared, optima: Optima, target: Cecf, trace: bool, work: Array) -> None:
    """Choose b for the fit and refit for that b, until neither moves."""
    pending = Prepared(prepared.points, prepared.facts.copy())
    skip, widths = pending.facts[:, STATUS], target.b
    skip[:] = optima.status
    rows = prepared.facts[:, ROW].astype(int)
    pace, last = np.ones(len(rows)), np.zeros(len(rows))
    for _ in range(_MOST_ROUNDS):
        wanted = widths[rows]
        improve_b(np.ascontiguousarray(optima.theta), pending.facts, trace, wanted, work)
        move = np.log(wanted / widths[rows])
        # Left alone, b can swing to and fro for ever: each swing that fails to shrink halves the steps.
        pace[move * last < -0.25 * last**2] /= 2
        # Or it can creep: steps that barely shrink are lengthened.
        pace[(move * last > 0.7 * last**2) & (pace < 4)] *= 1.5
        widths[rows] *= np.exp(pace * move)
        refit, moving = search(target, pending, optima.theta[:, None], Plan(DISTANCE_GUARD, warm=True)), skip == 0
        np.copyto(optima.theta, refit.theta, where=moving[:, None])
        np.copyto(optima.status, refit.status, where=moving)
        skip[(refit.status != 0) | (np.abs(pace * move) < _SETTLED)] = -1
        if skip.all():
            return
        last = move
    optima.status[skip == 0] = Status.not_converged
