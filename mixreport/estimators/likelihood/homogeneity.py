"""The EM-test of one group against two (Chen & Li 2009)."""

import numpy as np

from mixreport.core import Array, Family, Sample
from mixreport.estimators.likelihood.labelled import fit_one_group
from mixreport.estimators.likelihood.objective import likelihood_for
from mixreport.estimators.likelihood.plain_em import em_steps
from mixreport.estimators.search.newton import NO_GUARD, Plan, measure, search
from mixreport.estimators.search.prepared import STATUS, Prepared, coarsen, prepare, to_theta
from mixreport.estimators.search.starts import window_starts, windows

VARIANCE_PENALTY = 0.25
_EM_STEPS = 2
# At each fixed weight, the smaller group starts at the top, at the bottom, in the middle and in both tails.
_STARTS = {
    share: windows((1 - share, 1), (0, share), ((1 - share) / 2, (1 + share) / 2), (share / 2, 1 - share / 2))
    for share in (0.1, 0.3, 0.5)
}


def homogeneity_test(sample: Sample, family: Family) -> tuple[Array, Array]:
    """Each row's statistic and its p-value from χ² with 2 degrees of freedom; NaN where there is no test.

    A small p-value says "not one such distribution". Skew alone produces one.
    """
    prepared = coarsen(prepare(sample, family))
    target = likelihood_for(sample, family, VARIANCE_PENALTY)
    null = np.zeros((len(sample), 5))
    closed_form = family.normal_on_axis and sample.sides is None
    if not closed_form:
        null = to_theta(prepared, fit_one_group(sample, family).mixture.vector[:, None])[:, 0]
    baseline, _ = measure(target, prepared, null)
    best = baseline.copy()
    for share, chosen in _STARTS.items():
        optima = search(
            target, prepared, window_starts(prepared, chosen, family.standard), Plan(NO_GUARD, fix_weight=True)
        )
        best = np.fmax(best, np.where(optima.status == 0, optima.value + np.log(2 * share), np.nan))
        # EM has closed-form steps for exact normal values only; going without them errs towards "one group".
        if closed_form:
            settled = Prepared(prepared.points, prepared.facts.copy())
            settled.facts[:, STATUS] = optima.status
            theta = np.ascontiguousarray(optima.theta)
            best = np.fmax(best, em_steps(target, settled, theta, _EM_STEPS, 0.0, 1.0)[:, 0])
    statistic = np.where(prepared.facts[:, STATUS] == 0, 2 * (best - baseline), np.nan)
    return statistic, np.exp(-statistic / 2)
