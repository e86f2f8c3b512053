"""The commands that check something and answer through their exit status."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from mixreport.cli import options as o
from mixreport.cli.options import flag
from mixreport.errors import SetupError

DataFlag = flag(Path, "The data, which a saved R object does not need: it holds its own.", "--data", metavar="FILE")


def validate(
    context: typer.Context,
    result: Annotated[
        Path, typer.Argument(help="A saved mixEM or Mclust object, or a table of estimates.", metavar="R_RESULT")
    ],
    values: Annotated[Path | None, typer.Argument(help="The same as --data.", metavar="[DATA]")] = None,
    data: DataFlag = None,
    study: o.Study = None,
    marker: o.OneMarker = None,
    stratum: o.Stratum = None,
    where: o.Where = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    missing: o.Missing = None,
) -> None:
    """Compare a colleague's R fit with ours, and explain a difference.

    Exits with 0 if they agree, 1 if they differ, and 2 for bad input.
    """
    from mixreport import api
    from mixreport.cli import terminal

    comparison = api.validate(result, data or values, **o.settings(context, "result", "values", "data"))
    terminal.show_comparison(comparison)
    raise typer.Exit(0 if comparison.agrees else 1)


def _check_r() -> list[tuple[str, bool | None, str]]:
    import numpy as np

    from mixreport.analysis.rcheck import cross_check
    from mixreport.fitting import fit
    from mixreport.rbridge.session import RFailed, RSession, RUnavailable

    parts = ["rpy2", "R", "mixtools"]
    with RSession() as session:
        try:
            session.ready()
        except (RUnavailable, RFailed) as error:
            broken = getattr(error, "part", "R")
            return [
                (part, False, str(error)) if part == broken else (part, None, f"not tried until {broken} works")
                for part in parts
            ]
        check = cross_check(session, fit(np.random.default_rng(1).normal(size=200) + 5 * (np.arange(200) % 2)), 1)
    lines: list[tuple[str, bool | None, str]] = [(part, True, session.versions[part]) for part in parts[:2]]
    cure = "" if check.status == "agree" else ' In R, run install.packages("mixtools").'
    return [*lines, ("mixtools", not cure, f"{session.versions['mixtools']}. On a trial fit: {check.detail}{cure}")]


def _check_pdf() -> list[tuple[str, bool | None, str]]:
    from mixreport.report.pdf import render_pdf
    from mixreport.report.text import SIGNS

    def boxes(text: str) -> str | None:
        return render_pdf(f"<p style='font-family: DejaVu Sans, sans-serif'>{text}</p>")[1]

    try:
        missing = boxes(f"DI 0.80 µ φ ≥ − {' '.join(SIGNS.values())}")
    except SetupError as error:
        return [("pango", False, str(error)), ("fonts", None, "not tried until pango works")]
    asian = "" if not boxes("漢字") else " Chinese, Japanese or Korean names would need fonts-noto-cjk."
    fonts = (
        "Install DejaVu Sans (Debian or Ubuntu: apt install fonts-dejavu-core)."
        if missing
        else f"Every sign that reports use was drawn.{asian}"
    )
    return [("pango", True, "A trial PDF was made."), ("fonts", not missing, fonts)]


def doctor() -> None:
    """Try R, rpy2, mixtools, pango and the fonts, and print the cure for each fault."""
    checks: tuple[Callable[[], list[tuple[str, bool | None, str]]], ...] = (_check_r, _check_pdf)
    lines = [line for check in checks for line in check()]
    for part, works, detail in lines:
        typer.echo(f"{ {True: 'ok', False: 'FAULT', None: 'skipped'}[works]:8}{part:10}{detail}")
    raise typer.Exit(0 if all(works for _, works, _ in lines) else 1)
