"""A column of units must not vary under one marker."""

import re
from itertools import product

import numpy as np
import pandas as pd

from mixreport.core import Array
from mixreport.errors import InputError, listing
from mixreport.read.observations.cohort import Cohort
from mixreport.read.observations.columns import Column, Source
from mixreport.read.observations.repeats import near_ends
from mixreport.read.tables.numbers import UNIT, Kind, unit_key

_NAME = re.compile(r"(?i)(.*?)[\W_]?(units?|uom|einheit|unité|unidad|(?<=res)u|(?<=aval)u)")
_IN_A_VOLUME = re.compile(r".*/[dmu]?l")
_UNLIKE = 3  # the medians of two units lie at least this far apart, as a ratio, if nothing else ties them to a marker


def _holds_units(column: Column) -> bool:
    """A hospital's units are no such thing."""
    if not len(worded := np.flatnonzero(column.kinds == Kind.text)):
        return False
    cells = {unit_key(column.cell(row)[1]) for row in worded[:: len(worded) // 50 + 1]}
    if _NAME.fullmatch(column.name):
        return any("/" in cell or re.fullmatch(UNIT, cell) for cell in cells)
    return all(map(_IN_A_VOLUME.fullmatch, cells)) and not any(re.match(r"[<>]?\d(?!0[\^*e])", cell) for cell in cells)


def unit_columns(source: Source) -> list[Column]:
    columns = [Column(source, at) for at, name in enumerate(source.table.columns) if _NAME.fullmatch(name)]
    others = [each for each in near_ends(source) if not _NAME.fullmatch(each.name)]
    return [] if source.table.of_features else list(filter(_holds_units, columns + others))


def unit_column(source: Source, marker: Column) -> Column | None:
    """Of a long table's unit columns, the one most like its values' in name, and then in place."""

    def nearness(unit: Column) -> tuple[int, float]:
        shared = sum(marker.name.startswith(unit.name[: end + 1]) for end in range(len(unit.name)))
        return shared, -abs(unit.position - marker.position - 0.5)

    return max(unit_columns(source), key=nearness, default=None)


def belongs_to(unit: Column, marker: Column, rows: Array) -> bool:
    """By its name, as in `wbc_unit`; or else by standing right after it, or by parting its values."""
    stem = named[1].casefold() if (named := _NAME.fullmatch(unit.name)) else ""
    if stem and any(name.casefold().startswith(stem) for name in unit.source.table.columns if name != unit.name):
        return marker.name.casefold().startswith(stem)
    medians = pd.Series(np.abs(marker.values[rows])).groupby(unit.levels.index[rows]).median()
    return unit.position == marker.position + 1 or bool(medians.max() > _UNLIKE * medians.min() > 0)


def refuse_mixed_units(unit: Column, rows: Array, sets: Array, markers: Array) -> None:
    """Each of `rows` has the set of values that it is analysed in, and that set's marker."""
    keys = np.array([*map(unit_key, unit.levels.names), None], object)[unit.levels.index[rows]]
    counts = pd.Series(keys).groupby(sets).nunique()
    if (counts > 1).any():
        mixed = sets == counts.idxmax()
        levels = pd.Series(unit.levels.index[rows][mixed]).value_counts().index
        names = [unit.levels.names[level] for level in levels if level >= 0]
        raise InputError(
            f"{str(markers[mixed][0])!r} comes in several units, by {unit.name!r}: {listing(names)}. Convert them to "
            f"one, or add --by {unit.name!r}, or --where \"{unit.name} == '{names[0]}'\"."
        )


def check_units(source: Source, cohort: Cohort, columns: list[Column]) -> None:
    for unit in unit_columns(source):
        for column, stratum in product(columns, cohort.strata):
            rows = stratum.rows[~np.isnan(column.values[stratum.rows])]
            if column.joined is None and column.name not in source.spec.as_measured and belongs_to(unit, column, rows):
                refuse_mixed_units(unit, rows, np.zeros(len(rows)), np.full(len(rows), column.name))
