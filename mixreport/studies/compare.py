"""Comparing a colleague's R fit with ours, and explaining a difference."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mixreport.assess.scored import apply_score
from mixreport.core import NORMAL, Array, Fit, Mixture, Sample
from mixreport.core.adequacy import FEWEST_VALUES
from mixreport.errors import InputError, listing
from mixreport.estimators.likelihood.plain_em import fit_plain_em
from mixreport.estimators.methods import fit_one
from mixreport.estimators.search.spikes import are_spikes
from mixreport.findings import Finding
from mixreport.rbridge.check import alike, side_by_side
from mixreport.read.observations.reader import Observations
from mixreport.read.observations.selection import pick_stratum
from mixreport.results.assessment import Compared
from mixreport.scores import Visit
from mixreport.scores.subjects import take_roster
from mixreport.spec import Spec
from mixreport.thresholds import LOGLIK_TOLERANCE, MOMENT_TOLERANCE

if TYPE_CHECKING:
    from mixreport.read.r_result import RResult

_STATED_LOGLIK = 0.25  # allows for rounded estimates
_MOVING = 0.01  # in the component's SDs: a far larger step than R leaves undone


@dataclass(frozen=True)
class Comparison:
    """`findings` begin with the cause. `table` sets R's estimates, aligned with ours, beside them."""

    findings: list[Finding]
    table: dict[str, Compared]
    compared_on: Finding

    @property
    def cause(self) -> str:
        return self.findings[0].code

    @property
    def agrees(self) -> bool:
        return self.cause in ("agree", "swapped")


def values_to_compare(observations: Observations, spec: Spec, stratum: str | None) -> Array:
    """The values that a report would fit blind, for the study's one marker."""
    if len(observations.markers) > 1:
        raise InputError(f"Choose one with --marker: {listing(observations.markers)}.")
    (score,), roster = Visit.asked_for(observations, spec), take_roster(observations.cohort, spec)
    observations.unreadable(roster.used)
    sample = apply_score(
        score, observations, roster.strata[pick_stratum(list(roster.strata), stratum)], [], spec
    ).recorded
    if sample.sides is not None or len(sample) < FEWEST_VALUES:
        raise InputError(f"{score.name!r} needs {FEWEST_VALUES} values or more, none censored, to be compared with R.")
    return sample.values


def _other_data(result: "RResult", values: Array) -> Finding | None:
    """Why `result` cannot be a fit to these values, or None."""
    if result.values is not None:
        if len(result.values) != len(values):
            return Finding.of("other_count", theirs=len(result.values), ours=len(values))
        same = np.allclose(np.sort(result.values), np.sort(values), rtol=0, atol=1e-9 * np.abs(values).max())
        return None if same else Finding("other_values")
    # Every EM step leaves the mixture with the sample's own mean and SD.
    weight, mean1, mean2, sd1, sd2 = result.mixture.params.values()
    mean = mean1 + weight * (mean2 - mean1)
    sd = np.sqrt((1 - weight) * sd1**2 + weight * sd2**2 + weight * (1 - weight) * (mean2 - mean1) ** 2)
    if max(abs(mean - values.mean()), abs(sd - values.std())) > MOMENT_TOLERANCE * values.std():
        return Finding.of("other_moments", theirs=(mean, sd), ours=(values.mean(), values.std()))
    here = float(result.mixture.loglik(values))
    if result.loglik is not None and abs(here - result.loglik) > _STATED_LOGLIK:
        return Finding.of("other_loglik", theirs=result.loglik, ours=here)
    return None


def _constrained(values: Array, theirs: Mixture) -> bool:
    """Whether one more EM step would move a mean or an SD, although the weight and the rest have settled."""
    second = theirs.posterior(values)
    shares, scores = np.array([1 - second, second]), (values - theirs.locations[:, None]) / theirs.scales[:, None]
    steps = np.abs([np.average(terms, 1, shares) for terms in (scores, scores**2 - 1)])
    moving, settled = steps > _MOVING, steps < _MOVING / 30
    return bool(abs(second.mean() - theirs.weight) < _MOVING / 30 and moving.any() and (moving | settled).all())


def _cause(values: Array, ours: Fit, result: "RResult", loglik: float) -> str:
    theirs = result.mixture
    if alike(side_by_side(ours.mixture, ours.loglik, theirs, loglik)):
        return "swapped" if theirs.mismatched(ours.mixture) else "agree"
    for cause, applies in (
        ("spike", are_spikes(Sample(values), theirs[None])[0]),
        ("ours_failed", not ours.converged),
        ("equal_variances", np.ptp(theirs.scales) == 0),
        ("equal_means", np.ptp(theirs.locations) == 0),
        ("prior", result.prior),
        ("constrained", _constrained(values, theirs)),
        ("higher_optimum", loglik > ours.loglik + LOGLIK_TOLERANCE),
    ):
        if applies:
            return cause
    # EM's own steps keep to R's basin; the Newton driver then finishes what they begin.
    centre, spread = values.mean(), values.std()
    stepped = fit_plain_em(Sample((values[None] - centre) / spread), theirs.rescaled(-centre / spread, 1 / spread))
    onward = stepped.mixture[0].rescaled(centre, spread) if stepped.converged[0] else theirs
    finished = fit_one(Sample(values), "em", NORMAL, start=onward)
    reached = alike(side_by_side(ours.mixture, ours.loglik, finished.mixture, finished.loglik))
    return "stopped_early" if reached else "lower_optimum"


def compare(result: "RResult", values: Array) -> Comparison:
    """Where R was evidently given the logs of these values, so is our fit."""
    mismatch, base = _other_data(result, values), None
    for name, log in (("e", np.log), ("10", np.log10), ("2", np.log2)):
        if mismatch and values.min() > 0 and not _other_data(result, log(values)):
            values, mismatch, base = log(values), None, name
    ours, loglik = fit_one(Sample(values), "em", NORMAL), float(result.mixture.loglik(values))
    if mismatch:
        findings = [Finding("other_data"), mismatch]
    else:
        findings = [Finding.of(_cause(values, ours, result, loglik), gap=abs(loglik - ours.loglik))]
    findings += [Finding("about_ours"), *ours.findings] if ours.findings else []
    table = side_by_side(ours.mixture, ours.loglik, result.mixture, loglik)
    return Comparison(findings, table, Finding.of("compared_on", size=len(values), base=base))
