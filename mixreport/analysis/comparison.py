"""Comparing a colleague's R fit with ours, and explaining a difference."""

from dataclasses import dataclass

import numpy as np

from mixreport.analysis.rcheck import LOGLIK_TOLERANCE, same_fit, spikes, tolerances
from mixreport.core.arrays import Array
from mixreport.core.families import NORMAL
from mixreport.core.findings import FEWEST_VALUES
from mixreport.core.mixture import PARAMETERS, Mixture
from mixreport.core.sample import UNKNOWN, Sample
from mixreport.errors import InputError, listing
from mixreport.estimators.methods import fit_one
from mixreport.estimators.plain_em import fit_plain_em
from mixreport.read.r_result import RResult
from mixreport.read.selection import pick_stratum
from mixreport.read.study import Study

# Every EM step leaves the mixture with the sample's own mean and SD; this allows for rounded estimates.
_MOMENT_TOLERANCE = 0.02
_EXPLANATIONS = {
    "agree": "The two fits agree.",
    "swapped": "The two fits agree, with the labels swapped: R's component 1 is our component 2.",
    "other_data": "R's fit was made on other data: {why}. Check the rows, the missing values and the units.",
    "spike": (
        "R's fit is a spike: one component sits on a few values. Its likelihood can be high, but it is no estimate."
    ),
    "equal_variances": (
        'R assumed equal variances, and we do not. Refit with arbvar = TRUE (mixtools) or modelNames = "V" (mclust).'
    ),
    "equal_means": "R assumed equal means, and we do not. Refit with arbmean = TRUE.",
    "stopped_early": (
        "R stopped early: carried on from its estimates, the fit reaches ours. Tighten its tolerance or raise its "
        "step cap."
    ),
    "lower_optimum": (
        "R ended at a lower optimum, by {gap:.2f} in log-likelihood. Give it more starts, or start it at ours."
    ),
    "higher_optimum": "R found a better fit than ours: higher by {gap:.2f} in log-likelihood, and no spike.",
    "ours_failed": "Our fit failed on these values, so there is nothing to agree with. {why}",
}


@dataclass(frozen=True)
class Comparison:
    """`rows` holds each quantity's name, our value, R's (aligned with ours), their difference and its tolerance."""

    cause: str
    explanation: str
    rows: list[tuple[str, float, float, float, float]]
    scope: str

    @property
    def agrees(self) -> bool:
        return self.cause in ("agree", "swapped")


def values_to_compare(study: Study, stratum: str | None) -> Array:
    """The values that a report would fit blind, for the study's one marker."""
    if len(study.markers) > 1:
        raise InputError(f"Choose one with --marker: {listing(marker.name for marker in study.markers)}.")
    strata = {each.name: each for each in study.cohort.strata}
    sample = study.sample(study.markers[0], strata[pick_stratum(list(strata), stratum)])
    sample = sample[~np.isnan(sample.values) & ((sample.labels != UNKNOWN) | (study.cohort.groups is None))].tidied()
    if sample.sides is not None or len(sample) < FEWEST_VALUES:
        raise InputError(
            f"{study.markers[0].name!r} needs {FEWEST_VALUES} values or more, none censored, to be compared with R."
        )
    return sample.values


def _other_data(result: RResult, values: Array) -> str | None:
    """Why `result` cannot be a fit to these values, or None."""
    if result.values is not None:
        if len(result.values) != len(values):
            return f"it holds {len(result.values):,} values, and the data have {len(values):,}"
        same = np.allclose(np.sort(result.values), np.sort(values), rtol=0, atol=1e-9 * np.abs(values).max())
        return None if same else "it holds as many values as the data, but not the same ones"
    weight, mean1, mean2, sd1, sd2 = result.vector
    mean = mean1 + weight * (mean2 - mean1)
    sd = np.sqrt((1 - weight) * sd1**2 + weight * sd2**2 + weight * (1 - weight) * (mean2 - mean1) ** 2)
    if max(abs(mean - values.mean()), abs(sd - values.std())) > _MOMENT_TOLERANCE * values.std():
        return (
            f"it implies a mean of {mean:.4g} and an SD of {sd:.4g}, and the data have {values.mean():.4g} and "
            f"{values.std():.4g}"
        )
    here = float(Mixture(NORMAL, result.vector).loglik(values))
    if result.loglik is not None and abs(here - result.loglik) > 0.25:
        return f"it states a log-likelihood of {result.loglik:.2f}, and its estimates give {here:.2f} on the data"
    return None


def compare(result: RResult, values: Array) -> Comparison:
    """Where R was evidently given the logs of these values, so is our fit."""
    mismatch, scope = _other_data(result, values), f"{len(values):,} values"
    for name, log in (("logs", np.log), ("base-10 logs", np.log10), ("base-2 logs", np.log2)):
        if mismatch and values.min() > 0 and not _other_data(result, log(values)):
            values, mismatch, scope = log(values), None, f"the {name} of {scope}, which is what R was given"
    ours, theirs = fit_one(Sample(values), "em", NORMAL), Mixture(NORMAL, result.vector)
    loglik, why = float(theirs.loglik(values)), mismatch
    if mismatch:
        cause = "other_data"
    elif same_fit(ours.mixture, ours.loglik, theirs, loglik):
        cause = "swapped" if theirs.mismatched(ours.mixture) else "agree"
    elif spikes(values, theirs[None])[0]:
        cause = "spike"
    elif not ours.converged:
        cause, why = "ours_failed", ours.findings[0].message
    elif theirs.scales[0] == theirs.scales[1]:
        cause = "equal_variances"
    elif theirs.locations[0] == theirs.locations[1]:
        cause = "equal_means"
    elif loglik > ours.loglik + LOGLIK_TOLERANCE:
        cause = "higher_optimum"
    else:
        # EM's own steps keep to R's basin; the Newton driver then finishes what they begin.
        centre, spread = values.mean(), values.std()
        stepped = fit_plain_em(
            Sample((values[None] - centre) / spread), theirs.rescaled(-centre / spread, 1 / spread).vector
        )
        onward = stepped.mixture[0].rescaled(centre, spread).vector if stepped.converged[0] else result.vector
        finished = fit_one(Sample(values), "em", NORMAL, start=onward)
        cause = (
            "stopped_early"
            if same_fit(ours.mixture, ours.loglik, finished.mixture, finished.loglik)
            else "lower_optimum"
        )
    mine, other = (
        np.hstack([ours.mixture.vector, ours.loglik]),
        np.hstack([theirs.matched(ours.mixture).vector, loglik]),
    )
    rows = list(zip((*PARAMETERS, "loglik"), mine, other, other - mine, tolerances(ours.mixture), strict=True))
    explanation = _EXPLANATIONS[cause].format(why=why, gap=abs(loglik - ours.loglik))
    doubts = "".join(f" About our fit: {finding.message}" for finding in ours.findings if ours.converged)
    return Comparison(cause, explanation + doubts, rows, scope)
