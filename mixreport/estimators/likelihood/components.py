"""Mixtures of one, two or three normal components by plain EM, to ask how many there are."""

import math
from typing import NamedTuple

import numpy as np

from mixreport.core import NORMAL, Array, Sample
from mixreport.core.adequacy import FEWEST_IN_GROUP, NARROW_RATIO, SMALLEST_SHARE, SPIKE_RATIO, smallest_component
from mixreport.core.jit import kernel
from mixreport.estimators.likelihood.objective import normal_log_term
from mixreport.estimators.search import prepared as fact
from mixreport.estimators.search.prepared import AT, CODE, COUNT, VALUE, coarsen, prepare

# Each start cuts the ranks at these shares.
_CUTS: dict[int, list[tuple[float, ...]]] = {
    1: [()],
    2: [(0.5,), (0.2,), (0.8,), (0.05,), (0.95,)],
    3: [
        (1 / 3, 2 / 3),
        (0.1, 0.9),
        (0.15, 0.5),
        (0.5, 0.85),
        (0.08, 0.25),
        (0.75, 0.92),
        (0.4, 0.6),
        (0.05, 0.6),
        (0.4, 0.95),
    ],
}
_MOST_STEPS = 1000
_FINAL_WORK = 3_000_000  # values times steps


class Components(NamedTuple):
    """In the order of their means. Everything is NaN where only spikes were found."""

    weights: Array
    means: Array
    sds: Array
    loglik: float


@kernel
def _em(points: Array, length: int, fit: Array, equal: bool, steps: int, work: Array) -> float:
    """Step `fit` (weights, means, SDs) until the log-likelihood, which is returned, stops rising."""
    count, total = fit.shape[1], -math.inf
    for step in range(steps + 1):
        previous, total = total, 0.0
        for part in range(count):
            work[0, part] = work[1, part] = work[2, part] = 0.0
            work[6, part], work[7, part] = math.log(fit[0, part]), math.log(fit[2, part])
        for index in range(length):
            side, top, density = int(points[CODE, index]), -math.inf, 0.0
            for part in range(count):
                z = (points[VALUE, index] - fit[1, part]) / fit[2, part]
                term, slope, _ = normal_log_term(side, z)
                # The mean of z and of z², given what is known of the value.
                work[4, part], work[5, part] = -slope, (side != AT) - slope * z
                work[3, part] = work[6, part] + term - (side == AT) * work[7, part]
                top = max(top, work[3, part])
            for part in range(count):
                work[3, part] = math.exp(work[3, part] - top)
                density += work[3, part]
            total += points[COUNT, index] * (top + math.log(density))
            for part in range(count):
                held = points[COUNT, index] * work[3, part] / density
                work[0, part] += held
                work[1, part] += held * work[4, part]
                work[2, part] += held * work[5, part]
        if step == steps or not total - previous > 1e-6:
            break
        size = pooled = 0.0
        for part in range(count):
            shift = work[1, part] / work[0, part]
            fit[1, part] += fit[2, part] * shift
            fit[2, part] *= math.sqrt(max(work[2, part] / work[0, part] - shift * shift, 1e-12))
            size, pooled = size + work[0, part], pooled + work[0, part] * fit[2, part] ** 2
        for part in range(count):
            fit[0, part] = work[0, part] / size
            fit[2, part] = math.sqrt(pooled / size) if equal else fit[2, part]
    return total


def _starts(values: Array, count: int) -> list[Array]:
    """Slices of the ranks, slices of the range, and components nested in each other."""
    cuts = [np.multiply(shares, len(values)).astype(int) for shares in _CUTS[count]]
    cuts.append(np.searchsorted(values, np.linspace(values[0], values[-1], count + 1)[1:-1]))
    slices = [parts for each in cuts if all(map(len, parts := np.split(values, each)))]
    starts = [
        np.array([[len(part) / len(values), part.mean(), max(part.std(), 0.05)] for part in parts]).T
        for parts in slices
    ]
    return [*starts, np.array([np.full(count, 1 / count), np.zeros(count), np.geomspace(0.5, 1.5, count)])]


@np.errstate(all="ignore")
def fit_components(sample: Sample, count: int, equal_sds: bool = False) -> Components:
    """The highest optimum in which no component is a spike."""
    whole = prepare(sample[None], NORMAL)
    centre, spread, exact = whole.facts[0, [fact.CENTRE, fact.SPREAD, fact.EXACT_SIZE]]
    binned, work, best, highest = coarsen(whole), np.empty((8, count)), np.full((3, count), np.nan), -np.inf
    some = (np.sort(sample.values)[:: len(sample) // 2000 + 1] - centre) / spread
    for fit in map(np.ascontiguousarray, _starts(some, count)):
        loglik = _em(binned.points[0], int(binned.facts[0, fact.LENGTH]), fit, equal_sds, _MOST_STEPS, work)
        few = fit[0] * len(sample) < smallest_component(len(sample), FEWEST_IN_GROUP, SMALLEST_SHARE)
        if loglik > highest and (fit[2] / fit[2].max() >= np.where(few, NARROW_RATIO, SPIKE_RATIO**2)).all():
            best, highest = fit, loglik
    length = int(whole.facts[0, fact.LENGTH])
    loglik = _em(whole.points[0], length, best, equal_sds, min(200, _FINAL_WORK // (10 * length)), work)
    weights, means, sds = best[:, np.argsort(best[1])]
    return Components(weights, centre + spread * means, spread * sds, loglik - exact * np.log(spread))
