"""The likelihood ratio of cases to controls, as a logistic curve in the normal scores of the pooled ranks.

Ranks make it free of units, skew and outliers.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, expit, ndtr, ndtri

from mixreport.core import LEFT, RIGHT, Array, Sample
from mixreport.results.pilot import RatioCurve
from mixreport.thresholds import FEWEST_NAMED, TAIL_SHARE, TURN_P

_RUN_ENDS = ndtr(np.linspace(-3, 3, 41))
_CELLS_A_KNOT = 16
# Prior precisions of the level, the slope and the bend. They keep the curve finite where the groups do not overlap.
_PENALTY = np.diag([0.0, 0.2, 1.0])


class Learned(NamedTuple):
    """A curve with its standard `errors` at the knots.

    `counts` has the controls and the cases in fine cells, and `unseen` the log ratio that one of them gets if left out.
    """

    curve: RatioCurve
    errors: Array
    counts: Array
    unseen: Array


def _runs(ordered: Array) -> tuple[Array, Array]:
    """The mean and the size of each run of neighbours. Ties stay together, and a pile gets a run to itself."""
    size, cuts = len(ordered), [0]
    marks = ordered[(size * _RUN_ENDS).astype(int)]
    before, after = (np.searchsorted(ordered, marks, side) for side in ("left", "right"))
    for cut in np.union1d(before[after - before >= FEWEST_NAMED], after).tolist():
        if min(cut - cuts[-1], size - cut) >= FEWEST_NAMED:
            cuts.append(cut)
    sizes = np.diff([*cuts, size])
    return np.clip(np.add.reduceat(ordered, cuts) / sizes, ordered[cuts], ordered[cuts + sizes - 1]), sizes


def _logistic(terms: Array, counts: Array, offset: float) -> tuple[Array, Array]:
    """The coefficients and their covariance, by Newton's steps, halved while they overshoot."""
    coefficients, totals = np.zeros(terms.shape[1]), counts.sum(axis=0)

    def loss(at: Array) -> float:
        log_odds = terms @ at + offset
        return float(totals @ np.logaddexp(0, log_odds) - counts[1] @ log_odds + at @ _PENALTY @ at / 2)

    for _ in range(100):
        chances, here = expit(terms @ coefficients + offset), loss(coefficients)
        covariance = np.linalg.inv((terms.T * totals * chances * (1 - chances)) @ terms + _PENALTY)
        step = covariance @ (terms.T @ (counts[1] - totals * chances) - _PENALTY @ coefficients)
        while (length := np.abs(step).max()) > 1e-3 and loss(coefficients + step) > here:
            step /= 2
        coefficients += step
        if length < 1e-9:
            break
    return coefficients, covariance


@np.errstate(divide="ignore", invalid="ignore")
def _turn(coefficients: Array) -> Array:
    return np.nan_to_num(-coefficients[..., 1] / (2 * coefficients[..., 2]), nan=np.inf)


def _turn_is_real(coefficients: Array, scores: Array, counts: Array) -> bool:
    """Whether many subjects lie beyond the turn, and their outer half holds more of the group that it favours."""
    turn, totals, favoured = _turn(coefficients), counts.sum(axis=0), counts[int(coefficients[2] > 0)]
    beyond = np.flatnonzero((scores > turn) == (turn > 0))[:: -1 if turn > 0 else 1]
    if (size := totals[beyond].sum()) <= TAIL_SHARE * totals.sum():
        return False
    outer = beyond[np.cumsum(totals[beyond]) <= size / 2]
    return bool(bdtrc(favoured[outer].sum() - 1, favoured[beyond].sum(), totals[outer].sum() / size) < TURN_P)


def _heights(terms: Array, coefficients: Array, turning: bool) -> Array:
    """Unless the curve may be `turning`, it stays level from where it would."""
    turn = np.clip(_turn(coefficients), -100, 100)
    level = coefficients[..., 0] + turn * (coefficients[..., 1] + turn * coefficients[..., 2])
    return np.where(((terms[:, 1] > turn) == (turn > 0)) & (not turning), level, (terms * coefficients).sum(axis=-1))


def learn(controls: Array, cases: Array) -> Learned | None:
    """None if the values are too tied to give two knots."""
    knots, held = _runs(np.sort(np.concatenate([controls, cases])))
    if len(knots) < 2:
        return None
    places = _CELLS_A_KNOT * np.arange(len(knots))
    counts = np.array(
        [
            np.bincount(np.rint(np.interp(each, knots, places)).astype(int), None, places[-1] + 1)
            for each in (controls, cases)
        ]
    )
    cells = np.flatnonzero(counts.any(axis=0))
    counts, sizes = counts[:, cells], np.array([len(controls), len(cases)])
    offset, scores = float(np.log(sizes[1] / sizes[0])), ndtri((np.cumsum(held) - held / 2) / sizes.sum())

    at_knots = np.vander(scores, 3, increasing=True)
    terms = np.column_stack([np.interp(cells, places, term) for term in at_knots.T])
    coefficients, covariance = _logistic(terms, counts, offset)
    turning = _turn_is_real(coefficients, terms[:, 1], counts)
    # One Newton step takes a subject out of the fit, and their group is then smaller by one.
    chances, pull = expit(terms @ coefficients + offset), terms @ covariance
    leverage = (pull * terms).sum(axis=1) * chances * (1 - chances)
    without = coefficients - pull * ((np.array([[0], [1]]) - chances) / np.maximum(1 - leverage, 0.1))[..., None]
    unseen = _heights(terms, without, turning) + (np.log1p(-1 / sizes) * [1, -1])[:, None]
    # The groups' sizes are given, so the level is surer than a logistic fit takes it to be.
    variances = ((at_knots @ covariance) * at_knots).sum(axis=1) - (1 / sizes).sum()
    log_ratios = _heights(at_knots, coefficients, turning)
    shares = held * expit(np.outer([-1, 1], log_ratios + offset)) + 1e-12
    shares /= shares.sum(axis=1, keepdims=True)
    curve = RatioCurve(
        knots=knots.tolist(), log_ratios=log_ratios.tolist(), controls=shares[0].tolist(), cases=shares[1].tolist()
    )
    return Learned(curve, np.sqrt(np.maximum(variances, 0)), counts, unseen)


def tail_sums(curve: RatioCurve, at_knots: Array, limits: Array, side: int = LEFT) -> Array:
    """What a quantity that is given for each knot sums to beyond each limit. Half of a knot lies on either side."""
    inwards = slice(None, None, -side)
    return np.interp(limits, curve.knots, np.cumsum(at_knots[inwards])[inwards] - at_knots / 2)


def log_ratios_of(curve: RatioCurve, sample: Sample) -> Array:
    """A censored value counts by all that it could be."""
    found = np.interp(sample.values, curve.knots, curve.log_ratios)
    for side in () if sample.sides is None else (LEFT, RIGHT):
        censored, ratios = np.flatnonzero(sample.sides == side), np.exp(curve.log_ratios)
        limits, controls = sample.values[censored], np.array(curve.controls)
        found[censored] = np.log(
            tail_sums(curve, controls * ratios, limits, side) / tail_sums(curve, controls, limits, side)
        )
    return found


def crossings(curve: RatioCurve, heights: Array) -> list[tuple[float, bool]]:
    """Where a line through these heights at the knots passes zero, and whether it rises there."""
    knots, above = np.array(curve.knots), heights > 0
    return [
        (float(knots[at] + (knots[at + 1] - knots[at]) * heights[at] / (heights[at] - heights[at + 1])), not above[at])
        for at in np.flatnonzero(above[:-1] != above[1:])
    ]


def quantiles(curve: RatioCurve, levels: Array) -> Array:
    """The controls' and the cases' smoothed quantiles."""
    passed = (np.cumsum(shares) - np.divide(shares, 2) for shares in (curve.controls, curve.cases))
    return np.array([np.interp(levels, each, curve.knots) for each in passed])
