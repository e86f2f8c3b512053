"""Opening a file of any supported format as a `Table`."""

import bz2
import gzip
import io
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from mixreport import limits
from mixreport.errors import InputError, listing, suggest
from mixreport.findings import Finding
from mixreport.read.tables.delimited import read_delimited
from mixreport.read.tables.layout import LOOKAHEAD, header_row, only_data, title_note
from mixreport.read.tables.table import Table, fold, from_frame, spell, split_cells, tidy, trimmed
from mixreport.spec import decode, legible

R_SUFFIXES = (".rds", ".rda", ".rdata")
_UNPACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}


def read_table(source: Path | pd.DataFrame, sheet: str | None, wanted: Iterable[str] = ()) -> Table:
    """`wanted` names columns that must be there, which can single out a workbook's sheet."""
    if isinstance(source, pd.DataFrame):
        limits.check_shape("The data frame", *source.shape)
        return from_frame("The data frame", source).without_empties()
    with guarded(source):
        return _open(source, sheet, list(wanted))


@contextmanager
def guarded(path: Path) -> Iterator[None]:
    """Refuse a missing or oversized file, and turn a reader's failure into a message."""
    try:
        if path.is_dir():
            raise InputError(f"{str(path)!r} is a folder. Name the file inside it.")
        if not path.is_file():
            raise InputError(f"There is no file {str(path)!r}.")
        limits.check_size(legible(path.name), path.stat().st_size, limits.FILE_BYTES)
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(
            f"Cannot read {legible(path.name)}: {str(error)[:200] or 'it is damaged'}. Save it again."
        ) from error


def _open(path: Path, sheet: str | None, wanted: list[str]) -> Table:
    with path.open("rb") as file:
        magic = file.read(16)
    suffix = path.suffix.lower()
    # The bytes decide where they can: a CSV saved as .xls is common.
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _choose(legible(path.name), "sheet", _sheets(path), sheet, wanted)
    if suffix in R_SUFFIXES:
        return _choose(legible(path.name), "data frame", _r_frames(path), sheet, wanted)
    if suffix == ".toml":
        raise InputError(f"{legible(path.name)} is a study file, not data. Pass it with --study.")
    if sheet is not None:
        raise InputError(f"--sheet is for workbooks and R data files, and {legible(path.name)} is neither.")
    if magic.startswith(b"PAR1"):
        return _parquet(path).without_empties()
    if suffix in (".sav", ".zsav", ".dta", ".sas7bdat", ".xpt"):
        return _statistical(path, suffix).without_empties()
    raw = unpacked(path)
    limits.check_lines(legible(path.name), raw)
    text = decode(raw)
    untouched = len(raw) == path.stat().st_size and (raw.isascii() or text.encode() == raw)
    return only_data(read_delimited(legible(path.name), text, untouched).without_empties())


def unpacked(path: Path) -> bytes:
    with path.open("rb") as file:
        magic = file.read(8)
    opener = next((opener for start, opener in _UNPACKERS.items() if magic.startswith(start)), None)
    if opener is None:
        return path.read_bytes()
    # Counting first, a piece at a time, refuses an oversized archive without holding it in memory.
    with opener(path) as file:
        while file.read(1 << 22):
            limits.check_size(legible(path.name), file.tell(), limits.UNPACKED_BYTES, "unpacks to")
        file.seek(0)
        return file.read()


def _choose(
    name: str, noun: str, parts: Mapping[str, Callable[[], Table]], sheet: str | None, wanted: list[str]
) -> Table:
    if sheet is not None:
        matches = [title for title in parts if fold(title) == fold(sheet)]
        if not matches:
            raise InputError(f"{name} has no {noun} {sheet!r}. {suggest(sheet, parts)}")
        return parts[matches[0]]()
    if len(parts) == 1:
        return next(iter(parts.values()))()
    tables = {}
    for title, read in parts.items():
        try:
            tables[title] = read()
        except InputError:
            continue
    fitting = [title for title, table in tables.items() if len(tables) == 1 or all(map(table.has, wanted))]
    if len(fitting) != 1:
        several = f"has {len(parts)} {noun}s: {listing(parts)}. Choose one with --sheet."
        raise InputError(f"{name} {several if parts else f'holds no {noun}.'}")
    tables[fitting[0]].notes.append(Finding.of("part_read", file=name, noun=noun, part=fitting[0]))
    return tables[fitting[0]]


def _check_workbook(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        limits.check_size(
            legible(path.name), sum(member.file_size for member in members), limits.UNPACKED_BYTES, "unpacks to"
        )
        for member in members:
            if member.filename.startswith("xl/worksheets/"):
                # One stray cell far out makes the reader lay out every cell up to it.
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', archive.open(member).read(4000))
                if corner:
                    width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                    limits.check_shape(legible(path.name), int(corner[2]), width)


def _without_values(path: Path, place: int) -> dict[str, int]:
    """How many cells of a sheet are errors, and how many are formulas that were never worked out. Both read as
    blank.
    """
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        sheet = list(ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"))[place]
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        target = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels")).findall(f"*[@Id='{link}']")[0]
        cells = archive.read("xl/worksheets/" + target.attrib["Target"].rpartition("/")[2])
    blank = (
        re.findall(rb"<c\b(?![^>]*t=.str)[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>", cells)
        if b"<f" in cells
        else []
    )
    return {"errors": cells.count(b' t="e"'), "formulas": len(blank)}


def _sheets(path: Path) -> dict[str, Callable[[], Table]]:
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(path):
        _check_workbook(path)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))

    def read(title: str) -> Table:
        sheet = workbook.get_sheet_by_name(title, load_merged_cells=path.suffix.lower() != ".ods")
        rows = sheet.to_python(skip_empty_area=False)
        # A label merged down over several rows belongs to each of them.
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
            if left == right and top < len(rows) and left < len(rows[top]) and isinstance(rows[top][left], str):
                for row in rows[top + 1 : bottom + 1]:
                    row[left] = rows[top][left]
        head = [[spell(cell) if isinstance(cell, float) else str(cell) for cell in row] for row in rows[:LOOKAHEAD]]
        at = header_row(legible(path.name), head)
        text, numbers = split_cells(cell for row in rows[at + 1 :] for cell in row)
        lines, columns = np.arange(at + 1, len(rows)) + 1, [tidy(cell) for cell in head[at]]
        stored = np.reshape(numbers, (len(lines), len(columns)))
        table = Table(
            legible(path.name),
            columns,
            lines,
            trimmed(text),
            stored,
            notes=title_note(legible(path.name), at + 1, head[:at]),
        )
        lost = _without_values(path, workbook.sheet_names.index(title)) if zipfile.is_zipfile(path) else {}
        if any(lost.values()):
            table.notes.append(Finding.of("cells_without_values", file=table.name, **lost))
        return only_data(table.without_empties())

    return {title: lambda title=title: read(title) for title in workbook.sheet_names}  # type: ignore[misc]


def r_objects(path: Path) -> dict[str, Any]:
    """The objects in an .rds or .RData file, read without R."""
    import rdata

    single = path.suffix.lower() == ".rds"
    with warnings.catch_warnings(action="ignore"):  # about R classes that have no Python twin
        parsed = rdata.parser.parse_data(unpacked(path), extension=".rds" if single else ".rda")
        objects = rdata.conversion.convert(parsed, default_encoding="utf-8")
    return {path.stem: objects} if single else {str(title): value for title, value in objects.items()}


def _r_frames(path: Path) -> dict[str, Callable[[], Table]]:
    def read(value: Any) -> Table:
        frame = value if isinstance(value, pd.DataFrame) else value.to_pandas()
        limits.check_shape(legible(path.name), *frame.shape)
        return from_frame(legible(path.name), frame.rename_axis(None)).without_empties()

    frames = {title: value for title, value in r_objects(path).items() if getattr(value, "ndim", 0) == 2}
    frames = {title: pd.DataFrame(value) if isinstance(value, np.ndarray) else value for title, value in frames.items()}
    return {title: lambda value=value: read(value) for title, value in frames.items()}  # type: ignore[misc]


def _parquet(path: Path) -> Table:
    import pyarrow.parquet

    about = pyarrow.parquet.read_metadata(content := io.BytesIO(path.read_bytes()))
    limits.check_shape(legible(path.name), about.num_rows, about.num_columns)
    size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    limits.check_size(legible(path.name), size, limits.UNPACKED_BYTES, "unpacks to")
    return from_frame(legible(path.name), pd.read_parquet(content))


def _statistical(path: Path, suffix: str) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, {".zsav": "read_sav", ".xpt": "read_xport"}.get(suffix, f"read_{suffix[1:]}"))
    about = read(path, metadataonly=True)[1]
    limits.check_shape(legible(path.name), about.number_rows or 0, about.number_columns)
    frame, about = read(path)
    limits.check_shape(legible(path.name), *frame.shape)
    labels = dict(about.variable_value_labels)
    # SAS keeps value labels in a catalog beside the data.
    for catalog in (path.with_name("formats.sas7bcat"), path.with_suffix(".sas7bcat")):
        if suffix in (".sas7bdat", ".xpt") and catalog.is_file():
            formats = {name.upper(): codes for name, codes in pyreadstat.read_sas7bcat(catalog)[1].value_labels.items()}
            for column, title in about.original_variable_types.items():
                labels[column] = formats.get((title or "").upper().rstrip("0123456789."), labels.get(column, {}))
    return from_frame(legible(path.name), frame, labels)
