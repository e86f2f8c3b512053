"""Expression matrices, which may have their genes in rows or in columns."""

import re

import numpy as np
import pyarrow as pa

from mixreport.core import Array
from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.tables.names import FEATURE, names_subjects
from mixreport.read.tables.numbers import Kind, parse_numbers
from mixreport.read.tables.table import Table, fold, trimmed
from mixreport.spec import ScreenSpec

_SAMPLE = re.compile(r"sample|patient|subject|barcode|^tcga-|^gsm\d|^srr\d|^s_?\d+$")
_ANNOTATION = re.compile(r"chr(om\w*)?|start|end|stop|strand|length|width|pos(ition)?|bp|gc|id|total|(base)?mean")
_PEEK = 200


def _text_columns(table: Table, decimal: str | None) -> Array:
    top = table.part(np.arange(min(_PEEK, len(table.lines))), np.arange(len(table.columns)))
    return (parse_numbers(top, decimal).kinds == Kind.text).mean(axis=0) > 0.5


def genes_in_rows(table: Table, spec: ScreenSpec, sheet_ids: set[str]) -> bool:
    if spec.genes_in is not None:
        return spec.genes_in == "rows"
    title, header = fold(table.columns[0]), [fold(name) for name in table.columns[1:_PEEK]]
    first = [fold(table.cell(row, 0)) for row in range(min(_PEEK, len(table.lines)))]
    if sheet_ids and (down := len(sheet_ids.intersection(first))) != (across := len(sheet_ids.intersection(header))):
        return across > down
    if spec.group is not None and fold(spec.group) in first:
        return True
    # Gene names seldom repeat; a column of groups does.
    if 2 * len(set(first)) <= len(first) or any(
        table.has(name) for name in (spec.group, spec.id, *spec.markers) if name
    ):
        return False
    if names_subjects(title) and title != "id":
        return False

    def share(pattern: re.Pattern[str], names: list[str]) -> float:
        return sum(bool(pattern.search(name)) for name in names) / max(len(names), 1)

    titled = share(FEATURE, [title]) * (not re.search(r"\d", title)) - share(_SAMPLE, [title])
    if not titled and not _text_columns(table, spec.decimal)[0]:
        return False  # only the columns have names
    votes = titled + share(FEATURE, first) + share(_SAMPLE, header) - share(_SAMPLE, first) - share(FEATURE, header)
    if abs(votes) < 0.5:
        raise InputError(
            f"{table.name} has {len(table.lines):,} rows and {len(table.columns):,} columns, and its names do not show "
            "which are the genes. Add --genes-in rows or --genes-in columns (in Python: genes_in)."
        )
    return votes > 0


def transposed(table: Table, spec: ScreenSpec, id_name: str) -> Table:
    """Give each subject a row, with their name in a first column."""
    annotation = _text_columns(table, spec.decimal) | [
        bool(FEATURE.search(fold(name)) or _ANNOTATION.fullmatch(fold(name))) and not re.search(r"\d", name)
        for name in table.columns
    ]
    annotation[0] = True
    subjects, count = np.flatnonzero(~annotation), len(table.lines)
    if not len(subjects):
        raise InputError(f"{table.name} has no column of numbers beside the gene names.")
    passed = np.array(table.columns)[1:][annotation[1:]]
    notes = table.notes + ([Finding.of("annotation", columns=passed)] if len(passed) else [])
    names = [table.cell(row, 0) or f"row {line}" for row, line in enumerate(table.lines)]
    # The subjects' names go after the cells, so that one `take` lays out both.
    text = trimmed([table.columns[subject] for subject in subjects])
    places = np.column_stack(
        [len(table.text) + np.arange(len(subjects)), subjects[:, None] + len(table.columns) * np.arange(count)]
    )
    numbers = None if table.numbers is None else np.insert(table.numbers[:, subjects].T, 0, np.nan, axis=1)
    cells = pa.concat_arrays([table.text, text]).take(places.ravel())
    return Table(table.name, [id_name, *names], subjects + 1, cells, numbers, False, notes, True, table.delimiter)
