"""The rule, its error rates, the exported probabilities and the verdict agree."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import analyse, assessed, frame_of, mixture


@pytest.mark.parametrize("prevalence", [None, 0.05, 0.7])
def test_the_export_is_the_printed_rule_and_an_unsupported_tail_is_not_confident(tmp_path, prevalence):
    values, cases = mixture(600, 0.35, (10, 14), (0.7, 2))
    values[np.flatnonzero(~cases)[0]] = 6.5
    analysis = analyse(frame_of(values, cases), export_subjects=True, prevalence=prevalence, transform="none")
    analysis.save(tmp_path, pdf=False)
    rows, found = pd.read_csv(tmp_path / "subject-probabilities.csv"), analysis.results.assessments[0]
    (cutoff,) = found.fitting.classifier.cutoffs
    called = rows["probability"] > 0.5
    assert called.tolist() == (values > cutoff.value).tolist()
    assert found.accuracy.sensitivity.value == pytest.approx(called[cases].mean(), abs=0.02)
    assert found.accuracy.specificity.value == pytest.approx(1 - called[~cases].mean(), abs=0.02)


def test_separation_does_not_depend_on_the_prevalence():
    logs, cases = mixture(500, 0.15, (2, 3), (0.4, 0.9))
    usual, rare = (assessed(frame_of(np.exp(logs), cases), prevalence=each) for each in (None, 0.02))
    assert usual.separation == rare.separation


def test_a_tail_is_supported_by_more_cases_than_the_base_rate():
    values, cases = mixture(1500, 0.12, (0, 1), (1, 4))
    rule = assessed(frame_of(values, cases)).fitting.classifier
    assert [cutoff.upwards for cutoff in rule.cutoffs] == [False, True]


def test_a_fit_that_leaves_most_cases_among_the_controls_is_not_feasible():
    ranks = (np.arange(600) + 0.5) / 600
    cases = np.append(stats.norm(11, 2.5).ppf(ranks[5::12]), stats.expon(22, 60).ppf(ranks[12::24]))
    found = assessed(frame_of(np.append(stats.norm(9, 2.5).ppf(ranks), cases), np.arange(675) >= 600), transform="none")
    assert found.accuracy.sensitivity.value < 0.5
    assert found.separation.di.value > 0.55
    assert found.verdict != "feasible"


def test_a_rule_that_calls_nobody_a_case_has_no_predictive_value():
    summary = analyse(
        frame_of(*mixture(200, 0.3), **{f"m{seed}": mixture(200, 0, seed=seed)[0] for seed in range(1, 12)})
    ).summary
    assert (nobody := (summary["sensitivity"] == 0) & (summary["specificity"] == 1)).any()
    assert summary["ppv"][nobody].isna().all()


def test_a_fit_that_misses_rare_cases_does_not_give_the_rule():
    for seed in range(6):
        found = assessed(frame_of(*mixture(270, 0.4, (12, 5), (2.5, 0.6), seed)), prevalence=0.02, transform="none")
        assert found.accuracy.specificity.value > 0.9


def test_the_export_marks_a_value_that_is_a_limit(tmp_path):
    values, cases = mixture(200)
    analyse(frame_of(["<40", *values[1:]], cases), export_subjects=True).save(tmp_path, pdf=False)
    assert pd.read_csv(tmp_path / "subject-probabilities.csv")["censored"].dropna().to_dict() == {0: "left"}
