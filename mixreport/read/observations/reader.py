"""Tables as `Observations`: every row, with its subject, time, label, values and covariates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from mixreport import limits
from mixreport.core import Array
from mixreport.errors import InputError, listing, suggest
from mixreport.findings import Finding
from mixreport.read.observations import derived, markers, selection, units
from mixreport.read.observations.cohort import Cohort, select_cohort
from mixreport.read.observations.columns import Column, Source, Unreadable
from mixreport.read.observations.dataset import Dataset
from mixreport.read.observations.forms import fill_from_other_rows
from mixreport.read.observations.roles import numbers_people
from mixreport.read.observations.spread import spread
from mixreport.read.tables.inputs import Inputs
from mixreport.read.tables.names import names_subjects
from mixreport.read.tables.numbers import Kind, mostly_numbers, sides_of
from mixreport.read.tables.table import distinct, fold
from mixreport.spec import ApplySpec, Reading, Spec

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
    adjusters: dict[str, Covariate]
    unused: dict[str, Finding]
    notes: list[Finding]
    notices: list[str]

    @cached_property
    def sides(self) -> Array:
        return sides_of(self.kinds)

    @cached_property
    def as_measured(self) -> set[str]:
        columns = {column.name for name in self.dataset.data.spec.as_measured for column in self.dataset.named(name)}
        return {name for name, column in self.markers.items() if column.name in columns}

    @cached_property
    def strata_by_unit(self) -> bool:
        """Whether the strata keep units apart, so that they must not be pooled."""
        roles = (self.cohort.roles.get(column.name) for column in units.unit_columns(self.dataset.data))
        return Finding("defines_strata") in roles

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


def _covariate(column: Column, cohort: Cohort, rows: Array, factor: bool) -> Covariate:
    """Levels that few subjects hold are pooled, as their names are stored."""
    levels, values = column.levels, column.source.measurements(column.values)
    pairs = zip(levels.codes, levels.names, strict=True)
    coded = factor or len(levels.names) <= 2 or all(code not in (None, name) for code, name in pairs)
    numeric, rare = not coded and mostly_numbers(column.kinds[rows]), levels.rare(cohort.subjects)
    held = levels.index[cohort.firsts]
    singular = not numeric and 2 * rare[held[held >= 0]].sum() > (held >= 0).sum()
    if (
        singular
        or numbers_people(values[cohort.firsts])
        or (names_subjects(column.name) and len(levels.names) > MOST_LEVELS)
    ):
        raise InputError(f"The covariate {column.name!r} is an ID or free text: it tells subjects apart. Leave it out.")
    if numeric:
        return Covariate(column, values, None)
    if (count := int((~rare).sum())) > MOST_LEVELS:
        raise InputError(f"The covariate {column.name!r} has {count:,} levels; the limit is {MOST_LEVELS}.")
    places = np.append(np.where(rare, count, np.cumsum(~rare) - 1), np.nan)
    return Covariate(column, places[levels.index], [*compress(levels.names, ~rare), *["other"] * bool(rare.any())])


def _check_visits(cohort: Cohort) -> None:
    if (most := np.bincount(cohort.subjects[cohort.pooled.rows]).max(initial=0)) > limits.VISITS:
        raise InputError(
            f"A subject has {most:,} visits, over the limit of {limits.VISITS:,} for --trajectory. Check --id, or "
            "average the values by day or week first."
        )


def _check_report(dataset: Dataset, columns: list[Column], strata: int, spec: Spec) -> None:
    if len(spec.combine) > limits.COMBINED:
        raise InputError(f"--combine takes at most {limits.COMBINED} sets.")
    scores = (len(columns) + len(spec.ratio)) * (1 + bool(spec.adjust) + spec.trajectory)
    if (count := scores * strata) > limits.ASSESSMENTS:
        raise InputError(
            f"{scores:,} markers in {strata} strata make {count:,} assessments, over the limit of "
            f"{limits.ASSESSMENTS} in a report. Name some with --markers, or rank them all with `mixreport screen`."
        )
    for column in columns:
        dataset.column(column.name)  # raises if several columns share the name


class Needed(NamedTuple):
    """What a pilot's scores are made from: markers, and covariates with whether each has levels."""

    markers: list[str]
    covariates: dict[str, bool]


def _offered(dataset: Dataset, spec: ApplySpec, needed: Iterable[str], required: bool) -> dict[str, Column]:
    """The columns that a pilot needs and the data have, by the pilot's names."""
    renamed = {fold(name): dataset.column(column).name for name, column in spec.columns.items()}
    columns = {name: renamed.get(fold(name), name) for name in needed}
    found = {name: dataset.column(column) for name, column in columns.items() if dataset.has(column)}
    if (absent := [name for name in columns if name not in found]) and required and not found:
        raise InputError(
            f"{dataset.data.table.name} has no column {listing(absent)}, which the pilot needs. "
            f"{suggest(absent[0], dataset.data.table.columns)} If it has another name, add --column '{absent[0]}=COL'."
        )
    return found


def _covariates(
    dataset: Dataset, cohort: Cohort, spec: Reading, needed: Needed | None
) -> tuple[list[Covariate], dict[str, Covariate]]:
    """Those to compare between the groups, and those to adjust for."""
    if isinstance(spec, ApplySpec) and needed:
        columns = {
            name: dataset.of_subject(each.name)
            for name, each in _offered(dataset, spec, needed.covariates, False).items()
        }
        return [], {
            name: Covariate(each, np.where(each.levels.index < 0, np.nan, each.levels.index), each.levels.names)
            if needed.covariates[name]
            else Covariate(each, each.source.measurements(each.values), None)
            for name, each in columns.items()
        }
    if not isinstance(spec, Spec):
        return [], {}
    if len(spec.adjust) > limits.ADJUSTERS:
        raise InputError(f"--adjust takes at most {limits.ADJUSTERS} columns.")
    factors = set(map(fold, spec.factor))
    compared, adjusting = (
        [_covariate(dataset.of_subject(name), cohort, cohort.pooled.rows, fold(name) in factors) for name in names]
        for names in (spec.covariates, spec.adjust)
    )
    if cohort.groups and any(each.column.name == cohort.groups.column for each in adjusting):
        raise InputError(f"--adjust {cohort.groups.column!r} is the group itself. Leave it out.")
    return compared, {each.column.name: each for each in adjusting}


def read_observations(inputs: Inputs, spec: Reading, needed: Needed | None = None) -> Observations:
    """A pilot's `needed` markers take the place of the spec's."""
    conditions, met = [part for text in spec.where for part in selection.comparisons(text)], list[str]()
    if spec.analyte:
        wide, met, conditions = spread(Dataset(Source(inputs.data, spec)), spec, inputs.key, conditions)
        inputs = replace(inputs, data=wide, key=inputs.key or wide.columns[0])
    dataset, notes, notices = Dataset(Source(inputs.data, spec)), list(inputs.data.notes), list[str]()
    if inputs.sheet is not None and inputs.key is not None:
        ids = dataset.column(inputs.key).ids
        dataset, unmatched, notices = dataset.with_sheet(Source(inputs.sheet, spec), ids, inputs.key)
        notes += inputs.sheet.notes + unmatched
    dataset = replace(dataset, subjects=dataset.column(spec.id).subjects if spec.id else None)
    for name in filter(None, (entry.rpartition("=")[0] for entry in spec.missing)):
        if fold(name) != fold(inputs.data.spread or ""):
            dataset.column(name)  # raises if a missing code is for no column
    cohort = select_cohort(dataset, spec, conditions)
    cohort = replace(cohort, shown=cohort.shown | {"where": met + cohort.shown["where"]})
    typed, adjusters = _covariates(dataset, cohort, spec, needed)
    roles = cohort.roles | {each.column.name: Finding("covariate") for each in (*typed, *adjusters.values())}
    roles |= {inputs.key: Finding("id_column")} if inputs.key else {}
    if isinstance(spec, ApplySpec) and needed:
        named, unused = _offered(dataset, spec, needed.markers, True), dict[str, Finding]()
        columns = list(named.values())
    else:
        columns, unused = markers.choose_markers(dataset, spec, roles, cohort.firsts)
        more = {each.name: each for each in derived.columns_named(dataset, spec)} if isinstance(spec, Spec) else {}
        if cohort.groups and cohort.groups.column in more:
            raise InputError(f"{cohort.groups.column!r} is the group itself, and cannot be part of a score.")
        columns += [each for name, each in more.items() if all(name != column.name for column in columns)]
        unused = {name: why for name, why in unused.items() if name not in more}
        named = dict(zip(distinct(column.name for column in columns), columns, strict=True))
    if isinstance(spec, Spec):
        _check_report(dataset, columns, len(cohort.strata), spec)
    if isinstance(spec, Spec) and spec.trajectory:
        _check_visits(cohort)
    if cohort.groups is None and not spec.markers and not needed:
        markers.refuse_group_columns(dataset, columns)
    units.check_units(dataset.data, cohort, columns)
    values, kinds = markers.read_values(dataset, columns, spec)
    notes += markers.value_label_notes(dataset.data, columns) + cohort.notes
    if counters := [name for name, why in unused.items() if why.code == "counter"]:
        notes.append(Finding.of("counters", names=counters))
    if spec.id and spec.visit != "mean":
        notes += fill_from_other_rows(cohort, named, values, kinds, spec.visit or "first")
    return Observations(inputs, dataset, cohort, named, values, kinds, typed, adjusters, unused, notes, notices)
