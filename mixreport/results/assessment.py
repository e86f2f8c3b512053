"""What is found about one score in one stratum."""

from typing import Annotated, Any, Literal

from pydantic import Field

from mixreport.findings import Finding
from mixreport.results.course import Course
from mixreport.results.records import Counts, Interval, Number, Picture, Record, Recovery

Verdict = Literal["feasible", "borderline", "not_feasible", "not_assessable"]
Band = Literal["excellent", "good", "caution", "poor"]


class About(Record):
    """What was assessed, and on how many subjects. `score` is how observations became its values.

    `strays` and `piled` count the distinct values, at the bottom and at the top, that were left out or censored.
    """

    marker: str
    label: str
    unit: str | None
    score: dict[str, Any]
    stratum: str
    counts: Counts
    missing: Counts
    censored: int
    strays: tuple[int, int] = (0, 0)
    piled: tuple[int, int] = (0, 0)
    decimals: int | None = None  # to which the values were recorded
    mends: dict[str, list[int]] = {}  # for each marker of a derived score: its strays, then its piled
    undeclared: int = 0  # of the censored values, those in such piles

    @property
    def declared(self) -> int:
        return self.censored - self.undeclared


class Parameter(Interval):
    """`low` and `high` come from the standard error; the `bootstrap` pair from resampling."""

    se: Number
    bootstrap_low: Number
    bootstrap_high: Number


class Estimate(Record):
    """One method's fit. Unless `status` is "converged" there are no parameters, and `findings` say why."""

    method: str
    label: str
    status: str
    findings: list[Finding]
    parameters: dict[str, Parameter] = {}
    loglik: Number = None
    tuning: dict[str, Number] = {}

    @property
    def values(self) -> dict[str, Number]:
        return {name: parameter.value for name, parameter in self.parameters.items()}


class Compared(Record):
    ours: Number
    theirs: Number
    difference: Number
    tolerance: Number


class RCheck(Record):
    """`table` holds the weight, means, SDs and log-likelihood, on the scale analysed."""

    status: Literal["agree", "differ", "r_failed", "not_run"]
    detail: list[Finding]
    scope: list[Finding] = []
    table: dict[str, Compared] = {}


class Cutoff(Record):
    """`upwards` says that cases lie above it; `beyond` counts the subjects on its emptier side."""

    value: float
    upwards: bool
    beyond: int
    supported: bool
    resolution: Number = None  # the narrower component's spread there, which sets the digits shown


class Classifier(Record):
    """All that placing a person takes, with no subject's data in it.

    The probability of being a case follows the mixture with the parameters `curve`, and stays level outside
    `support`. It passes a half at the `cutoffs` and nowhere else; the curve's `dropped` ones lie outside.
    Format 1 stored no curve, but the rule and its condition as `worded`.
    """

    family: str
    curve: dict[str, float]
    prevalence: Number
    cutoffs: list[Cutoff]
    dropped: list[Cutoff]
    support: tuple[Number, Number] = (None, None)
    lowest_are_cases: bool = False
    worded: tuple[str, str] | None = None


class Accuracy(Record):
    """A classifier's `own_rates` in the study, and the same less what rules lose on subjects whom they did not see.

    It is `stable` if the rules of the `resamples` whose fit converged do about as well on those.
    """

    sensitivity: Interval
    specificity: Interval
    own_rates: tuple[float, float]
    stable: bool
    ppv: Number
    npv: Number
    by_level: dict[str, Number]
    resamples: int


class Trial(Record):
    """One method's errors in a marker's own simulation: the weight's, and the others' over the true scale."""

    method: str
    label: str
    size: int
    attempts: int
    failures: int
    bias: dict[str, Number]
    spread: dict[str, Number]
    rmse: Number


class Model(Record):
    """The best fit of so many normal components. Without a `loglik`, there is none but spikes."""

    components: int
    equal_sds: bool
    loglik: Number
    bic: Number
    weights: list[float]
    means: list[float]
    sds: list[float]


class Division(Record):
    """The higher group's share, and the cut-off between the groups."""

    share: Interval
    cutoff: Interval


class StratumShare(Record):
    """One stratum under the components that all strata share. It has no share if they do not describe it."""

    stratum: str
    n: int
    missing: int
    censored: int
    share: Interval = Interval()
    caution: Finding | None = None


class Evidence(Record):
    """What unlabelled values say for two groups. `gains` are log-likelihoods over each single shape."""

    statistic: Number
    p_value: Number
    gains: dict[str, Number]
    needed: dict[str, Number]
    di_fitted: Number
    di_fitted_low: Number
    resamples: int
    failures: int
    models: list[Model] = []


class Separation(Record):
    """How far apart the known groups are. `raw_groups` holds the means and SDs behind `di_raw`."""

    di: Interval
    di_raw: Interval
    raw_groups: dict[str, Number]
    di_chance: Number
    di_free: Number
    di_adjusted: dict[str, Number]
    di_unadjusted: dict[str, Number] = {}  # of the subjects who have each covariate
    hosmer_h: Number
    nityasuddhi_d: Number
    auc: Interval
    direction: str
    band: Band
    driver: str


class Fitting(Record):
    """The fits on the scale analysed. `method` is the one to quote; there is no classifier if EM failed."""

    family: str
    transform: str
    scale_reason: Finding
    bic: dict[str, Number]
    parameter_names: list[str]
    estimates: list[Estimate]
    method: str
    phi_cc: Interval
    classifier: Classifier | None
    picture: Picture

    def estimate(self, method: str) -> Estimate | None:
        return next((each for each in self.estimates if each.method == method and each.parameters), None)


class Judged(Record):
    about: About
    verdict: Verdict
    reason: Finding
    cautions: list[Finding]
    course: Course | None = None
    r_check: RCheck = Field(default_factory=lambda: RCheck(status="not_run", detail=[Finding("no_fit_to_check")]))


class NotAssessable(Judged):
    kind: Literal["not_assessable"] = "not_assessable"


class Latent(Judged):
    """Series without known groups. All that was found is in the `course`."""

    kind: Literal["latent"] = "latent"


class Unlabelled(Judged):
    """The intervals of `division` span those of every scale in `by_scale`. There is none without two groups.

    `panel` says what came of known controls. If they `anchored` the fit, the division and the classifier are that
    fit's.
    """

    kind: Literal["unlabelled"] = "unlabelled"
    fitting: Fitting
    evidence: Evidence
    division: Division | None = None
    by_scale: dict[str, Division] = {}
    panel: Finding | None = None
    strata: list[StratumShare] = []

    @property
    def anchored(self) -> bool:
        return self.panel is not None and self.panel.code == "anchored"


class Labelled(Judged):
    """`recovery` is at the prevalence given, if one was; `recovery_in_study` is then at the study's own share."""

    kind: Literal["labelled"] = "labelled"
    fitting: Fitting
    separation: Separation
    recovery: Recovery
    recovery_in_study: Recovery | None
    recovery_predicted: Recovery | None = None  # for a new study; worked out only where `recovery` is high
    recovered: bool
    separates_only: bool
    accuracy: Accuracy | None
    guidance: list[Finding]
    trials: list[Trial]


Assessment = Annotated[Labelled | Unlabelled | Latent | NotAssessable, Field(discriminator="kind")]
