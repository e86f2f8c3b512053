"""Fits as rows of the estimate table."""

from mixreport.analysis.bootstrap import limits_from, refits
from mixreport.analysis.replicate import Arrays, bounded_size
from mixreport.core.families import Family
from mixreport.core.fit import Fit
from mixreport.core.mixture import Mixture
from mixreport.estimators.methods import METHODS, fit_one, refusal
from mixreport.results import Estimate, Parameter
from mixreport.spec import Spec

# HRD has no formula for its standard errors, and costs far more per fit than the others.
HRD_RESAMPLES = 200


def methods_for(family: Family, spec: Spec) -> list[str]:
    usual = ["em", "hrd"] if family.name == "weibull" else ["em", "cecf", "stabilized"]
    return list(dict.fromkeys([*usual, *spec.methods]))


def as_estimate(fit: Fit, label: str, resampled: tuple[Arrays, int] | None = None) -> Estimate:
    """`resampled` holds this method's refits of resamples, and their size."""
    estimate = Estimate(
        method=fit.method, label=label, status=fit.status, note=" ".join(finding.message for finding in fit.findings)
    )
    if fit.converged:
        limits = limits_from(fit, *resampled) if resampled else {}
        for name, (value, se, low, high) in fit.summary.items():
            _, boot_low, boot_high = limits.get(name, (None, None, None))
            estimate.parameters[name] = Parameter(
                value=value, se=se, low=low, high=high, bootstrap_low=boot_low, bootstrap_high=boot_high
            )
        estimate.loglik, estimate.tuning = fit.loglik, dict(fit.tuning)
    return estimate


def blind_estimates(
    em: Fit, reference: Mixture, resampled: tuple[Arrays, int], spec: Spec
) -> tuple[list[Estimate], dict[str, Mixture]]:
    """A row for every method, and the converged fits, with components matched to `reference`."""
    family, estimates, mixtures = reference.family, [], {}
    for method in methods_for(family, spec):
        label = METHODS[method].label
        if reason := refusal(method, family, em.sample, {}):
            note = f"{label} cannot use censored values." if family.name in METHODS[method].families else reason
            estimates.append(Estimate(method=method, label=label, status="not_applicable", note=note))
            continue
        fit = em if method == "em" else fit_one(em.sample, method, family).matched(reference)
        draws = resampled if method == "em" else None
        if method == "hrd" and fit.converged:
            draws = (
                refits(fit, min(spec.resamples, HRD_RESAMPLES), bounded_size(fit.n), spec.seed),
                bounded_size(fit.n),
            )
        estimates.append(as_estimate(fit, label, draws))
        if fit.converged:
            mixtures[method] = fit.mixture
    return estimates, mixtures
