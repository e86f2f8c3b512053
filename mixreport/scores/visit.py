"""A marker as measured: at one visit, or on average."""

from typing import Self

import numpy as np

from mixreport.core import LEFT, RIGHT, UNKNOWN, Sample
from mixreport.findings import Finding
from mixreport.read.observations.reader import Observations
from mixreport.scores.mending import End, diagnose, mended
from mixreport.scores.score import Score, Unscorable
from mixreport.scores.subjects import Subjects
from mixreport.spec import ApplySpec, Spec


class Visit(Score):
    kind: str = "single"
    marker: str
    visit: str = "first"

    @classmethod
    def asked_for(cls, observations: Observations, spec: Spec) -> list[Self]:
        return [cls(marker=name, visit=spec.visit or "first") for name in observations.markers]

    @property
    def name(self) -> str:
        return self.marker

    @property
    def markers(self) -> list[str]:
        return [self.marker]

    def of(self, observations: Observations, subjects: Subjects) -> Sample:
        place = observations.place_of[self.marker]
        values, sides = subjects.gather(observations.values[place], observations.sides[place])
        return Sample(values, sides, observations.cohort.labels[subjects.rows])

    def ends(self, observations: Observations, subjects: Subjects) -> list[End]:
        """Its codes and piles. In a new cohort, far values are taken for codes only if they look like them."""
        if self.name in observations.as_measured:
            return []
        sample = self.of(observations, subjects.within or subjects)
        counted = np.asarray(sample.labels != UNKNOWN) | (not observations.cohort.labelled)
        found = diagnose(sample[counted & ~np.isnan(sample.values)], self.name)
        lenient = isinstance(observations.dataset.data.spec, ApplySpec)
        return [end for end in found if not lenient or end.coded or end.action == "censor"]

    def as_input(self, observations: Observations, subjects: Subjects, piles: bool = True) -> Sample:
        """Fit to go into another score: without strays and, unless `piles` is False, with those censored."""
        column, place = observations.markers[self.marker], observations.place_of[self.marker]
        if unreadable := column.unreadable(subjects.visits, observations.kinds[place]):
            raise Unscorable(Finding.of("unreadable", place=unreadable.place))
        ends = self.ends(observations, subjects)
        if stops := [end.finding for end in ends if end.action == "stop"]:
            raise Unscorable(stops[0])
        return mended(self.of(observations, subjects), ends, "leave out", *["censor"] * piles)


def outer_counts(ends: list[End]) -> list[int]:
    """How many distinct values are left out at the bottom and at the top, and then how many are censored."""
    outer = {(end.action, end.side): end.distinct for end in ends}
    return [outer.get((action, side), 0) for action in ("leave out", "censor") for side in (LEFT, RIGHT)]


def mends_of(score: Score, observations: Observations, subjects: Subjects) -> dict[str, list[int]]:
    """What was done to the markers of a derived score, for R to repeat."""
    subjects = subjects.each_visit() if score.over_time else subjects
    markers = (Visit(marker=name) for name in (score.consulted if score.derived else ()))
    return {each.name: counts for each in markers if any(counts := outer_counts(each.ends(observations, subjects)))}
