import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from support import EXAMPLES, ROOT, mixture, r_numbers, saved

from mixreport import InputError, fit, fit_many
from mixreport.core.families import FAMILIES
from mixreport.core.fit import Fit
from mixreport.core.sample import Sample
from mixreport.estimators.likelihood.homogeneity import homogeneity_test
from mixreport.estimators.likelihood.labelled import fit_labelled
from mixreport.estimators.likelihood.objective import likelihood_for
from mixreport.estimators.search.newton import GRADIENT, measure
from mixreport.estimators.search.prepared import CENTRE, SPREAD, prepare
from mixreport.studies.populations import PAPER_CASES

STORED = json.loads((ROOT / "tests/data/mixtools_fits.json").read_text())


def plain_loglik(theta, values, sides, labels, standard, pooled=True):
    terms = []
    for k, weight in enumerate(special.expit([-theta[0], theta[0]])):
        one = standard(theta[1 + k], np.exp(theta[3 + k]))
        term = np.select([sides < 0, sides > 0], [one.logcdf(values), one.logsf(values)], one.logpdf(values))
        terms.append(np.where(labels == 1 - k, -np.inf, term + np.log(weight) * ((labels < 0) | pooled)))
    return np.logaddexp(*terms).sum()


@pytest.mark.parametrize("family", ["normal", "weibull"])
@pytest.mark.parametrize("coded", [False, True])
@pytest.mark.parametrize("theta", [[0.3, -0.5, 0.6, -0.9, -0.2], [-1.0, 0.2, -0.3, 0.1, -0.7]])
def test_the_kernel_matches_a_plain_formula(family, coded, theta):
    rng, chosen, theta = np.random.default_rng(0), FAMILIES[family], np.array(theta)
    values = np.round(rng.gamma(4, 1, 53), 1)
    sides, labels = (
        (rng.choice([-1, 0, 0, 1], 53) * coded).astype(np.int8),
        (rng.integers(0, 3, 53) * coded - 1).astype(np.int8),
    )
    sample = Sample(values, sides, labels).tidied()[None]
    prepared = prepare(sample, chosen)
    z = (chosen.to_axis(values) - prepared.facts[0, CENTRE]) / prepared.facts[0, SPREAD]

    def expected(at):
        return plain_loglik(at, z, sides, labels, stats.norm if family == "normal" else stats.gumbel_l)

    value, out = measure(likelihood_for(sample, chosen), prepared, theta[None])
    steps = 1e-4 * np.eye(5)
    hessian = [
        [
            (expected(theta + a + b) - expected(theta + a - b) - expected(theta - a + b) + expected(theta - a - b))
            / 4e-8
            for a in steps
        ]
        for b in steps
    ]
    assert value[0] == pytest.approx(expected(theta), abs=1e-9)
    assert out[0, GRADIENT] == pytest.approx(
        [(expected(theta + a) - expected(theta - a)) / 2e-4 for a in steps], rel=1e-6, abs=1e-4
    )
    assert np.tril(out[0, :5]) == pytest.approx(-np.tril(hessian), rel=1e-6, abs=2e-3)


@pytest.mark.parametrize("marker", STORED["fits"])
def test_matches_stored_mixtools_fits(marker):
    result = fit(pd.read_csv(EXAMPLES / "wisconsin.csv")[marker])
    assert [result.weight, *result.means, *result.sds] == pytest.approx(STORED["fits"][marker][:5], rel=1e-4)
    assert result.loglik == pytest.approx(STORED["fits"][marker][5], abs=1e-6)


@pytest.mark.r
def test_old_faithful_as_r_ships_it():
    result = fit(r_numbers("faithful$waiting"))
    assert (result.loglik, result.weight) == pytest.approx((-1034.002, 0.63911), abs=1e-3)


def test_on_the_papers_settings_nearly_every_fit_is_a_fixed_point_of_em():
    rng = np.random.default_rng(1)
    sets = [case.draw(rng, (size,))[0] for case in PAPER_CASES.values() for size in (100, 200, 500) for _ in range(25)]
    table = fit_many(sets)
    assert table["converged"].mean() >= 0.95
    for row in table[table["converged"]].itertuples():
        values = sets[row.Index]
        second = row.weight * stats.norm.pdf(values, row.mean2, row.sd2)
        second /= second + (1 - row.weight) * stats.norm.pdf(values, row.mean1, row.sd1)
        mean = np.average(values, weights=second)
        stepped = second.mean(), mean, np.average((values - mean) ** 2, weights=second) ** 0.5
        assert stepped == pytest.approx((row.weight, row.mean2, row.sd2), abs=1e-6)


@pytest.mark.parametrize("size", [3000, 20_000])
def test_a_search_that_begins_at_its_optimum_still_converges(size):
    assert fit_many([mixture(size, seed=seed)[0] for seed in range(60)])["converged"].all()


def test_a_small_well_separated_group_is_no_spike():
    rng = np.random.default_rng(0)
    result = fit(np.concatenate([rng.normal(size=300), rng.normal(8, 0.1, 7)]))
    assert (result.weight, result.means[1]) == pytest.approx((7 / 307, 8), rel=0.02)


def test_groups_whose_sds_differ_a_thousandfold_are_real():
    result = fit(mixture(400, means=(1, 5000), sds=(0.5, 1000))[0])
    assert result.sds == pytest.approx((0.5, 1000), rel=0.15)


def test_one_outlier_is_never_reported_as_a_component():
    values = mixture(300, means=(0, 8))[0]
    near, far = fit(np.append(values, 25)), fit(np.append(mixture(300)[0], 1e6))
    assert near.weight == pytest.approx(fit(values).weight, abs=0.02)
    assert (far.status, [finding.code for finding in far.findings]) == ("collapsed", ["collapsed"])


def test_a_start_chooses_the_optimum():
    rng = np.random.default_rng(0)
    values = np.concatenate([rng.normal(centre, 1, size) for centre, size in ((0, 100), (8, 100), (16, 140))])
    best, other = fit(values), fit(values, start={"weight": 0.7, "means": (0, 12), "sds": (1, 4)})
    assert other.means[0] == pytest.approx(0, abs=0.4)
    assert other.loglik < best.loglik - 1
    assert fit(values, start=other).loglik == pytest.approx(other.loglik)


@pytest.mark.parametrize("family", ["normal", "weibull"])
@pytest.mark.parametrize("pooled", [False, True])
def test_partial_labels_and_censoring_maximise_the_plain_likelihood(family, pooled):
    positions, cases = mixture(300, means=(3, 1), sds=(0.8, 0.6))
    sides = (positions > 4).astype(int) - (positions < 0.5)
    positions, labels = np.clip(positions, 0.5, 4), np.where(np.arange(300) < 40, cases, -1)
    words = np.array(["none", "right", "left"])[sides]
    result = fit(
        FAMILIES[family].from_axis(positions),
        family=family,
        labels=np.where(labels < 0, np.nan, labels),
        censoring=words,
        pool_labels=pooled,
    )
    standard = stats.norm if family == "normal" else stats.gumbel_l
    best = optimize.minimize(
        lambda theta: -plain_loglik(theta, positions, sides, labels, standard, pooled), [0, 3, 1, 0, 0]
    )
    assert result.means[0] > result.means[1], "labels, not means, name the components"
    assert result.mixture.vector == pytest.approx(
        [special.expit(best.x[0]), *best.x[1:3], *np.exp(best.x[3:])], abs=1e-4
    )
    assert result.loglik == pytest.approx(-best.fun - (family == "weibull") * positions[sides == 0].sum(), abs=1e-6)


def test_a_censored_mixture_is_unbiased_where_taking_the_limit_is_not():
    values = mixture(400_000)[0]
    result = fit(np.maximum(values, -0.4), censoring=-(values < -0.4).astype(int))
    assert [result.weight, *result.means, *result.sds] == pytest.approx([0.4, 0, 4, 1, 1.5], abs=0.03)
    # A ripple blurs the pile, on which the fit would otherwise collapse.
    at_limit = fit(np.maximum(values, -0.4 + 0.3 * np.sin(np.arange(len(values)))))
    assert at_limit.converged
    assert at_limit.sds[0] < 0.9


@pytest.mark.r
@pytest.mark.parametrize(
    ("family", "dist"), [("normal", "gaussian"), ("lognormal", "lognormal"), ("weibull", "weibull")]
)
def test_censored_labelled_estimates_match_survreg(tmp_path, family, dist):
    values, cases = mixture(200, means=(6, 9))
    sides = ((values > 10.5).astype(int) - (values < 5.3)).astype(np.int8)
    values = np.clip(values, 5.3, 10.5)
    table = pd.DataFrame(
        {"low": np.where(sides < 0, np.nan, values), "high": np.where(sides > 0, np.nan, values), "case": cases * 1}
    )
    theirs = r_numbers(
        "library(survival); d <- read.csv(a[1]); sapply(0:1, function(k) {"
        f"f <- survreg(Surv(low, high, type = 'interval2') ~ 1, d[d$case == k, ], dist = '{dist}');"
        "c(coef(f), f$scale, sqrt(vcov(f)[1, 1]), f$loglik[1])})",
        saved(tmp_path, table),
    ).reshape(2, 4)
    sample = Sample(values, sides, cases.astype(np.int8))
    ours = Fit("labelled", sample, fit_labelled(sample[None], FAMILIES[family], errors=True))
    assert ours.mixture.vector[1:] == pytest.approx(theirs[:, :2].T.ravel(), rel=1e-6)
    assert np.sqrt(np.diag(ours.fits.covariance[0])[1:3]) == pytest.approx(theirs[:, 2], rel=1e-3)
    assert ours.loglik == pytest.approx(theirs[:, 3].sum(), abs=1e-6)


@pytest.mark.parametrize("family", ["normal", "weibull"])
def test_the_homogeneity_test_keeps_its_level_and_has_power(family):
    rng, chosen = np.random.default_rng(0), FAMILIES[family]
    one = chosen.standard.quantile(rng.random((600, 200)))
    assert 0.025 < (homogeneity_test(Sample(chosen.from_axis(one)), chosen)[1] < 0.05).mean() < 0.085
    assert (homogeneity_test(Sample(chosen.from_axis(one[:50] + 4 * (np.arange(200) % 2))), chosen)[1] < 0.01).all()


@pytest.mark.parametrize("size", [150, 160, 200, 400, 2000])
def test_a_narrow_group_inside_a_wide_one_is_found_at_any_size(size):
    truth = [0.115, 1074, 14, 4386, 11]
    for seed in range(15):
        values = mixture(size, truth[0], truth[1:3], truth[3:], seed)[0]
        # Missing the group costs 40 or more; a neighbouring optimum on it costs 1 or 2.
        assert fit(values).loglik > fit(values, start=truth).loglik - 3


def test_blank_censoring_marks_are_exact():
    values, marks = mixture(50)[0], pd.Series(["left"] + [None] * 49)
    assert fit(values, censoring=marks).params == fit(values, censoring=[-1] + [0] * 49).params


def test_series_are_paired_by_their_index():
    values, cases = mixture(200)
    series, labels, sides = pd.Series(values), pd.Series(cases * 1.0).mask(values > 3), pd.Series(-1 * (values < -1))
    expected = fit(values, labels=labels.to_numpy(), censoring=sides.to_numpy())
    assert fit(series, labels=labels[::-1], censoring=sides.sort_values()).params == expected.params
    assert expected.posterior(series, sides[::-1]) == pytest.approx(expected.posterior(values, sides.to_numpy()))
    with pytest.raises(InputError, match="different indexes"):
        fit(series, labels=labels.rename(lambda row: row + 1))


def test_a_fit_owns_its_values():
    values = mixture(200)[0]
    result = fit(values)
    before = result.phi_cc
    values[:] = 0
    assert result.phi_cc == before


def test_a_table_of_markers_is_sent_to_the_call_that_fits_its_columns():
    frame = pd.DataFrame({"a": mixture(200)[0], "b": mixture(200, seed=1)[0]})
    with pytest.raises(InputError, match=r"each column, call fit_many\(values\.T\)"):
        fit(frame)
    assert fit_many(frame.T)["weight"]["b"] == pytest.approx(fit(frame.b).weight)
