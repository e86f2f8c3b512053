"""The tables in a sheet or text file: most hold one, and an instrument's export several."""

from dataclasses import replace
from itertools import pairwise, zip_longest

import numpy as np

from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.tables.grid import Grid
from mixreport.read.tables.header import LOOKAHEAD, column_names, header_row, is_like, is_number, only_words
from mixreport.read.tables.margins import without_closing_rows
from mixreport.read.tables.omics import omics_table
from mixreport.read.tables.table import NoTable, Table

_MOST_GAPS = 500  # with more, blank lines are a habit of the file and part nothing
_LONGEST_TITLE = 4
_FEWEST_ROWS = 5  # an instrument's settings and a summary have fewer


def find_table(grid: Grid, header: int | None, wanted: list[str]) -> Table:
    """`header` is the user's row number. `wanted` columns can single out one table of several."""
    if header is None and (table := omics_table(grid)):
        return table
    _refuse_plate(grid)
    cuts = _cuts(grid)
    if header is not None:
        if header > len(grid) or not grid.filled[header - 1]:
            raise InputError(f"{grid.name} has nothing in row {header}, which --header names.")
        return _table(grid, header - 1, next((cut for cut, at in cuts if at >= header), len(grid)))
    sections = list(pairwise([0, *(cut for cut, _ in cuts), len(grid)]))
    headers = {at: stop for (_, at), (_, stop) in zip(cuts, sections[1:], strict=True)}
    try:
        headers = {header_row(grid, *sections[0]): sections[0][1]} | headers
    except NoTable:
        if not cuts:
            raise
    names = {at: grid.row(at) for at in headers}
    large = [
        at for at, stop in headers.items() if _holds_data(grid, at, stop) or list(names.values()).count(names[at]) > 1
    ] or [max(headers, key=lambda at: grid.filled[at : headers[at]].sum())]
    fitting = [at for at in large if len(large) == 1 or _table(grid, at, min(at + 9, headers[at])).has_all(wanted)]
    if len(fitting) != 1:
        places = "; ".join(f"row {at + 1}{_title(grid, at)}" for at in (fitting or large)[:12])
        raise InputError(f"{grid.name} holds several tables. Choose one by its header's row with --header: {places}.")
    return _table(grid, fitting[0], headers[fitting[0]])


def _title(grid: Grid, at: int) -> str:
    words = " ".join(cell for row in grid.rows(at - 1, at) for cell in row if cell)
    return f" ({words[:40]})" if words else ""


def _cuts(grid: Grid) -> list[tuple[int, int]]:
    """Where each further table begins, and its header's row: words over numbers, after a gap or a lone title."""
    apart = grid.filled <= (grid.filled.max(initial=0) > 2)
    gaps, cuts = np.flatnonzero(apart[1:] & ~apart[:-1]) + 1, dict[int, int]()
    for gap in gaps.tolist() if len(gaps) <= _MOST_GAPS else ():
        for at in (gap + np.flatnonzero(~apart[gap : gap + LOOKAHEAD])[:_LONGEST_TITLE]).tolist():
            row, below = grid.row(at), grid.rows(at + 1, at + 9)
            if not only_words(row) and grid.filled[at] > 2:
                break
            named = [bool(top) for top, cell in zip_longest(row, *below[:1] or [[]]) if cell and is_number(cell)]
            if only_words(row) and named and all(named[1:]) and any(named) and not is_like(row, below):
                cuts.setdefault(at, gap)
                break
    return [(gap, at) for at, gap in cuts.items()]


def _holds_data(grid: Grid, at: int, stop: int) -> bool:
    rows = [row for row in grid.rows(at + 1, min(stop, at + LOOKAHEAD)) if any(row)]
    counts = [sum(map(is_number, cells)) for cells in zip_longest(*rows, fillvalue="")]
    enough = len(rows) >= _FEWEST_ROWS or (len(rows) > 1 and len(counts) >= 2 * _FEWEST_ROWS)
    return enough and 2 * max(counts) > len(rows)


def _table(grid: Grid, at: int, stop: int) -> Table:
    names, rows = column_names(grid, at, stop)
    table = grid.table(names, np.arange(rows.stop, stop))
    notes = [Finding.of("two_row_header", file=grid.name, first=rows.start + 1)] if len(rows) > 1 else []
    notes += [Finding.of("title_rows", file=grid.name, header=at + 1)] if grid.filled[: rows.start].any() else []
    notes += [Finding.of("other_tables", file=grid.name, last=stop)] if grid.filled[stop:].any() else []
    table = replace(table, notes=notes + table.notes, plain=table.plain and len(names) == grid.starts[1])
    return without_closing_rows(table.without_empties())


def _refuse_plate(grid: Grid) -> None:
    """Rows A, B, C and D under columns 1, 2, 3 and on."""
    rows = [
        [cell for cell in row[:30] if cell]
        for row in grid.rows(0, LOOKAHEAD * 2 * (grid.filled[:200].max(initial=0) < 60))
    ]
    for at, cells in enumerate(rows):
        letters = [cell for row in rows[at + 1 : at + 17] for cell in row[:2] if len(cell) == 1 and cell.isalpha()]
        if " 1 2 3 4 5 6 " in f" {' '.join(cells)} " and letters[:4] == list("ABCD"):
            raise InputError(
                f"{grid.name}, row {at + 1}: this is a plate grid, with a cell for each well. Export the results as a "
                "list, with a row per well and a column that names its sample."
            )
