from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from support import EXAMPLES, QUICK, analyse, assessed, frame_of, mixture, r_numbers, saved, study_frame

import mixreport
from mixreport.assess import guidance
from mixreport.assess.verdict import LabelledFacts, judge
from mixreport.core.families import NORMAL
from mixreport.core.mixture import Mixture
from mixreport.core.sample import Sample
from mixreport.estimators.likelihood.labelled import fit_labelled
from mixreport.estimators.likelihood.regression import regress
from mixreport.inference import disparity, recovery
from mixreport.report.rule import rule_of
from mixreport.studies.populations import PAPER_CASES

TABLE_5 = [0.192, 0.308, 0.308, 0.336, 0.153, 0.354, 0.343, 0.344, 0.370, 0.465]
SOUND = {
    "aimed_low": 1,
    "aimed_auc": 1,
    "guessed": False,
    "pile": 0,
    "smaller_group": 50,
    "di": 0.8,
    "di_low": 0.7,
    "di_free": 0.8,
    "di_chance": 0.2,
    "recovery": 0.9,
}
SOUND |= {"exception": False, "recovered": True, "predicted": 0.8, "placed": 0.9}


def codes(found):
    return [note.code for note in found.cautions]


def test_the_synthetic_study_gives_table_5_and_no_feasible_marker():
    analysis = mixreport.analyze(study=EXAMPLES / "synthetic_hd.toml", **QUICK)
    summary, change = analysis.summary, analysis.results.changes[2]
    assert summary["di_raw"].tolist() == pytest.approx(TABLE_5, abs=0.001)
    assert summary[["n_control", "n_case"]].iloc[-1].tolist() == [41, 104]
    assert "feasible" not in set(summary["verdict"])
    assert change.change.low < change.change.value == pytest.approx(0.354 - 0.153, abs=0.002)


def test_wisconsin_worst_concave_points_is_feasible_and_radius_stays_raw():
    markers = ["worst concave points", "worst radius"]
    summary = mixreport.analyze(study=EXAMPLES / "wisconsin.toml", markers=markers, r_check=False, trials=50).summary
    assert summary[["verdict", "transform"]].to_numpy().tolist() == [["feasible", "none"]] * 2


@pytest.mark.parametrize("name", PAPER_CASES)
def test_the_papers_cases_get_their_band_and_driver(name):
    assert guidance.driver_of(PAPER_CASES[name]) == {"A": "means", "B": "variances", "C": "both"}[name[0]]
    assert (
        guidance.band_of(PAPER_CASES[name].disparity)
        == {"1": "poor", "2": "poor", "3": "good", "4": "excellent"}[name[1]]
    )


@pytest.mark.parametrize(
    ("di", "driver", "size", "method"),
    [
        (0.6, "means", 100, "em"),
        (0.4, "both", 100, "cecf"),
        (0.4, "variances", 100, "em"),
        (0.28, "variances", 200, "em"),
        (0.28, "variances", 199, "none"),
        (0.2, "variances", 500, "none"),
    ],
)
def test_the_papers_advice(di, driver, size, method):
    assert guidance.papers_advice(di, driver, size)[0] == method


@pytest.mark.parametrize(
    ("changed", "verdict", "rule"),
    [
        ({}, "feasible", "groups_found"),
        ({"di": 0.5498, "pile": 0.05}, "feasible", "groups_found"),
        ({"di": 0.54}, "borderline", "caution_band"),
        ({"di": 0.30}, "not_feasible", "poor_band"),
        ({"di": 0.28, "exception": True}, "borderline", "caution_band"),
        ({"di_free": 0.2}, "not_feasible", "shape_inflates"),
        ({"di_free": 0.4}, "borderline", "shape_doubt"),
        ({"recovery": 0.6}, "borderline", "unreliable"),
        ({"recovery": 0.1, "di": 0.5}, "not_feasible", "rarely_recovers"),
        ({"recovered": False}, "borderline", "own_fit_missed"),
        ({"predicted": 0.6}, "borderline", "may_not_repeat"),
        ({"placed": 0.5}, "borderline", "group_misplaced"),
        ({"smaller_group": 9}, "borderline", "small_group"),
        ({"di_low": np.nan}, "borderline", "uncertain"),
        ({"pile": 0.3}, "borderline", "pile"),
    ],
)
def test_each_rule_can_lower_the_verdict(changed, verdict, rule):
    judged, reason = judge(LabelledFacts(**SOUND | changed))
    assert (judged, reason.code) == (verdict, rule)
    assert "{" not in reason.message


@pytest.mark.parametrize(
    ("vector", "expected"),
    [
        ([0.38, 0.4, 3, 1, 2], True),
        ([0.7, 3, 0, 2, 1], True),
        ([0.41, 0, 3, 1, 2], False),
        ([0.3, 0.6, 3, 1, 2], False),
        ([np.nan] * 5, False),
    ],
)
def test_what_counts_as_recovered(vector, expected):
    assert recovery.recovered(Mixture.of(NORMAL, *vector), Mixture.of(NORMAL, 0.3, 0, 3, 1, 2)) == expected


def test_two_identical_components_do_not_recover_groups_of_equal_means():
    assert not recovery.recovered(Mixture.of(NORMAL, 0.5, 0, 0, 2, 2), Mixture.of(NORMAL, 0.5, 0, 0, 1, 3))


@pytest.mark.parametrize(("means", "sds"), [((0, 5), (1, 1)), ((5, 0), (1, 1)), ((0, 0), (1, 10)), ((0, 0), (10, 1))])
def test_components_are_matched_to_groups_and_accuracy_is_the_true_rules(means, sds):
    values, cases = mixture(1000, 0.3, means, sds)
    found = assessed(frame_of(values, cases))
    assert found.verdict == "feasible"
    assert found.separation.di.value == pytest.approx(
        1 - NormalDist.from_samples(values[cases]).overlap(NormalDist.from_samples(values[~cases]))
    )
    assert found.separation.auc.value == pytest.approx(max(roc_auc_score(cases, values), roc_auc_score(cases, -values)))
    for method in ("em", "cecf", "stabilized"):
        assert found.fitting.estimate(method).values["weight"] == pytest.approx(cases.mean(), abs=0.06)
    called = 0.3 * stats.norm.pdf(values, means[1], sds[1]) > 0.7 * stats.norm.pdf(values, means[0], sds[0])
    rule = found.accuracy
    assert (rule.sensitivity.value, rule.specificity.value) == pytest.approx(
        (called[cases].mean(), 1 - called[~cases].mean()), abs=0.03
    )
    assert rule.ppv == pytest.approx(cases[called].mean(), abs=0.03)
    assert sum(cutoff.supported for cutoff in found.fitting.classifier.cutoffs) == (2 if means[0] == means[1] else 1)


def test_the_result_ignores_row_order_units_and_workers():
    frame = study_frame().assign(other=lambda table: table.tau * 1000 + 7)
    first, second = analyse(frame, workers=1).summary, analyse(frame.sample(frac=1, random_state=0), workers=2).summary
    pd.testing.assert_frame_equal(first, second, check_exact=True)
    figures = first[["di", "di_low", "di_high", "recovery", "sensitivity"]]
    assert figures.iloc[0].tolist() == pytest.approx(figures.iloc[1].tolist())


@pytest.mark.parametrize(("size", "gap", "sd"), [(20, 0.25, 1), (20, 2.56, 1), (100, 0.3, 1.7)])
def test_the_di_interval_covers(size, gap, sd):
    rng, truth, labels, covered = (
        np.random.default_rng(0),
        mixreport.disparity_index(0, 1, gap, sd),
        np.repeat([0, 1], size).astype(np.int8),
        [],
    )
    for _ in range(250):
        sample = Sample(rng.normal(gap * labels, 1 + (sd - 1) * labels), None, labels)
        draws = fit_labelled(sample[recovery.draw_rows(rng, (300, 2 * size), sample, 0.5)], NORMAL).mixture
        interval = disparity.di_interval(
            fit_labelled(sample[None], NORMAL).mixture[0], draws, np.array([size, size]), 2 * size
        )
        covered.append(interval.low <= truth <= interval.high)
    assert 0.91 <= np.mean(covered) <= 0.995


def test_with_no_difference_the_interval_reaches_zero_and_chance_is_as_simulated():
    found = assessed(study_frame(100, weight=0.5, means=(0, 0), sds=(1, 1)), resamples=1000)
    groups = np.random.default_rng(0).normal(size=(2, 4000, 50))
    chance = mixreport.disparity_index(*(part for group in groups for part in (group.mean(1), group.std(1, ddof=1))))
    assert found.separation.di.low == pytest.approx(0, abs=1e-9)
    assert found.separation.di_chance == pytest.approx(np.quantile(chance, 0.95), abs=0.025)


def test_a_large_study_is_resampled_at_a_bounded_size_but_keeps_its_own_precision():
    small, large = assessed(study_frame(2000), resamples=200), assessed(study_frame(50_000), resamples=200)
    assert large.recovery.size == 2000
    assert (small.separation.di.high - small.separation.di.low) / (
        large.separation.di.high - large.separation.di.low
    ) == pytest.approx(5, rel=0.25)


def test_log_normal_groups_are_analysed_on_logs_unless_the_user_says_not():
    values, cases = mixture(300)
    frame = frame_of(np.exp(values), cases)
    chosen, fixed = assessed(frame), assessed(frame, transform="none")
    assert (chosen.fitting.transform, chosen.verdict, fixed.fitting.transform) == ("log", "feasible", "none")
    assert chosen.separation.di.value == pytest.approx(assessed(frame_of(values, cases)).separation.di.value)
    assert chosen.separation.di_raw.value == fixed.separation.di.value
    assert "skew" in codes(fixed)


def test_a_di_that_outliers_carry_is_not_feasible():
    values, cases = mixture(300, means=(0, 0.3), sds=(1, 1))
    values[np.flatnonzero(cases)[:3]] = [300, 500, 900]
    found = assessed(frame_of(values, cases))
    assert (found.separation.band, found.verdict) == ("excellent", "not_feasible")
    assert "outliers" in codes(found)
    assert found.separation.di_free < 0.3


def test_a_marker_that_separates_but_cannot_find_says_so():
    found = assessed(study_frame(150, weight=0.5, means=(0, 1.4), sds=(1, 1)))
    assert found.verdict != "feasible"
    assert found.separates_only


def test_zeros_missing_codes_piles_and_uneven_missing_values_are_pointed_out():
    values, cases = mixture(300, means=(20, 24.5))
    index = np.arange(300)
    columns = {
        "zeros_apart": np.where(index < 30, 0, values),
        "stray_values": np.where(index < 2, -999, values),
        "ceiling": np.minimum(values, np.sort(values)[-10]),
        "ties": np.round(values / 2),
        "missing_imbalance": np.where(cases & (index < 120), np.nan, values),
    }
    clean, *others = analyse(frame_of(values, cases, **columns)).results.assessments
    assert codes(clean) == []
    assert all(found.about.marker in codes(found) for found in others)
    assert others[2].verdict == "feasible", "a small pile alone lowers no verdict"


def test_censoring_keeps_di_and_is_refused_by_cecf():
    values, cases = mixture(1500, means=(5, 7), sds=(1, 1.3))
    floor = np.quantile(values, 0.2)
    whole, cut = assessed(frame_of(values, cases)), assessed(frame_of(values, cases), floor={"tau": floor})
    assert cut.about.censored == 300
    assert cut.separation.di.value == pytest.approx(whole.separation.di.value, abs=0.02)
    assert {each.method: each.status for each in cut.fitting.estimates}["cecf"] == "not_applicable"


def test_prevalence_redoes_recovery_and_predictive_values():
    frame = study_frame(300, means=(0, 3.5), sds=(1, 1))
    usual, rare = assessed(frame), assessed(frame, prevalence=0.02)
    assert rare.recovery.value < usual.recovery.value - 0.2
    assert rare.recovery_in_study == usual.recovery


def test_predictive_values_are_what_the_rule_gives_in_a_new_population():
    found = assessed(study_frame(4000, means=(0, 3), sds=(1, 1)), prevalence=0.1)
    values, cases = mixture(200_000, 0.1, (0, 3), (1, 1), seed=1)
    called = values > float(rule_of(found).condition.removeprefix("above "))
    assert found.accuracy.ppv == pytest.approx(cases[called].mean(), abs=0.03)
    assert found.accuracy.npv == pytest.approx(1 - cases[~called].mean(), abs=0.01)


@pytest.mark.r
def test_the_auc_and_its_interval_are_delongs_as_in_proc(tmp_path):
    values, cases = mixture(150, means=(0, 1.5))
    frame = frame_of(values.round(1), cases)
    theirs = r_numbers(
        "d <- read.csv(a[1]); r <- pROC::roc(d$group == 'case', d$tau, direction = '<', quiet = TRUE); auc <- r$auc[1];"
        "c(auc, plogis(qlogis(auc) + c(-1, 1) * qnorm(0.975) * sqrt(pROC::var(r, method = 'delong')) / (auc * (1 - "
        "auc))))",
        saved(tmp_path, frame),
    )
    ours = assessed(frame).separation.auc
    assert [ours.value, ours.low, ours.high] == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize(("means", "sds"), [((0, 2), (1, 1)), ((0, 0), (1, 4)), ((1, 0), (3, 1))])
def test_the_distribution_free_di_is_the_best_of_every_interval(means, sds):
    values, cases = mixture(80, means=means, sds=sds)
    values = values.round(1)
    inside = ((low <= values) & (values <= high) for low in set(values) for high in set(values))
    best = max(abs(held[cases].mean() - held[~cases].mean()) for held in inside)
    assert assessed(frame_of(values, cases)).separation.di_free == pytest.approx(best)


@pytest.mark.r
@pytest.mark.parametrize("covariate", ["age", "site"])
def test_adjusted_di_is_that_of_lms_partial_residuals(tmp_path, covariate):
    (age, cases), rng = mixture(200, means=(50, 58), sds=(6, 6)), np.random.default_rng(1)
    site = np.array(list("abc"))[rng.binomial(2, 0.3 + 0.3 * cases)]
    frame = frame_of(age / 5 + 2 * (site == "b") + cases + rng.normal(size=200), cases, age=age, site=site)
    theirs = r_numbers(
        f"d <- read.csv(a[1]); left <- d$tau - predict(lm(tau ~ group + {covariate}, d), type = 'terms')[, 2];"
        "sapply(split(left, d$group), function(x) c(mean(x), sd(x)))",
        saved(tmp_path, frame),
    )
    ours = assessed(frame, markers="tau", covariates=covariate, transform="none").separation.di_adjusted[covariate]
    assert ours == pytest.approx(1 - NormalDist(*theirs[:2]).overlap(NormalDist(*theirs[2:])))


def test_pooled_levels_get_their_own_sensitivity():
    values, cases = mixture(400)
    frame = pd.DataFrame({"group": np.where(cases, np.where(values > 3, "severe", "mild"), "well"), "tau": values})
    by_level = assessed(frame, case=["mild", "severe"], control="well").accuracy.by_level
    assert by_level["mild"] < 0.8 < 0.99 < by_level["severe"]


def test_a_marker_that_only_tracks_age_shows():
    age, cases = mixture(400, means=(50, 68), sds=(5, 5))
    rng = np.random.default_rng(1)
    results = analyse(
        frame_of(age / 10 + rng.normal(0, 0.2, 400), cases, age=age, sex=rng.choice(["f", "m"], 400)),
        covariates=["age", "sex"],
    ).results
    (found,) = results.assessments
    assert found.separation.di_adjusted["age"] < 0.25
    assert found.separation.di_adjusted["sex"] == pytest.approx(found.separation.di.value, abs=0.01)
    assert codes(found) == ["tracks_covariate"]
    assert [row.di for row in results.balance] == pytest.approx([0.95, 0], abs=0.08)


def test_blank_labels_join_a_further_fit():
    frame = study_frame(300)
    frame.loc[100:, "group"] = None
    found = assessed(frame)
    expected = mixreport.fit(frame.tau, labels=frame.group.map({"control": 0, "case": 1}))
    assert found.about.counts.unlabelled == 200
    assert found.fitting.estimate("em_partial").values["mean2"] == pytest.approx(expected.means[1])


def test_markers_that_cannot_be_assessed_get_a_reason_and_the_rest_go_on():
    frame = study_frame(100, means=(0, 6)).assign(
        flat=1.0, binary=np.arange(100) % 2, rare=lambda table: table.tau.where(table.index < 6)
    )
    summary = analyse(frame).summary
    assert summary["verdict"].tolist() == ["feasible"] + ["not_assessable"] * 3
    assert [reason[:6] for reason in summary["reason"][1:]] == ["All va", "Only 2", "Too fe"]
    assert summary["di"][1:].isna().all()


def test_the_markers_own_simulation_matches_a_separate_one():
    found = assessed(study_frame(200), trials=400)
    known = found.fitting.estimate("labelled")
    weight, *rest = (known.values[name] for name in found.fitting.parameter_names)
    refits = mixreport.fit_many([mixture(200, weight, rest[:2], rest[2:], seed)[0] for seed in range(400)])
    assert found.trials[0].spread["location2"] == pytest.approx(refits["mean2"].std() / rest[3], rel=0.2)


def test_weibull_groups():
    rng, cases = np.random.default_rng(0), np.arange(400) < 160
    values = np.where(cases, 6 * rng.weibull(4, 400), rng.weibull(2, 400))
    analysis = analyse(frame_of(values, cases), family="weibull")
    (found,) = analysis.results.assessments
    shape, _, scale = stats.weibull_min.fit(values[cases], floc=0)
    assert (
        found.fitting.estimate("labelled").values["shape2"],
        found.fitting.estimate("labelled").values["scale2"],
    ) == pytest.approx((shape, scale), rel=1e-4)
    assert (found.verdict, min(found.fitting.bic, key=found.fitting.bic.get)) == ("feasible", "weibull")
    assert (
        found.fitting.estimate("hrd").parameters["shape2"].bootstrap_low
        < 4
        < found.fitting.estimate("hrd").parameters["shape2"].bootstrap_high
    )
    assert all(
        words in analysis.html()
        for words in ("derived for normal", "the share of values above each point", "HRD&#39;s grid")
    )


def test_at_a_prevalence_the_rule_is_that_populations():
    values, cases = mixture(2000, 0.5, (0, 3), (1, 1))
    rule = assessed(frame_of(values, cases), prevalence=0.05).accuracy
    # The likelier-component rule at 5% cuts at 1.5 + log(19) / 3.
    assert rule.sensitivity.value == pytest.approx(stats.norm.sf(1.5 + np.log(19) / 3, 3), abs=0.08)
    assert (rule.stable, rule.ppv) == (True, pytest.approx(0.85, abs=0.08))


def test_a_feasible_verdict_never_comes_with_the_rule_of_a_fit_that_missed():
    rng = np.random.default_rng(0)
    values = rng.normal(np.repeat([0, 6, 16], [40, 300, 60]))
    found = assessed(frame_of(values, np.arange(400) >= 40), prevalence=0.2)
    assert min(found.accuracy.sensitivity.value, found.accuracy.specificity.value) > 0.9


def test_page_1_gives_the_cut_off_only_if_the_error_rates_are_its_own():
    clear = analyse(study_frame(400))
    found = clear.results.assessments[0]
    rule = found.accuracy
    assert f"whose tau is {rule_of(found).condition} would miss" in clear.html()
    assert rule.own_rates == pytest.approx((rule.sensitivity.value, rule.specificity.value), abs=0.03)
    vague = [analyse(study_frame(200, means=(0, 0.9), sds=(1, 1), seed=seed)) for seed in range(4)]
    assert any("there is no stable cut-off" in each.html() for each in vague)


def test_groups_with_different_detection_limits_do_not_seem_to_differ():
    values, cases = np.exp(mixture(400, 0.5, (0, 0), (1, 1))[0]), np.arange(400) < 200
    limits = np.where(cases, 2, 0.5)
    found = assessed(
        frame_of([f"<{limit}" if value < limit else value for value, limit in zip(values, limits, strict=True)], cases)
    )
    assert max(found.separation.auc.value - 0.5, found.separation.di_free) < 0.12


def test_what_wrecks_or_fakes_a_verdict_is_named():
    values, cases = mixture(200, means=(0, 4))
    columns = {
        "outliers": np.where(np.arange(200) == cases.argmax(), 1e4, values),
        "zeros_block_logs": np.where((np.arange(200) < 40) & ~cases, 0, np.exp(values)),
        "circular": values + 20 * cases,
    }
    assert all(
        found.about.marker in codes(found)
        for found in analyse(frame_of(values, cases, **columns), as_measured=list(columns)).results.assessments[1:]
    )


@pytest.mark.parametrize("count", [3, 20])
def test_sites_given_as_numbers_are_allowed_for_as_sites(count):
    rng = np.random.default_rng(0)
    site = rng.integers(count, size=900)
    cases = rng.random(900) < np.where(site % 2, 0.85, 0.1)
    frame = frame_of(5 * (site % 2) + rng.normal(size=900), cases, site=site + 1, named=[f"s{one}" for one in site])
    adjusted = assessed(frame, covariates=["site", "named"]).separation.di_adjusted
    assert adjusted["site"] == pytest.approx(adjusted["named"])
    assert adjusted["site"] < 0.12


@pytest.mark.r
def test_a_censored_marker_that_only_tracks_age_falls_to_chance_with_survregs_slope(tmp_path):
    age, cases = mixture(600, means=(50, 66), sds=(5, 5))
    frame = frame_of(age / 10 + np.random.default_rng(1).normal(0, 0.2, 600), cases, age=age)
    assert assessed(frame, covariates="age", floor={"tau": 5.1}).separation.di_adjusted["age"] < 0.12
    theirs = r_numbers(
        "library(survival); d <- read.csv(a[1]);"
        "coef(survreg(Surv(pmax(tau, 5.1), tau > 5.1, type = 'left') ~ age, d, dist = 'gaussian'))",
        saved(tmp_path, frame),
    )
    design, values = np.column_stack([np.ones(600), age]), frame.tau.to_numpy()
    assert regress(design, np.maximum(values, 5.1), -1 * (values <= 5.1)).coefficients == pytest.approx(
        theirs, abs=1e-6
    )


def test_a_covariate_that_only_the_milder_cases_have_is_not_tracked():
    values, cases = mixture(600, means=(0, 3))
    noise = np.where(cases & (values > 2.5), np.nan, np.random.default_rng(1).normal(size=600))
    found = assessed(frame_of(values, cases, noise=noise), covariates="noise")
    assert found.separation.di_adjusted["noise"] < found.separation.di.value - 0.1
    assert "tracks_covariate" not in codes(found)
