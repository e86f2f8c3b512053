"""Cross-checking an EM fit against R's mixtools, in a way that can fail."""

import numpy as np

from mixreport.core.arrays import Array
from mixreport.core.families import GAUSSIAN, NORMAL
from mixreport.core.findings import Status
from mixreport.core.fit import Fit
from mixreport.core.mixture import Mixture
from mixreport.core.sample import Sample
from mixreport.estimators.methods import fit_one
from mixreport.estimators.prepared import prepare, restore, to_theta
from mixreport.estimators.spikes import spikes_among
from mixreport.estimators.starts import FIRST, window_starts
from mixreport.rbridge.mixtools import normalmix_em
from mixreport.rbridge.session import RFailed, RSession, RUnavailable
from mixreport.results import RCheck

LOGLIK_TOLERANCE, PARAMETER_TOLERANCE = 0.01, 0.01
OWN_STARTS = 4
# R's searches are slow, so beyond MOST_SEARCHED values they run on a part. Starting at our answer is quick.
MOST_SEARCHED, PART, MOST_CONFIRMED = 5000, 2000, 100_000
_MOVED_AWAY = "Started at our answer, R moved away from it or found another log-likelihood there."


def tolerances(mixture: Mixture) -> Array:
    """For the weight, means, SDs and log-likelihood: 0.005, a hundredth of each component's SD, and 0.01."""
    return np.hstack([PARAMETER_TOLERANCE * np.hstack([0.5, mixture.scales, mixture.scales]), LOGLIK_TOLERANCE])


def same_fit(ours: Mixture, our_loglik: float, theirs: Mixture, their_loglik: float) -> bool:
    gaps = np.hstack([theirs.matched(ours).vector - ours.vector, their_loglik - our_loglik])
    return bool((np.abs(gaps) <= tolerances(ours)).all())


def spikes(values: Array, mixtures: Mixture) -> Array:
    prepared = prepare(Sample(values[None]), NORMAL)
    return spikes_among(prepared, to_theta(prepared, mixtures.vector[None]))[0]


def _our_starts(values: Array) -> Array:
    prepared = prepare(Sample(values[None]), NORMAL)
    theta = window_starts(prepared, FIRST, GAUSSIAN)[0]
    theta = theta[~np.isnan(theta[:, 0])]
    blank = np.zeros(len(theta), np.int8)
    return restore(prepared.take(blank), NORMAL, theta, blank.astype(float), blank).mixture.vector


def cross_check(session: RSession, em: Fit, seed: int) -> RCheck:
    """Check a blind EM fit, on its family's axis. Nothing that goes wrong with R reads as agreement."""
    family = em.mixture.family
    if family.standard is not GAUSSIAN:
        return RCheck(detail="mixtools' normalmixEM cannot fit Weibull components.")
    if em.sample.sides is not None:
        return RCheck(detail="mixtools cannot use censored values.")
    values = np.sort(family.to_axis(em.sample.values))
    ours, loglik = Mixture(NORMAL, em.mixture.vector), em.loglik + (values.sum() if family.logged else 0)
    everything = f"all {len(values):,} {'logs' if family.logged else 'values'}"
    scope = f"normalmixEM on {everything}, from our starts, {OWN_STARTS} of its own, and our answer."
    try:
        if len(values) <= MOST_SEARCHED:
            return compare_with_r(session, values, ours, loglik, seed).model_copy(update={"scope": scope})
        part = values[((np.arange(PART) + 0.5) * len(values) / PART).astype(int)]
        refit = fit_one(Sample(part), "em", NORMAL).matched(ours)
        check = compare_with_r(session, part, refit.mixture, refit.loglik, seed)
        check.scope = scope.replace(
            everything, f"{PART:,} of the {everything[4:]}, evenly spaced in rank and refitted by both programs"
        )
        if check.status == "agree" and len(values) <= MOST_CONFIRMED:
            return _confirmed(session, values, ours, loglik, check, everything)
        return check
    except RUnavailable as error:
        return RCheck(detail=str(error))
    except RFailed as error:
        return RCheck(status="r_failed", detail=str(error))


def _confirmed(
    session: RSession, values: Array, ours: Mixture, loglik: float, check: RCheck, everything: str
) -> RCheck:
    """The check of a part, carried on to the reported fit itself."""
    if not np.isfinite(ours.vector).all():
        return RCheck(
            status="differ", detail="Our fit failed on all the values, although both programs fit a part of them."
        )
    run = normalmix_em(session, values, ours.vector[None], 0, 0)
    if not same_fit(ours, loglik, run.mixture[0], run.loglik[0]):
        check.status, check.detail = "differ", _MOVED_AWAY
    check.scope += f" The table is for {everything}, with R started at our answer."
    return _with_numbers(check, ours, loglik, run.mixture[0], run.loglik[0])


def _with_numbers(check: RCheck, ours: Mixture, loglik: float, theirs: Mixture, their_loglik: float) -> RCheck:
    mine, other = np.hstack([ours.vector, loglik]), np.hstack([theirs.vector, their_loglik])
    numbers = {"ours": mine, "theirs": other, "differences": other - mine, "tolerances": tolerances(ours)}
    return RCheck.model_validate(dict(check) | {name: row.tolist() for name, row in numbers.items()})


def compare_with_r(session: RSession, values: Array, ours: Mixture, loglik: float, seed: int) -> RCheck:
    """`ours` is a normal mixture, NaN if our fit failed."""
    have_fit = bool(np.isfinite(ours.vector).all())
    starts = np.vstack([[ours.vector] if have_fit else np.empty((0, 5)), _our_starts(values)])
    runs = normalmix_em(session, values, starts, OWN_STARTS, seed)
    spiky = spikes(values, runs.mixture)
    independent = np.arange(len(spiky)) >= have_fit
    usable = np.flatnonzero(independent & ~spiky & np.isfinite(runs.loglik))
    if not have_fit:
        usable = usable[runs.converged[usable]]
    best = usable[runs.loglik[usable].argmax()] if len(usable) else 0
    theirs, gain = runs.mixture[best].matched(ours), runs.loglik[best] - loglik
    check = RCheck(status="differ")
    if not have_fit:
        if not len(usable):
            return RCheck(
                status="r_failed",
                detail="R reached no optimum other than spikes either, so there is nothing to compare.",
            )
        check.detail = "R converged to a fit that is no spike, where ours failed."
    elif gain > LOGLIK_TOLERANCE:
        check.detail = f"R found a higher optimum, by {gain:.2f} in log-likelihood."
    elif len(usable) and same_fit(ours, loglik, theirs, runs.loglik[best]):
        check.status, check.detail = "agree", "R reached the same fit."
    elif not np.isfinite(runs.loglik[0]):
        return RCheck(status="r_failed", detail="R failed when started at our answer, and did not reach it otherwise.")
    elif not same_fit(ours, loglik, runs.mixture[0], runs.loglik[0]):
        theirs, best = runs.mixture[0], 0
        check.detail = _MOVED_AWAY
    else:
        early = len(usable) and (runs.status[best] == Status.not_converged or gain > -LOGLIK_TOLERANCE)
        ended = "stopped early" if early else "ended at a lower optimum" if len(usable) else "found only spikes"
        lower = f" ({abs(gain):.2g} lower in log-likelihood)" if len(usable) else ""
        check.status, check.detail = ("agree", f"On its own R {ended}{lower}; started at our answer, it stays there.")
    if have_fit and (spiky & (runs.loglik > loglik + LOGLIK_TOLERANCE)).any():
        check.detail += " R also found a spike with a higher likelihood, which is no estimate."
    return _with_numbers(check, ours, loglik, theirs, runs.loglik[best])
