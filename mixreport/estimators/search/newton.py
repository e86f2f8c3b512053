"""The one optimiser: damped Newton from many starts, for any objective.

The coordinates `theta` are the logit weight, two locations and two log scales of standardised data.
An objective is a named tuple with an `@objective` function that returns the value to maximise and
fills `out`: the lower triangle of minus the Hessian, then GRADIENT, then METRIC. Damping adds a
multiple of METRIC to the diagonal. For a likelihood it is the complete-data information, so a
heavily damped step points the way EM would, and an undamped one converges quadratically.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from mixreport.core import Array, Status
from mixreport.core.jit import HELPER_OPTIONS, Function, helper, kernel, scratch
from mixreport.core.mixture import EXCHANGED, EXCHANGED_SIGNS
from mixreport.core.vectormath import fast_exp
from mixreport.estimators.search.linear import factorise, solve
from mixreport.estimators.search.prepared import COARSE_FROM, LENGTH, NO_DATA, SIZE, STATUS, Prepared
from mixreport.estimators.search.spikes import LOG_SPIKE, is_spike, narrow_holding

GRADIENT, METRIC = 5, 6
# A result is five lines of curvature, a line for the value and status, and a line of theta.
VALUE_AT, THETA_AT = 5, 6
# Where the work array keeps the start, the winner among the bins, the latest result, and every optimum met so far.
_START, _WINNER, _FOUND, _OPTIMA = 0, 1, 2, 9
MOST_STEPS = 400
# The last step is still taken, so the error left is about the square of this.
TOLERANCE = 1e-5
_REVISITED = -1
_MODE_RESOLVED = 1000  # with fewer values, a mode of a few is lost in the bins
# A component this much narrower, on under three values, is on its way to a spike.
_LOG_HOPELESS = math.log(0.08)
# What ends a climb early: nothing, a likelihood's collapse, or a distance's variance landing on zero.
NO_GUARD, LIKELIHOOD_GUARD, DISTANCE_GUARD = 0, 1, 2


class Plan(NamedTuple):
    """`warm` says that the starts are near their optima already, so the first step needs no damping.

    `stiff` allows the very light damping that a long, narrow valley needs. With `both_namings`, each start is also
    tried with its components exchanged.
    """

    guard: int
    fix_weight: bool = False
    warm: bool = False
    stiff: bool = False
    both_namings: bool = False


def evaluate(target: Any, points: Array, facts: Array, row: int, theta: Array, out: Array) -> float:
    """The objective of data set `row` at `theta`. Only kernels can call it."""
    raise NotImplementedError


def objective(kind: type) -> Callable[[Function], Function]:
    """Register how `evaluate` treats the named tuple `kind`."""

    def register(function: Function) -> Function:
        def choose(target: Any, points: Array, facts: Array, row: int, theta: Array, out: Array) -> Any:
            return function if getattr(target, "instance_class", None) is kind else None

        overload(evaluate, jit_options=HELPER_OPTIONS, strict=False)(choose)
        return function

    return register


@helper
def _propose(here: Array, damping: float, fix_weight: bool, system: Array) -> bool:
    """Put the damped Newton step in `system[GRADIENT]`. False if the damping is too weak to give one."""
    for row in range(5):
        for column in range(row + 1):
            system[row, column] = here[row, column]
        system[row, row] += damping * here[METRIC, row]
        system[GRADIENT, row] = here[GRADIENT, row]
    if fix_weight:
        for row in range(5):
            system[row, 0] = 0.0
        system[0, 0], system[GRADIENT, 0] = 1.0, 0.0
    if not factorise(system):
        return False
    solve(system, system[GRADIENT])
    return True


@helper
def _stride(change: Array, inverse1: float, inverse2: float) -> float:
    """The size of a change in theta, with locations measured in their component's scale."""
    locations = max(abs(change[1]) * inverse1, abs(change[2]) * inverse2)
    return max(max(0.5 * abs(change[0]), locations), max(abs(change[3]), abs(change[4])))


@helper
def _lost(theta: Array, size: float, guard: int) -> int:
    if guard != NO_GUARD:
        log_ratio = -abs(theta[3] - theta[4])
        if (log_ratio < LOG_SPIKE and guard == DISTANCE_GUARD) or (
            log_ratio < _LOG_HOPELESS and narrow_holding(theta, size) < 3
        ):
            return Status.collapsed.value
        if abs(theta[0]) > 3 and size * math.exp(-abs(theta[0])) < 0.2:
            return Status.one_component.value
    return Status.collapsed.value if min(theta[3], theta[4]) < -18 else 0


@helper
def _near_any(theta: Array, optima: Array, known: int, inverse1: float, inverse2: float, change: Array) -> bool:
    for index in range(known):
        for axis in range(5):
            change[axis] = theta[axis] - optima[index, axis]
        if _stride(change, inverse1, inverse2) < 0.2:
            return True
    return False


@helper
def _climb(target: Any, points: Array, facts: Array, row: int, plan: Plan, known: int, work: Array) -> int:
    """The status of one climb from `work[_START]`. If it converges, its result is left in `work[_FOUND:]`."""
    here, there, system, found = scratch(7, 5), scratch(7, 5), scratch(6, 5), work[_FOUND:_OPTIMA]
    theta, trial, change, step = scratch(1, 5)[0], work[_START], scratch(1, 5)[0], system[GRADIENT]
    least_damping = 1e-11 if plan.stiff else 1e-3
    # `resumed` is the damping to go back to when an undamped step fails.
    value, trusted, stride, damping, resumed = -math.inf, False, 0.0, 0.0 if plan.warm else 0.6, least_damping
    for _ in range(MOST_STEPS):
        trial_value = evaluate(target, points, facts, row, trial, there)
        if trial_value > value or (trusted and abs(trial_value) < math.inf):
            here, there, theta, trial, value = there, here, trial, theta, trial_value
            resumed = max(0.2 * damping, least_damping) if damping > 0 else resumed
            damping = 0.0 if damping < 0.01 * least_damping or 0 < stride < 0.02 else 0.2 * damping
            lost = _lost(theta, facts[row, SIZE], plan.guard)
            if lost:
                return lost
        elif value == -math.inf:
            break
        else:
            damping = max(6 * damping, least_damping) if damping > 0 else resumed
        was_undamped = damping == 0
        while not _propose(here, damping, plan.fix_weight, system) and damping < 1e12:
            damping = max(3 * damping, least_damping) if damping > 0 else resumed
        inverse1, inverse2 = fast_exp(-theta[3]), fast_exp(-theta[4])
        stride = _stride(step, inverse1, inverse2)
        if not stride < math.inf or damping >= 1e12:
            break
        for axis in range(5):
            trial[axis] = theta[axis] + step[axis] / max(1.0, stride)
        if stride < TOLERANCE and damping == 0:
            for axis in range(5):
                value += 0.5 * here[GRADIENT, axis] * step[axis]
                found[THETA_AT, axis] = trial[axis]
                for column in range(axis + 1):
                    found[axis, column] = found[column, axis] = here[axis, column]
            found[VALUE_AT, 0] = value
            return Status.converged.value
        if stride < 1e-9 and was_undamped:  # a saddle or a flat ridge, as where the components coincide
            return Status.one_component.value
        # So near an optimum, rounding can hide the gain.
        trusted = stride < (1e-3 if damping == 0 else 1e-5)
        if damping < 0.03 and _near_any(trial, work[_OPTIMA:], known, inverse1, inverse2, change):
            return _REVISITED
    return Status.not_converged.value


@kernel
def _search(
    target: Any,
    points: Array,
    facts: Array,
    bins: Array,
    bin_facts: Array,
    starts: Array,
    mode: bool,
    plan: Plan,
    best: Array,
    work: Array,
) -> None:
    found, optima, start, winner = work[_FOUND:_OPTIMA], work[_OPTIMA:], work[_START], work[_WINNER]
    theta, guarded, count = found[THETA_AT], plan.guard != NO_GUARD, starts.shape[1]
    for row in range(len(facts)):
        result, length = best[row], facts[row, LENGTH]
        result[VALUE_AT, 0], result[VALUE_AT, 1] = -math.inf, facts[row, STATUS]
        if facts[row, STATUS] != 0:
            continue
        # A long data set is searched in bins (stage 0), and only the winner is finished on every value.
        binned, rough = len(bins) > 0 and length >= COARSE_FROM, 0
        for stage in range(1 - binned, 2):
            data, about = (points, facts) if stage else (bins, bin_facts)
            outcome, known, highest = Status.not_converged.value, 0, -math.inf
            for attempt in range(count * (1 + plan.both_namings)):
                which, turned = attempt % count, attempt >= count
                source = starts[row, which]
                if binned and stage and not (mode and which == count - 1 and length < _MODE_RESOLVED):
                    if which or rough:
                        continue
                    source = winner
                for axis in range(5):
                    start[axis] = source[EXCHANGED[axis]] * EXCHANGED_SIGNS[axis] if turned else source[axis]
                if math.isnan(start[0]):
                    continue
                status = _climb(target, data, about, row, plan, known, work)
                if status == Status.converged.value:
                    # Later climbs stop when they near this optimum, under either naming of its components.
                    for axis in range(5):
                        optima[known, axis] = theta[axis]
                        optima[known + 1, axis] = theta[EXCHANGED[axis]] * EXCHANGED_SIGNS[axis]
                    known += 2 if guarded and target.exchangeable else 1
                    value = found[VALUE_AT, 0]
                    if guarded and is_spike(theta, data, about, row):
                        status = Status.collapsed.value
                    elif value - 1e-12 * abs(value) > highest:
                        highest = value
                        for axis in range(5):
                            winner[axis] = winner[axis] if stage else theta[axis]
                            for line in range(7 * stage):
                                result[line, axis] = found[line, axis]
                if _REVISITED < status < outcome:
                    outcome = status
            result[VALUE_AT, 1] = rough if outcome and rough else outcome
            rough = outcome


class Optima(NamedTuple):
    """The best optimum of each data set. `curvature` is minus the Hessian there."""

    theta: Array
    value: Array
    status: Array
    curvature: Array

    def update(self, rows: Array, other: "Optima") -> None:
        for mine, theirs in zip(self, other, strict=True):
            mine[rows] = theirs


def search(
    target: Any, prepared: Prepared, starts: Array, plan: Plan, bins: Prepared = NO_DATA, mode: bool = False
) -> Optima:
    """Climb from each start (rows × starts × 5), and keep each row's highest optimum that is no spike.

    Long data sets are searched in their `bins`, if those are given. `mode` says that the last start is a narrow one.
    """
    best, work = np.zeros((len(starts), 7, 5)), np.zeros((_OPTIMA + 4 * starts.shape[1], 5))
    _search(target, *prepared, *bins, np.ascontiguousarray(starts), mode, plan, best, work)
    return Optima(best[:, THETA_AT], best[:, VALUE_AT, 0], best[:, VALUE_AT, 1].astype(np.int8), best[:, :5])


@kernel
def _measure(target: Any, points: Array, facts: Array, theta: Array, values: Array, out: Array) -> None:
    for row in range(len(facts)):
        values[row] = evaluate(target, points, facts, row, theta[row], out[row])


def measure(target: Any, prepared: Prepared, theta: Array) -> tuple[Array, Array]:
    """The objective of each row at that row's theta: its values, and its `out` arrays."""
    values, out = np.empty(len(theta)), np.zeros((len(theta), 7, 5))
    _measure(target, *prepared, np.ascontiguousarray(theta), values, out)
    return values, out


@helper
def _invert_one(matrix: Array, out: Array) -> None:
    # Apart from its kernel, as numba compiles a helper twice if both kernels and helpers call it.
    factors = scratch(5, 5)
    for first in range(5):
        for second in range(5):
            factors[first, second] = matrix[first, second]
    definite = factorise(factors)
    for first in range(5):
        for second in range(5):
            out[first, second] = (first == second) if definite else math.nan
        solve(factors, out[first])


@kernel
def _invert(matrices: Array, out: Array) -> None:
    for row in range(len(matrices)):
        _invert_one(matrices[row], out[row])


def invert(matrices: Array) -> Array:
    """Inverses of a stack of symmetric 5 × 5 matrices; NaN where one is not positive definite."""
    out = np.empty(matrices.shape)
    _invert(np.ascontiguousarray(matrices), out)
    return out
