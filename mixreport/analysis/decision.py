"""The blind fit as a rule for placing one person, and how well that rule does out of bag."""

from typing import NamedTuple

import numpy as np

from mixreport.analysis.replicate import Arrays, percentiles
from mixreport.core.arrays import Array
from mixreport.core.mixture import Mixture
from mixreport.core.sample import CASE, CONTROL, Sample
from mixreport.results import Cutoff, Decision, Interval

FEWEST_BEYOND, SHARE_BEYOND = 5, 0.01
# Further than this from the resamples' average, a rule's own rates show that they found other rules.
STABLE_WITHIN = 0.10


class Rules(NamedTuple):
    """Rules that call a value a case if its lying between `low` and `high` equals `inside`."""

    low: Array
    high: Array
    inside: Array

    def one_sided(self, upwards: bool) -> "Rules":
        """Each rule with only the cut-off above which (or below which) it calls cases."""
        cutoff, has_any = np.where(self.inside == upwards, self.low, self.high), self.low < self.high
        return Rules(
            np.where(has_any, cutoff, self.low),
            np.where(has_any, np.inf, self.high),
            np.where(has_any, upwards, self.inside),
        )

    def call(self, values: Array) -> Array:
        return ((values > self.low) & (values <= self.high)) == self.inside


def _shown(value: float, mixture: Mixture) -> str:
    """Enough digits to place a cut-off to a hundredth of the narrower component's spread."""
    resolution = float(mixture.scales.min()) * (value if mixture.family.logged else 1)
    if not (1e-7 < resolution < 1e12 and abs(value) < 1e15):
        return f"{value:.5g}"
    decimals = 2 - int(np.floor(np.log10(resolution)))
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"


def _cutoffs(mixture: Mixture, sample: Sample) -> list[Cutoff]:
    low, high, inside = (part.item() for part in mixture.decision_interval())
    cutoffs = []
    for limit, outer, upwards in ((low, sample.values < low, inside), (high, sample.values > high, not inside)):
        if low < high and np.isfinite(mixture.family.to_axis(limit)):
            beyond = min(int(outer.sum()), int((~outer).sum()))
            # Beyond a cut-off in a tail, most subjects must be what the rule calls them.
            borne_out = (
                sample.labels is None or outer.mean() > 0.1 or 2 * (sample.labels[outer] != inside).sum() > outer.sum()
            )
            enough = beyond >= max(FEWEST_BEYOND, min(SHARE_BEYOND * len(sample), 50))
            cutoffs.append(Cutoff(value=limit, upwards=upwards, beyond=beyond, supported=bool(borne_out and enough)))
    return cutoffs


def _in_force(cutoffs: list[Cutoff]) -> list[Cutoff]:
    """The supported cut-offs or, failing any, those that at least some subjects lie beyond."""
    return [each for each in cutoffs if each.supported] or [each for each in cutoffs if each.beyond] or cutoffs


def describe(mixture: Mixture, sample: Sample, unit: str | None) -> Decision:
    """The rule in words. Component 2 is the cases, or without labels the higher component."""
    cutoffs, who = _cutoffs(mixture, sample), "a case" if sample.labels is not None else "component 2"
    if not cutoffs:
        return Decision(
            text=f"There is no cut-off: the fit calls {'everyone' if mixture.weight > 0.5 else 'no one'} {who}."
        )

    def shown(cutoff: Cutoff) -> str:
        return f"{_shown(cutoff.value, mixture)} {unit or ''}".strip()

    kept = _in_force(cutoffs)
    condition = (" and " if kept[0].upwards else " or ").join(
        f"{'above' if each.upwards else 'below'} {shown(each)}" for each in kept
    )
    text = f"The fit calls {who} any value {condition}."
    if not kept[0].supported:
        text += " That is out in a tail that the data do not support."
    for other in (each for each in cutoffs if each not in kept):
        where = f", {shown(other)}, is out in a tail" if other.beyond else " lies beyond every value, in a tail"
        text += f" Its other cut-off{where} that the data do not support."
    return Decision(text=text, condition=condition, cutoffs=cutoffs)


def _called_cases(sample: Sample, member: Array, rows: Array, rules: Rules) -> Array:
    """For each resample's rule, the share of the `member`s it left out whom it calls cases."""
    low, high, inside = rules
    values, drawn_values = sample.values[member], sample.values[rows]
    drawn = member[rows] & (np.diff(rows, axis=1, prepend=-1) > 0)
    between = np.searchsorted(values, high, "right") - np.searchsorted(values, low, "right")
    drawn_between = (drawn & (drawn_values > low[:, None]) & (drawn_values <= high[:, None])).sum(axis=1)
    left_out = len(values) - drawn.sum(axis=1)
    # A prevalence far from the study's can draw a whole group; the rule never saw their labels anyway.
    share = np.where(left_out > 0, (between - drawn_between) / np.maximum(left_out, 1), between / len(values))
    share[np.isnan(low)] = np.nan
    return np.where(inside, share, 1 - share)


def _summary(shares: Array) -> Interval:
    known = shares[~np.isnan(shares)]
    low, high = percentiles(known)
    return Interval(value=known.mean(), low=low, high=high) if len(known) >= 20 else Interval()


def with_accuracy(
    decision: Decision, mixture: Mixture, sample: Sample, levels: Array, draws: Arrays, prevalence: float
) -> Decision:
    """Add the out-of-bag accuracy of the resamples' rules, each in the form that `decision` shows.

    The sample must be sorted by label, then value.
    """
    own, rules = (
        Rules(*mixture.decision_interval()),
        Rules(*Mixture(mixture.family, draws["blind"]).decision_interval()),
    )
    if len(kept := _in_force(decision.cutoffs)) == 1:
        own, rules = own.one_sided(kept[0].upwards), rules.one_sided(kept[0].upwards)
    cases, controls = np.asarray(sample.labels == CASE), np.asarray(sample.labels == CONTROL)

    def called(member: Array) -> Array:
        return _called_cases(sample, member, draws["rows"], rules)

    sensitivity, specificity = _summary(called(cases)), _summary(1 - called(controls))
    found, cleared = rates = np.array([sensitivity.value, specificity.value], float)
    own_rates = own.call(sample.values[cases]).mean(), 1 - own.call(sample.values[controls]).mean()
    pooled = sorted(set(levels[cases]))
    with np.errstate(invalid="ignore"):
        accuracy = {
            "sensitivity": sensitivity,
            "specificity": specificity,
            "own_rates": own_rates,
            "stable": bool((np.abs(rates - own_rates) <= STABLE_WITHIN).all()),
            "prevalence": prevalence,
            "ppv": found * prevalence / (found * prevalence + (1 - cleared) * (1 - prevalence)),
            "npv": cleared * (1 - prevalence) / (cleared * (1 - prevalence) + (1 - found) * prevalence),
            "by_level": {name: _summary(called(cases & (levels == name))).value for name in pooled if len(pooled) > 1},
            "resamples": int((~np.isnan(rules.low)).sum()),
        }
    return Decision.model_validate(dict(decision) | accuracy)
