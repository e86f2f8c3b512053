"""Opening the files that a spec names, each once, as tables with a row per observation."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.tables.formats import read_table
from mixreport.read.tables.matrix import genes_in_rows, transposed
from mixreport.read.tables.table import Table, fold
from mixreport.results.documents import InputFile
from mixreport.spec import Reading, ScreenSpec, legible

Data: TypeAlias = Path | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Inputs:
    """The data and any labels sheet. `key` is the column that names subjects in both."""

    data: Table
    sheet: Table | None
    key: str | None
    files: list[InputFile]


def _fingerprint(data: Data, role: str) -> InputFile:
    if isinstance(data, pd.DataFrame):
        numeric = data.select_dtypes("number").to_numpy(dtype=float, na_value=float("nan"))
        rest = data.select_dtypes(exclude="number").to_csv(index=False) + repr(list(data.columns))
        content = numeric.tobytes() + rest.encode(errors="replace")
    else:
        content = data.read_bytes()
    # Base R 4.2 can check only MD5.
    md5 = hashlib.md5(content, usedforsecurity=False).hexdigest()
    name = "data frame" if isinstance(data, pd.DataFrame) else legible(data.name)
    return InputFile(role=role, name=name, sha256=hashlib.sha256(content).hexdigest(), md5=md5)


def open_inputs(data: Data, metadata: Data | None, spec: Reading) -> Inputs:
    wanted = [spec.group if metadata is None else spec.id, *spec.markers]
    table, key = read_table(data, spec.sheet, filter(None, wanted)), spec.id
    sheet = None if metadata is None else read_table(metadata, spec.metadata_sheet, filter(None, [key]))
    if isinstance(spec, ScreenSpec):
        named = set()
        if sheet is not None:
            key = key or sheet.columns[0]
            named = {fold(sheet.cell(row, sheet.find(key))) for row in range(len(sheet.lines))}
        if genes_in_rows(table, spec, named):
            key = key or "subject"
            table = transposed(table, spec, key)
        note = Finding.of("orientation", genes_in="rows" if table.transposed else "columns", file=table.name)
        table = replace(table, notes=[*table.notes, note])
    if sheet is not None and key is None:
        raise InputError("A labels sheet needs --id, the column that both tables share.")
    given = {"data": data, "labels": metadata}
    return Inputs(table, sheet, key, [_fingerprint(each, role) for role, each in given.items() if each is not None])
