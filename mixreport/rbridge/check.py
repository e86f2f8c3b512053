"""Cross-checking an EM fit against R, in a way that can fail."""

import numpy as np

from mixreport.core import Fit, Mixture, Sample, Status
from mixreport.core.mixture import PARAMETERS
from mixreport.estimators.methods import fit_one
from mixreport.estimators.search.spikes import are_spikes
from mixreport.estimators.search.starts import first_starts
from mixreport.findings import Finding
from mixreport.inference.bootstrap import in_fixed_order
from mixreport.rbridge.mixtools import fit_in_r, mixtools_can_fit
from mixreport.rbridge.session import RFailed, RSession, RUnavailable
from mixreport.results.assessment import Compared, RCheck
from mixreport.thresholds import LOGLIK_TOLERANCE, PARAMETER_TOLERANCE

OWN_STARTS = 4
MOST_SEARCHED = 5000  # R's searches are slow, so beyond this they run on a part
PART = 2000
MOST_CONFIRMED = 100_000  # starting at our answer is quick


def side_by_side(ours: Mixture, loglik: float, theirs: Mixture, their_loglik: float) -> dict[str, Compared]:
    """Two mixtures on their axis, with R's components matched to ours."""
    mine, other = [*ours.on_axis.params.values(), loglik], [*theirs.matched(ours).on_axis.params.values(), their_loglik]
    tolerances = [*PARAMETER_TOLERANCE * np.hstack([0.5, ours.scales, ours.scales]), LOGLIK_TOLERANCE]
    return {
        name: Compared(ours=float(first), theirs=float(second), difference=float(second - first), tolerance=allowed)
        for name, first, second, allowed in zip((*PARAMETERS, "loglik"), mine, other, tolerances, strict=True)
    }


def alike(table: dict[str, Compared]) -> bool:
    return all(row.difference is not None and abs(row.difference) <= (row.tolerance or 0) for row in table.values())


def better_start(check: RCheck, em: Fit) -> Mixture | None:
    """R's fit, if it is better than ours."""
    if check.detail[0].code not in ("r_higher", "r_fits_alone"):
        return None
    return Mixture.of(em.mixture.family, *(check.table[name].theirs for name in PARAMETERS))


def cross_check(session: RSession, em: Fit, seed: int) -> RCheck:
    """Check a blind EM fit, on its family's axis. Nothing that goes wrong with R reads as agreement."""
    sample, ours, loglik = em.sample[in_fixed_order(em.sample)], em.mixture, em.loglik
    by_mixtools = mixtools_can_fit(sample, ours.family)
    # optim takes its derivatives by differences, which makes it the slower.
    most_searched, part_size = (MOST_SEARCHED, PART) if by_mixtools else (PART, PART // 2)
    whole, extent = em.n <= most_searched, {"size": em.n, "logs": ours.family.logged}
    scope = [Finding.of("r_scope", part=None if whole else part_size, own_starts=OWN_STARTS * by_mixtools, **extent)]
    try:
        if whole:
            return compare_with_r(session, sample, ours, loglik, seed).model_copy(update={"scope": scope})
        part = sample[((np.arange(part_size) + 0.5) * em.n / part_size).astype(int)]
        refit = max(
            (fit_one(part, "em", ours.family, start=start) for start in (None, ours if ours.found else None)),
            key=lambda fit: np.nan_to_num(fit.loglik, nan=-np.inf),
        )
        check = compare_with_r(session, part, refit.matched(ours).mixture, refit.loglik, seed)
        if check.status != "agree" or em.n > MOST_CONFIRMED:
            return check.model_copy(update={"scope": scope})
        if not ours.found:
            return RCheck(status="differ", detail=[Finding("r_only_part")])
        run = fit_in_r(session, sample, ours[None], 0, 0)
    except RUnavailable as error:
        return RCheck(status="not_run", detail=[Finding.of("r_missing", problem=error.problem, cure=error.cure)])
    except RFailed as error:
        return RCheck(status="r_failed", detail=[Finding.of("r_error", error=str(error))])
    table, scope = side_by_side(ours, loglik, run.mixture[0], run.loglik[0]), [*scope, Finding.of("r_table", **extent)]
    if alike(table):
        return RCheck(status="agree", detail=check.detail, scope=scope, table=table)
    return RCheck(status="differ", detail=[Finding("r_moved_away")], scope=scope, table=table)


def compare_with_r(session: RSession, sample: Sample, ours: Mixture, loglik: float, seed: int) -> RCheck:
    """`ours` is NaN if our fit failed."""
    have_fit, starts = bool(ours.found), first_starts(sample, ours.family)
    runs = fit_in_r(session, sample, Mixture.joined([ours[None], starts]) if have_fit else starts, OWN_STARTS, seed)
    spiky = are_spikes(sample, runs.mixture)
    independent = np.arange(len(spiky)) >= have_fit
    usable = np.flatnonzero(independent & ~spiky & np.isfinite(runs.loglik) & (have_fit | runs.converged))
    best = usable[runs.loglik[usable].argmax()] if len(usable) else 0
    table, from_ours = (side_by_side(ours, loglik, runs.mixture[run], runs.loglik[run]) for run in (best, 0))
    gain, agree = runs.loglik[best] - loglik, False
    if not have_fit:
        if not len(usable):
            return RCheck(status="r_failed", detail=[Finding("r_no_optimum")])
        detail = Finding("r_fits_alone")
    elif gain > LOGLIK_TOLERANCE:
        detail = Finding.of("r_higher", gain=gain)
    elif len(usable) and alike(table):
        agree, detail = True, Finding("r_same")
    elif not np.isfinite(runs.loglik[0]):
        return RCheck(status="r_failed", detail=[Finding("r_failed_at_ours")])
    elif not alike(from_ours):
        table, detail = from_ours, Finding("r_moved_away")
    elif not len(usable):
        agree, detail = True, Finding("r_only_spikes")
    else:
        early = runs.status[best] == Status.not_converged or gain > -LOGLIK_TOLERANCE
        agree, detail = True, Finding.of("r_lower", early=early, gap=abs(gain))
    also = [Finding("r_spike")] if (spiky & (runs.loglik > loglik + LOGLIK_TOLERANCE)).any() else []
    return RCheck(status="agree" if agree else "differ", detail=[detail, *also], table=table)
