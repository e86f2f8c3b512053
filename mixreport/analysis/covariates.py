"""Whether the groups differ in something else, such as age, that a marker merely tracks."""

from dataclasses import dataclass

import numpy as np

from mixreport.core.arrays import Array
from mixreport.core.families import NORMAL, Family
from mixreport.core.sample import CASE, CONTROL, Sample
from mixreport.errors import InputError
from mixreport.estimators.labelled import fit_labelled
from mixreport.read.cohort import Stratum
from mixreport.read.columns import Column
from mixreport.read.numbers import mostly_numbers
from mixreport.results import Balance, Note

MOST_LEVELS, TRACKS = 30, 0.10


@dataclass(frozen=True, eq=False)
class Covariate:
    """A number per subject (NaN: missing), which is a position in `levels` if there are any."""

    name: str
    values: Array
    levels: list[str] | None


def covariate_in(column: Column, stratum: Stratum) -> Covariate:
    rows = stratum.subjects.rows
    kinds = column.kinds[rows]
    coded = len(column.levels.names) <= 2 or all(
        code not in (None, name) for code, name in zip(column.levels.codes, column.levels.names, strict=True)
    )
    if not coded and mostly_numbers(kinds):
        values = column.source.measurements(column.checked_values(rows))
        return Covariate(column.name, stratum.subjects.gather(values, np.zeros(len(values), np.int8))[0], None)
    if len(column.levels.names) > MOST_LEVELS:
        raise InputError(
            f"The covariate {column.name!r} has {len(column.levels.names):,} levels; the limit is {MOST_LEVELS}."
        )
    index = column.levels.index[rows]
    return Covariate(column.name, np.where(index < 0, np.nan, index), column.levels.names)


@np.errstate(invalid="ignore", divide="ignore")
def balance(covariate: Covariate, labels: Array, stratum: str) -> Balance:
    """The groups side by side. For levels, DI is the share that does not overlap (total variation)."""
    present = ~np.isnan(covariate.values) & (labels >= 0)
    values, groups = covariate.values[present], labels[present]
    if covariate.levels is None and len(values):
        mixture = fit_labelled(Sample(values, None, groups)[None], NORMAL).mixture[0]
        means, sds, di = mixture.locations, mixture.scales, float(mixture.disparity)
        shown = [f"{mean:.4g} (SD {sd:.3g})" if np.isfinite(mean) else "–" for mean, sd in zip(means, sds, strict=True)]
        difference = (means[1] - means[0]) / np.sqrt((sds**2).mean())
    else:
        names = covariate.levels or []
        counts = np.array(
            [np.bincount(values[groups == group].astype(int), minlength=len(names)) for group in (CONTROL, CASE)]
        )
        shares = counts / counts.sum(axis=1, keepdims=True)
        shown = [
            ", ".join(f"{name}: {share:.0%}" for name, share in zip(names, row, strict=True) if share > 0) or "–"
            for row in shares
        ]
        di = np.abs(shares[1] - shares[0]).sum() / 2 if names else np.nan
        difference = (shares[1, 1] - shares[0, 1]) / np.sqrt(shares.prod(axis=1).mean()) if len(names) == 2 else np.nan
    return Balance(
        covariate=covariate.name,
        stratum=stratum,
        control=shown[0],
        case=shown[1],
        missing=int((labels >= 0).sum() - present.sum()),
        standardised_difference=difference,
        di=di,
    )


def adjusted_di(sample: Sample, family: Family, covariate: Covariate, rows: Array) -> float:
    """The marker's DI once its dependence on the covariate within the groups is taken out."""
    present = ~np.isnan(covariate.values[rows])
    known, values = sample[present], covariate.values[rows][present]
    if len(known) < 10:
        return np.nan
    assert known.labels is not None
    terms = (
        values[:, None] - values.mean()
        if covariate.levels is None
        else (values[:, None] == np.unique(values)[1:]).astype(float)
    )
    positions, groups = (family.to_axis(known.values), np.column_stack([known.labels == CONTROL, known.labels == CASE]))
    # A covariate that all but equals the grouping takes the whole difference, not an arbitrary part of it.
    collinear = (
        np.linalg.matrix_rank(np.column_stack([groups, terms])) < 2 + np.linalg.matrix_rank(terms)
        if terms.size
        else False
    )
    base = np.ones((len(known), 1)) if collinear else groups
    slopes = np.linalg.lstsq(np.column_stack([base, terms]), positions)[0][base.shape[1] :]
    residual = positions - terms @ slopes
    if np.ptp(residual) < 1e-9 * np.ptp(positions):
        return 0.0
    return float(
        fit_labelled(Sample(family.from_axis(residual), known.sides, known.labels)[None], family).mixture.disparity[0]
    )


def tracking_caution(name: str, di: float, adjusted: float) -> list[Note]:
    if not adjusted <= di - TRACKS:
        return []
    message = f"The marker partly tracks {name}: allowing for it, DI falls from {di:.2f} to {adjusted:.2f}."
    return [Note(code="tracks_covariate", message=message)]
