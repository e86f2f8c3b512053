"""Assessing one marker in one stratum, with the groups known."""

from functools import cache

import numpy as np

from mixreport.analysis import decision, guidance, ranks, recovery, shape, uncertainty, verdict
from mixreport.analysis.bootstrap import limits_from
from mixreport.analysis.estimates import as_estimate, blind_estimates, methods_for
from mixreport.analysis.pictures import picture
from mixreport.analysis.replicate import Arrays
from mixreport.analysis.scale import choose_family
from mixreport.analysis.trials import own_study
from mixreport.core.arrays import Array
from mixreport.core.families import NORMAL, Family
from mixreport.core.fit import Fit
from mixreport.core.mixture import Mixture
from mixreport.core.sample import Sample
from mixreport.core.separation import hosmer_h, nityasuddhi_d
from mixreport.estimators.labelled import fit_labelled
from mixreport.estimators.methods import refusal
from mixreport.results import Decision, Interval, Panel, Recovery
from mixreport.spec import Spec

USEFUL_AUC = 0.75


def assess_labelled(panel: Panel, sample: Sample, levels: Array, fits: dict[str, Fit], spec: Spec) -> Fit | None:
    """Fill in `panel`, and return the blind EM fit that its verdict rests on.

    The sample holds the labelled subjects, sorted by label and then value.
    """
    sizes = np.array([panel.counts.control, panel.counts.case])
    share = float(sizes[1] / sizes.sum())
    in_use = spec.prevalence or share

    @cache
    def resampled(family: Family, cases: float) -> Arrays:
        return recovery.resample(sample, family, cases, spec.resamples, spec.seed)

    def recovery_at(family: Family, cases: float = in_use) -> Recovery:
        return recovery.summarise(resampled(family, cases), resampled(family, cases)["rows"].shape[1], cases)

    def interval(mixture: Mixture) -> Interval:
        draws = resampled(mixture.family, share)
        return uncertainty.di_interval(mixture, draws["labelled"], sizes, draws["rows"].shape[1])

    family, scale_reason = choose_family(sample, spec.fixed_family, fits, recovery_at)
    known = Fit("labelled", sample, fit_labelled(sample[None], family, errors=True))
    if not known.converged:
        panel.reason = "A group's mean and SD cannot be estimated: too few of its values are exact and distinct."
        return None
    truth, draws = known.mixture, resampled(family, share)
    em, drawn_size = fits[family.name].matched(truth), draws["rows"].shape[1]
    panel.family, panel.scale_reason, panel.di = family.name, scale_reason, interval(truth)
    raw = fit_labelled(sample[None], NORMAL).mixture[0]
    if np.isfinite(raw.vector).all():
        panel.raw_groups = raw.vector[1:].tolist()
        panel.di_raw = panel.di if family is NORMAL else interval(raw)
    _describe_separation(panel, sample, truth, spec)
    panel.recovery = recovery_at(family)
    panel.recovery_in_study = recovery_at(family, share) if spec.prevalence else None

    estimates, mixtures = blind_estimates(em, truth, (draws, drawn_size), spec)
    panel.estimates = [as_estimate(known, "labelled"), *estimates]
    able = [method for method in methods_for(family, spec) if not refusal(method, family, em.sample, {})]
    panel.trials = own_study(sample, truth, able, spec.trials, spec.seed)
    panel.method, panel.guidance = guidance.advise(truth, len(sample), panel.trials, set(mixtures))
    if em.converged:
        value, low, high = limits_from(em, draws, drawn_size)["phi_cc"]
        panel.phi_cc = Interval(value=value, low=low, high=high)
    # The rule, like the verdict, belongs to the population where the marker will be used.
    population = recovery.at_prevalence(sample, in_use) if spec.prevalence else sample
    own = recovery.hide_and_refit(population[None].tidied(), family)
    blind, panel.recovered = Mixture(family, own["blind"][0]), bool(own["recovered"][0])
    panel.decision = Decision(text="The blind fit failed, so it gives no rule.")
    if np.isfinite(blind.vector).all():
        rule = decision.describe(blind, population, panel.unit)
        panel.decision = decision.with_accuracy(rule, blind, sample, levels, resampled(family, in_use), in_use)
    panel.picture = picture(sample, family, truth, mixtures, surface=True)
    _judge(panel, sample, truth)
    return em


def _describe_separation(panel: Panel, sample: Sample, truth: Mixture, spec: Spec) -> None:
    di, groups = float(truth.disparity), shape.by_group(ranks.at_common_limits(sample))
    panel.band, panel.driver = guidance.band_of(di), guidance.driver_of(truth)
    panel.di_chance = uncertainty.chance_di(sample, truth.family, float(truth.weight), spec.resamples, spec.seed)
    panel.di_free = ranks.free_di(*groups)
    panel.auc, panel.direction = ranks.auc(*groups)
    _, mean1, mean2, sd1, sd2 = truth.moments if truth.family.name == "weibull" else truth.vector
    if np.isfinite([mean1, mean2, sd1, sd2]).all():
        panel.hosmer_h, panel.nityasuddhi_d = (hosmer_h(mean1, sd1, mean2, sd2), nityasuddhi_d(mean1, sd1, mean2, sd2))
    panel.cautions += shape.group_cautions(sample, truth.family, di, panel.di_free) + shape.circular_caution(*groups)


def _judge(panel: Panel, sample: Sample, truth: Mixture) -> None:
    assert panel.recovery is not None
    di, low, free, chance, area = np.array(
        [panel.di.value, panel.di.low, panel.di_free, panel.di_chance, panel.auc.value], float
    )
    facts = verdict.Facts(
        pile=shape.largest_pile(sample),
        smaller_group=min(panel.counts.control, panel.counts.case),
        di=di,
        di_low=low,
        di_free=free,
        di_chance=chance,
        exception=guidance.papers_exception(di, guidance.driver_of(truth), len(sample)),
        recovery=panel.recovery.value,
        recovered=bool(panel.recovered),
    )
    panel.verdict, panel.reason, panel.rule = verdict.judge(verdict.LABELLED, facts)
    beyond_chance = (panel.auc.low or 0) > 0.5
    panel.separates_only = bool(panel.verdict != "feasible" and area >= USEFUL_AUC and beyond_chance)
