"""Taking from a stored report what a new cohort needs."""

import fnmatch
from collections.abc import Iterable, Mapping

from mixreport.errors import InputError, suggest
from mixreport.read.observations.reader import Needed
from mixreport.read.tables.table import Table, fold
from mixreport.results.documents import POOLED, Report, Results
from mixreport.results.pilot import Pilot
from mixreport.scores import stored_score
from mixreport.spec import ApplySpec, validated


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


def with_pilots_visits(spec: ApplySpec, report: Report, table: Table) -> ApplySpec:
    """Visits are read by the pilot's rules, and for a trajectory by its columns, unless others are given."""
    stored, given = report.settings, spec.model_dump(exclude_unset=True)
    taken = {key: stored[key] for key in ("id", "time") if stored.get("trajectory") and table.has(stored[key])}
    taken = taken if "id" in taken | given else {}
    for keys, needs in ((("visit",), "id"), (("until", "visit_times"), "time")):
        taken |= {key: stored[key] for key in keys if key in stored and needs in taken | given}
    return validated(ApplySpec, taken | given)


def chosen_pilots(report: Report, names: tuple[str, ...]) -> dict[str, list[Pilot]]:
    """The pilots of the report's scores with these names or patterns, or else of all."""
    require_curves(report)
    about = {each.about.marker: each.about for each in report.assessments}
    wanted = [] if names else [each.marker for each in report.pilots or ()]
    for name in names:
        fitting = [each for each in about if fold(name) in (fold(each), fold(about[each].label))]
        fitting = fitting or [each for each in about if fnmatch.fnmatchcase(fold(each), fold(name).replace("[", "[[]"))]
        if not fitting:
            raise InputError(f"The pilot has no marker {name!r}. {suggest(name, about)}")
        wanted += fitting
    if not any(each.marker in wanted for each in report.pilots or ()):
        reason = next(each.reason for each in report.assessments if not wanted or each.about.marker in wanted)
        raise InputError(f"The pilot could assess {'none of these' if names else 'no marker'}. {reason.message}")
    return {name: [each for each in report.pilots or () if each.marker == name] for name in wanted}


def needed_by(pilots: Iterable[Pilot]) -> Needed:
    scores = [stored_score(each.score) for each in pilots]
    markers = list(dict.fromkeys(name for score in scores for name in score.markers))
    return Needed(markers, {each.name: each.levels is not None for score in scores for each in score.covariates})


def _parts(stratum: str) -> dict[str, str]:
    return {column: level for column, _, level in (part.partition("=") for part in fold(stratum).split(", "))}


def pilot_for(pilots: list[Pilot], stratum: str, renamed: Mapping[str, str]) -> Pilot | None:
    """Of one score's pilots, that of the stratum which holds this one; else, if it was by other columns, everyone's."""
    wanted, own = _parts(stratum), [each for each in pilots if each.stratum != POOLED]
    wanted |= {fold(name): wanted[fold(column)] for name, column in renamed.items() if fold(column) in wanted}
    if own and _parts(own[0].stratum).keys() <= wanted.keys():
        return next((each for each in own if _parts(each.stratum).items() <= wanted.items()), None)
    return next((each for each in pilots if each.stratum == POOLED), None)
