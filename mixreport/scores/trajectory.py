"""A subject's whole series as one number: how much likelier it is among cases than among controls."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import boxcox1p

from mixreport.core import CASE, CONTROL, UNKNOWN, Array, Sample
from mixreport.core.adequacy import FEWEST_IN_GROUP
from mixreport.core.rounding import outer_span
from mixreport.estimators.trajectories.fits import failure_of, known_groups, latent_classes, some_of
from mixreport.estimators.trajectories.kernels import VARIANCES
from mixreport.estimators.trajectories.series import Series, logliks, mean_at
from mixreport.findings import Finding
from mixreport.inference import ranks
from mixreport.read.observations.reader import Observations
from mixreport.results.course import Curves
from mixreport.results.recipes import Adjuster
from mixreport.scores.adjusted import fit_adjustment, floors_for, on_scale, residuals, stretch_of
from mixreport.scores.adjusters import adjusters_from, coded_by, outsiders
from mixreport.scores.on_a_base import OnABase, bases_in
from mixreport.scores.score import Followed, Learned, Unscorable, folds_of
from mixreport.scores.subjects import Subjects
from mixreport.spec import Spec
from mixreport.thresholds import BETTER_BIC, CROSS_FIT_ERROR, FEWEST_NAMED, FOLLOW_UP_AUC, OTHER_FOLLOW_UP

_POWERS = np.linspace(0, 2, 9)
_FAR_VISIT = 6  # robust SDs from the group's mean
_BANDS = 5


class _Visits(NamedTuple):
    """The visits that have a value, a time and every covariate. A censored one stands at its limit."""

    series: Series
    sides: Array
    coded: Array

    def of(self, subjects: Array) -> "_Visits":
        kept = np.isin(self.series.owners, subjects)
        return _Visits(self.series.of(subjects), self.sides[kept], self.coded[kept])

    def entered(self, curves: Curves, adjusters: list[Adjuster]) -> Series:
        values = self.series.values
        if curves.adjustment is None:
            return replace(self.series, values=on_scale(values, curves.floor))
        return replace(self.series, values=residuals(curves.adjustment, adjusters, Sample(values), self.coded))


def _scales(
    visits: _Visits, adjusters: list[Adjuster], usual: Array, family: str | None
) -> Iterator[tuple[Curves, float]]:
    """How the values could enter, and what each way adds to a BIC. `usual` marks the subjects to adjust by."""
    sample, own = Sample(visits.series.values, visits.sides), usual[visits.series.owners]
    if adjusters:
        yield Curves(adjustment=fit_adjustment(adjusters, sample[own], visits.coded[own], family)), 0
    for floor in () if adjusters else floors_for(sample, family):
        yield (
            Curves(floor=floor),
            len(sample) * stretch_of(Sample(sample.values), floor) + BETTER_BIC * (floor is not None),
        )


def _fit(
    visits: _Visits, labels: Array, adjusters: list[Adjuster], family: str | None, starts: int
) -> tuple[Curves, Followed]:
    """Every subject must have a visit."""
    fits, known = [], CASE in labels
    for curves, cost in _scales(visits, adjusters, (labels == CONTROL) | (CONTROL not in labels), family):
        series = visits.entered(curves, adjusters)
        pair, lead = (known_groups(series, labels == CASE, starts), np.nan) if known else latent_classes(series, labels)
        bic = cost - 2 * pair.loglik + sum(len(each.knots) for each in pair.models) * np.log(series.size)
        fits.append((np.nan_to_num(bic, nan=np.inf), curves, Followed(series, labels, pair, lead)))
    _, curves, followed = min(fits, key=lambda each: each[0])
    if not followed.pair.models and known:
        raise Unscorable(failure_of(followed.pair))
    return curves.model_copy(update=_for_scoring(followed) if known else {"models": followed.pair.models}), followed


def _yeo_johnson(values: Array, power: float) -> Array:
    return np.sign(values) * boxcox1p(np.abs(values), np.where(values < 0, 2 - power, power))


def _for_scoring(followed: Followed) -> dict[str, object]:
    """The groups share their variances unless BIC speaks against it, as variances that differ by chance add noise."""
    pair, shares = followed.pair, np.array([1 - followed.pair.weight, followed.pair.weight])
    covariance, noise = (
        shares @ [each.covariance for each in pair.models],
        np.sqrt(shares @ [each.noise**2 for each in pair.models]),
    )
    alike = [
        each.model_copy(update={"covariance": tuple(covariance.tolist()), "noise": float(noise)})
        for each in pair.models
    ]
    loglik = sum(logliks(model, followed.series)[followed.labels == group].sum() for group, model in enumerate(alike))
    apart = 2 * (pair.loglik - loglik) > VARIANCES * np.log(followed.series.size)
    if not apart:
        return {"models": alike}
    ratios = logliks(pair.models[1], followed.series) - logliks(pair.models[0], followed.series)

    def skew(power: float) -> float:
        gaps = [each - each.mean() for each in Sample(_yeo_johnson(ratios, power), None, followed.labels).groups()]
        return sum(abs((each**3).mean()) / ((each**2).mean() + 1e-100) ** 1.5 for each in gaps)

    return {"models": pair.models, "power": float(min(_POWERS, key=skew))}


def _common_span(series: Series, members: list[Array]) -> tuple[float, float]:
    """The times at which a few of each group were seen. Outside them, one group's curve is a guess."""
    firsts, lasts = (series.extreme(series.times, end) for end in (np.fmin, np.fmax))
    low, high = (
        max(np.sort(firsts[each])[FEWEST_NAMED - 1] for each in members),
        min(np.sort(lasts[each])[-FEWEST_NAMED] for each in members),
    )
    if low > high:
        raise Unscorable(Finding("no_common_times"))
    return outer_span(low, high, (high - low) / 25) if low < high else (low, high)


def _schedules(series: Series) -> dict[str, Array]:
    firsts, lasts = (series.extreme(series.times, end) for end in (np.fmin, np.fmax))
    return {"visits": series.counts, "first": firsts, "last": lasts, "length": lasts - firsts}


def _adds_to(schedule: Array, scores: Array, labels: Array) -> bool:
    """Whether the score parts subjects who were followed alike, by van Elteren's test within bands of `schedule`.

    A score can part the groups with no help from the values: it grows with the visits, if a model is off by chance.
    """
    bands, lead, variance = np.searchsorted(np.quantile(schedule, np.arange(1, _BANDS) / _BANDS), schedule), 0.0, 0.0
    for band in np.unique(bands):
        controls, cases = (
            np.sort(scores[(bands == band) & (labels == each) & ~np.isnan(scores)]) for each in (CONTROL, CASE)
        )
        if min(len(controls), len(cases)) >= FEWEST_NAMED:
            weight = len(controls) * len(cases) / (len(controls) + len(cases) + 1)
            lead, variance = (
                lead + weight * ((ranks.auc(controls, cases, True)[0].value or 0) - 0.5),
                variance + weight / 12,
            )
    return bool(lead > 1.96 * CROSS_FIT_ERROR * np.sqrt(variance))


def _far_visits(followed: Followed) -> list[Finding]:
    series, count = followed.series, 0
    for group, model in enumerate(followed.pair.models):
        own = series.visits(followed.labels[series.owners] == group)
        gaps = own.values - mean_at(model, own.times)
        low, middle, high = np.quantile(gaps, [0.05, 0.5, 0.95])
        count += int(np.count_nonzero(np.abs(gaps - middle) > _FAR_VISIT * (high - low) / 3.29))
    return [Finding.of("far_visits", count=count)] * bool(count)


def _follow_up(series: Series, labels: Array) -> list[Finding]:
    """What of the visits' number and timing tells the groups apart best, if any does."""
    found = []
    for what, each in _schedules(series).items():
        controls, cases = (np.sort(each[labels == group]) for group in (CONTROL, CASE))
        area = ranks.auc(controls, cases)[0]
        # Four things are tried, so the interval must clear chance with something to spare.
        if (area.value or 0) >= FOLLOW_UP_AUC and (area.low or 0) - 0.5 > ((area.value or 0) - 0.5) / 5:
            found.append(
                Finding.of("follow_up_differs", what=what, controls=controls.mean(), cases=cases.mean(), auc=area.value)
            )
    return sorted(found, key=lambda each: -each.values["auc"])[:1]


class Trajectory(OnABase):
    """Only visits within the `span` count. `visits` has the least and the most that a group has there on average.

    If `dated`, time is in years since each subject's first visit.
    """

    derived: ClassVar[bool] = True
    aimed: ClassVar[bool] = True
    signed: ClassVar[bool] = True
    over_time: ClassVar[bool] = True
    kind: Literal["trajectory"] = "trajectory"
    dated: bool
    span: tuple[float, float] = (0, 0)
    visits: tuple[float, float] = (0, 0)
    curves: Curves = Curves()
    folds: list[Curves] = []

    @classmethod
    def asked_for(cls, observations: Observations, spec: Spec) -> list[Self]:
        if not spec.trajectory or (times := observations.cohort.times) is None or not len(observations.cohort.elapsed):
            return []
        adjusters = [Adjuster(name=name) for name in observations.adjusters]
        return [
            cls(base=base, dated=times.unit == "days", adjusters=adjusters) for base in bases_in(observations, spec)
        ]

    @property
    def name(self) -> str:
        return f"{self.base.name} trajectory"

    def label(self, names: Mapping[str, str]) -> str:
        return f"{self.base.label(names)} over time" + ", adjusted" * bool(self.adjusters)

    def unit(self, units: Mapping[str, str]) -> None:
        return None

    def _visits(self, observations: Observations, subjects: Subjects) -> _Visits:
        cohort, each = observations.cohort, subjects.each_visit()
        if cohort.times is None or (cohort.times.unit == "days") != self.dated:
            raise Unscorable(Finding.of("other_times", dated=self.dated))
        sample = self.base_values(observations, each)
        times, coded = cohort.elapsed[each.rows], coded_by(self.adjusters, observations, each)
        owners = pd.Index(cohort.subjects[subjects.rows]).get_indexer(cohort.subjects[each.rows])
        kept = ~np.isnan(sample.values + times + coded.sum(axis=1)) & (owners >= 0)
        return _Visits(
            Series(sample.values, times, owners, len(subjects.rows)).visits(kept),
            np.asarray(sample.sides)[kept],
            coded[kept],
        )

    def _within(self, series: Series) -> Series:
        return series.visits((series.times >= self.span[0]) & (series.times <= self.span[1]))

    def _scores(self, curves: Curves, visits: _Visits) -> Array:
        series = self._within(visits.entered(curves, self.adjusters))
        if not curves.models:
            return np.full(series.size, np.nan)
        ratios = np.where(
            series.counts > 0, logliks(curves.models[1], series) - logliks(curves.models[0], series), np.nan
        )
        return ratios if curves.power is None else _yeo_johnson(ratios, curves.power)

    def of(self, observations: Observations, subjects: Subjects) -> Sample:
        visits = self._visits(observations, subjects)
        counts = self._within(visits.series).counts
        if (
            not self.visits[0] / OTHER_FOLLOW_UP
            <= (usual := counts.sum() / max(np.count_nonzero(counts), 1))
            <= self.visits[1] * OTHER_FOLLOW_UP
        ):
            raise Unscorable(Finding.of("other_follow_up", visits=usual, pilot=sum(self.visits) / 2, span=self.span))
        return Sample(
            self._scores(self.curves, visits), np.zeros(len(counts), np.int8), observations.cohort.labels[subjects.rows]
        )

    def _doubts(self, visits: _Visits, observations: Observations, subjects: Subjects) -> list[Finding]:
        each, size = subjects.each_visit(), len(visits.sides)
        found = (
            [Finding("of_visits"), *doubts]
            if (doubts := self.base.cautions(observations, each) + outsiders(self.adjusters, observations, each))
            else []
        )
        if outside := size - len(self._within(visits.series).times):
            found.append(Finding.of("visits_outside", count=outside, span=self.span))
        return found + (
            [Finding.of("visits_censored", share=np.count_nonzero(visits.sides) / size)] if visits.sides.any() else []
        )

    def cautions(self, observations: Observations, subjects: Subjects) -> list[Finding]:
        return self._doubts(self._visits(observations, subjects), observations, subjects)

    def learned(self, observations: Observations, subjects: Subjects, spec: Spec) -> Learned:
        cohort, each, family = observations.cohort, subjects.each_visit(), spec.fixed_family
        adjusters = adjusters_from(observations, each, (cohort.labels[each.rows] == CONTROL) | (cohort.groups is None))
        score, labels = self.model_copy(update={"adjusters": adjusters}), cohort.labels[subjects.rows]
        visits = score._visits(observations, subjects)
        rows = np.flatnonzero((visits.series.counts > 0) & ((labels != UNKNOWN) | (not cohort.labelled)))
        members = (
            [labels[rows] == group for group in (CONTROL, CASE)] if cohort.labelled else [np.ones(len(rows), bool)]
        )
        if (smaller := min(group.sum() for group in members)) < FEWEST_IN_GROUP:
            raise Unscorable(Finding.of("few_followed", size=smaller, fewest=FEWEST_IN_GROUP))
        known = visits.of(rows)
        curves, followed = _fit(known, labels[rows], adjusters, family, 3)
        score = score.model_copy(update={"span": _common_span(known.series, members), "curves": curves})
        seen, counts, folds = score._scores(curves, visits), score._within(known.series).counts, []
        unseen, cautions = seen.copy(), score._doubts(visits, observations, subjects)
        obstacle = None
        if cohort.labelled:
            fold, some = folds_of(labels[rows], known.series.keys()), some_of(known.series, members)
            part = known.of(some)
            for number in range(fold.max() + 1):
                rest, own = np.flatnonzero(fold[some] != number), np.flatnonzero(fold == number)
                folds.append(_fit(part.of(rest), labels[rows[some[rest]]], adjusters, family, 1)[0])
                unseen[rows[own]] = score._scores(folds[-1], known.of(own))
            uneven = _follow_up(known.series, labels[rows])
            cautions = uneven + _far_visits(followed) + cautions
            if uneven and not _adds_to(_schedules(known.series)[uneven[0].values["what"]], unseen[rows], labels[rows]):
                obstacle = Finding("only_follow_up")
        usual = sorted(round(float(counts[group & (counts > 0)].mean()), 1) for group in members)
        score = score.model_copy(update={"folds": folds, "visits": (usual[0], usual[-1])})
        return Learned(
            score, Sample(unseen, np.zeros(len(seen), np.int8), labels), cautions, seen, followed, obstacle=obstacle
        )
