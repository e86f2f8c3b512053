"""A table's columns as numbers or as levels."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from mixreport.core import Array
from mixreport.errors import InputError, suggest
from mixreport.read.tables.names import names_cycles
from mixreport.read.tables.numbers import BLANK_WORDS, MISSING_WORDS, Kind, Numbers, parse_numbers, texts
from mixreport.read.tables.table import Table, fold, spell, tidy
from mixreport.spec import Reading
from mixreport.thresholds import FEWEST_NAMED

_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))[.,]0*")
_DECIMAL = re.compile(r"(-?(?:0|[1-9]\d*))[.,](\d*[1-9])0*")
# Words that tell something of the value. To drop them as missing would drop one end of the data.
_A_RESULT = re.compile(
    r"(?i)[<>≤≥+*]|\b(lo|hi|neg|pos|oor|under|over|below|above|trace|sat|max|min)(w|gh|ative|itive)?\b|range|limit|detect|react"
)
_GENOTYPE = re.compile(r"([a-z])/?\1")


def level_key(text: str) -> str:
    """`Control` and `control `, or `1` and `1.0`, are one level. `007` is not `7`, nor `Aa` `aa`."""
    key = fold(text)
    if _GENOTYPE.fullmatch(key):
        return tidy(text)
    if decimal := _DECIMAL.fullmatch(key):
        return f"{decimal[1]}.{decimal[2]}"
    return whole[1] if (whole := _WHOLE.fullmatch(key)) else key


def id_key(text: str) -> str:
    """IDs keep their zeros and decimals: 1.1 and 1.10 may be two people."""
    return whole[1] if not text.isalnum() and (whole := _WHOLE.fullmatch(text)) else text.casefold()


@dataclass(frozen=True, eq=False)
class Levels:
    """Each row's level (−1 where missing). `codes` are the stored numbers behind value labels.

    `spellings` lists how each level is written and, last, how a missing one is.
    """

    column: str
    index: Array
    names: list[str]
    codes: list[str | None]
    spellings: list[list[str]]

    def rare(self, subjects: Array) -> Array:
        """For each level, whether so few subjects hold it that it could point to them."""
        held = self.index >= 0
        pairs = pd.unique(self.index[held].astype(np.int64) * (len(subjects) + 1) + subjects[held] + 1)
        return np.bincount(pairs // (len(subjects) + 1), minlength=len(self.names)) < FEWEST_NAMED

    @property
    def row_keys(self) -> Array:
        """Each row's level in the form that compares across columns; "" where it is missing."""
        return np.array([*map(level_key, self.names), ""])[self.index]

    def lookup(self, wanted: str) -> int | None:
        for keys in ([level_key(name) for name in self.names], self.codes):
            if level_key(wanted) in keys:
                return keys.index(level_key(wanted))
        return None

    def find(self, wanted: str) -> int:
        found = self.lookup(wanted)
        if found is None:
            raise InputError(f"Column {self.column!r} has no level {wanted!r}. {suggest(wanted, self.names)}")
        return found


def natural_order(name: str) -> tuple[float, list[tuple[int, str]]]:
    """Numbers by value, and `visit 2` before `visit 10`."""
    number = float(name) if re.fullmatch(r"-?\d+(\.\d+)?", name) else np.inf
    return number, [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", name.casefold())]


def speaking_rows(codes: Array, subjects: Array) -> Array:
    """Each row itself or, where its code is blank (−1), a row of its subject that has their one and only code."""
    rows, known = np.arange(len(codes)), (codes >= 0) & (subjects >= 0)
    if known.all() or subjects.max() + 1 == len(subjects):
        return rows
    source, lowest = np.full(subjects.max() + 2, -1), np.full(subjects.max() + 2, codes.max())
    source[subjects[known]] = rows[known]
    np.minimum.at(lowest, subjects[known], codes[known])
    source[subjects[known & (codes != lowest[subjects])]] = -1
    return np.where((codes < 0) & (source[subjects] >= 0), source[subjects], rows)


class Unreadable(NamedTuple):
    """Where a cell is, and a `message` that quotes it. Only the place is stored: a cell may be about a person."""

    place: str
    message: str


@dataclass(frozen=True, eq=False)
class Source:
    """A table, with the user's word on its decimal mark and missing codes."""

    table: Table
    spec: Reading

    def codes(self, column: int) -> set[str]:
        """The missing codes given for every column, or as COLUMN=CODE for this one.

        A bare 0 is meant for measurements: as a group or a time it is an ordinary value. See `measurements`.
        """
        general, own = set(), set()
        for entry in self.spec.missing:
            name, _, code = entry.rpartition("=")
            if not name:
                general.add(level_key(entry))
            elif fold(name) == fold(self.table.columns[column]) or self.is_spread(name, column):
                own.add(level_key(code))
        return (general - {"0"}) | own

    def is_spread(self, name: str, column: int) -> bool:
        """Whether this is an analyte's column, and `name` that of the long table's values."""
        return fold(name) == fold(self.table.spread or "") and self.table.columns[column] not in self.table.annotation

    def measurements(self, values: Array) -> Array:
        """A copy of markers' values, without their zeros if 0 is a code for missing."""
        return np.where((values == 0) & ("0" in map(level_key, self.spec.missing)), np.nan, values)

    def is_private(self, entry: str) -> bool:
        """Whether a code for missing is a word so rare that it may be a remark about a person."""
        word = fold(entry.rpartition("=")[2])
        if word in MISSING_WORDS or pd.notna(pd.to_numeric(word, errors="coerce")):
            return False
        return pc.sum(pc.equal(pc.utf8_lower(self.table.text), word)).as_py() < FEWEST_NAMED

    @cached_property
    def numbers(self) -> Numbers:
        parsed = parse_numbers(self.table, self.spec.decimal)
        below, above = ({level_key(word) for word in words} for words in (self.spec.below, self.spec.above))
        for column in range(len(self.table.columns) if self.spec.missing or below or above else 0):
            for codes, kind in (
                (self.codes(column), Kind.missing),
                (below, Kind.below_limit),
                (above, Kind.above_limit),
            ):
                if not codes:
                    continue
                hit = np.isin(parsed.values[:, column], pd.to_numeric(list(codes), errors="coerce"))
                hit &= parsed.kinds[:, column] == Kind.number
                if (parsed.kinds[:, column] > Kind.missing).any():
                    index, words, _ = texts(self.table, column)
                    hit |= np.array([level_key(word) in codes for word in words])[index]
                parsed.values[hit, column], parsed.kinds[hit, column] = np.nan, kind
                parsed.plain[column] &= not hit.any()
        return parsed


@dataclass(frozen=True, eq=False)
class Column:
    """`joined` gives, for each row of the data, its row in this column's table (−1: none)."""

    source: Source
    position: int
    joined: Array | None = None

    @property
    def name(self) -> str:
        return self.source.table.columns[self.position]

    def _aligned(self, cells: Array, absent: float) -> Array:
        return cells if self.joined is None else np.where(self.joined < 0, absent, cells[self.joined])

    @property
    def values(self) -> Array:
        return self._aligned(self.source.numbers.values[:, self.position], np.nan)

    @property
    def kinds(self) -> Array:
        return self._aligned(self.source.numbers.kinds[:, self.position], Kind.missing)

    @property
    def plain(self) -> bool:
        """Whether R's read.csv would find the same numbers in the data file."""
        return self.joined is None and bool(self.source.numbers.plain[self.position])

    def cell(self, row: int) -> tuple[str, str]:
        """Where a data row's cell is, and what it holds."""
        row = row if self.joined is None else self.joined[row]
        return self.source.table.place(row, self.position), self.source.table.cell(row, self.position)[:60]

    def unreadable(self, rows: Array, kinds: Array | None = None) -> Unreadable | None:
        """The first of these rows' cells that is no number, and the cure. `kinds` replace the column's own."""
        kinds = (self.kinds if kinds is None else kinds)[rows]
        bad = kinds > Kind.above
        if not bad.any():
            return None
        place, cell = self.cell(rows[bad.argmax()])
        more = f" (unreadable cells in all: {bad.sum():,})" if bad.sum() > 1 else ""
        name, kind = self.source.table.spread or self.name, kinds[bad.argmax()]
        floor, ceiling = f"--floor '{name}=LIMIT'", f"--ceiling '{name}=LIMIT'"
        beyond = f"--below {cell!r} with {floor}, or --above {cell!r} with {ceiling}"
        if re.search(r"\d", cell) and not cell.startswith("#"):
            words = "Write the number alone, in the unit of the other cells."
        else:
            words = f"If it means out of range, add {beyond}."
            words += "" if _A_RESULT.search(cell) else f" If nothing was measured, add --missing {cell!r}."
        cures = {
            Kind.below_limit: f"gives no limit{more}. Declare it with {ceiling if names_cycles(name) else floor}.",
            Kind.above_limit: f"gives no limit{more}. Declare it with {ceiling}.",
            Kind.undetermined: f"gives no limit{more}. Add {ceiling if names_cycles(name) else beyond}.",
            Kind.ambiguous: f"could hold a decimal mark or a thousands separator{more}. Add --decimal , or --decimal .",
            Kind.text: f"is not a number{more}. {words}",
            Kind.code: f"looks like a code for missing. Add --missing {cell}, or write '<LOD' there.",
        }
        return Unreadable(place, f"{place}: {cell!r} {cures[kind]}")

    def bounds(self, rows: Array) -> tuple[Array, Array]:
        """The least and the most that each cell can stand for: `<5` is anything under 5."""
        values, below, above = self.checked_values(rows), self.kinds == Kind.below, self.kinds == Kind.above
        least = np.select([below, above], [-np.inf, np.nextafter(values, np.inf)], values)
        return least, np.select([below, above], [np.nextafter(values, -np.inf), np.inf], values)

    def checked_values(self, rows: Array) -> Array:
        """The values of all rows, given that those in `rows` are numbers or missing."""
        if unreadable := self.unreadable(rows):
            raise InputError(unreadable.message)
        return self.values

    def codes(self, rows: Array) -> Array:
        """A number for each distinct cell of these rows; −1 where it is missing. Far quicker than `levels`."""
        table, kinds, numbers = self.source.table, self.kinds[rows], pd.factorize(self.values[rows])[0]
        if not (worded := kinds > Kind.above).any():
            return numbers
        own = rows[worded] if self.joined is None else self.joined[rows[worded]]
        words = pc.utf8_lower(table.text.take(own * len(table.columns) + self.position)).dictionary_encode()
        numbers[worded] = numbers.max() + 1 + words.indices.to_numpy()
        return numbers

    @cached_property
    def _distinct_ids(self) -> tuple[Array, list[str]]:
        """Each row's place among the IDs. The last of those is "", for a row that the table lacks."""
        index, words, numbers = texts(self.source.table, self.position)
        pairs = zip(words, numbers.tolist(), strict=True)
        shown = (word or ("" if math.isnan(number) else spell(number)) for word, number in pairs)
        return self._aligned(index, -1), ["" if word.casefold() in BLANK_WORDS else word for word in shown] + [""]

    @cached_property
    def ids(self) -> Array:
        """Each row's ID as text, or "" where it has none."""
        places, ids = self._distinct_ids
        return np.array(ids, object)[places]

    @cached_property
    def id_keys(self) -> Array:
        places, ids = self._distinct_ids
        return np.array(list(map(id_key, ids)), object)[places]

    @cached_property
    def subjects(self) -> Array:
        """A number for each distinct ID, in the order that they first come; −1 where there is none."""
        places, ids = self._distinct_ids
        codes = pd.factorize(np.array([id_key(each) or None for each in ids], object))[0][places]
        codes[codes >= 0] = pd.factorize(codes[codes >= 0])[0]
        return codes

    @cached_property
    def levels(self) -> Levels:
        index, words, numbers = texts(self.source.table, self.position)
        codes = [None if np.isnan(number) else spell(number) for number in numbers]
        shown = [tidy(word) or code or "" for word, code in zip(words, codes, strict=True)]
        keys = [level_key(name) for name in shown]
        named = {level_key(level) for level in (*self.source.spec.case, *self.source.spec.control)}
        absent = (BLANK_WORDS | self.source.codes(self.position)) - named
        members: dict[str, list[int]] = {}
        for place in np.argsort(-np.bincount(index), kind="stable"):
            if keys[place] not in absent and codes[place] not in absent:
                members.setdefault(keys[place], []).append(place)
        ordered = sorted(members, key=natural_order)
        level_of = np.full(len(keys) + 1, -1)
        for level, key in enumerate(ordered):
            level_of[members[key]] = level
        return Levels(
            self.name,
            level_of[self._aligned(index, -1)],
            [key if _WHOLE.fullmatch(shown[members[key][0]]) else shown[members[key][0]] for key in ordered],
            [codes[members[key][0]] for key in ordered],
            [[words[place] for place in members[key]] for key in ordered]
            + [[words[place] for place in np.flatnonzero(level_of[:-1] < 0)]],
        )
