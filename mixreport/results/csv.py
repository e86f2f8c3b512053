"""Data frames as CSV that is safe to open."""

from typing import Any

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def as_csv(frame: pd.DataFrame) -> bytes:
    """UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    frame = frame.copy(deep=False)
    for position, kind in enumerate(frame.dtypes):
        if kind.kind not in "biuf":
            frame.isetitem(position, frame.iloc[:, position].map(_inert))
    return frame.to_csv(index=False, header=[_inert(name) for name in frame.columns], lineterminator="\n").encode(
        errors="replace"
    )
