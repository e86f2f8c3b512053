"""Assessing one score in one stratum with no labels at all."""

import numpy as np

from mixreport.assess import verdict
from mixreport.assess.classifier import classifier_from
from mixreport.assess.estimates import blind_estimates, on_scale
from mixreport.assess.pictures import picture
from mixreport.assess.scale import choose_family
from mixreport.assess.scored import Scored
from mixreport.core import NORMAL, Fit
from mixreport.core.adequacy import pile_share
from mixreport.estimators.likelihood.homogeneity import homogeneity_test
from mixreport.estimators.likelihood.single_shapes import SHAPES, gains
from mixreport.inference.bootstrap import Refits, refit
from mixreport.inference.replicate import bounded_size
from mixreport.results.assessment import Evidence, Fitting, Unlabelled
from mixreport.spec import Spec
from mixreport.thresholds import MOST_CENSORED


def _gains_over_shapes(em: Fit, fits: dict[str, Fit]) -> dict[str, float]:
    """The mixture's gain over each single shape, which may lie on the fit's own axis or on the raw values."""
    values = em.sample.values[None]
    least = gains(values, em.fits.mixture)[0]
    if em.family != NORMAL.name and (raw := fits[NORMAL.name]).converged:
        least = np.minimum(least, gains(values, raw.fits.mixture)[0] + em.loglik - raw.loglik)
    return {each.name: float(gain) for each, gain in zip(SHAPES, least, strict=True)}


def weigh_evidence(em: Fit, fits: dict[str, Fit], refits: Refits) -> tuple[Evidence, verdict.UnlabelledFacts]:
    sample, size, censored = em.sample, em.n, em.sample.censored / em.n
    statistic, p_value = (float(each[0]) for each in homogeneity_test(sample[None], em.mixture.family))
    found = _gains_over_shapes(em, fits) if em.converged and censored <= MOST_CENSORED else {}
    needed = {each.name: each.needed(size) for each in SHAPES if found}
    fitted = float(em.mixture.disparity)
    bound = float(np.quantile(np.nan_to_num(refits.mixtures.disparity), 0.05))
    if bound > 0:
        bound = min(fitted, fitted + (bound - fitted) * np.sqrt(refits.size / size))
    evidence = Evidence(
        statistic=statistic,
        p_value=p_value,
        gains=dict(found),
        needed=dict(needed),
        di_fitted=fitted,
        di_fitted_low=bound if em.converged else 0.0,
        resamples=len(refits.phi_share),
        failures=refits.failures,
    )
    # Where the shapes were not tried, another rule says so.
    gain, best_shape = min(((each, name) for name, each in found.items()), default=(np.inf, ""))
    margin, rival = min(((found[name] - needed[name], name) for name in found), default=(np.inf, ""))
    smaller = size * min(em.weight, 1 - em.weight)
    return evidence, verdict.UnlabelledFacts(
        pile_share(sample), smaller, size, bound, em.converged, p_value, censored, gain, best_shape, margin, rival
    )


def assess_unlabelled(scored: Scored, fits: dict[str, Fit], spec: Spec) -> tuple[Unlabelled, Fit]:
    """The assessment, and the blind EM fit that its verdict rests on."""
    sample = scored.sample
    family, scale_reason = choose_family(sample, spec.fixed_family, fits, None)
    em = fits[family.name]
    refits = refit(em, spec.resamples, bounded_size(len(sample), em.weight if em.converged else 0.5), spec.seed)
    evidence, facts = weigh_evidence(em, fits, refits)
    judged, reason = verdict.judge(facts)
    estimates, mixtures = blind_estimates(em, em.mixture, refits, spec)
    method = {"feasible": "em", "borderline": "stabilized"}.get(judged, "none")
    fitting = Fitting(
        **on_scale(em, fits, refits),
        scale_reason=scale_reason,
        estimates=estimates,
        method=method if method in mixtures else "none",
        classifier=classifier_from(em.mixture, sample, em.weight) if em.converged else None,
        picture=picture(sample, family, None, mixtures, surface=True),
    )
    return Unlabelled(
        about=scored.about, verdict=judged, reason=reason, cautions=[], fitting=fitting, evidence=evidence
    ), em
