"""Whether the groups differ in something else, such as age, that a marker merely tracks."""

from dataclasses import replace

import numpy as np
from numpy.linalg import matrix_rank

from mixreport.core import CASE, CONTROL, NORMAL, Array, Family, Sample
from mixreport.core.adequacy import FEWEST_FOR_SPREAD, FEWEST_VALUES
from mixreport.estimators.likelihood.labelled import fit_labelled
from mixreport.estimators.likelihood.regression import regress
from mixreport.findings import Finding
from mixreport.read.observations.reader import Covariate
from mixreport.results.documents import Balance
from mixreport.results.recipes import Adjuster
from mixreport.scores.basis import best_shape, design_of
from mixreport.thresholds import FEWEST_NAMED, MOST_CODED_LEVELS


@np.errstate(invalid="ignore", divide="ignore")
def balance(covariate: Covariate, labels: Array, stratum: str) -> Balance:
    """The groups side by side. For levels, DI is the share that does not overlap (total variation)."""
    present = ~np.isnan(covariate.values) & (labels >= 0)
    values, groups = covariate.values[present], labels[present]
    if covariate.levels is None and len(values):
        mixture = fit_labelled(Sample(values, None, groups)[None], NORMAL).mixture[0]
        if (
            min((groups == each).sum() for each in (CONTROL, CASE)) < FEWEST_NAMED
        ):  # a mean and SD would give the values
            mixture = mixture.rescaled(np.nan, np.nan)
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


def _terms(covariate: Covariate, values: Array, positions: Array, sides: Array | None, cases: Array) -> Array:
    """A curve in a number, or a term for each level. Whole numbers may be codes for levels, such as sites."""
    (distinct, index), options = np.unique(values, return_inverse=True), []
    may_be_codes = (
        not (distinct % 1).any() and FEWEST_FOR_SPREAD * len(distinct) <= len(values) and len(distinct) <= 100
    )
    if covariate.levels is not None or may_be_codes:
        options.append((Adjuster(name="", levels=list(map(str, distinct))), index.astype(float)))
    if covariate.levels is None and not (may_be_codes and len(distinct) <= MOST_CODED_LEVELS):
        options.append((Adjuster(name="", centre=values.mean()), values))
    designs = [
        design_of([each], coded[:, None], best_shape([each], coded[:, None], positions, sides, cases))
        for each, coded in options
    ]

    def bic(design: Array) -> float:
        return (
            design.shape[1] * np.log(len(values))
            - 2 * regress(np.column_stack([design, cases]), positions, None).loglik
        )

    return min(designs, key=bic)[:, 1:]


def adjusted_di(sample: Sample, family: Family, covariate: Covariate) -> tuple[float, float]:
    """The DI of the subjects who have this covariate: as it is, and without its part within the groups."""
    present = ~np.isnan(covariate.values)
    known, positions = sample[present], family.to_axis(sample.values[present])
    if len(known) < FEWEST_VALUES:
        return np.nan, np.nan
    groups = np.column_stack([known.labels == CONTROL, known.labels == CASE])
    terms = _terms(covariate, covariate.values[present], positions, known.sides, groups[:, 1:])
    # A covariate that all but equals the grouping takes the whole difference, not an arbitrary part of it.
    collinear = terms.size and matrix_rank(np.column_stack([groups, terms])) < 2 + matrix_rank(terms)
    base = np.ones((len(known), 1)) if collinear else groups
    left = (
        positions
        - terms @ regress(np.column_stack([base, terms]), positions, known.sides).coefficients[base.shape[1] :]
    )
    both = replace(known[None][[0, 0]], values=np.stack([known.values, family.from_axis(left)]))
    before, after = fit_labelled(both, family).mixture.disparity.tolist()
    return before, after if np.ptp(left) >= 1e-9 * np.ptp(positions) else 0.0
