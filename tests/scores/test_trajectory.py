"""Trajectories, against closed forms, dense likelihoods and real R."""

import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import analyse, r_numbers, saved

import mixreport
from mixreport import InputError, MixreportWarning, fit_trajectories
from mixreport.estimators.trajectories.series import covariance_at, mean_at

TIMES = np.arange(5.0)
FOLLOWED = {"id": "id", "time": "t", "markers": "y", "trajectory": True}
COVARIANCE = 1 + 0.15**2 * np.outer(TIMES, TIMES) + 0.25 * np.eye(5)


def study(size=300, seed=0, slope=-0.6, share=0.4, wider=1.0, jitter=0.0):
    rng, ids = np.random.default_rng(seed), np.repeat(np.arange(size), 5)
    cases, t = rng.random(size) < share, np.tile(TIMES, size) + rng.uniform(-jitter, jitter, 5 * size)
    spread = np.where(cases, wider, 1)
    y = (
        rng.normal(size=size)[ids]
        + rng.normal(slope * cases, 0.15 * spread)[ids] * t
        + rng.normal(0, 0.5 * spread[ids])
    )
    return pd.DataFrame({"id": ids, "t": t.round(2), "group": np.where(cases, "case", "control")[ids], "y": y.round(3)})


def fitted(frame, known=False):
    return fit_trajectories(frame.y, frame.t, frame.id, labels=frame.group == "case" if known else None)


def followed(frame, **settings):
    return analyse(frame, **FOLLOWED | settings)


@pytest.mark.r
def test_known_groups_reach_lmes_loglik_with_irregular_and_single_visits(tmp_path):
    frame = study(120, jitter=0.4).sample(frac=0.55, random_state=0)
    code = (
        "sum(sapply(split(d, d$group), function(e) logLik(nlme::lme(y ~ t, e, ~ t | id, method = 'ML', control = "
        "list(opt = 'optim')))))"
    )
    assert (frame.id.value_counts() == 1).any()
    assert (
        -0.01 < fitted(frame, True).loglik - r_numbers("d <- read.csv(a[1]); " + code, saved(tmp_path, frame))[0] < 0.5
    )


def test_the_classes_loglik_and_probabilities_are_those_of_dense_normals():
    frame = study()
    fit, wide = fitted(frame), frame.y.to_numpy().reshape(-1, 5)
    first, second = (
        stats.multivariate_normal(mean_at(each, TIMES), covariance_at(each, TIMES)).pdf(wide)
        for each in fit.pair.models
    )
    density = (1 - fit.weight) * first + fit.weight * second
    assert fit.loglik == pytest.approx(np.log(density).sum(), abs=1e-5)
    assert fit.probabilities.tolist() == pytest.approx(fit.weight * second / density, abs=1e-6)
    assert fit.probabilities.mean() == pytest.approx(fit.weight, abs=1e-4)
    found = fit.tidy().set_index("parameter").estimate
    assert found[["weight", "slope1", "slope2", "sd_noise1"]].tolist() == pytest.approx(
        [(frame.group == "control").mean(), -0.6, 0, 0.5], abs=0.08
    )


def test_neither_units_nor_the_order_of_rows_matter():
    frame = study()
    other = fitted(frame.assign(y=1e4 * frame.y + 1e6, t=365 * frame.t + 2e4).sample(frac=1, random_state=0))
    assert other.probabilities.tolist() == pytest.approx(fitted(frame).probabilities.tolist(), abs=2e-3)


def test_the_index_is_the_papers_for_one_visit_and_the_overlap_for_several():
    fit = fitted(study(wider=2), True)
    means, covariances = ([at(each, TIMES) for each in fit.pair.models] for at in (mean_at, covariance_at))
    paper = mixreport.disparity_index(
        means[0][2], covariances[0][2, 2] ** 0.5, means[1][2], covariances[1][2, 2] ** 0.5
    )
    assert fit.disparity_index(2) == pytest.approx(paper, abs=1e-9)
    first, second = (stats.multivariate_normal(*each, seed=0) for each in zip(means, covariances, strict=True))
    draws = first.rvs(200_000)
    assert fit.disparity_index(TIMES) == pytest.approx(
        1 - np.minimum(1, second.pdf(draws) / first.pdf(draws)).mean(), abs=0.005
    )
    fit.pair.models[1] = fit.pair.models[1].model_copy(
        update=fit.pair.models[0].model_dump(include={"covariance", "noise"})
    )
    gap = means[1] - means[0]
    assert fit.disparity_index(TIMES) == pytest.approx(
        2 * stats.norm.cdf(np.sqrt(gap @ np.linalg.solve(covariances[0], gap)) / 2) - 1, abs=1e-9
    )


def test_one_visit_each_at_one_time_is_two_normal_groups():
    frame = study(2000).query("t == 4")
    groups = frame.groupby("group").y
    paper = mixreport.disparity_index(
        *(value for name in ("control", "case") for value in (groups.mean()[name], groups.std(ddof=0)[name]))
    )
    assert fitted(frame, True).disparity_index(4) == pytest.approx(paper, abs=1e-4)


def test_known_controls_leave_the_share_to_the_rest():
    frame = study(400)
    known = (frame.group == "control") & (frame.id < 200)
    fit = fit_trajectories(frame.y, frame.t, frame.id, labels=np.where(known, 0, np.nan))
    assert fit.weight == pytest.approx((frame.group[~known] == "case").mean(), abs=0.08)


@pytest.mark.parametrize(
    ("change", "status"), [(lambda frame: frame.assign(y=1.0), "constant"), (lambda frame: frame[:30], "too_few")]
)
def test_a_failed_fit_has_no_numbers(change, status):
    with pytest.warns(MixreportWarning):
        fit = fitted(change(study()))
    assert (fit.converged, fit.status, len(fit.findings)) == (False, status, 1)
    assert np.isnan([fit.weight, fit.loglik, *fit.probabilities, *fit.tidy().estimate]).all()


def test_bad_arrays_are_refused():
    frame = study(20)
    with pytest.raises(InputError, match="1 visits have a missing"):
        fitted(frame.assign(y=frame.y.mask(frame.index == 3)))
    with pytest.raises(InputError, match="has both labels"):
        fit_trajectories(frame.y, frame.t, frame.id, labels=frame.t > 2)


@pytest.fixture(scope="module")
def pilot():
    return followed(study(600))


def test_the_report_has_the_true_curve_and_the_series_own_index(pilot):
    curves, course = pilot.curves, pilot.results.assessments[1].course
    truth = 2 * stats.norm.cdf(0.3 * TIMES / COVARIANCE.diagonal() ** 0.5) - 1
    assert curves.time.tolist() == TIMES.tolist()
    assert curves.di.tolist() == pytest.approx(truth.tolist(), abs=0.08)
    # From the visits at one time alone, DI would have this error. A model of all visits does a little better.
    gaps = 0.6 * TIMES / COVARIANCE.diagonal() ** 0.5
    errors = stats.norm.pdf(gaps / 2) * np.sqrt(1 / 240 + 1 / 360 + gaps**2 / 1200)
    assert ((curves.di_high - curves.di_low) / (2 * 1.96))[1:].tolist() == pytest.approx(errors[1:].tolist(), rel=0.25)
    assert ((curves.di_low <= curves.di) & (curves.di <= curves.di_high)).all()
    whole = 2 * stats.norm.cdf(np.sqrt(0.36 * TIMES @ np.linalg.solve(COVARIANCE, TIMES)) / 2) - 1
    assert pilot.summary.kind.tolist() == ["single", "trajectory"]
    assert [pilot.summary.di[1], course.schedules[-1].di] == pytest.approx([whole] * 2, abs=0.04)
    assert [row.visits for row in course.schedules] == [1, 2, 3, 4, 5]
    assert course.classes.placed > 0.85 and course.classes.recovery.value > 0.6
    assert re.search(r"the good band from [34] on, and never the excellent band", pilot.html())
    assert course.lines == [] and "followed differently" not in pilot.html()


def test_a_pilot_counts_a_cohort_with_like_visits_and_no_other(pilot):
    cohort = study(800, 1, share=0.15).drop(columns="group")
    applied = mixreport.apply(pilot, cohort, markers="y trajectory")
    assert applied.table.prevalence[0] == pytest.approx(0.15, abs=0.04)
    assert len(applied.subjects) == 800
    short = mixreport.apply(pilot, cohort.query("t < 2"), markers="y trajectory").table
    assert (short.status[0], "not comparable" in short.reason[0]) == ("not_assessable", True)


def test_dropout_is_named_and_does_not_pass_for_a_marker():
    frame = study(slope=0).query("group == 'control' or t < 1 or (id % 3 == 0 and t < 5)")
    analysis = followed(frame)
    assert "The groups were followed differently" in analysis.html().partition("Who was analysed")[0]
    assert analysis.summary[["verdict", "with_pilot"]].iloc[1].tolist() == ["not_assessable", "no"]


def test_the_curve_is_drawn_only_where_both_groups_have_data():
    frame = study(jitter=0.4).query("group == 'control' or t < 2.5")
    assert 2.2 < followed(frame).curves.time.max() < 2.6


def test_dates_names_and_a_last_time_give_the_same_series():
    frame = study(100)
    wanted = followed(frame.query("t <= 3")).summary.auc[1]
    days = pd.to_timedelta(frame.id * 9 + (frame.t * 365.25).round(), "D")
    dated = followed(frame.assign(t=(pd.Timestamp("2015-03-01") + days).dt.strftime("%Y-%m-%d")), until=3.1)
    named = frame.assign(t=frame.t.map(dict(enumerate(["base", "year 1", "year 2", "year 3", "end"]))))
    given = {"base": 0, "year 1": 1, "year 2": 2, "year 3": 3, "end": 4}
    assert [dated.summary.auc[1], followed(named, visit_times=given, until=3).summary.auc[1]] == pytest.approx(
        [wanted] * 2, abs=0.005
    )
    with pytest.raises(InputError, match="--visit-times 'V0=0'"):
        followed(frame.assign(t="V" + frame.t.astype(int).astype(str)))
    with pytest.raises(InputError, match="no time for 'end'"):
        followed(named, visit_times=dict(list(given.items())[:4]))


def test_logs_and_adjusting_take_out_what_hides_the_groups(pilot):
    frame = study(600)
    frame = frame.assign(sex=np.where(frame.id % 2, "f", "m"), y=np.exp(frame.y + 4 * (frame.id % 2)))
    assert followed(frame, adjust="sex").curves.di.tolist() == pytest.approx(pilot.curves.di.tolist(), abs=0.04)


def test_without_labels_classes_are_at_most_borderline():
    frame = study(slope=-1.2)
    share = (frame.group == "control").mean()
    analysis = followed(frame.drop(columns="group"), group=None, case=None, export_subjects=True, subject_lines=True)
    row = analysis.summary.iloc[1]
    assert (row.verdict, row.share) == ("borderline", pytest.approx(share, abs=0.02))
    assert row.share_low < share < row.share_high and analysis.curves.empty
    assert "Class 2, which lies higher" in analysis.html()
    assert followed(study(slope=0).drop(columns="group"), group=None, case=None).summary.verdict[1] == "not_feasible"


@pytest.mark.r
def test_r_agrees_and_rebuilds_the_score(tmp_path, r_session):
    def passes(outcome, data):
        outcome.save(folder := tmp_path / data.stem, pdf=False)
        done = subprocess.run(["Rscript", folder / "validate.R", data], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    first, second = (saved(tmp_path, study(100, seed, -0.9, wider=2, jitter=0.3), f"set{seed}.csv") for seed in (0, 1))
    analysis = followed(first, r_check=True, r_session=r_session, until=3.5)
    assert analysis.summary.r_check[1] == "agree"
    assert all(f"R's {program} agrees" in analysis.summary.r_detail[1] for program in ("lme", "flexmix"))
    assert passes(analysis, first).count("PASS  DI ") == 2
    assert list(pd.read_csv(tmp_path / "set0/curves.csv"))[:5] == ["marker", "time", "di", "di_low", "di_high"]
    assert "PASS  share" in passes(mixreport.apply(analysis, second, markers="y trajectory"), second)


@pytest.mark.r
def test_the_check_against_r_can_fail(r_session, monkeypatch):
    from mixreport.rbridge import trajectories

    def spoilt(series, cases):
        pair = real(series, cases)
        return pair._replace(models=[each.model_copy(update={"noise": 1.2 * each.noise}) for each in pair.models])

    real = trajectories.known_groups
    monkeypatch.setattr(trajectories, "known_groups", spoilt)
    assert followed(study(60), r_check=True, r_session=r_session).summary.r_check[1] == "differ"


@pytest.mark.parametrize("seed", range(6))
def test_noise_with_very_different_follow_up_is_no_marker(seed):
    frame = study(seed=seed, slope=0).query("group == 'control' or t == 0 or id >= 285")
    assert followed(frame).summary[["verdict", "with_pilot"]].iloc[1].tolist() in (
        ["not_assessable", "no"],
        ["not_feasible", "no"],
    )


def test_early_visits_can_be_set_against_a_later_outcome():
    frame = study(100)
    converting = frame.assign(group=frame.group.where(frame.t == 4, "control"))
    assert (
        followed(converting, visit="last", until=3).summary.auc[1]
        == followed(frame, visit="last", until=3).summary.auc[1]
    )


def test_a_mistyped_visit_is_pointed_out_and_dates_may_be_whole_numbers():
    frame = study(100)
    frame = frame.assign(y=frame.y.mask(frame.index == 7, 40), t=20150301 + 10000 * (frame.t + frame.id % 3))
    analysis = followed(frame)
    assert "far_visits" in analysis.summary.cautions[1]
    assert analysis.curves.time.max() == pytest.approx(4, abs=0.1)
