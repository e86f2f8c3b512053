"""Whether the groups differ in something else, such as age, that a marker merely tracks."""

from dataclasses import replace

import numpy as np
from numpy.linalg import matrix_rank

from mixreport.core import CASE, CONTROL, NORMAL, Array, Family, Sample
from mixreport.core.adequacy import FEWEST_VALUES
from mixreport.estimators.likelihood.labelled import fit_labelled
from mixreport.findings import Finding
from mixreport.read.observations.reader import Covariate, Observations
from mixreport.results.documents import Balance
from mixreport.scores.subjects import Subjects


def by_subject(observations: Observations, subjects: Subjects) -> list[Covariate]:
    def values(covariate: Covariate) -> Array:
        if covariate.levels is not None:
            return covariate.values[subjects.rows]
        covariate.column.checked_values(subjects.visits)
        return subjects.gather(covariate.values, np.zeros(len(covariate.values), np.int8))[0]

    return [replace(each, values=values(each)) for each in observations.covariates]


@np.errstate(invalid="ignore", divide="ignore")
def balance(covariate: Covariate, labels: Array, stratum: str) -> Balance:
    """The groups side by side. For levels, DI is the share that does not overlap (total variation)."""
    present = ~np.isnan(covariate.values) & (labels >= 0)
    values, groups = covariate.values[present], labels[present]
    if covariate.levels is None and len(values):
        mixture = fit_labelled(Sample(values, None, groups)[None], NORMAL).mixture[0]
        means, sds, di = mixture.locations, mixture.scales, float(mixture.disparity)
        shown = [Finding.of("mean_and_sd", mean=mean, sd=sd) for mean, sd in zip(means, sds, strict=True)]
        difference = (means[1] - means[0]) / np.sqrt((sds**2).mean())
    else:
        names = covariate.levels or []
        counts = np.array(
            [np.bincount(values[groups == group].astype(int), minlength=len(names)) for group in (CONTROL, CASE)]
        )
        shares = counts / counts.sum(axis=1, keepdims=True)
        shown = [Finding.of("level_shares", levels=names, shares=row) for row in shares]
        di = np.abs(shares[1] - shares[0]).sum() / 2 if names else np.nan
        difference = (shares[1, 1] - shares[0, 1]) / np.sqrt(shares.prod(axis=1).mean()) if len(names) == 2 else np.nan
    return Balance(
        covariate=covariate.column.name,
        stratum=stratum,
        control=shown[0],
        case=shown[1],
        missing=int((labels >= 0).sum() - present.sum()),
        standardised_difference=difference,
        di=di,
    )


def adjusted_di(sample: Sample, family: Family, covariate: Covariate) -> float:
    """The marker's DI once its dependence on the covariate within the groups is taken out."""
    present = ~np.isnan(covariate.values)
    known, values = sample[present], covariate.values[present]
    if len(known) < FEWEST_VALUES:
        return np.nan
    assert known.labels is not None
    column = values[:, None]
    terms = column - values.mean() if covariate.levels is None else 1.0 * (column == np.unique(values)[1:])
    positions, groups = (family.to_axis(known.values), np.column_stack([known.labels == CONTROL, known.labels == CASE]))
    # A covariate that all but equals the grouping takes the whole difference, not an arbitrary part of it.
    collinear = terms.size and matrix_rank(np.column_stack([groups, terms])) < 2 + matrix_rank(terms)
    base = np.ones((len(known), 1)) if collinear else groups
    slopes = np.linalg.lstsq(np.column_stack([base, terms]), positions)[0][base.shape[1] :]
    residual = positions - terms @ slopes
    if np.ptp(residual) < 1e-9 * np.ptp(positions):
        return 0.0
    adjusted = Sample(family.from_axis(residual), known.sides, known.labels)
    return float(fit_labelled(adjusted[None], family).mixture.disparity[0])
