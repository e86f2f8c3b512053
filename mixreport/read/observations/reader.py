"""Tables as `Observations`: every row, with its subject, time, label, values and covariates."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, product

import numpy as np
import pandas as pd

from mixreport import limits
from mixreport.core import Array
from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.observations import markers, selection, units
from mixreport.read.observations.cohort import Cohort, select_cohort
from mixreport.read.observations.columns import Column, Dataset, Source, Unreadable
from mixreport.read.observations.roles import numbers_people
from mixreport.read.observations.spread import spread
from mixreport.read.tables.inputs import Inputs
from mixreport.read.tables.names import names_subjects
from mixreport.read.tables.numbers import Kind, mostly_numbers, sides_of
from mixreport.read.tables.table import distinct, fold
from mixreport.spec import Reading, Spec

MOST_LEVELS = 30
_ALWAYS = 0.9  # allows for subjects who lack the other form
_CONTROLS = re.compile(r"(?i)controls?|ctrl|healthy|normal|wild.?type|sham|vehicle|placebo|untreated")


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
    def as_measured(self) -> set[str]:
        return {column.name for name in self.dataset.data.spec.as_measured for column in self.dataset.named(name)}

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


def _covariate(column: Column, cohort: Cohort, rows: Array) -> Covariate:
    """Levels that few subjects hold are pooled, as their names are stored."""
    levels, values = column.levels, column.source.measurements(column.values)
    pairs = zip(levels.codes, levels.names, strict=True)
    coded = len(levels.names) <= 2 or all(code not in (None, name) for code, name in pairs)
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


def _check_report(dataset: Dataset, columns: list[Column], strata: int) -> None:
    if (count := len(columns) * strata) > limits.ASSESSMENTS:
        raise InputError(
            f"{len(columns):,} markers in {strata} strata make {count:,} assessments, over the limit of "
            f"{limits.ASSESSMENTS} in a report. Name some with --markers, or rank them all with `mixreport screen`."
        )
    for column in columns:
        dataset.column(column.name)  # raises if several columns share the name


def _refuse_group_columns(dataset: Dataset, columns: list[Column]) -> None:
    """A few columns of numbers, one named like controls or each ending where it will, are groups and not markers."""
    table = dataset.data.table
    if not 2 <= len(columns) <= 8 or len(table.columns) > len(columns) + 1 or table.of_features:
        return
    names, filled = [each.name for each in columns], table.filled()[:, [each.position for each in columns]]
    counts, controls = filled.sum(axis=0), list(filter(_CONTROLS.fullmatch, names))
    ragged = np.ptp(counts) > 1 and (filled[:-1] >= filled[1:]).all() and len(table.columns) == len(columns)
    if ragged or controls:
        control = (controls or names)[0]
        case = next(name for name in names if name != control)
        raise InputError(
            f"{table.name} seems to have a column per group, side by side. Name them, as in --case {case!r} --control "
            f"{control!r}. If the columns are markers, name them with --markers."
        )


def _refuse_mixed_units(dataset: Dataset, cohort: Cohort, columns: list[Column], spec: Reading) -> None:
    for unit in units.unit_columns(dataset.data):
        for column, stratum in product(columns, cohort.strata):
            rows = stratum.rows[~np.isnan(column.values[stratum.rows])]
            if column.joined is None and column.name not in spec.as_measured and units.belongs_to(unit, column, rows):
                units.refuse_mixed_units(unit, rows, np.zeros(len(rows)), np.full(len(rows), column.name))


def _from_other_rows(observations: Observations, visit: str) -> list[Finding]:
    """Where a marker has a form of its own, as in REDCap, the row that stands for a subject never holds it.

    It is then taken from the nearest row that does, though not from another time.
    """
    cohort, values, kinds, moved = observations.cohort, observations.values, observations.kinds, set()
    for stratum in cohort.strata:
        ordered, standing = cohort.standing_rows(stratum, visit)
        if len(ordered) == len(standing):
            continue
        spare = ordered if cohort.times is None else ordered[np.isnan(cohort.times.values[ordered])]
        for place in np.flatnonzero((kinds[:, standing] == Kind.missing).mean(axis=1) >= _ALWAYS):
            held = spare[kinds[place, spare] != Kind.missing]
            held = held[~pd.Index(cohort.subjects[held]).duplicated()]
            owner = pd.Index(cohort.subjects[standing]).get_indexer(cohort.subjects[held])
            if 2 * (owner >= 0).sum() > len(standing):
                (name, column), targets = list(observations.markers.items())[place], standing[owner[owner >= 0]]
                if unreadable := column.unreadable(held, kinds[place]):
                    raise InputError(unreadable.message)
                empty = kinds[place, targets] == Kind.missing
                targets, held = targets[empty], held[owner >= 0][empty]
                values[place, targets], kinds[place, targets] = values[place, held], kinds[place, held]
                moved.add(name)
    return [Finding.of("from_other_rows", markers=sorted(moved)[:20], visit=visit)] if moved else []


def read_observations(inputs: Inputs, spec: Reading) -> Observations:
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
    rows = np.concatenate([stratum.rows for stratum in cohort.strata])
    covariates = spec.covariates if isinstance(spec, Spec) else ()
    typed = [_covariate(dataset.of_subject(name), cohort, rows) for name in covariates]
    roles = cohort.roles | {each.column.name: Finding("covariate") for each in typed}
    roles |= {inputs.key: Finding("id_column")} if inputs.key else {}
    columns, unused = markers.choose_markers(dataset, spec, roles, cohort.firsts)
    if isinstance(spec, Spec):
        _check_report(dataset, columns, len(cohort.strata))
    if cohort.groups is None and not spec.markers:
        _refuse_group_columns(dataset, columns)
    _refuse_mixed_units(dataset, cohort, columns, spec)
    named = dict(zip(distinct(column.name for column in columns), columns, strict=True))
    values, kinds = markers.read_values(dataset, columns, spec)
    notes += markers.value_label_notes(dataset.data, columns) + cohort.notes
    if counters := [name for name, why in unused.items() if why.code == "counter"]:
        notes.append(Finding.of("counters", names=counters))
    observations = Observations(inputs, dataset, cohort, named, values, kinds, typed, unused, notes, notices)
    if spec.id and spec.visit != "mean":
        notes += _from_other_rows(observations, spec.visit or "first")
    return observations
