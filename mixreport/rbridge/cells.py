"""Whether R, reading the data file by a few stored rules, finds just what we found."""

import re

import numpy as np

from mixreport.core import LEFT, RIGHT
from mixreport.read.observations.columns import Column
from mixreport.read.observations.markers import by_column
from mixreport.read.observations.reader import Covariate, Observations
from mixreport.read.tables.numbers import texts
from mixreport.results.documents import Cells, Visits
from mixreport.thresholds import FEWEST_NAMED

_NUMBER = re.compile(r"([<>]?)=? ?([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)")  # as in helpers.R
_MOST_RULES = 12


def cells_of(observations: Observations, name: str) -> Cells | None:
    """None if no rules give this marker's values and sides."""
    column, place, spec = observations.markers[name], observations.place_of[name], observations.dataset.data.spec
    values, sides = observations.values[place], observations.sides[place]
    if column.plain and np.array_equal(values, column.values, True) and not sides.any():
        return Cells()
    if column.joined is not None:
        return None
    index, words, _ = texts(column.source.table, column.position)
    parsed = [_NUMBER.fullmatch(word) for word in words]
    numbers = np.array([float(each[2]) if each else np.nan for each in parsed])[index]
    signs = np.array([{"<": LEFT, ">": RIGHT}.get(each[1], 0) if each else 0 for each in parsed])[index]
    codes, worded = np.unique(numbers[np.isnan(values) & ~np.isnan(numbers)]), np.isnan(numbers)
    floor, ceiling = (by_column(observations.dataset, each).get(column.name) for each in (spec.floor, spec.ceiling))
    below, above = ([words[at] for at in np.unique(index[worded & (sides == side)])] for side in (LEFT, RIGHT))
    numbers[np.isin(numbers, codes)] = np.nan
    for limit, side in ((floor, LEFT), (ceiling, RIGHT)):
        if limit is not None:
            beyond = (worded & (sides == side)) | ((side * numbers >= side * limit) & (signs != -side))
            numbers[beyond], signs[beyond] = limit, side
    alike = np.array_equal(numbers, values, True) and np.array_equal(signs[~np.isnan(values)], sides[~np.isnan(values)])
    private = any(len(word) > 12 and (index == words.index(word)).sum() < FEWEST_NAMED for word in below + above)
    if not alike or private or max(len(codes), len(below), len(above)) > _MOST_RULES:
        return None
    return Cells(codes=codes.tolist(), floor=floor, ceiling=ceiling, below=below, above=above)


def spelled_once(column: Column) -> bool:
    """Whether R finds the same numbers in a column, or else the same levels."""
    return column.plain or (column.joined is None and all(len(each) == 1 for each in column.levels.spellings[:-1]))


def covariate_as_written(covariate: Covariate) -> bool:
    column = covariate.column
    if covariate.levels is None:
        return column.plain and np.array_equal(covariate.values, column.values, True)
    named = all(each == [name] for each, name in zip(column.levels.spellings, column.levels.names, strict=False))
    return column.joined is None and named and covariate.levels == column.levels.names


def visits_of(observations: Observations) -> Visits | None:
    """How R takes a row per subject, by times that are numbers or ISO dates. None if it cannot."""
    cohort, visit = observations.cohort, observations.dataset.data.spec.visit
    ids, times = cohort.id_column, cohort.time_column
    if ids is None or ids.joined is not None or visit == "mean" or (times is not None and times.joined is not None):
        return None
    if (cohort.subjects < 0).any() or len(texts(ids.source.table, ids.position)[1]) != cohort.subjects.max() + 1:
        return None
    if getattr(observations.dataset.data.spec, "visit_times", None):
        return None
    if times is not None and not times.plain:
        words = texts(times.source.table, times.position)[1]
        if not all(re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}|", word) for word in words):
            return None
    return Visits(id=ids.position + 1, time=None if times is None else times.position + 1, last=visit == "last")
