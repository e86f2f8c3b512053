"""A pilot in a new cohort, against the truth of synthetic cohorts."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from snapshots import page_text
from support import ROOT, analyse, frame_of, mixture, pdf_text, saved, study_frame

import mixreport
from mixreport import InputError
from mixreport.inference.ratio_curve import learn

SHAPE = {"means": (10, 13), "sds": (1, 1.3)}


def cohort(size=1000, weight=0.2, seed=1, **more):
    values, cases = mixture(size, weight, seed=seed, **SHAPE)
    return pd.DataFrame({"tau": values, **more}), cases


@pytest.fixture(scope="module")
def pilot():
    return analyse(study_frame(600, **SHAPE), units={"tau": "ng/L"})


@pytest.fixture(scope="module")
def large_pilot():
    return analyse(study_frame(20_000, **SHAPE))


def row_of(pilot, frame, **settings):
    return mixreport.apply(pilot, frame, **settings).table.iloc[0]


@pytest.mark.parametrize("share", [0, 0.02, 0.3, 0.98, 1])
def test_the_share_is_found_and_its_interval_holds_at_the_ends(pilot, share):
    frame, cases = cohort(2000, share)
    row = row_of(pilot, frame)
    assert (row.status, row.n, row.stratum) == ("ok", 2000, "all")
    assert 0 <= row.low <= cases.mean() <= row.high <= 1
    assert row.prevalence == pytest.approx(share, abs=0.04)
    assert 0.01 < row.high - row.low < 0.12


def test_the_interval_keeps_the_pilots_error_in_a_huge_cohort(pilot, large_pilot):
    frame, _ = cohort(200_000)
    small, large = row_of(pilot, frame), row_of(large_pilot, frame)
    assert (small.status, large.status) == ("ok", "ok")
    assert small.se > 5 * small.se_cohort
    assert large.high - large.low < (small.high - small.low) / 4
    assert large.prevalence == pytest.approx(0.2, abs=0.006)


def test_probabilities_and_the_zone_are_those_of_bayes_rule(large_pilot):
    frame, _ = cohort(5000)
    applied = mixreport.apply(large_pilot, frame)
    case, control = 0.2 * stats.norm(13, 1.3).pdf(frame.tau), 0.8 * stats.norm(10, 1).pdf(frame.tau)
    assert np.abs(applied.subjects.probability - case / (case + control)).mean() < 0.015
    zone = applied.results.tallies[0].count.zones[1]
    inside = frame.tau.between(zone.low, zone.high)
    assert (zone.call, applied.table.called_equivocal[0]) == ("equivocal", pytest.approx(inside.mean()))
    assert (
        applied.subjects.call.tolist()
        == np.select([inside, frame.tau > zone.high], ["equivocal", "case"], "control").tolist()
    )
    assert applied.subjects.probability[inside].between(0.1, 0.9).all()


@pytest.mark.parametrize("change", [np.exp, np.negative, np.round, lambda x: np.maximum(x, 10.5)])
def test_no_shape_is_assumed(change):
    study = study_frame(1500, **SHAPE)
    row = row_of(analyse(study.assign(tau=change(study.tau))), change(cohort(4000)[0]))
    assert row.prevalence == pytest.approx(0.2, abs=0.03)


def test_groups_that_differ_in_spread_get_two_cutoffs():
    shape = {"means": (0, 0), "sds": (1, 6)}
    pilot = analyse(study_frame(1000, **shape))
    assert [each.value for each in pilot.results.pilots[0].cutoffs] == pytest.approx([-1.92, 1.92], abs=0.45)
    assert row_of(pilot, pd.DataFrame({"tau": mixture(3000, 0.15, seed=2, **shape)[0]})).prevalence == pytest.approx(
        0.15, abs=0.04
    )


@pytest.mark.parametrize("limit", [{"floor": {"tau": 12.2}}, {"ceiling": {"tau": 11.5}}])
def test_a_limit_that_the_pilot_lacked_does_not_bias_the_share(large_pilot, limit):
    row = row_of(large_pilot, cohort(20_000)[0], **limit)
    assert row.n_censored > 4000
    assert row.prevalence == pytest.approx(0.2, abs=0.015)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: x * 1000, r"about 1,000 times the pilot's\. They are probably in other units"),
        (lambda x: x / 18, "about 1/18 of the pilot's"),
        (lambda x: x - 1.3, "lower than the pilot's. The assay"),
        (lambda x: x + 8 * (np.arange(len(x)) < 200)[:, None], "higher than both. There may be a third group"),
    ],
)
def test_a_cohort_that_does_not_fit_gets_a_cause_and_no_number(pilot, change, cause):
    applied = mixreport.apply(pilot, change(cohort(weight=0.4)[0]))
    assert applied.table.status[0] == "mismatch"
    assert applied.table[["prevalence", "low", "high", "se", "called_case"]].isna().all(axis=None)
    assert applied.table.reason.str.contains(cause)[0]
    assert applied.subjects.empty
    assert "<img" in applied.html()


def test_other_units_are_caught_when_the_pilot_has_few_cases():
    pilot = analyse(study_frame(600, weight=0.04, **SHAPE))
    assert row_of(pilot, cohort(30)[0] * 10).status == "mismatch"


def test_a_weak_marker_is_uninformative_however_large_the_pilot():
    pilot = analyse(study_frame(5000, means=(10, 10.3), sds=(1, 1)))
    assert pilot.summary.with_pilot[0] == "no"
    assert row_of(pilot, cohort(weight=0)[0]).status == "uninformative"


def test_codes_for_missing_are_not_counted_as_cases(pilot):
    frame, _ = cohort()
    assert row_of(pilot, frame.assign(tau=frame.tau.mask(frame.index < 30, 999))).status == "not_assessable"
    lone = row_of(pilot, frame.assign(tau=frame.tau.mask(frame.index < 1, 999)))
    assert (lone.n, lone.prevalence) == (999, row_of(pilot, frame[1:]).prevalence)


def by_site(shares, size=600, shift=0):
    parts = [cohort(size, share, seed)[0].assign(site=name) for seed, (name, share) in enumerate(shares.items(), 3)]
    parts[0]["tau"] += shift
    return pd.concat(parts, ignore_index=True)


def test_strata_come_in_their_own_order_with_their_own_shares(pilot):
    applied = mixreport.apply(pilot, by_site({"week 10": 0.6, "week 2": 0.05}), by="site")
    assert applied.table.stratum.tolist() == ["all", "site=week 2", "site=week 10"]
    assert applied.table.prevalence.tolist() == pytest.approx([0.325, 0.05, 0.6], abs=0.05)
    means = applied.subjects.groupby("stratum").probability.mean()
    assert means.tolist() == pytest.approx([0.6, 0.05], abs=0.05)


def test_one_site_in_other_units_spoils_itself_and_the_total(pilot):
    frame = by_site({"a": 0.2, "b": 0.2})
    frame.loc[:20, ["tau", "site"]] = frame.loc[:20].assign(tau=lambda rows: 100 * rows.tau, site="c")
    assert mixreport.apply(pilot, frame, by="site").table.status.tolist() == ["mismatch", "ok", "ok", "mismatch"]


def test_small_strata_do_not_hide_a_shift(pilot):
    frame = cohort(600, site=np.arange(600) % 60)[0]
    table = mixreport.apply(pilot, frame.assign(tau=frame.tau - 1.2), by="site", independent_rows=True).table
    assert set(table.status) == {"mismatch"}


def test_a_pilot_by_the_same_strata_uses_each_ones_own_groups():
    study = study_frame(1600, **SHAPE).assign(site=["a", "b"] * 800)
    pilot = analyse(study.assign(tau=study.tau + 3 * (study.site == "a")), by="site")
    frame = by_site({"a": 0.1, "b": 0.5, "c": 0.5}, shift=3)
    table = mixreport.apply(pilot, frame[frame.site != "c"], by="site").table
    assert table.prevalence.tolist() == pytest.approx([0.3, 0.1, 0.5], abs=0.05)
    assert table.prevalence[0] == pytest.approx(table.prevalence[1:].mean())
    assert mixreport.apply(pilot, frame, by="site").table.status.iloc[-1] == "not_assessable"
    assert "its subgroups were pooled" in mixreport.apply(pilot, frame).html()


def test_weights_count_as_copies(pilot):
    frame, cases = cohort()
    frame["w"] = np.where(cases, 1, 3)
    weighted = row_of(pilot, frame.assign(w=frame.w * 1e4), weights="w")
    assert weighted.prevalence == pytest.approx(
        row_of(pilot, frame.loc[frame.index.repeat(frame.w)]).prevalence, abs=0.004
    )
    assert weighted.prevalence == pytest.approx(np.average(cases, weights=frame.w), abs=0.02)


def test_clusters_that_differ_widen_the_interval(pilot):
    frame = by_site({f"v{number}": number % 2 * 0.6 for number in range(20)}, size=50)
    plain, clustered = row_of(pilot, frame, independent_rows=True), row_of(pilot, frame, clusters="site")
    assert clustered.prevalence == plain.prevalence
    assert clustered.high - clustered.low > 2.5 * (plain.high - plain.low)


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"w": [-1.0, 2.0]}, {"weights": "w"}, "row 1: '-1' is no weight"),
        ({"w": [0, 0]}, {"weights": "w"}, "No subject has a weight"),
        ({"w": ["a", None]}, {"clusters": "w"}, "is blank"),
        ({}, {"group": "tau"}, "takes its groups from the pilot"),
        ({}, {"markers": "tua"}, "no marker 'tua'"),
        ({}, {"columns": {"tau": "other"}}, "no column 'other'"),
    ],
)
def test_bad_input_is_named(pilot, columns, settings, message):
    with pytest.raises(InputError, match=message):
        mixreport.apply(pilot, cohort(100, **{name: cells * 50 for name, cells in columns.items()})[0], **settings)


def test_a_column_may_have_another_name(pilot):
    frame = cohort()[0]
    with pytest.raises(InputError, match="--column 'tau=COL'"):
        mixreport.apply(pilot, frame.set_axis(["p217"], axis=1))
    renamed = row_of(pilot, frame.set_axis(["p217"], axis=1), columns="tau=p217")
    assert (
        renamed.prevalence
        == row_of(pilot, frame.set_axis(["TAU "], axis=1)).prevalence
        == row_of(pilot, frame).prevalence
    )


@pytest.mark.parametrize("as_file", [False, True])
def test_subjects_keep_their_positions_past_empty_and_dropped_rows(pilot, tmp_path, as_file):
    frame = cohort(200, age=np.arange(200.0) % 90)[0]
    frame.iloc[[0, 7]] = np.nan
    subjects = mixreport.apply(pilot, saved(tmp_path, frame) if as_file else frame, where="age != 30").subjects
    assert subjects.row.tolist() == frame.dropna().query("age != 30").index.tolist()


def test_visits_are_taken_by_the_pilots_rule():
    def visits(frame):
        return pd.concat([frame.assign(tau=10.0 + frame.index % 7 / 7), frame]).rename_axis("subject").reset_index()

    pilot = analyse(visits(study_frame(400, **SHAPE)), id="subject", visit="last")
    applied = mixreport.apply(pilot, visits(cohort()[0]), id="subject")
    assert applied.table.prevalence[0] == pytest.approx(0.2, abs=0.05)
    assert applied.subjects.id.tolist() == list(map(str, range(1000)))


def numbers_in(path):
    found = []
    json.loads(path.read_text(), parse_float=lambda text: found.append(float(text)))
    return np.array(found)


@pytest.mark.pdf
def test_the_command_writes_its_files_and_no_subjects_value(cli, tmp_path, pilot):
    pilot.save(tmp_path / "pilot", pdf=False)
    frame, out = cohort(300)[0], tmp_path / "out"
    status, said, _ = cli("apply", tmp_path / "pilot/results.json", saved(tmp_path, frame), "-o", out)
    assert status == 0
    assert {path.name for path in out.glob("[!.]*")} == {
        "prevalence.csv",
        "apply.html",
        "apply.pdf",
        "apply.json",
        "validate.R",
    }
    share = f"{pd.read_csv(out / 'prevalence.csv').prevalence[0]:.0%}"
    assert share in said and share in pdf_text(out / "apply.pdf", "-l", "1")
    assert page_text(mixreport.load(out).html()) == page_text((out / "apply.html").read_text())
    for stored, values in (
        (tmp_path / "pilot/results.json", study_frame(600, **SHAPE).tau),
        (out / "apply.json", frame.tau),
    ):
        assert np.abs(numbers_in(stored)[:, None] - values.to_numpy()).min() > 1e-9
    assert cli("apply", tmp_path / "pilot", tmp_path / "data.csv", "-o", out, "--export-subjects", "--no-pdf")[0] == 0
    assert len(pd.read_csv(out / "cohort-subjects.csv")) == 300
    assert (
        "would be overwritten" in cli("apply", tmp_path / "pilot", tmp_path / "data.csv", "-o", tmp_path / "pilot")[2]
    )


@pytest.mark.parametrize("version", [1, 2])
def test_a_pilot_stored_without_curves_asks_to_be_run_again(version):
    with pytest.raises(InputError, match="Run `mixreport report` again"):
        mixreport.apply(ROOT / f"tests/data/format-{version}/studies/labelled", cohort()[0])


def test_an_unlabelled_report_is_no_pilot():
    with pytest.raises(InputError, match="both cases and controls"):
        mixreport.apply(analyse(cohort(200)[0], group=None, case=None), cohort()[0])


def test_the_pilots_own_answers_come_true(pilot):
    row, cutoff = pilot.summary.iloc[0], pilot.summary.pilot_cutoff[0]
    assert (row.kind, row.with_pilot) == ("single", "usable")
    assert row.pilot_cutoff_low < 11.41 < row.pilot_cutoff_high  # where the two true densities cross
    assert row.pilot_sensitivity == pytest.approx(stats.norm(13, 1.3).sf(cutoff), abs=0.04)
    assert row.pilot_specificity == pytest.approx(stats.norm(10, 1).cdf(cutoff), abs=0.04)
    found = row_of(pilot, cohort(500, 0.4)[0])
    assert (found.high - found.low) / 2 == pytest.approx(row.pilot_margin, rel=0.15)


def test_a_pilot_of_noise_is_not_flattered():
    rng = np.random.default_rng(0)
    frame = frame_of(rng.normal(size=40), np.arange(40) < 20, **{f"m{at}": rng.normal(size=40) for at in range(30)})
    pilots = analyse(frame).results.pilots
    assert np.mean([each.sensitivity.value + each.specificity.value for each in pilots]) < 1.07
    assert sum(each.with_pilot != "no" for each in pilots) <= 3


def test_the_plan_reaches_its_precision():
    best = mixreport.plan(**SHAPE, share=0.3, precision=0.06, trials=50).results.precision.best
    values, cases = mixture(20 * best.cases, 0.5, **SHAPE)
    chosen = np.append(np.flatnonzero(cases)[: best.cases], np.flatnonzero(~cases)[: best.controls])
    row = row_of(analyse(frame_of(values[chosen], cases[chosen])), cohort(best.cohort, 0.3)[0])
    assert (row.high - row.low) / 2 == pytest.approx(0.06, abs=0.012)


def test_leaving_out_is_unbiased_on_noise():
    rng = np.random.default_rng(0)
    fits = [learn(*rng.normal(size=(2, 20))) for _ in range(1000)]
    alarms, found = np.mean([(each.counts * (each.unseen > 0)).sum(axis=1) / 20 for each in fits], axis=0)
    assert found - alarms == pytest.approx(0, abs=0.025)


@pytest.mark.parametrize("cases", [5, 20, 300, 5000])
@pytest.mark.parametrize("gap", [1.5, 3, 30])
def test_the_curve_rises_towards_the_cases_however_few_they_are(cases, gap):
    rng = np.random.default_rng(cases)
    ratios = learn(rng.normal(size=600), rng.normal(gap, 1, cases)).curve.log_ratios
    assert ratios[0] < 0 < ratios[-1]


def test_markers_that_disagree_take_away_the_headline():
    study = study_frame(600, **SHAPE)
    applied = mixreport.apply(
        analyse(study.assign(other=study.tau)), cohort()[0].assign(other=cohort(weight=0.7)[0].tau)
    )
    assert applied.table.cautions.tolist() == ["markers_disagree"] * 2
    assert "No share can be relied on" in applied.html()


def test_a_third_group_in_the_gap_between_distant_groups_is_caught():
    rng = np.random.default_rng(0)
    pilot = analyse(frame_of(np.exp(rng.normal(np.repeat([1, 6], 150), 0.5)), np.arange(300) >= 150))
    row = row_of(pilot, pd.DataFrame({"tau": np.exp(rng.normal(np.repeat([1, 4], [400, 100]), 0.5))}))
    assert row.status == "mismatch"


def test_limits_and_weights_that_leave_nothing_give_no_share(pilot):
    frame = cohort(w=[1e5] + [1] * 999)[0]
    assert row_of(pilot, frame, floor={"tau": 16}).status == "uninformative"
    assert row_of(pilot, frame, weights="w").status == "not_assessable"
    assert "limit_in_zone" in row_of(pilot, frame, floor={"tau": 12.2}).cautions


def test_an_undeclared_limit_or_blanked_values_are_named(pilot):
    frame = cohort()[0]
    assert "--floor 'tau=LIMIT'" in row_of(pilot, frame.mask(frame < 9.5, 8.5)).reason
    assert "many_missing" in row_of(pilot, frame.mask(frame < 10).assign(row=1)).cautions


def test_a_single_cluster_is_counted_for_itself(pilot):
    table = mixreport.apply(pilot, by_site({"a": 0.1, "b": 0.1, "c": 0.1}, 200), by="site", clusters="site").table
    assert table.cautions[1:].tolist() == ["one_cluster"] * 3


def test_a_yes_or_no_test_is_a_pilot_too(tmp_path):
    study = study_frame(600, **SHAPE)
    analyse(study.assign(tau=1 * (study.tau > 11.5))).save(tmp_path, pdf=False)
    row = row_of(tmp_path, 1 * (cohort(3000)[0] > 11.5))
    assert (row.prevalence, row.cautions) == (pytest.approx(0.2, abs=0.04), "fit_unchecked")
    plan = mixreport.plan(tmp_path, precision=0.1)
    assert plan.n is None and "take a pilot of" in plan.html()
