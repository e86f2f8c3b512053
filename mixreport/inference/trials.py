"""Simulated studies from a known mixture, fitted by each method."""

import numpy as np
from numpy.random import Generator

from mixreport.core import LEFT, RIGHT, Mixture, Sample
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


def fit_trials(
    rng: Generator, shape: tuple[int, int], truth: Mixture, method: str, blind: bool, limits: Limits = NO_LIMITS
) -> Mixture:
    """The method's fit of each of these studies; NaN where it failed.

    Blind fits follow the report's procedure and are then matched to the truth. Otherwise a method
    starts at the truth and keeps its order, and EM takes plain steps, as in the paper.
    """
    studies = draw_studies(rng, shape, truth, limits).blind()
    if blind or "start" not in METHODS[method].takes:
        return fit_rows(studies, method, truth.family).mixture.matched(truth)
    return (fit_plain_em(studies, truth) if method == "em" else fit_from(truth, studies, method)).mixture


def typical_limits(sample: Sample) -> Limits:
    """The median lower and upper limits of a censored sample."""
    below, above = (sample.values[np.broadcast_to(sample.sides == side, len(sample))] for side in (LEFT, RIGHT))
    low, high = float(np.median(below)) if len(below) else -np.inf, float(np.median(above)) if len(above) else np.inf
    return (low, high) if low < high else (low, np.inf)


def own_trial(sample: Sample, truth: Mixture, method: str, count: int, seed: int) -> Trial:
    """The paper's study, rerun blind at this marker's labelled estimates, share and n. The seed ignores the method."""
    size = bounded_size(len(sample), float(truth.weight))
    fits = replicate(fit_trials, count, size, (seed, Stream.simulate), truth, method, True, typical_limits(sample))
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
