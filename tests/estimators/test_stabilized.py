import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from support import mixture

from mixreport import fit, fit_many
from mixreport.core.families import NORMAL
from mixreport.core.mixture import PARAMETERS, Mixture
from mixreport.estimators.likelihood.posterior import GAP_PRIOR, RATIO_PRIOR


def test_the_sampler_agrees_with_a_long_metropolis_run():
    values, rng = mixture(80, means=(0, 3.5))[0], np.random.default_rng(0)

    def log_posterior(theta):
        weight, sds = expit(theta[:, 0]), np.exp(theta[:, 3:])
        pooled = np.sqrt((1 - weight) * sds[:, 0] ** 2 + weight * sds[:, 1] ** 2)
        shape = stats.t.logpdf((theta[:, 2] - theta[:, 1]) / pooled / GAP_PRIOR, 2) + stats.t.logpdf(
            (theta[:, 4] - theta[:, 3]) / RATIO_PRIOR, 2
        )
        loglik = Mixture(NORMAL, np.column_stack([weight, theta[:, 1:3], sds])).loglik(values)
        return loglik + shape - np.log(pooled) + 2.5 * np.log(weight * (1 - weight))

    chains = np.tile([-0.4, 0, 3.5, 0, 0.4], (1000, 1))
    here = log_posterior(chains)
    for _ in range(400):
        moved = chains + rng.normal(size=chains.shape) * [0.2, 0.1, 0.25, 0.1, 0.1]
        there = log_posterior(moved)
        taken = np.log(rng.random(1000)) < there - here
        chains[taken], here[taken] = moved[taken], there[taken]
    precision, result = np.exp(-2 * chains[:, 3:]), fit(values, method="stabilized")
    assert result.weight == pytest.approx(expit(chains[:, 0]).mean(), abs=0.02)
    assert result.means == pytest.approx(np.average(chains[:, 1:3], axis=0, weights=precision), abs=0.1)
    assert result.se["mean1"] == pytest.approx(chains[:, 1].std(), rel=0.25)


@pytest.mark.parametrize(
    ("vector", "ratio"), [([0.5, 0, 0.77, 1, 1], 0.7), ([0.3, 0, 0.3, 1, 1.5], 0.7), ([0.12, 0, 3, 1, 0.15], 1.2)]
)
def test_it_beats_the_mle_at_low_di_and_spares_a_rare_narrow_group(vector, ratio):
    truth = Mixture(NORMAL, np.array(vector))
    sets = truth.draw(np.random.default_rng(0), (200, 200))[0]

    def error(method):
        fitted = Mixture(NORMAL, fit_many(sets, method=method)[list(PARAMETERS)].to_numpy())
        return np.sqrt(np.nanmean(fitted.matched(truth).squared_error(truth)))

    assert error("stabilized") < ratio * error("em")


def test_its_intervals_cover_at_low_di():
    truth, covered = Mixture.of(NORMAL, 0.35, 0, 0.8, 1, 1.3), []
    for values in truth.draw(np.random.default_rng(0), (100, 200))[0]:
        table = fit(values, method="stabilized").matched(truth).tidy()
        covered.append((table["low"] <= truth.vector) & (truth.vector <= table["high"]))
    assert np.mean(covered, axis=0).min() >= 0.9


def test_a_group_hundreds_of_times_narrower_keeps_its_own_sd():
    sets = [mixture(2000, 0.89, (14, 1074), (11, 4386), seed)[0] for seed in range(9)]
    assert fit_many(sets, method="stabilized")["sd1"].median() == pytest.approx(11, rel=0.2)
