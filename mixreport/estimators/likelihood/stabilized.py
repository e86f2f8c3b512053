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
from mixreport.estimators.likelihood.objective import likelihood_for, loglik_at
from mixreport.estimators.search.blind import search_from
from mixreport.estimators.search.newton import LIKELIHOOD_GUARD, NO_GUARD, Optima, invert, search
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

# The weight is Beta(2.5, 2.5). The gap and the log SD ratio are Student t with 2 degrees of freedom and these scales.
WEIGHT_PRIOR, GAP_PRIOR, RATIO_PRIOR = 2.5, 0.8, 0.8
_WIDE_DRAWS, _PEAK_DRAWS, _ADAPTED_DRAWS = 320, 64, 256
_WIDE_WEIGHT_SCALE = 0.6
_TAIL_DEGREES = 6
# Just enough to keep the search for the peak off spikes.
_PEAK_PENALTY = 0.02
# Roughly the prior's own curvature, which bounds the spread around a peak on a flat ridge.
_PRIOR_CURVATURE = np.diag([1.0, 0.5, 0.5, 1.0, 1.0])
# A draw's SD counts as at least this share of the narrower SD guessed so far, or rare spikes would rule the loss.
_NARROWEST = 0.25
# What exchanging a draw's components does to the terms of its loss: the weight becomes 1 − weight.
_EXCHANGE = np.eye(8)[[7, 2, 1, 4, 3, 6, 5, 7]] - np.diag(np.eye(8)[0])


def _quasi_random(count: int) -> Array:
    """Evenly spread points in the unit cube of 5 + 3 dimensions (a Kronecker sequence), in mirrored pairs."""
    half = (0.5 + np.arange(1, count // 2 + 1)[:, None] * np.sqrt([2, 3, 5, 7, 11, 13, 17, 19])) % 1
    return np.concatenate([half, np.column_stack([1 - half[:, :5], half[:, 5:]])])


def _student_points(count: int) -> Array:
    points = _quasi_random(count).T
    return np.ascontiguousarray(ndtri(points[:5]) * np.sqrt(_TAIL_DEGREES / (-2 * np.log(points[5:]).sum(axis=0))))


_CUBE = _quasi_random(_WIDE_DRAWS)
_AROUND_PEAK = _student_points(_PEAK_DRAWS)
_AROUND_MEAN = _student_points(_ADAPTED_DRAWS)


class _Student(NamedTuple):
    """A multivariate t per data set, counted under both namings of the components.

    Here and below, draws are laid out as data sets × 5 × draws, which keeps NumPy's loops long.
    """

    centre: Array
    factor: Array
    whiten: Array

    @classmethod
    def around(cls, centre: Array, covariance: Array) -> "_Student":
        usable = np.isfinite(invert(covariance)).all(axis=(1, 2), keepdims=True)
        factor = np.linalg.cholesky(np.where(usable, covariance, np.eye(5) / 4))
        whiten = np.linalg.inv(factor)
        return cls(centre[..., None], factor, np.concatenate([whiten, exchanged(whiten)], axis=1))

    def draw(self, points: Array) -> Array:
        return self.centre + self.factor @ points

    def density(self, theta: Array) -> Array:
        z = (self.whiten @ theta).reshape(len(theta), 2, 5, -1)
        z -= (self.whiten[:, :5] @ self.centre)[:, None]
        base = 1 / (1 + np.einsum("rnkd,rnkd->rnd", z, z) / _TAIL_DEGREES)
        both = (np.sqrt(base) * base * (base * base) ** 2).sum(axis=1)
        # Γ(5.5) / (Γ(3) (6π)^2.5) is the constant for 6 degrees of freedom in 5 dimensions.
        return both * (0.016965785 / np.einsum("rkk->rk", self.factor).prod(axis=1, keepdims=True))


def _student2(x: Array, scale: float) -> Array:
    base = 1 / (2 + (x / scale) ** 2)
    return base * np.sqrt(base) / scale


def _logistic(x: Array, scale: float) -> Array:
    odds = np.exp(-np.abs(x) / scale)
    return odds / ((1 + odds) ** 2 * scale)


def _wide_draws(slack: Array) -> Array:
    """Shapes from about the prior, each placed so that its mean and SD are near the data's."""
    weight_logit, shares = _WIDE_WEIGHT_SCALE * np.log(_CUBE[:, 0] / (1 - _CUBE[:, 0])), _CUBE[:, 1:3]
    gap, ratio = ((2 * shares - 1) / np.sqrt(2 * shares * (1 - shares)) * (GAP_PRIOR, RATIO_PRIOR)).T
    share, up = 1 / (1 + np.exp(-weight_logit)), np.exp(ratio)
    pooled = (1 - share) / up + share * up
    mean, log_sd = slack[:, :1] * ndtri(_CUBE[:, 3]), slack[:, 1:] * ndtri(_CUBE[:, 4])
    log_unit = log_sd - 0.5 * np.log(pooled * (1 + share * (1 - share) * gap**2))
    distance = gap * np.sqrt(pooled) * np.exp(log_unit)
    means = mean - share * distance, mean + (1 - share) * distance
    columns = weight_logit, *means, log_unit - ratio / 2, log_unit + ratio / 2
    return np.stack(np.broadcast_arrays(*columns), axis=1)


def _prior_and_wide_density(theta: Array, slack: Array) -> tuple[Array, Array]:
    weight_logit, mean1, mean2, log1, log2 = theta.swapaxes(0, 1)
    share = 1 / (1 + np.exp(-weight_logit))
    both, pooled = share * (1 - share), (1 - share) * np.exp(2 * log1) + share * np.exp(2 * log2)
    distance, unit = mean2 - mean1, np.sqrt(pooled)
    shape = _student2(distance / unit, GAP_PRIOR) * _student2(log2 - log1, RATIO_PRIOR) / unit
    mean, log_sd = ((mean1 + share * distance) / slack[:, :1], 0.5 * np.log(pooled + both * distance**2) / slack[:, 1:])
    placing = np.exp(-0.5 * (mean**2 + log_sd**2)) / (2 * np.pi * slack.prod(axis=1, keepdims=True))
    wide = 2 * shape * _logistic(weight_logit, _WIDE_WEIGHT_SCALE) * placing
    return shape * np.exp(WEIGHT_PRIOR * np.log(both)), wide


def _shares(loglik: Array, prior: Array, proposal: Array) -> Array:
    shares = np.nan_to_num(np.exp(loglik - np.fmax.reduce(loglik, axis=1, keepdims=True)) * prior / proposal, posinf=0)
    return shares / shares.sum(axis=1, keepdims=True)


def _summarise(theta: Array, shares: Array, guess: Array, rounds: int) -> tuple[Array, Array]:
    """The posterior's centre and its second moments about it, with each draw named to match the centre.

    The centre minimises the expected squared error in the weight, and in each mean and SD over that SD.
    """
    sds, terms = np.exp(guess[:, 3:]), np.empty((len(theta), 8, theta.shape[2]))
    own = np.exp(theta[:, 3:])
    terms[:, 0], terms[:, 7] = 1 / (1 + np.exp(-theta[:, 0])), 1
    terms[:, 5:7] = 1 / np.maximum(own, _NARROWEST * sds.min(axis=1)[:, None, None]) ** 2
    terms[:, 1:3], terms[:, 3:5] = theta[:, 1:3] * terms[:, 5:7], own * terms[:, 5:7]
    weight, means = 1 / (1 + np.exp(-guess[:, :1])), guess[:, 1:3]
    everything = (terms @ shares[..., None])[..., 0]
    for _ in range(rounds):
        # The loss is linear in `terms`, and so is what exchanging a draw's components does to them.
        loss = np.concatenate([-8 * weight, -2 * means, -2 * sds, means**2 + sds**2, 0 * weight], axis=1)
        flip = ((loss - loss @ _EXCHANGE)[:, None] @ terms)[:, 0] + 8 * terms[:, 0] > 4
        moved = (terms @ (shares * flip)[..., None])[..., 0]
        sums = everything - moved + moved @ _EXCHANGE.T
        weight, means, sds = sums[:, :1], sums[:, 1:3] / sums[:, 5:7], sums[:, 3:5] / sums[:, 5:7]
    centre = np.concatenate([np.log(weight / (1 - weight)), means, np.log(sds)], axis=1)
    kept, other = theta - centre[..., None], theta - exchanged(centre)[..., None]
    of_flipped = (other * (shares * flip)[:, None]) @ other.mT
    return centre, (kept * (shares * ~flip)[:, None]) @ kept.mT + exchanged(exchanged(of_flipped).mT)


def _integrate(data: Prepared, family: Family, peak: Array, peak_covariance: Array) -> tuple[Array, Array]:
    sizes = data.facts[:, SIZE]
    kurtosis = moment(data, 4)
    slack = np.sqrt(np.column_stack([np.ones_like(sizes), np.maximum(kurtosis - 1, 1) / 4]) / sizes[:, None])
    near_peak = _Student.around(peak, peak_covariance)

    def score(theta: Array) -> tuple[Array, Array, Array]:
        prior, wide = _prior_and_wide_density(theta, slack)
        return (loglik_at(data, theta.mT, family), prior, _WIDE_DRAWS * wide + _PEAK_DRAWS * near_peak.density(theta))

    first = np.concatenate([_wide_draws(slack), near_peak.draw(_AROUND_PEAK)], axis=2)
    scores = score(first)
    centre, moments = _summarise(first, _shares(*scores), peak, 3)
    adapted = _Student.around(centre, moments + 0.1 * near_peak.factor @ near_peak.factor.mT)
    second = adapted.draw(_AROUND_MEAN)
    loglik, prior, proposal = (np.concatenate(pair, axis=1) for pair in zip(scores, score(second), strict=True))
    theta = np.concatenate([first, second], axis=2)
    return _summarise(theta, _shares(loglik, prior, proposal + _ADAPTED_DRAWS * adapted.density(theta)), centre, 4)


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
    peaks = search_from(None, lambda rows, starts: search(target, rows, starts, NO_GUARD), data, family.standard)
    # Even that penalty swells a very narrow group, so it is dropped wherever that leads to no spike.
    bare = search(likelihood_for(sample, family), data, peaks.theta[:, None], LIKELIHOOD_GUARD, warm=True)
    sound = bare.status == 0
    peaks.update(sound, Optima(*(part[sound] for part in bare)))
    peak_covariance = invert(peaks.curvature + _PRIOR_CURVATURE)
    theta, covariance = np.zeros((len(sample), 5)), np.zeros((len(sample), 5, 5))
    status = prepared.facts[:, STATUS].astype(np.int8)
    usable = np.flatnonzero(status == 0)
    for block in blocks(len(usable), 2 * (_WIDE_DRAWS + _ADAPTED_DRAWS)):
        rows = usable[block]
        theta[rows], covariance[rows] = _integrate(data.take(rows), family, peaks.theta[rows], peak_covariance[rows])
    theta[:, 1:3] *= lean[:, None]
    covariance[:, 1:3] *= lean[:, None, None]
    covariance[:, :, 1:3] *= lean[:, None, None]
    status[(status == 0) & ~np.isfinite(theta).all(axis=1)] = Status.not_converged
    status[(status == 0) & _on_a_pile(prepared, theta)] = Status.collapsed
    loglik = loglik_at(prepared, theta[:, None], family)[:, 0]
    return restore(prepared, family, theta, loglik, status, covariance if errors else None)
