"""Where the values are not the normal groups that DI assumes, and what that does to the answer."""

import numpy as np

from mixreport import thresholds as limit
from mixreport.assess.scale import group_skew
from mixreport.core import CASE, CONTROL, LEFT, NORMAL, RIGHT, Array, Family, Sample
from mixreport.core.adequacy import FEWEST_FOR_SPREAD, FEWEST_IN_GROUP, PILE_EXCESS
from mixreport.core.families import LOGNORMAL
from mixreport.estimators.likelihood.labelled import fit_labelled
from mixreport.findings import Finding
from mixreport.results.records import Counts


def _far_out(positions: Array, fence: float) -> Array:
    """Values over `fence` interquartile ranges beyond the quartiles."""
    lower, upper = np.quantile(positions, [0.25, 0.75])
    reach = fence * (upper - lower) or np.inf
    return (positions < lower - reach) | (positions > upper + reach)


def of_values(sample: Sample) -> list[Finding]:
    """Piles that stay, ties and censoring: what can be seen without labels."""
    distinct, counts = np.unique(sample.exact, return_counts=True)
    size, large, found = len(sample), limit.LARGE_PILE * len(sample), []
    for end, inward, side, word in ((0, slice(1, 4), LEFT, "floor"), (-1, slice(-4, -1), RIGHT, "ceiling")):
        count, declared = int(counts[end]), np.any(sample.sides == side)
        stands_out = count > (limit.STANDS_OUT if count < large else PILE_EXCESS) * counts[inward].mean()
        if stands_out and not declared and count >= max(FEWEST_FOR_SPREAD, limit.SMALL_PILE * size):
            found.append(Finding.of(word, count=count, share=count / size, value=distinct[end]))
    few = len(distinct) < min(limit.FEW_DISTINCT, counts.sum() / 3)
    if few or counts[1:-1].max(initial=0) >= max(FEWEST_IN_GROUP, large):
        found.append(Finding.of("ties", distinct=len(distinct), share=counts.max() / size))
    return found + ([Finding.of("censored", count=sample.censored, size=size)] if sample.censored else [])


def of_groups(sample: Sample, family: Family, di: float, di_free: float) -> list[Finding]:
    """Skew, and outliers that carry the result."""
    found = []
    if sample.sides is None and (skew := group_skew(sample, family)) >= limit.SKEWED:
        # A DI from ranks runs high, so it takes more to call ours too low.
        effect = int(di > di_free + limit.DI_SHIFT / 2) - int(di < di_free - limit.DI_SHIFT)
        found.append(Finding.of("skew", skew=skew, effect=effect, di_free=di_free))
    outlying = np.zeros(len(sample), bool)
    for group in (CONTROL, CASE):
        outlying[sample.labels == group] = _far_out(
            family.to_axis(sample.values[sample.labels == group]), limit.FAR_OUT
        )
    if outlying.any():
        without = float(fit_labelled(sample[~outlying][None], family).mixture.disparity[0])
        if abs(without - di) >= limit.DI_SHIFT:
            found.append(Finding.of("outliers", count=outlying.sum(), di=di, without=without))
    return found


def slips(sample: Sample) -> Array:
    """Values as far out as a slipped decimal point puts them. A skewed marker's tail is not, on logs."""
    far, positive = _far_out(sample.values, limit.EXTREME), sample.values[sample.values > 0]
    if far.any() and 2 * len(positive) > len(sample) and sample.values.min() >= 0:
        far &= _far_out(np.log(np.maximum(sample.values, positive.min())), limit.FAR_OUT)
    return far


def of_extremes(sample: Sample, family: Family) -> list[Finding]:
    """A few very far values can take a component from the blind fit, even where they leave DI alone."""
    count = (_far_out(family.to_axis(sample.values), limit.EXTREME) | slips(sample)).sum()
    return [Finding.of("outliers", count=count, di=None, without=None)] if 0 < count < FEWEST_FOR_SPREAD else []


def of_blocked_logs(sample: Sample, marker: str) -> list[Finding]:
    """Many zeros rule out logs, which can be all that a very skewed marker needs."""
    positive, zeros = sample[sample.values > 0], int((sample.values == 0).sum())
    if not zeros or len(positive) + zeros < len(sample) or min(map(len, positive.groups())) < FEWEST_FOR_SPREAD:
        return []
    raw, logs = group_skew(positive, NORMAL), group_skew(positive, LOGNORMAL)
    if raw < 2 * limit.SKEWED or logs > raw / 2:
        return []
    return [Finding.of("zeros_block_logs", count=zeros, raw_skew=raw, log_skew=logs, marker=marker)]


def of_no_overlap(controls: Array, cases: Array) -> list[Finding]:
    apart = controls.max() < cases.min() or cases.max() < controls.min()
    return [Finding("circular")] if apart and min(len(controls), len(cases)) >= limit.NO_OVERLAP_FROM else []


def of_missing(counts: Counts, missing: Counts) -> list[Finding]:
    lost = np.array([missing.control, missing.case])
    asked = lost + np.array([counts.control, counts.case])
    if lost.sum() < FEWEST_FOR_SPREAD or not asked.all():
        return []
    rates, pooled = lost / asked, lost.sum() / asked.sum()
    beyond_chance = np.ptp(rates) > 1.96 * np.sqrt(pooled * (1 - pooled) * (1 / asked).sum())
    uneven = beyond_chance and rates.max() >= limit.UNEVEN_MISSING * rates.min()
    return [Finding.of("missing_imbalance", controls=rates[0], cases=rates[1])] if uneven else []
