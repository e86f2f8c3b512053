"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mixreport import limits
from mixreport.core import Array
from mixreport.errors import InputError
from mixreport.read.tables.grid import Grid
from mixreport.read.tables.header import is_number
from mixreport.read.tables.table import TEXT, trimmed

# A comma comes late: it also stands inside numbers.
_DELIMITERS = "\t;|, "
_CELLS_PER_CHUNK = 500_000
_ROWS_SEEN = 300
_REMARKS = re.compile(r"(?:[#!^*].*\n\s*){10,}")


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)


def _delimiter(text: str) -> tuple[str | None, int]:
    """The one that cuts the most rows into equally many cells, or None for a single column; and how many cells."""
    if text.startswith(("!Series_", "^DATA", "^SERIES", "#1.2", "#1.3")) and "\t" in text:
        return "\t", 1  # omics files open with remarks full of commas
    remarks = _REMARKS.match(text)
    start, best_count = remarks.end() if remarks else 0, 0
    head = text[start : start + 1_000_000]
    best: tuple[str | None, int] = (None, 1)
    for delimiter in _DELIMITERS:
        try:
            rows = [row for row in islice(_records(head, delimiter), _ROWS_SEEN) if row]
        except csv.Error:
            continue
        width, count = (Counter(len(row) for row in rows if len(row) > 1).most_common(1) or [(0, 0)])[0]
        # In a lone column of decimal commas, no row of words splits as the numbers do.
        worded = any(len(row) >= max(2, width - 1) and any(map(str.isalpha, "".join(row))) for row in rows)
        split = sum(len(row) > 1 for row in rows)
        if (worded or remarks) and 2 * split > len(rows) and count > best_count and not (best[0] and delimiter == " "):
            best, best_count = (delimiter, width), count
    return best


def _unquoted(text: str) -> str:
    """Undo a spreadsheet's saving each whole row as one quoted cell."""
    return "\n".join("".join(row) for row in _records(text, "\x1f"))


def read_delimited(name: str, text: str, ascii_like: bool) -> Grid:
    """`ascii_like` says that the bytes were uncompressed UTF-8 without a byte-order mark."""
    if "\0" in text:
        raise InputError(f"{name} is not a format that mixreport reads. Save it as CSV (UTF-8) or Excel.")
    try:
        delimiter, width = _delimiter(text)
        if delimiter is None and text.lstrip().startswith('"'):
            text, ascii_like = _unquoted(text), False
            delimiter, width = _delimiter(text)
        limits.check_shape(name, text.count("\n") - _ROWS_SEEN // 5, width)
        commas = delimiter == "," or (delimiter is None and "," not in text)
        return _read(name, text, delimiter or "\x1f", ascii_like and commas)
    except csv.Error as error:
        raise InputError(f"{name} is not readable as CSV ({error}). Look for a quote that is never closed.") from None


def _read(name: str, text: str, delimiter: str, plain: bool) -> Grid:
    chunks, cells, lengths = [], list[str](), [0]
    for row in _records(text, delimiter):
        cells += row
        lengths.append(len(row))
        if len(cells) >= _CELLS_PER_CHUNK:
            chunks.append(pa.array(cells, TEXT))
            limits.check_cells(name, len(chunks) * _CELLS_PER_CHUNK)
            cells = []
    raw, starts = pa.concat_arrays([*chunks, pa.array(cells, TEXT)]), np.cumsum(lengths)
    if '"' in text:
        _refuse_swallowed_rows(name, raw, starts, delimiter)
        # R takes a quote inside a cell for the start of a quoted one.
        plain = plain and not pc.any(pc.match_substring(raw, '"')).as_py()
    return Grid(name, trimmed(raw), starts, delimiter=delimiter, plain=plain)


def _refuse_swallowed_rows(name: str, cells: pa.Array, starts: Array, delimiter: str) -> None:
    """A stray quote makes one cell of all up to the next quote. Its later lines then have numbers where rows do."""
    for place in pc.indices_nonzero(pc.match_substring_regex(cells, rf"\n.*\x{ord(delimiter):02x}")).to_pylist():
        at = int(np.searchsorted(starts, place, "right")) - 1
        near = (cells[starts[row] : starts[row + 1]].to_pylist() for row in {max(at - 1, 0), at})
        numeric = {column for row in near for column, cell in enumerate(row) if is_number(cell)}
        for line in cells[place].as_py().split("\n")[1:]:
            parts = line.split(delimiter)
            if len(parts) > place - starts[at] and any(is_number(parts[each]) for each in numeric if each < len(parts)):
                raise InputError(
                    f"{name}, row {at + 1}: a quote opens here and is never closed in its row, so it swallows the "
                    "next. Remove it."
                )
