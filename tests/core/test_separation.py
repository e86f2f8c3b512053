import itertools
from statistics import NormalDist

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from mixreport import InputError, disparity_index, hosmer_h, nityasuddhi_d
from mixreport.core.families import LOGNORMAL, NORMAL, WEIBULL
from mixreport.core.mixture import Mixture
from mixreport.studies.populations import PAPER_CASES


def by_quadrature(first, second):
    ends = np.unique([each.ppf(share) for each in (first, second) for share in stats.norm.cdf(np.arange(-8, 8.1, 0.5))])
    ends = ends[np.isfinite(ends)]

    def gap(x):
        return first.logpdf(x) - second.logpdf(x)

    crossings = [optimize.brentq(gap, a, b) for a, b in itertools.pairwise(ends) if gap(a) * gap(b) < 0]
    ends = np.unique([*ends, *crossings])
    pieces = (
        integrate.fixed_quad(lambda x: np.minimum(first.pdf(x), second.pdf(x)), a, b, n=30)[0]
        for a, b in itertools.pairwise(ends)
    )
    return 1 - sum(pieces)


@pytest.mark.parametrize("name", PAPER_CASES)
def test_table_1(name):
    _, mean1, mean2, sd1, sd2 = PAPER_CASES[name].vector
    assert disparity_index(mean1, sd1, mean2, sd2) == pytest.approx(
        {"1": 0.1, "2": 0.3, "3": 0.55, "4": 0.8}[name[1]], abs=0.003
    )


@pytest.mark.parametrize("gap", [0, 1e-3, 0.5, -3, 9])
@pytest.mark.parametrize("sd", [1, 1 + 1e-15, 1 + 1e-12, 1 - 1e-9, 1 + 1e-6, 1.001, 0.5, 30])
def test_agrees_with_quadrature_also_as_the_sds_meet(gap, sd):
    assert disparity_index(0, 1, gap, sd) == pytest.approx(by_quadrature(stats.norm(), stats.norm(gap, sd)), abs=1e-9)


@pytest.mark.parametrize("pair", [(0.926, 1.75, 7.514, 1.287), (1, 2, 1, 5), (1, 3, 2, 3), (5, 9, 4, 1.5)])
def test_weibull_disparity_agrees_with_quadrature(pair):
    scale1, shape1, scale2, shape2 = pair
    mixture = Mixture.of(WEIBULL, 0.5, np.log(scale1), np.log(scale2), 1 / shape1, 1 / shape2)
    expected = by_quadrature(stats.weibull_min(shape1, scale=scale1), stats.weibull_min(shape2, scale=scale2))
    assert mixture.disparity == pytest.approx(expected, abs=1e-7)


def test_broadcasts_and_ignores_units():
    sds = np.array([[0.5], [2.0]])
    result = disparity_index(0, 1, [1, 2, 3], sds)
    assert result.shape == (2, 3)
    assert result[1, 2] == pytest.approx(1 - NormalDist().overlap(NormalDist(3, 2)))
    assert disparity_index(7e200, 1e200, np.array([6, 5, 4]) * 1e200, sds * 1e200) == pytest.approx(result)
    assert isinstance(disparity_index(0, 1, 1, 1), float)


@pytest.mark.parametrize("index", [disparity_index, hosmer_h, nityasuddhi_d])
@pytest.mark.parametrize("arguments", [(0, 0, 1, 1), (0, 1, 1, -1), (np.inf, 1, 0, 1), ("a", 1, 0, 1)])
def test_refuses_impossible_groups(index, arguments):
    with pytest.raises(InputError):
        index(*arguments)


def test_the_other_indices_follow_the_papers_formulas():
    assert hosmer_h(1, 1, 6.55, 18**0.5) == pytest.approx(5.55)
    assert nityasuddhi_d(1, 1, 6.55, 18**0.5) == pytest.approx(0.5 * 2 * 2.775**2 + 2 * 8.5**2)


@pytest.mark.parametrize("family", [NORMAL, LOGNORMAL, WEIBULL], ids=lambda family: family.name)
@pytest.mark.parametrize(
    "vector", [(0.3, 0, 2, 1, 1), (0.6, 1, 1, 0.3, 1), (0.5, 2, 0, 1, 0.4), (0.05, 0, 0.2, 1, 0.8)]
)
def test_the_decision_interval_is_where_the_posterior_passes_a_half(family, vector):
    mixture, values = Mixture(family, np.array(vector, float)), family.from_axis(np.linspace(-4, 4, 500))
    low, high, inside = mixture.decision_interval()
    assert np.array_equal(((values > low) & (values < high)) == inside, mixture.posterior(values) > 0.5)
