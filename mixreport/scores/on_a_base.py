"""What scores share that are made from one marker or ratio and its covariates."""

from mixreport.core import Sample
from mixreport.read.observations.reader import Observations
from mixreport.results.recipes import Adjuster
from mixreport.scores.ratio import Ratio
from mixreport.scores.score import Score
from mixreport.scores.subjects import Subjects
from mixreport.scores.visit import Visit
from mixreport.spec import Spec


def bases_in(observations: Observations, spec: Spec) -> list[Ratio | Visit]:
    return [*Visit.asked_for(observations, spec), *Ratio.asked_for(observations, spec)]


class OnABase(Score):
    base: Ratio | Visit
    adjusters: list[Adjuster] = []

    @property
    def markers(self) -> list[str]:
        return self.base.markers

    @property
    def covariates(self) -> list[Adjuster]:
        return self.adjusters

    def base_values(self, observations: Observations, subjects: Subjects) -> Sample:
        return (self.base.as_input if isinstance(self.base, Visit) else self.base.of)(observations, subjects)
