"""The R check against real mixtools."""

import numpy as np
import pytest
from support import analyse, assessed, frame_of, mixture, r_numbers, study_frame

from mixreport import fit
from mixreport.core.families import NORMAL
from mixreport.core.mixture import Mixture
from mixreport.rbridge.check import compare_with_r, cross_check
from mixreport.report.wording import sentences

pytestmark = pytest.mark.r
VALUES = mixture(300)[0]
THREE = np.random.default_rng(0).normal(np.repeat([0, 8, 16], [100, 100, 140]))


@pytest.mark.parametrize(
    ("values", "family"), [(VALUES, "normal"), (VALUES * 1e-12, "normal"), (np.exp(VALUES), "lognormal")]
)
def test_a_right_fit_agrees_in_any_units(r_session, values, family):
    check = cross_check(r_session, fit(values, family=family), 1)
    assert check.status == "agree"
    assert all(abs(row.ours - row.theirs) <= row.tolerance for row in check.table.values())


@pytest.mark.parametrize("shift", [[0.05, 0, 0, 0, 0], [0, 0, 0.1, 0, 0], [0, 0, 0, 0.05, 0]])
@pytest.mark.parametrize("honest_loglik", [True, False])
def test_a_wrong_fit_differs(r_session, shift, honest_loglik):
    right = fit(VALUES)
    wrong = Mixture(NORMAL, right.mixture.vector + shift)
    assert (
        compare_with_r(r_session, VALUES, wrong, wrong.loglik(VALUES) if honest_loglik else right.loglik, 1).status
        == "differ"
    )


def test_a_wrong_loglik_differs(r_session):
    right = fit(VALUES)
    assert compare_with_r(r_session, VALUES, right.mixture, right.loglik + 1, 1).status == "differ"


def test_r_finds_the_higher_optimum_when_ours_is_only_local(r_session):
    check = cross_check(r_session, fit(THREE, start=[0.7, 0, 12, 1, 4]), 1)
    assert (check.status, check.detail[0].code) == ("differ", "r_higher")


def test_at_low_di_r_stops_early_or_finds_spikes_and_that_is_said(r_session):
    details = [
        cross_check(r_session, fit(mixture(200, means=(0, 0.5), sds=(1, 1), seed=seed)[0]), 1).detail
        for seed in range(12)
    ]
    assert any("stays there" in sentences(detail) for detail in details)
    assert any("spike" in sentences(detail) for detail in details)


def test_a_failed_fit_never_agrees(r_session):
    assert cross_check(r_session, fit(np.append(np.zeros(300), VALUES[:100] + 9)), 1).status == "r_failed"


def test_a_large_sample_is_checked_on_a_part_and_says_so(r_session):
    check = cross_check(r_session, fit(mixture(60_000)[0]), 1)
    assert check.status == "agree"
    assert "2,000 of the 60,000 values" in sentences(check.scope)
    assert check.table["loglik"].theirs == pytest.approx(fit(mixture(60_000)[0]).loglik, abs=0.01)


def test_censored_values_are_not_checked():
    check = assessed(frame_of(*mixture(200)), floor={"tau": -1}, r_check=True).r_check
    assert (check.status, sentences(check.detail)) == ("not_run", "mixtools cannot use censored values.")


def test_exported_fits_work_in_mixtools_and_tables_in_read_csv(tmp_path):
    analysis = analyse(study_frame(), export_rds=True)
    analysis.save(tmp_path, pdf=False)
    em = analysis.results.assessments[0].fitting.estimate("em")
    loglik, se, rows, di = r_numbers(
        "library(mixtools); setwd(a[1]); f <- readRDS('fit-001-tau.rds'); summary(f); pdf(NULL); plot(f, density = "
        "TRUE, ask = FALSE);set.seed(1); b <- boot.se(f, B = 40); c(f$loglik, b$mu.se[2], "
        "nrow(read.csv('estimates.csv')), "
        "read.csv('summary.csv')$di)",
        tmp_path,
    )
    assert (loglik, rows, di) == pytest.approx((em.loglik, len(analysis.estimates), analysis.summary["di"][0]))
    assert se == pytest.approx(em.parameters["mean2"].se, rel=0.5)
