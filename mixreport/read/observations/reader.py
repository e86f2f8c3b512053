"""Tables as `Observations`: every row, with its subject, time, label, values and covariates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixreport import limits
from mixreport.core import Array
from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.observations import markers
from mixreport.read.observations.cohort import Cohort, select_cohort
from mixreport.read.observations.columns import Column, Dataset, Source, Unreadable
from mixreport.read.tables.inputs import Inputs
from mixreport.read.tables.numbers import Kind, mostly_numbers, sides_of
from mixreport.read.tables.table import fold
from mixreport.spec import Reading, Spec

MOST_LEVELS = 30


@dataclass(frozen=True, eq=False)
class Covariate:
    """A number per row (NaN: missing), which is a position in `levels` if there are any."""

    column: Column
    values: Array
    levels: list[str] | None


@dataclass(frozen=True, eq=False)
class Observations:
    """`values` and `kinds` have a row for each of `markers`, and a column per row of the data.

    `notes` go into the report. `notices` may hold IDs, so only the terminal gets them.
    """

    inputs: Inputs
    dataset: Dataset
    cohort: Cohort
    markers: dict[str, Column]
    values: Array
    kinds: Array
    covariates: list[Covariate]
    unused: dict[str, Finding]
    notes: list[Finding]
    notices: list[str]

    @cached_property
    def sides(self) -> Array:
        return sides_of(self.kinds)

    @cached_property
    def place_of(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.markers)}

    def unreadable(self, rows: Array) -> dict[str, Unreadable]:
        """The markers with a cell in these rows that is no number. If that is all of them, nothing can be done."""
        spoilt = zip(
            self.markers.items(), self.kinds, self.kinds[:, rows].max(axis=1, initial=0) > Kind.above, strict=True
        )
        found = {
            name: cell for (name, column), kinds, bad in spoilt if bad and (cell := column.unreadable(rows, kinds))
        }
        if len(found) == len(self.markers):
            raise InputError(next(iter(found.values())).message)
        return found


def _covariate(column: Column, rows: Array) -> Covariate:
    levels = column.levels
    pairs = zip(levels.codes, levels.names, strict=True)
    coded = len(levels.names) <= 2 or all(code not in (None, name) for code, name in pairs)
    if not coded and mostly_numbers(column.kinds[rows]):
        return Covariate(column, column.source.measurements(column.values), None)
    if len(levels.names) > MOST_LEVELS:
        raise InputError(f"The covariate {column.name!r} has {len(levels.names):,} levels; the limit is {MOST_LEVELS}.")
    return Covariate(column, np.where(levels.index < 0, np.nan, levels.index), levels.names)


def _check_report(dataset: Dataset, columns: list[Column], strata: int) -> None:
    if (count := len(columns) * strata) > limits.ASSESSMENTS:
        raise InputError(
            f"{len(columns):,} markers in {strata} strata make {count:,} assessments, over the limit of "
            f"{limits.ASSESSMENTS} in a report. Name some with --markers, or rank them all with `mixreport screen`."
        )
    for column in columns:
        dataset.column(column.name)  # raises if several columns share the name


def read_observations(inputs: Inputs, spec: Reading) -> Observations:
    dataset, notes, notices = Dataset(Source(inputs.data, spec)), list(inputs.data.notes), list[str]()
    if inputs.sheet is not None and inputs.key is not None:
        ids = dataset.column(inputs.key).ids
        dataset, unmatched, notices = dataset.with_sheet(Source(inputs.sheet, spec), ids, inputs.key)
        notes += inputs.sheet.notes + unmatched
    for name in filter(None, (entry.rpartition("=")[0] for entry in spec.missing)):
        dataset.column(name)  # raises if a missing code is for no column
    by, covariates = (spec.by, spec.covariates) if isinstance(spec, Spec) else ((), ())
    cohort = select_cohort(dataset, spec, by, keep_other_levels=not isinstance(spec, Spec))
    rows = np.concatenate([stratum.rows for stratum in cohort.strata])
    typed = [_covariate(dataset.column(name), rows) for name in covariates]
    roles = cohort.roles | {each.column.name: Finding("covariate") for each in typed}
    roles |= {inputs.key: Finding("id_column")} if inputs.key else {}
    columns, unused = markers.choose_markers(dataset, spec, roles)
    if isinstance(spec, Spec):
        _check_report(dataset, columns, len(cohort.strata))
    if cohort.groups is None and {"case", "control"} <= {fold(column.name).removesuffix("s") for column in columns}:
        notices.append(
            "Cases and controls seem to stand side by side. Stack them in one column, with a column for --group."
        )
    named = dict(zip(markers.distinct_names(columns), columns, strict=True))
    values, kinds = markers.read_values(dataset, columns, spec)
    notes += markers.value_label_notes(dataset.data, columns) + cohort.notes
    return Observations(inputs, dataset, cohort, named, values, kinds, typed, unused, notes, notices)
