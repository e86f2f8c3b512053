"""The R check of each assessment, while the next ones are made."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from mixreport.assess.marker import Assessed, assess
from mixreport.errors import SetupError
from mixreport.findings import Finding
from mixreport.rbridge.check import better_start, cross_check
from mixreport.rbridge.regression import check_regression
from mixreport.rbridge.session import RSession
from mixreport.rbridge.trajectories import check_models
from mixreport.results.assessment import RCheck
from mixreport.scores import Adjusted
from mixreport.spec import Spec
from mixreport.studies.provenance import Progress


def _of_blind_fit(assessed: Assessed, session: RSession, spec: Spec) -> tuple[Assessed, RCheck]:
    assert assessed.em is not None
    found = cross_check(session, assessed.em, spec.seed)
    if (better := better_start(found, assessed.em)) is not None:
        again = assess(assessed.scored, spec, start=better)
        if again.em is not None and again.em.converged and not again.em.loglik <= assessed.em.loglik:
            found, kept = cross_check(session, again.em, spec.seed), {"course": assessed.assessment.course}
            again = again._replace(assessment=again.assessment.model_copy(update=kept))
            return again, found.model_copy(update={"detail": [Finding("r_led_the_way"), *found.detail]})
    return assessed, found


def _of_models(assessed: Assessed, session: RSession, seed: int) -> list[Finding]:
    """The checks of what a score was made by."""
    learned, course = assessed.scored.learned, assessed.assessment.course
    if isinstance(learned.score, Adjusted) and learned.score.second is not None and learned.inputs is not None:
        return [check_regression(session, learned.score, *learned.inputs, seed)]
    if learned.followed is not None and course is not None:
        return check_models(session, learned.followed, bool(course.classes.bands), seed)
    return []


def _check(assessed: Assessed, session: RSession | None, spec: Spec) -> Assessed:
    if assessed.em is None and assessed.assessment.course is None:
        return assessed
    found = RCheck(status="not_run", detail=[Finding("r_off")])
    if session is not None and spec.r_check:
        found = RCheck(status="agree", detail=[])
        if assessed.em is not None:
            assessed, found = _of_blind_fit(assessed, session, spec)
        # One part that differs, or that R could not check, is not outweighed by the others.
        more = [] if found.status == "not_run" else _of_models(assessed, session, spec.seed)
        agreed = {each.values.get("agrees") for each in more}
        status = (
            "differ" if False in agreed else "r_failed" if None in agreed and found.status == "agree" else found.status
        )
        found = found.model_copy(update={"status": status, "detail": found.detail + more})
    if not found.detail:
        return assessed
    return assessed._replace(assessment=assessed.assessment.model_copy(update={"r_check": found}))


def checked(
    coming: Iterable[Assessed], count: int, spec: Spec, session: RSession | None, progress: Progress
) -> list[Assessed]:
    pending, finished, asker = [], list[Assessed](), ThreadPoolExecutor(1)
    try:
        progress("Assessing markers", 0, count)
        for each in coming:
            pending.append(asker.submit(_check, each, session, spec))
            progress("Assessing markers", len(pending), count)
        for future in pending:
            progress("Checking against R", len(finished), count)
            finished.append(future.result())
    finally:
        asker.shutdown(wait=False, cancel_futures=True)
    return finished


def require_checks(assessed: list[Assessed]) -> None:
    fitted = [each.assessment for each in assessed if each.em is not None and each.em.converged]
    if unchecked := [each for each in fitted if each.r_check.status in ("r_failed", "not_run")]:
        name, why = unchecked[0].about.marker, unchecked[0].r_check.detail[0].message
        raise SetupError(f"The R check is required, and it failed for {name!r}: {why}")
    if not fitted:
        raise SetupError("The R check is required, and no marker has a fit to check.")
