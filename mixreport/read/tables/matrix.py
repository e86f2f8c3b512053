"""Matrices, which may have their genes in rows or in columns."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.tables.names import FEATURE, names_people, names_subjects, skeleton
from mixreport.read.tables.numbers import Kind, parse_numbers
from mixreport.read.tables.samples import sample_columns
from mixreport.read.tables.table import Table, distinct, fold, trimmed
from mixreport.spec import Reading, ScreenSpec

_SAMPLE = re.compile(
    r"sample|patient|subject|barcode|^tcga-|^gsm\d|^[sed]rr\d|^(s|ind|individual|donor|mouse|animal|participant)[ "
    r"_]?\d+$"
)
_PEEK = 200
_FEWEST_SAMPLES = 10


def genes_in_rows(table: Table, spec: Reading, sheet_ids: set[str]) -> bool:
    """A screen asks where in doubt. A report's table has a row per subject unless its names show otherwise."""
    if spec.genes_in is not None or spec.subjects or table.samples is not None:
        return spec.genes_in != "columns"
    screen, named = isinstance(spec, ScreenSpec), [name for name in (spec.group, *spec.markers) if name]
    if spec.analyte or len(table.columns) <= (1 if screen else _FEWEST_SAMPLES) or (spec.case and not spec.group):
        return False
    title, header = fold(table.columns[0]), [fold(name) for name in table.columns[1:_PEEK]]
    first = [fold(table.cell(row, 0)) for row in range(min(_PEEK, len(table.lines)))]
    if sheet_ids and (down := len(sheet_ids.intersection(first))) != (across := len(sheet_ids.intersection(header))):
        return across > down
    # Gene names seldom repeat; a column of groups does.
    if 2 * len(set(first)) <= len(first) or any(table.has(name) for name in (*named, spec.id) if name):
        return False
    if named and not {fold(name) for name in named}.isdisjoint(map(fold, table.stored(0)[0].to_pylist())):
        return True

    def share(pattern: re.Pattern[str], names: list[str]) -> float:
        return sum(bool(pattern.search(name)) for name in names) / max(len(names), 1)

    titled = share(FEATURE, [title]) * (not re.search(r"\d", title)) - share(_SAMPLE, [title])
    numbered = max(Counter(map(skeleton, header)).values()) >= 0.8 * len(header) > 1
    if title != "id" and (names_people(title) or (names_subjects(title) and not titled and not numbered)):
        return False
    corner = parse_numbers(table.part(np.arange(len(first)), np.arange(1)), spec.decimal)
    if (corner.kinds == Kind.text).mean() <= 0.5:
        # Entrez IDs are whole numbers, and far apart.
        whole = not (corner.values % 1).any() and len(set(first)) == len(first)
        unnamed = title in ("column 1", "row names", "id") and corner.values.max() > 50 * len(table.lines)
        if not whole or not (titled > 0 or unnamed):
            return False
    votes = titled + share(FEATURE, first) + share(_SAMPLE, header) - share(_SAMPLE, first) - share(FEATURE, header)
    if screen and abs(votes) < 0.5:
        raise InputError(
            f"{table.name} has {len(table.lines):,} rows and {len(table.columns):,} columns, and its names do not show "
            "which are the genes. Add --genes-in rows or --genes-in columns (in Python: genes_in)."
        )
    return votes >= 0.5


def transposed(table: Table, spec: Reading, id_name: str, sheet_ids: set[str]) -> Table:
    """Give each subject a row, with their name in a first column."""
    subjects, count = sample_columns(table, spec, sheet_ids), len(table.lines)
    passed = np.delete(table.columns, [0, *subjects])
    notes = table.notes + ([Finding.of("annotation", columns=passed[:20])] if len(passed) else [])
    names = distinct(table.cell(row, 0) or f"row {line}" for row, line in enumerate(table.lines))
    # The subjects' names go after the cells, so that one `take` lays out both.
    text = trimmed([_as_in_sheet(table.columns[subject], spec, sheet_ids) for subject in subjects])
    places = np.column_stack(
        [len(table.text) + np.arange(len(subjects)), subjects[:, None] + len(table.columns) * np.arange(count)]
    )
    return replace(
        table,
        columns=[id_name, *names],
        lines=subjects + 1,
        text=pa.concat_arrays([table.text, text]).take(places.ravel()),
        numbers=None if table.numbers is None else np.insert(table.numbers[:, subjects].T, 0, np.nan, axis=1),
        plain=False,
        notes=notes,
        transposed=True,
    )


def _as_in_sheet(name: str, spec: Reading, sheet_ids: set[str]) -> str:
    """Under the pattern "Intensity *", a labels sheet may know "Intensity S1" as "S1"."""
    for before, _, after in (pattern.partition("*") for pattern in spec.subjects):
        if fold(name) not in sheet_ids and fold(own := name[len(before) : len(name) - len(after)]) in sheet_ids:
            return own
    return name
