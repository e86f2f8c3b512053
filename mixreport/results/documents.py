"""Whole documents: a report, its application to a cohort, a screen, a simulation and a plan."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from mixreport.findings import Finding
from mixreport.results.assessment import Assessment
from mixreport.results.pilot import Pilot, Tally
from mixreport.results.records import Counts, Interval, Number, Picture, Record, Recovery

FORMAT = 2
POOLED = "all"  # the name of the stratum that holds everyone
_EXPORT_NAMES = (
    r"^(analysed-data|subject-probabilities|cohort-data|cohort-subjects|responsibilities)\.csv$|^fit-[\w-]+\.rds$"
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
    control: Finding
    case: Finding
    missing: int
    standardised_difference: Number
    di: Number


class Condition(Record):
    """A test on a column of the data file (numbered from 1) that validate.R repeats, or "any" `of` several lists."""

    column: int
    test: Literal["in", "not in", "==", "!=", "<", "<=", ">", ">=", "any"]
    levels: list[str] = []
    value: float | None = None
    other: int | None = None
    of: list[list["Condition"]] = []


class Groups(Record):
    """With no `case`, the controls are a negative panel and everyone else is unlabelled."""

    column: str
    case: list[str]
    control: list[str]
    case_rows: list[Condition] | None = None
    control_rows: list[Condition] | None = None


class Cells(Record):
    """How R reads a marker beyond plain numbers: codes for missing, limits, and words for them or a column of sides."""

    codes: list[float] = []
    floor: float | None = None
    ceiling: float | None = None
    below: list[str] = []
    above: list[str] = []
    sides: int | None = None


class Visits(Record):
    """The columns by which R takes one row of each subject."""

    id: int
    time: int | None
    last: bool


class Replay(Record):
    """How validate.R finds each assessment's values: in the data file itself, or in the exported table."""

    source: Literal["data", "export"]
    md5: str | None
    case: list[Condition] | None
    control: list[Condition] | None
    strata: dict[str, list[Condition]]
    columns: dict[str, int]
    design: dict[str, int] = {}
    cells: dict[str, Cells] = {}
    covariates: dict[str, int] = {}
    visits: Visits | None = None
    reads_limits: bool = False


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
    """`pilots` is None where the results were stored without them."""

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
    pilots: list[Pilot] | None = None

    @property
    def labelled(self) -> bool:
        return self.intake.groups is not None and bool(self.intake.groups.case)

    def pilot_of(self, marker: str, stratum: str) -> Pilot | None:
        return next((each for each in self.pilots or () if (each.marker, each.stratum) == (marker, stratum)), None)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        for about in (each.about for each in self.assessments):
            if about.marker not in self.replay.columns or about.stratum not in self.replay.strata:
                raise ValueError(f"its parts disagree about {about.marker!r}")
        return self


class Application(Document):
    """`pilots` are those that were used, from the report with this `pilot_title` and these `groups`."""

    kind: Literal["apply"] = "apply"
    pilot_title: str
    names: tuple[str | None, str | None] = (None, None)  # the pilot's own for its controls and cases
    pilot_where: list[str] = []
    groups: Groups
    pilots: list[Pilot]
    intake: Intake
    tallies: list[Tally] = Field(min_length=1)
    replay: Replay

    def pilot_of(self, tally: Tally) -> Pilot | None:
        return next((each for each in self.pilots if (each.marker, each.stratum) == (tally.marker, tally.pilot)), None)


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


class Sizes(Record):
    """A pilot with so many subjects in each group, and the cohort that it needs. None: no cohort is large enough."""

    controls: int
    cases: int
    cohort: int | None
    least_margin: float


class Precision(Record):
    """What it takes to count cases within `margin`. `best` has the fewest subjects in all; `present` is the pilot's."""

    margin: float
    share: float
    best: Sizes | None
    present: Sizes | None
    options: list[Sizes]


class Plan(Document):
    kind: Literal["plan"] = "plan"
    chance: float
    curves: list[Curve]
    statement: list[Finding]
    cautions: list[Finding]
    precision: Precision | None = None


Results = Report | Application | Screen | Simulation | Plan
