"""A file's cells as they were stored, before anything is taken for a number."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mixreport.core import Array
from mixreport.errors import InputError, suggest
from mixreport.findings import Finding

TEXT = pa.large_string()
_INVISIBLE = "\u200b\u200c\u200d\u2060\ufeff"
_BLANKS = " \t\r\n\u00a0\u2007\u2009\u202f\u3000" + _INVISIBLE


def tidy(text: str) -> str:
    """Text without stray or doubled white space."""
    return " ".join(unicodedata.normalize("NFC", text).strip(_BLANKS).split())


def fold(text: str) -> str:
    """What two spellings of one name have in common."""
    return tidy(text).casefold()


def trimmed(cells: Any) -> pa.Array:
    return pc.utf8_trim(pa.array(cells, TEXT), _BLANKS)


def spell(number: float) -> str:
    return str(int(number)) if float(number).is_integer() else repr(float(number))


@dataclass(frozen=True, eq=False)
class Table:
    """Cells in row order. A cell has text, a stored number, or both (a code with its value label).

    `lines` gives each row's number as the user sees it in the file. `plain` says that the file is a
    UTF-8 CSV that R's read.csv takes as it is, and `transposed` that the file's rows are this table's columns.
    """

    name: str
    columns: list[str]
    lines: Array
    text: pa.Array
    numbers: Array | None = None
    plain: bool = False
    notes: list[Finding] = field(default_factory=list)
    transposed: bool = False
    delimiter: str | None = None

    @cached_property
    def _by_fold(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for position, name in enumerate(self.columns):
            index.setdefault(fold(name), []).append(position)
        return index

    def has(self, name: str) -> bool:
        return fold(name) in self._by_fold

    def find(self, name: str) -> int:
        """The column of that name, in any letter case unless only case tells two apart."""
        found = self._by_fold.get(fold(name), [])
        if not found:
            raise InputError(f"{self.name} has no column {name!r}. {suggest(name, self.columns)}")
        found = [position for position in found if self.columns[position] == tidy(name)] or found
        if len(found) > 1:
            places = " and ".join(str(position + 1) for position in found[:5])
            raise InputError(f"{self.name} has more than one column named {name!r} (columns {places}). Rename one.")
        return found[0]

    def stored(self, column: int) -> tuple[pa.Array, Array | None]:
        """One column's text and stored numbers."""
        text = self.text.take(np.arange(column, len(self.text), len(self.columns)))
        return text, None if self.numbers is None else self.numbers[:, column]

    def cell(self, row: int, column: int) -> str:
        text = self.text[int(row) * len(self.columns) + int(column)].as_py()
        number = np.nan if self.numbers is None else self.numbers[row, column]
        return text or ("" if np.isnan(number) else spell(number))

    def place(self, row: int, column: int) -> str:
        across, down = ("row", "column") if self.transposed else ("column", "row")
        return f"{self.name}, {across} {self.columns[column]!r}, {down} {self.lines[row]}"

    def worded(self) -> Array:
        return pc.binary_length(self.text).to_numpy().reshape(len(self.lines), len(self.columns)) > 0

    def filled(self) -> Array:
        return self.worded() if self.numbers is None else self.worded() | ~np.isnan(self.numbers)

    def part(self, rows: Array, columns: Array) -> "Table":
        if len(rows) == len(self.lines) and len(columns) == len(self.columns):
            return self
        return replace(
            self,
            columns=[self.columns[column] for column in columns],
            lines=self.lines[rows],
            text=self.text.take((rows[:, None] * len(self.columns) + columns).ravel()),
            numbers=None if self.numbers is None else self.numbers[np.ix_(rows, columns)],
            plain=False,
        )

    def without_empties(self) -> "Table":
        """Without empty rows, and without columns that have neither name nor content."""
        filled = self.filled()
        named = np.array([bool(name) for name in self.columns])
        kept = self.part(np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0) | named))
        if not len(kept.lines):
            raise InputError(f"{self.name} has no rows of data under its header.")
        return replace(kept, columns=[name or f"column {at + 1}" for at, name in enumerate(kept.columns)])


def split_cells(cells: Iterable[Any]) -> tuple[list[str], list[float]]:
    """Python objects as their text and stored numbers."""
    text, numbers = [], []
    for cell in cells:
        boolean = isinstance(cell, bool | np.bool_)
        numeric = boolean or isinstance(cell, int | float | np.integer | np.floating)
        # Long IDs lose digits as floats.
        worded = boolean or (isinstance(cell, int | np.integer) and abs(int(cell)) >= 2**53)
        absent = cell is None or cell is pd.NA or cell is pd.NaT
        text.append("" if absent or (numeric and not worded) else str(cell))
        numbers.append(float(cell) if numeric else np.nan)
    return text, numbers


def from_frame(name: str, frame: pd.DataFrame, value_labels: dict[str, dict[Any, str]] | None = None) -> Table:
    """A data frame as a table. An index with a name, or of words, becomes a column."""
    if frame.index.names == [None] and frame.index.inferred_type == "string" and not frame.index.str.isdigit().all():
        frame = frame.rename_axis("row names")
    if named := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(named)
    rows, width = frame.shape
    numbers = np.full((rows, width), np.nan)
    value_labels = value_labels or {}
    simple = np.array([kind.kind == "f" for kind in frame.dtypes], bool) & ~frame.columns.isin(list(value_labels))
    numbers[:, simple] = frame.iloc[:, simple].to_numpy(dtype=float, na_value=np.nan)
    # Each distinct cell is converted once; `codes` points into `words`.
    words, codes = [""], np.zeros((rows, width), np.int32)
    for position in np.flatnonzero(~simple):
        column = frame.iloc[:, position]
        labels = value_labels.get(column.name, {})
        if column.dtype.kind in "iu" and not labels and not (column.abs() >= 2**53).any():
            numbers[:, position] = column.to_numpy(dtype=float, na_value=np.nan)
            continue
        index, distinct = _factorise(column)
        text, stored = split_cells(distinct)
        numbers[:, position] = np.array([*stored, np.nan])[index]
        codes[:, position] = np.where(index < 0, 0, index + len(words))
        words += [labels.get(cell, word) for cell, word in zip(distinct, text, strict=True)]
    names = [tidy(" ".join(map(str, title)) if isinstance(title, tuple) else str(title)) for title in frame.columns]
    return Table(name, names, np.arange(1, rows + 1), trimmed(words).take(codes.ravel()), numbers)


def _factorise(column: pd.Series) -> tuple[Array, Sequence[Any]]:
    try:
        index, distinct = pd.factorize(column)
    except TypeError:  # lists and the like, which no analysis can use
        index, distinct = pd.factorize(column.astype(str))
    return index, list(distinct)
