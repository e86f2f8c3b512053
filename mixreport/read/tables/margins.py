"""Rows above and below the data that describe it: units, limits, totals and footnotes."""

import re
from dataclasses import replace

import numpy as np

from mixreport.findings import Finding
from mixreport.read.tables.header import LOOKAHEAD, Row, is_like, is_number, is_value
from mixreport.read.tables.numbers import UNIT, Kind, word_kinds
from mixreport.read.tables.table import Table, fold, trimmed

_UNIT = re.compile(rf"[(\[].*[)\]]|(?!n/a)(?:{UNIT})")
_LIMIT = re.compile(r"(\w+ )?([lu]?lo[dq]|limit of (detection|quanti\w+)|detection limit)( \(.*\))?")
_SUMMARY = re.compile(r"((grand|group|sub|geometric|overall) ?)?(totals?|sum|mean|average|avg|median)( \(.*\))?")
_COMPANION = re.compile(
    r"(std\.?|standard) ?(dev(iation)?|error( of( the)? mean)?)?|st\.? "
    r"?dev|s\.?d|s\.?e(\.?m)?|min(imum)?|max(imum)?|n|count"
    r"|range|iqr|variance|%? ?cv ?%?|coefficient of variation|number of values|\d+% percentile|((lower|upper) )?95% "
    r"ci.*"
)
_WIDEST_LOOK = 200
_DEEPEST = 8


def _without_rows(table: Table, rows: range, what: str) -> Table:
    if not rows:
        return table
    kept = table.part(np.delete(np.arange(len(table.lines)), rows), np.arange(len(table.columns)))
    note = Finding.of(what, file=table.name, first=table.lines[rows[0]], last=table.lines[rows[-1]])
    return replace(kept, notes=[*table.notes, note])


def _rows(table: Table, start: int, stop: int) -> list[list[str]]:
    columns = range(min(len(table.columns), _WIDEST_LOOK))
    return [[table.cell(row, each) for each in columns] for row in range(max(start, 0), min(stop, len(table.lines)))]


def _label(row: Row) -> str:
    return fold(next(filter(None, row), "")).strip(":.")


def _lacks_an_id(row: Row, data: list[list[str]]) -> bool:
    """Whether a row is named by a plain word where subjects are numbered, and has none of their levels."""
    numbered = np.mean([bool(re.search(r"\d", _label(each))) for each in data]) >= 0.9
    return bool(numbered and not re.search(r"\d", _label(row)) and not is_like(row, data))


def _names_a_limit(row: Row, data: list[list[str]]) -> bool:
    return bool(_LIMIT.fullmatch(_label(row))) and not is_like(row, data)


def without_descriptions(table: Table) -> Table:
    """The table without the rows of units, codes and limits that continue its header."""
    depth = min(_DEEPEST, len(table.lines) // 2)
    head, data = _rows(table, 0, depth), _rows(table, depth, depth + 20)
    numeric = [2 * sum(map(is_number, cells)) > sum(map(bool, cells)) for cells in zip(*data, strict=True)]
    count = 0
    for row in head:
        over = [fold(cell) for cell, flag in zip(row, numeric, strict=True) if flag and cell]
        words = bool(over) and not any(map(is_number, over))
        units = words and any(map(_UNIT.fullmatch, over))
        codes = words and len(over) > 1 and (word_kinds(trimmed(over)) == Kind.text).all() and not is_like(row, data)
        # Amid such rows, one of numbers is no subject either.
        if not (
            units or codes or _names_a_limit(row, data) or (count and not all(numeric) and _lacks_an_id(row, data))
        ):
            break
        count += 1
    return _without_rows(table, range(count), "description_rows")


def without_closing_rows(table: Table) -> Table:
    return _without_totals(_without_limits(_without_totals(_without_footnotes(table))))


def _without_limits(table: Table) -> Table:
    """Rows such as LOD, and those set off by a gap that are named unlike any subject."""
    end = len(table.lines)
    start = max(end - _DEEPEST, (end + 1) // 2)
    tail, data = _rows(table, start, end), _rows(table, start - 20, start)
    for at in range(start, end):
        block, gap = tail[at - start :], table.lines[at] > table.lines[at - 1] + 1
        limits = [_names_a_limit(row, data) for row in block]
        unnamed = [limit or _lacks_an_id(row, data) for row, limit in zip(block, limits, strict=True)]
        unlike = not any(is_like(row, data) or is_value(_label(row)) for row in block)
        if unlike and ((limits[0] and all(unnamed)) or (gap and (any(limits) or all(unnamed)))):
            return _without_rows(table, range(at, end), "limit_rows")
    return table


def _without_totals(table: Table) -> Table:
    """Closing rows that begin with "Total", "Mean" or "SD" are a spreadsheet's summary of the rest."""
    start, words = len(table.lines), list[str]()
    while (
        start > 1
        and (word := _label(_rows(table, start - 1, start)[0]))
        and (_SUMMARY.fullmatch(word) or _COMPANION.fullmatch(word))
    ):
        start, words = start - 1, [*words, word]
    # A word that also labels rows higher up, as "average" might, is a level.
    above = {fold(cell) for row in _rows(table, start - LOOKAHEAD, start if words else 0) for cell in row}
    only_level = len(set(words)) == 1 and len(words) > 1 and table.lines[start] == table.lines[start - 1] + 1
    if not any(map(_SUMMARY.fullmatch, words)) or only_level or above.intersection(words):
        return table
    return _without_rows(table, range(start, len(table.lines)), "totals_rows")


def _without_footnotes(table: Table) -> Table:
    """Drop closing lines of lone text that a gap or a comment sign sets off from the data."""
    if len(table.columns) < 2:
        return table
    filled, end = table.filled(), len(table.lines)
    start = end
    while (
        start > 1 and filled[start - 1].sum() == 1 and not is_value(table.cell(start - 1, filled[start - 1].argmax()))
    ):
        start -= 1
    for row in range(start, end):
        note = table.cell(row, filled[row].argmax())
        if table.lines[row] > table.lines[row - 1] + 1 or note[0] in "#*†" or len(note.split()) > 3:
            return _without_rows(table, range(row, end), "footnote_rows")
    return table
