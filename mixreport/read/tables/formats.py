"""Opening a file of any supported format as a `Table`."""

import bz2
import gzip
import io
import lzma
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from mixreport import limits
from mixreport.errors import InputError, listing, suggest
from mixreport.findings import Finding
from mixreport.read.tables import statistical, workbooks
from mixreport.read.tables.delimited import read_delimited
from mixreport.read.tables.grid import Grid
from mixreport.read.tables.sections import find_table
from mixreport.read.tables.table import NoTable, Table, fold, from_frame
from mixreport.spec import decode, legible

R_SUFFIXES = (".rds", ".rda", ".rdata")
_UNPACKERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda path: pa.input_stream(path.open("rb"), compression="zstd"),
}


@dataclass(frozen=True)
class Sought:
    """Which table of a file is meant. `wanted` columns must be in it, and `roles` are those that say who is who."""

    sheet: str | None = None
    header: int | None = None
    wanted: list[str] = field(default_factory=list)
    roles: list[str] = field(default_factory=list)


def read_table(source: Path | pd.DataFrame, sought: Sought) -> Table:
    if isinstance(source, pd.DataFrame):
        limits.check_shape("The data frame", *source.shape)
        return from_frame("The data frame", source).without_empties()
    with guarded(source):
        return _open(source, legible(source.name), sought)


@contextmanager
def guarded(path: Path) -> Iterator[None]:
    """Refuse a missing or oversized file, and turn a reader's failure into a message."""
    try:
        if path.is_dir():
            raise InputError(f"{str(path)!r} is a folder. Name the file inside it.")
        if not path.is_file():
            raise InputError(f"There is no file {str(path)!r}.")
        limits.check_size(legible(path.name), path.stat().st_size, limits.FILE_BYTES)
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(
            f"Cannot read {legible(path.name)}: {str(error)[:200] or 'it is damaged'}. Save it again."
        ) from error


def _open(path: Path, name: str, sought: Sought) -> Table:
    with path.open("rb") as file:
        magic = file.read(16)
    suffix = path.suffix.lower()

    def table_in(grid: Callable[[], Grid]) -> Table:
        return find_table(grid(), sought.header, sought.wanted)

    # The bytes decide where they can: a CSV saved as .xls is common.
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheets = workbooks.sheets(path, name, set(map(fold, sought.roles)))
        return _choose(name, "sheet", {title: partial(table_in, each) for title, each in sheets.items()}, sought)
    if suffix == ".toml":
        raise InputError(f"{name} is a study file, not data. Pass it with --study.")
    if sought.header and (suffix in (*R_SUFFIXES, *statistical.READERS) or magic.startswith(b"PAR1")):
        raise InputError(f"--header is for text files and workbooks, and {name} is neither.")
    if suffix in R_SUFFIXES:
        return _choose(name, "data frame", _r_tables(path, name), sought)
    if suffix in statistical.READERS:
        return _choose(name, "data set", statistical.data_sets(path, name), sought)
    if sought.sheet is not None:
        raise InputError(f"--sheet is for workbooks and R data files, and {name} is neither.")
    if magic.startswith(b"PAR1"):
        return _parquet(path, name).without_empties()
    raw = unpacked(path)
    limits.check_lines(name, raw)
    text = decode(raw)
    untouched = len(raw) == path.stat().st_size and (raw.isascii() or text.encode() == raw)
    return table_in(partial(read_delimited, name, text, untouched))


def unpacked(path: Path) -> bytes:
    with path.open("rb") as file:
        magic = file.read(8)
    opener = next((opener for start, opener in _UNPACKERS.items() if magic.startswith(start)), None)
    if opener is None:
        return path.read_bytes()
    # Counting first, a piece at a time, refuses an oversized archive without holding it in memory.
    with opener(path) as file:
        size = 0
        while piece := file.read(1 << 22):
            limits.check_size(legible(path.name), size := size + len(piece), limits.UNPACKED_BYTES, "unpacks to")
    with opener(path) as file:
        return file.read(size)


def _choose(name: str, noun: str, parts: Mapping[str, Callable[[], Table]], sought: Sought) -> Table:
    if sought.sheet is not None:
        matches = [title for title in parts if fold(title) == fold(sought.sheet)]
        if not matches:
            raise InputError(f"{name} has no {noun} {sought.sheet!r}. {suggest(sought.sheet, parts)}")
        return parts[matches[0]]()
    if len(parts) == 1:
        return next(iter(parts.values()))()
    tables, troubles = {}, []
    for title, read in parts.items():
        try:
            tables[title] = read()
        except InputError as trouble:
            troubles += [] if isinstance(trouble, NoTable) else [trouble]
    if len(troubles) == 1 and not tables:
        raise troubles[0]
    alone, told = len(tables) + len(troubles) == 1, bool(sought.wanted)
    fitting = [title for title, table in tables.items() if alone or (told and table.has_all(sought.wanted))]
    if len(fitting) != 1:
        several = f"has {len(parts)} {noun}s: {listing(parts)}. Choose one with --sheet."
        raise InputError(f"{name} {several if parts else f'holds no {noun}.'}")
    table = tables[fitting[0]]
    return replace(table, notes=[*table.notes, Finding.of("part_read", file=name, noun=noun, part=fitting[0])])


def _r_tables(path: Path, name: str) -> dict[str, Callable[[], Table]]:
    """The data frames and matrices or, failing those, the numeric vectors."""
    from mixreport.read.tables.r_data import r_objects, r_table

    objects = r_objects(unpacked(path), legible(path.stem))
    titles = [title for title, each in objects.items() if each.is_table]
    titles = titles or [title for title, each in objects.items() if each.is_vector]
    return {title: partial(r_table, name, title, objects[title]) for title in titles}


def _parquet(path: Path, name: str) -> Table:
    import pyarrow.parquet

    about = pyarrow.parquet.read_metadata(content := io.BytesIO(path.read_bytes()))
    limits.check_shape(name, about.num_rows, about.num_columns)
    size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    limits.check_size(name, size, limits.UNPACKED_BYTES, "unpacks to")
    return from_frame(name, from_arrow(pyarrow.parquet.read_table(content)))


def from_arrow(table: Any) -> pd.DataFrame:
    """Whole numbers stay whole beside a null: as floats, long IDs would run together."""
    return pa.table(table).to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None
    )
