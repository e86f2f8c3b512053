"""What the user asked for. Flags, the study file and the Python API all build one `Spec`."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from bs4 import UnicodeDammit
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from mixreport import limits
from mixreport.errors import InputError, suggest

Model = TypeVar("Model", bound=BaseModel)


def decode(raw: bytes) -> str:
    """Text as UTF-8, UTF-16 or Windows saved it."""
    return UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _text(value: Any) -> Any:
    return value if isinstance(value, str | Mapping | list | tuple) or value is None else str(value)


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]


def _pairs(value: Any) -> Any:
    """Flags give a table as a list of NAME=VALUE."""
    if isinstance(value, Mapping):
        return value
    pairs = [str(item).rpartition("=") for item in _listed(value)]
    if not all(name for name, _, _ in pairs):
        raise ValueError("write it as MARKER=VALUE")
    return {name.strip(): setting.strip() for name, _, setting in pairs}


Text = Annotated[str, BeforeValidator(_text), Field(max_length=5000)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
NumberByMarker = Annotated[dict[str, float], BeforeValidator(_pairs)]
TextByMarker = Annotated[dict[str, Text], BeforeValidator(_pairs)]
MethodName = Literal["em", "cecf", "decf", "mgf", "stabilized", "hrd"]
FamilyName = Literal["normal", "lognormal", "weibull"]
PageSize = Literal["a4", "letter"]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
DEFAULT_SEED = 2013


class Request(BaseModel):
    """The settings that every kind of run shares."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    seed: Seed = DEFAULT_SEED
    page: PageSize = "a4"
    workers: int | None = Field(default=None, ge=1, le=1024)


class Reading(Request):
    """How to read the data, and who is in which group."""

    sheet: Text | None = None
    decimal: Literal[".", ","] | None = None
    missing: Texts = ()
    metadata: Path | None = None
    metadata_sheet: Text | None = None
    id: Text | None = None
    group: Text | None = None
    case: Texts = ()
    control: Texts = ()
    markers: Texts = ()
    where: Texts = ()
    time: Text | None = None
    visit: Literal["first", "last", "mean"] | None = None
    independent_rows: bool = False
    title: Text | None = None
    synthetic: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.case or self.control) and self.group is None:
            raise ValueError("--case and --control need --group, the column that holds those levels")
        if (self.time or self.visit) and self.id is None:
            raise ValueError("--time and --visit need --id, the column that identifies subjects")
        return self


class Spec(Reading):
    """A feasibility report. The study file has these keys."""

    format: Literal[1] = 1
    data: Path | None = None
    by: Texts = ()
    covariates: Texts = ()
    floor: NumberByMarker = {}
    ceiling: NumberByMarker = {}
    family: FamilyName | Literal["auto"] = "auto"
    transform: Literal["auto", "none", "log"] = "auto"
    methods: Annotated[tuple[MethodName, ...], BeforeValidator(_listed)] = ()
    prevalence: float | None = Field(default=None, gt=0, lt=1)
    resamples: int = Field(default=500, ge=50, le=20_000)
    trials: int = Field(default=500, ge=50, le=20_000)
    r_check: bool = True
    require_r: bool = False
    export_data: bool = False
    export_subjects: bool = False
    export_rds: bool = False
    question: Text | None = None
    authors: Texts = ()
    label_source: Text | None = None
    units: TextByMarker = {}
    names: TextByMarker = {}

    @property
    def fixed_family(self) -> str | None:
        """The family that `family` or `transform` fixes: log-normal is normal on logs."""
        return self.family if self.family != "auto" else {"none": "normal", "log": "lognormal"}.get(self.transform)

    @model_validator(mode="after")
    def _consistent_report(self) -> Self:
        if self.family != "auto" and self.transform not in ("auto", "log" if self.family == "lognormal" else "none"):
            raise ValueError(f"--transform {self.transform} contradicts --family {self.family}; give one of them")
        if self.require_r and not self.r_check:
            raise ValueError("--require-r contradicts --no-r-check")
        if self.metadata is not None and self.id is None:
            raise ValueError("--metadata needs --id, the column that both files share")
        if self.group is None and (self.prevalence or self.covariates):
            raise ValueError("--prevalence and --covariates need known groups: add --group and --case")
        return self


class ScreenSpec(Reading):
    """A screen of many markers."""

    family: FamilyName = "normal"
    genes_in: Literal["rows", "columns"] | None = None
    top: int = Field(default=12, ge=1, le=100)
    export_subjects: bool = False
    scheduler: Text | None = None


class Population(Request):
    """Two normal groups: by their means and SDs, or by a target DI and what drives it."""

    means: tuple[float, float] | None = None
    sds: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]] | None = None
    share: float | None = Field(default=None, gt=0, lt=1)
    di: float | None = Field(default=None, gt=0, le=0.99)
    driver: Literal["means", "variances", "both"] | None = None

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


class SimulationSpec(Population):
    """A simulation study: the paper's, or one's own."""

    paper: bool = False
    blind: bool = False
    sizes: Annotated[tuple[Annotated[int, Field(ge=10, le=1_000_000)], ...], BeforeValidator(_listed)] = (100, 200, 500)
    methods: Annotated[tuple[MethodName, ...], BeforeValidator(_listed)] = ("em", "cecf")
    trials: int = Field(default=1000, ge=10, le=100_000)
    scheduler: Text | None = None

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
    marker: Text | None = None
    stratum: Text | None = None
    chance: float = Field(default=0.8, gt=0, lt=1)
    trials: int = Field(default=1000, ge=50, le=20_000)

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
    message = problem["msg"].removeprefix("Value error, ")
    return f"{key} = {str(problem['input'])[:60]!r}: {message}." if key else f"{message[0].upper()}{message[1:]}."


def _study_file(path: Path) -> dict[str, Any]:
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


def build_spec(study: str | Path | None, flags: Mapping[str, Any]) -> Spec:
    """The study file's settings, overridden by the flags that were given."""
    given = {key: value for key, value in flags.items() if value is not None}
    if study is None:
        return validated(Spec, given)
    settings = _study_file(Path(study))
    # A flag also overrides the file's other ways of saying the same thing.
    for flag, rivals in {
        "family": ["transform"],
        "transform": ["family"],
        "require_r": ["r_check"],
        "r_check": ["require_r"],
    }.items():
        if flag in given:
            settings = {key: value for key, value in settings.items() if key not in rivals}
    for key in ("floor", "ceiling", "units", "names"):
        if key in given and isinstance(settings.get(key), dict):
            given[key] = settings[key] | getattr(validated(Spec, {key: given[key]}), key)
    return validated(Spec, settings | given, f"{Path(study).name} or a flag: ")
