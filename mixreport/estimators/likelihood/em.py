"""The maximum-likelihood fit: EM's fixed point, reached by the Newton driver."""

import numpy as np

from mixreport.core import CASE, CONTROL, Array, Family, Fits, Sample
from mixreport.estimators.likelihood.labelled import group_moments
from mixreport.estimators.likelihood.objective import Likelihood, likelihood_for
from mixreport.estimators.search.blind import search_from
from mixreport.estimators.search.newton import LIKELIHOOD_GUARD, NO_GUARD, Optima, Plan, invert, search
from mixreport.estimators.search.prepared import Prepared, prepare, restore, to_theta
from mixreport.estimators.weibull.hrd import hrd_starts


def _try_all_unlike(optima: Optima, target: Likelihood, prepared: Prepared, positions: Array, labels: Array) -> None:
    """With one group known, the rest may all be of the other, which the usual search takes for a lost component."""
    other = np.where((labels == CASE).any(axis=1), CONTROL, CASE)
    vector, sizes = group_moments(positions, np.where(labels < 0, other[:, None], labels))
    vector[:, 0] = np.where(other == CASE, 0.99, 0.01)
    found = search(target, prepared, to_theta(prepared, vector[:, None]), Plan(NO_GUARD))
    kept = (found.status == 0) & (sizes.min(axis=1) >= 3) & ((found.theta[:, 0] > 0) == (other == CASE))
    better = np.flatnonzero(kept & ((optima.status != 0) | (found.value > optima.value)))
    optima.update(better, Optima(*(part[better] for part in found)))


def fit_em(
    sample: Sample, family: Family, errors: bool = False, start: Array | None = None, pool_labels: bool = False
) -> Fits:
    prepared = prepare(sample, family)
    target = likelihood_for(sample, family, own_share=not pool_labels)
    # Three known members keep a component from collapsing, so a small narrow one is then real.
    anchored = sample.labels is not None and all(
        (sample.labels == group).sum(1).min() >= 3 for group in (CONTROL, CASE)
    )
    guard = NO_GUARD if anchored else LIKELIHOOD_GUARD
    plan = Plan(guard, both_namings=sample.labels is not None and start is None)
    extra = hrd_starts(prepared) if family.lifetime and start is None else None
    optima = search_from(start, target, prepared, plan, family.standard, extra)
    if sample.labels is not None and not (anchored or pool_labels) and start is None:
        _try_all_unlike(optima, target, prepared, family.to_axis(sample.values), sample.labels)
    covariance = invert(optima.curvature) if errors else None
    return restore(prepared, family, optima.theta, optima.value, optima.status, covariance)
