"""The blind fit as a rule for placing one person, and how well that rule does out of bag."""

import numpy as np

from mixreport.analysis.replicate import Arrays, percentiles
from mixreport.core.arrays import Array
from mixreport.core.mixture import Mixture
from mixreport.core.sample import CASE, CONTROL, Sample
from mixreport.results import Cutoff, Decision, Interval

FEWEST_BEYOND, SHARE_BEYOND = 5, 0.01


def _shown(value: float, resolution: float) -> str:
    """Enough digits to place a cut-off to a hundredth of `resolution`."""
    decimals = 2 - int(np.floor(np.log10(resolution)))
    return (
        f"{round(value, decimals):,.{max(decimals, 0)}f}"
        if 1e-7 < resolution < 1e12 and abs(value) < 1e15
        else f"{value:.5g}"
    )


def describe(mixture: Mixture, sample: Sample, unit: str | None) -> Decision:
    """The rule in words. Component 2 is the cases, or without labels the higher component."""
    low, high, second_inside = (part.item() for part in mixture.decision_interval())
    values, cutoffs, clauses = sample.values, [], []
    who = "a case" if sample.labels is not None else "component 2"
    for limit, outer, outward, inward in (
        (low, values < low, "below", "above"),
        (high, values > high, "above", "below"),
    ):
        if low < high and np.isfinite(mixture.family.to_axis(limit)):
            fewer = min(int(outer.sum()), int((~outer).sum()))
            # Beyond a cut-off in a tail, most subjects must be what the rule calls them.
            borne_out = (
                sample.labels is None
                or outer.mean() > 0.1
                or 2 * (sample.labels[outer] != second_inside).sum() > outer.sum()
            )
            supported = bool(borne_out and fewer >= max(FEWEST_BEYOND, min(SHARE_BEYOND * len(values), 50)))
            cutoffs.append(Cutoff(value=limit, beyond=fewer, supported=supported))
            resolution = min(abs(limit), np.ptp(values)) if mixture.family.logged else float(mixture.scales.min())
            clauses.append(
                f"{inward if second_inside else outward} {_shown(limit, resolution or 1)}{f' {unit}' if unit else ''}"
            )
    if not cutoffs:
        return Decision(
            text=(
                f"There is no cut-off: the fit calls {'everyone' if (low < high) == second_inside else 'no one'} {who}."
            )
        )
    firm = [clause for clause, cutoff in zip(clauses, cutoffs, strict=True) if cutoff.supported]
    text = f"The fit calls {who} any value {(' and ' if second_inside else ' or ').join(firm or clauses)}."
    for clause, cutoff in zip(clauses, cutoffs, strict=True):
        if not cutoff.supported:
            lead = "Its other cut-off" if firm else "The cut-off"
            text += f" {lead}, {clause.split(' ', 1)[1]}, is out in a tail that the data do not support."
    return Decision(text=text, cutoffs=cutoffs)


def _called_cases(sample: Sample, member: Array, draws: Arrays, rule: tuple[Array, Array, Array]) -> Array:
    """For each resample's rule, the share of the `member`s it left out whom it calls cases."""
    low, high, inside = rule
    rows, values = draws["rows"], sample.values[member]
    drawn = member[rows] & (np.diff(rows, axis=1, prepend=-1) > 0)
    between = np.searchsorted(values, high, "right") - np.searchsorted(values, low, "right")
    drawn_values = sample.values[rows]
    between -= (drawn & (drawn_values > low[:, None]) & (drawn_values <= high[:, None])).sum(axis=1)
    left_out = len(values) - drawn.sum(axis=1)
    share = between / np.where((left_out > 0) & ~np.isnan(low), left_out, np.nan)
    return np.where(inside, share, 1 - share)


def _summary(shares: Array) -> Interval:
    known = shares[~np.isnan(shares)]
    low, high = percentiles(known)
    return Interval(value=known.mean(), low=low, high=high) if len(known) >= 20 else Interval()


def with_accuracy(
    decision: Decision, sample: Sample, levels: Array, rules: Mixture, draws: Arrays, prevalence: float
) -> Decision:
    """Add out-of-bag accuracy. The sample must be sorted by label, then value."""
    rule = rules.decision_interval()
    cases = np.asarray(sample.labels == CASE)
    sensitivity = _summary(_called_cases(sample, cases, draws, rule))
    specificity = _summary(1 - _called_cases(sample, np.asarray(sample.labels == CONTROL), draws, rule))
    found, cleared = np.array([sensitivity.value, specificity.value], float)
    pooled = sorted(set(levels[cases]))
    with np.errstate(invalid="ignore"):
        accuracy = {
            "sensitivity": sensitivity,
            "specificity": specificity,
            "prevalence": prevalence,
            "ppv": found * prevalence / (found * prevalence + (1 - cleared) * (1 - prevalence)),
            "npv": cleared * (1 - prevalence) / (cleared * (1 - prevalence) + (1 - found) * prevalence),
            "by_level": {
                name: _summary(_called_cases(sample, cases & (levels == name), draws, rule)).value
                for name in pooled
                if len(pooled) > 1
            },
            "resamples": int((~np.isnan(rules.weight)).sum()),
        }
    return Decision.model_validate(dict(decision) | accuracy)
