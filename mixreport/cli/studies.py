"""The commands that write reports."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from mixreport.cli import options as o
from mixreport.cli.options import flag
from mixreport.errors import InputError

Data = Annotated[Path, typer.Argument(help="CSV, TSV, Excel, SPSS, Stata, SAS, R or Parquet.", metavar="DATA")]
By = flag(list[str], "Strata: a column's levels, or windows as in 'age=40-42,50-52'. Repeat to cross.", metavar="COL")
Covariates = flag(
    list[str],
    "A column to compare between the groups, such as age. Repeats.",
    "--covariates",
    "--covariate",
    metavar="COL",
)
Prevalence = flag(str, "The share of cases where the marker will be used. Default: the study's.", metavar="P")
Floor = flag(
    list[str],
    "A lower detection limit: values at or under it, and '<LOD', are censored.",
    "--floor",
    "--lod",
    metavar="COL=LIMIT",
)
Ceiling = flag(list[str], "An upper limit: values at or over it are censored.", metavar="COL=LIMIT")
Transform = flag(str, "auto (default), none or log.", metavar="SCALE")
Family = flag(str, "normal, lognormal or weibull.", metavar="NAME")
Methods = flag(list[str], "A method to add: decf or mgf. Repeats.", "--methods", "--method", metavar="NAME")
Resamples = flag(int, "Resamples per marker. Default: 500.", metavar="N")
Trials = flag(int, "Simulated studies per setting.", metavar="N")
RCheck = flag(bool, "Cross-check EM against mixtools (default), or not.", "--r-check/--no-r-check")
RequireR = flag(bool, "Fail if the R check cannot run.", "--require-r")
ExportData = flag(bool, "Write the values as analysed, a row per subject.", "--export-data")
ExportSubjects = flag(
    bool, "Write each subject's probability of each group.", "--export-subjects", "--responsibilities"
)
ExportRds = flag(bool, "Write each EM fit as a mixEM object for R; it holds the values.", "--export-rds")
Question = flag(str, "The question printed on page 1.", metavar="TEXT")
Authors = flag(list[str], "An author; repeat for more.", "--authors", "--author", metavar="NAME")
LabelSource = flag(str, "How the labels were established.", metavar="TEXT")
Units = flag(list[str], "A marker's unit.", "--units", "--unit", metavar="COL=UNIT")
Names = flag(list[str], "The name to print for a marker.", "--names", "--name", metavar="COL=NAME")
GenesIn = flag(str, "rows or columns, where the names do not show it.", metavar="WHICH")
Top = flag(int, "How many markers to plot and export. Default: 12.", metavar="N")
Paper = flag(bool, "Rerun all 36 settings of Lourens et al.", "--paper")
Blind = flag(bool, "Fit as a user must, without the true values as the start.", "--blind")
Sizes = flag(
    list[int], "A sample size; repeat for more. Default: 100, 200 and 500.", "--sizes", "--size", "-n", metavar="N"
)
Compared = flag(
    list[str],
    "em, cecf, decf, mgf or stabilized; repeat for more. Default: em and cecf.",
    "--methods",
    "--method",
    metavar="NAME",
)
Chance = flag(float, "The wanted chance of finding the groups. Default: 0.8.", metavar="P")
MaybeOut = flag(Path, "The folder to write into.", "--out", "--output", "-o", metavar="DIR")
OutFile = flag(Path, "The file to write. Default: print the draft.", "--out", "--output", "-o", metavar="FILE")


def _run(name: str, out: Path | None, no_pdf: bool, *arguments: Any, **settings: Any) -> None:
    from mixreport import api
    from mixreport.cli import terminal
    from mixreport.report.output import check_folder, preloading

    if out is not None:
        check_folder(out)
    with terminal.working() as progress:
        with nullcontext() if out is None else preloading(pdf=not no_pdf):
            outcome = getattr(api, name)(*arguments, progress=progress, **settings)
        progress("Writing", 0, 1)
        written = [] if out is None else outcome.save(out, pdf=not no_pdf)
    terminal.show(outcome, written)


def report(
    context: typer.Context,
    out: o.Out,
    data: Annotated[
        Path | None, typer.Argument(help="CSV, TSV, Excel, SPSS, Stata, SAS, R or Parquet.", metavar="DATA")
    ] = None,
    study: o.Study = None,
    group: o.Group = None,
    case: o.Case = None,
    control: o.Control = None,
    markers: o.Markers = None,
    by: By = None,
    where: o.Where = None,
    prevalence: Prevalence = None,
    covariates: Covariates = None,
    metadata: o.Metadata = None,
    metadata_sheet: o.MetadataSheet = None,
    id: o.Id = None,
    time: o.Time = None,
    visit: o.Visit = None,
    independent_rows: o.IndependentRows = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    missing: o.Missing = None,
    floor: Floor = None,
    ceiling: Ceiling = None,
    transform: Transform = None,
    family: Family = None,
    methods: Methods = None,
    resamples: Resamples = None,
    trials: Trials = None,
    seed: o.Seed = None,
    r_check: RCheck = None,
    require_r: RequireR = None,
    export_data: ExportData = None,
    export_subjects: ExportSubjects = None,
    export_rds: ExportRds = None,
    title: o.Title = None,
    question: Question = None,
    authors: Authors = None,
    label_source: LabelSource = None,
    units: Units = None,
    names: Names = None,
    synthetic: o.Synthetic = None,
    page: o.Page = None,
    workers: o.Workers = None,
    no_pdf: o.NoPdf = False,
) -> None:
    """Write a feasibility report on each marker.

    Example: mixreport report data.csv --group diagnosis --case malignant -o out
    """
    from mixreport.rbridge.session import RSession

    # R starts first, to load while Python does.
    with nullcontext() if r_check is False else RSession() as session:
        _run("analyze", out, no_pdf, data, r_session=session, **o.settings(context, "data"))


def screen(
    context: typer.Context,
    data: Data,
    out: o.Out,
    family: Family = None,
    genes_in: GenesIn = None,
    group: o.Group = None,
    case: o.Case = None,
    control: o.Control = None,
    metadata: o.Metadata = None,
    metadata_sheet: o.MetadataSheet = None,
    id: o.Id = None,
    time: o.Time = None,
    visit: o.Visit = None,
    independent_rows: o.IndependentRows = None,
    markers: o.Markers = None,
    where: o.Where = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    missing: o.Missing = None,
    top: Top = None,
    export_subjects: ExportSubjects = None,
    title: o.Title = None,
    synthetic: o.Synthetic = None,
    page: o.Page = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    no_pdf: o.NoPdf = False,
) -> None:
    """Rank thousands of markers by their evidence of two groups."""
    _run("screen", out, no_pdf, data, **o.settings(context, "data"))


def simulate(
    context: typer.Context,
    out: o.Out,
    paper: Paper = None,
    means: o.Means = None,
    sds: o.Sds = None,
    di: o.Di = None,
    driver: o.Driver = None,
    share: o.Share = None,
    sizes: Sizes = None,
    methods: Compared = None,
    trials: Trials = None,
    blind: Blind = None,
    seed: o.Seed = None,
    page: o.Page = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    no_pdf: o.NoPdf = False,
) -> None:
    """Simulate the estimators' bias and spread."""
    _run("simulate", out, no_pdf, **o.settings(context))


def plan(
    context: typer.Context,
    pilot: Annotated[
        Path | None, typer.Argument(help="A pilot report's folder, or its results.json.", metavar="[PILOT]")
    ] = None,
    out: MaybeOut = None,
    marker: o.OneMarker = None,
    stratum: o.Stratum = None,
    means: o.Means = None,
    sds: o.Sds = None,
    di: o.Di = None,
    driver: o.Driver = None,
    share: o.Share = None,
    chance: Chance = None,
    trials: Trials = None,
    seed: o.Seed = None,
    page: o.Page = None,
    workers: o.Workers = None,
    no_pdf: o.NoPdf = False,
) -> None:
    """Find the sample size that a blind fit needs."""
    _run("plan", out, no_pdf, **o.settings(context))


def render(
    results: Annotated[Path, typer.Argument(help="A stored results file, or its folder.", metavar="RESULTS")],
    out: MaybeOut = None,
    page: o.Page = None,
    no_pdf: o.NoPdf = False,
) -> None:
    """Rebuild a report from its stored results, without the data."""
    from mixreport.cli import terminal
    from mixreport.report.output import write_document
    from mixreport.results import load_results, stored_file

    document = load_results(results)
    if page not in (None, "a4", "letter"):
        raise InputError(f"--page takes a4 or letter, not {page!r}.")
    document.page = page or document.page
    written, messages = write_document(document, out or stored_file(results).parent, {}, [], not no_pdf)
    for message in messages:
        terminal.tell(f"Warning: {message}")
    terminal.show_written(written)


def init(data: Data, out: OutFile = None, sheet: o.Sheet = None) -> None:
    """Draft a study file for a data set."""
    from mixreport.read.draft import draft_study
    from mixreport.report.text import printable
    from mixreport.spec import Reading

    text = printable(draft_study(data, Reading(sheet=sheet), out.parent if out else Path()))
    if out is None:
        typer.echo(text, nl=False)
        return
    if out.exists():
        raise InputError(f"{str(out)!r} exists already. Choose another name with -o.")
    out.write_text(text, encoding="utf-8")
    typer.echo(f"Wrote {out}. Name the groups in it, then run: mixreport report --study {out} -o out")
