"""What the commands print. Results go to stdout; progress, warnings and errors go to stderr."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from mixreport.errors import MixreportWarning
from mixreport.report import brief, counting, text
from mixreport.report.headline import di_bound, headline, ranked
from mixreport.report.wording import sentence, sentences
from mixreport.results.assessment import Assessment, Labelled
from mixreport.results.documents import POOLED, Application, Intake, Plan, Report, Screen, Simulation

_MOST_ROWS = 15
_NEEDS_EXPORT = "validate.R cannot read this data file itself. To use it, add --export-data."
_TO_CHECK = {"zeros_block_logs", "missing_code", "zeros_apart", "stray_values", "taken_as_limit"}


def _encodable(line: str, stream: Any) -> str:
    encoding = stream.encoding or "utf-8"
    return text.layable(line).encode(encoding, "replace").decode(encoding)


def say(line: str = "") -> None:
    print(_encodable(line, sys.stdout))


def tell(line: str) -> None:
    print(_encodable(line, sys.stderr), file=sys.stderr)


@contextmanager
def working() -> Iterator[Callable[[str, int, int], None]]:
    """A progress bar if stderr is a terminal, and then the warnings raised meanwhile as plain lines."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bar = Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty(), redirect_stdout=False
    )
    with warnings.catch_warnings(record=True) as caught, bar:
        warnings.simplefilter("always", MixreportWarning)
        task = bar.add_task("Starting", total=None)
        yield lambda what, done, total: bar.update(task, description=what, completed=done, total=total + 1e-9)
    for message in dict.fromkeys(str(each.message) for each in caught):
        tell(f"Warning: {message}")


def _table(header: list[str], rows: Iterable[Iterable[Any]]) -> None:
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(title, overflow="fold")
    for row in rows:
        table.add_row(*(Text(_encodable(text.BLANK if cell is None else str(cell), sys.stdout)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 160).print(table)


def _show_intake(intake: Intake, taken: str, notices: list[str]) -> None:
    say(f"Read {text.counted(intake.rows, 'row')}. Markers taken: {taken}.")
    if unused := [f"{name} ({sentence(reason)})" for name, reason in intake.unused_columns.items()]:
        say(f"Columns left out: {', '.join(unused[:60])}{' and more' if len(unused) > 60 else ''}.")
    for reason, count in intake.left_out:
        say(f"Left out: {text.counted(count, 'row')} that {sentence(reason)}.")
    for line in [*map(sentence, intake.notes), *notices]:
        say(line)


def _figures(each: Assessment, labelled: bool) -> list[str | None]:
    if isinstance(each, Labelled):
        return [text.fixed(each.separation.di.value), each.separation.band, text.percent(each.recovery.value)]
    return [None] * 3 if labelled else [text.fixed(di_bound(each))]


def _show_report(report: Report, notices: list[str]) -> None:
    _show_intake(report.intake, ", ".join(dict.fromkeys(each.about.marker for each in report.assessments)), notices)
    best, labelled = ranked(report.assessments), report.labelled
    for each in best:
        if each.verdict == "not_assessable":
            say(f"Not assessed: {text.heading(each)}. {sentence(each.reason)}")
        for caution in each.cautions:
            if caution.code in _TO_CHECK and caution != each.reason:
                say(f"Check {text.heading(each)}: {sentence(caution)}")
    say()
    header = ["Marker", *(["DI", "Band", "Recovery"] if labelled else ["DI at least"]), "Verdict", "R check"]
    rows = [[text.heading(each), *_figures(each, labelled), each.verdict, each.r_check.status] for each in best]
    _table(header, rows[:_MOST_ROWS])
    if len(best) > _MOST_ROWS:
        say(f"and {len(best) - _MOST_ROWS} more in summary.csv")
    head = headline(report)
    say(f"\n{head.question} {head.finds}\n{head.r_check}")
    advice = brief.of(report)
    say(f"\n{advice.recommendation} {advice.uses}")
    for topic, fact in advice.facts:
        say(f"{topic}: {fact}")
    if report.intake.groups is None:
        say("No group was given, so the data were analysed as unlabelled.")
    if report.replay.md5 is None:
        say(_NEEDS_EXPORT)


def _show_application(application: Application, notices: list[str]) -> None:
    _show_intake(application.intake, ", ".join(dict.fromkeys(each.marker for each in application.tallies)), notices)
    best, rows = counting.ranked_tallies(application), []
    for each in best[:_MOST_ROWS]:
        whole = each.stratum == POOLED
        for finding in [each.reason] * (
            each.status == "mismatch" or (whole and not each.count)
        ) + each.cautions * whole:
            say(f"{text.short(each.label)}{'' if whole else f' ({text.short(each.stratum)})'}: {sentence(finding)}")
        share = each.count and text.share_with_limits(each.count.share)
        rows.append([text.short(each.label), text.short(each.stratum), f"{each.n:,}", share, each.status])
    say()
    _table(["Marker", "Stratum", "n", "Cases (95% interval)", "Status"], rows)
    if len(best) > _MOST_ROWS:
        say(f"and {len(best) - _MOST_ROWS} more in prevalence.csv")
    say(f"\n{counting.answer(application).share}")
    if application.replay.md5 is None:
        say(_NEEDS_EXPORT)


def _show_screen(screen: Screen, notices: list[str]) -> None:
    table: Any = screen.table
    taken = f"{len(table['marker']):,}, of which {table['status'].count('converged'):,} could be ranked"
    _show_intake(screen.intake, taken, notices)
    best = zip(*(table[name][:10] for name in ("rank", "marker", "score", "fdr", "status")), strict=True)
    rows = ([rank, name, text.fixed(score), text.p_value(fdr), status] for rank, name, score, fdr, status in best)
    _table(["Rank", "Marker", "Score", "FDR", "Status"], rows)


def _show_simulation(simulation: Simulation) -> None:
    rows: dict[tuple[str, int, str, int], list[str]] = {}
    for cell in simulation.cells:
        pair = (cell.relative_bias, cell.relative_mcsd)
        rows.setdefault((cell.case, cell.n, cell.method, cell.failures), []).append(
            f"{text.fixed(pair[0], 3)} ({text.fixed(pair[1], 3)})"
        )
    say("Relative bias (relative MCSD), blank where the true value is zero:")
    names = [cell.parameter for cell in simulation.cells[:5]]
    _table(["Case", "n", "Method", "Failed", *names], [[*key, *cells] for key, cells in rows.items()][-_MOST_ROWS:])
    if len(rows) > _MOST_ROWS:
        say(f"and {len(rows) - _MOST_ROWS} more in bias.csv")


def _show_plan(plan: Plan) -> None:
    rows = (
        [point.size, text.percent(point.value), "#" * round(30 * point.value)]
        for curve in plan.curves[:1]
        for point in curve.points
    )
    _table(["Subjects", "Chance", ""], rows)
    for line in ["", sentences(plan.statement), *map(sentence, plan.cautions), counting.sizes_needed(plan.precision)]:
        say(line)


def show(outcome: Any, written: list[Path]) -> None:
    results = outcome.results
    if isinstance(results, Report):
        _show_report(results, outcome.notices)
    elif isinstance(results, Application):
        _show_application(results, outcome.notices)
    elif isinstance(results, Screen):
        _show_screen(results, outcome.notices)
    elif isinstance(results, Simulation):
        _show_simulation(results)
    else:
        _show_plan(results)
    show_written(written)


def show_written(written: list[Path]) -> None:
    if written:
        names = ", ".join(path.name for path in written[:10])
        say(f"Wrote into {written[0].parent}: {names}{' and more' if len(written) > 10 else ''}")


def show_comparison(comparison: Any) -> None:
    say(sentence(comparison.compared_on))
    rows = ([name, *(text.significant(number, 6) for _, number in row)] for name, row in comparison.table.items())
    _table(["", "mixreport", "R", "Difference", "Tolerance"], rows)
    say(f"\n{'AGREE' if comparison.agrees else 'DIFFER'} ({comparison.cause}): {sentences(comparison.findings)}")
