"""How sure the labelled DI is: its interval, what chance alone gives, and its change between strata."""

from collections.abc import Callable

import numpy as np

from mixreport.core import Array, Family, Mixture, Sample
from mixreport.estimators.likelihood.labelled import fit_labelled
from mixreport.inference.replicate import Stream, bounded_size, replicate
from mixreport.results.records import Interval
from mixreport.thresholds import FEWEST_DRAWS

_GRID = 8


def stretched(mixture: Mixture, factor: Array | float) -> Mixture:
    """The groups moved apart or together along their own blend of location and scale: 0 makes them equal."""
    weight, (location1, location2), (scale1, scale2) = mixture.weight, mixture.locations, mixture.scales
    narrow, moved = min(scale1, scale2), np.asarray(factor)
    ratios = (scale1 / narrow) ** moved, (scale2 / narrow) ** moved
    gap = moved * (location2 - location1) / np.sqrt(scale1 * scale2) * np.sqrt(ratios[0] * ratios[1])
    return Mixture.of(mixture.family, weight, location1, location1 + gap * narrow, *(each * narrow for each in ratios))


def crossing(rising: Callable[[Array], Array], level: float, top: float, zooms: int = 3) -> float:
    """Where a rising function of [0, top] reaches `level`; an end of that range if it never does."""
    low, high = 0.0, top
    for _ in range(zooms):
        points = np.linspace(low, high, _GRID)
        heights = rising(points)
        after = int(np.clip(np.searchsorted(np.maximum.accumulate(heights), level), 1, _GRID - 1))
        low, high = points[after - 1], points[after]
    return float(np.interp(level, heights[after - 1 : after + 1], [low, high]))


def _errors(labelled: Mixture, draws: Mixture, sizes: Array, drawn_size: int) -> tuple[Array, Array]:
    """Resampling errors of the locations (in scales) and the log scales, never narrower than theory's."""
    draws = draws[draws.found]
    shrink = np.sqrt(drawn_size / sizes.sum())
    errors = []
    for noise, least in (
        ((draws.locations - labelled.locations) / labelled.scales, np.sqrt(1 / sizes)),
        (np.log(draws.scales / labelled.scales), np.sqrt(0.5 / (sizes - 1.5))),
    ):
        # A small group's resamples understate its noise. A heavy-tailed group's exceed theory, and are kept.
        errors.append(noise * np.maximum(shrink, least / np.maximum(noise.std(axis=0), 1e-12)))
    return errors[0], errors[1]


def di_interval(labelled: Mixture, draws: Mixture, sizes: Array, drawn_size: int) -> Interval:
    """The true DIs under which the observed one would be neither among the highest 2.5% nor the lowest.

    Inverting a test, unlike taking percentiles, can reach zero although a sample DI never does.
    """
    observed = float(labelled.disparity)
    if draws.found.sum() < FEWEST_DRAWS:
        return Interval(value=observed)
    shifts, log_scales = _errors(labelled, draws, sizes, drawn_size)
    path = labelled if observed > 1e-6 else Mixture.of(labelled.family, 0.5, 0, 1e-3, 1, 1)

    def quantile(share: float) -> Callable[[Array], Array]:
        def at(factors: Array) -> Array:
            truth = stretched(path, factors)[:, None]
            locations, scales = truth.locations + truth.scales * shifts, truth.scales * np.exp(log_scales)
            seen = Mixture.of(path.family, 0.5, *np.moveaxis(locations, -1, 0), *np.moveaxis(scales, -1, 0))
            return np.quantile(seen.disparity, share, axis=1)

        return at

    top = 1.5 + 4 / np.sqrt(sizes.min()) / float(path.disparity)
    low = float(stretched(path, crossing(quantile(0.975), observed, 1.0)).disparity)
    high = float(stretched(path, crossing(quantile(0.025), observed, top)).disparity)
    # A DI far below chance level would leave next to no interval: it reaches at least the lower quartile of chance.
    floor = float(quantile(0.25)(np.zeros(1))[0])
    return Interval(value=observed, low=min(low, observed), high=max(high, observed, floor))


def _shuffle(rng: np.random.Generator, shape: tuple[int, int], sample: Sample, family: Family) -> Array:
    assert sample.labels is not None
    if shape[1] == len(sample):
        rows = rng.permuted(np.tile(np.arange(shape[1]), (shape[0], 1)), axis=1)
    else:
        rows = rng.integers(len(sample), size=shape)
    drawn, labels = sample.blind()[rows], sample.labels[np.arange(shape[1]) * len(sample) // shape[1]]
    return fit_labelled(Sample(drawn.values, drawn.sides, np.broadcast_to(labels, shape)), family).mixture.disparity


def chance_di(sample: Sample, family: Family, share: float, count: int, seed: int) -> float:
    """The DI that shuffled labels stay under 95 times in 100. The sample must be sorted by label."""
    size = bounded_size(len(sample), share)
    shuffled = replicate(_shuffle, count, size, (seed, Stream.shuffle), sample, family)
    # A shuffle that leaves one group constant has no overlap at all.
    return float(np.quantile(np.nan_to_num(shuffled, nan=1.0), 0.95) * np.sqrt(size / len(sample)))


def change(first: Interval, second: Interval) -> Interval:
    """Second minus first, with limits recovered from the two intervals (Zou & Donner 2008)."""
    low1, value1, high1, low2, value2, high2 = np.array([[x.low, x.value, x.high] for x in (first, second)], float).flat
    gap, down, up = value2 - value1, np.hypot(value2 - low2, high1 - value1), np.hypot(high2 - value2, value1 - low1)
    return Interval(value=gap, low=gap - down, high=gap + up)
