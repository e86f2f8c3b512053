"""Subjects' visits, and the sums that a mixed model needs of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mixreport.core import Array
from mixreport.core.rounding import to_digits
from mixreport.core.spline import bends
from mixreport.estimators.trajectories.kernels import NOISE_FLOOR, VARIANCES, fill_logliks, fill_sums
from mixreport.results.course import Growth


def terms_at(times: Array, origin: float, knots: list[float]) -> Array:
    return np.column_stack([np.ones(len(times)), times - origin, *bends(times, knots)])


def mean_at(model: Growth, times: Array) -> Array:
    return terms_at(times, model.origin, model.knots) @ model.coefficients


def covariance_at(model: Growth, times: Array) -> Array:
    (level, shared, slope), since = model.covariance, times - model.origin
    return (
        level
        + shared * np.add.outer(since, since)
        + slope * np.outer(since, since)
        + model.noise**2 * np.eye(len(times))
    )


def sd_at(model: Growth, times: Array) -> Array:
    (level, shared, slope), since = model.covariance, times - model.origin
    return np.sqrt(level + since * (2 * shared + slope * since) + model.noise**2)


@dataclass(frozen=True, eq=False)
class Series:
    """A value, a time and an owner for each visit. Owners are numbered below `size`, and some may have no visit."""

    values: Array
    times: Array
    owners: Array
    size: int

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.owners, minlength=self.size)

    def visits(self, kept: Array) -> Self:
        return type(self)(self.values[kept], self.times[kept], self.owners[kept], self.size)

    def of(self, subjects: Array) -> Self:
        """These subjects alone, numbered in the order given."""
        places = np.full(self.size, -1)
        places[subjects] = np.arange(len(subjects))
        kept = places[self.owners] >= 0
        return type(self)(self.values[kept], self.times[kept], places[self.owners[kept]], len(subjects))

    def extreme(self, of_visits: Array, end: np.ufunc) -> Array:
        """Each subject's least or greatest, by `np.fmin` or `np.fmax`."""
        found = np.full(self.size, np.nan)
        end.at(found, self.owners, of_visits)
        return found

    def keys(self) -> Array:
        """A row for each subject that orders them whatever the order of the file."""
        ends = [self.extreme(each, end) for each in (self.values, self.times) for end in (np.fmin, np.fmax)]
        return np.column_stack([*ends, self.counts])


def _sums(design: Array, values: Array, series: Series) -> Array:
    sums = np.zeros((series.size, design.shape[1] + 1, design.shape[1] + 1))
    fill_sums(np.ascontiguousarray(design), values, series.owners, sums)
    return sums


def _variances(model: Growth) -> list[float]:
    """The kernel's four, for values over the noise's SD."""
    level, shared, slope = np.array(model.covariance) / model.noise**2
    lean = shared / np.sqrt(level) if level > 0 else 0.0
    return [np.sqrt(level), lean, np.sqrt(max(slope - lean**2, 0)), np.sqrt(1 - NOISE_FLOOR)]


def logliks(model: Growth, series: Series) -> Array:
    """Each subject's; 0 without a visit."""
    design, out = terms_at(series.times, model.origin, []), np.empty(series.size)
    sums = _sums(design, (series.values - mean_at(model, series.times)) / model.noise, series)
    fill_logliks(sums, np.array([0, 0, *_variances(model)]), np.empty(2 + VARIANCES), out)
    return out - series.counts * np.log(model.noise)


class Standardised(NamedTuple):
    """The subjects' `sums`, of values less their `trend` and over `spread`, and of the terms times `rotation`."""

    sums: Array
    origin: float
    knots: list[float]
    rotation: Array
    trend: Array
    spread: float

    @classmethod
    def of(cls, series: Series, knots: list[float]) -> Self:
        origin = (
            float(to_digits(series.times.mean(), series.times.std(), 1))
            if np.ptp(series.times)
            else float(series.times[0])
        )
        terms = terms_at(series.times, origin, knots)
        products = terms.T @ terms / len(terms)
        # The bends become uncorrelated with the line and with each other; the line's own two terms are only rescaled.
        rotation = np.eye(len(products))
        if knots:
            rotation = np.linalg.inv(np.linalg.cholesky(products + 1e-10 * np.diag(products.diagonal()))).T
            rotation[:2, :2] = np.eye(2)
        rotation[1, 1] = 1 / (np.sqrt(products[1, 1]) or 1)
        design = terms @ rotation
        trend = np.linalg.lstsq(design.T @ design, design.T @ (series.values - series.values.mean()))[0]
        trend[0] += series.values.mean()
        left = series.values - design @ trend
        spread = float(left.std()) or 1.0
        return cls(_sums(design, left / spread, series), origin, knots, rotation, trend, spread)

    @property
    def width(self) -> int:
        return len(self.trend)

    def model(self, theta: Array) -> Growth:
        """One class of the kernel's in the data's units."""
        (level, lean, rest, root), pace = theta[self.width :] * self.spread, self.rotation[1, 1]
        return Growth(
            origin=self.origin,
            knots=self.knots,
            coefficients=(self.rotation @ (self.trend + self.spread * theta[: self.width])).tolist(),
            covariance=(level**2, level * lean * pace, (lean**2 + rest**2) * pace**2),
            noise=np.sqrt(root**2 + NOISE_FLOOR * self.spread**2),
        )

    def in_units(self, loglik: float, counts: Array) -> float:
        return float(loglik - counts @ self.sums[:, 0, 0] * np.log(self.spread))
