"""What a labelled study hands on to a new cohort, and what is counted there. No field holds one subject's value."""

from typing import Any, Literal, Self

from pydantic import model_validator

from mixreport.findings import Finding
from mixreport.results.records import Counts, Interval, Number, Picture, Record

WithPilot = Literal["usable", "rough", "no"]
Call = Literal["control", "equivocal", "case"]


class RatioCurve(Record):
    """The log of how much likelier a value is among cases than among controls: straight between knots, level beyond.

    A knot is the mean of a run of neighbouring values. `controls` and `cases` are the groups' smoothed shares there.
    """

    knots: list[float]
    log_ratios: list[float]
    controls: list[float]
    cases: list[float]

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if {len(self.log_ratios), len(self.controls), len(self.cases)} != {len(self.knots)} or len(self.knots) < 2:
            raise ValueError("a pilot's curve lacks some of its numbers")
        return self


class Moments(Record):
    """The controls' and the cases' mean and variance of expit(log ratio + `tilt`), on subjects left out of the fit."""

    tilt: float
    means: tuple[float, float]
    variances: tuple[float, float]


class Bins(Record):
    """Each group's count between `edges`. The subjects of thinly filled bins are spread over all such bins."""

    edges: list[float]
    controls: list[float]
    cases: list[float]


class Zone(Record):
    """The values over `low` and up to `high` get this call. None is no bound."""

    call: Call
    low: Number
    high: Number


class PilotCutoff(Interval):
    """Where a value is equally likely in both groups. `upwards` says that cases lie above it."""

    upwards: bool


class Pilot(Record):
    """One score in one stratum. The rates and `auc` are for subjects left out of the fit.

    `margin` is half the width of the share's interval in a typical cohort with `share` cases. `zones` are the calls at
    even odds, and `equivocal` the share of each group that gets neither. `own_rates` are the cut-off's in the study.
    """

    marker: str
    label: str
    unit: str | None
    score: dict[str, Any]
    stratum: str
    counts: Counts
    curve: RatioCurve
    moments: list[Moments]
    bins: Bins
    cutoffs: list[PilotCutoff]
    sensitivity: Interval
    specificity: Interval
    auc: Interval
    share: float
    margin: float
    with_pilot: WithPilot
    for_one_person: WithPilot
    separates: Literal["very well", "well", "partly", "hardly"]
    decimals: int | None
    zones: list[Zone]
    equivocal: tuple[float, float]
    own_rates: tuple[float, float]
    reason: Finding


class Count(Record):
    """A share of cases. `se` includes the pilot's error; `se_cohort` is that of sampling the cohort alone.

    Probabilities are worked out at the share `assumed`. `calls` has the share of people who get each call.
    Where strata with pilots of their own are added up, there are no `moments` or `zones`.
    """

    share: Interval
    se: float
    se_cohort: float
    calls: dict[Call, float]
    wrong: dict[Call, Number] = {}  # of those called a case or a control, by their own probabilities
    assumed: float
    moments: Moments | None = None
    zones: list[Zone] = []


class Tally(Record):
    """One score in one stratum of a new cohort, by the `pilot` of that stratum name. Only "ok" has a `count`.

    `strays` are the values that were left out as codes for missing.
    """

    marker: str
    label: str
    unit: str | None
    stratum: str
    pilot: str | None
    n: int
    missing: int
    censored: int = 0
    decimals: int | None = None
    strays: list[float] = []
    mends: dict[str, list[int]] = {}
    status: Literal["ok", "mismatch", "uninformative", "not_assessable"]
    reason: Finding
    cautions: list[Finding] = []
    count: Count | None = None
    fit_p_value: Number = None
    misfit: Number = None
    picture: Picture | None = None
