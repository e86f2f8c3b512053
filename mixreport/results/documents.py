"""Whole documents: a report, a screen, a simulation and a plan."""

from typing import Annotated, Any, Literal

from pydantic import Field

from mixreport.results.panel import (
    Counts,
    Interval,
    Number,
    Panel,
    Picture,
    Record,
    Recovery,
)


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
            str, Field(pattern=r"^(analysed-data|subject-probabilities|responsibilities)\.csv$|^fit-[\w-]+\.rds$")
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
