"""Whole documents: a report, a screen, a simulation and a plan."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from mixreport.findings import Finding
from mixreport.results.assessment import Assessment
from mixreport.results.records import Counts, Interval, Number, Picture, Record, Recovery

FORMAT = 2
_EXPORT_NAMES = r"^(analysed-data|subject-probabilities|responsibilities)\.csv$|^fit-[\w-]+\.rds$"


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
    control: Finding
    case: Finding
    missing: int
    standardised_difference: Number
    di: Number


class Condition(Record):
    """A test on a column of the data file (numbered from 1) that validate.R repeats."""

    column: int
    test: Literal["in", "not in", "==", "!=", "<", "<=", ">", ">="]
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
    """How validate.R finds each assessment's values: in the data file itself, or in the exported table."""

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
    """Format 1 stored what it asks, and its source, as `worded`."""

    code: str
    otherwise: str
    worded: tuple[str, str] | None = None


class Intake(Record):
    """What was read, and what was left out of it."""

    rows: int
    groups: Groups | None
    strata: dict[str, Counts]
    left_out: list[tuple[Finding, int]]
    unused_columns: dict[str, Finding]
    notes: list[Finding]


class Document(Record):
    format: int = FORMAT
    title: str
    synthetic: bool = False
    page: Literal["a4", "letter"] = "a4"
    settings: dict[str, Any] = {}
    thresholds: dict[str, int | float]
    inputs: list[InputFile] = []
    versions: dict[str, str] = {}
    exports: list[Annotated[str, Field(pattern=_EXPORT_NAMES)]] = []


class Report(Document):
    kind: Literal["report"] = "report"
    question: str | None = None
    authors: list[str] = []
    label_source: str | None = None
    intake: Intake
    assessments: list[Assessment] = Field(min_length=1)
    changes: list[Change] = []
    balance: list[Balance] = []
    rules: list[Rule]
    replay: Replay

    @model_validator(mode="after")
    def _whole(self) -> Self:
        for about in (each.about for each in self.assessments):
            if about.marker not in self.replay.columns or about.stratum not in self.replay.strata:
                raise ValueError(f"its parts disagree about {about.marker!r}")
        return self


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
    statement: list[Finding]
    cautions: list[Finding]


Results = Report | Screen | Simulation | Plan
