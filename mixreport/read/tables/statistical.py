"""SPSS, Stata and SAS."""

import io
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mixreport import limits
from mixreport.read.tables.table import Table, from_frame
from mixreport.spec import decode

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(?:ER|V8)  HEADER RECORD")
_RECORD = 80
# Stata counts these from 1960.
_STATA_PERIODS = {"td": "D", "d": "D", "tc": "ms", "tm": "M"}


def data_sets(path: Path, name: str) -> dict[str, Callable[[], Table]]:
    """Only a SAS transport file can hold several."""
    if path.suffix.lower() != ".xpt":
        return {path.stem: partial(_read, path, name, None)}
    content = path.read_bytes()
    starts = [found.start() for found in _MEMBER.finditer(content) if found.start() % _RECORD == 0] or [0]
    members = {}
    for start, stop in zip(starts, [*starts[1:], len(content)], strict=True):
        title = decode(content[start + 2 * _RECORD + 8 :][:32].partition(b"SASDATA")[0]).strip()
        members[title] = partial(_read, path, name, content[: starts[0]] + content[start:stop])
    return dict(members)


def _read(path: Path, name: str, member: bytes | None) -> Table:
    import pyreadstat

    def read(**options: Any) -> tuple[pd.DataFrame, Any]:
        reader = getattr(pyreadstat, READERS[path.suffix.lower()])
        # A transport file does not say what its encoding is, and Latin-1 keeps every byte.
        return reader(path, **options) if member is None else reader(io.BytesIO(member), encoding="latin1", **options)

    about = read(metadataonly=True)[1]
    limits.check_shape(name, about.number_rows or 0, about.number_columns)
    frame, about = read()
    limits.check_shape(name, *frame.shape)
    for column, stored in about.readstat_variable_types.items():
        period = re.match(r"%-?(t[dcm]|d)", (about.original_variable_types[column] or "").lower())
        if period and frame[column].dtype.kind in "fi":
            steps = frame[column].to_numpy(float).astype(f"timedelta64[{_STATA_PERIODS[period[1]]}]")
            frame[column] = (np.datetime64("1960") + steps).astype("datetime64[ms]")
        elif stored == "float" and frame[column].dtype.kind == "f":
            frame[column] = frame[column].astype(np.float32)
        elif stored == "string" and member is not None:
            words = frame[column].dropna().unique()
            frame[column] = frame[column].map({word: decode(word.encode("latin1")) for word in words})
    labels = dict(about.variable_value_labels)
    # SAS keeps value labels in a catalog beside the data.
    for catalog in (path.with_name("formats.sas7bcat"), path.with_suffix(".sas7bcat")):
        if path.suffix.lower() in (".sas7bdat", ".xpt") and catalog.is_file():
            formats = {key.upper(): codes for key, codes in pyreadstat.read_sas7bcat(catalog)[1].value_labels.items()}
            for column, title in about.original_variable_types.items():
                labels[column] = formats.get((title or "").upper().rstrip("0123456789."), labels.get(column, {}))
    return from_frame(name, frame, labels).without_empties()
