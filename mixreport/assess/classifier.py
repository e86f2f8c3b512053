"""A blind fit as the one rule for placing a person. The printed rule, its accuracy and the export all come from it."""

import numpy as np

from mixreport.core import FAMILIES, Array, Mixture, Sample
from mixreport.core.adequacy import FEWEST_FOR_SPREAD, smallest_component
from mixreport.results.assessment import Classifier, Cutoff
from mixreport.thresholds import SHARE_BEYOND, TAIL_SHARE


def _cutoffs(mixture: Mixture, sample: Sample) -> list[Cutoff]:
    low, high, inside = (part.item() for part in mixture.decision_interval())
    cutoffs = []
    for value, outer, upwards in ((low, sample.values < low, inside), (high, sample.values > high, not inside)):
        if low < high and np.isfinite(mixture.family.to_axis(value)):
            beyond = min(int(outer.sum()), int((~outer).sum()))
            # Beyond a cut-off in a tail, most subjects must be what the rule calls them.
            in_tail = sample.labels is not None and outer.mean() <= TAIL_SHARE
            borne_out = not in_tail or 2 * (sample[outer].labels != inside).sum() > outer.sum()
            supported = bool(borne_out and beyond >= smallest_component(len(sample), FEWEST_FOR_SPREAD, SHARE_BEYOND))
            spread = float(mixture.scales.min()) * (value if mixture.family.logged else 1)
            cutoffs.append(Cutoff(value=value, upwards=upwards, beyond=beyond, supported=supported, resolution=spread))
    return cutoffs


def classifier_from(mixture: Mixture, sample: Sample, prevalence: float) -> Classifier:
    """Take the likelier component, but not in a tail that `sample` does not support. Component 2 is the cases."""
    every, family = _cutoffs(mixture, sample), mixture.family
    kept = [each for each in every if each.supported] or [each for each in every if each.beyond] or every
    dropped, support = [each for each in every if each not in kept], (-np.inf, np.inf)
    if dropped:
        # The curve is held from where it would turn back towards the other group.
        between = family.from_axis(np.linspace(family.to_axis(every[0].value), family.to_axis(every[1].value), 257))
        turn = between[np.abs(np.subtract(*mixture.log_terms(between))).argmax()]
        support = (turn, np.inf) if dropped[0] is every[0] else (-np.inf, turn)
    return Classifier(
        family=family.name,
        curve=mixture.params,
        prevalence=prevalence,
        cutoffs=kept,
        dropped=dropped,
        support=support,
        lowest_are_cases=not kept[0].upwards if kept else bool(mixture.weight > 0.5),
    )


def calls(classifier: Classifier, values: Array) -> Array:
    """Whether each value is called a case."""
    passed = np.searchsorted([cutoff.value for cutoff in classifier.cutoffs], values)
    return (passed % 2 == 1) != classifier.lowest_are_cases


def probabilities(classifier: Classifier, sample: Sample) -> Array:
    """Each subject's probability of being a case. A censored value counts at its limit, as it does in `calls`."""
    mixture = Mixture.from_params(FAMILIES[classifier.family], classifier.curve)
    low, high = np.array(classifier.support, float)
    held = np.where(np.isnan(sample.values), np.nan, np.fmin(np.fmax(sample.values, low), high))
    return mixture.posterior(held)
