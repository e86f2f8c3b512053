"""Counting each subject once, however often they were seen."""

import re
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mixreport.core.arrays import Array
from mixreport.errors import InputError
from mixreport.read.columns import Column
from mixreport.read.numbers import Kind, mostly_numbers


@dataclass(frozen=True, eq=False)
class Subjects:
    """`rows` has the row that stands for each subject.

    Where visits are averaged, `visits` lists all of their rows and `owner` says whose each is.
    """

    rows: Array
    visits: Array | None = None
    owner: Array | None = None

    @property
    def all_rows(self) -> Array:
        """Every row whose values count."""
        return self.rows if self.visits is None else self.visits

    def gather(self, values: Array, sides: Array) -> tuple[Array, Array]:
        """Each subject's value and side. A mean with a censored visit is a limit on that same side."""
        if self.visits is None or self.owner is None:
            return values[self.rows], sides[self.rows]
        values, sides = values[self.visits], sides[self.visits]
        totals, counts, below, above = (
            np.bincount(self.owner, terms, len(self.rows))
            for terms in (np.nan_to_num(values), ~np.isnan(values), sides < 0, sides > 0)
        )
        known = (counts > 0) & ~((below > 0) & (above > 0))
        return np.where(known, totals / np.maximum(counts, 1), np.nan), np.sign(above - below).astype(np.int8)


def visit_order(column: Column, rows: Array) -> Array:
    """A number for each row that sorts visits in time; NaN where the time is missing."""
    levels, kinds = column.levels, column.kinds[rows]
    if months := _months(levels.names):
        return np.append(months, np.nan)[levels.index]
    if mostly_numbers(kinds):
        return column.checked_values(rows)
    if len({re.sub(r"\d+", "", name.casefold()) for name in levels.names}) == 1 and all(
        len(re.findall(r"\d+", name)) == 1 and not re.search(r"-\d", name) for name in levels.names
    ):
        return np.where(levels.index < 0, np.nan, levels.index)  # V1, V2, V10: levels are in natural order
    readings = _date_ranks(levels.names)
    if readings and all(np.array_equal(readings[0], other) for other in readings):
        return np.append(readings[0], np.nan)[levels.index]
    place, cell = column.cell(rows[(kinds == Kind.text).argmax()])
    trouble = (
        "could have the day or the month first" if readings else "and the rest of its column cannot be put in order"
    )
    raise InputError(f"{place}: {cell!r} {trouble}. Write times as numbers, or as dates like 2024-01-31.")


def _months(names: list[str]) -> list[int]:
    """Each level's month, if all are written as 03.2020, which would otherwise sort as a decimal."""
    parts = [re.fullmatch(r"(0?[1-9]|1[0-2])[./]((?:19|20)\d\d)", name) for name in names]
    return [12 * int(part[2]) + int(part[1]) for part in parts if part] if all(parts) else []


def _date_ranks(names: list[str]) -> list[Array]:
    """The names' ranks under each way of reading all of them as dates."""
    ways: list[dict[str, object]] = [{"format": "ISO8601"}]
    if not re.match(r"\d{4}-", names[0]):
        with warnings.catch_warnings(action="ignore"):
            guess = pd.tseries.api.guess_datetime_format
            patterns = {guess(name, dayfirst=first) for name in names[:20] for first in (False, True)}
        patterns |= {mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%y"), ("%m", "%d", "%y"))}
        ways = [{"format": pattern} for pattern in patterns if pattern and not re.match("%Y.%d", pattern)]
    dates = [pd.to_datetime(pd.Series(names), errors="coerce", utc=True, **way) for way in ways]
    return [reading.rank(method="dense").to_numpy() for reading in dates if reading.notna().all()]


def one_per_subject(rows: Array, ids: Array, times: Array | None, visit: str) -> Subjects:
    """Subjects in the order of their rows. Equal times, or no times, go by the order of the file."""
    in_time = rows if times is None else rows[np.argsort(times[rows], kind="stable")]
    chosen = np.sort(in_time[~pd.Index(ids[in_time]).duplicated(keep="last" if visit == "last" else "first")])
    if visit != "mean":
        return Subjects(chosen)
    return Subjects(chosen, rows, pd.Index(ids[chosen]).get_indexer(ids[rows]))


def refuse_repeats(column: Column, rows: Array) -> None:
    ids = pd.Index(column.id_keys[rows])
    repeated = ids.duplicated() & (ids != "")
    # Two or three values are a grouping such as patient = yes or no, not IDs.
    if repeated.any() and ids.nunique() > 3:
        place, cell = column.cell(rows[repeated.argmax()])
        raise InputError(
            f"{place}: {cell!r} comes again ({repeated.sum():,} repeats in all), so some subjects would count more "
            f"than once. Add --id {column.name!r} (with --time and --visit) to count each once, or "
            "--independent-rows if every row is a different subject."
        )
