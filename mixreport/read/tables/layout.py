"""Finding the table in a sheet or text file, under any title and above any footnote."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.tables.names import names_a_feature, names_an_id
from mixreport.read.tables.numbers import MISSING_WORDS
from mixreport.read.tables.table import Table, fold, tidy

LOOKAHEAD = 60
_NUMBER_LIKE = re.compile(r"[<>≤≥=]*\s*[-+−]?[.,]?\d[\d.,\s]*(e[-+]?\d+)?%?")
_UNIT = re.compile(r"[(\[].*[)\]]|(?!n/a)[a-zµμ\d^*]{1,8}/[a-zµμ\d^./]{1,8}|%|mmhg|years?|yrs?|kg|g|cm|mm|s|ms")
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "avg", "median"}
_COMPANIONS = {"sd", "std", "stdev", "std dev", "se", "sem", "min", "max", "n", "count"}
_WIDEST_LOOK = 200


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
        if 2 * len(cells) < most:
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
    if best is None or _is_data(rows[best], rows[best + 1 : LOOKAHEAD]):
        raise InputError(f"{name} seems to have no header. Put the column names in the first row.")
    return best


def _is_data(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a would-be header looks like the rows under it: numbers over their numbers, and words like their
    words.
    """
    below = [row for row in below if len(row) == len(first) and any(row)]
    columns = [
        (tidy(top), [tidy(cell) for cell in cells if tidy(cell)]) for top, *cells in zip(first, *below, strict=True)
    ]
    numeric = [2 * sum(map(_is_value, cells)) > len(cells) for _, cells in columns]
    numbers = [(top, cells) for (top, cells), flag in zip(columns, numeric, strict=True) if flag]
    words = [(top, cells) for (top, cells), flag in zip(columns, numeric, strict=True) if cells and not flag]
    if not any(_NUMBER_LIKE.fullmatch(top) for top, _ in numbers) or not all(_is_value(top) for top, _ in numbers):
        return False
    if any(_skeleton(top) in map(_skeleton, cells) for top, cells in words):
        return True
    # Samples, years or wavelengths can name columns by numbers, but then beside a corner that is blank or a known word.
    if any(not top or names_an_id(top) or names_a_feature(top) for top, _ in words):
        return False
    tops = pd.to_numeric([top for top, _ in numbers], errors="coerce")
    counted = (
        not (tops % 1).any() and (len(tops) > 3 or np.ptp(tops) == len(tops) - 1 > 0) and (np.diff(tops) > 0).all()
    )
    return not counted


def _skeleton(word: str) -> str:
    return re.sub(r"\d+", "0", word)


def _follows_title(filled: list[list[str]], title: int, position: int) -> bool:
    cells, gap = filled[title], not all(filled[title:position])
    return gap or len(cells) == 1 or cells[0].startswith("#") or any(map(_is_value, cells))


def only_data(table: Table) -> Table:
    """The table without a row of units under its header, or totals and footnotes under its data."""
    return _without_units(_without_totals(_without_footnotes(table)))


def _without_rows(table: Table, rows: range, what: str) -> Table:
    kept = table.part(np.delete(np.arange(len(table.lines)), rows), np.arange(len(table.columns)))
    note = Finding.of(what, file=table.name, first=table.lines[rows[0]], last=table.lines[rows[-1]])
    return replace(kept, notes=[*table.notes, note])


def _cells(table: Table, row: int) -> list[str]:
    return [table.cell(row, column) for column in range(min(len(table.columns), _WIDEST_LOOK))]


def _without_units(table: Table) -> Table:
    if len(table.lines) < 3:
        return table
    words = [cell for cell in _cells(table, 0) if cell]
    pairs = zip(_cells(table, 0), _cells(table, 1), strict=True)
    over_numbers = [fold(top) for top, under in pairs if _NUMBER_LIKE.fullmatch(under)]
    if any(map(_NUMBER_LIKE.fullmatch, words)) or not any(map(_UNIT.fullmatch, over_numbers)):
        return table
    return _without_rows(table, range(1), "units_row")


def _without_totals(table: Table) -> Table:
    """Closing rows that begin with "Total", "Mean" or "SD" are a spreadsheet's summary of the rest."""
    start, words = len(table.lines), list[str]()
    while start > 1:
        word = fold(next((cell for cell in _cells(table, start - 1) if cell), "")).strip(":.")
        if word not in _SUMMARIES | _COMPANIONS:
            break
        start, words = start - 1, [*words, word]
    # A word that also labels rows higher up, as "average" might, is a level.
    above = {
        fold(cell) for row in range(max(0, start - LOOKAHEAD), start if words else 0) for cell in _cells(table, row)
    }
    if not _SUMMARIES.intersection(words) or len(set(words)) < len(words) or above.intersection(words):
        return table
    return _without_rows(table, range(start, len(table.lines)), "totals_rows")


def _without_footnotes(table: Table) -> Table:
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
            return _without_rows(table, range(row, end), "footnote_rows")
    return table


def title_note(name: str, line: int, above: Sequence[Sequence[str]]) -> list[Finding]:
    titled = any(tidy(cell) for row in above for cell in row)
    return [Finding.of("title_rows", file=name, header=line)] if titled else []
