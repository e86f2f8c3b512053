"""Assessing one score in one stratum, with the groups known."""

from dataclasses import replace
from functools import cache

import numpy as np

from mixreport.assess import cautions, guidance, verdict
from mixreport.assess.accuracy import accuracy_of
from mixreport.assess.classifier import classifier_from
from mixreport.assess.covariates import adjusted_di
from mixreport.assess.estimates import as_estimate, blind_estimates, methods_for, on_scale
from mixreport.assess.pictures import picture
from mixreport.assess.scale import choose_family
from mixreport.assess.scored import Scored, mostly_guessed
from mixreport.core import NORMAL, Family, Fit, Mixture, Sample, Workers
from mixreport.core.adequacy import pile_share
from mixreport.core.mixture import PARAMETERS
from mixreport.core.separation import hosmer_h, nityasuddhi_d
from mixreport.estimators.likelihood.labelled import fit_labelled
from mixreport.estimators.methods import fit_one, refusal
from mixreport.findings import Finding
from mixreport.inference import disparity, ranks, recovery
from mixreport.inference.trials import own_trials
from mixreport.results.assessment import Accuracy, Fitting, Labelled, NotAssessable, Separation
from mixreport.results.records import Interval, Recovery
from mixreport.scores.mending import for_family
from mixreport.spec import Spec
from mixreport.thresholds import DI_SHIFT, RELIABLE_RECOVERY, USEFUL_AUC


def _separation(
    scored: Scored, sample: Sample, truth: Mixture, resamples: recovery.Resamples, spec: Spec
) -> tuple[Separation, list[Finding]]:
    """Everything about the known groups, and the cautions that it raises."""
    family, groups = truth.family, ranks.comparable(scored.recorded)
    sizes, drawn_size = np.array([len(group) for group in groups]), resamples.size
    raw, interval = truth, disparity.di_interval(truth, resamples.attempts.labelled, sizes, drawn_size)
    raw_interval = interval
    if family != NORMAL or sample.censored != scored.recorded.censored:
        raw, raw_interval = fit_labelled(scored.recorded[None], NORMAL).mixture[0], Interval()
        if raw.found:
            raw_interval = disparity.di_interval(
                raw, recovery.groups_in(scored.recorded, resamples.rows), sizes, drawn_size
            )
    _, mean1, mean2, sd1, sd2 = moments = (truth.on_axis if family.normal_on_axis else truth).moments
    indices = [
        index(mean1, sd1, mean2, sd2) if np.isfinite(moments).all() else None for index in (hosmer_h, nityasuddhi_d)
    ]
    di, di_free, (auc, direction) = (
        float(truth.disparity),
        ranks.free_di(*groups),
        ranks.auc(groups[0], groups[1], scored.score.aimed),
    )
    adjusted = {each.column.name: adjusted_di(sample, family, each) for each in scored.covariates}
    separation = Separation(
        di=interval,
        di_raw=raw_interval,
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


def _facts(
    scored: Scored, found: Separation, chances: list[Recovery], recovered: bool, accuracy: Accuracy | None
) -> verdict.LabelledFacts:
    di, low, free, by_chance = np.array([found.di.value, found.di.low, found.di_free, found.di_chance], float)
    return verdict.LabelledFacts(
        pile=pile_share(scored.sample),
        smaller_group=min(scored.about.counts.control, scored.about.counts.case),
        di=di,
        di_low=low,
        di_free=free,
        di_chance=by_chance,
        exception=guidance.papers_exception(di, found.driver, len(scored.sample)),
        recovery=chances[0].value,
        predicted=chances[-1].value,
        recovered=recovered,
        aimed_low=(found.auc.low or 0) if scored.score.aimed else 1,
        aimed_auc=(found.auc.value or 0) if scored.score.aimed else 1,
        guessed=mostly_guessed(scored),
        placed=min(accuracy.own_rates) if accuracy else np.nan,
    )


def assess_labelled(scored: Scored, fits: dict[str, Fit], spec: Spec) -> tuple[Labelled | NotAssessable, Fit | None]:
    """The assessment, and the blind EM fit that its verdict rests on."""
    about, share = scored.about, scored.about.counts.case / len(scored.sample)
    in_use = spec.prevalence or share

    samples = {name: replace(fit.sample, labels=scored.sample.labels) for name, fit in fits.items()}

    @cache
    def resampled(family: Family, cases: float) -> recovery.Resamples:
        return recovery.resample(samples[family.name], family, cases, spec.resamples, spec.seed)

    # The scale is chosen at the study's own share, so that the groups' separation does not depend on a prevalence.
    family, scale_reason = choose_family(
        scored.sample, spec.fixed_family, fits, lambda each: resampled(each, share).recovery
    )
    scale_reason = Finding("score_scale") if scored.score.signed else scale_reason
    sample = samples[family.name]
    known = Fit("labelled", sample, fit_labelled(sample[None], family, errors=True))
    if not known.converged:
        return NotAssessable(about=about, verdict="not_assessable", reason=Finding("no_group_fit"), cautions=[]), None
    truth, in_study, where_used = known.mixture, resampled(family, share), resampled(family, in_use)
    em = fits[family.name].matched(truth)
    separation, found = _separation(scored, sample, truth, in_study, spec)

    refits = in_study.refits_of(sample)
    estimates, mixtures = blind_estimates(em, truth, refits, spec)
    if about.counts.unlabelled:
        everyone = scored.everyone[~np.isnan(scored.everyone.values)]
        estimates.append(
            as_estimate(
                fit_one(for_family(everyone, family) or everyone, "em", family), "em_partial", "EM, some labels"
            )
        )
    able = [method for method in methods_for(family, spec) if not refusal(method, family, em.sample, {})]
    trials = own_trials(sample, truth, able, spec.trials, spec.seed, Workers(spec.workers)) if spec.trials else []
    method, advice = guidance.advise(truth, len(sample), trials, set(mixtures), in_study.recovery.value)

    # The rule, like the verdict, belongs to the population where the marker will be used.
    groups, blind = truth, em.mixture
    if spec.prevalence:
        population = recovery.at_prevalence(sample, in_use)
        groups, blind = (each[0] for each in recovery.hide_and_refit(population[None].tidied(), family)[:2])
    recovered, rules = bool(recovery.recovered(blind, groups)), where_used
    if not recovered and recovery.recovered(em.mixture, truth):
        # A fit that misses rare cases splits the controls instead. The study's own components give the better rule.
        blind, rules = em.mixture.weighted(in_use), in_study.weighted(in_use)
    classifier = classifier_from(blind, sample, in_use) if blind.found else None
    accuracy = accuracy_of(classifier, sample, scored.levels, rules) if classifier else None
    chances = [where_used.recovery]
    if guidance.printed(chances[0].value) >= RELIABLE_RECOVERY:  # else the verdict is settled without it
        chances.append(recovery.predicted(sample, family, where_used, spec.seed))
    judged, reason = verdict.judge(_facts(scored, separation, chances, recovered, accuracy))
    separates = (separation.auc.value or 0) >= USEFUL_AUC and (separation.auc.low or 0) > 0.5
    return Labelled(
        about=about,
        verdict=judged,
        reason=reason,
        cautions=found,
        fitting=Fitting(
            **on_scale(em, fits, refits),
            scale_reason=scale_reason,
            estimates=[as_estimate(known, "labelled", "labelled"), *estimates],
            method=method,
            classifier=classifier,
            picture=picture(sample, family, truth, mixtures, surface=True),
        ),
        separation=separation,
        recovery=where_used.recovery,
        recovery_in_study=in_study.recovery if spec.prevalence else None,
        recovery_predicted=chances[1] if chances[1:] else None,
        recovered=recovered,
        separates_only=judged != "feasible" and separates,
        accuracy=accuracy,
        guidance=advice,
        trials=trials,
    ), em
