"""A marker as measured: at one visit, or on average."""

from typing import Self

from mixreport.core import Sample
from mixreport.read.observations.reader import Observations
from mixreport.scores.score import Score
from mixreport.scores.subjects import Subjects
from mixreport.spec import Spec


class Visit(Score):
    kind: str = "single"
    marker: str
    visit: str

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
