"""Which columns are markers, and their values under the declared limits."""

import re
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from mixreport.core import LEFT, RIGHT, Array
from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.observations.columns import Column, Source
from mixreport.read.observations.dataset import Dataset
from mixreport.read.observations.roles import labelled_share, why_not_markers
from mixreport.read.tables.names import names_cycles
from mixreport.read.tables.numbers import Kind
from mixreport.read.tables.table import spell
from mixreport.spec import Reading

NEGATIVE_CODES = (-9999, -999, -99, -9)
_LAST_CYCLE = (30, 55)  # a ceiling in this range, beside "Undetermined", ends a qPCR
_CONTROLS = re.compile(r"(?i)controls?|ctrl|healthy|normal|wild.?type|sham|vehicle|placebo|untreated")
Setting = TypeVar("Setting")


def by_column(dataset: Dataset, settings: Mapping[str, Setting]) -> dict[str, Setting]:
    return {column.name: settings[name] for name in sorted(settings, key=dataset.has) for column in dataset.named(name)}


def choose_markers(
    dataset: Dataset, spec: Reading, roles: dict[str, Finding], rows: Array
) -> tuple[list[Column], dict[str, Finding]]:
    """The columns named, or else every numeric column without another role; and why each other is left out."""
    table, named = dataset.data.table, [column for name in spec.markers for column in dataset.named(name)]
    if named and all(map(dataset.has, spec.markers)):
        return list({(column.joined is None, column.position): column for column in named}.values()), {}
    reasons = why_not_markers(dataset.data, rows) | {
        table.find(name): role for name, role in roles.items() if table.has(name)
    }
    chosen = [Column(dataset.data, position) for position in range(len(table.columns)) if position not in reasons]
    if named:  # a pattern takes only what could be a marker
        exact, able = (
            {dataset.column(name).name for name in spec.markers if dataset.has(name)},
            {each.position for each in chosen},
        )
        kept = {each.name: each for each in named if each.name in exact or each.position in able}
        return list(kept.values()) or named, {}
    if not chosen:
        why = []
        for position in sorted(reasons)[:8]:
            # Mixed units make a column text, and only the cell itself shows why.
            cell = table.cell(0, position)
            shown = f", such as {cell[:30]!r}" if reasons[position].code == "text_column" else ""
            why.append(f"{table.columns[position][:60]!r}: {reasons[position].message}")
            why[-1] += shown if re.match(r"[-<>]?\d", cell) else ""
        raise InputError(
            f"{table.name} has no numeric column to use as a marker ({'; '.join(why)}). Name one with --markers."
        )
    return chosen, {table.columns[position]: reasons[position] for position in sorted(reasons)}


def refuse_group_columns(dataset: Dataset, columns: list[Column]) -> None:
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


def read_values(dataset: Dataset, columns: list[Column], spec: Reading) -> tuple[Array, Array]:
    """The values and each cell's `Kind`, with a row per marker."""
    numbers, positions = dataset.data.numbers, [column.position if column.joined is None else 0 for column in columns]
    values, kinds = numbers.values.T[positions], numbers.kinds.T[positions]
    for place, column in enumerate(columns):
        if column.joined is not None:
            values[place], kinds[place] = column.values, column.kinds
    values = dataset.data.measurements(values)
    floors, ceilings = by_column(dataset, spec.floor), by_column(dataset, spec.ceiling)
    for place, column in enumerate(columns if floors or ceilings else ()):
        floor, ceiling = floors.get(column.name), ceilings.get(column.name)
        _take_sides(kinds[place], names_cycles(column.source.table.spread or column.name), floor, ceiling)
        _censor(column.name, values[place], kinds[place], floor, ceiling)
    return values, kinds


def _take_sides(kinds: Array, cycles: bool, floor: float | None, ceiling: float | None) -> None:
    """Nothing detected is a low concentration, but a high Ct."""
    if cycles and floor is None:
        kinds[kinds == Kind.below_limit] = Kind.above_limit
    if cycles or (floor is None and ceiling is not None and _LAST_CYCLE[0] <= ceiling <= _LAST_CYCLE[1]):
        kinds[kinds == Kind.undetermined] = Kind.above_limit
    elif floor is not None and ceiling is None:
        kinds[kinds == Kind.undetermined] = Kind.below_limit


def _censor(name: str, values: Array, kinds: Array, floor: float | None, ceiling: float | None) -> None:
    if floor is not None and ceiling is not None and floor >= ceiling:
        raise InputError(f"The floor of {name!r} ({spell(floor)}) must be below its ceiling ({spell(ceiling)}).")
    # A floor would turn a code for missing into a low value, and hide it from every later check.
    if floor is not None and floor >= 0:
        kinds[np.isin(values, NEGATIVE_CODES)] = Kind.code
    for limit, side, worded, kind in (
        (floor, LEFT, Kind.below_limit, Kind.below),
        (ceiling, RIGHT, Kind.above_limit, Kind.above),
    ):
        if limit is not None:
            beyond = (kinds == worded) | ((side * values >= side * limit) & np.isin(kinds, (Kind.number, kind)))
            values[beyond], kinds[beyond] = limit, kind


def value_label_notes(source: Source, columns: list[Column]) -> list[Finding]:
    """A value label on a measurement, such as 999 = refused, usually marks a missing code."""
    shares, notes = labelled_share(source), []
    for column in columns:
        if column.joined is None and 0 < shares[column.position] <= 0.5:
            pairs = zip(column.levels.codes, column.levels.names, strict=True)
            labelled = [pair for pair in pairs if pair[0] not in (pair[1], None)]
            notes.append(Finding.of("labelled_values", column=column.name, pairs=labelled[:5]))
    return notes
