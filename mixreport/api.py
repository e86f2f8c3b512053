"""The one place that joins the stages: spec, read, analysis, report."""

import html
import os
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import pandas as pd

from mixreport.errors import InputError, MixreportWarning, SetupError
from mixreport.plotting import plot_assessment
from mixreport.processes import crew
from mixreport.rbridge.session import RFailed, RSession
from mixreport.read.observations.reader import Observations, read_observations
from mixreport.read.tables.formats import from_arrow
from mixreport.read.tables.inputs import Data, Inputs, open_inputs
from mixreport.report import tables
from mixreport.report.html import render_html
from mixreport.report.methods import to_paste
from mixreport.report.output import write_document
from mixreport.results.documents import Application, Plan, Report, Results, Screen, Simulation
from mixreport.results.store import load_results, stored_file
from mixreport.spec import ApplySpec, PlanSpec, Reading, ScreenSpec, SimulationSpec, build_spec, validated
from mixreport.studies.apply import run_apply
from mixreport.studies.compare import Comparison, compare, values_to_compare
from mixreport.studies.feasibility import run_report
from mixreport.studies.pilots import as_pilot_report, chosen_pilots, needed_by, with_pilots_visits
from mixreport.studies.plan import pick_assessment, run_plan
from mixreport.studies.provenance import Progress
from mixreport.studies.screen import run_screen
from mixreport.studies.simulate import run_simulation

Stored = TypeVar("Stored", bound=Results)
PathLike = str | os.PathLike[str]


@dataclass(eq=False, repr=False)
class Outcome(Generic[Stored]):
    """`results` is all that the report needs. `notices` are for the user alone, and are never saved."""

    results: Stored
    exports: dict[str, bytes] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    inputs: list[Path] = field(default_factory=list)
    source: Path | None = None
    workers: int | None = None

    def save(self, folder: PathLike, *, pdf: bool = True) -> list[Path]:
        """Write the HTML, the PDF, the tables and the stored results into `folder`, and return their paths.

        Only files that mixreport wrote there, and that nobody has changed since, are replaced.
        """
        written, messages = write_document(
            self.results, Path(folder), self.exports, self.inputs, pdf, self.source, self.workers
        )
        for message in messages:
            warnings.warn(message, MixreportWarning, stacklevel=2)
        return written

    def html(self) -> str:
        """The report as one self-contained page."""
        with crew(self.workers):
            return render_html(self.results)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        style = "width:100%;height:42em;border:1px solid #ccc"
        return f'<iframe srcdoc="{html.escape(self.html())}" style="{style}"></iframe>'

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.results.title}>"


class Analysis(Outcome[Report]):
    """A feasibility analysis."""

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per marker and stratum, as in summary.csv."""
        return tables.summary(self.results)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row per marker, stratum, method and parameter, as in estimates.csv."""
        return tables.estimates(self.results)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The DI of one visit at each time, as in curves.csv."""
        return tables.curves(self.results)

    @property
    def methods(self) -> str:
        """What was done, as a paragraph with references, ready to paste."""
        return to_paste(self.results)

    def plot(self, marker: str | None = None, ax: Any = None, *, stratum: str | None = None) -> Any:
        """Draw a marker's groups, or a trajectory's curves, on `ax` or the current axes, and return those."""
        return plot_assessment(self.results, pick_assessment(self.results.assessments, marker, stratum), ax)


@dataclass(eq=False, repr=False)
class Applied(Outcome[Application]):
    """A pilot carried to a new cohort."""

    make_subjects: Callable[[], pd.DataFrame] | None = None

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per marker and stratum, as in prevalence.csv."""
        return tables.prevalence(self.results)

    @cached_property
    def subjects(self) -> pd.DataFrame:
        """Each subject's probability and call, where there is a share and they have a value."""
        if self.make_subjects is None:
            raise InputError("Stored results hold no subject's row. Run apply again on the data.")
        return self.make_subjects()


class Screening(Outcome[Screen]):
    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per marker, best first, as in screen.csv."""
        return tables.ranking(self.results)


class SimulationStudy(Outcome[Simulation]):
    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per case, size, method and parameter, as in bias.csv."""
        return tables.bias(self.results)


class SamplePlan(Outcome[Plan]):
    @property
    def n(self) -> int | None:
        """The subjects needed, or None if no practical number is enough."""
        return self.results.curves[0].needed if self.results.curves else None

    @cached_property
    def table(self) -> pd.DataFrame:
        """The chance of recovery by sample size, as in plan.csv."""
        return tables.chances(self.results)

    @cached_property
    def precision(self) -> pd.DataFrame:
        """The cohort that each size of pilot needs for the wanted margin, as in precision.csv."""
        return tables.precision(self.results)


def _silent(task: str, done: int, total: int) -> None:
    pass


def _as_data(source: Any) -> Data:
    if isinstance(source, str | os.PathLike):
        return Path(source).expanduser()
    if isinstance(source, pd.Series):
        return source.to_frame("value" if source.name is None else source.name)
    if isinstance(source, pd.DataFrame):
        return source
    source = source.collect() if hasattr(source, "collect_schema") and hasattr(source, "collect") else source
    if not hasattr(source, "__arrow_c_stream__"):
        raise InputError(f"The data must be a file's path or a data frame, not {type(source).__name__}.")
    return from_arrow(source)


def _paths(*sources: Any) -> list[Path]:
    return [Path(source).absolute() for source in sources if isinstance(source, str | os.PathLike)]


def _labels_setting(metadata: Any) -> Path | None:
    """What the spec records for a labels sheet, which may be a data frame."""
    sheet = None if metadata is None else _as_data(metadata)
    return Path("data frame") if isinstance(sheet, pd.DataFrame) else sheet


def _open(data: Any, metadata: Any, spec: Reading) -> Inputs:
    return open_inputs(_as_data(data), spec.metadata if metadata is None else _as_data(metadata), spec)


def _read(data: Any, metadata: Any, spec: Reading) -> Observations:
    return read_observations(_open(data, metadata, spec), spec)


def analyze(
    frame_or_path: Any = None,
    *,
    study: PathLike | None = None,
    metadata: Any = None,
    r_session: RSession | None = None,
    progress: Progress = _silent,
    **settings: Any,
) -> Analysis:
    """Assess whether each marker alone could find the groups without their labels.

    The settings, such as `group`, `case` and `markers`, are the keys of the study file and the flags of
    `mixreport report`, and override the `study` file.
    Without `group`, the data are taken as unlabelled.
    The R check is on unless `r_check` is False; if R is missing, the result says so and a warning is given.
    R takes seconds to start: for many analyses, pass one `with RSession() as r_session` to them all.

    >>> import numpy as np
    >>> groups = np.repeat(["control", "case"], 100)
    >>> frame = pd.DataFrame({"group": groups, "tau": np.random.default_rng(0).normal(5 * (groups == "case"))})
    >>> analyze(frame, group="group", case="case", r_check=False).summary["verdict"].tolist()
    ['feasible']
    """
    spec = build_spec(study, settings | {"metadata": _labels_setting(metadata)})
    if frame_or_path is None and spec.data is None:
        raise InputError("Name the data file, on the command line or as `data` in the study file.")
    data = spec.data if frame_or_path is None else frame_or_path
    needs_r = spec.r_check or spec.export_rds
    with RSession() if needs_r and r_session is None else nullcontext(r_session if needs_r else None) as session:
        progress("Reading", 0, 1)
        observations = _read(data, metadata, spec)
        try:
            if session is not None and (spec.require_r or spec.export_rds):
                session.ready()
            outcome = run_report(observations, spec, session, progress)
        except RFailed as error:
            raise SetupError(f"R is required here. {error}") from None
        if session is not None and session.trouble is not None:
            warnings.warn(f"Not cross-checked in R. {session.trouble}", MixreportWarning, stacklevel=2)
    return Analysis(*outcome, _paths(data, spec.metadata, study), workers=spec.workers)


def apply(
    pilot: Analysis | PathLike,
    frame_or_path: Any,
    *,
    metadata: Any = None,
    progress: Progress = _silent,
    **settings: Any,
) -> Applied:
    """Count the cases in a new cohort with a labelled pilot, and give each subject's probability.

    `pilot` is an `Analysis`, a report's folder or its results.json. Settings are the flags of `mixreport apply`.

    >>> import numpy as np
    >>> rng, groups = np.random.default_rng(0), np.repeat(["control", "case"], 200)
    >>> frame = pd.DataFrame({"group": groups, "tau": rng.normal(4 * (groups == "case"))})
    >>> pilot = analyze(frame, group="group", case="case", r_check=False)
    >>> cohort = pd.DataFrame({"tau": rng.normal(4 * (np.arange(1000) < 200))})
    >>> apply(pilot, cohort).table["prevalence"].round(1).tolist()
    [0.2]
    """
    if not isinstance(pilot, Outcome | str | os.PathLike):
        raise InputError(f"The pilot comes first: an Analysis or the path of its results, not {type(pilot).__name__}.")
    source = None if isinstance(pilot, Outcome) else stored_file(Path(pilot).expanduser())
    report = as_pilot_report(pilot.results if isinstance(pilot, Outcome) else load_results(Path(pilot).expanduser()))
    spec = validated(ApplySpec, settings | {"metadata": _labels_setting(metadata)})
    pilots = chosen_pilots(report, spec.markers)
    progress("Reading", 0, 1)
    # A pilot's markers need not be columns, so the reader must not look for their names.
    inputs = _open(frame_or_path, metadata, spec.model_copy(update={"markers": ()}))
    spec, needed = (
        with_pilots_visits(spec, report, inputs.data),
        needed_by(each for own in pilots.values() for each in own),
    )
    observations = read_observations(inputs, spec.model_copy(update={"markers": ()}), needed)
    document, files, notices, subjects = run_apply(report, pilots, observations, spec, progress)
    return Applied(
        document,
        files,
        notices,
        _paths(frame_or_path, spec.metadata, source),
        workers=spec.workers,
        make_subjects=subjects,
    )


def screen(frame_or_path: Any, *, metadata: Any = None, progress: Progress = _silent, **settings: Any) -> Screening:
    """Rank many markers by their evidence of two groups. Settings are the flags of `mixreport screen`."""
    spec = validated(ScreenSpec, settings | {"metadata": _labels_setting(metadata)})
    progress("Reading", 0, 1)
    outcome = run_screen(_read(frame_or_path, metadata, spec), spec, progress)
    return Screening(*outcome, _paths(frame_or_path, spec.metadata), workers=spec.workers)


def simulate(*, progress: Progress = _silent, **settings: Any) -> SimulationStudy:
    """Bias and spread of the estimators by simulation. Settings are the flags of `mixreport simulate`."""
    spec = validated(SimulationSpec, settings)
    return SimulationStudy(run_simulation(spec, progress), workers=spec.workers)


def plan(pilot: PathLike | None = None, *, progress: Progress = _silent, **settings: Any) -> SamplePlan:
    """The sample size at which a blind fit finds the groups. Settings are the flags of `mixreport plan`."""
    spec = validated(PlanSpec, settings | {"pilot": pilot})
    return SamplePlan(
        run_plan(spec, progress), inputs=_paths(spec.pilot and stored_file(spec.pilot)), workers=spec.workers
    )


def validate(result: PathLike, data: Any = None, *, study: PathLike | None = None, **settings: Any) -> Comparison:
    """Compare an R fit (a saved mixEM or Mclust object, or a table of estimates) with ours on the same values."""
    from mixreport.read.r_result import read_r_result  # late, as rdata is slow to load

    theirs, marker, stratum = read_r_result(Path(result)), settings.pop("marker", None), settings.pop("stratum", None)
    spec = build_spec(study, settings | {"markers": marker})
    if data is not None or spec.data is not None:
        observations = _read(spec.data if data is None else data, None, spec)
        return compare(theirs, values_to_compare(observations, spec, stratum))
    if theirs.values is None:
        raise InputError(f"{Path(result).name} holds no data. Give them with --data FILE --marker COL.")
    return compare(theirs, theirs.values)


def load(path: PathLike) -> Outcome[Any]:
    """Open stored results (the JSON file, or its folder). `save` then rebuilds the report without the data."""
    results = load_results(Path(path))
    kinds: dict[str, Any] = {
        "report": Analysis,
        "apply": Applied,
        "screen": Screening,
        "simulation": SimulationStudy,
        "plan": SamplePlan,
    }
    return kinds[results.kind](results, source=stored_file(Path(path)).absolute())
