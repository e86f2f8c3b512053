"""Finished results, exactly as they are stored. Each document alone rebuilds its report.

A stored document must open in every later release: give a new field a default, and raise `format`
with a migration for any other change.
"""

import json
import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from mixreport import limits
from mixreport.errors import InputError

FORMAT = 1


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


class Change(Record):
    marker: str
    first: str
    second: str
    scale: str
    change: Interval
    shared_subjects: int


class Balance(Record):
    covariate: str
    stratum: str
    control: str
    case: str
    missing: int
    standardised_difference: Number
    di: Number


class Condition(Record):
    """A test on a column of the data file (numbered from 1) that validate.R repeats."""

    column: int
    test: Literal["in", "==", "!=", "<", "<=", ">", ">="]
    levels: list[str] = []
    value: float | None = None
    other: int | None = None


class Groups(Record):
    column: str
    case: list[str]
    control: list[str]
    case_rows: list[Condition] | None = None
    control_rows: list[Condition] | None = None


class Replay(Record):
    """How validate.R finds each panel's values: in the data file itself, or in the exported table."""

    source: Literal["data", "export"]
    md5: str | None
    case: list[Condition] | None
    control: list[Condition] | None
    strata: dict[str, list[Condition]]
    columns: dict[str, int]


class InputFile(Record):
    role: str
    name: str
    sha256: str
    md5: str


class Rule(Record):
    code: str
    asks: str
    otherwise: str
    source: str


class Intake(Record):
    """What was read, and what was left out of it."""

    rows: int
    groups: Groups | None
    strata: dict[str, Counts]
    left_out: dict[str, int]
    unused_columns: dict[str, str]
    notes: list[str]


class Document(Record):
    format: Literal[1] = 1
    title: str
    synthetic: bool = False
    page: Literal["a4", "letter"] = "a4"
    settings: dict[str, Any] = {}
    inputs: list[InputFile] = []
    versions: dict[str, str] = {}
    exports: list[
        Annotated[
            str,
            Field(pattern=r"^(analysed-data|subject-probabilities|responsibilities)\.csv$|^fit-[\w-]+\.rds$"),
        ]
    ] = []


class Report(Document):
    kind: Literal["report"] = "report"
    question: str | None = None
    authors: list[str] = []
    label_source: str | None = None
    intake: Intake
    panels: list[Panel]
    changes: list[Change] = []
    balance: list[Balance] = []
    rules: list[Rule]
    replay: Replay


class Screen(Document):
    """`table` holds screen.csv by column, best marker first."""

    kind: Literal["screen"] = "screen"
    family: str
    intake: Intake
    table: dict[str, list[str | int | float | None]]
    pictures: dict[str, Picture]


class Case(Record):
    """A simulated population, and its two groups' curves."""

    name: str
    di: float
    weight: float
    means: tuple[float, float]
    sds: tuple[float, float]
    picture: Picture


class Cell(Record):
    """A row of bias.csv. "Relative" is over the true value."""

    case: str
    n: int
    method: str
    parameter: str
    relative_bias: Number
    relative_mcsd: Number
    relative_rmse: Number
    relative_bias_mc_error: Number
    relative_mcsd_mc_error: Number
    relative_rmse_mc_error: Number
    truth: float
    bias: Number
    mcsd: Number
    rmse: Number
    attempts: int
    failures: int
    published_bias: Number = None
    published_mcsd: Number = None


class Simulation(Document):
    kind: Literal["simulation"] = "simulation"
    paper: bool
    blind: bool
    trials: int
    cases: list[Case]
    cells: list[Cell]
    method_labels: dict[str, str]


class Curve(Record):
    """The chance of recovery by sample size. `needed` is None where no practical size reaches the goal."""

    label: str
    case: Case
    points: list[Recovery]
    needed: int | None


class Plan(Document):
    kind: Literal["plan"] = "plan"
    chance: float
    curves: list[Curve]
    statement: str
    cautions: list[str]


Results = Report | Screen | Simulation | Plan
STORED_NAMES = {
    "report": "results.json",
    "screen": "screen.json",
    "simulation": "simulation.json",
    "plan": "plan.json",
}


def stored_file(path: Path) -> Path:
    """`path` itself, or the stored results inside that folder."""
    inside = [path / name for name in STORED_NAMES.values() if (path / name).is_file()] if path.is_dir() else []
    return inside[0] if inside else path


def load_results(path: Path) -> Results:
    path = stored_file(path)
    try:
        limits.check_size(path.name, path.stat().st_size, limits.FILE_BYTES)
        stored = json.loads(path.read_bytes())
        if isinstance(stored, dict) and stored.get("format", FORMAT) != FORMAT:
            raise InputError(
                f"{path.name} has format {stored['format']!r}, and this mixreport reads up to {FORMAT}. Upgrade it."
            )
        return TypeAdapter(Annotated[Results, Field(discriminator="kind")]).validate_python(stored)
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}. Give a results.json, or its folder.") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError, ValidationError) as error:
        cause = " ".join(str(error).splitlines()[:3])[:200]
        raise InputError(f"{path.name} is not a whole mixreport results file ({cause}).") from None
