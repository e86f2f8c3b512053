"""A marker over time: the groups' curves, the DI of one visit and of several, and latent classes."""

from itertools import groupby

import numpy as np
from scipy.special import logit

from mixreport import thresholds as limit
from mixreport.assess.guidance import printed
from mixreport.assess.scored import Scored
from mixreport.core import CASE, CONTROL, UNKNOWN, Array, Workers
from mixreport.core.rounding import outer_span, to_digits
from mixreport.estimators.trajectories.fits import Pair, failure_of, latent_classes
from mixreport.estimators.trajectories.separation import at_times, series_disparity
from mixreport.estimators.trajectories.series import Series, logliks, mean_at, sd_at
from mixreport.findings import Finding
from mixreport.inference import over_time
from mixreport.inference.disparity import di_interval
from mixreport.inference.replicate import percentiles
from mixreport.read.observations.markers import by_column
from mixreport.read.observations.reader import Observations
from mixreport.results.assessment import Latent, Verdict
from mixreport.results.course import Band, Classes, Course, Schedule
from mixreport.results.records import Interval
from mixreport.scores import Trajectory
from mixreport.scores.score import Followed
from mixreport.spec import Spec

_MOST_TIMES = 41
_MOST_RESAMPLES = 200
_VISITS = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20)
_MOST_LINES = 30
_WIDER = 1.15  # on the variance: with the resamples' own, the band covered about 92% in simulation
_NEAR = 0.08  # of the span


def _times(series: Series, span: tuple[float, float]) -> Array:
    """The study's own times if it has a schedule, and else round ones."""
    distinct, counts = np.unique(
        series.times[(series.times >= span[0]) & (series.times <= span[1])], return_counts=True
    )
    if len(distinct) <= _MOST_TIMES and counts.min() >= limit.FEWEST_NAMED:
        return distinct
    step = outer_span(0, 1e-6 * (span[1] - span[0]), (span[1] - span[0]) / 10)[1]
    return to_digits(step * np.arange(np.ceil(span[0] / step - 1e-9), np.floor(span[1] / step + 1e-9) + 1), step)


def _seen_near(series: Series, members: list[Array], times: Array) -> Array:
    """Whether a few subjects of every group have a visit near each time."""
    reach, seen = _NEAR * np.ptp(times), np.ones(len(times), bool)
    for own in (series.visits(each[series.owners]) for each in members):
        order = np.argsort(own.times)
        starts, ends = (
            np.searchsorted(own.times[order], times - reach),
            np.searchsorted(own.times[order], times + reach, "right"),
        )
        seen &= [
            len(set(own.owners[order[start:end][:500]].tolist())) >= limit.FEWEST_NAMED
            for start, end in zip(starts, ends, strict=True)
        ]
    return seen


def _bands(pair: Pair, series: Series, times: Array, seen: Array, logged: bool) -> list[Band]:
    """Held within the values seen, as a normal spread runs past the ends of a scale."""
    ends = outer_span(series.values.min(), series.values.max(), np.ptp(series.values) / 15)
    edges = (
        np.clip(mean_at(model, times) + np.outer([0, -1.96, 1.96], sd_at(model, times)), *ends) for model in pair.models
    )
    rows = (np.where(seen, np.exp(np.minimum(each, 700)) if logged else each, np.nan).tolist() for each in edges)
    return [Band(mean=mean, low=low, high=high) for mean, low, high in rows]


def _reached(times: Array, curve: list[Interval]) -> dict[str, list[tuple[float, float]]]:
    def spans(least: float) -> list[tuple[float, float]]:
        runs = groupby(
            zip(times.tolist(), curve, strict=True), lambda each: printed(each[1].value or 0) >= least - 1e-9
        )
        return [(run[0][0], run[-1][0]) for inside, members in runs if inside and (run := list(members))]

    return {
        "caution": spans(limit.POOR_DI + 0.01),
        "good": spans(limit.GOOD_DI),
        "excellent": spans(limit.EXCELLENT_DI),
    }


def _planned(followed: Followed, span: tuple[float, float], spec: Spec) -> tuple[float, float | None, list[Schedule]]:
    """Series of ever more visits, as far as the data reach."""
    series, models, order = (
        followed.series,
        followed.pair.models,
        np.lexsort([followed.series.times, followed.series.owners]),
    )
    gaps = np.diff(series.times[order])[np.diff(series.owners[order]) == 0]
    usual = np.median(gaps[gaps > 0]) if (gaps > 0).any() else None
    spacing = spec.spacing or (None if usual is None else float(to_digits(usual, usual, 1)))
    start = np.clip(to_digits(np.median(series.extreme(series.times, np.fmin)), span[1] - span[0] or 1, 1), *span)
    first, schedules = float(start if spec.first_visit is None else spec.first_visit), []
    for times in (first + (spacing or 0) * np.arange(count) for count in _VISITS[: None if spacing else 1]):
        if models and span[0] <= first and times[-1] <= span[1] + 1e-9 * abs(span[1]):
            whole, alone = (series_disparity(models, each) for each in (times, times[-1:]))
            schedules.append(Schedule(visits=len(times), last=round(times[-1], 10), di=whole, last_alone=alone))
    return first, spacing, schedules


def _beside_groups(
    followed: Followed, times: Array, seen: Array, logged: bool, resampled: over_time.Resampled
) -> Classes:
    series, labels = followed.series, followed.labels
    pair, lead = latent_classes(series, np.full(series.size, UNKNOWN, np.int8))
    pair, recovery = over_time.matched(pair, followed.pair, times[seen]), over_time.recovery_of(resampled)
    if not pair.models:
        return Classes(findings=[failure_of(pair)], recovery=recovery)
    second = logliks(pair.models[1], series) - logliks(pair.models[0], series) + logit(pair.weight) > 0
    return Classes(
        findings=[Finding("one_class_enough")] * bool(lead <= 0),
        share=Interval(value=pair.weight),
        loglik=pair.loglik,
        bic_gain=lead,
        bands=_bands(pair, series, times, seen, logged),
        placed=(second[labels == CASE].mean() + 1 - second[labels == CONTROL].mean()) / 2,
        recovery=recovery,
    )


def _lines(series: Series, members: list[Array], logged: bool) -> list[list[list[tuple[float, float]]]]:
    values = np.exp(series.values) if logged else series.values
    chosen = (np.flatnonzero(each)[:: -(-int(each.sum()) // _MOST_LINES)] for each in members)
    return [
        [
            sorted(zip(series.times[series.owners == one].tolist(), values[series.owners == one].tolist(), strict=True))
            for one in each
        ]
        for each in chosen
    ]


def course_of(score: Trajectory, followed: Followed, observations: Observations, spec: Spec) -> Course:
    series, labels, pair, lead = followed
    known, logged, times = CASE in labels, score.curves.floor is not None, _times(series, score.span)
    members = [labels == each for each in (CONTROL, CASE)] if known else [np.ones(series.size, bool)]
    seen, curve, classes = _seen_near(series, members, times), [Interval()] * len(times), None
    if pair.models and seen.any():
        resampled = over_time.resample(
            series, labels, pair, times[seen], min(spec.resamples, _MOST_RESAMPLES), spec.seed, Workers(spec.workers)
        )
        own, visits = (
            at_times(pair.models, pair.weight, times),
            np.array([series.counts[each].sum() for each in members]),
        )
        for place, at in enumerate(np.flatnonzero(seen)):
            curve[at] = Interval(value=float(own[at].disparity))
            if known:  # a model borrows from all visits, so only their number bounds its error
                curve[at] = di_interval(
                    own[at], resampled.groups[:, place], visits, round(_WIDER * visits.sum() * resampled.part)
                )
        if known:
            classes = _beside_groups(followed, times, seen, logged, resampled)
        else:
            low, high = percentiles(resampled.classes.weight[:, 0], pair.weight, np.sqrt(resampled.part))
            share, bands = Interval(value=pair.weight, low=low, high=high), _bands(pair, series, times, seen, logged)
            classes = Classes(findings=[], share=share, loglik=pair.loglik, bic_gain=lead, bands=bands)
    first, spacing, schedules = _planned(followed, score.span, spec)
    units, column = by_column(observations.dataset, spec.units), observations.cohort.time_column
    assert column is not None
    return Course(
        time="years since the first visit"
        if score.dated
        else by_column(observations.dataset, spec.names).get(column.name, column.name),
        time_unit=None if score.dated else units.get(column.name),
        label=score.base.label(by_column(observations.dataset, spec.names)),
        unit="SDs from controls" if score.adjusters else score.base.unit(units),
        logged=logged,
        visits=len(series.values),
        times=times.tolist(),
        di=curve,
        reached=_reached(times, curve) if known else {},
        groups=_bands(pair, series, times, seen, logged) if known else [],
        logliks=[
            float(logliks(model, series)[each].sum()) for model, each in zip(pair.models, members * known, strict=False)
        ],
        first=first,
        spacing=spacing,
        schedules=schedules if known else [],
        classes=classes or Classes(findings=[Finding("no_common_times") if pair.models else failure_of(pair)]),
        lines=_lines(series, members, logged) if spec.subject_lines else [],
    )


def as_latent(scored: Scored, course: Course) -> Latent:
    """Without labels. One skewed group gives two classes as readily as two groups do, so none is feasible."""
    against = course.classes.findings + [Finding("one_class_enough")] * ((course.classes.bic_gain or 0) <= 0)
    judged: Verdict = "not_feasible" if against else "borderline"
    reason = against[0] if against else Finding("two_classes")
    return Latent(
        about=scored.about, verdict=judged, reason=reason, cautions=list(scored.learned.cautions), course=course
    )
