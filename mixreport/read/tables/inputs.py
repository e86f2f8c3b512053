"""Opening the files that a spec names, each once, as tables with a row per observation."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.tables.formats import Sought, read_table
from mixreport.read.tables.margins import without_descriptions
from mixreport.read.tables.matrix import genes_in_rows, transposed
from mixreport.read.tables.table import Table, fold, trimmed
from mixreport.results.documents import InputFile
from mixreport.spec import Reading, ScreenSpec, legible

Data: TypeAlias = Path | pd.DataFrame
STACKED_GROUP, STACKED_VALUE = "group", "value"


@dataclass(frozen=True, eq=False)
class Inputs:
    """The data and any labels sheet. `key` is the column that names subjects in both."""

    data: Table
    sheet: Table | None
    key: str | None
    files: list[InputFile]


def _fingerprint(data: Data, table: Table, role: str) -> InputFile:
    if isinstance(data, pd.DataFrame):
        content = repr(table.columns).encode(errors="replace") + np.asarray(table.numbers).tobytes()
        content += b"".join(buffer.to_pybytes() for buffer in table.text.buffers()[1:])
    else:
        content = data.read_bytes()
    # Base R 4.2 can check only MD5.
    md5 = hashlib.md5(content, usedforsecurity=False).hexdigest()
    name = "data frame" if isinstance(data, pd.DataFrame) else legible(data.name)
    return InputFile(role=role, name=name, sha256=hashlib.sha256(content).hexdigest(), md5=md5)


def _stacked(table: Table, spec: Reading) -> Table:
    """A column per group as a row per subject."""
    names = [*spec.case, *spec.control]
    if not table.has_all(names):
        raise InputError(
            "--case and --control need --group, the column that holds those levels, unless they name columns."
        )
    if not spec.case or not (spec.control or len(table.columns) == 2):
        raise InputError("Name the cases' column with --case, and the controls' with --control.")
    positions = np.unique([table.find(name) for name in names]) if spec.control else np.arange(2)
    which, rows = np.nonzero(table.filled()[:, positions].T)
    # The names go in as one more row, so that they can be laid out like any cell.
    headed = replace(
        table,
        lines=np.append(table.lines, 0),
        text=pa.concat_arrays([table.text, trimmed(table.columns)]),
        numbers=None if table.numbers is None else np.vstack([table.numbers, np.full(len(table.columns), np.nan)]),
    )
    places = np.column_stack([np.full(len(rows), len(table.lines)), rows])
    stacked = headed.laid_out([STACKED_GROUP, STACKED_VALUE], places, positions[which, None])
    return replace(stacked, lines=table.lines[rows], cell_lines=None)


def open_inputs(data: Data, metadata: Data | None, spec: Reading) -> Inputs:
    stacked = spec.group is None and bool(spec.case or spec.control)
    asked = [*spec.case, *spec.control] if stacked else [spec.analyte, spec.value] if spec.analyte else spec.markers
    wanted = [name for name in (spec.group if metadata is None else spec.id, *asked) if name]
    table, key = read_table(data, Sought(spec.sheet, spec.header, wanted, spec.roles)), spec.id
    files, sheet, named = [_fingerprint(data, table, "data")], None, set()
    if metadata is not None:
        sheet = read_table(metadata, Sought(spec.metadata_sheet, None, [key] if key else [], spec.roles))
        files.append(_fingerprint(metadata, sheet, "labels"))
        sheet = without_descriptions(sheet)
        key = key or sheet.columns[0]
        named = {fold(sheet.cell(row, sheet.find(key))) for row in range(len(sheet.lines))}
    if genes_in_rows(table, spec, named):
        key = key or "subject"
        table = transposed(table, spec, key, named)
    else:
        table = without_descriptions(table)
        if sheet is not None and spec.id is None and not (isinstance(spec, ScreenSpec) or table.has(sheet.columns[0])):
            raise InputError("--metadata needs --id, the column that both files share.")
    if table.transposed or (isinstance(spec, ScreenSpec) and not spec.analyte):
        note = Finding.of("orientation", genes_in="rows" if table.transposed else "columns", file=table.name)
        table = replace(table, notes=[*table.notes, note])
    return Inputs(_stacked(table, spec) if stacked else table, sheet, key, files)
