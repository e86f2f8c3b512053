"""Which rows name the columns."""

import re
from collections.abc import Sequence
from itertools import accumulate, zip_longest

import numpy as np
import pandas as pd

from mixreport.read.tables.grid import Grid
from mixreport.read.tables.names import names_a_feature, names_an_id, skeleton
from mixreport.read.tables.numbers import MISSING_WORDS
from mixreport.read.tables.table import NoTable, fold, tidy

LOOKAHEAD = 60
_LONGEST_PREAMBLE = 2000
_NUMBER_LIKE = re.compile(r"[<>≤≥=*]*\s*[-+−]?[.,]?\d[\d.,\s]*(e[-+]?\d+)?%?")
Row = Sequence[str]


def is_number(cell: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(fold(cell)))


def is_value(cell: str) -> bool:
    # "Na" is sodium far more often than it is a missing value.
    return is_number(cell) or (fold(cell) in MISSING_WORDS and tidy(cell) != "Na")


def only_words(row: Row) -> bool:
    return not any(is_value(cell) for cell in row if cell)


def is_like(row: Row, others: Sequence[Row]) -> bool:
    """Whether one of a row's words could come from its column in the other rows, as an ID or a level would."""
    columns = zip_longest(row, *others, fillvalue="")
    return any(not is_value(top) and skeleton(top) in map(skeleton, cells) for top, *cells in columns)


def header_row(grid: Grid, start: int, stop: int) -> int:
    """The fullest row of words above the first full row of values."""
    filled = grid.filled[start : min(stop, start + _LONGEST_PREAMBLE)]
    if not filled.any():
        raise NoTable(f"{grid.name} is empty.")
    first = start + int((2 * filled >= filled.max()).argmax())
    under = next((at for at in range(first, start + len(filled)) if "".join(grid.row(at))[:1] not in "#"), first)
    rows = grid.rows(under, min(stop, under + LOOKAHEAD))
    if (
        under > first
        and grid.filled[under] >= grid.filled[first]
        and only_words(rows[0])
        and not is_like(rows[0], rows[1:])
    ):
        return under
    rows = grid.rows(first, min(stop, first + LOOKAHEAD))
    best = _fullest(rows)
    if best is None or _is_data(rows[best], rows[best + 1 :]):
        raise NoTable(
            f"{grid.name} seems to have no header. Put the column names in the first row, or give their row with "
            f"--header."
        )
    return first + best


def _fullest(rows: Sequence[Row]) -> int | None:
    filled, best = [[cell for cell in row if cell] for row in rows], None
    most = max(map(len, filled))
    for position, cells in enumerate(filled):
        if 2 * len(cells) < most:
            continue
        if best is None:
            # A header may name some columns by numbers, but only a preamble's "Date: 2020" is short too.
            best = position if only_words(cells) or len(cells) >= most - (not rows[position][0]) else None
        elif not only_words(cells):
            break
        elif (lead := len(set(cells)) - len(set(filled[best]))) > 0 or (
            lead == 0 and _follows_title(filled, best, position)
        ):
            best = best if is_like(rows[position], rows[position + 1 :]) else position
    return best


def _follows_title(filled: list[list[str]], title: int, position: int) -> bool:
    cells, gap = filled[title], not all(filled[title:position])
    return gap or len(cells) == 1 or not only_words(cells)


def _is_data(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a would-be header has numbers over the numbers below it, and words like their words."""
    below = [row for row in below if len(row) == len(first) and any(row)]
    columns = [
        (tidy(top), [tidy(cell) for cell in cells if tidy(cell)]) for top, *cells in zip(first, *below, strict=True)
    ]
    numeric = [2 * sum(map(is_value, cells)) > len(cells) for _, cells in columns]
    numbers = [(top, cells) for (top, cells), flag in zip(columns, numeric, strict=True) if flag]
    words = [(top, cells) for (top, cells), flag in zip(columns, numeric, strict=True) if cells and not flag]
    if not any(_NUMBER_LIKE.fullmatch(top) for top, _ in numbers) or not all(is_value(top) for top, _ in numbers):
        return False
    if any(skeleton(top) in map(skeleton, cells) for top, cells in words):
        return True
    # Samples, years or wavelengths can name columns by numbers, but then beside a corner that is blank or a known word.
    if any(not top or names_an_id(top) or names_a_feature(top) for top, _ in words):
        return False
    tops = pd.to_numeric([top for top, _ in numbers], errors="coerce")
    counted = (
        not (tops % 1).any() and (len(tops) > 3 or np.ptp(tops) == len(tops) - 1 > 0) and (np.diff(tops) > 0).all()
    )
    return not counted


def column_names(grid: Grid, at: int, stop: int) -> tuple[list[str], range]:
    """The names, and their rows. Where one row leaves a column without a name of its own, two may give it one."""
    names, below = grid.row(at), grid.rows(at + 1, min(stop, at + LOOKAHEAD))
    if _has_row_names(len(names), [row for row in below if row]):
        return ["", *names], range(at, at + 1)
    used = {column for row in below[1:] for column, cell in enumerate(row) if cell}

    def complete(names: list[str]) -> bool:
        own = [name for column, name in enumerate(names) if column in used and (name or column)]
        return all(own) and len(set(own)) == len(own)

    for top in () if complete(names) or len(below) < 2 else (at, at - 1)[: 1 + (at > 0)]:
        upper, lower = grid.rows(top, top + 2)
        worded = all(only_words(row) and sum(map(bool, row)) > 1 for row in (upper, lower))
        if worded and not is_like(lower, below[1:]) and complete(joined := _joined(upper, lower)):
            return joined, range(top, top + 2)
    return names, range(at, at + 1)


def _joined(upper: Row, lower: Row) -> list[str]:
    """A name in the upper row spans the columns up to the next."""
    tops, unders = zip(*zip_longest(upper, lower, fillvalue=""), strict=True)
    spans: list[str] = list(accumulate(tops, lambda left, own: own or left))
    return [
        " ".join(dict.fromkeys([span, under])).strip() if under else top
        for top, span, under in zip(tops, spans, unders, strict=True)
    ]


def _has_row_names(width: int, body: list[list[str]]) -> bool:
    """Whether the first cells are what R's write.table leaves out of its header."""
    if not body or not all(len(row) == width + 1 and row[-1] for row in body):
        return False
    first = [row[0] for row in body]
    counted = first == [str(number + 1) for number in range(len(body))]
    # Under a short header, whole numbers could as well be the first halves of decimal commas.
    return counted or (len(set(first)) == len(first) and (width > 9 or not any(map(is_number, first))))
