import numpy as np
import pytest
from scipy import optimize
from support import mixture

from mixreport import fit
from mixreport.core.families import NORMAL
from mixreport.core.sample import Sample
from mixreport.estimators.distances.cecf import distance_at
from mixreport.estimators.search.newton import measure
from mixreport.estimators.search.prepared import prepare

VALUES = mixture(150)[0]
Z = (VALUES - VALUES.mean()) / VALUES.std()
R = np.linspace(-25, 25, 2501)


def transform(vector, s):
    weight, mean1, mean2, sd1, sd2 = vector
    return (1 - weight) * np.exp(s * mean1 + (s * sd1) ** 2 / 2) + weight * np.exp(s * mean2 + (s * sd2) ** 2 / 2)


def observed(s):
    return np.exp(np.outer(s, Z)).mean(axis=1)


@pytest.mark.parametrize("b", [0.05, 1.0])
@pytest.mark.parametrize("vector", [(0.4, -0.7, 1.0, 0.4, 0.6), (0.9, 0.1, 0.1, 0.05, 2.0)])
def test_the_closed_form_is_equation_2(b, vector):
    integral = np.trapezoid(np.abs(observed(1j * R) - transform(vector, 1j * R)) ** 2 * np.exp(-b * R**2), R)
    constant = (np.sqrt(np.pi / b) * np.exp(-((Z[:, None] - Z) ** 2) / (4 * b))).mean()
    theta = np.array([[np.log(vector[0] / (1 - vector[0])), *vector[1:3], *np.log(vector[3:])]])
    value, _ = measure(distance_at(np.array([b]), prepared := prepare(Sample(Z[None]), NORMAL)), prepared, theta)
    assert constant - 2 * value[0] == pytest.approx(integral, abs=1e-10)


@pytest.mark.parametrize("b", [1e-3, 0.03, 0.08, 0.3, 5])
@pytest.mark.parametrize("stray", [0, 40])
def test_stand_ins_give_the_distance_and_its_derivatives_of_all_values(b, stray):
    values = np.append(np.random.default_rng(1).gamma(9, size=900).round(2), stray)
    prepared, theta = prepare(Sample(values[None]), NORMAL), np.array([[0.3, -0.5, 0.9, -1.2, 0.1]])
    few = distance_at(np.array([b]), prepared)
    every = few._replace(stand_ins=np.zeros_like(few.stand_ins))
    assert few.stand_ins[0, 1].sum() == pytest.approx(len(values))
    for ours, plain in zip(measure(few, prepared, theta), measure(every, prepared, theta), strict=True):
        assert ours == pytest.approx(plain, abs=1e-9)


@pytest.mark.parametrize(
    ("options", "nodes", "weights"),
    [
        ({"method": "cecf", "b": 0.3}, 1j * R, np.exp(-0.3 * R**2)),
        ({"method": "decf", "grid": [0.5, 1, 2, 3]}, 1j * np.array([0.5, 1, 2, 3]), 1),
        ({"method": "mgf", "grid": [-1.5, -1, -0.5, 0.5, 1, 1.5]}, np.array([-1.5, -1, -0.5, 0.5, 1, 1.5]), 1),
    ],
)
def test_each_method_minimises_the_papers_distance(options, nodes, weights):
    target = observed(nodes)

    def misses(vector):
        gaps = (target - transform(vector, nodes)) * np.sqrt(weights)
        return np.concatenate([gaps.real, gaps.imag])

    starts = [0.4, -0.7, 1, 0.4, 0.6], [0.6, -0.7, 0.5, 0.3, 1]
    best = min(
        (optimize.least_squares(misses, start, xtol=1e-14, ftol=1e-14, gtol=1e-14) for start in starts),
        key=lambda run: run.cost,
    )
    assert fit(Z, **options).mixture.vector == pytest.approx(best.x, abs=1e-5)


def sandwich(vector, b):
    """CECF's covariance of weight, means and variances, by quadrature."""
    point, r, y = np.array([*vector[:3], *vector[3:] ** 2]), R[::2], np.linspace(-7, 7, 701)

    def at(shifted):
        return transform([*shifted[:3], *np.sqrt(shifted[3:])], 1j * r)

    slopes = np.array([(at(point + step) - at(point - step)) / 2e-6 for step in 1e-6 * np.eye(5)])
    weighted = slopes.conj() * np.exp(-b * r**2)
    density = (at(point) @ np.exp(-1j * np.outer(r, y))).real.clip(0)
    bread = np.linalg.inv((weighted @ slopes.T).real)
    return bread @ np.cov((weighted @ np.exp(1j * np.outer(r, y))).real, aweights=density, ddof=0) @ bread


@pytest.mark.parametrize(("criterion", "size"), [("determinant", np.linalg.det), ("trace", np.trace)])
def test_b_minimises_its_criterion_at_the_fit_it_gives(criterion, size):
    result = fit(Z, method="cecf", b=criterion)
    b, vector = result.tuning["b"], result.mixture.vector
    assert size(sandwich(vector, b)) < min(size(sandwich(vector, b * 0.9)), size(sandwich(vector, b / 0.9)))
    assert fit(Z, method="cecf", b=b, start=result).mixture.vector == pytest.approx(vector, abs=1e-6)
    assert [result.se["weight"], result.se["mean2"]] == pytest.approx(
        np.sqrt(np.diag(sandwich(vector, b))[[0, 2]] / 150), rel=1e-4
    )
