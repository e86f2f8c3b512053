"""Restricted cubic splines: straight beyond their outer knots, so that they do not run away where data are few."""

from collections.abc import Iterator, Sequence

import numpy as np

from mixreport.core.arrays import Array
from mixreport.core.rounding import to_digits

# Harrell's places for the knots.
_QUANTILES = {
    3: np.linspace(0.1, 0.9, 3),
    4: np.linspace(0.05, 0.95, 4),
    5: np.linspace(0.05, 0.95, 5),
    7: np.linspace(0.025, 0.975, 7),
}


def knot_choices(values: Array, most: int) -> Iterator[list[float]]:
    """Ever more knots, while the values can bear them. Where many are tied, as at a first visit, each counts once."""
    distinct = np.unique(values)
    for count, levels in _QUANTILES.items():
        for among in (values, distinct) if count <= min(most, len(distinct)) else ():
            if (np.diff(knots := to_digits(np.quantile(among, levels), values.std(), 1)) > 0).all():
                yield knots.tolist()
                break


def bends(values: Array, knots: Sequence[float]) -> list[Array]:
    """The terms beyond the straight line."""
    if not knots:
        return []
    beyond = (np.maximum(values - knot, 0) for knot in knots)
    *inner, before, last = (each * each * each / (knots[-1] - knots[0]) ** 2 for each in beyond)
    reaches = (knots[-1] - np.array(knots[:-2])) / (knots[-1] - knots[-2])
    return [cube - reach * before + (reach - 1) * last for cube, reach in zip(inner, reaches, strict=True)]
