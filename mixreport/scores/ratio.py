"""One marker over another."""

from collections.abc import Mapping
from typing import ClassVar, Literal, Self

import numpy as np

from mixreport.core import Sample
from mixreport.findings import Finding
from mixreport.read.observations.derived import ratio_columns
from mixreport.read.observations.reader import Observations
from mixreport.scores.score import Score
from mixreport.scores.subjects import Subjects
from mixreport.scores.visit import Visit
from mixreport.spec import Spec


class Ratio(Score):
    derived: ClassVar[bool] = True
    kind: Literal["ratio"] = "ratio"
    title: str
    over: str
    under: str

    @classmethod
    def asked_for(cls, observations: Observations, spec: Spec) -> list[Self]:
        pairs = dict.fromkeys(
            tuple(each.name for each in ratio_columns(observations.dataset, text)) for text in spec.ratio
        )
        taken = {pair: observations.dataset.has("/".join(pair)) for pair in pairs}
        return [cls(title="/".join(pair) + " (ratio)" * taken[pair], over=pair[0], under=pair[1]) for pair in pairs]

    @property
    def name(self) -> str:
        return self.title

    @property
    def markers(self) -> list[str]:
        return [self.over, self.under]

    def label(self, names: Mapping[str, str]) -> str:
        return " / ".join(names.get(each, each) for each in self.markers) if names.keys() & self.markers else self.title

    def unit(self, units: Mapping[str, str]) -> str | None:
        over, under = (units.get(each) for each in self.markers)
        return f"{over} per {under}" if over and under and over != under else None

    @np.errstate(all="ignore")
    def _with_lost(self, observations: Observations, subjects: Subjects) -> tuple[Sample, int, int]:
        """Also how many subjects are lost to the divisor, and to limits that pull opposite ways."""
        over, under = (Visit(marker=name).as_input(observations, subjects) for name in self.markers)
        top, bottom = (
            np.asarray(over.sides),
            -np.asarray(under.sides) * np.sign(np.nan_to_num(over.values)).astype(np.int8),
        )
        present = ~np.isnan(over.values + under.values)
        undivided = present & ~((under.values > 0) & np.isfinite(over.values / under.values))
        unbounded = present & ~undivided & (top * bottom < 0)
        known = present & ~undivided & ~unbounded
        sample = Sample(
            np.where(known, over.values / under.values, np.nan),
            (np.sign(top + bottom) * known).astype(np.int8),
            over.labels,
        )
        return sample, int(undivided.sum()), int(unbounded.sum())

    def of(self, observations: Observations, subjects: Subjects) -> Sample:
        return self._with_lost(observations, subjects)[0]

    def cautions(self, observations: Observations, subjects: Subjects) -> list[Finding]:
        lost = zip(("no_divisor", "ratio_unbounded"), self._with_lost(observations, subjects)[1:], strict=True)
        return [Finding.of(code, count=count, marker=self.under) for code, count in lost if count]
