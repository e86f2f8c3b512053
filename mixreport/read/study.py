"""Reading everything that a spec names into a `Study`."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd

from mixreport import limits
from mixreport.core.arrays import Array
from mixreport.core.sample import LEFT, RIGHT, Sample
from mixreport.errors import InputError
from mixreport.read.cohort import Cohort, Stratum, select_cohort
from mixreport.read.columns import Column, Dataset, Source
from mixreport.read.formats import read_table
from mixreport.read.numbers import Kind, sides_of
from mixreport.read.roles import labelled_share, why_not_markers
from mixreport.read.table import fold, spell
from mixreport.results import InputFile
from mixreport.spec import Reading, Spec

Data: TypeAlias = Path | pd.DataFrame
NEGATIVE_CODES = (-9999, -999, -99, -9)
Setting = TypeVar("Setting")


@dataclass(frozen=True, eq=False)
class Marker:
    """A value and a side for each row of the data. `problem` says why it cannot be read, and quotes the cell."""

    column: Column
    label: str
    unit: str | None
    values: Array
    sides: Array
    problem: str | None = None

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def plain(self) -> bool:
        """Whether R's read.csv would find these values in the data file."""
        return self.column.plain and np.array_equal(self.values, self.column.values, equal_nan=True)


@dataclass(eq=False)
class Files:
    """The tables as read. `notes` go into the report; `notices` may hold IDs, so only the terminal gets them."""

    dataset: Dataset
    inputs: list[InputFile]
    notes: list[str]
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Study:
    files: Files
    cohort: Cohort
    markers: list[Marker]
    covariates: list[Column]
    unused: dict[str, str]

    def sample(self, marker: Marker, stratum: Stratum) -> Sample:
        """An entry per subject, NaN where the value is missing."""
        values, sides = stratum.subjects.gather(marker.values, marker.sides)
        return Sample(values, sides, self.cohort.labels[stratum.subjects.rows])


def fingerprint(data: Data, role: str) -> InputFile:
    if isinstance(data, pd.DataFrame):
        numeric = data.select_dtypes("number").to_numpy(dtype=float, na_value=np.nan)
        rest = data.select_dtypes(exclude="number").to_csv(index=False) + repr(list(data.columns))
        content = numeric.tobytes() + rest.encode(errors="replace")
    else:
        content = data.read_bytes()
    # Base R 4.2 can check only MD5.
    md5 = hashlib.md5(content, usedforsecurity=False).hexdigest()
    name = "data frame" if isinstance(data, pd.DataFrame) else data.name
    return InputFile(role=role, name=name, sha256=hashlib.sha256(content).hexdigest(), md5=md5)


def open_data(data: Data, spec: Reading, wanted: Iterable[str | None] = ()) -> Files:
    table = read_table(data, spec.sheet, filter(None, wanted))
    return Files(Dataset(Source(table, spec)), [fingerprint(data, "data")], list(table.notes))


def join_labels(files: Files, metadata: Data | None, spec: Reading, id_name: str | None) -> None:
    """Join the labels sheet, if there is one, and check that every column with a missing code exists."""
    if metadata is not None:
        if id_name is None:
            raise InputError("A labels sheet needs --id, the column that both tables share.")
        sheet = Source(read_table(metadata, spec.metadata_sheet, [id_name]), spec)
        files.dataset, notes, files.notices = files.dataset.with_sheet(
            sheet, files.dataset.column(id_name).ids, id_name
        )
        files.inputs.append(fingerprint(metadata, "labels"))
        files.notes += sheet.table.notes + notes
    for entry in spec.missing:
        if name := entry.rpartition("=")[0]:
            files.dataset.column(name)


def choose_markers(
    dataset: Dataset, spec: Reading, roles: list[tuple[Column, str]]
) -> tuple[list[Column], dict[str, str]]:
    """The columns named, or else every numeric column without another role; and why each other is left out."""
    if spec.markers:
        named = {(column.joined is None, column.position): column for column in map(dataset.column, spec.markers)}
        return list(named.values()), {}
    table = dataset.data.table
    reasons = why_not_markers(dataset.data) | {
        table.find(column.name): role for column, role in roles if table.has(column.name)
    }
    chosen = [Column(dataset.data, position) for position in range(len(table.columns)) if position not in reasons]
    unused = {table.columns[position]: reasons[position] for position in sorted(reasons)}
    if not chosen:
        # "10.3 pg/mL" makes a column text, and only the cell itself shows why.
        for position in (place for place, reason in reasons.items() if reason == "text"):
            if re.match(r"[-<>]?\d", cell := table.cell(0, position)):
                unused[table.columns[position]] = f"text, such as {cell[:30]!r}"
        why = "; ".join(f"{name[:60]!r}: {reason}" for name, reason in list(unused.items())[:8])
        raise InputError(f"{table.name} has no numeric column to use as a marker ({why}). Name one with --markers.")
    return chosen, unused


def read_study(data: Data, metadata: Data | None, spec: Spec) -> Study:
    files = open_data(data, spec, [spec.id, *spec.markers] if metadata is not None else [spec.group, *spec.markers])
    join_labels(files, metadata, spec, spec.id)
    dataset = files.dataset
    cohort = select_cohort(dataset, spec, spec.by)
    covariates = [dataset.column(name) for name in spec.covariates]
    columns, unused = choose_markers(dataset, spec, cohort.roles + [(column, "a covariate") for column in covariates])
    if (panels := len(columns) * len(cohort.strata)) > limits.PANELS:
        raise InputError(
            f"{len(columns):,} markers in {len(cohort.strata)} strata make {panels:,} panels, over the limit of "
            f"{limits.PANELS} in a report. Name some with --markers, or rank them all with `mixreport screen`."
        )
    for name, count in Counter(column.name for column in columns).items():
        if count > 1:
            dataset.column(name)  # raises, and says which columns share the name
    used = np.zeros(len(cohort.labels), bool)
    for stratum in cohort.strata:
        used[stratum.subjects.all_rows] = True
    floors, ceilings = _by_column(dataset, spec.floor), _by_column(dataset, spec.ceiling)
    names, units = _by_column(dataset, spec.names), _by_column(dataset, spec.units)
    markers = []
    for column in columns:
        values, sides, problem = censored(
            column, np.flatnonzero(used), floors.get(column.name), ceilings.get(column.name)
        )
        if problem and spec.markers:
            raise InputError(problem)
        markers.append(
            Marker(column, names.get(column.name, column.name), units.get(column.name), values, sides, problem)
        )
    if all(marker.problem for marker in markers):
        raise InputError(str(markers[0].problem))
    files.notices += [marker.problem for marker in markers if marker.problem]
    if cohort.groups is None and {"case", "control"} <= {fold(column.name).removesuffix("s") for column in columns}:
        files.notices.append(
            "Cases and controls seem to stand side by side. Stack them in one column, with a column for --group."
        )
    files.notes += _value_label_notes(dataset.data, columns)
    return Study(files, cohort, markers, covariates, unused)


def _by_column(dataset: Dataset, settings: Mapping[str, Setting]) -> dict[str, Setting]:
    return {dataset.column(name).name: setting for name, setting in settings.items()}


def censored(
    column: Column, rows: Array, floor: float | None, ceiling: float | None
) -> tuple[Array, Array, str | None]:
    """A column's values and sides under its declared limits, and any complaint about the cells in `rows`."""
    if floor is not None and ceiling is not None and floor >= ceiling:
        raise InputError(f"The floor of {column.name!r} ({spell(floor)}) must be below its ceiling ({spell(ceiling)}).")
    values, kinds = column.source.measurements(column.values), np.ascontiguousarray(column.kinds)
    sides, tolerated = sides_of(kinds), []
    # A floor would turn a code for missing into a low value, and hide it from every later check.
    if floor is not None and floor >= 0 and (coded := np.isin(values[rows], NEGATIVE_CODES)).any():
        place, cell = column.cell(rows[coded.argmax()])
        return (
            values,
            sides,
            f"{place}: {cell!r} looks like a code for missing. Add --missing {cell}, or write '<LOD' there.",
        )
    for limit, side, worded in ((floor, LEFT, Kind.below_limit), (ceiling, RIGHT, Kind.above_limit)):
        if limit is not None:
            beyond = (kinds == worded) | ((side * values >= side * limit) & (sides != -side))
            values[beyond], sides[beyond] = limit, side
            tolerated.append(worded)
    return values, sides, column.complaint(rows, tuple(tolerated))


def _value_label_notes(source: Source, columns: list[Column]) -> list[str]:
    """A value label on a measurement, such as 999 = refused, usually marks a missing code."""
    shares, notes = labelled_share(source), []
    for column in columns:
        if column.joined is None and 0 < shares[column.position] <= 0.5:
            levels = column.levels
            pairs = [
                f"{code} = {name}"
                for code, name in zip(levels.codes, levels.names, strict=True)
                if code not in (name, None)
            ]
            notes.append(
                f"{column.name} has labelled values ({'; '.join(pairs[:5])}), which were used as numbers. "
                "If they stand for missing, add them with --missing."
            )
    return notes
