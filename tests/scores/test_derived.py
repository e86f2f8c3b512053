"""Ratios, adjusted markers and combinations, against closed forms and real R."""

import io
import json
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.stats import norm
from support import QUICK, analyse, frame_of, r_numbers, saved

import mixreport
from mixreport import InputError
from mixreport.estimators.likelihood import regression


def panel(size=400, seed=0, share=0.5, noise=3):
    """a and b are each one and a half SDs apart, and independent."""
    rng = np.random.default_rng(seed)
    cases = rng.random(size) < share
    columns = {"a": rng.normal(10 + 1.5 * cases), "b": np.exp(rng.normal(1.5 * cases))}
    return frame_of(0, cases, **columns, **{f"noise{at}": rng.normal(size=size) for at in range(noise)}).drop(
        columns="tau"
    )


def aging(size=500, seed=0, effect=0.0, share=0.5):
    """Cases are older, and tau rises with age along a curve."""
    rng = np.random.default_rng(seed)
    cases, male = rng.random(size) < share, rng.random(size) < 0.5
    age = rng.uniform(30, 80, size) + 25 * cases * rng.random(size) ** 2
    age = np.where(age > 80, age - 15, age).round(1)
    tau = 5 + ((age - 30) / 15) ** 2 + 2 * male + rng.normal(effect * cases)
    return frame_of(tau.round(3), cases, age=age, sex=np.where(male, "m", "f"))


def found(analysis, name):
    return next(each for each in analysis.results.assessments if each.about.marker == name)


def exported(analysis):
    return pd.read_csv(io.BytesIO(analysis.exports["analysed-data.csv"]))


def test_auto_takes_the_markers_that_matter_and_reaches_the_closed_form():
    analysis = analyse(panel(3000), combine="auto")
    each, row = found(analysis, "combined"), analysis.summary.iloc[-1]
    assert {term["marker"]: term["logged"] for term in each.about.score["terms"]} == {"a": False, "b": True}
    assert (row.kind, row.di) == ("combined", pytest.approx(2 * norm.cdf(1.5 / np.sqrt(2)) - 1, abs=0.025))
    merit = each.about.score["merit"]
    assert merit["gain"]["low"] < norm.cdf(1.5) - norm.cdf(1.5 / np.sqrt(2)) < merit["gain"]["high"]
    assert [(worth["picked_again"], worth["adds"] > 0.05) for worth in merit["worth"]] == [(1, True)] * 2
    assert "scored with this study&#39;s recipe" in analysis.html()


def test_noise_is_not_flattered():
    rows = [
        analyse(panel(60, seed, noise=25).drop(columns=["a", "b"]), combine="auto", trials=50).summary.iloc[-1]
        for seed in range(3)
    ]
    assert np.mean([row.auc for row in rows]) < 0.6
    assert all(row.verdict == "not_feasible" and "no_clear_gain" in row.cautions for row in rows)


def test_the_order_of_rows_and_columns_is_no_matter():
    frame = panel(200)
    first, second = (found(analyse(each, combine="auto"), "combined") for each in (frame, frame.iloc[::-1, ::-1]))
    assert first.about.score == second.about.score
    assert first.separation.di.value == pytest.approx(second.separation.di.value)


def test_the_printed_formula_is_what_apply_uses():
    pilot, cohort = analyse(panel(), combine={"pair": ["a", "b"]}, markers="a"), panel(300, 1, 0.2)
    formula = BeautifulSoup(pilot.html(), "html.parser").code.text[1:].replace('=""', " is None")
    names = {
        "MEDIAN": lambda *parts: np.median(parts),
        "LN": np.log,
        "IF": lambda blank, zero, term: zero if blank else term,
    }
    order = [term["marker"] for term in found(pilot, "pair").about.score["terms"]]
    by_hand = np.array(
        [eval(formula, names | {"A2": first, "B2": second}) for first, second in cohort[order].to_numpy()]
    )
    applied = mixreport.apply(pilot, cohort, markers="pair")
    zone = applied.results.tallies[0].count.zones[1]
    assert (applied.subjects.call == "equivocal").tolist() == ((by_hand > zone.low) & (by_hand <= zone.high)).tolist()
    assert applied.table.prevalence[0] == pytest.approx((cohort.group == "case").mean(), abs=0.06)


@pytest.mark.parametrize("combine", ["auto", "combined=noise0,noise1"])
def test_a_missing_value_does_not_carry_the_label(combine):
    frame = panel(1000).drop(columns=["a", "b"])
    frame["noise0"] = (frame.noise0 + 0.1 * (frame.group == "case")).mask(
        (frame.group == "case") & (frame.index % 10 > 0)
    )
    each = found(analyse(frame, combine=combine), "combined")
    assert each.separation.di.value < 0.2 and each.separation.auc.value < 0.6
    assert each.about.counts.total + each.about.missing.total == 1000


def test_subjects_who_lack_a_marker_are_scored_or_counted():
    frame = panel().assign(c=lambda rows: np.random.default_rng(5).normal(1.5 * (rows.group == "case")))
    frame.loc[:39, "a"], frame.loc[30:49, "b"] = np.nan, np.nan
    each = found(analyse(frame, combine="trio=a,b,c"), "trio")
    assert each.about.missing.total == 10
    assert next(note for note in each.cautions if note.code == "terms_missing").values == {"filled": 40, "unscored": 10}


def test_codes_in_a_marker_keep_it_out_of_a_score():
    frame = panel().assign(a=lambda rows: rows.a.mask(rows.index < 20, 999))
    analysis = analyse(frame, combine=["auto", "pair=a,b"], ratio="a/b")
    assert "a" in found(analysis, "combined").about.score["merit"]["left_out"]
    assert [found(analysis, name).reason.code for name in ("pair", "a/b")] == ["missing_code"] * 2


def test_a_ratio_carries_its_limits():
    frame = panel(60)[["group", "a", "b"]].astype(object).rename(columns={"a": "a (mg/L)"})
    frame.iloc[:6, 1:] = [["<8", 2], [8, "<2"], ["<8", "<2"], ["<8", ">2"], [8, 0], [None, 2]]
    analysis = analyse(frame, ratio="a (mg/L)/b", export_data=True, as_measured="*")
    table = exported(analysis)[["a (mg/L)/b", "a (mg/L)/b censored"]][:6].astype(object).fillna("")
    assert table.to_numpy().tolist() == [[4, "left"], [4, "right"], ["", ""], [4, "left"], ["", ""], ["", ""]]
    assert {"no_divisor", "ratio_unbounded"} <= set(analysis.summary.cautions.iloc[-1].split(";"))


@pytest.mark.parametrize("floor", [{}, {"tau": 8}])
def test_a_marker_that_only_tracks_age_falls_to_chance(floor):
    summary = analyse(aging(1500), adjust=["age", "sex"], floor=floor, combine=None).summary
    assert summary.kind.tolist() == ["single", "adjusted"]
    assert summary.di[0] > summary.di_chance[0] + 0.03 and summary.di[1] < summary.di_chance[1] + 0.04
    assert summary.with_pilot[1] == "no"


@pytest.mark.r
@pytest.mark.parametrize("floor", [-np.inf, 9])
def test_coefficients_are_those_of_lm_and_survreg(tmp_path, floor):
    frame = aging().assign(
        tau=lambda rows: rows.age / 10 + np.random.default_rng(1).normal(4, 1, 500), site=np.arange(500) % 3
    )
    settings = {"floor": {"tau": floor}} if floor > 0 else {}
    score = found(
        analyse(frame, adjust=["age", "site"], factor="site", transform="none", **settings), "tau adjusted"
    ).about.score
    terms = f"~ I(age - {score['adjusters'][0]['centre']}) + factor(site), subset(read.csv(a[1]), group == 'control')"
    model = (
        f"survival::survreg(survival::Surv(pmax(tau, 9), tau > 9, type = 'left') {terms}, dist = 'gaussian')"
        if settings
        else f"lm(tau {terms})"
    )
    theirs = r_numbers(f"f <- {model}; c(coef(f), {'f$scale' if settings else 'sigma(f)'})", saved(tmp_path, frame))
    assert [*score["adjustment"]["coefficients"], score["adjustment"]["sd"]] == pytest.approx(theirs, abs=1e-5)


def test_cutoffs_come_back_in_the_markers_units():
    analysis = analyse(aging(3000, effect=3), adjust=["age", "sex"], transform="none")
    assert analysis.summary.di[1] == pytest.approx(2 * norm.cdf(1.5) - 1, abs=0.03)
    table = BeautifulSoup(analysis.html(), "html.parser").find("table", "narrow")
    rows = [[cell.text for cell in row("td")] for row in table("tr")[1:]]
    assert len(rows) >= 10
    for age, sex, usual, cutoff, *_ in rows:
        truth = 5 + ((float(age) - 30) / 15) ** 2 + 2 * (sex == "m")
        assert [float(usual), float(cutoff)] == pytest.approx([truth, truth + 1.5], abs=0.5)


def test_nobody_is_extrapolated_to_silently():
    study = aging(effect=3)
    pilot = analyse(study[(study.group == "case") | (study.age < 65)], adjust="age")
    assert "beyond_controls" in pilot.summary.cautions[1]
    cohort = aging(seed=1, effect=3)
    row = mixreport.apply(
        pilot, cohort.assign(age=cohort.age.mask(cohort.index < 25, 5)), markers="tau adjusted"
    ).table.iloc[0]
    assert (row.n, {"beyond_pilot", "beyond_controls"} <= set(row.cautions.split(";"))) == (475, True)
    assert mixreport.apply(pilot, cohort.assign(age=cohort.age / 4)).table.status[1] == "not_assessable"
    assert mixreport.apply(pilot, cohort[["tau"]]).table.marker.tolist() == ["tau"]


def test_an_adjusted_pilot_counts_a_cohort_of_other_ages():
    pilot = analyse(aging(1000, effect=2.5), adjust=["age", "sex"])
    cohort = aging(4000, 1, 2.5, 0.2).query("age > 60")
    row = mixreport.apply(pilot, cohort.replace({"sex": {"m": "M"}}), markers="tau adjusted").table.iloc[0]
    assert row.prevalence == pytest.approx((cohort.group == "case").mean(), abs=0.04)


def test_a_combination_of_adjusted_markers_ignores_those_that_track_age():
    frame = aging(800).assign(other=lambda rows: np.random.default_rng(3).normal(0.8 * (rows.group == "case")))
    terms = found(analyse(frame, adjust=["age", "sex"], combine="auto", floor={"tau": 8}), "combined").about.score[
        "terms"
    ]
    assert terms[0]["marker"] == "other" and terms[0]["share"] > 0.8


@pytest.mark.r
def test_without_labels_two_regressions_agree_with_mixtools(r_session):
    frame = aging(400, effect=4.5, share=0.3)
    analysis = analyse(
        frame.drop(columns="group"), group=None, case=None, adjust=["age", "sex"], r_check=True, r_session=r_session
    )
    row = analysis.summary.iloc[1]
    assert row.share == pytest.approx((frame.group == "case").mean(), abs=0.03)
    assert (row.r_check, "regmixEM agrees" in row.r_detail) == ("agree", True)


def test_without_labels_age_alone_makes_no_groups():
    rng = np.random.default_rng(0)
    age = np.append(rng.normal(25, 3, 200), rng.normal(70, 3, 200))
    summary = analyse(
        pd.DataFrame({"age": age, "tau": rng.normal(age / 5)}), group=None, case=None, adjust="age"
    ).summary
    assert summary.verdict.tolist() == ["feasible", "not_feasible"]


def everything(size, seed):
    frame = aging(size, seed, 2).assign(site=np.where(np.arange(size) % 2, "north", "south"))
    rng = np.random.default_rng(seed)
    frame["b"] = np.exp(rng.normal(frame.age / 40 + (frame.group == "case"), 0.5)).round(2)
    frame["c"] = rng.normal(50 - 3 * (frame.group == "case"), 3).round(1)
    frame.loc[:9, "c"], frame.loc[12, "age"], frame.loc[15, "c"] = np.nan, np.nan, 999
    return frame.assign(b=frame.b.astype(object).mask(frame.b < 2.5, "<2.5"))


@pytest.mark.r
@pytest.mark.parametrize(
    "settings", [{}, {"adjust": ["age", "sex"], "by": "site"}, {"adjust": "age", "export_data": True}]
)
def test_r_rebuilds_every_score_in_the_pilot_and_in_a_cohort(tmp_path, settings):
    def passes(outcome, data):
        outcome.save(folder := tmp_path / data.stem, pdf=False)
        done = subprocess.run(["Rscript", folder / "validate.R", data], capture_output=True, text=True)
        # Without the R check, a marker that shows one group may keep a lesser optimum.
        assert "checks passed" in done.stdout and not re.findall("FAIL  (?!other optima).*", done.stdout), done.stderr
        return done.stdout

    layout = {"sep": ";"} if "export_data" in settings else {}
    study, cohort = (
        saved(tmp_path, everything(360, seed).to_csv(index=False, **layout), f"set{seed}.csv") for seed in (1, 2)
    )
    pilot = analyse(study, markers=["tau", "b", "c"], combine="auto", ratio="b/c", **settings)
    assert passes(pilot, study).count("PASS  DI ") == len(pilot.summary)
    applied = mixreport.apply(pilot, cohort, by=settings.get("by"), export_data="export_data" in settings)
    assert passes(applied, cohort).count("PASS  share") == (applied.table.status == "ok").sum() >= 4


def test_recipes_store_no_subjects_value():
    frame = aging(60, effect=2).assign(
        age=lambda rows: rows.age + np.random.default_rng(0).random(60) / 10,
        b=np.random.default_rng(1).lognormal(size=60),
    )
    stored = []
    json.loads(
        analyse(frame, adjust="age", combine="auto").results.model_dump_json(),
        parse_float=lambda text: stored.append(float(text)),
    )
    assert np.abs(np.subtract.outer(stored, frame[["age", "b"]].to_numpy().ravel())).min() > 1e-9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ratio": "a"}, "needs two markers"),
        ({"ratio": "a/bb"}, "no column 'bb'"),
        ({"combine": "x=a"}, "needs 2 to 50 markers"),
        ({"combine": "a=a,b"}, "Two rows would be called 'a'"),
        ({"combine": "auto", "markers": "a"}, "two markers or more"),
        ({"combine": "x=a,group"}, "is the group itself"),
        ({"combine": "auto", "group": None, "case": None}, "need known groups"),
        ({"adjust": "group"}, "is the group itself"),
        ({"factor": "a"}, "must also be given to --adjust"),
    ],
)
def test_bad_requests_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        analyse(panel(60), **settings)


def test_page_one_points_to_scores_where_no_marker_is_feasible():
    assert "try --combine auto" in analyse(panel(200)).html()


def test_a_study_file_takes_them_too(tmp_path):
    saved(tmp_path, panel(100))
    study = saved(
        tmp_path,
        'data = "data.csv"\nmarkers = "a"\nratio = "a/b"\nadjust = "noise0"\n[combine]\npair = ["a", "b"]\n',
        "s.toml",
    )
    assert analyse(None, study=study).summary.marker.tolist() == [
        "a",
        "b",
        "a/b",
        "a adjusted",
        "b adjusted",
        "a/b adjusted",
        "pair",
    ]


def test_piles_in_the_markers_do_not_make_a_like_cohort_mismatch():
    def piled(seed):
        return panel(3000, seed, noise=0).assign(a=lambda rows: rows.a.round(), b=lambda rows: np.maximum(rows.b, 2))

    assert mixreport.apply(analyse(piled(0), combine="auto"), piled(1), markers="combined").table.status[0] == "ok"


def test_adjusting_does_not_turn_a_few_values_into_groups():
    frame = aging(200).assign(tau=np.random.default_rng(0).binomial(3, 0.2, 200))
    assert analyse(frame, group=None, case=None, markers="tau", adjust="age").summary.verdict[1] == "not_assessable"


def test_a_code_in_a_covariate_is_named():
    frame = aging(effect=3).assign(age=lambda rows: rows.age.mask(rows.index < 2, -9))
    assert "--missing 'age=-9'" in analyse(frame, adjust="age").summary.reason[1]


def test_groups_of_wholly_different_ages_are_never_feasible_once_adjusted():
    rng, cases = np.random.default_rng(0), np.arange(400) < 200
    age = rng.uniform(25, 50, 400) + 35 * cases
    row = analyse(frame_of(np.exp(0.04 * age) + rng.normal(size=400), cases, age=age), adjust="age").summary.iloc[1]
    assert (row.verdict != "feasible", row.for_one_person) == (True, "no")


def test_a_large_unlabelled_study_finds_the_lower_of_two_lines():
    rng = np.random.default_rng(0)
    age, cases = rng.uniform(20, 80, 40_000).round(1), rng.random(40_000) < 0.25
    frame = pd.DataFrame({"age": age, "tau": rng.normal(10 + 0.1 * age + 3 * cases)})
    score = mixreport.analyze(frame, adjust="age", transform="none", **QUICK).results.assessments[-1].about.score
    assert score["adjustment"]["coefficients"] == pytest.approx([15, 0.1], rel=0.02)
    assert (score["adjustment"]["sd"], score["second"]["weight"]) == pytest.approx((1, 0.25), abs=0.02)


def test_a_large_unlabelled_study_finds_a_rare_line_as_plain_em_does(monkeypatch):
    rng = np.random.default_rng(1)
    age, cases = rng.uniform(-30, 30, 30_000), rng.random(30_000) < 0.004
    values, design = rng.normal(0.1 * age + 4 * cases), np.column_stack([np.ones(len(age)), age])
    leaping = regression.regress_mixture(design, values, None, 0.02 + 0.5 * (values - 0.1 * age > 2))
    monkeypatch.setattr(regression, "_LEAPS_FROM", np.inf)
    plain = regression.regress_mixture(design, values, None, 0.02 + 0.5 * (values - 0.1 * age > 2))
    assert (leaping.weight, leaping.loglik) == pytest.approx((plain.weight, plain.loglik), abs=1e-4)
    assert leaping.coefficients[:, 0] == pytest.approx([0, 4], abs=0.3)
