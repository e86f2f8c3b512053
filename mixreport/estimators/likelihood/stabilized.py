"""The stabilized estimate: a posterior mean under a weak prior that is free of units.

At low DI the likelihood is nearly flat along a ridge, and its highest point is a poor guess.
Averaging over the ridge is much better, and at high DI the average is the maximum again.

The prior is flat in the overall location and log scale, and independent in three shape coordinates:
the logit weight, the gap between the means in pooled SDs, and the log ratio of the SDs. The
posterior is integrated by importance sampling on fixed quasi-random points, so the result is
deterministic: first from the prior and from around the likelihood's peak, then from around what
those draws found.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from mixreport.core import NORMAL, Array, Family, Fits, Sample, Status
from mixreport.core.parallel import blocks
from mixreport.estimators.likelihood.objective import likelihood_for
from mixreport.estimators.likelihood.posterior import (
    GAP_PRIOR,
    RATIO_PRIOR,
    TAIL_DEGREES,
    WIDE_WEIGHT_SCALE,
    add_student,
    centre_draws,
    fill_priors,
)
from mixreport.estimators.likelihood.surface import loglik_at
from mixreport.estimators.search.blind import search_from
from mixreport.estimators.search.newton import LIKELIHOOD_GUARD, NO_GUARD, Optima, Plan, invert, search
from mixreport.estimators.search.prepared import (
    COUNT,
    SIZE,
    STATUS,
    VALUE,
    Prepared,
    coarsen,
    exchanged,
    moment,
    prepare,
    restore,
)
from mixreport.estimators.search.spikes import LOG_NARROW

_WIDE_DRAWS, _PEAK_DRAWS, _ADAPTED_DRAWS = 320, 64, 256
# Just enough to keep the search for the peak off spikes.
_PEAK_PENALTY = 0.02
# Roughly the prior's own curvature, which bounds the spread around a peak on a flat ridge.
_PRIOR_CURVATURE = np.diag([1.0, 0.5, 0.5, 1.0, 1.0])


def _quasi_random(count: int) -> Array:
    """Evenly spread points in the unit cube of 5 + 3 dimensions (a Kronecker sequence), in mirrored pairs."""
    half = (0.5 + np.arange(1, count // 2 + 1)[:, None] * np.sqrt([2, 3, 5, 7, 11, 13, 17, 19])) % 1
    return np.concatenate([half, np.column_stack([1 - half[:, :5], half[:, 5:]])])


def _student_points(count: int) -> Array:
    points = _quasi_random(count).T
    return np.ascontiguousarray(ndtri(points[:5]) * np.sqrt(TAIL_DEGREES / (-2 * np.log(points[5:]).sum(axis=0))))


_CUBE = _quasi_random(_WIDE_DRAWS)
_AROUND_PEAK = _student_points(_PEAK_DRAWS)
_AROUND_MEAN = _student_points(_ADAPTED_DRAWS)


class _Student(NamedTuple):
    """A multivariate t per data set, counted under both namings of the components."""

    centre: Array
    factor: Array
    whiten: Array

    @classmethod
    def around(cls, centre: Array, covariance: Array) -> "_Student":
        usable = np.isfinite(invert(covariance)).all(axis=(1, 2), keepdims=True)
        factor = np.linalg.cholesky(np.where(usable, covariance, np.eye(5) / 4))
        loads = np.linalg.inv(factor)
        shift = -loads @ centre[..., None]
        whiten = np.concatenate([shift, loads, shift, exchanged(loads)], axis=2).reshape(-1, 5, 2, 6).swapaxes(1, 2)
        return cls(centre[..., None], factor, whiten.reshape(-1, 2, 30))

    def draw(self, points: Array) -> Array:
        return self.centre + self.factor @ points

    def add_density(self, theta: Array, count: int, out: Array) -> None:
        # Γ(5.5) / (Γ(3) (6π)^2.5) is the constant for 6 degrees of freedom in 5 dimensions.
        add_student(theta, self.whiten, count * 0.016965785 / np.einsum("rkk->rk", self.factor).prod(axis=1), out)


def _wide_draws(slack: Array) -> Array:
    """Shapes from about the prior, each placed so that its mean and SD are near the data's."""
    weight_logit, shares = WIDE_WEIGHT_SCALE * np.log(_CUBE[:, 0] / (1 - _CUBE[:, 0])), _CUBE[:, 1:3]
    gap, ratio = ((2 * shares - 1) / np.sqrt(2 * shares * (1 - shares)) * (GAP_PRIOR, RATIO_PRIOR)).T
    share, up = 1 / (1 + np.exp(-weight_logit)), np.exp(ratio)
    pooled = (1 - share) / up + share * up
    mean, log_sd = slack[:, :1] * ndtri(_CUBE[:, 3]), slack[:, 1:] * ndtri(_CUBE[:, 4])
    log_unit = log_sd - 0.5 * np.log(pooled * (1 + share * (1 - share) * gap**2))
    distance = gap * np.sqrt(pooled) * np.exp(log_unit)
    means = mean - share * distance, mean + (1 - share) * distance
    columns = weight_logit, *means, log_unit - ratio / 2, log_unit + ratio / 2
    return np.stack(np.broadcast_arrays(*columns), axis=1)


def _summarise(theta: Array, loglik: Array, ratios: Array, guess: Array, rounds: int) -> tuple[Array, Array]:
    """The posterior's centre, and its second moments about that."""
    centre, gaps = guess.copy(), np.empty(theta.shape)
    centre_draws(theta, loglik, ratios, rounds, centre, np.empty(theta.shape[1:]), gaps)
    return centre, gaps @ gaps.mT


def integrate(data: Prepared, family: Family, peak: Array, peak_covariance: Array) -> tuple[Array, Array]:
    sizes = data.facts[:, SIZE]
    kurtosis = moment(data, 4)
    slack = np.sqrt(np.column_stack([np.ones_like(sizes), np.maximum(kurtosis - 1, 1) / 4]) / sizes[:, None])
    near_peak = _Student.around(peak, peak_covariance)

    def score(theta: Array) -> tuple[Array, Array, Array]:
        prior, proposal = np.empty((2, len(theta), theta.shape[2]))
        fill_priors(theta, slack, prior, proposal)
        proposal *= _WIDE_DRAWS
        near_peak.add_density(theta, _PEAK_DRAWS, proposal)
        return loglik_at(data, theta.mT, family), prior, proposal

    first = np.concatenate([_wide_draws(slack), near_peak.draw(_AROUND_PEAK)], axis=2)
    scores = score(first)
    centre, moments = _summarise(first, scores[0], scores[1] / scores[2], peak, 3)
    adapted = _Student.around(centre, moments + 0.1 * near_peak.factor @ near_peak.factor.mT)
    second = adapted.draw(_AROUND_MEAN)
    loglik, prior, proposal = (np.concatenate(pair, axis=1) for pair in zip(scores, score(second), strict=True))
    theta = np.concatenate([first, second], axis=2)
    adapted.add_density(theta, _ADAPTED_DRAWS, proposal)
    return _summarise(theta, loglik, prior / proposal, centre, 4)


def _on_a_pile(prepared: Prepared, theta: Array) -> Array:
    """Whether the narrower component is mostly one tied value, where the posterior has no mean."""
    rows, narrow = np.arange(len(theta)), theta[:, 3:].argmin(axis=1)
    near = np.abs(prepared.points[:, VALUE] - theta[rows, 1 + narrow, None]) < 3 * np.exp(theta[rows, 3 + narrow, None])
    counts = prepared.points[:, COUNT] * near
    tied = counts.max(axis=1) > np.maximum(counts.sum(axis=1) / 2, 2)
    return tied & (np.abs(theta[:, 3] - theta[:, 4]) > -LOG_NARROW)


@np.errstate(all="ignore")
def fit_stabilized(sample: Sample, family: Family, errors: bool = False) -> Fits:
    prepared = prepare(sample, family)
    # The fixed draws are not symmetric, so every data set is mirrored to lean the same way.
    lean = np.where(moment(prepared, 3) < 0, -1.0, 1.0)
    data = coarsen(prepare(Sample(family.to_axis(sample.values) * lean[:, None]), NORMAL))
    target = likelihood_for(sample, family, _PEAK_PENALTY)
    peaks = search_from(None, target, data, Plan(NO_GUARD), family.standard)
    # Even that penalty swells a very narrow group, so it is dropped wherever that leads to no spike.
    bare = search(likelihood_for(sample, family), data, peaks.theta[:, None], Plan(LIKELIHOOD_GUARD, warm=True))
    sound = bare.status == 0
    peaks.update(sound, Optima(*(part[sound] for part in bare)))
    peak_covariance = invert(peaks.curvature + _PRIOR_CURVATURE)
    theta, covariance = np.zeros((len(sample), 5)), np.zeros((len(sample), 5, 5))
    status = prepared.facts[:, STATUS].astype(np.int8)
    usable = np.flatnonzero(status == 0)
    for block in blocks(len(usable), 2 * (_WIDE_DRAWS + _ADAPTED_DRAWS)):
        rows = usable[block]
        theta[rows], covariance[rows] = integrate(data.take(rows), family, peaks.theta[rows], peak_covariance[rows])
    theta[:, 1:3] *= lean[:, None]
    covariance[:, 1:3] *= lean[:, None, None]
    covariance[:, :, 1:3] *= lean[:, None, None]
    status[(status == 0) & ~np.isfinite(theta).all(axis=1)] = Status.not_converged
    status[(status == 0) & _on_a_pile(prepared, theta)] = Status.collapsed
    loglik = loglik_at(prepared, theta[:, None], family)[:, 0]
    return restore(prepared, family, theta, loglik, status, covariance if errors else None)
