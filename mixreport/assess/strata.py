"""Without known cases: each stratum's share, under components that all strata have in common."""

import numpy as np
from scipy.special import expit, logit

from mixreport.assess.division import OnScale, envelope
from mixreport.core import Array, Mixture, Sample
from mixreport.core.adequacy import FEWEST_FOR_SPREAD
from mixreport.findings import Finding
from mixreport.inference.disparity import crossing
from mixreport.results.assessment import StratumShare
from mixreport.results.records import Interval
from mixreport.thresholds import STRATUM_MISFIT

_MOST_POINTS = 5000


def _thinned(sample: Sample) -> Sample:
    size = min(len(sample), _MOST_POINTS)
    return sample[np.argsort(sample.values)[((np.arange(size) + 0.5) * len(sample) / size).astype(int)]]


def _even_odds(mixtures: Mixture, sample: Sample) -> Array:
    """Each value's chance of component 2 if both were equally common."""
    return np.clip(mixtures.weighted(0.5).posterior(sample.values, sample.sides), 1e-12, 1 - 1e-12)


def share_on(fitted: OnScale, sample: Sample) -> Interval:
    """The likelihood's own interval, which holds at 0 and 1, widened by the error of the components."""
    points = fitted.placed(_thinned(sample))
    chances, scale = _even_odds(fitted.em.mixture, points), len(sample) / len(points)

    def slopes(shares: Array | float, chances: Array = chances) -> Array:
        return (2 * chances - 1) / (1 - chances + np.asarray(shares)[..., None] * (2 * chances - 1))

    def loglik(shares: Array) -> Array:
        return scale * np.log(1 - chances + shares[:, None] * (2 * chances - 1)).sum(axis=1)

    share = crossing(lambda shares: -slopes(shares).sum(axis=1), 0, 1, zooms=7)
    level = loglik(np.array([share]))[0] - 1.96**2 / 2
    down = share - crossing(loglik, level, share, zooms=5)
    up = 1 - share - crossing(lambda gaps: loglik(1 - gaps), level, 1 - share, zooms=5)
    inside = float(np.clip(share, 0.5 / len(sample), 1 - 0.5 / len(sample)))
    information = (slopes(inside) ** 2).sum()
    _, error = fitted.em.errors_of(
        lambda each: {"share": slopes(inside, _even_odds(each, points)).sum(1) / information}
    )["share"]
    down, up = np.hypot([down, up], 1.96 * np.nan_to_num(error))
    return Interval(value=share, low=max(0, share - down), high=min(1, share + up))


def _distance(fitted: OnScale, pooled: Sample, sample: Sample, share: float) -> float:
    """How far a stratum is from everyone's values weighted to its share, beyond what chance gives."""
    points = _thinned(pooled)
    second = expit(logit(_even_odds(fitted.em.mixture, fitted.placed(points))) + logit(fitted.em.weight))
    expected = np.cumsum(share * second / second.sum() + (1 - share) * (1 - second) / (1 - second).sum())
    seen = np.searchsorted(np.sort(sample.values), points.values, "right") / len(sample)
    return float(
        np.abs(seen - expected)[np.append(np.diff(points.values) > 0, True)].max() - 1.36 / np.sqrt(len(sample))
    )


def stratum_share(name: str, everyone: Sample, pooled: Sample, scales: list[OnScale]) -> StratumShare:
    """`scales` are the pooled fits, the one to quote first. With none, there is no share."""
    sample = everyone[~np.isnan(everyone.values)].tidied()
    row = StratumShare(stratum=name, n=len(sample), missing=len(everyone) - len(sample), censored=sample.censored)
    if not scales:
        return row
    if len(sample) < FEWEST_FOR_SPREAD:
        return row.model_copy(
            update={"caution": Finding.of("small_cohort", size=len(sample), fewest=FEWEST_FOR_SPREAD)}
        )
    shares = [share_on(each, sample) for each in scales]
    if _distance(scales[0], pooled, sample, shares[0].value or 0) > STRATUM_MISFIT:
        return row.model_copy(update={"caution": Finding("stratum_differs")})
    return row.model_copy(update={"share": envelope(shares[0], shares)})
