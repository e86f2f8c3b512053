"""Separation of known groups with no distribution assumed."""

import numpy as np
from scipy.special import expit, logit

from mixreport.core import LEFT, RIGHT, Array, Sample
from mixreport.results.records import Interval

_FEW_LIMITS = 0.02


def at_common_limits(sample: Sample) -> Sample:
    """The values held within one pair of limits, or groups with different limits would seem to differ.

    A looser limit that under 2% of the subjects have is not imposed on the rest.
    """
    values, skipped = sample.values, int(_FEW_LIMITS * len(sample))
    for side, hold in ((LEFT, np.maximum), (RIGHT, np.minimum)):
        limits = np.sort(side * sample.values[np.broadcast_to(sample.sides == side, len(sample))])
        if len(limits) > skipped:
            values = hold(values, side * limits[skipped])
    return Sample(values, sample.sides, sample.labels)


def _placements(values: Array, others: Array) -> Array:
    """For each value, the share of the sorted `others` below it; ties count half."""
    return (np.searchsorted(others, values, "left") + np.searchsorted(others, values, "right")) / (2 * len(others))


def auc(controls: Array, cases: Array) -> tuple[Interval, str]:
    """The area under the ROC curve, oriented to be at least 0.5, and which way the cases lie.

    The interval is DeLong's, on the logit scale. Both groups must be sorted.
    """
    of_cases, of_controls = _placements(cases, controls), _placements(controls, cases)
    area = float(of_cases.mean())
    direction, area = ("higher", area) if area >= 0.5 else ("lower", 1 - area)
    error = np.sqrt(of_cases.var(ddof=1) / len(cases) + of_controls.var(ddof=1) / len(controls))
    if area == 1:  # no variance to go by: this is the exact limit for so many pairs all in order
        return Interval(value=1, low=0.025 ** (1 / min(len(cases), len(controls))), high=1), direction
    low, high = expit(logit(area) + np.array([-1.96, 1.96]) * error / (area * (1 - area)))
    return Interval(value=area, low=low, high=high), direction


def free_di(controls: Array, cases: Array) -> float:
    """The largest difference between the groups' shares inside any one interval (Kuiper's statistic).

    That is 1 − overlap for any two densities that cross at most twice. Both groups must be sorted.
    """
    points = np.concatenate([controls, cases])
    gaps = np.subtract(*(np.searchsorted(group, points, "right") / len(group) for group in (controls, cases)))
    return float(gaps.max() - gaps.min())
