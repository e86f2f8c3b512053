"""Whether a cohort is some mixture of a pilot's two groups, and if not, what would make it one."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, xlogy

from mixreport.core import LEFT, RIGHT, Array, Sample
from mixreport.findings import Finding
from mixreport.inference.ratio_curve import quantiles, tail_sums
from mixreport.results.pilot import Bins, RatioCurve
from mixreport.thresholds import (
    FEWEST_NAMED,
    MISFIT_P,
    MISFIT_SHARE,
    SHIFT_GAIN,
    SHIFT_LENIENCE,
    STUDY_VARIANCE,
    UNIT_FACTOR,
)

# Of the two groups in equal parts. Where they lie far apart, the middle bin is the gap between them.
_QUANTILES = np.array([0.06, 0.18, 0.33, 0.46, 0.54, 0.67, 0.82, 0.94])
_SHARES = np.linspace(0, 1, 51)[:, None]
_SHIFTS = (-1.2, -0.8, 0.8, 1.2)
_FEW_CENSORED = 0.01
_MENDED = 0.75  # a cause must take away at least a quarter of the misfit


class Misfit(NamedTuple):
    """`p_value` is NaN with too few bins. `excess` is each bin's share of the cohort over the nearest mixture's.

    `shifted` says that the cohort would fit clearly better if it were moved by about one SD.
    """

    p_value: float
    excess: Array
    shifted: bool = False

    @property
    def moved(self) -> float:
        """The share of the cohort that would have to change bins."""
        return float(np.abs(self.excess).sum() / 2)

    def at(self, level: float = MISFIT_P) -> bool:
        return self.p_value < level * (SHIFT_LENIENCE if self.shifted else 1) and self.moved >= MISFIT_SHARE


class Spread(NamedTuple):
    """A cohort's sorted values, the share of its weight that lies under each, and its effective size."""

    values: Array
    passed: Array
    size: float

    @classmethod
    def of(cls, values: Array, weights: Array, size: float) -> "Spread":
        if weights.min() == weights.max():
            return cls(np.sort(values), np.linspace(0, 1, len(values) + 1), size)
        order = np.argsort(values)
        return cls(values[order], np.append(0, np.cumsum(weights[order])) / weights.sum(), size)

    def between(self, edges: Array) -> Array:
        below = self.passed[np.searchsorted(self.values, edges, "right")]
        return np.maximum(np.diff(below, prepend=0, append=1), 0)

    def quantile(self, level: float) -> float:
        return float(self.values[np.searchsorted(self.passed, level) - 1])


def bins_of(curve: RatioCurve, groups: list[Array], open_ends: tuple[bool, bool]) -> Bins:
    """An end that is not open, as a censored one is, gets a bin for values beyond the pilot's."""
    knots, shares = np.array(curve.knots), np.array([curve.controls, curve.cases])
    passed = (np.cumsum(shares.mean(axis=0)) - shares.mean(axis=0) / 2)[:-1]
    # Just past a knot, which may be a value that many share.
    inner = (knots[:-1] + 0.01 * np.diff(knots))[np.unique(np.abs(passed - _QUANTILES[:, None]).argmin(axis=1))]
    outer = np.array([knots[0] - 0.01 * (knots[1] - knots[0]), knots[-1] + 0.01 * (knots[-1] - knots[-2])])
    edges, counts = np.sort(np.append(inner, outer[~np.array(open_ends)])), []
    for values, share in zip(groups, shares, strict=True):
        count = np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1).astype(float)
        smooth, thin = np.diff([0, *tail_sums(curve, share, edges), 1]) + 1e-9, count < FEWEST_NAMED
        count[thin] = count[thin].sum() * smooth[thin] / smooth[thin].sum() if thin.any() else 0
        counts.append(count.round(3).tolist())
    return Bins(edges=edges.tolist(), controls=counts[0], cases=counts[1])


def seen_through_limits(bins: Bins, sample: Sample) -> Bins:
    """Without the edges that censored values could lie on either side of."""
    edges, kept = np.array(bins.edges), np.ones(len(bins.edges), bool)
    for side in () if sample.sides is None else (LEFT, RIGHT):
        limits = np.sort(side * sample.values[sample.sides == side])
        kept &= np.searchsorted(limits, side * edges, "right" if side == RIGHT else "left") <= _FEW_CENSORED * len(
            sample
        )
    starts = np.flatnonzero(np.append(True, kept))
    controls, cases = (np.add.reduceat(each, starts).tolist() for each in (bins.controls, bins.cases))
    return Bins(edges=edges[kept].tolist(), controls=controls, cases=cases)


def _excess(bins: Bins, seen: Array) -> Array:
    """For each row of shares by bin, its gaps from the nearest mixture of the pilot's groups."""
    controls, cases = (np.divide(each, sum(each)) for each in (bins.controls, bins.cases))
    gaps = seen[:, None] - (controls + _SHARES * (cases - controls))
    return gaps[np.arange(len(seen)), np.abs(gaps).sum(axis=2).argmin(axis=1)]


def _statistic(bins: Bins, seen: Array, size: float) -> float:
    """The likelihood ratio of three tables of counts, so that the pilot's error counts as the cohort's does."""
    groups = np.array([bins.controls, bins.cases]) / STUDY_VARIANCE
    # A cohort of several times the pilot's size has told nearly all that it can, and a larger one only slows EM.
    cohort, mixing = seen * min(size, 4 * groups.sum()), np.array([1 - _SHARES, _SHARES])
    fitted = (groups[:, None] + 0.5) / (groups + 0.5).sum(axis=1)[:, None, None]
    for _ in range(60):  # at each share, EM splits the cohort between the groups to give both their shapes
        parts = mixing * fitted
        fitted = groups[:, None] + cohort * parts / (parts.sum(axis=0) + 1e-300)
        fitted /= fitted.sum(axis=2, keepdims=True)
    mixed = xlogy(groups[:, None], fitted).sum(axis=(0, 2)) + xlogy(cohort, (mixing * fitted).sum(axis=0)).sum(axis=1)
    apart = xlogy(groups, groups / groups.sum(axis=1, keepdims=True)).sum() + xlogy(cohort, seen).sum()
    return max(2 * float(apart - mixed.max()), 0.0)


def _test(bins: Bins, seen: Array, size: float) -> tuple[Misfit, float]:
    statistic, freedom = _statistic(bins, seen, size), np.count_nonzero(seen + bins.controls + bins.cases) - 2
    return Misfit(float(chdtrc(freedom, statistic)) if freedom > 0 else np.nan, _excess(bins, seen[None])[0]), statistic


def misfit(curve: RatioCurve, bins: Bins, cohort: Spread) -> Misfit:
    found, statistic = _test(bins, cohort.between(np.array(bins.edges)), cohort.size)
    if not found.p_value < SHIFT_LENIENCE * MISFIT_P:
        return found
    sd = np.diff(quantiles(curve, np.array([0.25, 0.75]))).mean() / 1.35
    moved = (_statistic(bins, cohort.between(bins.edges + sd * shift), cohort.size) for shift in _SHIFTS)
    return found._replace(shifted=min(moved) < statistic - SHIFT_GAIN)


@np.errstate(divide="ignore", invalid="ignore")
def likely_cause(curve: RatioCurve, bins: Bins, cohort: Spread, found: Misfit) -> Finding:
    """The factor or the shift that would make the cohort fit, or else where its surplus lies."""
    edges, middle, centres = np.array(bins.edges), cohort.quantile(0.5), quantiles(curve, np.linspace(0.3, 0.7, 5))
    # The cohort's median belongs somewhere between the middles of the two groups.
    places = np.linspace(centres.min(), centres.max(), 81)
    factors = middle / places[middle * places > 0]
    tried = {"shifted_assay": (middle - places, edges + (middle - places)[:, None])}
    tried |= {"other_units": (factors, edges * factors[:, None])} if len(factors) else {}
    mended = {}
    for code, (amounts, moved_edges) in tried.items():
        seen = cohort.between(moved_edges)
        best = np.abs(_excess(bins, seen)).sum(axis=1).argmin()
        if not (left := _test(bins, seen[best], cohort.size)[0]).at() and left.moved < _MENDED * found.moved:
            mended[code] = left.moved, float(amounts[best])
    left_over, factor = mended.get("other_units", (np.inf, 1.0))
    if abs(np.log(factor)) >= np.log(UNIT_FACTOR) and left_over <= min(mended.values())[0] + MISFIT_SHARE / 2:
        return Finding.of("other_units", factor=factor)
    if mended:
        code = min(mended, key=lambda each: mended[each])
        if code == "other_units":
            return Finding.of("scaled_assay", factor=factor)
        return Finding.of(code, shift=mended[code][1])
    low, high = np.searchsorted(edges, np.sort(centres[:, 2]))
    surplus = np.maximum(found.excess, 0)
    parts = {"below": surplus[: low + 1].sum(), "between": surplus[low + 1 : high].sum(), "above": surplus[high:].sum()}
    return Finding.of("third_group", where=max(parts, key=lambda each: parts[each]), share=found.moved)
