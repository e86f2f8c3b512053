"""CSV and its relatives."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mixreport import limits
from mixreport.core import Array
from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.tables.layout import LOOKAHEAD, header_row, title_note
from mixreport.read.tables.table import Table, tidy, trimmed

# A comma comes late: it also stands inside numbers.
_DELIMITERS = "\t;|, "
_CELLS_PER_CHUNK = 500_000


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)


def _delimiter(text: str) -> str | None:
    """The one that cuts the most rows into equally many cells, or None for a single column."""
    head, best, best_count = text[:1_000_000], None, 0
    for delimiter in _DELIMITERS:
        try:
            rows = [row for row in islice(_records(head, delimiter), LOOKAHEAD) if row]
        except csv.Error:
            continue
        width, count = (Counter(len(row) for row in rows if len(row) > 1).most_common(1) or [(0, 0)])[0]
        # In a lone column of decimal commas, no row of words splits as the numbers do.
        worded = any(len(row) >= max(2, width - 1) and any(map(str.isalpha, "".join(row))) for row in rows)
        split = sum(len(row) > 1 for row in rows)
        if worded and 2 * split > len(rows) and count > best_count and not (best and delimiter == " "):
            best, best_count = delimiter, count
    return best


def _unquoted(text: str) -> str:
    """Undo a spreadsheet's saving each whole row as one quoted cell."""
    return "\n".join("".join(row) for row in _records(text, "\x1f"))


def read_delimited(name: str, text: str, ascii_like: bool) -> Table:
    """`ascii_like` says that the bytes were uncompressed UTF-8 without a byte-order mark."""
    if "\0" in text:
        raise InputError(f"{name} is not a format that mixreport reads. Save it as CSV (UTF-8) or Excel.")
    try:
        delimiter = _delimiter(text)
        if delimiter is None and text.lstrip().startswith('"'):
            text, ascii_like = _unquoted(text), False
            delimiter = _delimiter(text)
        commas = delimiter == "," or (delimiter is None and "," not in text)
        return _read(name, text, delimiter or "\x1f", ascii_like and commas)
    except csv.Error as error:
        raise InputError(f"{name} is not readable as CSV ({error}). Look for a quote that is never closed.") from None


def _read(name: str, text: str, delimiter: str, plain: bool) -> Table:
    limits.check_shape(name, text.count("\n") - LOOKAHEAD, 1)
    head = list(islice(_records(text, delimiter), LOOKAHEAD))
    at = header_row(name, head)
    columns, body = [tidy(cell) for cell in head[at]], [row for row in head[at + 1 :] if row]
    if body and all(len(row) == len(columns) + 1 and row[-1].strip() for row in body) and _row_names(body):
        columns, plain = ["", *columns], False
    width = len(columns)
    limits.check_shape(name, text.count("\n") - LOOKAHEAD, width)
    chunks, cells, count, short, writes_empties = [], list[str](), 0, [], False
    for count, row in enumerate(islice(_records(text, delimiter), at + 1, None), 1):
        if len(row) == width:
            writes_empties = writes_empties or (not row[-1] and any(row))
        else:
            short += [at + 1 + count] if 1 < len(row) < width and any(row[1:]) else []
            row, plain = _fitted(name, at + 1 + count, row, width, delimiter), plain and not row
        cells += row
        if len(cells) >= _CELLS_PER_CHUNK:
            chunks.append(trimmed(cells))
            cells = []
    lines, text_cells = np.arange(count) + at + 2, pa.concat_arrays([*chunks, trimmed(cells)])
    if '"' in text:
        _refuse_swallowed_rows(name, text_cells, lines, width, delimiter)
        # R takes a quote inside a cell for the start of a quoted one.
        plain = plain and not pc.any(pc.match_substring(text_cells, '"')).as_py()
    notes = title_note(name, at + 1, head[:at])
    # Where other rows spell out an empty last cell, a short row has lost one, and the rest may have shifted.
    if short and writes_empties and columns[-1]:
        raise InputError(
            f"{name}, row {short[0]}: fewer cells than the header's {width}. Add the missing ones, even if empty."
        )
    if short and columns[-1]:
        notes.append(Finding.of("short_rows", file=name, count=len(short), first=short[0]))
    return Table(name, columns, lines, text_cells, None, plain and at == 0, notes, delimiter=delimiter)


def _refuse_swallowed_rows(name: str, cells: pa.Array, lines: Array, width: int, delimiter: str) -> None:
    """A stray quote makes one cell of everything up to the next quote, whole rows included."""
    broken = pc.and_(pc.match_substring(cells, "\n"), pc.greater_equal(pc.count_substring(cells, delimiter), width - 1))
    # Trimming has taken the line break from a cell that a ditto mark opened.
    dittos = pc.and_(pc.ends_with(cells, delimiter), pc.greater_equal(pc.count_substring(cells, delimiter), width - 1))
    if len(places := pc.indices_nonzero(pc.or_(broken, dittos))):
        raise InputError(
            f"{name}, row {lines[places[0].as_py() // width]}: a quote opens here and is never closed in its row, "
            "so it swallows the next. Remove it."
        )


def _row_names(body: list[list[str]]) -> bool:
    """Whether the first cells are what R's write.table leaves out of its header."""
    first = [row[0] for row in body]
    counted = first == [str(number + 1) for number in range(len(body))]
    return counted or (len(set(first)) == len(first) and not any(cell.lstrip("-").isdigit() for cell in first))


def _fitted(name: str, line: int, row: list[str], width: int, delimiter: str) -> list[str]:
    """A row cut or padded to the header's width. Cells left off its end are empty; extra ones must be."""
    if any(cell.strip() for cell in row[width:]):
        cure = "A number or text that holds a comma needs quotes." if delimiter == "," else "Remove the extra cell."
        raise InputError(f"{name}, row {line}: {len(row)} cells, but the header has {width}. {cure}")
    return row[:width] + [""] * (width - len(row))
