"""Covariates as the terms of a regression, as curved and as intertwined as the data ask."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from mixreport.core import Array
from mixreport.core.adequacy import FEWEST_IN_GROUP
from mixreport.core.spline import bends, knot_choices
from mixreport.estimators.likelihood.regression import regress
from mixreport.results.recipes import Adjuster

_MOST_KNOTS = 5
_MOST_ROWS = 5000


class Shape(NamedTuple):
    knots: list[list[float]]
    crossed: list[tuple[int, int]]


def _terms(adjuster: Adjuster, values: Array, knots: list[float]) -> Array:
    if adjuster.levels is not None:
        return np.where(np.isnan(values)[:, None], np.nan, values[:, None] == np.arange(1, len(adjuster.levels)))
    return np.column_stack([values - adjuster.centre, *bends(values, knots)])


def design_of(adjusters: list[Adjuster], coded: Array, shape: Shape) -> Array:
    """`coded` has a column per covariate: its number, or the position of its level."""
    terms = [_terms(*each) for each in zip(adjusters, coded.T, shape.knots, strict=True)]
    products = [
        (terms[first][:, :, None] * terms[second][:, None]).reshape(len(coded), -1) for first, second in shape.crossed
    ]
    return np.column_stack([np.ones(len(coded)), *terms, *products])


def straight(adjusters: list[Adjuster]) -> Shape:
    return Shape([[] for _ in adjusters], [])


def by_value(coded: Array, values: Array) -> Array:
    """The rows by value and then by covariates. Rows that are in that order already cost little."""
    keys, rising = [*coded.T, values], np.ones(len(values) - 1, bool)
    for steps in map(np.diff, keys):
        rising = (steps > 0) | (rising & (steps == 0))
    return np.arange(len(values)) if rising.all() else np.lexsort(keys)


def best_shape(
    adjusters: list[Adjuster], coded: Array, values: Array, sides: Array | None, beside: Array | None = None
) -> Shape:
    """Each curve in turn, and then each crossing, by BIC. `beside` are terms that always stay."""
    rows = by_value(coded, values)[:: -(-len(values) // _MOST_ROWS)]
    coded, values, sides = coded[rows], values[rows], None if sides is None else sides[rows]

    def judged(shape: Shape) -> tuple[float, Shape]:
        design = design_of(adjusters, coded, shape)
        design = design if beside is None else np.column_stack([design, beside[rows]])
        if shape != straight(adjusters) and FEWEST_IN_GROUP * design.shape[1] > len(values):
            return np.inf, shape
        return np.nan_to_num(
            design.shape[1] * np.log(len(values)) - 2 * regress(design, values, sides, rough=True).loglik, nan=np.inf
        ), shape

    best = judged(straight(adjusters))
    for place, column in enumerate(coded.T):
        for knots in knot_choices(column, _MOST_KNOTS) if adjusters[place].levels is None else ():
            bent = [knots if at == place else each for at, each in enumerate(best[1].knots)]
            best = min(best, judged(Shape(bent, [])), key=lambda each: each[0])
    for pair in combinations(range(len(adjusters)), 2):
        best = min(best, judged(Shape(best[1].knots, [*best[1].crossed, pair])), key=lambda each: each[0])
    return best[1]
