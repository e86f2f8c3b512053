"""A whole study's feasibility report."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from mixreport.analysis import covariates, uncertainty, verdict
from mixreport.analysis.exports import replay
from mixreport.analysis.panel import Assessed, assess, count_labels
from mixreport.analysis.provenance import heading
from mixreport.analysis.rcheck import cross_check
from mixreport.core.parallel import Workers
from mixreport.errors import InputError, SetupError
from mixreport.rbridge.session import RSession
from mixreport.read.cohort import Cohort
from mixreport.read.study import Files, Study
from mixreport.results import Change, Intake, Panel, RCheck, Report
from mixreport.spec import Spec

# Called with what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


def intake(files: Files, cohort: Cohort, unused: dict[str, str]) -> Intake:
    return Intake(
        rows=len(cohort.labels),
        groups=cohort.groups,
        strata={stratum.name: count_labels(cohort.labels[stratum.subjects.rows]) for stratum in cohort.strata},
        left_out=dict(cohort.left_out),
        unused_columns=unused,
        notes=files.notes + cohort.notes,
    )


def assess_study(
    study: Study, spec: Spec, session: RSession | None, progress: Progress
) -> tuple[Report, list[Assessed]]:
    cohort = study.cohort
    others = {
        stratum.name: [covariates.covariate_in(column, stratum) for column in study.covariates]
        for stratum in cohort.strata
    }
    jobs = [
        (study, marker, stratum, others[stratum.name], spec) for marker in study.markers for stratum in cohort.strata
    ]
    assessed = _run(jobs, spec, session, progress)
    panels = [each.panel for each in assessed]
    if all(panel.rule == "not_positive" for panel in panels):
        raise InputError(panels[0].reason)
    if spec.require_r and (
        failed := [
            each for each in assessed if each.panel.r_check.status == "r_failed" and each.em and each.em.converged
        ]
    ):
        raise SetupError(
            f"The R check is required, and it failed for {failed[0].panel.marker!r}: {failed[0].panel.r_check.detail}"
        )
    head = heading(spec, spec.title or "Biomarker feasibility report")
    head["settings"] |= {"where": cohort.filters} if spec.where else {}
    head["versions"] |= session.versions if session else {}
    report = Report(
        **head,
        synthetic=spec.synthetic,
        inputs=study.files.inputs,
        question=spec.question,
        authors=list(spec.authors),
        label_source=spec.label_source,
        intake=intake(study.files, cohort, study.unused),
        panels=panels,
        changes=_changes(cohort, panels),
        balance=[
            covariates.balance(other, cohort.labels[stratum.subjects.rows], stratum.name)
            for stratum in cohort.strata
            for other in others[stratum.name]
        ],
        rules=verdict.as_rules(verdict.LABELLED if cohort.groups else verdict.UNLABELLED),
        replay=replay(study, assessed),
    )
    return report, assessed


def _run(jobs: list[tuple], spec: Spec, session: RSession | None, progress: Progress) -> list[Assessed]:
    """Assess every panel, while R checks those that are finished."""
    assessed, checks, asker = [], [], ThreadPoolExecutor(1)
    try:
        progress("Assessing markers", 0, len(jobs))
        for each in Workers(spec.workers).map(assess, jobs):
            assessed.append(each)
            if each.em is not None and session is not None and spec.r_check:
                checks.append((each.panel, asker.submit(cross_check, session, each.em, spec.seed)))
            elif each.em is not None:
                each.panel.r_check = RCheck(detail="The R check was switched off.")
            progress("Assessing markers", len(assessed), len(jobs))
        for done, (panel, check) in enumerate(checks):
            progress("Checking against R", done, len(checks))
            panel.r_check = check.result()
    finally:
        asker.shutdown(wait=False, cancel_futures=True)
    return assessed


def _changes(cohort: Cohort, panels: list[Panel]) -> list[Change]:
    """Each marker's change in DI from one stratum to the next, on raw values unless both chose one scale."""
    subjects = {
        each.name: each.subjects.rows if cohort.ids is None else cohort.ids[each.subjects.rows]
        for each in cohort.strata
    }
    shared = {pair: len(np.intersect1d(subjects[pair[0]], subjects[pair[1]])) for pair in pairwise(subjects)}
    changes = []
    for first, second in pairwise(panels):
        alike = first.family == second.family
        before, after = (first.di, second.di) if alike else (first.di_raw, second.di_raw)
        if first.marker == second.marker and before.value is not None and after.value is not None:
            changes.append(
                Change(
                    marker=first.label,
                    first=first.stratum,
                    second=second.stratum,
                    scale=first.family or "" if alike else "normal",
                    change=uncertainty.change(before, after),
                    shared_subjects=shared[first.stratum, second.stratum],
                )
            )
    return changes
