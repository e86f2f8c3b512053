"""The other programs, each at its defaults on one core. A row per data set: see `COLUMNS`."""

import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

COLUMNS = ["weight", "mean1", "mean2", "sd1", "sd2", "loglik", "seconds"]
ONE_CORE = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def in_r(peer: str, sets: Iterable[np.ndarray]) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        given, taken = Path(folder, "in"), Path(folder, "out")
        given.write_text("".join(" ".join(map(repr, values[~np.isnan(values)].tolist())) + "\n" for values in sets))
        subprocess.run(
            ["Rscript", Path(__file__).with_name("peers.R"), peer, given, taken],
            check=True,
            env=ONE_CORE,
            capture_output=True,
        )
        return pd.DataFrame(np.loadtxt(taken, ndmin=2), columns=COLUMNS)


def in_python(fit: Callable[[np.ndarray], list[float]], sets: Iterable[np.ndarray]) -> pd.DataFrame:
    sets, rows = [values[~np.isnan(values)] for values in sets], []
    with warnings.catch_warnings(action="ignore"):
        fit(sets[0][:500])
        with threadpool_limits(1):
            for values in sets:
                started = time.perf_counter()
                rows.append([*fit(values), time.perf_counter() - started])
    return pd.DataFrame(rows, columns=COLUMNS)


def scikit_learn(values: np.ndarray) -> list[float]:
    from sklearn.mixture import GaussianMixture

    model = GaussianMixture(2, random_state=0).fit(values[:, None])
    return [
        model.weights_[1],
        *model.means_.ravel(),
        *np.sqrt(model.covariances_.ravel()),
        model.lower_bound_ * len(values),
    ]


def reliability(values: np.ndarray) -> list[float]:
    """Scales and shapes stand in for means and SDs."""
    from reliability.Fitters import Fit_Weibull_Mixture

    model = Fit_Weibull_Mixture(failures=values, show_probability_plot=False, print_results=False)
    return [model.proportion_2, model.alpha_1, model.alpha_2, model.beta_1, model.beta_2, model.loglik]


def scipy_cecf(values: np.ndarray, b: float = 1.0) -> list[float]:
    """The baseline for CECF: L-BFGS-B on the closed form, from one start, at a fixed b."""
    z = (values - values.mean()) / values.std()

    def kernel(gap: np.ndarray, width: np.ndarray) -> np.ndarray:
        return np.sqrt(np.pi / width) * np.exp(-(gap**2) / (4 * width))

    def distance(point: np.ndarray) -> float:
        weights, means, halves = np.array([1 - point[0], point[0]]), point[1:3], point[3:] / 2
        among = kernel(means[:, None] - means, b + halves[:, None] + halves)
        return weights @ among @ weights - 2 * kernel(z[:, None] - means, b + halves).mean(axis=0) @ weights

    bounds = [(0.001, 0.999), (None, None), (None, None), (1e-6, None), (1e-6, None)]
    return [*minimize(distance, [0.5, -0.7, 0.7, 0.5, 0.5], method="L-BFGS-B", bounds=bounds).x, np.nan]


def fit_with(peer: str, sets: Iterable[np.ndarray]) -> pd.DataFrame:
    python = {"scikit-learn": scikit_learn, "reliability": reliability, "scipy": scipy_cecf}
    return in_python(python[peer], sets) if peer in python else in_r(peer, sets)


def is_spike(weight: np.ndarray, scale1: np.ndarray, scale2: np.ndarray, size: np.ndarray | int) -> np.ndarray:
    """The plain rule, with no exceptions: an SD ratio under 0.01, or under 0.25 on under 10 values or 5%."""
    ratio, held = np.minimum(scale1, scale2) / np.maximum(scale1, scale2), np.where(scale2 < scale1, weight, 1 - weight)
    return np.asarray(~(ratio >= 0.01) | ((ratio < 0.25) & ((held * size < 10) | (held < 0.05))))
