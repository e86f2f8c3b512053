"""Excel and OpenDocument."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from mixreport import limits
from mixreport.findings import Finding
from mixreport.read.tables.grid import Grid
from mixreport.read.tables.names import names_an_id
from mixreport.read.tables.table import fold, split_cells, trimmed

Cell = tuple[int, int]
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


class _Unseen(NamedTuple):
    """What calamine does not tell of a sheet. Errors and formulas that were never worked out read as blank."""

    merged: list[tuple[Cell, Cell]]
    percents: list[Cell]
    errors: int = 0
    formulas: int = 0


def sheets(path: Path, name: str, roles: set[str]) -> dict[str, Callable[[], Grid]]:
    """`roles` has the folded names of the columns that say who is who."""
    from python_calamine import CalamineWorkbook

    content = path.read_bytes()
    archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
    members = archive.namelist() if archive else []
    if archive:
        _check_size(name, archive)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))

    def read(place: int) -> Grid:
        unseen = _Unseen([], [])
        if archive and ("content.xml" in members or "xl/workbook.xml" in members):
            unseen = (_of_open_document if "content.xml" in members else _of_excel)(archive, place)
        sheet = workbook.get_sheet_by_index(place, load_merged_cells="content.xml" not in members)
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        width = len(rows[0]) if rows else 0
        for row, column in unseen.percents:
            if row < len(rows) and column < width and isinstance(rows[row][column], float | int):
                rows[row][column] = _as_percent(rows[row][column])
        _fill_down(rows, unseen.merged if "content.xml" in members else sheet.merged_cell_ranges or [], roles)
        text, numbers = split_cells(cell for row in rows for cell in row)
        lost = {"errors": unseen.errors, "formulas": unseen.formulas}
        notes = [Finding.of("cells_without_values", file=name, **lost)] if any(lost.values()) else []
        return Grid(name, trimmed(text), np.arange(len(rows) + 1) * width, np.array(numbers), notes=notes)

    return {title: partial(read, place) for place, title in enumerate(workbook.sheet_names)}


def _as_percent(share: float) -> str:
    """As the user sees it. A fourth decimal keeps 1.234 from looking like thousands."""
    return re.sub(r"(\.\d{3})$", r"\g<1>0", f"{100 * share:.12g}") + "%"


def _fill_down(rows: list[list[Any]], merged: list[tuple[Cell, Cell]], roles: set[str]) -> None:
    """A label or an ID merged over several rows belongs to each of them. A measurement was still made once."""
    named = {
        column
        for row in rows[:60]
        for column, cell in enumerate(row)
        if merged and isinstance(cell, str) and (fold(cell) in roles or names_an_id(cell))
    }
    for (top, left), (bottom, right) in merged:
        if left == right and top < len(rows) and left < len(rows[top]):
            cell = rows[top][left]
            for row in rows[top + 1 : bottom + 1] if isinstance(cell, str) or left in named else ():
                row[left] = cell


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def _check_size(name: str, archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    limits.check_size(name, sum(member.file_size for member in members), limits.UNPACKED_BYTES, "unpacks to")
    for member in members:
        if member.filename.startswith("xl/worksheets/"):
            # One stray cell far out makes the reader lay out every cell up to it.
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', archive.open(member).read(4000))
            if corner:
                limits.check_shape(name, int(corner[2]), _column_number(corner[1]))


def _percent_styles(archive: zipfile.ZipFile) -> list[bytes]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    # A sign in quotes, or after a backslash, is only printed.
    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind(".//{*}numFmt")}
    percent = {"9", "10"} | {key for key, code in codes.items() if "%" in re.sub(r'"[^"]*"|\\.', "", code)}
    return [b"%d" % at for at, each in enumerate(styles.iterfind("{*}cellXfs/*")) if each.get("numFmtId") in percent]


def _of_excel(archive: zipfile.ZipFile, place: int) -> _Unseen:
    sheet = list(ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"))[place]
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    target = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels")).findall(f"*[@Id='{link}']")[0]
    cells = archive.read("xl/" + "/".join(target.attrib["Target"].split("/")[-2:]))
    unworked = rb"<c\b(?![^>]*t=.str)[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"
    styles = _percent_styles(archive)
    styled = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>]* s="(?:%b)"' % b"|".join(styles), cells) if styles else []
    percents = [(int(row) - 1, _column_number(column) - 1) for column, row in styled]
    return _Unseen([], percents, cells.count(b' t="e"'), len(re.findall(unworked, cells)) if b"<f" in cells else 0)


def _placed(elements: Iterator[ElementTree.Element], repeats: str) -> Iterator[tuple[range, ElementTree.Element]]:
    start = 0
    for element in elements:
        count = int(element.get(_TABLE + repeats, 1))
        yield range(start, start + count), element
        start += count


def _of_open_document(archive: zipfile.ZipFile, place: int) -> _Unseen:
    content, unseen = archive.read("content.xml"), _Unseen([], [])
    if b"rows-spanned" not in content and b'"percentage"' not in content:
        return unseen
    table = list(ElementTree.fromstring(content).iter(_TABLE + "table"))[place]
    for rows, row in _placed(table.iter(_TABLE + "table-row"), "number-rows-repeated"):
        for columns, cell in _placed(iter(row), "number-columns-repeated"):
            down, across = (int(cell.get(f"{_TABLE}number-{each}-spanned", 1)) - 1 for each in ("rows", "columns"))
            if down:
                unseen.merged.append(((rows[0], columns[0]), (rows[0] + down, columns[0] + across)))
            if cell.get(_VALUE_TYPE) == "percentage":
                unseen.percents.extend((at, column) for at in rows for column in columns)
    return unseen
