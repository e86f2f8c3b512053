"""Carrying a pilot to a new cohort: how many are cases, and who?"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mixreport import limits
from mixreport.assess.mending import mended
from mixreport.assess.pictures import cohort_picture
from mixreport.assess.tally import CALLS, Tallied, added_up, calls_at, codes_in, tally
from mixreport.core import Array, Sample, Workers
from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.inference.survey import Draw
from mixreport.rbridge.replay import replay
from mixreport.read.observations.reader import Observations
from mixreport.results.csv import as_csv
from mixreport.results.documents import POOLED, Application, Report
from mixreport.results.pilot import Pilot, Tally
from mixreport.scores import Score
from mixreport.scores.subjects import Roster, Subjects, take_roster
from mixreport.spec import ApplySpec
from mixreport.studies import exports
from mixreport.studies.pilots import pilot_for, without_pilot
from mixreport.studies.provenance import Progress, heading, intake
from mixreport.thresholds import MISFIT_P, MISFIT_SHARE

_MOST_PICTURED = 3  # of a marker's strata that do not fit


@dataclass(frozen=True, eq=False)
class _Counted:
    """`rows` stand for the subjects who have a value."""

    tallied: Tallied
    pilot: Pilot | None
    rows: Array
    sample: Sample
    draw: Draw | None


def _count(
    score: Score,
    pilot: Pilot | None,
    observations: Observations,
    subjects: Subjects,
    spec: ApplySpec,
    stop: Finding | None,
    trusted: bool,
) -> _Counted:
    everyone, design = score.of(observations, subjects).tidied(), observations.cohort.design
    codes = [] if trusted or pilot is None else codes_in(everyone[~np.isnan(everyone.values)], pilot.curve, score.name)
    everyone = mended(everyone, codes, "leave out")
    present = np.flatnonzero(~np.isnan(everyone.values))
    rows, sample = subjects.rows[present], everyone[present].tidied()
    draw = Draw(design.weights[rows], design.clusters[rows], design.strata) if design else None
    stop = stop or next((end.finding for end in codes if end.action == "stop"), None)
    if pilot is None or stop:
        tallied = Tallied({}).refused("not_assessable", stop or Finding("no_pilot_stratum"))
    else:
        tallied = tally(pilot, sample, draw, spec.certainty)
    strays = [end.finding for end in codes if end.action == "leave out"]
    known = {
        "stratum": subjects.stratum.name,
        "pilot": pilot and pilot.stratum,
        "n": len(sample),
        "missing": len(everyone) - len(sample),
        "censored": sample.censored,
        "strays": [value for each in strays for value in each.values["values"]],
        "cautions": strays + tallied.fields.get("cautions", []),
    }
    return _Counted(tallied._replace(fields=tallied.fields | known), pilot, rows, sample, draw)


def _refused(counted: _Counted, status: str, reason: Finding) -> _Counted:
    return _Counted(counted.tallied.refused(status, reason), counted.pilot, counted.rows, counted.sample, counted.draw)


def _judged_together(strata: list[_Counted], spec: ApplySpec) -> list[_Counted]:
    """A small stratum passes its own test for want of subjects, so those that share a pilot must also fit as one."""
    passed: dict[str, list[_Counted]] = {}
    for each in strata:
        if each.tallied.status == "ok" and each.pilot:
            passed.setdefault(each.pilot.stratum, []).append(each)
    reasons = {}
    for name, peers in passed.items():
        if len(peers) > 1 and (pilot := peers[0].pilot):
            once = np.flatnonzero(~pd.Index(np.concatenate([each.rows for each in peers])).duplicated())
            draw = Draw.joined([each.draw for each in peers if each.draw])[once] if peers[0].draw else None
            together = tally(pilot, Sample.joined([each.sample for each in peers])[once], draw, spec.certainty)
            reasons[name] = together.fields["reason"] if together.status == "mismatch" else None
    return [
        _refused(each, "mismatch", reason)
        if each.tallied.status == "ok" and (reason := reasons.get(each.tallied.fields["pilot"]))
        else each
        for each in strata
    ]


def _overall(pooled: _Counted, strata: list[_Counted]) -> _Counted:
    """Everyone together, as far as the strata allow it."""
    own_pilots = any(each.tallied.fields["pilot"] != POOLED for each in strata)
    lacking = [each for each in strata if each.tallied.status != "ok" and len(each.rows)]
    if own_pilots and not lacking and sum(len(each.rows) for each in strata) == len(pooled.rows) > 0:
        held = [each for each in strata if len(each.rows)]
        whole = added_up([each.tallied for each in held], [each.draw for each in held])
        fields: dict[str, Any] = (
            pooled.tallied.fields | whole.fields | {"pilot": None, "cautions": [], "fit_p_value": None, "misfit": None}
        )
        return _Counted(Tallied(fields), None, pooled.rows, pooled.sample, pooled.draw)
    if pooled.tallied.status != "ok":
        return pooled
    # Strata can differ from the pilot in ways that cancel, so a close fit of everyone stands. One narrow failure among
    # many strata is chance.
    close, level, unfit = (
        pooled.tallied.fields["misfit"] < MISFIT_SHARE and not own_pilots,
        MISFIT_P / max(len(strata), 1),
        [],
    )
    for each in lacking:
        fit, fields = each.tallied.fit, each.tallied.fields
        unfit += [fields["stratum"]] * (clear := fit is not None and fit.at(level))
        if (clear and not close) or fields["reason"].code in ("other_units", "missing_code", "zeros_apart"):
            return _refused(pooled, fields["status"], Finding.of("stratum_spoils", stratum=fields["stratum"]))
    pooled.tallied.fields["cautions"] += [Finding.of("strata_unfit", strata=unfit)] * bool(unfit)
    return pooled


def _stored(counted: list[_Counted], named: dict[str, Any]) -> list[Tally]:
    tallies, pictured = [], 0
    for each in counted:
        fields, spread, own = each.tallied.fields, each.tallied.spread, each.tallied.status == "mismatch"
        wanted = fields["stratum"] == POOLED or (
            (own or counted[0].pilot is None) and (pictured := pictured + 1) <= _MOST_PICTURED
        )
        if wanted and each.pilot is not None and spread is not None:
            share = fields["count"].share.value if fields["count"] else 0.5
            fields = fields | {"picture": cohort_picture(each.pilot.curve, spread, share)}
        tallies.append(Tally(**named, **fields))
    return tallies


def _with_doubts(tallies: list[Tally]) -> list[Tally]:
    """Markers witness for each other: a shift that one's own test misses shows as a share unlike the rest."""
    overall = [each for each in tallies if each.stratum == POOLED and each.status in ("ok", "mismatch")]
    ends = np.array(
        [[each.count.share.low, each.count.share.value, each.count.share.high] for each in overall if each.count], float
    ).reshape(-1, 3)
    doubts = []
    if len(ends) > 1 and ends[:, 0].max() > ends[:, 2].min():
        doubts.append(Finding.of("markers_disagree", least=ends[:, 1].min(), most=ends[:, 1].max()))
    elif len(overall) > 2 * len(ends):
        doubts.append(Finding.of("most_mismatch", unfit=len(overall) - len(ends), tested=len(overall)))
    return [each.model_copy(update={"cautions": doubts + each.cautions}) if each.count else each for each in tallies]


def _subject_table(observations: Observations, counted: dict[str, list[_Counted]], certainty: float) -> pd.DataFrame:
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


def _strata(roster: Roster) -> list[Subjects]:
    return [each for each in roster.strata.values() if each is not roster.pooled]


def run_apply(
    report: Report, scores: list[Score], observations: Observations, spec: ApplySpec, progress: Progress
) -> tuple[Application, dict[str, bytes], list[str], Callable[[], pd.DataFrame]]:
    """The document, the exports that were asked for, notices for the user alone, and a maker of the subjects' table."""
    roster, pilots = take_roster(observations.cohort, spec), report.pilots or []
    absent = [score.name for score in scores if not set(score.markers) <= set(observations.markers)]
    scores = [score for score in scores if score.name not in absent]
    if (count := len(scores) * len(roster.strata)) > limits.TALLIES:
        raise InputError(
            f"That makes {count:,} shares, over the limit of {limits.TALLIES:,}. Name some with --markers."
        )
    unreadable = observations.unreadable(roster.used)
    notices = [each.message for each in unreadable.values()]
    if notices and spec.markers:
        raise InputError(notices[0])

    def count_with(score: Score) -> list[_Counted]:
        spoilt = (
            Finding.of("unreadable", place=unreadable[name].place) for name in score.markers if name in unreadable
        )
        stop, own = (
            next(spoilt, without_pilot(report, score.name)),
            [each for each in pilots if each.marker == score.name],
        )
        trusted = any(observations.markers[name].name in observations.as_measured for name in score.markers)
        pooled, *strata = (
            _count(score, pilot_for(own, each.stratum.name), observations, each, spec, stop, trusted)
            for each in (roster.pooled, *_strata(roster))
        )
        strata = _judged_together(strata, spec)
        pooled = _overall(pooled, strata)
        if observations.strata_by_unit:
            pooled = _refused(pooled, "not_assessable", Finding("units_differ"))
        return [pooled, *strata]

    counted: dict[str, list[_Counted]] = {}
    progress("Counting", 0, len(scores))
    for score, rows in zip(scores, Workers(spec.workers).map(count_with, [(each,) for each in scores]), strict=True):
        counted[score.name] = rows
        progress("Counting", len(counted), len(scores))
    named = {
        each.about.marker: {key: getattr(each.about, key) for key in ("marker", "label", "unit")}
        for each in report.assessments
    }
    tallies = _with_doubts([each for name, rows in counted.items() for each in _stored(rows, named[name])])
    subjects, files, exported = partial(_subject_table, observations, counted, spec.certainty), {}, None
    if spec.export_subjects:
        files["cohort-subjects.csv"] = as_csv(subjects())
    if spec.export_data:
        files["cohort-data.csv"] = as_csv(exports.cohort_table(observations, roster, scores))
        exported = hashlib.md5(files["cohort-data.csv"], usedforsecurity=False).hexdigest()
    read, used = intake(observations, roster), {(each.marker, each.pilot) for each in tallies}
    notes = [Finding.of("markers_absent", markers=absent)] * bool(absent)
    if (by := report.settings.get("by")) and all(each.pilot == POOLED for each in tallies):
        notes.append(Finding.of("pilot_pooled", by=by))
    if spec.id and (spec.visit == "mean") != (report.settings.get("visit") == "mean"):
        notes.append(Finding("other_visit_rule"))
    assert report.intake.groups is not None
    head = heading(spec, "Cases in a new cohort", observations.cohort)
    head["synthetic"] = spec.synthetic or report.synthetic
    application = Application(
        **head,
        inputs=observations.inputs.files,
        exports=list(files),
        pilot_title=report.title,
        groups=report.intake.groups.model_copy(update={"case_rows": None, "control_rows": None}),
        pilots=[each for each in pilots if (each.marker, each.stratum) in used],
        intake=read.model_copy(update={"notes": read.notes + notes}),
        tallies=tallies,
        replay=replay(
            observations, roster.with_pooled, scores, {each.marker for each in tallies if each.count}, exported
        ),
    )
    return application, files, observations.notices + notices, subjects
