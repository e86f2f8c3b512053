"""The covariates that a score allows for: their levels and ranges in a pilot, and who lies outside them."""

from itertools import islice, product

import numpy as np

from mixreport.core import CASE, CONTROL, Array, Sample
from mixreport.core.rounding import outer_span, to_digits
from mixreport.findings import Finding
from mixreport.read.observations.columns import level_key
from mixreport.read.observations.reader import Observations
from mixreport.results.recipes import Adjuster
from mixreport.scores.mending import diagnose
from mixreport.scores.score import Unscorable
from mixreport.scores.subjects import Subjects
from mixreport.spec import ApplySpec
from mixreport.thresholds import FEWEST_NAMED, MOST_UNSCORED, OUTSIDE_SHARE

_MARGIN = 0.1  # of the pilot's range: new subjects pass its ends by so much through chance
_MOST_POINTS = 24


def _refuse_codes(name: str, values: Array, observations: Observations) -> None:
    """One age of 999 would bend the whole curve."""
    dataset = observations.dataset
    trusted = any(each.name == name for pattern in dataset.data.spec.as_measured for each in dataset.named(pattern))
    for end in () if trusted else diagnose(Sample(values[~np.isnan(values)]), name):
        if end.coded and end.action != "censor":
            raise Unscorable(Finding.of("covariate_code", covariate=name, values=end.finding.values["values"]))


def adjusters_from(observations: Observations, subjects: Subjects, reference: Array) -> list[Adjuster]:
    """`reference` marks the subjects who show what is usual. A level needs a few of them."""
    found = []
    for name, covariate in observations.adjusters.items():
        values = subjects.covariate(covariate).values
        theirs = values[reference & ~np.isnan(values)]
        if len(theirs) < FEWEST_NAMED:
            raise Unscorable(Finding.of("covariate_lacking", covariate=name))
        if covariate.levels is None:
            _refuse_codes(name, values, observations)
        if covariate.levels is not None:
            held = np.flatnonzero(np.bincount(theirs.astype(int)) >= FEWEST_NAMED)
            found.append(Adjuster(name=name, levels=[covariate.levels[each] for each in held]))
        else:
            everyone, spread = values[~np.isnan(values)], float(np.nanstd(values))
            centre = float(to_digits(theirs.mean(), spread, 0))
            found.append(
                Adjuster(
                    name=name,
                    centre=centre,
                    controls=outer_span(theirs.min(), theirs.max(), spread),
                    everyone=outer_span(everyone.min(), everyone.max(), spread),
                )
            )
    return found


def _coded(adjuster: Adjuster, observations: Observations, subjects: Subjects) -> tuple[Array, Array]:
    """Each subject's number or level, NaN if it is beyond the pilot; and who has one at all."""
    covariate = subjects.covariate(observations.adjusters[adjuster.name])
    values, present = covariate.values, ~np.isnan(covariate.values)
    if adjuster.levels is not None:
        known = {level_key(name): place for place, name in enumerate(adjuster.levels)}
        places = np.array([*(known.get(level_key(name), np.nan) for name in covariate.levels or ()), np.nan])
        return places[np.where(present, values, -1).astype(int)], present
    low, high = adjuster.everyone
    return np.where(np.abs(values - (low + high) / 2) <= (0.5 + _MARGIN) * (high - low), values, np.nan), present


def coded_by(adjusters: list[Adjuster], observations: Observations, subjects: Subjects) -> Array:
    columns = [_coded(each, observations, subjects)[0] for each in adjusters]
    return np.array(columns).reshape(len(adjusters), len(subjects.rows)).T


def outsiders(adjusters: list[Adjuster], observations: Observations, subjects: Subjects) -> list[Finding]:
    """Who lacks a covariate, lies beyond the pilot, or lies beyond its controls."""
    found, labels = [], observations.cohort.labels[subjects.rows]
    new = isinstance(observations.dataset.data.spec, ApplySpec)
    for each in adjusters:
        values, present = _coded(each, observations, subjects)
        named = {"covariate": each.name, "range": None if each.levels is not None else each.everyone}
        if lacking := (~present).sum():
            found.append(Finding.of("covariate_missing", count=lacking, covariate=each.name))
        if beyond := (present & np.isnan(values)).sum():
            found.append(Finding.of("beyond_pilot", count=beyond, **named))
            if new and beyond > MOST_UNSCORED * present.sum():
                raise Unscorable(found[-1])
        theirs = values[~np.isnan(values) & (labels == CASE if observations.cohort.labelled else labels != CONTROL)]
        share = np.count_nonzero((theirs < each.controls[0]) | (theirs > each.controls[1])) / max(len(theirs), 1)
        if each.levels is None and share > OUTSIDE_SHARE:
            named |= {"range": each.controls}
            found.append(Finding.of("beyond_controls", share=share, cases=observations.cohort.labelled, **named))
    return found


def grid_of(adjusters: list[Adjuster]) -> Array:
    """Levels, and round values within the controls' range, to tabulate an adjustment at."""

    def points(each: Adjuster, count: int) -> list[float]:
        if each.levels is not None:
            return list(range(len(each.levels)))
        low, high = each.controls
        return (
            [each.centre]
            if count == 1
            else np.unique(to_digits(np.linspace(low, high, count), (high - low) / count, 0)).tolist()
        )

    grids = [
        list(islice(product(*(points(each, count) for each in adjusters)), _MOST_POINTS + 1)) for count in (7, 5, 3, 1)
    ]
    return np.array(next((grid for grid in grids if len(grid) <= _MOST_POINTS), grids[-1][:-1]), float)
