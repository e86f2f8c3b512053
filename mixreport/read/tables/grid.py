"""A sheet or a text file, row by row, before any row is taken for a header."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mixreport import limits
from mixreport.core import Array
from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.tables.table import Table, spell, tidy, trimmed


@dataclass(frozen=True, eq=False)
class Grid:
    """Row `n` has the cells from `starts[n]` up to `starts[n + 1]`. The other fields are as in `Table`."""

    name: str
    text: pa.Array
    starts: Array
    numbers: Array | None = None
    delimiter: str | None = None
    plain: bool = False
    notes: list[Finding] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def row(self, at: int) -> list[str]:
        start, stop = self.starts[at : at + 2].tolist()
        words = [tidy(word) for word in self.text[start:stop].to_pylist()]
        if self.numbers is None:
            return words
        stored = self.numbers[start:stop].tolist()
        return [word or (spell(each) if each == each else "") for word, each in zip(words, stored, strict=True)]

    def rows(self, start: int, stop: int) -> list[list[str]]:
        return [self.row(at) for at in range(max(start, 0), min(stop, len(self)))]

    @cached_property
    def _filled_before(self) -> Array:
        filled = pc.binary_length(self.text).to_numpy() > 0
        filled = filled if self.numbers is None else filled | ~np.isnan(self.numbers)
        return np.append(np.int32(0), np.cumsum(filled, dtype=np.int32))

    @cached_property
    def filled(self) -> Array:
        """How many cells of each row hold anything."""
        return np.diff(self._filled_before[self.starts])

    def _filled_from(self, column: int, rows: Array) -> Array:
        ends = self.starts[rows + 1]
        return self._filled_before[ends] > self._filled_before[np.minimum(self.starts[rows] + column, ends)]

    def table(self, columns: list[str], rows: Array) -> Table:
        """Cells left off the end of a row are empty; any beyond the columns must be."""
        width, lengths = len(columns), np.diff(self.starts)[rows]
        limits.check_shape(self.name, len(rows), width)
        if (lengths == width).all() and len(rows) and np.ptp(rows) < len(rows):
            first, last, notes = self.starts[rows[0]], self.starts[rows[-1] + 1], []
            text, numbers = self.text[first:last], None if self.numbers is None else self.numbers[first:last]
        else:
            notes, across = self._check_lengths(columns, rows, lengths), np.arange(width)
            places = np.where(across < lengths[:, None], self.starts[rows, None] + across, len(self.text)).ravel()
            text = pa.concat_arrays([self.text, trimmed([""])]).take(places)
            numbers = None if self.numbers is None else np.append(self.numbers, np.nan)[places]
        plain = self.plain and len(rows) == len(self) - 1 and bool(np.isin(lengths, (0, self.starts[1])).all())
        stored = None if numbers is None else numbers.reshape(len(rows), width)
        return Table(self.name, columns, rows + 1, text, stored, plain, self.notes + notes, delimiter=self.delimiter)

    def _check_lengths(self, columns: list[str], rows: Array, lengths: Array) -> list[Finding]:
        width = len(columns)
        if (long := self._filled_from(width, rows)).any():
            comma = self.delimiter == ","
            cure = "A number or text that holds a comma needs quotes." if comma else "Remove the extra cell."
            raise InputError(
                f"{self.name}, row {rows[long][0] + 1}: {lengths[long][0]} cells, but the header has {width}. {cure}"
            )
        short = rows[(lengths < width) & self._filled_from(1, rows)] + 1
        if not (len(short) and columns[-1]):
            return []
        # Where other rows spell out an empty last cell, a short row has lost one, and the rest may have shifted.
        if ((lengths == width) & (self.filled[rows] > 0) & ~self._filled_from(width - 1, rows)).any():
            raise InputError(
                f"{self.name}, row {short[0]}: fewer cells than the header's {width}. Add the missing ones, even if "
                f"empty."
            )
        return [Finding.of("short_rows", file=self.name, count=len(short), first=short[0])]
