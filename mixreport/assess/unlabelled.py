"""Assessing one score in one stratum with no labels at all."""

import numpy as np

from mixreport.assess import verdict
from mixreport.assess.classifier import classifier_from
from mixreport.assess.division import division_of, on_other_scales, spanning
from mixreport.assess.estimates import blind_estimates, on_scale
from mixreport.assess.mending import for_family, unrounded
from mixreport.assess.models import compare_models, three_groups
from mixreport.assess.pictures import picture
from mixreport.assess.scale import choose_family
from mixreport.assess.scored import Scored
from mixreport.core import NORMAL, Fit
from mixreport.core.adequacy import pile_share
from mixreport.estimators.likelihood.homogeneity import homogeneity_test
from mixreport.estimators.likelihood.single_shapes import SHAPES, gains
from mixreport.estimators.methods import fit_one
from mixreport.findings import Finding
from mixreport.inference.bootstrap import Refits, refit
from mixreport.inference.replicate import bounded_size
from mixreport.results.assessment import Estimate, Evidence, Fitting, Model, Unlabelled
from mixreport.results.records import Interval
from mixreport.spec import Spec
from mixreport.thresholds import MOST_CENSORED


def smoothed(em: Fit) -> Fit:
    """The fit without coarse rounding, which makes any curve that is steep at a tied value look good."""
    if (sample := unrounded(em.sample)) is em.sample:
        return em
    return fit_one(for_family(sample, em.mixture.family) or em.sample, "em", em.mixture.family)


def _gains_over_shapes(em: Fit, raw: Fit) -> dict[str, float]:
    """The mixture's gain over each single shape, which may lie on the fit's own axis or on the raw values."""
    shapes = [each for each in SHAPES if each.takes_censoring or em.sample.sides is None]
    least = gains(em.sample[None], em.fits.mixture, shapes)[0]
    if raw is not em and raw.converged:
        least = np.minimum(least, gains(raw.sample[None], raw.fits.mixture, shapes)[0] + em.loglik - raw.loglik)
    return {each.name: float(gain) for each, gain in zip(shapes, least, strict=True)}


def _fewest_distinct(em: Fit) -> float:
    second = em.mixture.posterior(np.unique(em.sample.exact)) > 0.5
    return min(second.sum(), (~second).sum())


def weigh_evidence(
    em: Fit, smooth: Fit, refits: Refits, models: list[Model]
) -> tuple[Evidence, verdict.UnlabelledFacts]:
    family, size, censored = em.mixture.family, em.n, em.sample.censored / em.n
    statistic, p_value = (float(each[0]) for each in homogeneity_test(smooth.sample[None], family))
    found = {}
    if smooth.converged and censored <= MOST_CENSORED:
        found = _gains_over_shapes(smooth, smooth if family == NORMAL else fit_one(smooth.sample, "em", NORMAL))
    needed = {each.name: each.needed(size) for each in SHAPES if each.name in found}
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
        models=models,
    )
    # Where the shapes were not tried, another rule says so.
    gain, best_shape = min(((each, name) for name, each in found.items()), default=(np.inf, ""))
    margin, rival = min(((found[name] - needed[name], name) for name in found), default=(np.inf, ""))
    return evidence, verdict.UnlabelledFacts(
        pile=pile_share(em.sample),
        smaller_group=size * min(em.weight, 1 - em.weight),
        size=size,
        di_low=bound,
        converged=em.converged and smooth.converged,
        p_value=p_value,
        censored=censored,
        gain=gain,
        best_shape=best_shape,
        margin=margin,
        rival=rival,
        three_groups=bool(models) and three_groups(models, family.to_axis(smooth.sample.values)),
        distinct=_fewest_distinct(em),
    )


def assess_unlabelled(scored: Scored, fits: dict[str, Fit], spec: Spec) -> tuple[Unlabelled, Fit]:
    """The assessment, and the blind EM fit that its verdict rests on."""
    family, scale_reason = choose_family(scored.sample, spec.fixed_family, fits, None)
    em, sample = fits[family.name], fits[family.name].sample
    refits = refit(em, spec.resamples, bounded_size(len(sample), em.weight if em.converged else 0.5), spec.seed)
    smooth = smoothed(em)
    evidence, facts = weigh_evidence(em, smooth, refits, compare_models(smooth.sample, family))
    judged, reason = verdict.judge(facts)
    estimates, mixtures = blind_estimates(em, em.mixture, refits, spec)
    settled = on_scale(em, fits, refits)
    if facts.three_groups:  # one of any two components would be two groups in one
        merged = {"status": "not_applicable", "findings": [Finding("merges_groups")]}
        estimates, mixtures = (
            [Estimate.model_validate({"method": each.method, "label": each.label} | merged) for each in estimates],
            {},
        )
        settled["phi_cc"] = Interval()
    division, by_scale, cautions = None, {}, list[Finding]()
    if judged != "not_feasible":
        by_scale = {family.transform: division_of(em)}
        by_scale |= {} if spec.fixed_family else on_other_scales(scored.sample, family.transform)
        division, cautions = spanning(by_scale[family.transform], by_scale)
    method = {"feasible": "em", "borderline": "stabilized"}.get(judged, "none")
    fitting = Fitting(
        **settled,
        scale_reason=scale_reason,
        estimates=estimates,
        method=method if method in mixtures else "none",
        classifier=classifier_from(em.mixture, sample, em.weight) if "em" in mixtures else None,
        picture=picture(sample, family, None, mixtures, surface=True),
    )
    found = {"verdict": judged, "reason": reason, "cautions": cautions, "division": division, "by_scale": by_scale}
    return Unlabelled.model_validate(found | {"about": scored.about, "fitting": fitting, "evidence": evidence}), em
