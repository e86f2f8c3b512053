"""When each observation was made."""

import re
import warnings
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from mixreport.core import Array
from mixreport.errors import InputError, listing
from mixreport.read.observations.columns import Column
from mixreport.read.tables.numbers import Kind, mostly_numbers


class Times(NamedTuple):
    """A time for each row (NaN: missing): the user's own number, days since 1970, or no more than an order."""

    values: Array
    unit: Literal["number", "days", "order"]


def elapsed(column: Column, times: Times, subjects: Array) -> Array:
    """Times that can be measured along: the user's own numbers, or years since each subject's first date."""
    if times.unit == "order":
        raise InputError(
            f"{column.name!r} puts the visits in order, but does not say when they were. Give each its time, as in "
            f"--visit-times '{column.levels.names[0]}=0', or use numbers, or dates like 2024-01-31."
        )
    if times.unit == "number":
        return times.values
    return (times.values - pd.Series(times.values).groupby(subjects).transform("min").to_numpy()) / 365.25


def _named_times(column: Column, rows: Array, given: Mapping[str, float]) -> Times:
    levels, times = column.levels, np.full(len(column.levels.names) + 1, np.nan)
    for name, time in given.items():
        if (level := levels.lookup(name)) is not None:
            times[level] = time
    if lacking := [
        levels.names[level] for level in np.unique(levels.index[rows]) if level >= 0 and np.isnan(times[level])
    ]:
        raise InputError(
            f"--visit-times gives no time for {listing(lacking)} in {column.name!r}. Add it, or leave it out "
            f"with --where."
        )
    return Times(times[levels.index], "number")


def read_times(column: Column, rows: Array, given: Mapping[str, float]) -> Times:
    """Only `rows` need be readable. `given` has the times of visits that have names."""
    if given:
        return _named_times(column, rows, given)
    kinds = column.kinds[rows]
    known = column.values[~np.isnan(column.values)]
    if len(known) and 19000101 <= known.min() <= known.max() <= 21001231 and not (known % 1).any():  # 20240131
        dates = pd.to_datetime(
            pd.Series(column.checked_values(rows)).astype("Int64").astype("str"), format="%Y%m%d", errors="coerce"
        )
        if dates.notna().sum() == len(known):
            return Times(((dates - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(), "days")
    if column.plain and mostly_numbers(kinds) and ((column.values < 1) | (column.values >= 13)).any():  # so no months
        return Times(column.checked_values(rows), "number")
    levels = column.levels
    # 03.2020 is a month, although it looks like a decimal.
    months = [re.fullmatch(r"(0?[1-9]|1[0-2])[./]((?:19|20)\d\d)", name) for name in levels.names]
    if months and all(months):
        readings = _as_days([f"{month[2]}-{month[1]:0>2}" for month in months if month])
    elif mostly_numbers(kinds):
        return Times(column.checked_values(rows), "number")
    elif len({re.sub(r"\d+", "", name.casefold()) for name in levels.names}) == 1 and all(
        len(re.findall(r"\d+", name)) == 1 and not re.search(r"-\d", name) for name in levels.names
    ):
        return Times(np.where(levels.index < 0, np.nan, levels.index), "order")  # V1, V2, V10 are in natural order
    else:
        readings = _as_days(levels.names)
    if readings and all(np.array_equal(readings[0], other) for other in readings):
        return Times(np.append(readings[0], np.nan)[levels.index], "days")
    orders = [np.unique(reading, return_inverse=True)[1] for reading in readings]
    if orders and all(np.array_equal(orders[0], other) for other in orders):
        return Times(np.append(orders[0], np.nan)[levels.index], "order")
    place, cell = column.cell(rows[(kinds == Kind.text).argmax()])
    trouble = (
        "could have the day or the month first" if readings else "and the rest of its column cannot be put in order"
    )
    raise InputError(f"{place}: {cell!r} {trouble}. Give --time a column of numbers, or of dates like 2024-01-31.")


def _as_days(names: list[str]) -> list[Array]:
    """The names as days since 1970, under each way of reading all of them as dates."""
    ways: list[dict[str, object]] = [{"format": "ISO8601"}]
    if not re.match(r"\d{4}-", names[0]):
        with warnings.catch_warnings(action="ignore"):
            guess = pd.tseries.api.guess_datetime_format
            patterns = {guess(name, dayfirst=first) for name in names[:20] for first in (False, True)}
        patterns |= {mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%y"), ("%m", "%d", "%y"))}
        ways = [{"format": pattern} for pattern in patterns if pattern and not re.match("%Y.%d", pattern)]
    dates = [pd.to_datetime(pd.Series(names), errors="coerce", utc=True, **way) for way in ways]
    origin = pd.Timestamp(0, tz="UTC")
    return [((reading - origin) / pd.Timedelta(days=1)).to_numpy() for reading in dates if reading.notna().all()]
