"""Taking from a stored report what a new cohort needs."""

import fnmatch
from typing import Any

from mixreport.errors import InputError, suggest
from mixreport.findings import Finding
from mixreport.read.tables.table import fold
from mixreport.results.documents import POOLED, Report, Results
from mixreport.results.pilot import Pilot
from mixreport.scores import Score, stored_score


def as_pilot_report(results: Results) -> Report:
    if not isinstance(results, Report) or not results.labelled:
        raise InputError("The pilot must be the results.json of a report with known groups: both cases and controls.")
    return results


def require_curves(report: Report) -> None:
    if report.pilots is None:
        raise InputError(
            "This pilot was stored without the curves that a new cohort needs. Run `mixreport report` again on the "
            "pilot's data, and use the new results.json."
        )


def pilot_settings(report: Report, settings: dict[str, Any]) -> dict[str, Any]:
    """A cohort with several visits is read by the pilot's rule for them, unless another is given."""
    inherit = settings.get("id") and not settings.get("visit")
    return settings | ({"visit": report.settings.get("visit")} if inherit else {})


def chosen_scores(report: Report, names: tuple[str, ...]) -> list[Score]:
    """The report's scores of these names or patterns, or else all that have a pilot."""
    require_curves(report)
    about = {each.about.marker: each.about for each in report.assessments}
    wanted = [] if names else [each.marker for each in report.pilots or ()]
    for name in names:
        fitting = [each for each in about if fold(name) in (fold(each), fold(about[each].label))]
        fitting = fitting or [each for each in about if fnmatch.fnmatchcase(fold(each), fold(name).replace("[", "[[]"))]
        if not fitting:
            raise InputError(f"The pilot has no marker {name!r}. {suggest(name, about)}")
        wanted += fitting
    if not wanted:
        raise InputError(f"The pilot could assess no marker. {report.assessments[0].reason.message}")
    return [stored_score(about[name].score) for name in dict.fromkeys(wanted)]


def without_pilot(report: Report, marker: str) -> Finding | None:
    """Why a marker has no pilot in any stratum, if that is so."""
    if any(each.marker == marker for each in report.pilots or ()):
        return None
    return Finding("not_in_pilot")


def _parts(stratum: str) -> dict[str, str]:
    return {column: level for column, _, level in (part.partition("=") for part in fold(stratum).split(", "))}


def pilot_for(pilots: list[Pilot], stratum: str) -> Pilot | None:
    """Of one score's pilots, that of the stratum which holds this one; else, if it was by other columns, everyone's."""
    wanted, own = _parts(stratum), [each for each in pilots if each.stratum != POOLED]
    if own and _parts(own[0].stratum).keys() <= wanted.keys():
        return next((each for each in own if _parts(each.stratum).items() <= wanted.items()), None)
    return next((each for each in pilots if each.stratum == POOLED), None)
