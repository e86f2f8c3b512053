"""The fits on the scale analysed, by every method."""

from typing import Any

from mixreport.core import Family, Fit, Mixture
from mixreport.estimators.methods import METHODS, fit_one, refusal
from mixreport.findings import Finding
from mixreport.inference.bootstrap import Refits, limits_from, refit
from mixreport.inference.replicate import bounded_size
from mixreport.results.assessment import Estimate, Parameter
from mixreport.results.records import Interval
from mixreport.spec import Spec

# A method without a formula for its standard errors is resampled, but costs far more per fit than EM.
_MOST_RESAMPLES = 200


def methods_for(family: Family, spec: Spec) -> list[str]:
    usual = (name for name, method in METHODS.items() if method.usual and method.fits(family))
    return list(dict.fromkeys([*usual, *spec.methods]))


def as_estimate(fit: Fit, method: str, label: str, refits: Refits | None = None) -> Estimate:
    known: dict[str, Any] = {"method": method, "label": label, "status": fit.status, "findings": fit.findings}
    if not fit.converged:
        return Estimate(**known)
    limits, parameters = limits_from(fit, refits) if refits else {}, {}
    for name, (value, se, low, high) in fit.summary.items():
        _, least, most = limits.get(name, (None, None, None))
        parameters[name] = Parameter(value=value, se=se, low=low, high=high, bootstrap_low=least, bootstrap_high=most)
    return Estimate(**known, parameters=parameters, loglik=fit.loglik, tuning=dict(fit.tuning))


def on_scale(em: Fit, fits: dict[str, Fit], refits: Refits) -> dict[str, Any]:
    """The fields of a `Fitting` that the blind EM fits settle."""
    value, low, high = limits_from(em, refits)["phi_cc"] if em.converged else (None, None, None)
    family, bic = em.mixture.family, {name: fit.bic for name, fit in fits.items()}
    named = {"family": family.name, "transform": family.transform, "parameter_names": family.parameter_names}
    return named | {"bic": bic, "phi_cc": Interval(value=value, low=low, high=high)}


def blind_estimates(
    em: Fit, reference: Mixture, refits: Refits, spec: Spec
) -> tuple[list[Estimate], dict[str, Mixture]]:
    """A row for every method, and the converged fits, with components matched to `reference`."""
    family, estimates, mixtures = reference.family, [], {}
    for name in methods_for(family, spec):
        method = METHODS[name]
        if reason := refusal(name, family, em.sample, {}):
            reason = Finding.of("not_censored", program=method.label) if method.fits(family) else reason
            estimates.append(Estimate(method=name, label=method.label, status="not_applicable", findings=[reason]))
            continue
        fit, own = (em, refits) if name == "em" else (fit_one(em.sample, name, family).matched(reference), None)
        if fit.converged and not method.standard_errors:
            own = refit(fit, min(spec.resamples, _MOST_RESAMPLES), bounded_size(fit.n), spec.seed)
        estimates.append(as_estimate(fit, name, method.label, own))
        if fit.converged:
            mixtures[name] = fit.mixture
    return estimates, mixtures
