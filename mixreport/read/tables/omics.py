"""GCT and GEO files, which say themselves where their samples and annotation are."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from mixreport.errors import InputError
from mixreport.read.tables.grid import Grid
from mixreport.read.tables.table import Table, trimmed

_MARK = re.compile(r"!(\w+)_table_(begin|end)")


def omics_table(grid: Grid) -> Table | None:
    corner = next(iter(grid.row(0)), "") if len(grid) > 2 else ""
    if corner in ("#1.2", "#1.3"):
        return _gct(grid)
    return _geo(grid) if corner.startswith(("!Series_", "^DATA", "^SERIES")) else None


def _gct(grid: Grid) -> Table:
    """Row 2 counts the features and the samples and, in version 1.3, the annotation of each."""
    features, samples, *annotation = (int(cell) for cell in grid.row(1) if cell)
    of_features, of_samples = annotation or (1, 0)
    table = grid.table(grid.row(2), np.arange(3, len(grid))).without_empties()
    if (len(table.lines), len(table.columns)) != (features + of_samples, 1 + of_features + samples):
        raise InputError(f"{grid.name} does not have the rows and columns that its row 2 states. Correct that row.")
    described = frozenset(table.cell(row, 0) for row in range(of_samples))
    return replace(table, samples=np.arange(1 + of_features, len(table.columns)), annotation=described)


def _geo(grid: Grid) -> Table:
    lone = np.flatnonzero(grid.filled == 1).tolist()
    marks = [(at, mark) for at in lone if (mark := _MARK.fullmatch(grid.row(at)[0]))]
    if len(marks) != 2 or marks[0][1][1] not in ("series_matrix", "dataset"):
        raise InputError(f"{grid.name} is a GEO file that is cut short, or has no matrix. Download the series matrix.")
    (begin, _), (end, _) = marks
    if end <= begin + 2:
        raise InputError(f"{grid.name} has no values. For sequencing, GEO keeps them in a supplementary file.")
    table = grid.table(grid.row(begin + 1), np.arange(begin + 2, end))
    samples = np.flatnonzero([name.startswith("GSM") for name in table.columns])
    described: dict[str, list[str]] = {}
    for key, *cells in (row for row in grid.rows(0, begin) if row and row[0].startswith("!Sample_")):
        for column, cell in enumerate(cells[: len(table.columns) - 1], 1):
            # Each sample lists its own characteristics, so one row can mix several.
            name, colon, level = cell.partition(":")
            name, level = (name, level) if colon and "characteristics" in key else (key.removeprefix("!Sample_"), cell)
            row = described.setdefault(name, [name] + [""] * (len(table.columns) - 1))
            row[column] = row[column] or level
    added = trimmed([cell for row in described.values() for cell in row])
    return replace(
        table,
        text=pa.concat_arrays([table.text, added]),
        numbers=None
        if table.numbers is None
        else np.pad(table.numbers, ((0, len(described)), (0, 0)), constant_values=np.nan),
        lines=np.append(table.lines, np.ones(len(described), int)),
        samples=samples if len(samples) else np.arange(1, len(table.columns)),
        annotation=frozenset(described),
    )
