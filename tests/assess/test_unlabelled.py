import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import QUICK, assessed, mixture, r_numbers, saved

import mixreport
from mixreport.assess.verdict import LabelledFacts, UnlabelledFacts, judge
from mixreport.core import Sample
from mixreport.estimators.likelihood.single_shapes import SHAPES, gains

SINGLE = [stats.norm(), stats.lognorm(0.5), stats.gamma(2), stats.t(5), stats.uniform(), stats.beta(2, 5)]


def summary_of(sets):
    return mixreport.analyze(pd.DataFrame(np.transpose(sets)).add_prefix("m"), **QUICK).summary


@pytest.mark.parametrize("group", SINGLE, ids=lambda group: group.dist.name)
def test_one_group_of_any_shape_is_seldom_feasible(group):
    sets = group.rvs((16, 300), random_state=0) * np.tile([[1], [-1]], (8, 1))
    assert (summary_of(sets)["verdict"] == "feasible").sum() <= 1


@pytest.mark.parametrize(("means", "sds"), [((1, 3.56), (1, 1)), ((1, 6.55), (1, 18**0.5))], ids=["A4", "C4"])
def test_two_clear_groups_are_mostly_feasible_and_never_banded(means, sds):
    summary = summary_of([mixture(500, 0.5, means, sds, seed)[0] for seed in range(20)])
    assert (summary["verdict"] == "feasible").sum() >= 14
    assert summary[["band", "di", "auc", "recovery", "n_case"]].isna().all(axis=None)
    assert (summary["n"] == 500).all()
    assert summary["di_fitted_low"].median() == pytest.approx(0.76, abs=0.04)


def test_rounded_bimodal_values_are_not_taken_for_one_flat_group():
    sets = [np.round(mixture(272, 0.64, (55, 80), (6, 6), seed)[0]) for seed in range(6)]
    assert (summary_of(sets)["verdict"] == "feasible").all()


@pytest.mark.parametrize(
    ("place", "group"),
    [
        (0, stats.johnsonsu(-1, 1.5)),
        (1, stats.johnsonsb(0.5, 1)),
        (2, stats.beta(2, 4)),
        (3, stats.gennorm(1.3)),
        (4, stats.gennorm(5)),
    ],
)
def test_each_single_shape_reaches_scipys_maximum(place, group):
    values = group.rvs(150, random_state=1)
    fitted = mixreport.fit(values)
    theirs = group.dist.logpdf(values, *group.dist.fit(values, *group.args, loc=0, scale=1)).sum()
    ours = fitted.loglik - gains(Sample(values[None]), fitted.fits.mixture, SHAPES[place : place + 1])[0, 0]
    # The power shapes have one parameter more than SciPy's.
    assert theirs - 0.1 < ours < theirs + (3 if place > 2 else 0.1)


def _two(size, weight=0.5, gap=6, seed=0):
    return mixture(size, weight, (0, gap), (1, 1), seed)[0]


def _quantiles(group, size):
    return group.ppf((np.arange(size) + 0.5) / size)


@pytest.mark.parametrize(
    ("values", "settings", "verdict", "rule"),
    [
        (_two(300), {}, "feasible", "two_groups"),
        (_quantiles(stats.norm(), 300), {}, "not_feasible", "one_group"),
        (np.append(_two(300, gap=4), 1e6), {"as_measured": "tau"}, "not_feasible", "no_fit"),
        (_quantiles(stats.t(2), 600), {}, "not_feasible", "one_shape"),
        (np.append(_quantiles(stats.norm(), 200), 9 + np.arange(5) / 4), {}, "not_feasible", "weak_bound"),
        (_two(300), {"floor": {"tau": 1.2}}, "borderline", "shape_unchecked"),
        (np.append(_quantiles(stats.norm(), 80), _quantiles(stats.norm(2.7), 80)), {}, "borderline", "close_shape"),
        (np.append(_quantiles(stats.norm(), 22), _quantiles(stats.norm(12), 22)), {}, "borderline", "few_values"),
        (np.append(_quantiles(stats.norm(), 3000), _quantiles(stats.norm(0, 3), 3000)), {}, "borderline", "low_bound"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_data_made_to_break_a_rule_are_judged_by_it(values, settings, verdict, rule):
    found = assessed(pd.DataFrame({"tau": values}), group=None, case=None, **settings)
    assert (found.verdict, found.reason.code) == (verdict, rule)


def test_a_large_pile_lowers_the_verdict_and_no_fact_can_be_left_out():
    sound = UnlabelledFacts(0.1, 100, 300, 0.8, True, 1e-9, 0, 20, "flat", 10, "flat", False, 50)
    assert (judge(sound)[0], judge(sound._replace(pile=0.2))[0]) == ("feasible", "borderline")
    for name in ("pile", "smaller_group", "di_low", "p_value", "censored", "gain", "margin", "distinct"):
        assert judge(sound._replace(**{name: np.nan}))[0] != "feasible"
    assert not UnlabelledFacts._field_defaults | LabelledFacts._field_defaults


def blind(values, **settings):
    return mixreport.analyze(pd.DataFrame({"tau": values}), **QUICK | settings)


@pytest.mark.parametrize(("centres", "sizes"), [((0, 5, 10), (90, 90, 90)), ((0, 7, 12), (120, 100, 80))])
def test_three_groups_are_never_reported_as_two_and_the_models_are_mclusts(tmp_path, centres, sizes):
    values = np.random.default_rng(1).normal(np.repeat(centres, sizes))
    analysis = blind(values, transform="none")
    found = analysis.results.assessments[0]
    assert (found.verdict, found.reason.code) == ("not_feasible", "three_groups")
    assert analysis.estimates["estimate"].isna().all()
    assert found.evidence.models[-1].means == pytest.approx(centres, abs=0.4)
    theirs = r_numbers(
        "library(mclust); x <- read.csv(a[1])$x; "
        "mapply(function(g, m) -Mclust(x, g, m, control = emControl(tol = 1e-12))$bic, "
        "c(1, 2, 2, 3), c('V', 'E', 'V', 'V'))",
        saved(tmp_path, pd.DataFrame({"x": values})),
    )
    ours = np.array([model.bic for model in found.evidence.models])
    assert ours[[0, 3]] == pytest.approx(theirs[[0, 3]], abs=0.05)
    assert (ours <= theirs + 0.05).all(), "mclust has one start, and can stop at a lower optimum"


def test_two_skewed_groups_are_not_three():
    rng = np.random.default_rng(2)
    values = np.append(rng.gamma(2, 1, 1200), 18 + rng.gamma(3, 2, 800))
    assert blind(values).summary["verdict"][0] == "feasible"


def test_the_share_and_cut_off_allow_for_the_choice_of_scale():
    values, cases = mixture(2000, 0.6, (1.5, 5), (0.5, 0.6))
    values = np.exp(values)
    free, raw, logs = (blind(values, transform=each).summary.iloc[0] for each in ("auto", "none", "log"))
    assert abs(raw.cutoff - logs.cutoff) > 5
    assert free.cutoff_low <= min(raw.cutoff, logs.cutoff) < max(raw.cutoff, logs.cutoff) <= free.cutoff_high
    assert free.share_low < cases.mean() < free.share_high < free.share_low + 0.12
    assert "scale_matters" in free.cautions
