"""Assessing one score in one stratum with no known cases."""

from typing import Any

import numpy as np

from mixreport.assess import verdict
from mixreport.assess.classifier import classifier_from
from mixreport.assess.division import OnScale, division_of, envelope, on_other_scales, spanning
from mixreport.assess.estimates import as_estimate, blind_estimates, on_scale
from mixreport.assess.models import compare_models, three_groups
from mixreport.assess.panel import Anchoring, anchor
from mixreport.assess.pictures import picture
from mixreport.assess.scale import choose_family
from mixreport.assess.scored import Scored
from mixreport.assess.strata import share_on, stratum_share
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
from mixreport.scores.mending import for_family, unrounded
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


def _weighed(em: Fit, spec: Spec) -> tuple[Refits, Evidence, verdict.UnlabelledFacts]:
    refits = refit(em, spec.resamples, bounded_size(em.n, em.weight if em.converged else 0.5), spec.seed)
    smooth = smoothed(em)
    return refits, *weigh_evidence(em, smooth, refits, compare_models(smooth.sample, em.mixture.family))


def _divided(
    scored: Scored, em: Fit, two_groups: bool, anchoring: Anchoring | None, spec: Spec
) -> tuple[dict[str, Any], list[Finding]]:
    """The shares and the cut-off: by a panel's fit, or else by the blind one, unless the panel speaks against it."""
    scales = anchoring.scales if anchoring else {}
    if two_groups and (anchoring is None or anchoring.reason.code in ("small_panel", "no_anchored_fit")):
        own = em.mixture.family.transform
        scales = {own: OnScale(em)} | ({} if spec.fixed_family else on_other_scales(scored.sample, own))
    by_scale, division, cautions = {name: division_of(each) for name, each in scales.items()}, None, list[Finding]()
    if anchoring and anchoring.scales:  # the share may be near 1, where standard errors say nothing
        by_scale = {
            name: each.model_copy(update={"share": share_on(scales[name], scored.sample)})
            for name, each in by_scale.items()
        }
    if by_scale:
        upwards = not next(iter(scales.values())).em.mixture.out_of_order()
        division, cautions = spanning(next(iter(by_scale.values())), by_scale, upwards)
        if anchoring and anchoring.shape_free:
            share = envelope(division.share, [division.share, anchoring.shape_free])
            division = division.model_copy(update={"share": share})
    strata = [stratum_share(name, part, scored.sample, list(scales.values())) for name, part in scored.strata.items()]
    cautions += [Finding("strata_pooled")] * bool(strata and not scales)
    return {
        "division": division,
        "by_scale": by_scale,
        "strata": strata,
        "panel": anchoring and anchoring.reason,
    }, cautions


def assess_unlabelled(scored: Scored, fits: dict[str, Fit], spec: Spec) -> tuple[Unlabelled, Fit]:
    """The assessment, and the blind EM fit that its verdict rests on."""
    family, scale_reason = choose_family(scored.sample, spec.fixed_family, fits, None)
    scale_reason = Finding("score_scale") if scored.score.signed else scale_reason
    everyone = scored.everyone[~np.isnan(scored.everyone.values)]

    def two_groups(blind: Fit = fits[family.name]) -> bool:
        return verdict.judge(_weighed(blind, spec)[2])[0] != "not_feasible"

    anchoring = anchor(everyone, spec.fixed_family, two_groups) if scored.everyone.labels is not None else None
    anchored = next(iter(anchoring.scales.values())).em if anchoring and anchoring.scales else None
    if anchored and anchored.family not in fits:
        anchoring, anchored = Anchoring(Finding("no_anchored_fit"), {}), None
    if anchored and not spec.fixed_family:
        family, scale_reason = (
            anchored.mixture.family,
            Finding.of("scale_by_panel", logs=anchored.mixture.family.logged),
        )
    em, sample = fits[family.name], fits[family.name].sample
    refits, evidence, facts = _weighed(em, spec)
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
    divided, cautions = _divided(scored, em, judged != "not_feasible", anchoring, spec)
    ruling = anchored.mixture if anchored else mixtures.get("em")
    if anchored:
        estimates = [*estimates, as_estimate(anchored, "em_partial", "EM, some labels")]
    method = {"feasible": "em", "borderline": "stabilized"}.get(judged, "none")
    fitting = Fitting(
        **settled,
        scale_reason=scale_reason,
        estimates=estimates,
        method="em_partial" if anchored else method if method in mixtures else "none",
        classifier=classifier_from(ruling, sample, float(ruling.weight)) if ruling else None,
        picture=picture(sample, family, None, {"em": anchored.mixture} if anchored else mixtures, surface=True),
    )
    found = {"verdict": judged, "reason": reason, "cautions": cautions} | divided
    return Unlabelled.model_validate(found | {"about": scored.about, "fitting": fitting, "evidence": evidence}), em
