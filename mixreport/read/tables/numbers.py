"""Reading cells as numbers, all at once and in one way for every format."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mixreport.core import Array
from mixreport.read.tables.table import Table, fold

# As a label, each of these is missing; the second set is missing only where a number should be.
BLANK_WORDS = frozenset({"", "na", "n/a", "n.a.", "nan", "<na>", "null", ".", "?", "#n/a", "#null!", "\\n", "missing"})
MISSING_WORDS = BLANK_WORDS | {"none", "-", "--", "---", "–", "—", "..", "n.a", "#na"}
_LIMIT = r"([lu]?lo[dq]|m?dl|(std\.? |detection |fit curve )?(range|limit|min|max))"
_BELOW = (
    rf"([<≤]=?|below|under) ?{_LIMIT}|oor ?<|< ?oor|under(flow)?"
    r"|n\.?d\.?|b[lq][qld]|bdl|lod|(not |non-?|un)detect(ed|able)?"
)
_ABOVE = rf"([>≥]=?|above|over) ?{_LIMIT}|oor ?>|> ?oor|over(flow)?|ovrflw|saturated|alq|tntc|no ?(c[tqp]|amp\w*)"
UNIT = (
    r"%|([x×*] "
    r"?)?([a-zµμ]{1,8}|10[\^*e]\d+)?(/[\d.]*[a-zµμ]{1,6}(\^?[23²³])?)+|mmhg|years?|yrs?|[kmµμunp]?g|cm|mm|m?s|sec|min"
    r"|[mµμunp]mol|[µμunp]m|[mk]?iu|fl|au|bpm"
)
_TITRE = "1:"
_DRESSED = (
    r"(?i)^(?:[<>]=?|[≤≥]|\*)?\s*(?P<titre>1 ?[:/] "
    r"?)?(?P<number>[-+.,]?\d[\d.,\s'’\x{a0}\x{202f}\x{2009}]*?(?:e[-+]?\d+)?|[-+][.,]\d+)"
    r"[\s\x{a0}]*(?P<unit>" + UNIT.replace("(", "(?:") + ")?$"
)
_WIDE = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {ord("−"): ord("-")}
_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_THOUSANDS_LIKE = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_CHUNK = 1_000_000
# It takes this many cells elsewhere in a file to settle a column's decimal mark.
_TELLING_CELLS = 3


class Kind(IntEnum):
    number = 0
    missing = 1
    below = 2
    above = 3
    below_limit = 4  # "<LOD": censored, at a limit that the cell does not give
    above_limit = 5
    undetermined = 6  # beyond a limit, and the word does not say which
    ambiguous = 7
    text = 8
    code = 9  # a number that seems to stand for missing


@dataclass(frozen=True, eq=False)
class Numbers:
    """Each cell's value and `Kind` (rows × columns). `plain` marks columns that R reads the same."""

    values: Array
    kinds: Array
    plain: Array


def sides_of(kinds: Array) -> Array:
    """−1 for a cell such as `<5`, 1 for one such as `>5`, and 0 for the rest."""
    return (kinds == Kind.above).astype(np.int8) - (kinds == Kind.below)


def mostly_numbers(kinds: Array) -> bool:
    return bool((kinds == Kind.number).sum() >= (kinds == Kind.text).sum())


def mostly_text(kinds: Array) -> Any:
    """For each column, whether over half of its filled cells are words."""
    return 2 * (kinds == Kind.text).sum(axis=0) > (kinds != Kind.missing).sum(axis=0)


def _flags(cells: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def _floats(cells: pa.Array, where: Array) -> Array:
    values = np.full(len(cells), np.nan)
    values[where] = pc.cast(pc.utf8_ltrim(cells.filter(where), "+"), pa.float64()).to_numpy()
    return values


def _with_mark(cells: pa.Array, mark: str) -> Array:
    """The cells' values if `mark` is the decimal mark; NaN where they are then no number."""
    between = rf"[{'.' if mark == ',' else ','} '’\x{{a0}}\x{{202f}}\x{{2009}}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({between}\d{{3}})+)"
    valid = _flags(cells, rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$")
    return _floats(pc.replace_substring(pc.replace_substring_regex(cells, between, ""), mark, "."), valid)


def word_kinds(words: pa.Array) -> Array:
    """What each cell that is no number stands for."""
    words = pc.utf8_lower(words)
    missing = pc.is_in(words, pa.array(MISSING_WORDS, words.type)).to_numpy(zero_copy_only=False)
    beyond = [_flags(words, f"^({pattern})$") for pattern in (_BELOW, _ABOVE, r"undet(\.|ermined)?")]
    return np.select(
        [missing, *beyond], [Kind.missing, Kind.below_limit, Kind.above_limit, Kind.undetermined], Kind.text
    )


def _parse(cells: pa.Array, affixes: dict[str, int]) -> tuple[Array, Array, Array, Array, Array]:
    """Values with a decimal point and with a decimal comma, kinds, which cells R reads, and each one's affix.

    An affix is a unit or a titre's "1:". `affixes` numbers those seen so far.
    """
    simple = _flags(cells, _PLAIN)
    point = _floats(cells, simple)
    comma = np.where(pc.match_substring(cells, ".").to_numpy(zero_copy_only=False), np.nan, point)
    blank = pc.is_in(cells, pa.array(["", "NA"], cells.type)).to_numpy(zero_copy_only=False)
    kinds, affix = np.where(blank, Kind.missing, Kind.number).astype(np.int8), np.zeros(len(cells), np.uint8)
    grouped = (np.abs(point) < 1000) & (np.abs(point) >= 1)
    grouped[grouped] = _flags(cells.filter(grouped), _THOUSANDS_LIKE)
    comma[grouped] = np.rint(point[grouped] * 1000)
    odd = ~(simple | blank)
    if odd.any():
        encoded = cells.filter(odd).dictionary_encode()
        words, index = encoded.dictionary, encoded.indices.to_numpy()
        if _flags(words, r"[−\x{ff01}-\x{ff5e}]").any():
            words = pa.array([word.translate(_WIDE) for word in words.to_pylist()], words.type)
        # Taking a word apart is slow, and most IDs show at once that they are no number.
        hopeful = pc.if_else(_flags(words, r"^[-+.,<>≤≥*\d]"), words, None)
        titre, bare, unit = (pc.fill_null(part, "") for part in pc.extract_regex(hopeful, _DRESSED).flatten())
        as_point, as_comma = _with_mark(bare, "."), _with_mark(bare, ",")
        found = np.select([_flags(words, "^[<≤]"), _flags(words, "^[>≥]")], [Kind.below, Kind.above], Kind.number)
        wordy = np.isnan(as_point) & np.isnan(as_comma)
        found[wordy] = word_kinds(words.filter(wordy))
        point[odd], comma[odd], kinds[odd] = as_point[index], as_comma[index], found[index]
        dress = pc.if_else(pc.equal(titre, ""), unit, _TITRE).dictionary_encode()
        numbered = np.array([affixes.setdefault(unit_key(each), len(affixes)) for each in dress.dictionary.to_pylist()])
        affix[odd] = (np.minimum(numbered, 255)[dress.indices.to_numpy()] * ~wordy)[index]
    return point, comma, kinds, ~odd, affix


def unit_key(unit: str) -> str:
    """What two spellings of one unit have in common."""
    return fold(unit).replace(" ", "").replace("μ", "u").replace("mcg", "ug")


def _keep_one_affix(kinds: Array, affix: Array, titre: int) -> None:
    """Make text of a column's cells that may be on another scale: 5% beside 0.05, or mg/L beside mg/dL."""
    usual = np.bincount(affix[affix > 0]).argmax()
    kinds[(affix > 0) & (affix != usual)] = Kind.text
    bare, own = ((kinds == Kind.number) & (affix == 0)).any(), affix == usual
    if (bare and usual != titre) or own.sum() < (kinds == Kind.text).sum():
        kinds[own] = Kind.text


def parse_numbers(table: Table, decimal: str | None) -> Numbers:
    """`1,234` is read as the rest of its column shows, or else the rest of the file; failing both it is ambiguous."""
    shape, affixes = (len(table.lines), len(table.columns)), {"": 0, _TITRE: 1}
    point, comma = np.full(shape, np.nan), np.full(shape, np.nan)
    kinds, plain, affix = np.full(shape, Kind.missing, np.int8), np.ones(shape, bool), np.zeros(shape, np.uint8)
    for first in range(0, len(table.text), _CHUNK):
        cells = table.text[first : first + _CHUNK]
        if pc.max(pc.binary_length(cells)).as_py():
            for whole, part in zip((point, comma, kinds, plain, affix), _parse(cells, affixes), strict=True):
                whole.ravel()[first : first + _CHUNK] = part
    if table.numbers is not None:
        stored = ~np.isnan(table.numbers)
        for reading in (point, comma):
            np.copyto(reading, table.numbers, where=stored)
        kinds[stored], affix[stored] = Kind.number, 0
    no_point, no_comma = np.isnan(point), np.isnan(comma)
    torn = ~no_point & ~no_comma & (point != comma)
    points, commas = (no_comma & ~no_point).sum(0), (no_point & ~no_comma).sum(0)
    writes_comma = (torn & (np.abs(comma) < np.abs(point))).any(0)
    use_comma, undecided = _marks(points, commas, writes_comma, table.delimiter, decimal)
    kinds[torn & undecided] = Kind.ambiguous
    np.copyto(point, comma, where=no_point | (torn & use_comma))
    for column in np.flatnonzero(affix.any(axis=0)):
        _keep_one_affix(kinds[:, column], affix[:, column], affixes[_TITRE])
    # Among other words and no numbers, "undetermined" and "over" are levels.
    wordy = (kinds == Kind.text).any(axis=0) & (no_point & no_comma).all(axis=0)
    kinds[np.isinf(point) | (wordy & (kinds != Kind.missing))] = Kind.text
    point[kinds >= Kind.ambiguous] = np.nan
    return Numbers(point, kinds, plain.all(axis=0) & ~(use_comma & torn.any(0)))


def _marks(
    points: Array, commas: Array, writes_comma: Array, delimiter: str | None, decimal: str | None
) -> tuple[Array, Array]:
    """By column: whether a comma is its decimal mark, and whether nothing tells.

    `points` and `commas` count the cells that only that mark can read. A column's own always decide.
    """
    own = (points > 0) ^ (commas > 0)
    if decimal is not None:
        return np.where(own, commas > 0, decimal == ","), np.zeros_like(own)
    file_commas = commas.sum() >= _TELLING_CELLS and not points.any()
    file_points = points.sum() >= _TELLING_CELLS and not commas.any()
    # 1.234 is a decimal nearly everywhere, but not where semicolons or decimal commas hint at other habits.
    point_settled = delimiter in (";", "\t", "|") if file_commas else file_points or delimiter != ";"
    settled = np.where(writes_comma, file_commas or file_points, point_settled)
    return np.where(own, commas > 0, file_commas), ((points > 0) & (commas > 0)) | ~(own | settled)


def texts(table: Table, column: int) -> tuple[Array, list[str], Array]:
    """A column's distinct cells: each row's position among them, their text, and their stored numbers."""
    text, stored = table.stored(column)
    encoded = text.dictionary_encode()
    index, words = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    if stored is None:
        return index, words, np.full(len(words), np.nan)
    by_number, numbers = pd.factorize(stored, use_na_sentinel=False)
    joint, pairs = pd.factorize(index.astype(np.int64) * len(numbers) + by_number)
    return joint, [words[place] for place in (pairs // len(numbers)).tolist()], numbers[pairs % len(numbers)]
