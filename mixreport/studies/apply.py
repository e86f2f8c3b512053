"""Carrying a pilot to a new cohort: how many are cases, and who?"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd

from mixreport import limits
from mixreport.assess import cohort
from mixreport.assess.cohort import Counted
from mixreport.assess.tally import CALLS, calls_at
from mixreport.core import Workers
from mixreport.errors import InputError, listing
from mixreport.findings import Finding
from mixreport.rbridge.replay import replay
from mixreport.read.observations.reader import Observations
from mixreport.results.csv import as_csv
from mixreport.results.documents import POOLED, Application, Report
from mixreport.results.pilot import Pilot
from mixreport.scores import Visit, stored_score
from mixreport.scores.subjects import Roster, take_roster
from mixreport.spec import ApplySpec
from mixreport.studies import exports
from mixreport.studies.pilots import needed_by, pilot_for
from mixreport.studies.provenance import Progress, heading, intake


def _subject_table(observations: Observations, counted: dict[str, list[Counted]], certainty: float) -> pd.DataFrame:
    """With strata, each subject is called at their own stratum's share."""
    ids, parts = observations.cohort.id_column, []
    for marker, rows in counted.items():
        for each in rows[1:] or rows:
            if (probabilities := each.tallied.probabilities) is not None:
                columns = {"marker": marker, "stratum": each.tallied.fields["stratum"]}
                columns |= {"row": observations.inputs.data.positions[each.rows]} | (
                    {"id": ids.ids[each.rows]} if ids else {}
                )
                calls = pd.array(CALLS, dtype="str").take(calls_at(probabilities, certainty))
                parts.append(pd.DataFrame(columns | {"probability": probabilities, "call": calls}))
    names = ["marker", "stratum", "row", *["id"] * bool(ids), "probability", "call"]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=names)


def _count_with(
    pilots: list[Pilot], observations: Observations, roster: Roster, spoilt: dict[str, Finding], spec: ApplySpec
) -> list[Counted]:
    """One score's counts: everyone's, and then each stratum's."""
    rows, within = [], None if observations.strata_by_unit else roster.pooled
    for name, subjects in roster.with_pooled.items():
        if (pilot := pilot_for(pilots, name, spec.columns)) is None:
            rows.append(cohort.uncounted(subjects, None, Finding("no_pilot_stratum" if pilots else "not_in_pilot")))
        elif stops := [spoilt[each] for each in needed_by([pilot]).markers if each in spoilt]:
            rows.append(cohort.uncounted(subjects, pilot, stops[0]))
        else:
            rows.append(cohort.count(pilot, observations, replace(subjects, within=within), spec.certainty))
    strata = cohort.judged_together(rows[1:], spec.certainty)
    whole = cohort.overall(rows[0], strata)
    return [whole if within else cohort.refused(whole, "not_assessable", Finding("units_differ")), *strata]


def _lacking(pilots: list[Pilot], observations: Observations) -> list[str]:
    needed = needed_by(pilots)
    return [name for name in needed.markers if name not in observations.markers] + [
        name for name in needed.covariates if name not in observations.adjusters
    ]


def _notes(report: Report, absent: list[str], used: list[Pilot], spec: ApplySpec) -> list[Finding]:
    notes = [Finding.of("markers_absent", markers=absent)] * bool(absent)
    if (by := report.settings.get("by")) and all(each.stratum == POOLED for each in used):
        notes.append(Finding.of("pilot_pooled", by=by))
    if spec.id and (spec.visit == "mean") != (report.settings.get("visit") == "mean"):
        notes.append(Finding("other_visit_rule"))
    return notes


def run_apply(
    report: Report, pilots: dict[str, list[Pilot]], observations: Observations, spec: ApplySpec, progress: Progress
) -> tuple[Application, dict[str, bytes], list[str], Callable[[], pd.DataFrame]]:
    """The document, the exports that were asked for, notices for the user alone, and a maker of the subjects' table."""
    roster, lacking = (
        take_roster(observations.cohort, spec),
        {name: _lacking(own, observations) for name, own in pilots.items()},
    )
    pilots, absent = (
        {name: own for name, own in pilots.items() if not lacking[name]},
        sorted(set().union(*lacking.values())),
    )
    if not pilots or (absent and spec.markers):
        raise InputError(
            f"The data lack {listing(absent)}, which the pilot needs. If named otherwise, add --column NAME=COL."
        )
    if (count := len(pilots) * len(roster.strata)) > limits.TALLIES:
        raise InputError(
            f"That makes {count:,} shares, over the limit of {limits.TALLIES:,}. Name some with --markers."
        )
    unreadable = observations.unreadable(roster.used)
    notices = [each.message for each in unreadable.values()]
    if notices and spec.markers:
        raise InputError(notices[0])
    spoilt = {name: Finding.of("unreadable", place=each.place) for name, each in unreadable.items()}
    counted: dict[str, list[Counted]] = {}
    progress("Counting", 0, len(pilots))
    jobs = [(own, observations, roster, spoilt, spec) for own in pilots.values()]
    for name, rows in zip(pilots, Workers(spec.workers).map(_count_with, jobs), strict=True):
        counted[name] = rows
        progress("Counting", len(counted), len(pilots))
    about = {
        each.about.marker: each.about.model_dump(include={"marker", "label", "unit"}) for each in report.assessments
    }
    tallies = cohort.with_doubts([each for name, rows in counted.items() for each in cohort.stored(rows, about[name])])
    subjects, files, exported = partial(_subject_table, observations, counted, spec.certainty), {}, None
    if spec.export_subjects:
        files["cohort-subjects.csv"] = as_csv(subjects())
    if spec.export_data:
        strata = roster.with_pooled
        values = {
            name: {key: Visit(marker=name).of(observations, each) for key, each in strata.items()}
            for name in observations.markers
        }
        # The table has a row per subject, so a series goes in as its score.
        for name, rows in counted.items():
            for each, (key, members) in zip(rows, strata.items(), strict=True):
                if each.pilot and each.tallied.status == "ok" and (score := stored_score(each.pilot.score)).over_time:
                    values.setdefault(name, {})[key] = score.of(observations, replace(members, within=roster.pooled))
        files["cohort-data.csv"], exported = exports.analysed_table(observations, strata, values)
    read, keys = (
        intake(observations, roster),
        {
            (each.marker, each.pilot): each.count is not None
            for each in sorted(tallies, key=lambda each: each.count is not None)
        },
    )
    used = [each for own in pilots.values() for each in own if (each.marker, each.stratum) in keys]
    checked = [stored_score(each.score) for each in used if keys[each.marker, each.stratum]]
    assert report.intake.groups is not None
    head = heading(spec, "Cases in a new cohort", observations.cohort)
    head["synthetic"] = spec.synthetic or report.synthetic
    application = Application(
        **head,
        inputs=observations.inputs.files,
        exports=list(files),
        pilot_title=report.title,
        names=(report.settings.get("control_name"), report.settings.get("case_name")),
        pilot_where=report.settings.get("where", []),
        groups=report.intake.groups.model_copy(update={"case_rows": None, "control_rows": None}),
        pilots=used,
        intake=read.model_copy(update={"notes": read.notes + _notes(report, absent, used, spec)}),
        tallies=tallies,
        replay=replay(observations, roster.with_pooled, [], checked, exported),
    )
    return application, files, observations.notices + notices, subjects
