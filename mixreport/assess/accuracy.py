"""How well a classifier places subjects that it did not see."""

import numpy as np

from mixreport.assess.classifier import calls
from mixreport.core import CASE, CONTROL, Array, Mixture, Sample
from mixreport.inference.recovery import Resamples
from mixreport.inference.replicate import percentiles
from mixreport.results.assessment import Accuracy, Classifier
from mixreport.results.records import Interval
from mixreport.thresholds import FEWEST_DRAWS, STABLE_WITHIN


def _rules(mixtures: Mixture, classifier: Classifier) -> tuple[Array, Array, Array]:
    """Each mixture's rule: a case is a value whose lying between `low` and `high` equals `inside`."""
    low, high, inside = mixtures.decision_interval()
    if len(classifier.cutoffs) != 1:
        return low, high, inside
    upwards, cut = classifier.cutoffs[0].upwards, low < high
    return np.where(cut & (inside != upwards), high, low), np.where(cut, np.inf, high), np.where(cut, upwards, inside)


def _called_cases(sample: Sample, member: Array, rows: Array, low: Array, high: Array, inside: Array) -> Array:
    """For each resample's rule, the share of the `member`s it left out whom it calls cases."""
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
    return Interval(value=known.mean(), low=low, high=high) if len(known) >= FEWEST_DRAWS else Interval()


@np.errstate(invalid="ignore")
def out_of_bag(classifier: Classifier, sample: Sample, levels: Array, resamples: Resamples) -> Accuracy:
    """The accuracy of the resamples' rules, each in the classifier's form. `sample` is sorted by label, then value."""
    rules, share = _rules(resamples.attempts.blind, classifier), resamples.share
    cases, controls = np.asarray(sample.labels == CASE), np.asarray(sample.labels == CONTROL)

    def called(member: Array) -> Array:
        return _called_cases(sample, member, resamples.rows, *rules)

    sensitivity, specificity = _summary(called(cases)), _summary(1 - called(controls))
    found, cleared = rates = np.array([sensitivity.value, specificity.value], float)
    own_calls, pooled = calls(classifier, sample.values), sorted(set(levels[cases]))
    own_rates = own_calls[cases].mean(), 1 - own_calls[controls].mean()
    return Accuracy(
        sensitivity=sensitivity,
        specificity=specificity,
        own_rates=own_rates,
        stable=bool((np.abs(rates - own_rates) <= STABLE_WITHIN).all()),
        ppv=found * share / (found * share + (1 - cleared) * (1 - share)),
        npv=cleared * (1 - share) / (cleared * (1 - share) + (1 - found) * share),
        by_level={name: _summary(called(cases & (levels == name))).value for name in pooled if len(pooled) > 1},
        resamples=int((~np.isnan(rules[0])).sum()),
    )
