"""Synthetic data for the benchmarks."""

import numpy as np
from scipy.optimize import brentq

from mixreport import disparity_index
from mixreport.studies.populations import PAPER_CASES


def normal_mixture(rng: np.random.Generator, vector: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    weight, mean1, mean2, sd1, sd2 = vector
    return np.where(rng.random(shape) < weight, rng.normal(mean2, sd2, shape), rng.normal(mean1, sd1, shape))


def paper_grid(seed: int, each: int) -> list[tuple[float, np.ndarray]]:
    """(nominal DI, a row per data set) for each of the paper's 36 settings."""
    rng, levels = np.random.default_rng(seed), {"1": 0.1, "2": 0.3, "3": 0.55, "4": 0.8}
    return [
        (levels[name[1]], normal_mixture(rng, case.vector, (each, size)))
        for name, case in PAPER_CASES.items()
        for size in (100, 200, 500)
    ]


def groups_at(di: float, blend: float) -> tuple[float, float]:
    """The cases' mean and SD against standard normal controls. `blend` is the part of DI that the SDs alone give."""
    log_sd = brentq(lambda trial: disparity_index(0, 1, 0, np.exp(trial)) - blend * di, 0, 9) if blend else 0.0
    mean = brentq(lambda trial: disparity_index(0, 1, trial, np.exp(log_sd)) - di, 0, 99) if blend < 1 else 0.0
    return mean, np.exp(log_sd)


def weibull_example(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """The fitted mixture of Belyaev et al."""
    return np.where(rng.random(shape) < 0.17, 0.926 * rng.weibull(1.75, shape), 7.514 * rng.weibull(1.287, shape))


def genes(rng: np.random.Generator, true: int, others: int, size: int) -> np.ndarray:
    """`true` two-group genes at DI 0.9, then one-group genes: 60% normal, and a tenth each of four awkward kinds."""
    tenth = others // 10
    shape, column = (tenth, size), (tenth, 1)
    outlier = rng.normal(size=shape)
    outlier[:, 0] = rng.uniform(5, 12, tenth)
    split = rng.normal(size=(true, size)) + groups_at(0.9, 0)[0] * (
        rng.random((true, size)) < rng.uniform(0.15, 0.5, (true, 1))
    )
    awkward = (
        rng.lognormal(0, rng.uniform(0.25, 1, column), shape),
        rng.gamma(rng.uniform(1, 8, column), 1, shape),
        rng.standard_t(rng.uniform(3, 8, column), shape),
    )
    return np.vstack([split, rng.normal(size=(others - 4 * tenth, size)), *awkward, outlier])
