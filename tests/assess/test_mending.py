"""Artefacts make no groups, and a few odd cells decide nothing."""

import numpy as np
import pandas as pd
import pytest
from support import QUICK, analyse, assessed, frame_of, mixture

import mixreport

ONE_GROUP = np.random.default_rng(0).normal(50, 8, 240).round(1)
LOGS, CASES = mixture(240, 0.4, (0, 3), (0.7, 0.8))
SKEWED = np.exp(LOGS)


def blind(values, **settings):
    return mixreport.analyze(pd.DataFrame({"tau": values}), **QUICK | settings).results.assessments[0]


@pytest.mark.parametrize(
    "codes",
    [(998, 999), (-7, -8, -9), (-99, -88), (777, 888, 999), (-1,), (9999,), (410, 412), range(993, 1000), range(-6, 0)],
    ids=str,
)
def test_a_detached_pile_gets_no_verdict_and_either_flag_settles_it(codes):
    values = np.append(ONE_GROUP, np.resize(codes, 30))
    found = blind(values)
    assert (found.verdict, found.reason.code) == ("not_assessable", "missing_code")
    assert all(f"--missing {code}" in found.reason.message for code in codes)
    assert blind(values, missing=list(codes)).reason.code == "one_group"
    assert blind(values, as_measured="tau").verdict != "not_assessable"


@pytest.mark.parametrize("seed", range(4))
def test_many_half_limits_under_finely_measured_values_are_no_group(seed):
    values = np.exp(np.random.default_rng(seed).normal(2, 0.4, 240))
    assert blind(np.append(values, [0.05, 0.1, 0.25, 0.35, 0.5] * 14)).verdict != "feasible"


def test_a_real_group_of_whole_numbers_is_no_set_of_codes():
    assert blind(mixture(400, 0.3, (20, 60), (2, 1.5))[0].round()).verdict == "feasible"


def test_a_verdict_that_hangs_on_a_slipped_decimal_point_is_withheld():
    values, cases = mixture(300, 0.4, (20, 30), (2, 2))
    values[0] *= 100
    for found in (blind(values), assessed(frame_of(values, cases))):
        assert (found.verdict, found.reason.code) == ("not_assessable", "hangs_on_far_values")
    assert "outliers" in [each.code for each in blind(values, as_measured="tau").cautions]
    assert blind(np.append(ONE_GROUP, 5000.3)).verdict == "not_feasible"


def test_a_scores_undeclared_ceiling_gives_no_flat_no():
    for seed in range(6):
        values = np.minimum(30, mixture(300, 0.4, (29, 20), (1.5, 3), seed)[0].round())
        assert blind(values).verdict != "not_feasible" or blind(values, ceiling={"tau": 30}).verdict != "feasible"


def test_two_half_limits_are_no_group():
    values = np.exp(ONE_GROUP / 8 - 6)
    limits = np.resize([0.4, 0.6], len(values))
    assert blind(np.where(values < limits, limits / 2, values)).verdict != "feasible"


@pytest.mark.parametrize("odd", [0, -0.01, -999])
def test_one_odd_cell_leaves_the_verdict_the_scale_and_the_r_check(r_session, odd):
    spoilt = np.where(SKEWED.argmin() == np.arange(240), odd, SKEWED)
    summary = analyse(frame_of(SKEWED, CASES, spoilt=spoilt), r_check=True, r_session=r_session).summary
    assert summary[["verdict", "transform", "r_check"]].to_numpy().tolist() == [["feasible", "log", "agree"]] * 2
    assert summary["di"][1] == pytest.approx(summary["di"][0], abs=0.01)


def test_a_few_loose_limits_leave_the_ranks():
    values, cases = mixture(400, 0.5, (10, 18), (1, 1.5))
    found = assessed(frame_of([">5" if row < 10 else value for row, value in enumerate(values)], cases))
    assert found.verdict == "feasible"
    assert min(found.separation.auc.value, found.separation.di_free) > 0.97


@pytest.mark.parametrize("written", [1, 0.5, 0])
@pytest.mark.parametrize("assess", [blind, lambda values: assessed(frame_of(values, CASES))], ids=["blind", "labelled"])
def test_a_pile_at_an_undeclared_limit_leaves_the_verdict(written, assess):
    limit = np.quantile(SKEWED, 0.2)
    found = assess(np.where(limit > SKEWED, written * limit, SKEWED))
    assert (found.verdict, found.about.undeclared) == (assess(SKEWED).verdict, 48) == ("feasible", 48)


@pytest.mark.parametrize("step", [0.5, 1, 2, 2.5])
@pytest.mark.parametrize("seed", range(3))
def test_rounding_never_gives_a_flat_no(step, seed):
    values, cases = mixture(250, 0.4, (20, 25), (1, 1.5), seed)
    rounded = np.round(values / step + 0.17 * seed) * step
    for found in (blind(rounded), assessed(frame_of(rounded, cases))):
        assert found.verdict == "feasible" if step <= 1 else found.verdict != "not_feasible"


def test_a_rating_scale_on_which_known_groups_overlap_is_still_not_feasible():
    values, cases = mixture(400, 0.4, (3, 3.2), (1.1, 1.1))
    assert assessed(frame_of(values.round(), cases)).reason.code == "poor_band"


@pytest.mark.parametrize(
    "values",
    [np.random.default_rng(1).poisson(1.5, 300), np.minimum(30, 31 - np.random.default_rng(1).gamma(2, 2, 300) // 1)],
    ids=["counts", "score"],
)
def test_a_real_floor_or_ceiling_is_no_code(values):
    assert not {each.code for each in blind(values).cautions} & {"missing_code", "zeros_apart", "stray_values"}


def test_a_pile_under_zero_does_not_open_the_way_to_logs():
    values = mixture(500, 0.5, (1, 1), (1, 1.9), seed=2)[0]
    found = blind(np.maximum(values, -0.15))
    assert (found.fitting.family, found.about.undeclared > 50) == ("normal", True)
