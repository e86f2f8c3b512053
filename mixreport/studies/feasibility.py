"""A whole study's feasibility report."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mixreport.assess import covariates, verdict
from mixreport.assess.course import as_latent, course_of
from mixreport.assess.marker import Assessed, assess
from mixreport.assess.pilot import as_pilot, readable
from mixreport.assess.scored import apply_score
from mixreport.core import Workers
from mixreport.errors import InputError
from mixreport.estimators.compiling import compile_usual
from mixreport.findings import Finding
from mixreport.inference.disparity import change
from mixreport.rbridge.replay import replay
from mixreport.rbridge.session import RSession
from mixreport.read.observations.reader import Observations
from mixreport.read.observations.roles import numbers_people
from mixreport.read.tables.table import fold
from mixreport.results.assessment import Assessment, Labelled
from mixreport.results.csv import as_csv
from mixreport.results.documents import POOLED, Change, Report, Rule
from mixreport.scores import KINDS, Score, Trajectory
from mixreport.scores.subjects import Roster, Subjects, take_roster
from mixreport.spec import Spec
from mixreport.studies import checks, exports
from mixreport.studies.provenance import Progress, heading, intake

_FEW_JOBS = 2  # so few cannot keep the cores busy, unless each spreads its own work as well


def run_report(
    observations: Observations, spec: Spec, session: RSession | None, progress: Progress
) -> tuple[Report, dict[str, bytes], list[str]]:
    """The report, the exports that were asked for, and notices for the user alone."""
    cohort, roster = observations.cohort, take_roster(observations.cohort, spec)
    unreadable = observations.unreadable(roster.used)
    notices = [each.message for each in unreadable.values()]
    if notices and spec.markers:
        raise InputError(notices[0])
    scores = [score for kind in KINDS for score in kind.asked_for(observations, spec)]
    if twice := [
        name
        for name, count in Counter(fold(score.name) for score in scores).items()
        if count > 1 and (spec.combine or spec.adjust or spec.trajectory)
    ]:
        raise InputError(
            f"Two rows would be called {twice[0]!r}. Rename the column, or the set: --combine 'NAME=auto'."
        )
    doubted = set(observations.markers if spec.markers else ()) - observations.as_measured
    ids = {name for name in doubted if numbers_people(observations.markers[name].values[cohort.firsts])}
    others = {
        name: list(map(subjects.covariate, observations.covariates)) for name, subjects in roster.with_pooled.items()
    }
    # Without known cases, strata share their components; with them, a new cohort may need all strata as one pilot.
    poolable = POOLED not in roster.strata and not observations.strata_by_unit
    shared = poolable and not cohort.labelled and not spec.separate_strata
    assessed_in = {POOLED: roster.pooled} if shared else roster.strata

    def assess_one(score: Score, subjects: Subjects) -> Assessed:
        parts = roster.strata.values() if shared and not score.over_time else ()
        scored = apply_score(score, observations, subjects, others[subjects.stratum.name], spec, parts)
        used = scored.score.markers
        spoilt = [Finding.of("unreadable", place=unreadable[name].place) for name in used if name in unreadable]
        spoilt += [Finding.of("holds_ids", marker=name) for name in used if name in ids]
        score, followed = scored.score, scored.learned.followed
        if not isinstance(score, Trajectory) or followed is None or spoilt:
            return assess(scored, spec, next(iter(spoilt), None))
        course = course_of(score, followed, observations, spec)
        assessed = assess(scored, spec) if cohort.labelled else Assessed(as_latent(scored, course), scored, None)
        return assessed._replace(assessment=assessed.assessment.model_copy(update={"course": course}))

    jobs = [
        (score, subjects)
        for score in scores
        for subjects in (roster.strata if score.over_time else assessed_in).values()
    ]
    progress("Preparing", 0, 1)
    compile_usual(spec.workers)
    workers = Workers(spec.workers)
    if len(jobs) > _FEW_JOBS:
        spec = spec.model_copy(update={"workers": 1})
    assessed = checks.checked(workers.map(assess_one, jobs), len(jobs), spec, session, progress)
    assessments = [each.assessment for each in assessed]
    if all(each.reason.code == "needs_positive" for each in assessments):
        raise InputError(assessments[0].reason.message)
    if spec.require_r:
        checks.require_checks(assessed)
    pilots = [
        as_pilot(each.scored, spec.prevalence)
        for each in assessed
        if cohort.labelled and readable(each.assessment.reason)
    ]
    for score in scores if poolable and cohort.labelled else ():
        if any(each and each.marker == score.name for each in pilots):
            everyone = apply_score(score, observations, roster.pooled, [], spec)
            pilots += (
                [as_pilot(everyone, spec.prevalence)]
                if all(end.action != "stop" for end in everyone.ends) and readable(everyone.learned.obstacle)
                else []
            )
    files = exports.rds_files(session, assessed) if session is not None and spec.export_rds else {}
    if spec.export_subjects:
        files["subject-probabilities.csv"] = as_csv(exports.subject_table(observations, roster, assessed))
    exported, replayed = None, roster.with_pooled if shared else roster.strata
    if spec.export_data:
        values = exports.values_by_stratum(observations, replayed, [each.scored for each in assessed])
        files["analysed-data.csv"], exported = exports.analysed_table(observations, replayed, values)
    head = heading(spec, "Biomarker feasibility report", cohort)
    head["versions"] |= session.versions if session else {}
    derived = any(score.derived for score in scores)
    rules = verdict.LABELLED if cohort.labelled else verdict.UNLABELLED
    checked = [each.scored.score for each in assessed if each.em is not None]
    report = Report(
        **head,
        inputs=observations.inputs.files,
        exports=list(files),
        intake=intake(observations, roster),
        assessments=assessments,
        changes=list(_changes(observations, roster, assessments)),
        balance=[
            covariates.balance(other, cohort.labels[subjects.rows], name)
            for name, subjects in roster.strata.items()
            for other in others[name]
        ],
        rules=[
            Rule(code=rule.code, otherwise=rule.otherwise)
            for rule in rules
            if derived or rule.code not in verdict.OF_SCORES
        ],
        replay=replay(observations, replayed, [score.name for score in scores], checked, exported),
        pilots=list(filter(None, pilots)),
    )
    return report, files, observations.notices + notices


def _changes(observations: Observations, roster: Roster, assessments: list[Assessment]) -> Iterator[Change]:
    """Each marker's change in DI from one stratum to the next, on raw values unless both chose one scale."""
    members = {name: observations.cohort.subjects[each.rows] for name, each in roster.strata.items()}
    shared = {pair: len(np.intersect1d(members[pair[0]], members[pair[1]])) for pair in pairwise(members)}
    for old, new in pairwise(assessments):
        if isinstance(old, Labelled) and isinstance(new, Labelled) and old.about.marker == new.about.marker:
            alike, first, second = old.fitting.family == new.fitting.family, old.about.stratum, new.about.stratum
            gap = change(*(each.separation.di if alike else each.separation.di_raw for each in (old, new)))
            scale, both = old.fitting.family if alike else "normal", shared[first, second]
            if gap.value is not None:
                yield Change(
                    marker=old.about.label, first=first, second=second, scale=scale, change=gap, shared_subjects=both
                )
