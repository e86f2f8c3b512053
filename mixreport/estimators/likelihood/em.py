"""The maximum-likelihood fit: EM's fixed point, reached by the Newton driver."""

import numpy as np

from mixreport.core import CASE, CONTROL, Array, Family, Fits, Sample
from mixreport.estimators.likelihood.objective import likelihood_for
from mixreport.estimators.search.blind import search_from
from mixreport.estimators.search.newton import LIKELIHOOD_GUARD, NO_GUARD, Optima, invert, search
from mixreport.estimators.search.prepared import Prepared, exchanged, prepare, restore
from mixreport.estimators.weibull.hrd import hrd_starts


def fit_em(
    sample: Sample, family: Family, errors: bool = False, start: Array | None = None, pool_labels: bool = False
) -> Fits:
    prepared = prepare(sample, family)
    target = likelihood_for(sample, family, own_share=not pool_labels)
    # Three known members keep a component from collapsing, so a small narrow one is then real.
    anchored = sample.labels is not None and all(
        (sample.labels == group).sum(1).min() >= 3 for group in (CONTROL, CASE)
    )

    def climb(data: Prepared, starts: Array) -> Optima:
        if sample.labels is not None and start is None:
            starts = np.concatenate([starts, exchanged(starts)], axis=1)
        return search(target, data, starts, NO_GUARD if anchored else LIKELIHOOD_GUARD)

    extra = hrd_starts(prepared) if family.lifetime and start is None else None
    optima = search_from(start, climb, prepared, family.standard, extra)
    covariance = invert(optima.curvature) if errors else None
    return restore(prepared, family, optima.theta, optima.value, optima.status, covariance)
