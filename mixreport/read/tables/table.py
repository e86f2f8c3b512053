"""A file's cells as they were stored, before anything is taken for a number."""

import fnmatch
import re
import unicodedata
from collections import Counter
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


class NoTable(InputError):
    """A sheet or a file that holds nothing to read."""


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

    `annotation` names what is known to be no marker, and `samples` a matrix's columns that are known to be subjects.
    Where the file's values were laid out anew, `spread` names their column, and `cell_lines` has each one's row.
    `kept_from` has each row's position among the data's rows, if some were dropped.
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
    annotation: frozenset[str] = frozenset()
    samples: Array | None = None
    spread: str | None = None
    cell_lines: Array | None = None
    kept_from: Array | None = None

    @property
    def positions(self) -> Array:
        return np.arange(len(self.lines)) if self.kept_from is None or self.of_features else self.kept_from

    @property
    def of_features(self) -> bool:
        """Whether the columns are named after genes or analytes, whose names say nothing of a role."""
        return self.transposed or self.spread is not None

    @cached_property
    def _by_fold(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for position, name in enumerate(self.columns):
            index.setdefault(fold(name), []).append(position)
        return index

    def has(self, name: str) -> bool:
        return fold(name) in self._by_fold

    def has_all(self, names: list[str]) -> bool:
        return all(self.has(name) or self.matching(name) for name in names)

    def matching(self, pattern: str) -> list[int]:
        """The columns whose names fit a pattern, in which * is any text and ? any one character."""
        fits = re.compile(fnmatch.translate(fold(pattern).replace("[", "[[]"))).match
        return [position for position, name in enumerate(self.columns) if fits(fold(name))]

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
        line = self.lines[row] if self.cell_lines is None else self.cell_lines[row, column]
        return f"{self.name}, {across} {self.columns[column]!r}, {down} {line}"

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
            kept_from=self.positions[rows],
            text=self.text.take((rows[:, None] * len(self.columns) + columns).ravel()),
            numbers=None if self.numbers is None else self.numbers[np.ix_(rows, columns)],
            plain=False,
        )

    def laid_out(self, columns: list[str], rows: Array, positions: Array) -> "Table":
        """A table of the cells in these rows (−1: an empty cell) and positions, which broadcast to its shape."""
        places = np.where(rows < 0, len(self.text), rows * len(self.columns) + positions)
        text = pa.concat_arrays([self.text, trimmed([""])]).take(places.ravel())
        numbers = None if self.numbers is None else np.append(self.numbers, np.nan)[places]
        lines = self.lines[np.broadcast_to(rows, places.shape)]
        return replace(
            self,
            columns=columns,
            lines=lines[:, 0],
            text=text,
            numbers=numbers,
            plain=False,
            cell_lines=lines,
            kept_from=None,
        )

    def without_empties(self) -> "Table":
        """Without empty rows, and without columns that have neither name nor content."""
        filled = self.filled()
        named = np.array([bool(name) for name in self.columns])
        kept = self.part(np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0) | named))
        if not len(kept.lines):
            raise NoTable(f"{self.name} has no rows of data under its header.")
        return replace(kept, columns=[name or f"column {at + 1}" for at, name in enumerate(kept.columns)])


def distinct(names: Iterable[str]) -> list[str]:
    """Several probes often share one gene's name: the second becomes "name (2)"."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered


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
    """A data frame as a table. An index becomes a column, unless it only numbers the rows."""
    sparse = frame.index.dtype.kind in "iu" and len(frame) and frame.index.max() > 50 * len(frame)
    if frame.index.names == [None] and (frame.index.inferred_type == "string" or sparse):
        frame = frame.rename_axis("row names")
    if named := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(named)
    rows, width = frame.shape
    numbers = np.full((rows, width), np.nan)
    value_labels = value_labels or {}
    simple = np.array([kind.kind == "f" for kind in frame.dtypes], bool) & ~frame.columns.isin(list(value_labels))
    numbers[:, simple] = frame.iloc[:, simple].to_numpy(dtype=float, na_value=np.nan)
    # The 32 bits nearest to 99.9 are not the 64 nearest to it, so go by way of the shortest decimal.
    if (narrow := simple & np.array([kind.kind == "f" and kind.itemsize < 8 for kind in frame.dtypes], bool)).any():
        decimals = pa.array(numbers[:, narrow].astype(np.float32).ravel()).cast(TEXT)
        numbers[:, narrow] = decimals.cast(pa.float64()).to_numpy().reshape(rows, -1)
    # Each distinct cell is converted once; `codes` points into `words`.
    words, codes = [""], np.zeros((rows, width), np.int32)
    for position in np.flatnonzero(~simple):
        column = frame.iloc[:, position]
        labels = value_labels.get(column.name, {})
        if column.dtype.kind in "iu" and not labels and not (column.abs() >= 2**53).any():
            numbers[:, position] = column.to_numpy(dtype=float, na_value=np.nan)
            continue
        index, cells = _factorise(column)
        text, stored = split_cells(cells)
        numbers[:, position] = np.array([*stored, np.nan])[index]
        codes[:, position] = np.where(index < 0, 0, index + len(words))
        words += [labels.get(cell, word) for cell, word in zip(cells, text, strict=True)]
    names = [tidy(" ".join(map(str, title)) if isinstance(title, tuple) else str(title)) for title in frame.columns]
    return Table(name, names, np.arange(1, rows + 1), trimmed(words).take(codes.ravel()), numbers)


def _factorise(column: pd.Series) -> tuple[Array, Sequence[Any]]:
    try:
        index, cells = pd.factorize(column)
    except (TypeError, NotImplementedError):  # lists and the like, which no analysis can use
        index, cells = pd.factorize(np.array([str(cell) for cell in column], object))
    return index, list(cells)
