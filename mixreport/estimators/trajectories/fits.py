"""Fitting known groups, and latent classes from fixed starts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from mixreport.core import CASE, CONTROL, UNKNOWN, Array, Status
from mixreport.core.adequacy import FEWEST_FOR_SPREAD, FEWEST_IN_GROUP, SPIKE_RATIO, failure
from mixreport.core.spline import knot_choices
from mixreport.estimators.trajectories.kernels import NO_PRIOR, NOISE_FLOOR, VARIANCES, climbed
from mixreport.estimators.trajectories.series import Series, Standardised, mean_at
from mixreport.findings import Finding
from mixreport.results.course import Growth

_MOST_KNOTS = 7
_MOST_SEARCHED = 2000  # subjects; beyond that, curves and starts are tried on a part, and the winner is finished on all
_LIKENESS = (1.25, 0.5)  # the strength and scale of the prior on the log ratio of the classes' variances
_VARIANCE_STARTS = ((0.7, 0, 0.3, 0.5), (0.9, 0.3, 0.05, 0.15), (0.2, -0.2, 0.05, 0.9))


class Climbed(NamedTuple):
    """The kernel's parameters and log-likelihood."""

    theta: Array
    loglik: float
    status: int
    likeness: float


class Pair(NamedTuple):
    """Two groups or classes, the second with this `weight`. A failed fit has no `models`."""

    models: list[Growth]
    weight: float
    loglik: float
    status: int


def _best(climbs: list[Climbed]) -> Climbed:
    return min(climbs, key=lambda each: (each.status, -np.nan_to_num(each.loglik + each.likeness, nan=-np.inf)))


def _least_squares(sums: Array, counts: Array) -> Array:
    """A little ridge keeps a term that these subjects say nothing of at everyone's trend."""
    total = np.tensordot(counts, sums, 1)
    return np.linalg.solve(total[:-1, :-1] + 0.1 * np.eye(len(total) - 1), total[:-1, -1])


def fit_group(sums: Array, counts: Array, start: Array | None = None, starts: int = 1) -> Climbed:
    """`counts` says how often each subject is in the group. Further `starts` guard against a lesser optimum."""
    begins = (
        [start]
        if start is not None
        else [np.append(_least_squares(sums, counts), each) for each in _VARIANCE_STARTS[:starts]]
    )
    return _best([Climbed(*climbed(sums, counts, np.zeros(0, np.int8), each)) for each in begins])


def some_of(series: Series, members: list[Array], most: int = _MOST_SEARCHED) -> Array:
    """Evenly spaced subjects of each of these groups, whatever the order of the file."""
    if series.size <= most:
        return np.arange(series.size)
    order = np.lexsort(series.keys().T)
    return np.concatenate([order[each[order]][:: -(-int(each.sum()) * len(members) // most) or 1] for each in members])


def best_knots(series: Series, members: list[Array]) -> list[float]:
    """The curve with the lowest BIC when each of these groups has its own. BIC counts the subjects."""
    some = some_of(series, members)
    series, members, best, lowest = series.of(some), [1.0 * each[some] for each in members], list[float](), np.inf
    visits, misses = min(each @ series.counts for each in members), 0
    for knots in [[], *knot_choices(series.times, min(_MOST_KNOTS, int(visits // FEWEST_IN_GROUP)))]:
        data = Standardised.of(series, knots)
        loglik = sum(data.in_units(fit_group(data.sums, each).loglik, each) for each in members)
        bic = len(members) * data.width * np.log(series.size) - 2 * loglik
        best, lowest, misses = (knots, bic, 0) if bic < lowest else (best, lowest, misses + 1)
        if misses == 2:
            break
    return best


def _effects(sums: Array, theta: Array) -> Array:
    """Each subject's own level and slope under one group's model, shrunk as the model has it."""
    width = sums.shape[1] - 1
    level, lean, rest, root = theta[width:]
    # With a little added, subjects are told apart even along a direction in which the model finds no spread.
    spread = np.array([[level**2, level * lean], [level * lean, lean**2 + rest**2]]) + 0.01 * np.eye(2)
    precision = sums[:, :2, :2] + (root**2 + NOISE_FLOOR) * np.linalg.inv(spread)
    return np.linalg.solve(precision, (sums[:, :2, width] - sums[:, :2, :width] @ theta[:width])[..., None])[..., 0]


def _starts(sums: Array, counts: Array, labels: Array, one: Array) -> Iterator[Array]:
    """Splits of the subjects by slope and by level, at either end of the slopes, and by how unusual they are."""
    effects, width = _effects(sums, one), sums.shape[1] - 1
    ranks = [
        np.argsort(np.argsort(each)) / len(each)
        for each in (effects[:, 1], effects[:, 0], ((effects / (effects.std(axis=0) + 1e-9)) ** 2).sum(axis=1))
    ]
    for second in (ranks[0] > 0.5, ranks[1] > 0.5, ranks[0] > 0.85, ranks[0] < 0.15, ranks[2] > 0.7):
        for split in (second, ~second) if (labels != UNKNOWN).any() else (second,):
            split = np.where(labels == UNKNOWN, split, labels == CASE)
            parts, share = [], (counts @ split + 0.5) / (counts.sum() + 1)
            for member in (counts * ~split, counts * split):
                centre = member @ effects / max(member.sum(), 1)
                narrower = np.sqrt(
                    np.clip(
                        member @ (effects - centre) ** 2 / max(member.sum(), 1) / (effects.var(axis=0) + 1e-12), 0.3, 3
                    )
                )
                variances = one[width:] * [*narrower, narrower[1], 1]
                # A variance of exactly zero is a saddle, which no climb would leave.
                variances[[0, 2, 3]] = np.copysign(np.maximum(np.abs(variances[[0, 2, 3]]), 0.03), variances[[0, 2, 3]])
                parts += [one[:2] + centre, one[2:width], variances]
            yield np.concatenate([*parts, [np.log(share / (1 - share))]])


def _judged(climb: Climbed, sums: Array, counts: Array, labels: Array) -> Climbed:
    """A class that has emptied, or that follows a few subjects without noise, is no class."""
    first, second = climb.theta[:-1].reshape(2, -1)[:, -VARIANCES:]
    unknown, weight = counts @ (labels == UNKNOWN), expit(climb.theta[-1])
    held = [counts @ (labels == group) + unknown * share for group, share in ((CONTROL, 1 - weight), (CASE, weight))]
    noises, spreads = (
        [np.sqrt(NOISE_FLOOR + each[part] @ each[part]) for each in (first, second)] for part in (slice(3, 4), slice(4))
    )
    repeated = counts @ (sums[:, 0, 0] > 2) > 0  # else a level and a slope can take all of the noise
    spiky = min(spreads) < SPIKE_RATIO * max(spreads) or (repeated and min(noises) < SPIKE_RATIO * max(noises))
    status = Status.collapsed if spiky else Status.one_component if min(held) < FEWEST_FOR_SPREAD else climb.status
    return climb._replace(status=int(status))


def _prior(sums: Array, one: Array) -> Array:
    """Free variances leave the share on a flat ridge, where a wider class trades against a larger one."""
    visits, noise = sums[:, 0, 0], one[-1] ** 2 + NOISE_FLOOR
    swing = (sums[:, 1, 1] - sums[:, 0, 1] ** 2 / visits).mean()
    return np.array([*_LIKENESS, noise / visits.mean() + 1e-3, noise / max(swing, 0.1) + 1e-3])


def fit_classes(sums: Array, counts: Array, labels: Array, one: Array, prior: Array | None = None) -> Climbed:
    """`one` is the model of everyone as one group."""
    prior = _prior(sums, one) if prior is None else prior
    return _best(
        [
            _judged(Climbed(*climbed(sums, counts, labels, each, prior)), sums, counts, labels)
            for each in _starts(sums, counts, labels, one)
        ]
    )


def as_pair(data: Standardised, climb: Climbed, counts: Array) -> Pair:
    if climb.status != Status.converged:
        return Pair([], np.nan, np.nan, climb.status)
    models = [data.model(each) for each in climb.theta[:-1].reshape(2, -1)]
    return Pair(models, float(expit(climb.theta[-1])), data.in_units(climb.loglik, counts), climb.status)


def exchanged(pair: Pair) -> Pair:
    return pair._replace(models=pair.models[::-1], weight=1 - pair.weight)


def refusal(series: Series, members: list[Array]) -> Status:
    """Why these groups cannot be fitted, if they cannot."""
    if min(each.sum() for each in members) < (FEWEST_FOR_SPREAD if len(members) > 1 else FEWEST_IN_GROUP):
        return Status.too_few
    if not np.abs(np.append(series.values, series.times)).max() < 1e100:
        return Status.not_finite
    return (
        Status.constant
        if any(np.ptp(series.values[each[series.owners]]) == 0 for each in members)
        else Status.converged
    )


def known_groups(series: Series, cases: Array, starts: int = len(_VARIANCE_STARTS)) -> Pair:
    """Every subject must have a visit. The log-likelihood is that of the values given their labels."""
    members = [~cases, cases]
    if status := refusal(series, members):
        return Pair([], np.nan, np.nan, status)
    data = Standardised.of(series, best_knots(series, members))
    climbs = [fit_group(data.sums, 1.0 * each, starts=starts) for each in members]
    if status := Status(max(each.status for each in climbs)):
        return Pair([], np.nan, np.nan, status)
    loglik = data.in_units(sum(each.loglik for each in climbs), np.ones(series.size))
    return Pair([data.model(each.theta) for each in climbs], float(cases.mean()), loglik, status)


def latent_classes(series: Series, labels: Array, free: bool = False) -> tuple[Pair, float]:
    """The classes, and their lead in BIC over one group. Without labels, the second lies higher on average.

    `free` leaves out the prior. With it, the second class's variances are only partly its own, and cost as in AIC.
    """
    everyone, counts = [np.ones(series.size, bool)], np.ones(series.size)
    if status := refusal(series, everyone):
        return Pair([], np.nan, np.nan, status), np.nan
    data, some = Standardised.of(series, best_knots(series, everyone)), some_of(series, everyone)
    one = fit_group(data.sums, counts)
    prior = NO_PRIOR if free else _prior(data.sums, one.theta)
    climb = fit_classes(data.sums[some], counts[some], labels[some], one.theta, prior)
    if len(some) < series.size and not climb.status:
        climb = _judged(Climbed(*climbed(data.sums, counts, labels, climb.theta, prior)), data.sums, counts, labels)
    pair = as_pair(data, climb, counts)
    if (
        pair.models
        and (labels == UNKNOWN).all()
        and np.diff([mean_at(each, series.times).mean() for each in pair.models]) < 0
    ):
        pair = exchanged(pair)
    return pair, 2 * (climb.loglik - one.loglik) - (data.width + 1) * np.log(series.size) - 2 * VARIANCES


def failure_of(pair: Pair) -> Finding:
    codes = {
        Status.constant: "constant_series",
        Status.too_few: "few_subjects",
        Status.collapsed: "class_collapsed",
        Status.one_component: "class_emptied",
    }
    return Finding(codes[status]) if (status := Status(pair.status)) in codes else failure(status)
