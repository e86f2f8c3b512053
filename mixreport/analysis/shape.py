"""Where the values are not the normal groups that DI assumes, and what that does to the answer."""

import numpy as np

from mixreport.core.arrays import Array
from mixreport.core.families import LOGNORMAL, NORMAL, Family
from mixreport.core.sample import CASE, CONTROL, EXACT, Sample
from mixreport.estimators.labelled import fit_labelled
from mixreport.read.study import NEGATIVE_CODES
from mixreport.results import Counts, Note

SKEWED, FENCE, CARRIED, SMALL_PILE, LARGE_PILE, FEW_DISTINCT = 1.0, 3.0, 0.10, 0.02, 0.20, 15
SUSPECT_ZEROS, FEWEST_IN_GROUP = 0.05, 5
LESS_SKEW = 0.5
_MISSING_CODES = (*NEGATIVE_CODES, 999, 9999, 99999)


def by_group(sample: Sample) -> list[Array]:
    return (
        [sample.values]
        if sample.labels is None
        else [sample.values[sample.labels == group] for group in (CONTROL, CASE)]
    )


def skewness(positions: Array) -> float:
    gaps = (positions - positions.mean()) / (np.ptp(positions) or 1)
    return float((gaps * gaps * gaps).mean() / max((gaps * gaps).mean() ** 1.5, 1e-300))


def group_skew(sample: Sample, family: Family) -> float:
    """How far the two groups' skewness is from the family's own, on average."""
    return float(
        np.mean([abs(skewness(family.to_axis(group)) - family.standard.skewness) for group in by_group(sample)])
    )


def far_out(positions: Array, fence: float = FENCE) -> Array:
    """Tukey's far-out values: over three interquartile ranges beyond the quartiles."""
    lower, upper = np.quantile(positions, [0.25, 0.75])
    reach = fence * (upper - lower) or np.inf
    return (positions < lower - reach) | (positions > upper + reach)


def _exact(sample: Sample) -> Array:
    return sample.values if sample.sides is None else sample.values[sample.sides == EXACT]


def largest_pile(sample: Sample) -> float:
    """The share of all values tied at the lowest or the highest exact one."""
    exact = _exact(sample)
    return max((exact == exact.min()).sum(), (exact == exact.max()).sum()) / len(sample)


def value_cautions(sample: Sample, marker: str) -> list[Note]:
    """Piles, ties, missing codes and censoring: what can be seen without labels."""
    distinct, counts = np.unique(_exact(sample), return_counts=True)
    size, notes = len(sample), []
    for end, inward, word in ((0, slice(1, 4), "floor"), (-1, slice(-4, -1), "ceiling")):
        count, value = int(counts[end]), distinct[end]
        stands_out = count > (3 if count < LARGE_PILE * size else 1) * counts[inward].mean()
        apart = abs(distinct[inward] - value).min() > np.subtract(*np.quantile(distinct, [0.75, 0.25])) / 2
        if count >= 3 and value == 0 and (apart or (stands_out and count >= SUSPECT_ZEROS * size)):
            message = (
                f"{count:,} values ({count / size:.0%}) are exactly zero, and were used as measurements. A blind "
                f"fit can take them for a group. If zero stands for missing, rerun with --missing '{marker}=0'; if "
                "for below "
                "detection, declare --floor."
            )
            notes.append(Note(code="zeros", message=message))
        elif value in _MISSING_CODES and apart:
            message = (
                f"The value {value:g} looks like a code for missing, but was used. If it is one, rerun with "
                f"--missing {value:g}."
            )
            notes.append(Note(code="missing_code", message=message))
        elif count >= max(5, SMALL_PILE * size) and (stands_out or count >= LARGE_PILE * size):
            message = (
                f"{count:,} values ({count / size:.0%}) are piled at the {word}, {value:g}. That understates their "
                "spread, and a blind fit can take them for a group. If it is a limit of measurement, declare it "
                f"with --{word}."
            )
            notes.append(Note(code=word, message=message))
    if len(distinct) < min(FEW_DISTINCT, counts.sum() / 3) or counts[1:-1].max(initial=0) >= max(10, LARGE_PILE * size):
        message = (
            f"The values are heavily tied ({len(distinct):,} distinct; {counts.max() / size:.0%} share one value). "
            "Smooth curves describe them roughly, and a blind fit may collapse onto one value."
        )
        notes.append(Note(code="ties", message=message))
    if censored := size - int(counts.sum()):
        message = (
            f"Known only as beyond a limit: {censored:,} of {size:,} values. DI and EM allow for that by assuming "
            "the curves continue past the limit. The plot, the AUC and the distribution-free DI take them at the limit."
        )
        notes.append(Note(code="censored", message=message))
    return notes


def group_cautions(sample: Sample, family: Family, di: float, di_free: float) -> list[Note]:
    """Skew, and outliers that carry the result."""
    notes = []
    if sample.sides is None and (skew := group_skew(sample, family)) >= SKEWED:
        effect = "overstates" if di > di_free + 0.05 else "understates" if di < di_free - 0.10 else "is close to"
        message = (
            f"The groups are skewed (average skewness {skew:.1f}), so DI assumes the wrong shape. It {effect} the "
            f"distribution-free DI of {di_free:.2f}. A blind fit may split off a tail instead of a group."
        )
        notes.append(Note(code="skew", message=message))
    outlying = np.zeros(len(sample), bool)
    for group in (CONTROL, CASE):
        outlying[sample.labels == group] = far_out(family.to_axis(sample.values[sample.labels == group]))
    if outlying.any():
        without = float(fit_labelled(sample[~outlying][None], family).mixture.disparity[0])
        if abs(without - di) >= CARRIED:
            count = int(outlying.sum())
            which = "One far-out value" if count == 1 else f"{count:,} far-out values"
            verb = ("carry" if without < di else "mask") if count > 1 else ("carries" if without < di else "masks")
            message = (
                f"{which} {verb} the result: DI would be {without:.2f} without, not {di:.2f}. None was removed; "
                "check them."
            )
            notes.append(Note(code="outliers", message=message))
    return notes


def extreme_caution(sample: Sample, family: Family) -> list[Note]:
    """A few very far values can take a component from the blind fit, even where they leave DI alone."""
    count = int(far_out(family.to_axis(sample.values), 4 * FENCE).sum())
    if not 0 < count < FEWEST_IN_GROUP:
        return []
    message = (
        f"Values extremely far from the rest: {count}. They can take a component for themselves. None was removed; "
        "check them."
    )
    return [Note(code="outliers", message=message)]


def blocked_logs_caution(sample: Sample, marker: str) -> list[Note]:
    """A few zeros rule out logs, which can be all that a very skewed marker needs."""
    positive, zeros = sample[sample.values > 0], int((sample.values == 0).sum())
    if not zeros or len(positive) + zeros < len(sample) or min(map(len, by_group(positive))) < FEWEST_IN_GROUP:
        return []
    raw, logs = group_skew(positive, NORMAL), group_skew(positive, LOGNORMAL)
    if raw < 2 * SKEWED or logs > raw / 2:
        return []
    message = (
        f"Zeros ({zeros:,}) ruled out logs, on which the other values are far less skewed ({logs:.1f} against "
        f"{raw:.1f}), so the verdict may be too low. If they mean below detection, rerun with --floor "
        f"'{marker}=LIMIT'; if missing, with --missing '{marker}=0'."
    )
    return [Note(code="zeros_block_logs", message=message)]


def circular_caution(controls: Array, cases: Array) -> list[Note]:
    if min(len(controls), len(cases)) < 25 or (controls.max() >= cases.min() and cases.max() >= controls.min()):
        return []
    message = (
        "The groups do not overlap at all. If the labels were set by a cut-off on this marker, the result is "
        "circular and says nothing about the true condition."
    )
    return [Note(code="circular", message=message)]


def missing_caution(counts: Counts, missing: Counts) -> list[Note]:
    lost = np.array([missing.control, missing.case])
    asked = lost + np.array([counts.control, counts.case])
    if lost.sum() < 5 or not asked.all():
        return []
    rates, pooled = lost / asked, lost.sum() / asked.sum()
    if rates.max() < 1.5 * rates.min() or np.ptp(rates) <= 1.96 * np.sqrt(pooled * (1 - pooled) * (1 / asked).sum()):
        return []
    message = (
        f"Values are missing mostly among the {'cases' if rates[1] > rates[0] else 'controls'} ({rates[1]:.0%} of "
        f"cases, {rates[0]:.0%} of controls). If the reason is tied to the value, every figure here is biased."
    )
    return [Note(code="missing_imbalance", message=message)]
