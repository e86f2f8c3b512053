import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import gamma
from support import r_numbers, saved, weibulls

from mixreport import MixreportWarning, fit, fit_many
from mixreport.core.families import WEIBULL
from mixreport.core.mixture import Mixture
from mixreport.estimators.weibull.hrd import moment_solutions


def moments(weight, scales, shapes):
    return np.array(
        [np.dot([1 - weight, weight], np.power(scales, k) * gamma(1 + k / np.array(shapes))) for k in (1, 2, 3)]
    )


def solutions(first_three, shapes):
    mean = first_three[0]
    found = moment_solutions(
        (first_three[1:] / mean ** np.array([2, 3]))[None], np.array([shapes[:1]]), np.array([shapes[1:]])
    )
    return [row * (1, mean, mean) for row in found[0, 0, 0] if np.isfinite(row).all()]


@pytest.mark.parametrize("shapes", [(1.75, 1.287), (2.0, 2.0), (2.0, 2.001), (0.6, 8.0)])
def test_population_moments_give_back_the_mixture(shapes):
    found = solutions(moments(0.83, (0.926, 7.514), shapes), shapes)
    assert any(row == pytest.approx([0.83, 0.926, 7.514], abs=1e-6) for row in found)


def test_every_solution_that_a_general_solver_finds_is_found():
    rng, target, seen = np.random.default_rng(0), moments(0.83, (0.926, 7.514), (1.75, 1.287)), 0
    for shapes in rng.uniform(0.8, 4, (25, 2)):
        ours = solutions(target, shapes) + [np.array([1 - w, b, a]) for w, a, b in solutions(target, shapes[::-1])]
        assert all(moments(row[0], row[1:], shapes) == pytest.approx(target, rel=1e-6) for row in ours)
        for start in rng.uniform([0.1, 0.5, 0.5], [0.9, 12, 12], (6, 3)):
            root = optimize.root(lambda x, shapes=shapes: moments(x[0], x[1:], shapes) / target - 1, start)
            if root.success and 0 < root.x[0] < 1 and root.x.min() > 0:
                seen += 1
                assert any(row == pytest.approx(root.x, rel=1e-5) for row in ours)
    assert seen > 20


def test_the_papers_example_has_the_known_di_and_phi():
    example = Mixture.of(WEIBULL, 0.83, np.log(0.926), np.log(7.514), 1 / 1.75, 1 / 1.287)
    assert example.disparity == pytest.approx(0.814, abs=1e-3)
    assert example.phi_cc(weibulls(200_000)) / 200_000 == pytest.approx(0.859, abs=2e-3)


def test_hrd_matches_the_moments_refines_its_grid_and_stays_under_the_mle():
    sets = np.array([weibulls(409, seed) for seed in range(20)])
    refined, mle = fit_many(sets, family="weibull", method="hrd"), fit_many(sets, family="weibull")
    coarse = fit_many(sets, family="weibull", method="hrd", grid=np.geomspace(0.5, 8, 12))
    row = refined.iloc[0]
    assert moments(row.weight, (row.scale1, row.scale2), (row.shape1, row.shape2)) == pytest.approx(
        [(sets[0] ** k).mean() for k in (1, 2, 3)]
    )
    assert (refined.loglik <= mle.loglik + 1e-9).all()
    assert (refined.loglik - coarse.loglik).median() > 0


def test_a_best_node_on_the_edge_warns():
    with pytest.warns(MixreportWarning, match="edge of the shape grid"):
        fit(weibulls(409), family="weibull", method="hrd", grid=[1.0, 1.2, 1.4])


def test_a_grid_without_a_solution_is_a_failure():
    assert fit(np.linspace(10, 11, 50), family="weibull", method="hrd", grid=[0.5, 1]).status == "no_solution"


def test_the_mle_is_what_a_general_optimiser_finds():
    values = weibulls(409)

    def loss(x):
        return -np.log(
            (1 - x[0]) * stats.weibull_min.pdf(values, x[3], scale=x[1])
            + x[0] * stats.weibull_min.pdf(values, x[4], scale=x[2])
        ).sum()

    best = optimize.minimize(
        loss, [0.83, 0.926, 7.514, 1.75, 1.287], bounds=[(0.01, 0.99)] + [(0.3, 20)] * 4, tol=1e-13
    )
    assert list(fit(values, family="weibull").params.values()) == pytest.approx(best.x, rel=1e-3)


@pytest.mark.r
def test_the_mle_is_near_mixtools_stochastic_em(tmp_path):
    values = weibulls(1500)
    theirs = r_numbers(
        "set.seed(1); f <- mixtools::weibullRMM_SEM(read.csv(a[1])$x, lambda = c(.25, .75), shape = c(1.5, 1.5), "
        "scale = c(1, 7), verb = FALSE); up <- order(f$scale);c(f$lambda[up[2]], f$scale[up], f$shape[up])",
        saved(tmp_path, pd.DataFrame({"x": values})),
    )
    # Theirs averages a random chain, burn-in included, so it is only near the maximum.
    assert list(fit(values, family="weibull").params.values()) == pytest.approx(theirs, rel=0.25)
