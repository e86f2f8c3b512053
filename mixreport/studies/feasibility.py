"""A whole study's feasibility report."""

import hashlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from mixreport.assess import covariates, verdict
from mixreport.assess.marker import Assessed, assess
from mixreport.assess.pilot import as_pilot, readable
from mixreport.assess.scored import apply_score
from mixreport.core import Workers
from mixreport.errors import InputError, SetupError
from mixreport.findings import Finding
from mixreport.inference.disparity import change
from mixreport.rbridge.check import better_start, cross_check
from mixreport.rbridge.replay import replay
from mixreport.rbridge.session import RSession
from mixreport.read.observations.reader import Observations
from mixreport.read.observations.roles import numbers_people
from mixreport.results.assessment import Assessment, Labelled, RCheck
from mixreport.results.csv import as_csv
from mixreport.results.documents import POOLED, Change, Report, Rule
from mixreport.scores import KINDS, Score
from mixreport.scores.subjects import Roster, Subjects, take_roster
from mixreport.spec import Spec
from mixreport.studies import exports
from mixreport.studies.provenance import Progress, heading, intake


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
    doubted = set(observations.markers if spec.markers else ()) - observations.as_measured
    ids = {name for name in doubted if numbers_people(observations.markers[name].values[cohort.firsts])}
    others = {name: covariates.by_subject(observations, subjects) for name, subjects in roster.with_pooled.items()}
    # Without known cases, strata share their components; with them, a new cohort may need all strata as one pilot.
    poolable = POOLED not in roster.strata and not observations.strata_by_unit
    shared = poolable and not cohort.labelled and not spec.separate_strata
    assessed_in = {POOLED: roster.pooled} if shared else roster.strata

    def assess_one(score: Score, subjects: Subjects) -> Assessed:
        spoilt = [
            Finding.of("unreadable", place=unreadable[name].place) for name in score.markers if name in unreadable
        ]
        spoilt += [Finding.of("holds_ids", marker=name) for name in score.markers if name in ids]
        parts = roster.strata.values() if shared else ()
        scored = apply_score(score, observations, subjects, others[subjects.stratum.name], spec, parts)
        return assess(scored, spec, next(iter(spoilt), None))

    jobs = [(score, subjects) for score in scores for subjects in assessed_in.values()]
    assessed = _checked(Workers(spec.workers).map(assess_one, jobs), len(jobs), spec, session, progress)
    assessments = [each.assessment for each in assessed]
    if all(each.reason.code == "needs_positive" for each in assessments):
        raise InputError(assessments[0].reason.message)
    if spec.require_r:
        _require_checks(assessed)
    pilots = [
        as_pilot(each.scored, spec.prevalence)
        for each in assessed
        if cohort.labelled and readable(each.assessment.reason)
    ]
    for score in scores if poolable and cohort.labelled else ():
        if any(each and each.marker == score.name for each in pilots):
            everyone = apply_score(score, observations, roster.pooled, [], spec)
            pilots += (
                [as_pilot(everyone, spec.prevalence)] if all(end.action != "stop" for end in everyone.ends) else []
            )
    files = exports.rds_files(session, assessed) if session is not None and spec.export_rds else {}
    if spec.export_subjects:
        files["subject-probabilities.csv"] = as_csv(exports.subject_table(observations, roster, scores, assessed))
    exported, replayed = None, roster.with_pooled if shared else roster.strata
    if spec.export_data:
        files["analysed-data.csv"] = content = as_csv(exports.analysed_table(observations, replayed, scores))
        exported = hashlib.md5(content, usedforsecurity=False).hexdigest()
    head = heading(spec, "Biomarker feasibility report", cohort)
    head["versions"] |= session.versions if session else {}
    rules = verdict.LABELLED if cohort.labelled else verdict.UNLABELLED
    checked = {each.about.marker for each in assessments if each.kind != "not_assessable" and not each.about.declared}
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
        rules=[Rule(code=rule.code, otherwise=rule.otherwise) for rule in rules],
        replay=replay(observations, replayed, scores, checked, exported),
        pilots=list(filter(None, pilots)),
    )
    return report, files, observations.notices + notices


def _require_checks(assessed: list[Assessed]) -> None:
    fitted = [each.assessment for each in assessed if each.em is not None and each.em.converged]
    if unchecked := [each for each in fitted if each.r_check.status in ("r_failed", "not_run")]:
        name, why = unchecked[0].about.marker, unchecked[0].r_check.detail[0].message
        raise SetupError(f"The R check is required, and it failed for {name!r}: {why}")
    if not fitted:
        raise SetupError("The R check is required, and no marker has a fit to check.")


def _checked(
    coming: Iterable[Assessed], count: int, spec: Spec, session: RSession | None, progress: Progress
) -> list[Assessed]:
    """R checks each assessment while the next ones are made."""

    def check(assessed: Assessed) -> Assessed:
        if assessed.em is None:
            return assessed
        found = RCheck(status="not_run", detail=[Finding("r_off")])
        if session is not None and spec.r_check:
            found = cross_check(session, assessed.em, spec.seed)
            if (better := better_start(found, assessed.em)) is not None:
                again = assess(assessed.scored, spec, start=better)
                if again.em is not None and again.em.converged and not again.em.loglik <= assessed.em.loglik:
                    assessed, found = again, cross_check(session, again.em, spec.seed)
                    found = found.model_copy(update={"detail": [Finding("r_led_the_way"), *found.detail]})
        return assessed._replace(assessment=assessed.assessment.model_copy(update={"r_check": found}))

    pending, finished, asker = [], list[Assessed](), ThreadPoolExecutor(1)
    try:
        progress("Assessing markers", 0, count)
        for each in coming:
            pending.append(asker.submit(check, each))
            progress("Assessing markers", len(pending), count)
        for future in pending:
            progress("Checking against R", len(finished), count)
            finished.append(future.result())
    finally:
        asker.shutdown(wait=False, cancel_futures=True)
    return finished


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
