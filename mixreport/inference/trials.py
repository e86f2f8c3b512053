"""Simulated studies from a known mixture, fitted by each method."""

import numpy as np
from numpy.random import Generator

from mixreport.core import LEFT, RIGHT, Mixture, Sample, Workers
from mixreport.core.adequacy import FEWEST_IN_GROUP
from mixreport.estimators.likelihood.plain_em import fit_plain_em
from mixreport.estimators.methods import METHODS, fit_from, fit_rows
from mixreport.inference.replicate import Stream, bounded_size, replicate
from mixreport.results.assessment import Trial

Limits = tuple[float, float]
NO_LIMITS = (-np.inf, np.inf)


def draw_studies(rng: Generator, shape: tuple[int, int], truth: Mixture, limits: Limits = NO_LIMITS) -> Sample:
    """Labelled studies, censored at `limits`."""
    values, groups = truth.draw(rng, shape)
    sides = (values > limits[1]).astype(np.int8) - (values < limits[0])
    return Sample(np.clip(values, *limits), None if limits == NO_LIMITS else sides, groups.astype(np.int8))


def fit_trials(rng: Generator, shape: tuple[int, int], truth: Mixture, method: str, blind: bool) -> Mixture:
    return _fitted(draw_studies(rng, shape, truth).blind(), truth, method, blind)


def _fit_by_each(
    rng: Generator, shape: tuple[int, int], truth: Mixture, methods: list[str], limits: Limits
) -> list[Mixture]:
    studies = draw_studies(rng, shape, truth, limits).blind()
    return [_fitted(studies, truth, method, True) for method in methods]


def _fitted(studies: Sample, truth: Mixture, method: str, blind: bool) -> Mixture:
    """The method's fit of each of these studies; NaN where it failed.

    Blind fits follow the report's procedure and are then matched to the truth. Otherwise a method
    starts at the truth and keeps its order, and EM takes plain steps, as in the paper.
    """
    if blind or "start" not in METHODS[method].takes:
        return fit_rows(studies, method, truth.family).mixture.matched(truth)
    return (fit_plain_em(studies, truth) if method == "em" else fit_from(truth, studies, method)).mixture


def typical_limits(sample: Sample) -> Limits:
    """The median lower and upper limits of a censored sample."""
    below, above = (sample.values[np.broadcast_to(sample.sides == side, len(sample))] for side in (LEFT, RIGHT))
    low, high = float(np.median(below)) if len(below) else -np.inf, float(np.median(above)) if len(above) else np.inf
    return (low, high) if low < high else (low, np.inf)


def own_trials(
    sample: Sample, truth: Mixture, methods: list[str], count: int, seed: int, workers: Workers
) -> list[Trial]:
    """The paper's study, rerun blind at this marker's labelled estimates, share and n. Methods share the draws."""
    size = bounded_size(len(sample), float(truth.weight))
    fits = replicate(
        _fit_by_each, count, size, (seed, Stream.simulate), truth, methods, typical_limits(sample), workers=workers
    )
    return [_summary(own, truth, method, size) for method, own in zip(methods, fits, strict=True)]


def _summary(fits: Mixture, truth: Mixture, method: str, size: int) -> Trial:
    count = len(fits.found)
    failures = int((~fits.found).sum())
    fits = fits[fits.found] if count - failures >= FEWEST_IN_GROUP else fits  # else their NaNs blank every figure
    errors = fits.errors_from(truth)
    return Trial(
        method=method,
        label=METHODS[method].label,
        size=size,
        attempts=count,
        failures=failures,
        bias={name: error.mean() for name, error in errors.items()},
        spread={name: error.std(ddof=1) for name, error in errors.items()},
        rmse=np.sqrt(fits.squared_error(truth).mean()),
    )
