"""The R check against real mixtools."""

import numpy as np
import pandas as pd
import pytest
from support import analyse, assessed, frame_of, mixture, r_numbers, study_frame, weibulls

from mixreport import SetupError, fit
from mixreport.assess import scale
from mixreport.core import NORMAL, Mixture, Sample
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
        compare_with_r(
            r_session, Sample(VALUES), wrong, wrong.loglik(VALUES) if honest_loglik else right.loglik, 1
        ).status
        == "differ"
    )


def test_a_wrong_loglik_differs(r_session):
    right = fit(VALUES)
    assert compare_with_r(r_session, Sample(VALUES), right.mixture, right.loglik + 1, 1).status == "differ"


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


@pytest.mark.parametrize("settings", [{"floor": {"tau": 0.5}}, {"family": "weibull"}], ids=["censored", "weibull"])
def test_what_mixtools_cannot_fit_is_checked_by_optim_and_can_fail(r_session, settings):
    values = weibulls(400) if "family" in settings else mixture(300)[0]
    assert (
        assessed(frame_of(values, values > 2), r_check=True, r_session=r_session, **settings).r_check.status == "agree"
    )
    floor = settings.get("floor", {}).get("tau", -np.inf)
    sample = Sample(np.maximum(values, floor), -(values <= floor).astype(np.int8)).tidied()
    right = scale.blind_fits(sample)[settings.get("family", "normal")]
    wrong = Mixture(right.mixture.family, right.mixture.vector + np.array([0.05, 0, 0, 0, 0]))
    assert compare_with_r(r_session, sample, wrong, right.loglik, 1).status == "differ"


def test_a_required_check_does_not_pass_on_nothing(r_session):
    with pytest.raises(SetupError, match="no marker has a fit"):
        analyse(
            study_frame().assign(tau=lambda table: table.tau // 4), r_check=True, require_r=True, r_session=r_session
        )


def test_a_higher_optimum_that_r_finds_is_used(r_session):
    frame = pd.DataFrame(np.random.default_rng(3).normal(size=(80, 25))).add_prefix("m")
    results = analyse(frame, group=None, case=None, r_check=True, r_session=r_session).results
    led = [each for each in results.assessments if each.r_check.detail[0].code == "r_led_the_way"]
    assert led
    assert not any(each.r_check.detail[0].code == "r_higher" for each in results.assessments)
    for each in led:
        assert not each.fitting.estimate("em").loglik <= fit(frame[each.about.marker]).loglik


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
