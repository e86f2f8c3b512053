"""Bin heights and curves for the plots, so that drawing needs neither the data nor any statistics."""

from typing import Any

import numpy as np

from mixreport.core import CASE, CONTROL, UNKNOWN, Array, Family, Mixture, Sample
from mixreport.estimators.weibull.hrd import likelihood_surface
from mixreport.inference.misfit import Spread
from mixreport.inference.ratio_curve import quantiles, tail_sums
from mixreport.results.pilot import RatioCurve
from mixreport.results.records import Picture, Surface
from mixreport.thresholds import FEWEST_FOR_BARS, FEWEST_NAMED

_CURVE_POINTS = 90
_MOST_POINTS = 60


def _rounded(numbers: Array, digits: int = 4) -> list[Any]:
    return [float(f"{number:.{digits}g}") for number in numbers]


def _edges(positions: Array) -> Array:
    """Round bin edges over all but stragglers. For counts and scores, each bin spans whole steps."""
    lowest, low, high, highest = np.quantile(positions, [0, 0.01, 0.99, 1])
    reach = 0.4 * (high - low) or np.inf
    low, high = max(lowest, low - reach), min(highest, high + reach)
    rough = (high - low) / np.clip(1.6 * np.sqrt(len(positions)), 8, 45)
    decade = 10.0 ** np.floor(np.log10(rough))
    width = decade * next(step for step in (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10) if step * decade >= rough * (1 - 1e-9))
    step, offset = np.diff(np.unique(positions[:: len(positions) // 5000 + 1])).min(initial=width), 0.0
    if np.allclose(positions[:200] / step, np.rint(positions[:200] / step), rtol=0, atol=1e-4) and step > width / 20:
        width, offset = step * max(1, round(width / step)), step / 2
    if _is_score(positions):
        width, offset = max(1.0, np.round(step)), max(1.0, np.round(step)) / 2
    return np.arange(np.floor((low + offset) / width), np.floor((high + offset) / width) + 2) * width - offset


def _blurred(counts: Array) -> Array:
    """The counts with each run of thinly filled bins evened out, so that no bar shows where one or two people are."""
    filled, runs, held = np.flatnonzero(counts).tolist(), list[list[int]](), FEWEST_NAMED
    for place in filled:
        if held >= FEWEST_NAMED:
            runs, held = [*runs, [place, place]], 0
        runs[-1][1], held = place, held + counts[place]
    if held < FEWEST_NAMED and len(runs) > 1:
        runs[-2:] = [[runs[-2][0], runs[-1][1]]]
    blurred = np.zeros(len(counts))
    for first, last in runs:
        blurred[first : last + 1] = counts[first : last + 1].mean()
    return blurred


def _grid(low: float, high: float, mixtures: list[Mixture], log_axis: bool) -> Array:
    """Points along the plot's axis, denser where a component is too narrow for the even ones."""
    points = [np.linspace(low, high, _CURVE_POINTS)]
    for mixture in mixtures:
        for location, scale in zip(mixture.locations, mixture.scales, strict=True):
            around = location + scale * np.linspace(-4, 4, 33)
            around = mixture.family.from_axis(around)
            around = np.log(np.maximum(around, np.exp(low - 1))) if log_axis else around
            if np.ptp(around) < (high - low) / 3:
                points.append(around[(around > low) & (around < high)])
    return np.unique(np.concatenate(points))


@np.errstate(all="ignore")
def _densities(mixture: Mixture, x: Array, log_axis: bool) -> Array:
    both = np.array([mixture.axis_density(x, component) for component in (0, 1)])
    if mixture.family.logged == log_axis:
        return both
    return both * x if log_axis else np.where(x > 0, both / x, 0)


def _is_score(values: Array) -> bool:
    """Whole numbers over so short a range that each gets a bar."""
    return not (values[:1000] % 1).any() and np.ptp(np.quantile(values, [0.01, 0.99])) <= _MOST_POINTS


def _spans_decades(values: Array) -> bool:
    low, middle, high = np.quantile(values, [0.02, 0.5, 0.98])
    return bool(low > 0 and high > 30 * low and high - middle > middle - low and values.min() >= 0)


def _on_log_axis(values: Array, family: Family) -> bool:
    return not _is_score(values) and not family.lifetime and (family.transform == "log" or _spans_decades(values))


def picture(
    sample: Sample, family: Family, labelled: Mixture | None, blind: dict[str, Mixture], surface: bool = False
) -> Picture:
    """`blind` holds the converged fits by method. `surface` adds HRD's grid for a Weibull fit."""
    mixtures, log_axis = (
        [*([labelled] if labelled is not None else []), *blind.values()],
        _on_log_axis(sample.values, family),
    )
    positions = np.log(np.maximum(sample.values, sample.values[sample.values > 0].min())) if log_axis else sample.values
    edges = _edges(positions)
    codes = {"all": None} if sample.labels is None else {"control": CONTROL, "case": CASE, "rest": UNKNOWN}
    groups = {name: positions if code is None else positions[sample.labels == code] for name, code in codes.items()}
    counts = {name: _blurred(np.histogram(members, edges)[0]) for name, members in groups.items()}
    counts["all"], groups["all"] = np.sum(list(counts.values()), axis=0), positions
    # Even so, the bars of a small group would come close to a list of its values.
    counts = {name: count for name, count in counts.items() if name != "rest" and len(groups[name]) >= FEWEST_FOR_BARS}
    inside = np.histogram(positions, edges)[0]
    grid = _grid(edges[0], edges[-1], mixtures, log_axis)
    x, curves = np.exp(grid) if log_axis else grid, {}
    if labelled is not None:
        curves["control"], curves["case"] = _densities(labelled, x, log_axis)
    for method, mixture in blind.items():
        parts = _densities(mixture, x, log_axis) * np.array([[1 - mixture.weight], [mixture.weight]])
        curves[method] = parts.sum(axis=0)
        if method == "em":
            curves["first"], curves["second"] = parts
    grid_surface = None
    if "em" in blind and family.lifetime:
        curves["fitted_survival"] = 1 - blind["em"].cdf(x)
        below = (positions < edges[0]).sum() + np.append(0, np.cumsum(_blurred(inside)))
        curves["survival"] = 1 - np.interp(x, edges, below) / len(sample)
        if surface and sample.sides is None:
            shapes, below_best = likelihood_surface(sample.blind())
            grid_surface = Surface(shapes=_rounded(shapes), below_best=np.round(below_best, 2).tolist())
    return Picture(
        log_axis=log_axis,
        edges=_rounded(np.exp(edges) if log_axis else edges, 12),
        bars={name: _rounded(count / max(len(groups[name]), 1) / np.diff(edges)) for name, count in counts.items()},
        outside=len(sample) - int(inside.sum()),
        x=_rounded(x, 12),
        curves={name: _rounded(heights) for name, heights in curves.items()},
        surface=grid_surface,
    )


def cohort_picture(curve: RatioCurve, cohort: Spread, share: float) -> Picture:
    """A cohort's bars, with those of the pilot's groups at this share of cases."""
    ours = cohort.values[np.searchsorted(cohort.passed, np.linspace(1e-9, 1 - 1e-9, min(len(cohort.values), 800))) - 1]
    both = np.concatenate([ours, quantiles(curve, np.linspace(0, 1, len(ours) // 2 + 2)).ravel()])
    low, log_axis = np.quantile(both, 0.02), _spans_decades(both) and not _is_score(ours)
    positions = _edges(np.log(np.maximum(both, low / 2)) if log_axis else np.rint(both) if _is_score(ours) else both)
    edges = np.exp(positions) if log_axis else positions
    seen = cohort.between(edges) * len(cohort.values)
    shares = {"all": _blurred(seen[1:-1]) / len(cohort.values)} if len(cohort.values) >= FEWEST_FOR_BARS else {}
    for name, at_knots, part in (("control", curve.controls, 1 - share), ("case", curve.cases, share)):
        below = tail_sums(curve, np.array(at_knots), edges)
        shares[name] = part * np.diff(np.select([edges < curve.knots[0], edges >= curve.knots[-1]], [0, 1], below))
    bars = {name: _rounded(each / np.diff(positions)) for name, each in shares.items()}
    shown = _rounded(edges, 12)
    return Picture(
        log_axis=log_axis, edges=shown, bars=bars, outside=round(seen[0] + seen[-1]), x=[shown[0], shown[-1]], curves={}
    )


def population_picture(mixture: Mixture) -> Picture:
    """The two groups' curves, without data."""
    family, log_axis = mixture.family, mixture.family.transform == "log"
    ends = mixture.locations[:, None] + mixture.scales[:, None] * family.standard.quantile(np.array([2e-4, 1 - 2e-4]))
    ends = ends if log_axis else family.from_axis(ends)
    grid = _grid(ends.min(), ends.max(), [mixture], log_axis)
    x = np.exp(grid) if log_axis else grid
    curves = dict(zip(("control", "case"), map(_rounded, _densities(mixture, x, log_axis)), strict=True))
    return Picture(log_axis=log_axis, edges=[], bars={}, outside=0, x=_rounded(x, 12), curves=dict(curves))
