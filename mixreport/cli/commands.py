"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

from contextlib import nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from mixreport import __version__
from mixreport.cli.flags import WithSettings
from mixreport.errors import InputError

_out = partial(click.option, "--out", "--output", "-o", type=Path, metavar="DIR", help="The folder to write into.")
_no_pdf = click.option("--no-pdf", is_flag=True, help="Write everything but the PDF.")
_study = click.option("--study", type=Path, metavar="FILE", help="A TOML study file. Flags override it.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="mixreport %(version)s", help="Print the version.")
def app() -> None:
    """Could this biomarker tell two groups apart if the labels were unknown?"""


def _command(*settings: str) -> Any:
    return app.command(cls=WithSettings, settings=settings)


def _run(name: str, *arguments: Any, out: Path | None, no_pdf: bool, **settings: Any) -> None:
    from mixreport.processes import crew
    from mixreport.report.warm_up import warm_up

    with crew(1 if settings.get("workers") == "1" else None) as hands:
        for library in ("pandas", "numba") if settings.get("r_session") else ():  # meanwhile, R has the second core
            import_module(library)
        if out is not None:
            hands.prepare(warm_up, not no_pdf)  # early, to load while this process does
        from mixreport import api
        from mixreport.cli import terminal
        from mixreport.report.folder import Folder
        from mixreport.report.output import check_folder
        from mixreport.spec import study_settings

        if out is not None:
            kind = {"analyze": "report", "simulate": "simulation"}.get(name, name)
            in_file = study_settings(settings["study"]) if settings.get("study") else {}
            check_folder(Folder(out, kind, filter(None, arguments)), not no_pdf, in_file | settings)
        with terminal.working() as progress:
            outcome = getattr(api, name)(*arguments, progress=progress, **settings)
            progress("Writing", 0, 1)
            written = [] if out is None else outcome.save(out, pdf=not no_pdf)
    terminal.show(outcome, written)


@_command("Spec")
@click.argument("data", type=Path, required=False)
@_study
@_out(required=True)
@_no_pdf
def report(data: Path | None, **settings: Any) -> None:
    """Write a feasibility report on each marker.

    DATA is CSV, TSV, Excel, SPSS, Stata, SAS, R or Parquet.

    Example: mixreport report data.csv --group diagnosis --case malignant -o out
    """
    from mixreport.rbridge.session import RSession

    # R starts first, to load while Python does.
    with RSession() if settings.get("r_check", True) else nullcontext() as session:
        _run("analyze", data, r_session=session, **settings)


@_command("ApplySpec")
@click.argument("pilot", type=Path)
@click.argument("data", type=Path)
@_out(required=True)
@_no_pdf
def apply(pilot: Path, data: Path, **settings: Any) -> None:
    """Count and call the cases of a new cohort with a pilot.

    PILOT is the folder of a report with known groups, or its results.json.

    Example: mixreport apply out/pilot survey.csv --by village -o out/survey
    """
    _run("apply", pilot, data, **settings)


@_command("ScreenSpec")
@click.argument("data", type=Path)
@_out(required=True)
@_no_pdf
def screen(data: Path, **settings: Any) -> None:
    """Rank thousands of markers by their evidence of two groups."""
    _run("screen", data, **settings)


@_command("SimulationSpec")
@_out(required=True)
@_no_pdf
def simulate(**settings: Any) -> None:
    """Simulate the estimators' bias and spread."""
    _run("simulate", **settings)


@_command("PlanSpec")
@click.argument("pilot", type=Path, required=False)
@_out()
@_no_pdf
def plan(**settings: Any) -> None:
    """Find the sizes that a blind fit needs, or a pilot and a cohort.

    PILOT is a report's folder, or its results.json.
    """
    _run("plan", **settings)


@_command("PlanSpec.marker", "PlanSpec.stratum", "Spec.where", "Spec.sheet", "Spec.decimal", "Spec.missing")
@click.argument("result", type=Path, metavar="R_RESULT")
@click.argument("values", type=Path, required=False, metavar="[DATA]")
@click.option("--data", type=Path, metavar="FILE", help="The data. A saved R object holds its own.")
@_study
def validate(result: Path, values: Path | None, data: Path | None, **settings: Any) -> None:
    """Compare a colleague's R fit with ours, and explain a difference.

    R_RESULT is a saved mixEM or Mclust object, or a table of estimates. Exits with 0 if they agree, 1 if they
    differ, and 2 for bad input.
    """
    from mixreport import api
    from mixreport.cli import terminal

    comparison = api.validate(result, data or values, **settings)
    terminal.show_comparison(comparison)
    raise SystemExit(0 if comparison.agrees else 1)


@_command("Spec.page", "Spec.export_figures", "Spec.figure_width")
@click.argument("results", type=Path)
@_out()
@_no_pdf
def render(results: Path, out: Path | None, no_pdf: bool, **settings: Any) -> None:
    """Rebuild a report from its stored results, without the data."""
    from mixreport.cli import terminal
    from mixreport.report.output import write_document
    from mixreport.results.store import load_results, stored_file
    from mixreport.spec import Request, validated

    asked, document = validated(Request, settings).model_dump(include=set(settings)), load_results(results)
    document = document.model_copy(
        update={"page": asked.pop("page", document.page), "settings": document.settings | asked}
    )
    source = stored_file(results)
    written, messages = write_document(document, out or source.parent, {}, [], not no_pdf, source)
    for message in messages:
        terminal.tell(f"Warning: {message}")
    terminal.show_written(written)


@_command("Spec.sheet", "Spec.header")
@click.argument("data", type=Path)
@_out(metavar="FILE", help="The file to write. Default: print the draft.")
def init(data: Path, out: Path | None, **settings: Any) -> None:
    """Draft a study file for a data set."""
    from mixreport.read.draft import draft_study
    from mixreport.report.text import printable
    from mixreport.spec import Reading, validated

    text = printable(draft_study(data, validated(Reading, settings), out.parent if out else Path()))
    if out is None:
        click.echo(text, nl=False)
        return
    if out.exists():
        raise InputError(f"{str(out)!r} exists already. Choose another name with -o.")
    out.write_text(text, encoding="utf-8")
    click.echo(f"Wrote {out}. Name the groups in it, then run: mixreport report --study {out} -o out")


@_command()
def doctor() -> None:
    """Try R, pango and the fonts, and name the cure for each fault."""
    from mixreport.cli.doctor import check_pdf, check_r

    lines = check_r() + check_pdf()
    for part, works, detail in lines:
        click.echo(f"{ {True: 'ok', False: 'FAULT', None: 'skipped'}[works]:8}{part:10}{detail}")
    raise SystemExit(0 if all(works for _, works, _ in lines) else 1)
