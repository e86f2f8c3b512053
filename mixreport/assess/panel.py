"""Known controls only: a negative panel anchors one component, and the share is that of everyone else."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from mixreport.assess.division import OnScale, border, on_other_scales
from mixreport.core import CONTROL, FAMILIES, NORMAL, Array, Sample
from mixreport.core.adequacy import FEWEST_IN_GROUP
from mixreport.core.families import LOGNORMAL
from mixreport.estimators.methods import fit_one
from mixreport.findings import Finding
from mixreport.results.records import Interval
from mixreport.scores.mending import for_family
from mixreport.thresholds import GOOD_DI, PANEL_P, PANEL_SHARE, WEIGHT_TOLERANCE

_CLEARLY_FEWER = 1 / 3


class Anchoring(NamedTuple):
    """The fits by scale, the one to quote first; none if the panel cannot be used. `shape_free` needs no curves."""

    reason: Finding
    scales: dict[str, OnScale]
    shape_free: Interval | None = None


def _shape_free(panel: Array, rest: Array) -> Interval:
    """Cases are taken to lie above the panel's upper quartile, so those under it tell how many controls there are."""
    edge = np.quantile(panel, 0.75, method="higher")
    ours, theirs = (panel <= edge).mean(), ((rest <= edge).sum() + 0.5) / (len(rest) + 1)
    reach = 1.96 * np.sqrt((1 - ours) / (ours * len(panel)) + (1 - theirs) / (theirs * len(rest)))
    value, low, high = np.clip(1 - theirs / ours * np.exp([0, reach, -reach]), 0, 1).tolist()
    return Interval(value=value, low=low, high=high)


def anchor(everyone: Sample, fixed: str | None, two_groups: Callable[[], bool]) -> Anchoring:
    """`two_groups` says whether the others show two groups by themselves."""
    known = np.asarray(everyone.labels == CONTROL)
    if known.sum() < FEWEST_IN_GROUP:
        return Anchoring(Finding.of("small_panel", size=known.sum(), fewest=FEWEST_IN_GROUP), {})
    families = [FAMILIES[fixed]] if fixed else [NORMAL, LOGNORMAL]
    fits = [fit_one(values, "em", each) for each in families if (values := for_family(everyone, each)) is not None]
    if not (fits := [each for each in fits if each.converged]):
        return Anchoring(Finding("no_anchored_fit"), {})
    own = OnScale(max(fits, key=lambda each: each.loglik))
    sign = -1 if own.em.mixture.out_of_order() else 1
    cutoff = own.em.mixture.family.from_axis(border(own.em.mixture.weighted(0.5), sign > 0))
    panel, rest = sign * everyone.values[known], sign * everyone.values[~known]
    alarms, found = ((each > sign * cutoff).sum() for each in (panel, rest))
    # Curves of the wrong shape find a second group in any skewed values, so the panel itself must lack it.
    if not found or bdtrc(found - 1, found + alarms, len(rest) / len(everyone)) >= PANEL_P:
        if not (found and two_groups()):
            return Anchoring(Finding("like_the_panel"), {})
        if alarms / len(panel) > _CLEARLY_FEWER * found / len(rest):
            return Anchoring(Finding("panel_has_both"), {})
    if own.em.mixture.disparity < GOOD_DI or alarms > PANEL_SHARE * len(panel):
        return Anchoring(Finding.of("overlaps_panel", di=own.em.mixture.disparity), {})
    scales = {own.em.mixture.family.transform: own}
    others = {} if fixed else on_other_scales(everyone, next(iter(scales)), own.em.weight / 10 * (1 - own.em.weight))
    # A scale on which the fit contradicts the plain counts has no say.
    free = _shape_free(panel, rest)
    low, high = np.array([free.low, free.high], float) + WEIGHT_TOLERANCE * np.array([-1, 1])
    scales |= {name: each for name, each in others.items() if low <= each.em.weight <= high}
    return Anchoring(Finding.of("anchored", size=known.sum()), scales, free)
