"""What the user asked for. Flags, the study file and the Python API all build one `Spec`.

Each setting is declared here once. Its flag is its name, with - for _.
"""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from mixreport import limits
from mixreport.errors import InputError, suggest

Model = TypeVar("Model", bound=BaseModel)

AUTO, COMBINED = "auto", "combined"


def decode(raw: bytes) -> str:
    """Text as UTF-8, UTF-16 or Windows saved it."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def legible(text: str) -> str:
    """A name from the command line or the file system as text, whatever encoding its bytes had."""
    return text if text.isprintable() or not text else decode(text.encode(errors="surrogateescape"))


def _text(value: Any) -> Any:
    return value if isinstance(value, Mapping | list | tuple) or value is None else legible(str(value))


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]


def _pairs(value: Any) -> Any:
    """Flags give a table as a list of NAME=VALUE."""
    if isinstance(value, Mapping):
        return value
    pairs = [legible(str(item)).rpartition("=") for item in _listed(value)]
    if not all(name for name, _, _ in pairs):
        raise ValueError("write it as NAME=VALUE")
    return {name.strip(): setting.strip() for name, _, setting in pairs}


def _sets(value: Any) -> Any:
    """Flags give "auto" or NAME=A,B,C. A plain list of markers is one set."""
    if isinstance(value, Mapping):
        return {name: part.split(",") if isinstance(part, str) else part for name, part in value.items()}
    entries = [legible(str(each)).strip() for each in _listed(value)]
    if len(entries) > 1 and not any("=" in each or "," in each or each == AUTO for each in entries):
        return {COMBINED: entries}
    sets = [
        (name.strip() or COMBINED, parts.split(",")) for name, _, parts in (each.rpartition("=") for each in entries)
    ]
    if len(dict(sets)) < len(sets):
        raise ValueError("give each set a name of its own, as in 'NAME=A,B,C'")
    return dict(sets)


def _whole_sets(sets: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    sets = {name: tuple(filter(None, map(str.strip, parts))) for name, parts in sets.items()}
    if not all(sets.values()):
        raise ValueError("write auto, or NAME=A,B,C")
    return sets


def _family(name: str) -> str:
    from mixreport.core.families import family_named  # late, as SciPy is slow to load

    return family_named(name).name


def _method(name: str) -> str:
    from mixreport.estimators.methods import method_named  # late, as numba is slow to load

    method_named(name)
    return name


def setting(default: Any, help: str, metavar: str = "", *aliases: str, **bounds: Any) -> Any:
    """A key of the study file, a keyword of the API, and a flag. A `metavar` of two words takes two values."""
    return Field(default, description=help, json_schema_extra={"metavar": metavar, "aliases": list(aliases)}, **bounds)


Text = Annotated[str, BeforeValidator(_text), Field(max_length=5000)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
NumberByMarker = Annotated[dict[str, float], BeforeValidator(_pairs)]
TextByMarker = Annotated[dict[str, Text], BeforeValidator(_pairs)]
Sets = Annotated[dict[str, Texts], BeforeValidator(_sets), AfterValidator(_whole_sets)]
Methods = Annotated[tuple[Annotated[str, AfterValidator(_method)], ...], BeforeValidator(_listed)]
Sizes = Annotated[tuple[Annotated[int, Field(ge=10, le=1_000_000)], ...], BeforeValidator(_listed)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Request(BaseModel):
    """The settings that every kind of run shares."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    seed: int = setting(2013, "The seed of all random draws.", "N", ge=0, lt=2**31)
    page: Literal["a4", "letter"] = setting("a4", "The PDF's paper: a4 (default) or letter.", "SIZE")
    export_figures: bool = setting(False, "Write each figure as SVG and PDF, with its caption.")
    figure_width: float | None = setting(None, "Their width in millimetres. Default: 89.", "MM", ge=50, le=300)
    workers: int | None = setting(None, "Cores to use. Default: all. The answer is the same.", "N", ge=1, le=1024)


class OnCluster(Request):
    scheduler: Text | None = setting(None, "Send the work to the Dask cluster at this address.", "ADDRESS")


class Reading(Request):
    """How to read the data, and who is in which group."""

    sheet: Text | None = setting(None, "The sheet of a workbook, or the data frame in an R file.", "NAME")
    header: int | None = setting(
        None, "The row that names the columns. It also picks one table of several.", "ROW", ge=1
    )
    analyte: Text | None = setting(None, "In a long table, the column that says what was measured.", "COL")
    value: Text | None = setting(None, "In a long table, the column of results.", "COL")
    genes_in: Literal["rows", "columns"] | None = setting(None, "rows or columns, if the names do not show.", "WHICH")
    subjects: Texts = setting((), "A matrix's columns of subjects, as in 'Intensity *'. Repeats.", "PATTERN")
    decimal: Literal[".", ","] | None = setting(None, "The decimal mark, . or , where the file leaves it open.", "MARK")
    missing: Texts = setting((), "A further code for missing, such as -999, or COL=0 for one column. Repeats.", "CODE")
    metadata: Path | None = setting(None, "A separate sheet of labels, joined on --id.", "FILE")
    metadata_sheet: Text | None = setting(None, "The sheet of the --metadata workbook.", "NAME")
    id: Text | None = setting(None, "The column that identifies subjects. Each then counts once per stratum.", "COL")
    group: Text | None = setting(None, "The column that holds the groups. Without it, the data are unlabelled.", "COL")
    case: Texts = setting((), "The level that marks cases, or their own column. Repeat to pool.", "LEVEL")
    control: Texts = setting((), "The level that marks controls; repeats. Without --case, a negative panel.", "LEVEL")
    markers: Texts = setting((), "A column or pattern; repeats. Default: all with no other role.", "COL", "--marker")
    where: Texts = setting((), "Keep rows, as in 'age >= 18' or 'sex == female'. Repeat to require several.", "EXPR")
    time: Text | None = setting(None, "The column that orders a subject's visits.", "COL")
    visit: Literal["first", "last", "mean"] | None = setting(None, "first (default), last or mean.", "WHICH")
    independent_rows: bool = setting(False, "Every row is a different subject, although an ID column repeats.")
    floor: NumberByMarker = setting({}, "Values at or under it, and '<LOD', are censored.", "COL=LIMIT", "--lod")
    ceiling: NumberByMarker = setting({}, "Values at or over it are censored.", "COL=LIMIT")
    below: Texts = setting((), "A further word for a value under the floor. Repeats.", "WORD")
    above: Texts = setting((), "A further word for a value over the ceiling. Repeats.", "WORD")
    as_measured: Texts = setting((), "A marker whose piles and odd values are real, not codes or limits.", "COL")
    title: Text | None = setting(None, "The report's title.", "TEXT")
    synthetic: bool = setting(False, "Mark every page as made from synthetic data.")
    export_subjects: bool = setting(False, "Write each subject's probability of each group.", "", "--responsibilities")

    @property
    def roles(self) -> list[str]:
        """The columns that say whose a row is, and when. A window or a condition stands for its column."""
        rules = [*getattr(self, "by", ()), *self.where]
        ruled = [name.strip(" `'\"") for rule in rules for name in (rule, re.split("[<>=!]", rule)[0])]
        named = (
            self.id,
            self.group,
            self.time,
            self.analyte,
            *getattr(self, "covariates", ()),
            *getattr(self, "adjust", ()),
            *ruled,
        )
        return list(dict.fromkeys(filter(None, named)))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.analyte is None) != (self.value is None):
            raise ValueError("--analyte and --value go together")
        if self.subjects and self.genes_in == "columns":
            raise ValueError("--subjects is for genes in rows; to choose genes in columns, give --markers a pattern")
        if (self.time or self.visit) and self.id is None:
            raise ValueError("--time and --visit need --id, the column that identifies subjects")
        return self


class Stratified(Reading):
    by: Texts = setting((), "Strata: a column's levels, or windows as in 'age=40-42,50-52'. Repeat to cross.", "COL")
    export_data: bool = setting(False, "Write the values as analysed, a row per subject.")
    visit_times: NumberByMarker = setting(
        {}, "The time of a visit that has a name. Repeats.", "VISIT=TIME", "--visit-time"
    )
    until: float | None = setting(None, "Keep the visits up to this time; for dates, years from the first.", "TIME")

    @model_validator(mode="after")
    def _timed(self) -> Self:
        if (self.visit_times or self.until is not None) and self.time is None:
            raise ValueError("--until and --visit-times need --time")
        return self


class Spec(Stratified):
    """A feasibility report. The study file has these keys."""

    format: Literal[1] = 1
    data: Path | None = None
    separate_strata: bool = setting(False, "Without known cases, fit each stratum by itself.")
    covariates: Texts = setting((), "A column to compare between the groups. Repeats.", "COL", "--covariate")
    combine: Sets = setting({}, "auto, or a set of markers as 'NAME=A,B,C', to make one score. Repeats.", "SET")
    ratio: Texts = setting((), "One marker over another. Repeats.", "A/B")
    adjust: Texts = setting(
        (), "Add each marker relative to controls of the same age, sex or the like. Repeats.", "COL"
    )
    factor: Texts = setting((), "A column of --adjust or --covariates whose numbers are codes for levels.", "COL")
    trajectory: bool = setting(False, "Add each marker's whole series of visits. Needs --id and --time.")
    spacing: Positive | None = setting(None, "The time between planned visits. Default: the study's.", "TIME")
    first_visit: float | None = setting(None, "The time of the first planned visit. Default: the study's.", "TIME")
    subject_lines: bool = setting(False, "Draw some subjects' own series. The results then hold their values.")
    family: Annotated[str, AfterValidator(lambda name: name if name == "auto" else _family(name))] = setting(
        "auto", "The groups' distribution, such as normal, lognormal or weibull.", "NAME"
    )
    transform: Literal["auto", "none", "log"] = setting("auto", "auto (default), none or log.", "SCALE")
    methods: Methods = setting((), "A method to add, such as decf or mgf. Repeats.", "NAME", "--method")
    prevalence: Share | None = setting(None, "The share of cases where it will be used. Default: the study's.", "P")
    resamples: int = setting(500, "Resamples per marker. Default: 500.", "N", ge=50, le=20_000)
    trials: int = setting(500, "Simulated studies per marker. Default: 500.", "N", ge=50, le=20_000)
    r_check: bool = setting(True, "Cross-check EM against mixtools (default), or not.")
    require_r: bool = setting(False, "Fail if the R check cannot run.")
    export_rds: bool = setting(False, "Write each EM fit as a mixEM object for R; it holds the values.")
    question: Text | None = setting(None, "The question printed on page 1.", "TEXT")
    authors: Texts = setting((), "An author; repeat for more.", "NAME", "--author")
    case_name: Text | None = setting(None, "What to call the cases. Default: their level.", "TEXT")
    control_name: Text | None = setting(None, "What to call the controls.", "TEXT")
    label_source: Text | None = setting(None, "How the labels were established.", "TEXT")
    units: TextByMarker = setting({}, "A marker's unit.", "COL=UNIT", "--unit")
    names: TextByMarker = setting({}, "The name to print for a marker.", "COL=NAME", "--name")

    @property
    def fixed_family(self) -> str | None:
        """The family that `family` or `transform` fixes: log-normal is normal on logs."""
        return self.family if self.family != "auto" else {"none": "normal", "log": "lognormal"}.get(self.transform)

    @model_validator(mode="after")
    def _consistent_report(self) -> Self:
        if self.family != "auto" and self.transform not in ("auto", "log" if self.family == "lognormal" else "none"):
            raise ValueError(f"--transform {self.transform} contradicts --family {self.family}; give one of them")
        if stray := {name.casefold() for name in self.factor} - {
            name.casefold() for name in self.adjust + self.covariates
        }:
            raise ValueError(f"--factor {stray.pop()!r} must also be given to --adjust or --covariates")
        if self.trajectory and not (self.id and self.time):
            raise ValueError("--trajectory needs --id and --time")
        if not self.trajectory and (self.spacing or self.first_visit is not None or self.subject_lines):
            raise ValueError("--spacing, --first-visit and --subject-lines need --trajectory")
        if self.require_r and not self.r_check:
            raise ValueError("--require-r contradicts --no-r-check")
        if not self.case and (self.control or not self.group) and (self.prevalence or self.covariates or self.combine):
            raise ValueError("--prevalence, --covariates and --combine need known groups: add --group and --case")
        return self


class ApplySpec(Stratified):
    """A pilot carried to a new cohort."""

    group: None = None
    case: tuple[()] = ()
    control: tuple[()] = ()
    markers: Texts = setting((), "A marker of the pilot, or a pattern; repeats. Default: all.", "NAME", "--marker")
    columns: TextByMarker = setting({}, "The column for a name of the pilot's, if it differs.", "NAME=COL", "--column")
    weights: Text | None = setting(None, "The column of survey weights.", "COL", "--weight")
    clusters: Text | None = setting(None, "The column of a survey's clusters (PSUs).", "COL", "--cluster", "--psu")
    design_strata: Text | None = setting(None, "The column of a survey's design strata.", "COL")
    certainty: float = setting(0.9, "The probability that a call needs. Default: 0.9.", "P", ge=0.5, lt=1)

    @property
    def roles(self) -> list[str]:
        return [*super().roles, *filter(None, (self.weights, self.clusters, self.design_strata))]

    @model_validator(mode="before")
    @classmethod
    def _unlabelled(cls, settings: Any) -> Any:
        if any(settings.get(key) for key in ("group", "case", "control")):
            raise ValueError("apply takes its groups from the pilot; leave out group, case and control")
        return settings


class ScreenSpec(Reading, OnCluster):
    """A screen of many markers."""

    family: Annotated[str, AfterValidator(_family)] = setting("normal", "Such as lognormal or weibull.", "NAME")
    top: int = setting(12, "How many markers to plot and export. Default: 12.", "N", ge=1, le=100)


class Population(Request):
    """Two normal groups: by their means and SDs, or by a target DI and what drives it."""

    means: tuple[float, float] | None = setting(None, "The controls' and the cases' means.", "M1 M2")
    sds: tuple[Positive, Positive] | None = setting(None, "The controls' and the cases' SDs.", "S1 S2")
    share: Share | None = setting(None, "The share of cases.", "P", "--prevalence")
    di: Positive | None = setting(None, "A target DI, in place of means and SDs.", "DI", le=0.99)
    driver: Literal["means", "variances", "both"] | None = setting(None, "means (default), variances or both.", "WHAT")

    @model_validator(mode="after")
    def _one_description(self) -> Self:
        if (self.means is None) != (self.sds is None):
            raise ValueError("--means and --sds go together")
        if self.di is not None and self.means is not None:
            raise ValueError("give --di, or --means and --sds, not both")
        if self.driver is not None and self.di is None:
            raise ValueError("--driver needs --di")
        return self

    @property
    def described(self) -> bool:
        return self.means is not None or self.di is not None


class SimulationSpec(Population, OnCluster):
    """A simulation study: the paper's, or one's own."""

    paper: bool = setting(False, "Rerun all 36 settings of Lourens et al.")
    blind: bool = setting(False, "Fit as a user must, without the true values as the start.")
    sizes: Sizes = setting((100, 200, 500), "A sample size; repeats. Default: 100, 200 and 500.", "N", "--size", "-n")
    methods: Methods = setting(("em", "cecf"), "A method; repeats. Default: em and cecf.", "NAME", "--method")
    trials: int = setting(1000, "Simulated studies per setting.", "N", ge=10, le=100_000)

    @model_validator(mode="after")
    def _one_study(self) -> Self:
        if self.paper == self.described or (self.paper and self.share is not None):
            raise ValueError("give --paper alone, or --di, or --means and --sds")
        if not (self.sizes and self.methods):
            raise ValueError("give at least one size and one method")
        return self


class PlanSpec(Population):
    """A sample-size plan, from a pilot's results or from typed groups."""

    pilot: Path | None = None
    marker: Text | None = setting(None, "The marker, where there are several.", "COL", "--markers")
    stratum: Text | None = setting(None, "The stratum, where there are several.", "NAME")
    chance: Share = setting(0.8, "The wanted chance of finding the groups. Default: 0.8.", "P")
    precision: Positive | None = setting(None, "The share's wanted 95% margin. Default: 0.05.", "P", "--margin", lt=0.5)
    trials: int = setting(1000, "Simulated studies per size.", "N", ge=50, le=20_000)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.pilot is not None) == self.described:
            raise ValueError("give a pilot's results.json, or --means and --sds, or --di")
        return self


def validated(model: type[Model], settings: Mapping[str, Any], origin: str = "") -> Model:
    """The settings as `model`. None stands for "not given"."""
    try:
        return model.model_validate({key: value for key, value in settings.items() if value is not None})
    except ValidationError as error:
        raise InputError(origin + " ".join(_explain(model, problem) for problem in error.errors()[:3])) from None


def _explain(model: type[BaseModel], problem: Any) -> str:
    key = ".".join(part for part in problem["loc"][:2] if isinstance(part, str) and "[" not in part)
    if problem["type"] == "extra_forbidden":
        return f"Unknown setting {key!r}. {suggest(key, model.model_fields)}"
    if problem["type"] == "float_parsing" and str(problem["input"]).endswith("%"):
        return f"{key} = {problem['input']!r}: write a share, such as 0.1 for 10%."
    message = str(problem.get("ctx", {}).get("error", problem["msg"]))
    message += "" if message.endswith((".", "?")) else "."
    return f"{key} = {str(problem['input'])[:60]!r}: {message}" if key else message[0].upper() + message[1:]


def study_settings(path: Path) -> dict[str, Any]:
    try:
        limits.check_size(path.name, path.stat().st_size, limits.STUDY_BYTES)
        settings = tomllib.loads(decode(path.read_bytes()))
    except OSError as error:
        raise InputError(f"Cannot read the study file {str(path)!r}: {error.strerror}.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path.name} is not valid TOML: {error}. Text needs straight quotes, and a path with "
            "backslashes needs single ones."
        ) from None
    if settings.get("format", 1) != 1:
        raise InputError(f"{path.name} has format {settings['format']!r}, and this mixreport reads format 1.")
    for key in ("data", "metadata"):
        if isinstance(settings.get(key), str):
            settings[key] = path.parent / settings[key]
    return settings


def build_spec(study: str | os.PathLike[str] | None, flags: Mapping[str, Any]) -> Spec:
    """The study file's settings, overridden by the flags that were given."""
    given = {key: value for key, value in flags.items() if value is not None}
    if study is None:
        return validated(Spec, given)
    settings = study_settings(Path(study))
    # A flag overrides the file's other way of saying the same thing only where the two contradict each other.
    for pair in (("family", "transform"), ("r_check", "require_r")):
        merged: dict[str, Any] = {key: (settings | given)[key] for key in pair if key in settings | given}
        if len(set(pair) & set(given)) == 1:
            try:
                validated(Spec, merged)
            except InputError:
                settings = {key: value for key, value in settings.items() if key not in pair}
    for key in given:
        if key in Spec.model_fields and isinstance(settings.get(key), dict):
            given[key] = settings[key] | getattr(validated(Spec, {key: given[key]}), key)
    return validated(Spec, settings | given, f"{Path(study).name} or a flag: ")
