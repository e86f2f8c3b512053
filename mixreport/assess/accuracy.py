"""How well a classifier places subjects that it did not see."""

import numpy as np

from mixreport.assess.classifier import probabilities
from mixreport.core import CASE, Array, Mixture, Sample
from mixreport.inference.recovery import Resamples
from mixreport.results.assessment import Accuracy, Classifier
from mixreport.results.records import Interval
from mixreport.thresholds import FEWEST_DRAWS, FEWEST_NAMED, STABLE_WITHIN


def _rules(mixtures: Mixture, classifier: Classifier) -> tuple[Array, Array, Array]:
    """Each mixture's rule: a case is a value whose lying between `low` and `high` equals `inside`."""
    low, high, inside = mixtures.decision_interval()
    if len(classifier.cutoffs) != 1:
        return low, high, inside
    upwards, cut = classifier.cutoffs[0].upwards, low < high
    return np.where(cut & (inside != upwards), high, low), np.where(cut, np.inf, high), np.where(cut, upwards, inside)


def _called_cases(sample: Sample, member: Array, rows: Array, low: Array, high: Array, inside: Array) -> Array:
    """For each resample's rule, the share of the `member`s whom it calls cases: of those it left out, and of all."""
    values, drawn_values = np.sort(sample.values[member]), sample.values[rows]
    drawn = member[rows] & (np.diff(rows, axis=1, prepend=-1) > 0)
    between = np.searchsorted(values, high, "right") - np.searchsorted(values, low, "right")
    drawn_between = (drawn & (drawn_values > low[:, None]) & (drawn_values <= high[:, None])).sum(axis=1)
    left_out, of_all = len(values) - drawn.sum(axis=1), between / len(values)
    # A prevalence far from the study's can draw a whole group; the rule never saw their labels anyway.
    shares = np.array([np.where(left_out > 0, (between - drawn_between) / np.maximum(left_out, 1), of_all), of_all])
    return np.where(inside, shares, 1 - shares)[:, ~np.isnan(low)]


def wilson(share: float, count: int) -> Interval:
    pull = 1.96**2 / count
    centre, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return Interval(value=share, low=(centre - reach) / (1 + pull), high=(centre + reach) / (1 + pull))


@np.errstate(invalid="ignore")
def accuracy_of(classifier: Classifier, sample: Sample, levels: Array, resamples: Resamples) -> Accuracy:
    """The classifier's own rates, less the optimism that the resamples' rules show on those they left out.

    The figures thus belong to the printed rule, and not to an average of other rules.
    """
    rules, share = _rules(resamples.attempts.blind, classifier), resamples.share
    cases, calls = np.asarray(sample.labels == CASE), probabilities(classifier, sample) > 0.5
    enough = (count := int((~np.isnan(rules[0])).sum())) >= FEWEST_DRAWS

    def called(member: Array) -> tuple[np.float64, bool]:
        """The share of them whom the classifier would call cases, and whether the resamples' rules bear that out."""
        own = calls[member].mean()
        if not (enough and classifier.cutoffs):
            return own, False
        unseen, seen = _called_cases(sample, member, resamples.rows, *rules).mean(axis=1)
        return np.clip(own + unseen - seen, 0, 1), abs(unseen - own) <= STABLE_WITHIN

    (found, steady_cases), (alarms, steady_controls) = called(cases), called(~cases)
    pooled = [name for name in sorted(set(levels[cases])) if (cases & (levels == name)).sum() >= FEWEST_NAMED]
    return Accuracy(
        sensitivity=wilson(found, cases.sum()),
        specificity=wilson(1 - alarms, (~cases).sum()),
        own_rates=(calls[cases].mean(), 1 - calls[~cases].mean()),
        stable=bool(steady_cases and steady_controls),
        ppv=found * share / (found * share + alarms * (1 - share)) if calls.any() else None,
        npv=(1 - alarms) * (1 - share) / ((1 - alarms) * (1 - share) + (1 - found) * share)
        if not calls.all()
        else None,
        by_level={name: called(cases & (levels == name))[0] for name in pooled if len(pooled) > 1},
        resamples=count,
    )
