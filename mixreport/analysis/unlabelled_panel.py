"""Assessing one marker in one stratum with no labels at all."""

import numpy as np

from mixreport.analysis import decision, shape, verdict
from mixreport.analysis.bootstrap import limits_from, refits
from mixreport.analysis.estimates import blind_estimates
from mixreport.analysis.pictures import picture
from mixreport.analysis.replicate import bounded_size
from mixreport.analysis.scale import choose_family
from mixreport.analysis.single_shapes import SHAPES, gains
from mixreport.core.families import NORMAL
from mixreport.core.fit import Fit
from mixreport.core.mixture import Mixture
from mixreport.core.sample import Sample
from mixreport.estimators.homogeneity import homogeneity_test
from mixreport.results import Evidence, Interval, Panel
from mixreport.spec import Spec


def _gains_over_shapes(em: Fit, fits: dict[str, Fit]) -> dict[str, float]:
    """The mixture's gain over each single shape, which may lie on the fit's own axis or on the raw values."""
    values = em.sample.values[None]
    least = gains(values, em.fits.mixture)[0]
    if em.family != NORMAL.name and (raw := fits[NORMAL.name]).converged:
        least = np.minimum(least, gains(values, raw.fits.mixture)[0] + em.loglik - raw.loglik)
    return {each.name: float(gain) for each, gain in zip(SHAPES, least, strict=True)}


def weigh_evidence(
    em: Fit, fits: dict[str, Fit], resampled: Mixture, drawn_size: int
) -> tuple[Evidence, verdict.Facts]:
    sample, size = em.sample, em.n
    censored = 0.0 if sample.sides is None else float(np.mean(sample.sides != 0))
    statistic, p_value = (float(each[0]) for each in homogeneity_test(sample[None], em.mixture.family))
    found = _gains_over_shapes(em, fits) if em.converged and censored <= verdict.MOST_CENSORED else {}
    needed = {each.name: each.needed(size) for each in SHAPES if found}
    fitted = float(em.mixture.disparity)
    bound = float(np.quantile(np.nan_to_num(resampled.disparity), 0.05))
    if bound > 0:
        bound = min(fitted, fitted + (bound - fitted) * np.sqrt(drawn_size / size))
    evidence = Evidence(
        statistic=statistic,
        p_value=p_value,
        gains=dict(found),
        needed=dict(needed),
        di_fitted=fitted,
        di_fitted_low=bound if em.converged else 0.0,
        resamples=len(resampled.weight),
        failures=int(np.isnan(resampled.weight).sum()),
    )
    facts = verdict.Facts(
        pile=shape.largest_pile(sample),
        smaller_group=size * min(em.weight, 1 - em.weight),
        di_low=bound,
        size=size,
        converged=em.converged,
        p_value=p_value,
        censored=censored,
        gains=found,
        margins={name: found[name] - needed[name] for name in found},
    )
    return evidence, facts


def assess_unlabelled(panel: Panel, sample: Sample, fits: dict[str, Fit], spec: Spec) -> Fit:
    """Fill in `panel`, and return the blind EM fit that its verdict rests on."""
    family, panel.scale_reason = choose_family(sample, spec.fixed_family, fits, None)
    em, size = (
        fits[family.name],
        bounded_size(len(sample), 0.5 if np.isnan(fits[family.name].weight) else fits[family.name].weight),
    )
    draws = refits(em, spec.resamples, size, spec.seed)
    panel.family = family.name
    panel.evidence, facts = weigh_evidence(em, fits, Mixture(family, draws["blind"]), size)
    panel.verdict, panel.reason, panel.rule = verdict.judge(verdict.UNLABELLED, facts)
    panel.estimates, mixtures = blind_estimates(em, em.mixture, (draws, size), spec)
    panel.method = (
        "em"
        if panel.verdict == "feasible"
        else "stabilized"
        if panel.verdict == "borderline" and "stabilized" in mixtures
        else "none"
    )
    if em.converged:
        value, low, high = limits_from(em, draws, size)["phi_cc"]
        panel.phi_cc = Interval(value=value, low=low, high=high)
        panel.decision = decision.describe(em.mixture, sample, panel.unit)
    panel.picture = picture(sample, family, None, mixtures, surface=True)
    return em
