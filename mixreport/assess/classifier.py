"""A blind fit as the one rule for placing a person. The printed rule, its accuracy and the export all come from it."""

import numpy as np
from scipy.special import bdtrc

from mixreport.assess.guidance import driver_of
from mixreport.core import FAMILIES, LEFT, RIGHT, Array, Mixture, Sample
from mixreport.core.adequacy import FEWEST_FOR_SPREAD, smallest_component
from mixreport.results.assessment import Classifier, Cutoff
from mixreport.thresholds import SHARE_BEYOND, TAIL_P, TAIL_SHARE

_HAIR = 1e-6


def _borne_out(mixture: Mixture, sample: Sample, outer: Array, cases: bool, upper: bool) -> bool:
    """Whether the subjects in the `outer` tail are of the group that the fit puts there."""
    if outer.mean() > TAIL_SHARE:
        return True
    if sample.labels is None:
        # A wider component wins in both tails, but the one beyond the other component is seldom its own.
        higher = mixture.axis_means[int(cases)] > mixture.axis_means[int(not cases)]
        return bool(higher == upper or driver_of(mixture) == "variances")
    own = sample.labels == cases
    return bool(bdtrc(own[outer].sum() - 1, outer.sum(), own.mean()) < TAIL_P)


def _cutoffs(mixture: Mixture, sample: Sample) -> list[Cutoff]:
    low, high, inside = (part.item() for part in mixture.decision_interval())
    cutoffs = []
    for exact, upper in ((low, False), (high, True)):
        if low < high and np.isfinite(mixture.family.to_axis(exact)):
            # The rule is what is printed: a cut-off placed to a hundredth of the narrower component's spread.
            spread = float(mixture.scales.min()) * (exact if mixture.family.logged else 1)
            value = round(exact, 2 - int(np.floor(np.log10(spread)))) if 0 < spread < np.inf else exact
            outer = (sample.values > value) == upper
            beyond = min(int(outer.sum()), int((~outer).sum()))
            enough = beyond >= smallest_component(len(sample), FEWEST_FOR_SPREAD, SHARE_BEYOND)
            supported = bool(enough and _borne_out(mixture, sample, outer, not inside, upper))
            cutoffs.append(
                Cutoff(value=value, upwards=inside != upper, beyond=beyond, supported=supported, resolution=spread)
            )
    return cutoffs


def classifier_from(mixture: Mixture, sample: Sample, prevalence: float) -> Classifier:
    """Take the likelier component, but not in a tail that `sample` does not support. Component 2 is the cases."""
    every, family = _cutoffs(mixture, sample), mixture.family
    kept, dropped = ([each for each in every if each.supported == wanted] for wanted in (True, False))
    support, middle = (-np.inf, np.inf), np.median(sample.values)
    lowest_are_cases = not kept[0].upwards if kept else bool(mixture.posterior(np.array([middle]))[0] > 0.5)
    if kept and dropped:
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
        lowest_are_cases=lowest_are_cases,
    )


def probabilities(classifier: Classifier, sample: Sample) -> Array:
    """Each subject's probability of being a case. It is over a half just where the rule calls a case.

    A censored value counts at its limit, unless a cut-off lies beyond that: then by all that it could be.
    """
    mixture = Mixture.from_params(FAMILIES[classifier.family], classifier.curve)
    (low, high), values = np.array(classifier.support, float), sample.values
    curve = mixture.posterior(np.where(np.isnan(values), np.nan, np.fmin(np.fmax(values, low), high)))
    passed = np.searchsorted([cutoff.value for cutoff in classifier.cutoffs], values)
    called = (passed % 2 == 1) != classifier.lowest_are_cases
    curve = np.where(called, np.maximum(curve, 0.5 + _HAIR), np.minimum(curve, 0.5 - _HAIR))
    if sample.sides is None:
        return curve
    undecided = ((sample.sides == LEFT) & (passed > 0)) | ((sample.sides == RIGHT) & (passed < len(classifier.cutoffs)))
    return np.where(undecided, mixture.posterior(values, sample.sides), curve)
