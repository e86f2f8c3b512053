"""Assessing one score in one stratum, with the groups known."""

from collections.abc import Callable
from functools import cache

import numpy as np

from mixreport.assess import cautions, guidance, verdict
from mixreport.assess.accuracy import out_of_bag
from mixreport.assess.classifier import classifier_from
from mixreport.assess.covariates import adjusted_di
from mixreport.assess.estimates import as_estimate, blind_estimates, methods_for, on_scale
from mixreport.assess.pictures import picture
from mixreport.assess.scale import choose_family
from mixreport.assess.scored import Scored
from mixreport.core import NORMAL, Family, Fit, Mixture
from mixreport.core.adequacy import pile_share
from mixreport.core.mixture import PARAMETERS
from mixreport.core.separation import hosmer_h, nityasuddhi_d
from mixreport.estimators.likelihood.labelled import fit_labelled
from mixreport.estimators.methods import fit_one, refusal
from mixreport.findings import Finding
from mixreport.inference import disparity, ranks, recovery
from mixreport.inference.trials import own_trial
from mixreport.results.assessment import Fitting, Labelled, NotAssessable, Separation
from mixreport.results.records import Interval
from mixreport.spec import Spec
from mixreport.thresholds import DI_SHIFT, USEFUL_AUC


def _separation(
    scored: Scored, truth: Mixture, resampled: Callable[[Family], recovery.Resamples], spec: Spec
) -> tuple[Separation, list[Finding]]:
    """Everything about the known groups, and the cautions that it raises."""
    sample, family = scored.sample, truth.family
    groups = ranks.at_common_limits(sample).groups()

    @cache
    def interval(mixture: Mixture) -> Interval:
        draws, sizes = resampled(mixture.family), np.array([len(group) for group in groups])
        return disparity.di_interval(mixture, draws.attempts.labelled, sizes, draws.refits.size)

    raw = truth if family == NORMAL else fit_labelled(sample[None], NORMAL).mixture[0]
    _, mean1, mean2, sd1, sd2 = moments = (truth.on_axis if family.normal_on_axis else truth).moments
    indices = [
        index(mean1, sd1, mean2, sd2) if np.isfinite(moments).all() else None for index in (hosmer_h, nityasuddhi_d)
    ]
    di, di_free, (auc, direction) = float(truth.disparity), ranks.free_di(*groups), ranks.auc(*groups)
    adjusted = {each.column.name: adjusted_di(sample, family, each) for each in scored.covariates}
    separation = Separation(
        di=interval(truth),
        di_raw=interval(raw) if raw.found else Interval(),
        raw_groups={name: raw.params[name] for name in PARAMETERS[1:] if raw.found},
        di_chance=disparity.chance_di(sample, family, float(truth.weight), spec.resamples, spec.seed),
        di_free=di_free,
        di_adjusted={name: after for name, (_, after) in adjusted.items()},
        di_unadjusted={name: before for name, (before, _) in adjusted.items()},
        hosmer_h=indices[0],
        nityasuddhi_d=indices[1],
        auc=auc,
        direction=direction,
        band=guidance.band_of(di),
        driver=guidance.driver_of(truth),
    )
    tracked = [
        Finding.of("tracks_covariate", covariate=name, di=before, adjusted=after)
        for name, (before, after) in adjusted.items()
        if after <= before - DI_SHIFT
    ]
    return separation, cautions.of_groups(sample, family, di, di_free) + cautions.of_no_overlap(*groups) + tracked


def _facts(scored: Scored, found: Separation, chance: float, recovered: bool) -> verdict.LabelledFacts:
    di, low, free, by_chance = np.array([found.di.value, found.di.low, found.di_free, found.di_chance], float)
    return verdict.LabelledFacts(
        pile=pile_share(scored.sample),
        smaller_group=min(scored.about.counts.control, scored.about.counts.case),
        di=di,
        di_low=low,
        di_free=free,
        di_chance=by_chance,
        exception=guidance.papers_exception(di, found.driver, len(scored.sample)),
        recovery=chance,
        recovered=recovered,
    )


def assess_labelled(scored: Scored, fits: dict[str, Fit], spec: Spec) -> tuple[Labelled | NotAssessable, Fit | None]:
    """The assessment, and the blind EM fit that its verdict rests on."""
    about, sample = scored.about, scored.sample
    share = about.counts.case / len(sample)
    in_use = spec.prevalence or share

    @cache
    def resampled(family: Family, cases: float) -> recovery.Resamples:
        return recovery.resample(sample, family, cases, spec.resamples, spec.seed)

    family, scale_reason = choose_family(sample, spec.fixed_family, fits, lambda each: resampled(each, in_use).recovery)
    known = Fit("labelled", sample, fit_labelled(sample[None], family, errors=True))
    if not known.converged:
        return NotAssessable(about=about, verdict="not_assessable", reason=Finding("no_group_fit"), cautions=[]), None
    truth, in_study, where_used = known.mixture, resampled(family, share), resampled(family, in_use)
    em = fits[family.name].matched(truth)
    separation, found = _separation(scored, truth, lambda each: resampled(each, share), spec)

    estimates, mixtures = blind_estimates(em, truth, in_study.refits, spec)
    if about.counts.unlabelled:
        estimates.append(as_estimate(fit_one(scored.everyone, "em", family), "em_partial", "EM, some labels"))
    able = (method for method in methods_for(family, spec) if not refusal(method, family, em.sample, {}))
    trials = [own_trial(sample, truth, method, spec.trials, spec.seed) for method in able]
    method, advice = guidance.advise(truth, len(sample), trials, set(mixtures), in_study.recovery.value)

    # The rule, like the verdict, belongs to the population where the marker will be used.
    population, groups, blind = sample, truth, em.mixture
    if spec.prevalence:
        population = recovery.at_prevalence(sample, in_use)
        groups, blind = (each[0] for each in recovery.hide_and_refit(population[None].tidied(), family)[:2])
    classifier = classifier_from(blind, population, in_use) if blind.found else None
    recovered = bool(recovery.recovered(blind, groups))
    judged, reason = verdict.judge(_facts(scored, separation, where_used.recovery.value, recovered))
    separates = (separation.auc.value or 0) >= USEFUL_AUC and (separation.auc.low or 0) > 0.5
    return Labelled(
        about=about,
        verdict=judged,
        reason=reason,
        cautions=found,
        fitting=Fitting(
            **on_scale(em, fits, in_study.refits),
            scale_reason=scale_reason,
            estimates=[as_estimate(known, "labelled", "labelled"), *estimates],
            method=method,
            classifier=classifier,
            picture=picture(sample, family, truth, mixtures, surface=True),
        ),
        separation=separation,
        recovery=where_used.recovery,
        recovery_in_study=in_study.recovery if spec.prevalence else None,
        recovered=recovered,
        separates_only=judged != "feasible" and separates,
        accuracy=out_of_bag(classifier, sample, scored.levels, where_used) if classifier else None,
        guidance=advice,
        trials=trials,
    ), em
