"""What is found about one marker in one stratum."""

import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


Number = Annotated[float | None, BeforeValidator(_finite)]
Verdict = Literal["feasible", "borderline", "not_feasible", "not_assessable"]
Band = Literal["excellent", "good", "caution", "poor"]


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True, allow_inf_nan=False)


class Interval(Record):
    value: Number = None
    low: Number = None
    high: Number = None


class Parameter(Interval):
    """`low` and `high` come from the standard error; the `bootstrap` pair from resampling."""

    se: Number = None
    bootstrap_low: Number = None
    bootstrap_high: Number = None


class Note(Record):
    code: str
    message: str


class Estimate(Record):
    """One method's fit. Unless `status` is "converged" there are no parameters, and `note` says why."""

    method: str
    label: str
    status: str
    note: str = ""
    parameters: dict[str, Parameter] = {}
    loglik: Number = None
    tuning: dict[str, Number] = {}

    def value(self, name: str) -> float | None:
        return self.parameters[name].value if name in self.parameters else None


class RCheck(Record):
    """`ours` and `theirs` hold the weight, means, SDs and log-likelihood, on the scale analysed."""

    status: Literal["agree", "differ", "r_failed", "not_run"] = "not_run"
    detail: str = ""
    scope: str = ""
    ours: list[Number] = []
    theirs: list[Number] = []
    differences: list[Number] = []
    tolerances: list[Number] = []


class Recovery(Record):
    """How often blind EM found the groups in `attempts` data sets of `size` subjects, a `share` of them cases."""

    value: float
    error: float
    attempts: int
    failures: int
    size: int
    share: float


class Cutoff(Record):
    """`upwards` says that cases lie above it; `beyond` counts the subjects on its emptier side."""

    value: float
    upwards: bool
    beyond: int
    supported: bool


class Decision(Record):
    """The blind fit's rule. Its accuracy is out of bag, over the `resamples` whose fit converged.

    `own_rates` are this very rule's sensitivity and specificity in the study. It is `stable` if those agree.
    """

    text: str
    condition: str = ""
    own_rates: tuple[float, float] | None = None
    stable: bool = False
    cutoffs: list[Cutoff] = []
    sensitivity: Interval = Interval()
    specificity: Interval = Interval()
    prevalence: Number = None
    ppv: Number = None
    npv: Number = None
    by_level: dict[str, Number] = {}
    resamples: int = 0


class Trial(Record):
    """One method's errors in a marker's own simulation: weight, then locations and scales over the true scale."""

    method: str
    label: str
    size: int
    attempts: int
    failures: int
    bias: list[Number]
    spread: list[Number]
    rmse: Number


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


class Surface(Record):
    shapes: list[float]
    below_best: list[list[Number]]


class Picture(Record):
    """Bin heights and curves, as densities along the plot's axis. No single value is stored."""

    log_axis: bool
    edges: list[float]
    bars: dict[str, list[float]]
    outside: int
    x: list[float]
    curves: dict[str, list[Number]]
    surface: Surface | None = None


class Counts(Record):
    control: int = 0
    case: int = 0
    unlabelled: int = 0

    @property
    def total(self) -> int:
        return self.control + self.case + self.unlabelled


class Panel(Record):
    """One marker in one stratum. `raw_groups` holds the two means, then the two SDs, behind `di_raw`."""

    marker: str
    label: str
    unit: str | None = None
    stratum: str
    counts: Counts = Counts()
    missing: Counts = Counts()
    censored: int = 0
    verdict: Verdict = "not_assessable"
    reason: str = ""
    rule: str = ""
    family: str | None = None
    scale_reason: str = ""
    bic: dict[str, Number] = {}
    di: Interval = Interval()
    di_raw: Interval = Interval()
    raw_groups: list[Number] = []
    di_chance: Number = None
    di_free: Number = None
    di_adjusted: dict[str, Number] = {}
    hosmer_h: Number = None
    nityasuddhi_d: Number = None
    auc: Interval = Interval()
    direction: str | None = None
    band: Band | None = None
    driver: str | None = None
    guidance: list[str] = []
    method: str | None = None
    recovery: Recovery | None = None
    recovery_in_study: Recovery | None = None
    recovered: bool | None = None
    separates_only: bool = False
    decision: Decision | None = None
    evidence: Evidence | None = None
    phi_cc: Interval = Interval()
    parameter_names: list[str] = []
    estimates: list[Estimate] = []
    trials: list[Trial] = []
    r_check: RCheck = RCheck()
    cautions: list[Note] = []
    picture: Picture | None = None

    @property
    def transform(self) -> str | None:
        return self.family and ("log" if self.family == "lognormal" else "none")

    def estimate(self, method: str) -> Estimate | None:
        return next((each for each in self.estimates if each.method == method and each.parameters), None)
