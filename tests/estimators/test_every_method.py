"""What every method must do, with every family that it supports."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import mixture

import mixreport
from mixreport import InputError, MixreportWarning, fit, fit_many
from mixreport.core import FAMILIES
from mixreport.estimators.methods import METHODS

PAIRS = [(method, family) for method, about in METHODS.items() for family, each in FAMILIES.items() if about.fits(each)]
every_pair = pytest.mark.parametrize(("method", "family"), PAIRS)
TRUTH = {"normal": [0.4, 0, 4, 1, 1.5], "lognormal": [0.4, 0, 1, 0.25, 0.375], "weibull": [0.4, 1, 4, 3, 5]}


def sample(family, size, seed=0):
    values, cases = mixture(size, seed=seed)
    rng = np.random.default_rng(seed + 1000)
    return {
        "normal": values,
        "lognormal": np.exp(values / 4),
        "weibull": np.where(cases, 4 * rng.weibull(5, size), rng.weibull(3, size)),
    }[family]


def components(result):
    weight, first1, first2, second1, second2 = result.params.values()
    make = {
        "normal": stats.norm,
        "lognormal": lambda meanlog, sdlog: stats.lognorm(sdlog, scale=np.exp(meanlog)),
        "weibull": lambda scale, shape: stats.weibull_min(shape, scale=scale),
    }[result.family]
    return weight, make(first1, second1), make(first2, second2)


@every_pair
def test_converges_to_the_truth(method, family):
    result = fit(sample(family, 200_000), method=method, family=family)
    assert list(result.params.values()) == pytest.approx(TRUTH[family], rel=0.04, abs=0.02)


@every_pair
def test_numbers_are_in_the_datas_units(method, family):
    values = sample(family, 300)
    result = fit(values, method=method, family=family)
    weight, first, second = components(result)
    density = (1 - weight) * first.pdf(values) + weight * second.pdf(values)
    share = weight * second.pdf(values) / density
    assert result.loglik == pytest.approx(np.log(density).sum(), abs=1e-7)
    assert result.means == pytest.approx((first.mean(), second.mean()))
    assert result.sds == pytest.approx((first.std(), second.std()))
    assert result.means[0] < result.means[1]
    assert result.posterior(values) == pytest.approx(share)
    assert result.phi_cc == pytest.approx((share**2 + (1 - share) ** 2).sum())
    assert result.augment()["posterior2"].to_numpy() == pytest.approx(share)
    assert result.glance()["bic"][0] == pytest.approx(5 * np.log(300) - 2 * result.loglik)
    assert pickle.loads(pickle.dumps(result)).params == result.params


@every_pair
def test_ignores_row_order_and_units(method, family):
    values = sample(family, 300)
    result = fit(values, method=method, family=family)
    assert fit(values[::-1], method=method, family=family).params == result.params
    for factor in (1e-120, 1e9):
        scaled = fit(values * factor, method=method, family=family)
        assert [scaled.weight, *np.divide(scaled.means + scaled.sds, factor)] == pytest.approx(
            [result.weight, *result.means, *result.sds], rel=1e-5
        )


@pytest.mark.parametrize("method", [method for method, family in PAIRS if family == "normal"])
def test_negated_values_give_the_mirror_image(method):
    values = sample("normal", 300)
    result, mirror = fit(values, method=method), fit(100 - values, method=method)
    assert [1 - mirror.weight, 100 - mirror.means[1], mirror.sds[1]] == pytest.approx(
        [result.weight, result.means[0], result.sds[0]], abs=1e-5
    )


@every_pair
def test_fit_many_is_fit_row_by_row_and_flags_bad_rows(method, family):
    rows = [
        sample(family, 250, seed=1),
        sample(family, 90, seed=2),
        np.ones(50),
        np.arange(1.0, 5),
        np.append(np.arange(1.0, 30), np.inf),
    ]
    table = fit_many(rows, method=method, family=family)
    assert table["status"].tolist() == ["converged", "converged", "constant", "too_few", "not_finite"]
    assert table["n"].tolist() == [250, 90, 50, 4, 30]
    assert table.loc[2:, ["weight", "mean1", "sd2", "loglik"]].isna().all(axis=None)
    for row in (0, 1):
        alone = fit(rows[row], method=method, family=family)
        assert table.loc[row, ["weight", "mean2", "loglik"]].tolist() == pytest.approx(
            [alone.weight, alone.means[1], alone.loglik], rel=1e-6
        )


@pytest.mark.parametrize(("method", "family"), [pair for pair in PAIRS if pair[0] != "hrd" and pair[1] != "lognormal"])
def test_standard_errors_match_simulation(method, family):
    size = 20_000 if method == "mgf" else 2000
    spread = fit_many([sample(family, size, seed) for seed in range(150)], method=method, family=family)
    stated = pd.DataFrame(
        [fit(sample(family, size, seed), method=method, family=family).se for seed in range(7)]
    ).median()
    assert stated.to_numpy() == pytest.approx(spread[stated.index].std().to_numpy(), rel=0.25)


def test_the_answer_does_not_depend_on_the_workers():
    matrix = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 200)), index=np.arange(1200) + 7)
    one, two = fit_many(matrix, workers=1), fit_many(matrix, workers=2)
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    assert one.index.equals(matrix.index)


@pytest.mark.parametrize("method", ["em", "cecf", "stabilized"])
def test_a_failed_fit_has_no_numbers_and_warns(method):
    values = np.concatenate([np.zeros(300), np.random.default_rng(0).normal(5, 1, 100)])
    with pytest.warns(MixreportWarning, match="tied"):
        result = fit(values, method=method)
    assert not result.converged
    assert [finding.code for finding in result.findings] == ["collapsed"]
    assert np.isnan([result.weight, result.loglik, *result.means, *result.sds, *result.se.values()]).all()
    with pytest.raises(InputError, match="failed"):
        result.posterior(values)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "hrd"}, "'hrd' does not fit the normal family"),
        ({"method": "cecf", "family": "weibull"}, "'cecf' does not fit the weibull"),
        ({"method": "cecf", "censoring": [-1] + [0] * 19}, "does not take censoring"),
        ({"method": "stabilized", "labels": [0, 1] * 10}, "does not take labels"),
        ({"b": 1}, "'em' does not take b"),
        ({"method": "cefc"}, "Did you mean 'cecf'"),
        ({"family": "weibul"}, "Did you mean 'weibull'"),
        ({"labels": [-1, 1] * 10}, "labels takes 0"),
        ({"labels": [0, 1]}, "one entry per value"),
        ({"censoring": [True, False] * 10}, "censoring takes"),
        ({"start": [2, 0, 1, 1, 1]}, "start needs"),
        ({"method": "cecf", "b": -1}, "b must be"),
        ({"method": "mgf", "grid": [1, 2]}, "grid needs"),
    ],
)
def test_refuses_by_name(options, message):
    with pytest.raises(InputError, match=message):
        fit(np.arange(1.0, 21), **options)


@pytest.mark.parametrize(
    ("values", "message"),
    [([], "non-empty"), ([1, np.nan, 2], "1 missing"), (["a"], "numbers"), (np.ones((3, 3)), "fit_many")],
)
def test_refuses_bad_values(values, message):
    with pytest.raises(InputError, match=message):
        fit(values)


def test_zeros_are_refused_with_the_options():
    with pytest.raises(InputError, match=r"2 values <= 0; Weibull needs positive.*left-censored"):
        fit(np.arange(-1.0, 30), family="weibull")
    assert fit_many([np.arange(-1.0, 30)], family="lognormal")["status"][0] == "not_positive"


@pytest.mark.parametrize(("method", "family"), [("em", "normal"), ("em", "weibull"), ("hrd", "weibull")])
def test_bootstrap_limits_match_the_sampling_spread(method, family):
    table = mixreport.bootstrap(fit(sample(family, 400), method=method, family=family), resamples=150).set_index(
        "parameter"
    )
    spread = fit_many([sample(family, 400, seed) for seed in range(100)], method=method, family=family)["mean2"].std()
    assert table["high"]["mean2"] - table["low"]["mean2"] == pytest.approx(3.92 * spread, rel=0.35)
    assert table["low"]["phi_cc"] <= table["estimate"]["phi_cc"] <= table["high"]["phi_cc"] <= 400
