"""Finding the table in a sheet or text file, under any title and above any footnote."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mixreport.errors import InputError
from mixreport.read.numbers import MISSING_WORDS
from mixreport.read.table import Table, fold, tidy

LOOKAHEAD = 60
_NUMBER_LIKE = re.compile(r"[<>≤≥=]*\s*[-+−]?[.,]?\d[\d.,\s]*(e[-+]?\d+)?%?")


def _is_value(cell: str) -> bool:
    # "Na" is sodium far more often than it is a missing value.
    return bool(_NUMBER_LIKE.fullmatch(fold(cell))) or (fold(cell) in MISSING_WORDS and tidy(cell) != "Na")


def header_row(name: str, rows: Sequence[Sequence[str]]) -> int:
    """The fullest row of words above the first full row of values."""
    filled = [[cell for cell in row if tidy(cell)] for row in rows[:LOOKAHEAD]]
    most = max(map(len, filled), default=0)
    if most == 0:
        raise InputError(f"{name} is empty.")
    best = None
    for position, cells in enumerate(filled):
        if 2 * len(cells) < most or (cells and cells[0].startswith("# ")):
            continue
        values = sum(map(_is_value, cells))
        if best is None:
            # A header may name some columns by numbers, but only a preamble's "Date: 2020" is short too.
            best = position if values == 0 or len(cells) >= most - (not tidy(rows[position][0])) else None
        elif values:
            break
        elif len(cells) > len(filled[best]) or (
            len(cells) == len(filled[best]) and _follows_title(filled, best, position)
        ):
            best = position
    if best is None or all(_is_value(cell) and not cell.strip().isdigit() for cell in filled[best]):
        raise InputError(f"{name} seems to have no header. Put the column names in the first row.")
    return best


def _follows_title(filled: list[list[str]], title: int, position: int) -> bool:
    return (
        len(filled[title]) == 1
        or any(not cells for cells in filled[title:position])
        or any(map(_is_value, filled[title]))
    )


def without_footnotes(table: Table) -> Table:
    """Drop closing lines of lone text that a gap or a comment sign sets off from the data."""
    if len(table.columns) < 2:
        return table
    filled, end = table.filled(), len(table.lines)
    start = end
    while (
        start > 1 and filled[start - 1].sum() == 1 and not _is_value(table.cell(start - 1, filled[start - 1].argmax()))
    ):
        start -= 1
    for row in range(start, end):
        note = table.cell(row, filled[row].argmax())
        if table.lines[row] > table.lines[row - 1] + 1 or note[0] in "#*†" or len(note.split()) > 3:
            kept = table.part(np.arange(row), np.arange(len(table.columns)))
            told = f"{table.name}: the text from row {table.lines[row]} on was taken for a footnote."
            return replace(kept, notes=[*table.notes, told])
    return table


def title_note(name: str, line: int, above: Sequence[Sequence[str]]) -> list[str]:
    titled = any(tidy(cell) for row in above for cell in row)
    return [f"{name}: the header is in row {line}; what stands above it was taken for a title."] if titled else []
