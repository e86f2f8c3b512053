"""What every score is."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from mixreport.core import UNKNOWN, Array, Sample
from mixreport.core.adequacy import FEWEST_DISTINCT
from mixreport.estimators.trajectories.fits import Pair
from mixreport.estimators.trajectories.series import Series
from mixreport.findings import Finding
from mixreport.read.observations.reader import Observations
from mixreport.results.recipes import Adjuster
from mixreport.results.records import Record
from mixreport.scores.subjects import Subjects
from mixreport.spec import Spec
from mixreport.thresholds import FEWEST_NAMED, FOLDS


class Unscorable(Exception):
    """These subjects cannot be given this score, for the reason in `finding`."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class Followed(NamedTuple):
    """The series of the subjects who have one, on the scale analysed, with their labels and the two models.

    Those are the groups' if both are known, and else latent classes that `lead` one group by so much in BIC.
    """

    series: Series
    labels: Array
    pair: Pair
    lead: float = np.nan


class Learned(NamedTuple):
    """A score as it is handed on, and each subject's value by a version that did not see their label.

    `seen` has their values by the score itself, where those are others. `followed` and `inputs` are what a
    trajectory and an adjustment were fitted to. An `obstacle` stands in the way of a verdict.
    """

    score: "Score"
    sample: Sample
    cautions: Sequence[Finding] = ()
    seen: Array | None = None
    followed: Followed | None = None
    inputs: tuple[Sample, Array] | None = None
    obstacle: Finding | None = None

    def on_final_scale(self) -> Sample:
        """The subjects in the order of their unseen values, but on the values that the score itself gives.

        Each fold's recipe has a scale and piles of its own, which a new cohort would not match.
        """
        if self.seen is None:
            return self.sample
        values = np.where(np.isnan(self.sample.values), np.nan, self.seen)
        exact = np.flatnonzero(~np.isnan(values) & (self.sample.sides == 0) & (self.sample.labels != UNKNOWN))
        values[exact[np.lexsort([values[exact], self.sample.values[exact]])]] = np.sort(values[exact])
        return replace(self.sample, values=values)


class Score(Record):
    """How observations become one number a subject. Its fields are stored, so none may hold a subject's data.

    A `derived` score deals with its markers' codes and piles itself. One that is `aimed` at the labels is meant to be
    higher in cases. A `signed` one is measured from zero, so that it has no logs. One `over_time` takes every visit.
    """

    derived: ClassVar[bool] = False
    aimed: ClassVar[bool] = False
    signed: ClassVar[bool] = False
    over_time: ClassVar[bool] = False
    kind: str

    @classmethod
    @abstractmethod
    def asked_for(cls, observations: Observations, spec: Spec) -> Sequence[Self]:
        """The scores of this kind that a report should assess."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def markers(self) -> list[str]:
        """Those that it is made from."""

    @property
    def covariates(self) -> list[Adjuster]:
        return []

    @property
    def consulted(self) -> list[str]:
        """The markers that learning it looks at."""
        return self.markers

    def label(self, names: Mapping[str, str]) -> str:
        return names.get(self.name, self.name)

    def unit(self, units: Mapping[str, str]) -> str | None:
        return units.get(self.name)

    @abstractmethod
    def of(self, observations: Observations, subjects: Subjects) -> Sample:
        """A value, a side and a label for each subject. NaN marks a missing value."""

    def learned(self, observations: Observations, subjects: Subjects, spec: Spec) -> Learned:
        return Learned(self, self.of(observations, subjects), self.cautions(observations, subjects))

    def cautions(self, observations: Observations, subjects: Subjects) -> list[Finding]:
        """Who gets no value by `of`, or a doubtful one."""
        return []


def too_few_distinct(sample: Sample) -> Finding | None:
    """A score that rests on such a marker has a cluster for each of its values, which a blind fit takes for groups."""
    distinct = len(np.unique(sample.exact[~np.isnan(sample.exact)]))
    return (
        Finding.of("few_distinct", distinct=distinct, censored=sample.censored, fewest=FEWEST_DISTINCT)
        if distinct < FEWEST_DISTINCT
        else None
    )


def folds_of(labels: Array, keys: Array) -> Array:
    """Each subject's fold, dealt out by label and then by their row of `keys`, whatever the file's order."""
    count = min(FOLDS, np.unique(labels, return_counts=True)[1].min() // FEWEST_NAMED)
    return np.argsort(np.lexsort([*keys.T[::-1], labels])) % count
