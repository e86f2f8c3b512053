"""Complete-data estimates: each group fitted with every label known."""

import numpy as np

from mixreport.core import CASE, CONTROL, Array, Family, Fits, Mixture, Sample, Status
from mixreport.estimators.likelihood.objective import likelihood_for
from mixreport.estimators.search.newton import NO_GUARD, Plan, invert, search
from mixreport.estimators.search.prepared import prepare, restore, to_theta


@np.errstate(invalid="ignore", divide="ignore", over="ignore")
def group_moments(positions: Array, labels: Array) -> tuple[Array, Array]:
    """Each row's mixture vector of case share, sample means and sample SDs, and its two group sizes."""
    present = ~np.isnan(positions)
    # A power of two scales without rounding, and keeps huge or tiny values' squares in range.
    unit = np.exp2(np.frexp(np.fmax.reduce(np.abs(positions), axis=1, keepdims=True, initial=0))[1] - 1.0)
    scaled = positions / unit
    vector, sizes = np.empty((len(positions), 5)), np.empty((len(positions), 2))
    for group in (CONTROL, CASE):
        member = (labels == group) & present
        size = sizes[:, group] = member.sum(axis=1)
        # Measuring from a member makes a constant group's SD exactly zero.
        origin = np.take_along_axis(scaled, member.argmax(axis=1)[:, None], 1)
        gaps = np.where(member, scaled - origin, 0)
        shift = gaps.sum(axis=1) / size
        gaps = (gaps - shift[:, None]) * member
        vector[:, 1 + group] = origin[:, 0] + shift
        vector[:, 3 + group] = np.sqrt(np.einsum("ij,ij->i", gaps, gaps) / (size - 1))
    vector[:, 1:] *= unit
    vector[:, 0] = sizes[:, 1] / sizes.sum(axis=1)
    return vector, sizes


@np.errstate(invalid="ignore", divide="ignore", over="ignore")
def fit_labelled(sample: Sample, family: Family, errors: bool = False) -> Fits:
    """Sample means and SDs where they apply; maximum likelihood for censored values and for Weibull.

    Every label must be known. The log-likelihood is that of the values given their labels.
    """
    assert sample.labels is not None
    positions = family.to_axis(sample.values)
    vector, sizes = group_moments(positions, sample.labels)
    if not family.normal_on_axis or sample.sides is not None:
        return _by_likelihood(sample, family, vector, sizes, errors)
    scales = vector[:, 3:]
    status = np.where((scales > 0).all(axis=1), 0, Status.constant).astype(np.int8)
    status[(sizes < 2).any(axis=1)] = Status.too_few
    vector[status != 0] = np.nan
    loglik = -(sizes * np.log(scales * np.sqrt(2 * np.pi)) + (sizes - 1) / 2).sum(axis=1)
    if family.logged:
        loglik -= np.nansum(positions, axis=1)
    variances = np.column_stack([(1 / sizes).sum(axis=1), scales**2 / sizes, 0.5 / (sizes - 1)])
    covariance = variances[:, :, None] * np.eye(5) if errors else None
    return Fits(Mixture(family, vector), loglik, status, covariance)


def _by_likelihood(sample: Sample, family: Family, vector: Array, sizes: Array, errors: bool) -> Fits:
    prepared = prepare(sample, family, fewest=4, distinct=3)
    # The wider group's scale is a safe start for both: a censored pile can make the other's zero.
    vector[:, 3:] = np.fmax.reduce(vector[:, 3:], axis=1, keepdims=True)
    optima = search(likelihood_for(sample, family), prepared, to_theta(prepared, vector[:, None]), Plan(NO_GUARD))
    covariance = invert(optima.curvature) if errors else None
    of_labels = (sizes * np.log(sizes / sizes.sum(axis=1, keepdims=True))).sum(axis=1)
    return restore(prepared, family, optima.theta, optima.value - of_labels, optima.status, covariance)


def fit_one_group(sample: Sample, family: Family) -> Fits:
    """One distribution for all values, as a mixture of two equal components."""
    # Two labelled copies of the data are two one-group fits.
    values = np.tile(sample.values, 2)
    labels = np.broadcast_to(np.repeat(np.array([CONTROL, CASE], np.int8), sample.values.shape[1]), values.shape)
    twice = fit_labelled(Sample(values, None if sample.sides is None else np.tile(sample.sides, 2), labels), family)
    return Fits(twice.mixture, twice.loglik / 2, twice.status)
