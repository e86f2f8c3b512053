"""Resampling subjects with all their visits: how sure the DI curve is, and whether latent classes find the groups."""

from typing import NamedTuple

import numpy as np

from mixreport.core import CASE, CONTROL, NORMAL, UNKNOWN, Array, Mixture, Workers
from mixreport.estimators.trajectories.fits import Pair, as_pair, best_knots, exchanged, fit_classes, fit_group, some_of
from mixreport.estimators.trajectories.separation import at_times
from mixreport.estimators.trajectories.series import Series, Standardised
from mixreport.inference.recovery import Attempts, summarise
from mixreport.inference.replicate import Stream
from mixreport.results.records import Recovery
from mixreport.thresholds import DISPARITY_KEPT, MEAN_TOLERANCE, WEIGHT_TOLERANCE

_MOST_RESAMPLED = 1000


class Resampled(NamedTuple):
    """Each resample's groups and classes, as a mixture at each time. A resample has a `part` of the subjects."""

    groups: Mixture
    classes: Mixture
    part: float
    size: int


def _at(pair: Pair, times: Array) -> Mixture:
    return (
        at_times(pair.models, pair.weight, times)
        if pair.models
        else Mixture.of(NORMAL, *np.full((5, len(times)), np.nan))
    )


def matched(classes: Pair, groups: Pair, times: Array) -> Pair:
    """With the classes in the order that brings them closer to these groups."""
    if not classes.models:
        return classes
    return min(
        (classes, exchanged(classes)), key=lambda each: _at(each, times).squared_error(_at(groups, times)).mean()
    )


def resample(
    series: Series, labels: Array, fitted: Pair, times: Array, count: int, seed: int, workers: Workers
) -> Resampled:
    """`fitted` has the groups or, unless both are known, the classes."""
    known = CASE in labels
    members = [labels == each for each in ((CONTROL, CASE) if known else np.unique(labels))]
    some = some_of(series, members, _MOST_RESAMPLED)
    some = some[np.lexsort([*series.keys()[some].T, labels[some]])]
    part, hidden = series.of(some), np.full(len(some), UNKNOWN, np.int8) if known else labels[some]
    members, everyone = [each[some] for each in members], np.ones(len(some))
    labelled = Standardised.of(part, fitted.models[0].knots)
    blind = Standardised.of(part, best_knots(part, [everyone > 0])) if known else labelled
    starts, one = (
        [fit_group(labelled.sums, 1.0 * each, starts=3).theta for each in members * known],
        fit_group(blind.sums, everyone).theta,
    )
    rng = np.random.default_rng([seed, Stream.resample])
    drawn = [
        (sum(rng.multinomial(each.sum(), each / each.sum()) for each in members) * everyone,) for _ in range(count)
    ]

    def refit(counts: Array) -> tuple[Mixture, Mixture]:
        own = fitted
        if known:
            climbs = [
                fit_group(labelled.sums, counts * each, start) for each, start in zip(members, starts, strict=True)
            ]
            own = fitted._replace(
                models=[] if any(each.status for each in climbs) else [labelled.model(each.theta) for each in climbs]
            )
        found = as_pair(blind, fit_classes(blind.sums, counts, hidden, one), counts)
        return _at(own, times)[None], _at(matched(found, fitted, times), times)[None]

    groups, classes = zip(*workers.map(refit, drawn), strict=True)
    return Resampled(Mixture.joined(groups), Mixture.joined(classes), len(some) / series.size, len(some))


def recovery_of(resampled: Resampled) -> Recovery:
    """As for one visit, but with the means' gaps and the DI taken over all times."""
    groups, classes = resampled.groups, resampled.classes
    share = np.nanmean(groups.weight)
    gaps = np.sqrt((((classes.locations - groups.locations) / groups.scales) ** 2).mean(axis=1))
    close = np.abs(classes.weight[:, 0] - share) <= min(WEIGHT_TOLERANCE, min(share, 1 - share) / 2)
    kept = classes.disparity.mean(axis=1) >= DISPARITY_KEPT * groups.disparity.mean(axis=1)
    found = close & kept & (gaps <= MEAN_TOLERANCE).all(axis=1)
    return summarise(Attempts(groups[:, 0], classes[:, 0], found), resampled.size, float(share))
