"""How large a pilot and a cohort must be to count cases within a margin."""

import numpy as np

from mixreport.core import Mixture
from mixreport.inference import share
from mixreport.inference.ratio_curve import learn
from mixreport.results.documents import Precision, Sizes
from mixreport.results.pilot import Moments
from mixreport.results.records import Counts

_GROUPS = (25, 50, 75, 100, 150, 200, 300, 500, 750, 1000, 1500, 2000, 3000, 5000, 10_000)
_COHORTS = [
    round(step * 10**power) for power in range(1, 6) for step in (1, 1.2, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8, 9)
]
_ENDLESS = 1e12


def moments_from(groups: Mixture) -> list[Moments]:
    """Those of a very large pilot from these two curves."""
    standard = groups.family.standard.quantile((np.arange(20_000) + 0.5) / 20_000)
    learned = learn(*groups.family.from_axis(groups.locations[:, None] + groups.scales[:, None] * standard))
    return share.moments_of(learned) if learned else []


def precision_of(moments: list[Moments], present: Counts | None, cases: float, margin: float) -> Precision:
    def sizes(counts: Counts) -> Sizes:
        cohort = next((size for size in _COHORTS if share.margin(moments, counts, cases, size) <= margin), None)
        least = share.margin(moments, counts, cases, _ENDLESS)
        return Sizes(controls=counts.control, cases=counts.case, cohort=cohort, least_margin=least)

    options = [sizes(Counts(control=size, case=size, unlabelled=0)) for size in _GROUPS]
    reached = [each for each in options if each.cohort]
    best = min(reached, key=lambda each: each.controls + each.cases + (each.cohort or 0), default=None)
    return Precision(
        margin=margin, share=cases, best=best, present=sizes(present) if present else None, options=options
    )
