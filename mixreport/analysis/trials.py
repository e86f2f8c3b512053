"""Simulated studies from a known mixture, fitted by each method."""

import numpy as np

from mixreport.analysis.replicate import Arrays, Stream, bounded_size, replicate
from mixreport.core.mixture import Mixture
from mixreport.core.sample import LEFT, RIGHT, Sample
from mixreport.estimators.methods import METHODS, fit_rows
from mixreport.estimators.plain_em import fit_plain_em
from mixreport.results import Trial

NO_LIMITS = (-np.inf, np.inf)


def draw_studies(
    rng: np.random.Generator, shape: tuple[int, int], truth: Mixture, limits: tuple[float, float] = NO_LIMITS
) -> Sample:
    """Labelled studies, censored at `limits`."""
    values, groups = truth.draw(rng, shape)
    sides = (values > limits[1]).astype(np.int8) - (values < limits[0])
    return Sample(np.clip(values, *limits), None if limits == NO_LIMITS else sides, groups.astype(np.int8))


def fit_trials(
    rng: np.random.Generator,
    shape: tuple[int, int],
    truth: Mixture,
    methods: list[str],
    blind: bool,
    limits: tuple[float, float] = NO_LIMITS,
) -> Arrays:
    """Each method's mixture vectors on the same studies; NaN where a fit failed.

    Blind fits follow the report's procedure and are then matched to the truth. Otherwise a method
    starts at the truth and keeps its order, and EM takes plain steps, as in the paper.
    """
    studies, fitted = draw_studies(rng, shape, truth, limits).blind(), {}
    for method in methods:
        if blind or "start" not in METHODS[method].takes:
            fitted[method] = fit_rows(studies, method, truth.family).mixture.matched(truth).vector
        elif method == "em":
            fitted[method] = fit_plain_em(studies, truth.vector).mixture.vector
        else:
            fitted[method] = METHODS[method].estimate(studies, truth.family, start=truth.vector).mixture.vector
    return fitted


def typical_limits(sample: Sample) -> tuple[float, float]:
    """The median lower and upper limits of a censored sample."""
    low, high = (
        float(np.median(sample.values[sample.sides == side]))
        if sample.sides is not None and (sample.sides == side).any()
        else free
        for side, free in zip((LEFT, RIGHT), NO_LIMITS, strict=True)
    )
    return (low, high) if low < high else (low, np.inf)


def own_study(sample: Sample, truth: Mixture, methods: list[str], count: int, seed: int) -> list[Trial]:
    """The paper's study, rerun blind at this marker's labelled estimates, share and n."""
    size = bounded_size(len(sample), float(truth.weight))
    fitted = replicate(fit_trials, count, size, (seed, Stream.simulate), truth, methods, True, typical_limits(sample))
    trials = []
    for method, vectors in fitted.items():
        errors = Mixture(truth.family, vectors[~np.isnan(vectors[:, 0])]).errors_from(truth)
        failures, errors = count - len(errors), errors if len(errors) >= 10 else np.full((2, 5), np.nan)
        plain = errors * (0.5, 1, 1, 1, 1)  # the weight's error is shown as it is
        trials.append(
            Trial(
                method=method,
                label=METHODS[method].label,
                size=size,
                attempts=count,
                failures=failures,
                bias=plain.mean(axis=0).tolist(),
                spread=plain.std(axis=0, ddof=1).tolist(),
                rmse=np.sqrt((errors**2).mean()),
            )
        )
    return trials
