"""The share of cases in a cohort, from how a pilot's groups score on average.

Any function g of the marker gives share = (cohort's mean − controls' mean) / (cases' mean − controls' mean), whatever
the groups' shapes. The pilot's curve only makes g efficient.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from mixreport.core import LEFT, RIGHT, Array, Sample
from mixreport.inference.ratio_curve import Learned, log_ratios_of, tail_sums
from mixreport.results.pilot import Moments, RatioCurve
from mixreport.results.records import Counts, Interval

_TILTS = np.linspace(-3, 3, 13)
_SHARES = (1 - np.cos(np.linspace(0, np.pi, 2001))) / 2  # denser towards 0 and 1
LEAST_GAP = 0.01  # between the groups' means; with less, limits hide all that tells them apart
_STRAYS = 1.0  # subjects per group taken to look like the other group: a pilot can miss a rare kind altogether


class Moment(NamedTuple):
    """`scores` has g for each subject. `share` is not yet held within 0 and 1."""

    moments: Moments
    scores: Array
    share: float

    @property
    def gap(self) -> float:
        return self.moments.means[1] - self.moments.means[0]


def moments_of(learned: Learned) -> list[Moments]:
    scores, shares = expit(learned.unseen + _TILTS[:, None, None]), learned.counts / learned.counts.sum(1)[:, None]
    means = (scores * shares).sum(axis=2)
    variances = ((scores - means[..., None]) ** 2 * shares).sum(axis=2)
    return [
        Moments(tilt=tilt, means=tuple(mean), variances=tuple(variance))
        for tilt, mean, variance in zip(_TILTS.tolist(), means.tolist(), variances.tolist(), strict=True)
    ]


def _useful(moments: list[Moments]) -> list[Moments]:
    return [each for each in moments if each.means[1] > each.means[0]]


def efficient(moments: list[Moments], counts: Counts, share: float, size: float) -> Moments:
    """The g with the least error: the probability of a case, at odds set by how much each group's noise matters."""
    share = min(max(share, 0.02), 0.98)
    cases, controls = share * (share / counts.case + 1 / size), (1 - share) * ((1 - share) / counts.control + 1 / size)
    return min(moments, key=lambda each: abs(each.tilt - np.log(cases / controls)))


def _under_censoring(moments: Moments, curve: RatioCurve, sample: Sample, weights: Array) -> Moments:
    """Limits hide some of the spread of g, and the groups' means draw together by just that much."""
    share, hidden = expit(moments.tilt), 0.0
    scores = expit(np.array(curve.log_ratios) + moments.tilt)
    masses = np.array(curve.controls) / (1 - scores + 1e-12)
    for side in (LEFT, RIGHT):
        censored = sample.sides == side
        total, first, second = (
            tail_sums(curve, masses * scores**power, sample.values[censored], side) for power in range(3)
        )
        hidden += weights[censored] @ (second / total - (first / total) ** 2) / weights.sum()
    controls, cases = moments.means
    lost = min(hidden / (share * (1 - share)), 0.99 * (cases - controls))
    return moments.model_copy(update={"means": (float(controls + share * lost), float(cases - (1 - share) * lost))})


def estimate(curve: RatioCurve, moments: list[Moments], counts: Counts, sample: Sample, weights: Array) -> Moment:
    """A first estimate with the even g chooses the g of the second."""
    log_ratios, useful = log_ratios_of(curve, sample), _useful(moments)
    chosen = min(useful, key=lambda each: abs(each.tilt))
    for _ in range(2):
        used = chosen if sample.sides is None else _under_censoring(chosen, curve, sample, weights)
        scores, (controls, cases) = expit(log_ratios + used.tilt), used.means
        share = (weights @ scores / weights.sum() - controls) / (cases - controls)
        chosen = efficient(useful, counts, share, len(sample))
    return Moment(used, scores, float(share))


def variances(moments: Moments, counts: Counts, share: Array | float) -> tuple[Array, Array]:
    """The estimate's variance if this is the true share: the pilot's part, and the cohort's times its size."""
    sizes, gap = np.array([counts.control, counts.case]), moments.means[1] - moments.means[0]
    controls, cases = (sizes * np.array(moments.variances) / gap**2 + _STRAYS) / (sizes - 1 + _STRAYS)
    of_pilot = (1 - share) ** 2 * controls / sizes[0] + share**2 * cases / sizes[1]
    return of_pilot, (1 - share) * controls + share * cases + share * (1 - share)


def interval(moments: Moments, counts: Counts, share: float, size: float, reach: float = 1.96) -> Interval:
    """Every true share within `reach` of its own standard errors of the estimate, as Wilson's interval has it."""
    share = min(max(share, 0.0), 1.0)
    of_pilot, of_cohort = variances(moments, counts, _SHARES)
    kept = _SHARES[np.abs(_SHARES - share) <= np.sqrt(1.96**2 * of_pilot + reach**2 * of_cohort / size)]
    return Interval(value=share, low=kept.min(initial=share), high=kept.max(initial=share))


def margin(moments: list[Moments], counts: Counts, share: float, size: float) -> float:
    """1.96 standard errors of the share in a cohort of this size, or 1 if the groups do not differ."""
    if not (useful := _useful(moments)):
        return 1.0
    of_pilot, of_cohort = variances(efficient(useful, counts, share, size), counts, share)
    return min(1.0, 1.96 * float(np.sqrt(of_pilot + of_cohort / size)))


def probabilities(curve: RatioCurve, sample: Sample, share: float) -> Array:
    return expit(log_ratios_of(curve, sample) + logit(share))
