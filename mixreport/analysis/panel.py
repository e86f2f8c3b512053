"""One marker in one stratum, from its subjects to its verdict."""

import re
from dataclasses import dataclass

import numpy as np

from mixreport.analysis import covariates, shape
from mixreport.analysis.bootstrap import in_fixed_order
from mixreport.analysis.estimates import as_estimate
from mixreport.analysis.labelled_panel import assess_labelled
from mixreport.analysis.scale import blind_fits
from mixreport.analysis.unlabelled_panel import assess_unlabelled
from mixreport.core.arrays import Array
from mixreport.core.families import FAMILIES
from mixreport.core.findings import FAILURES, FEWEST_DISTINCT, FEWEST_VALUES, WIDEST_RANGE, Status
from mixreport.core.fit import Fit
from mixreport.core.sample import CASE, CONTROL, UNKNOWN, Sample, require_positive
from mixreport.errors import InputError
from mixreport.estimators.methods import fit_one
from mixreport.read.cohort import Stratum
from mixreport.read.study import Marker, Study
from mixreport.results import Counts, Panel, RCheck
from mixreport.spec import Spec

FEWEST_PER_GROUP = 5


@dataclass(frozen=True, eq=False)
class Assessed:
    """A finished panel, with the blind EM fit behind it (None where the marker could not be assessed)."""

    panel: Panel
    em: Fit | None


def count_labels(labels: Array) -> Counts:
    return Counts(
        control=int((labels == CONTROL).sum()),
        case=int((labels == CASE).sum()),
        unlabelled=int((labels == UNKNOWN).sum()),
    )


def _unreadable(marker: Marker) -> str | None:
    """Where the bad cell is, but not its text, which could be about a person."""
    if marker.problem is None:
        return None
    place = re.match(r".*?, row \d+(?=: )", marker.problem, re.DOTALL)
    return (
        f"A cell cannot be read as a number{f' ({place[0]})' if place else ''}. Name this marker with --markers to "
        "see the cure."
    )


def _obstacle(sample: Sample, counts: Counts, labelled: bool) -> str | None:
    if labelled and min(counts.control, counts.case) < FEWEST_PER_GROUP:
        blank = f" Values with a blank label: {counts.unlabelled:,}." if counts.unlabelled else ""
        return (
            f"Too few values (controls {counts.control}, cases {counts.case}); each group needs "
            f"{FEWEST_PER_GROUP}.{blank}"
        )
    if len(sample) < FEWEST_VALUES:
        return f"Too few values: {len(sample)}; a mixture needs {FEWEST_VALUES}."
    exact = sample.values if sample.sides is None else sample.values[sample.sides == 0]
    if (distinct := len(np.unique(exact))) < FEWEST_DISTINCT:
        what = (
            "All values are equal."
            if distinct == 1 and sample.sides is None
            else f"Only {distinct} distinct measured values."
        )
        return f"{what} A mixture needs a measurement with at least {FEWEST_DISTINCT}."
    if not 1 / WIDEST_RANGE < float(sample.values.max()) - float(sample.values.min()) < WIDEST_RANGE:
        return FAILURES[Status.not_finite]
    if labelled and any(np.ptp(group) == 0 for group in shape.by_group(sample)):
        return "All values in one group are equal, so it has no spread to estimate."
    return None


def assess(study: Study, marker: Marker, stratum: Stratum, others: list[covariates.Covariate], spec: Spec) -> Assessed:
    everyone, labelled = study.sample(marker, stratum), study.cohort.groups is not None
    assert everyone.labels is not None
    present = ~np.isnan(everyone.values)
    panel = Panel(
        marker=marker.name,
        label=marker.label,
        unit=marker.unit,
        stratum=stratum.name,
        counts=count_labels(everyone.labels[present]),
        missing=count_labels(everyone.labels[~present]),
        r_check=RCheck(detail="There is no fit to check."),
    )
    rows = np.flatnonzero(present & (everyone.labels != UNKNOWN) if labelled else present)
    rows = rows[in_fixed_order(everyone[rows])]
    sample = everyone[rows].tidied()
    panel.censored = 0 if sample.sides is None else int(np.count_nonzero(sample.sides))
    panel.reason = _unreadable(marker) or _obstacle(sample, panel.counts, labelled) or ""
    if not panel.reason and spec.fixed_family and FAMILIES[spec.fixed_family].logged:
        try:
            require_positive(sample.values, FAMILIES[spec.fixed_family].label, f"Column {marker.name!r}")
        except InputError as error:
            panel.reason, panel.rule = str(error), "not_positive"
    if panel.reason:
        return Assessed(panel, None)

    fits = blind_fits(sample)
    panel.cautions = shape.value_cautions(sample, marker.name) + shape.missing_caution(panel.counts, panel.missing)
    if labelled:
        em = assess_labelled(panel, sample, study.cohort.levels[stratum.subjects.rows[rows]], fits, spec)
    else:
        em = assess_unlabelled(panel, sample, fits, spec)
    if em is None:
        return Assessed(panel, None)
    panel.bic = {name: fit.bic for name, fit in fits.items()}
    panel.parameter_names = list(em.params)
    family = em.mixture.family
    if not any(note.code == "outliers" for note in panel.cautions):
        panel.cautions += shape.extreme_caution(sample, family)
    if spec.fixed_family is None:
        panel.cautions += shape.blocked_logs_caution(sample, marker.name)
    if labelled and panel.counts.unlabelled:
        partial = fit_one(everyone[present].tidied(), "em", family)
        panel.estimates.append(as_estimate(partial, "EM, some labels").model_copy(update={"method": "em_partial"}))
    for other in others:
        panel.di_adjusted[other.name] = adjusted = covariates.adjusted_di(sample, family, other, rows)
        panel.cautions += covariates.tracking_caution(other.name, panel.di.value or 0.0, adjusted)
    # Validating once more turns every NaN that was assigned into a blank.
    return Assessed(Panel.model_validate(panel.model_dump()), em)
