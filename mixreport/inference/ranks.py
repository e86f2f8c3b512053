"""Separation of known groups with no distribution assumed."""

import numpy as np
from scipy.special import expit, logit

from mixreport.core import CASE, CONTROL, LEFT, RIGHT, Array, Sample
from mixreport.results.records import Interval
from mixreport.thresholds import CROSS_FIT_ERROR

_FEW_LIMITS = 0.02


def _redistributed(group: Sample) -> Sample:
    """Each censored value takes the place of one of its group's values beyond it, if there are any (Turnbull 1976)."""
    values, sides = group.values.copy(), np.zeros(len(group), np.int8) if group.sides is None else group.sides.copy()
    for side in (LEFT, RIGHT):
        for bound in np.unique(side * values[sides == side])[::-1]:
            beyond = np.flatnonzero((side * values > bound) & (sides != -side))
            if (sides[beyond] == 0).any():
                beyond, loose = beyond[np.argsort(values[beyond])], (side * values == bound) & (sides == side)
                taken = beyond[((np.arange(loose.sum()) + 0.5) * len(beyond) / loose.sum()).astype(int)]
                values[loose], sides[loose] = values[taken], sides[taken]
    return Sample(values, sides)


def comparable(sample: Sample) -> list[Array]:
    """Each group's sorted values, held within one pair of limits, or groups with different limits would seem to differ.

    A limit that a group's own values pass is no such limit, and nor is one that only a few subjects have.
    """
    if sample.sides is None:
        return sample.groups()
    groups = [_redistributed(sample[sample.labels == each]) for each in (CONTROL, CASE)]
    values, skipped = [group.values for group in groups], int(_FEW_LIMITS * len(sample))
    for side, hold in ((LEFT, np.maximum), (RIGHT, np.minimum)):
        limits = np.sort(side * np.concatenate([group.values[group.sides == side] for group in groups]))
        if len(limits) > skipped:
            values = [hold(each, side * limits[skipped]) for each in values]
    return [np.sort(each) for each in values]


def _placements(values: Array, others: Array) -> Array:
    """For each value, the share of the sorted `others` below it; ties count half."""
    order, shares = np.argsort(values), np.empty(len(values))  # a search for values in order stays in the cache
    shares[order] = sum(np.searchsorted(others, values[order], side) for side in ("left", "right"))
    return shares / (2 * len(others))


def auc(controls: Array, cases: Array, aimed: bool = False) -> tuple[Interval, str]:
    """The area under the ROC curve, oriented to be at least 0.5, and which way the cases lie.

    The interval is DeLong's, on the logit scale. Both groups must be sorted. A score that was `aimed` at the
    labels and cross-fitted is not turned, and has a wider interval.
    """
    of_cases, of_controls = _placements(cases, controls), _placements(controls, cases)
    area = float(of_cases.mean())
    direction, area = ("higher", area) if area >= 0.5 or aimed else ("lower", 1 - area)
    error = np.sqrt(of_cases.var(ddof=1) / len(cases) + of_controls.var(ddof=1) / len(controls))
    error *= CROSS_FIT_ERROR if aimed else 1
    if area in (0, 1):  # no variance to go by: this is the exact limit for so many pairs all in order
        reach = 1 - 0.025 ** (1 / min(len(cases), len(controls)))
        return Interval(value=area, low=max(area - reach, 0), high=min(area + reach, 1)), direction
    low, high = expit(logit(area) + np.array([-1.96, 1.96]) * error / (area * (1 - area)))
    return Interval(value=area, low=low, high=high), direction


def auc_gain(first: Array, second: Array, labels: Array, widening: float = 1) -> tuple[float, Interval]:
    """The second score's AUC, and the first's lead over it with DeLong's paired interval, among those who have both."""
    groups = [np.array([first, second])[:, (labels == each) & ~np.isnan(first + second)] for each in (CONTROL, CASE)]
    if min(each.shape[1] for each in groups) < 2:
        return np.nan, Interval()
    of_controls, of_cases = (
        np.array([_placements(*pair) for pair in zip(own, np.sort(others), strict=True)])
        for own, others in (groups, groups[::-1])
    )
    error = np.sqrt(sum(np.subtract(*each).var(ddof=1) / each.shape[1] for each in (of_controls, of_cases)))
    (area, other), reach = of_cases.mean(axis=1), 1.96 * widening * error
    return float(other), Interval(value=area - other, low=area - other - reach, high=area - other + reach)


def free_di(controls: Array, cases: Array) -> float:
    """The largest difference between the groups' shares inside any one interval (Kuiper's statistic).

    That is 1 − overlap for any two densities that cross at most twice. Both groups must be sorted.
    """
    points = np.concatenate([controls, cases])
    gaps = np.subtract(*(np.searchsorted(group, points, "right") / len(group) for group in (controls, cases)))
    return float(gaps.max() - gaps.min())
