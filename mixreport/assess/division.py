"""Without known cases: the share of one group and the cut-off, with the doubt that the choice of scale adds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mixreport.core import NORMAL, Array, Fit, Mixture, Sample
from mixreport.core.adequacy import SMALLEST_SHARE
from mixreport.estimators.methods import fit_one
from mixreport.findings import Finding
from mixreport.results.assessment import Division
from mixreport.results.records import Interval
from mixreport.scores.mending import positive

Transform = Callable[[Array], Array]
# Powers that make a skewed marker's groups look normal, each with its inverse.
_SCALES: dict[str, tuple[Transform, Transform]] = {
    "none": (np.asarray, np.asarray),
    "root": (np.sqrt, lambda roots: np.maximum(roots, 0) ** 2),
    "log": (np.log, np.exp),
}


class OnScale(NamedTuple):
    """A fit to values that went `forth` to a scale."""

    em: Fit
    forth: Transform = np.asarray
    back: Transform = np.asarray

    def placed(self, sample: Sample) -> Sample:
        """Other values as the fit would have had them."""
        lowest = self.back(self.em.sample.values.min())
        bounded = self.em.mixture.family.logged or self.forth is not np.asarray
        return Sample(
            self.forth(np.where(sample.values <= 0, lowest, sample.values) if bounded else sample.values), sample.sides
        )


def border(mixtures: Mixture, upwards: bool) -> Array:
    """Where component 2 takes over, coming from component 1, on the family's axis."""
    low, high, inside = mixtures.decision_interval()
    return mixtures.family.to_axis(np.where(low < high, np.where(inside == upwards, low, high), np.nan))


@np.errstate(over="ignore", invalid="ignore")
def division_of(fitted: OnScale) -> Division:
    """Intervals from standard errors: resamples that find another optimum say nothing of this one."""
    em, upwards = fitted.em, not fitted.em.mixture.out_of_order()
    (share, _, least, most), (cutoff, error) = (
        em.summary["weight"],
        em.errors_of(lambda each: {"cutoff": border(each, upwards)})["cutoff"],
    )
    value, low, high = fitted.back(em.mixture.family.from_axis(cutoff + 1.96 * error * np.array([0, -1, 1]))).tolist()
    low = max(low, 0) if em.sample.values.min() >= 0 and value >= 0 else low
    return Division(share=Interval(value=share, low=least, high=most), cutoff=Interval(value=value, low=low, high=high))


def on_other_scales(sample: Sample, own: str, smallest: float = SMALLEST_SHARE) -> dict[str, OnScale]:
    """A scale on which the fit fails, or only splits off a few far values, has no say."""
    found, above_zero = {}, positive(sample)
    for name, (forth, back) in _SCALES.items():
        values = sample if name == "none" or (name == "root" and sample.values.min() >= 0) else above_zero
        if name != own and values is not None:
            em = fit_one(Sample(forth(values.values), values.sides, values.labels), "em", NORMAL)
            if min(em.weight, 1 - em.weight) >= smallest:
                found[name] = OnScale(em, forth, back)
    return found


def envelope(estimate: Interval, parts: list[Interval]) -> Interval:
    ends = [end for part in parts for end in (part.low, part.value, part.high) if end is not None]
    return Interval(value=estimate.value, low=min(ends), high=max(ends)) if estimate.value is not None else estimate


def spanning(own: Division, by_scale: dict[str, Division], upwards: bool) -> tuple[Division, list[Finding]]:
    """The scale's own estimates within the envelope of all scales' intervals, and a caution if the scales disagree."""
    shares, cutoffs = [each.share for each in by_scale.values()], [each.cutoff for each in by_scale.values()]
    division, found = Division(share=envelope(own.share, shares), cutoff=envelope(own.cutoff, cutoffs)), list[Finding]()
    for mine, parts in ((own.share, shares), (own.cutoff, cutoffs)):
        low, high = np.array([mine.low, mine.high], float)
        if any(part.value is not None and not low <= part.value <= high for part in parts) and not found:
            values = {"shares": [part.value for part in shares], "cutoffs": [part.value for part in cutoffs]}
            found.append(Finding.of("scale_matters", scales=list(by_scale), upwards=upwards, **values))
    return division, found
