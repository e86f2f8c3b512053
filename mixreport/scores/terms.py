"""The terms of a combination: how each marker enters, and which are taken."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mixreport.core import Array
from mixreport.core.adequacy import FEWEST_FOR_SPREAD
from mixreport.core.rounding import to_digits
from mixreport.findings import Finding
from mixreport.inference.discriminant import SHRINKAGES, choose, path
from mixreport.results.recipes import Term
from mixreport.thresholds import MOST_COMBINED, UNEVEN_GAP

_LESS_SKEW = 0.2
_REACH = 2  # a value is held at twice as far from a group's median as its outer tenth begins: 2.6 normal SDs


def _quantiles(values: Array) -> Array:
    """Each column's first, fifth and ninth decile."""
    last = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    return np.take_along_axis(np.sort(values, axis=0), np.rint(np.outer([0.1, 0.5, 0.9], last)).astype(int), 0)


def _mean(values: Array) -> Array:
    return np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)


def _skew(groups: list[Array]) -> Array:
    gaps = [each - _mean(each) for each in groups]
    return sum(
        np.nan_to_num(np.abs(_mean(each * each * each)) / _mean(each * each) ** 1.5) for each in gaps
    ) / np.array(2)


def _entered(values: Array, low: Array | float, high: Array | float, logged: Array | bool) -> Array:
    held = np.clip(values, low, high)
    return np.log(held, out=held, where=logged)


def score_by(terms: list[Term], values: Array) -> Array:
    """`values` has a column per term. A subject needs every required term, and over half of the weights."""
    parts = np.array(
        [
            each.weight * (_entered(column, each.low, each.high, each.logged) - each.centre)
            for each, column in zip(terms, values.T, strict=True)
        ]
    )
    lacking = np.array([1 if each.required else each.share for each in terms]) @ np.isnan(parts)
    return np.where(lacking < 0.5, np.nansum(parts, axis=0), np.nan)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Some labelled subjects' markers as they would enter a score, each measured from midway between the groups."""

    names: list[str]
    cases: Array
    entered: Array
    low: Array
    high: Array
    logged: Array
    centre: Array

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, names: list[str], values: Array, cases: Array, logs: bool) -> Self:
        half = np.fmin.reduce(np.where(values > 0, values, np.nan), axis=0) / 2
        floor = to_digits(half, half, 0)
        on_logs = np.log(np.maximum(values, floor))
        raw_skew, log_skew = (_skew([each[~cases], each[cases]]) for each in (values, on_logs))
        logged = ~(values < 0).any(axis=0) & (log_skew < raw_skew - _LESS_SKEW) & (floor > 0) & logs
        axis = np.where(logged, on_logs, values)
        lower, middle, upper = np.stack([_quantiles(axis[cases == each]) for each in (False, True)], axis=1)
        ends = np.array(
            [(middle + _REACH * (lower - middle)).min(axis=0), (middle + _REACH * (upper - middle)).max(axis=0)]
        )
        width = ends[1] - ends[0]
        ends = np.where(logged, np.exp(ends), ends)
        low, high = to_digits(ends, np.where(logged, ends * np.minimum(width, 1), width))
        entered = _entered(values, low, high, logged)
        centre = to_digits((_mean(entered[cases]) + _mean(entered[~cases])) / 2, width, 3)
        return cls(names, cases, entered - centre, low, high, logged, centre)

    def _usable(self, rows: Array) -> tuple[Array, Array]:
        """The markers that vary and have values enough, and those that one group lacks far more often."""
        values, cases = self.entered[rows], self.cases[rows]
        present = np.array([(~np.isnan(values[cases == each])).sum(axis=0) for each in (False, True)])
        shares = present / np.maximum([[(~cases).sum()], [cases.sum()]], 1)
        varies = np.fmax.reduce(values, axis=0, initial=-np.inf) > np.fmin.reduce(values, axis=0, initial=np.inf)
        return varies & (present >= FEWEST_FOR_SPREAD).all(axis=0), np.ptp(shares, axis=0) > UNEVEN_GAP

    @np.errstate(all="ignore")
    def best_single(self, allowed: Array) -> int:
        """By the subjects who have it, with a little against one that few have."""
        held = (~np.isnan(self.entered)).mean(axis=0)
        gaps = _mean(self.entered[self.cases]) - _mean(self.entered[~self.cases])
        spreads = sum(
            _mean((each - _mean(each)) ** 2) for each in (self.entered[self.cases], self.entered[~self.cases])
        )
        return int(np.where(allowed, gaps**2 / (spreads + 1e-4 * gaps**2) * np.sqrt(held), -1).argmax())

    def single(self) -> list[Term]:
        """The best marker by itself."""
        usable = self._usable(np.ones(len(self.cases), bool))[0]
        return self.terms(np.arange(len(self.names)) == self.best_single(usable), True)

    def eligible(self, allowed: Array, everything: bool) -> tuple[Array, Array, Array]:
        """The subjects to learn from, the markers to choose from, and those that a subject must have.

        To fill in a marker that one group mostly lacks would give the group away. So it is required, if it was asked
        for or is the best of all, and else passed over.
        """
        rows: Any = np.ones(len(self.cases), bool)
        usable, uneven = self._usable(rows)
        required = usable & uneven & allowed
        if required.any() and not everything:
            required &= np.arange(len(self.names)) == self.best_single(usable & allowed)
        if required.any():
            rows = ~np.isnan(self.entered[:, required]).any(axis=1)
            usable, uneven = self._usable(rows)
        return rows, np.flatnonzero(usable & allowed & (everything | ~uneven)), required | uneven

    def passed_over(self, everything: bool) -> dict[str, Finding]:
        rows, columns, _ = self.eligible(np.ones(len(self.names), bool), everything)
        usable = self._usable(rows)[0]
        return {
            name: Finding("unevenly_missing" if usable[at] else "too_few_or_alike")
            for at, name in enumerate(self.names)
            if at not in columns
        }

    def terms(self, allowed: Array, everything: bool) -> list[Term]:
        """Empty if no marker will do."""
        rows, columns, required = self.eligible(allowed, everything)
        if not len(columns):
            return []
        filled, most = (
            np.nan_to_num(self.entered[np.ix_(rows, columns)]),
            len(columns) if everything else min(MOST_COMBINED, len(columns)),
        )
        picks, weights = choose(filled, self.cases[rows], most, most if everything else 1)
        sizes = np.abs(weights) * filled[:, picks].std(axis=0) + 1e-300
        weights, shares = to_digits(weights, np.abs(weights), 3), (sizes / sizes.sum()).round(3)
        return [
            Term(
                marker=self.names[at],
                low=self.low[at],
                high=self.high[at],
                logged=self.logged[at],
                centre=self.centre[at],
                weight=weight,
                share=share,
                required=required[at],
            )
            for at, weight, share in zip(columns[picks], weights, shares, strict=True)
        ]

    def picked_again(self, size: int, count: int, rng: np.random.Generator) -> Array:
        """How often each marker is among the first `size` in resamples of each group."""
        rows, columns, _ = self.eligible(np.ones(len(self.names), bool), False)
        filled, cases, times = (
            np.nan_to_num(self.entered[np.ix_(rows, columns)]),
            self.cases[rows],
            np.zeros(len(self.names)),
        )
        for _ in range(count):
            drawn = np.concatenate(
                [rng.choice(each, len(each)) for each in (np.flatnonzero(~cases), np.flatnonzero(cases))]
            )
            times[columns[path(filled[drawn], cases[drawn], size, SHRINKAGES[0])[0]]] += 1
        return times / count
