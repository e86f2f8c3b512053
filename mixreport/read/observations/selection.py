"""`--where` and `--by`: which rows count, and in which stratum. Expressions are parsed, never run."""

import itertools
import math
import re
from dataclasses import dataclass
from operator import eq, ge, gt, le, lt, ne

import numpy as np

from mixreport import limits
from mixreport.core import Array
from mixreport.errors import InputError, listing
from mixreport.read.observations.columns import Column
from mixreport.read.observations.dataset import Dataset
from mixreport.read.observations.roles import labelled_share
from mixreport.read.tables.numbers import mostly_numbers
from mixreport.read.tables.table import fold
from mixreport.results.documents import Condition
from mixreport.thresholds import FEWEST_NAMED

_OPERATORS = {"==": eq, "!=": ne, "<=": le, ">=": ge, "<": lt, ">": gt}
_QUOTED = r"""'[^']*'|"[^"]*"|`[^`]*`"""
_COMPARISON = re.compile(rf"\s*({_QUOTED}|[^<>=!]+?)\s*(==|!=|<=|>=|<|>|=)\s*({_QUOTED}|[^<>=!\s].*?)\s*")
_MOST_STORED_LEVELS = 20
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_WINDOW = re.compile(rf"({_NUMBER})\s*(?:(?:-|–|to|\.\.)\s*({_NUMBER})|(\+))")


@dataclass(frozen=True, eq=False)
class Subset:
    """Rows picked by a named rule. `conditions` say the same for R, or are None where they cannot.

    `typed` holds the levels that the rule singles out, each with its column.
    """

    name: str
    mask: Array
    conditions: list[Condition] | None
    columns: list[Column]
    typed: tuple[tuple[Column, int], ...] = ()


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def among(column: Column, levels: list[int], name: str = "", negated: bool = False) -> Subset:
    """The rows that have one of these levels or, if `negated`, any other. Conditions spell out no other level."""
    listed = [*levels, -1] if negated else levels
    spellings = [word for level in listed for word in column.levels.spellings[level]]
    condition = Condition(column=column.position + 1, test="not in" if negated else "in", levels=spellings)
    # Conditions are stored with the results, where a long list of levels could be a list of subjects.
    stored = column.joined is None and len(levels) <= _MOST_STORED_LEVELS
    stored &= not (negated and any(map(column.source.is_private, column.levels.spellings[-1])))
    mask = np.isin(column.levels.index, listed, invert=negated)
    return Subset(name, mask, [condition] if stored else None, [column], tuple((column, level) for level in levels))


def _compared(column: Column, test: str, other: float | Column, rows: Array, name: str = "") -> Subset:
    columns = [column, other] if isinstance(other, Column) else [column]
    least, most = column.bounds(rows)
    low, high = other.bounds(rows) if isinstance(other, Column) else (other, other)
    # A censored cell passes only if every value that it could stand for does.
    compare = _OPERATORS[test]
    mask = (most < low) | (least > high) if test == "!=" else compare(least, high) & compare(most, low)
    side = {"other": other.position + 1} if isinstance(other, Column) else {"value": other}
    condition = Condition.model_validate({"column": column.position + 1, "test": test, **side})
    return Subset(name, mask, [condition] if all(each.plain for each in columns) else None, columns)


def both(first: Subset, second: Subset, name: str = "") -> Subset:
    conditions = None if first.conditions is None or second.conditions is None else first.conditions + second.conditions
    return Subset(
        name, first.mask & second.mask, conditions, first.columns + second.columns, first.typed + second.typed
    )


def comparisons(expression: str) -> list[str]:
    """Split "a > 1 and b == x" at each `and` that stands between two comparisons."""
    masked = re.sub(_QUOTED, lambda quoted: "_" * len(quoted[0]), expression)
    parts, start = [], 0
    for joint in re.finditer(r"\s(and|or|&&?|\|\|?)\s", masked, re.IGNORECASE):
        if re.search("[<>=]", masked[start : joint.start()]) and re.search("[<>=]", masked[joint.end() :]):
            if joint[1].lower() in ("or", "|", "||"):
                raise InputError(f"--where {expression!r}: 'or' is not supported. Exclude the other levels with !=.")
            parts.append(expression[start : joint.start()].strip())
            start = joint.end()
    return [*parts, expression[start:].strip()]


def subject_of(expression: str) -> str:
    """The name of the column that a comparison is about."""
    return _unquoted(parsed[1]) if (parsed := _COMPARISON.fullmatch(expression)) else expression


def where(dataset: Dataset, expression: str, rows: Array) -> Subset:
    """One comparison. A row whose cell is missing fails it. Only `rows` need be readable."""
    parsed = _COMPARISON.fullmatch(expression)
    if parsed is None:
        raise InputError(f"--where {expression!r} is not a comparison. Write it like 'age >= 18' or 'sex == female'.")
    column, test, right = (dataset.of_subject(_unquoted(parsed[1])), "==" if parsed[2] == "=" else parsed[2], parsed[3])
    is_number, ordered = re.fullmatch(_NUMBER, right), test not in ("==", "!=")
    if right[0] == "`" or (right[0] not in "'\"" and not is_number and dataset.has(right)):
        other = dataset.of_subject(_unquoted(right))
        if right[0] != "`" and not mostly_numbers(column.kinds) and column.levels.lookup(right) is not None:
            raise InputError(f"--where {expression!r}: write '{right}' for the level, or `{right}` for the column.")
        if ordered or (mostly_numbers(column.kinds) and mostly_numbers(other.kinds)):
            return _compared(column, test, other, rows, expression)
        first, second = column.levels.row_keys, other.levels.row_keys
        mask = _OPERATORS[test](first, second) & (first != "") & (second != "")
        return Subset(expression, mask, None, [column, other])
    # 007 and a value label are names, however much they look like numbers.
    named = re.match(r"0\d", right) or labelled_share(column.source)[column.position] > 0.5
    if is_number and (ordered or not (named or column.unreadable(rows))):
        return _compared(column, test, float(right), rows, expression)
    if ordered:
        raise InputError(f"--where {expression!r}: {right!r} is neither a number (with a decimal point) nor a column.")
    return among(column, [column.levels.find(_unquoted(right))], expression, negated=test == "!=")


def _window(column: Column, text: str, rows: Array) -> Subset:
    name, window = f"{column.name}={text}", _WINDOW.fullmatch(text)
    if not mostly_numbers(column.kinds) or window is None or column.levels.lookup(text) is not None:
        level = column.levels.find(text)
        return among(column, [level], f"{column.name}={column.levels.names[level]}")
    from_low = _compared(column, ">=", float(window[1]), rows, name)
    if window[2] is None:
        return from_low
    if float(window[2]) < float(window[1]):
        raise InputError(f"--by {name!r}: the window ends below its start.")
    # As with ages, a window of whole numbers takes 42.7 for 42.
    whole = all(re.fullmatch(r"[-+]?\d+", end) for end in window.group(1, 2))
    return both(from_low, _compared(column, "<" if whole else "<=", float(window[2]) + whole, rows), name)


def _splits(dataset: Dataset, expression: str, rows: Array, subjects: Array) -> list[Subset]:
    """A stratum's name is stored, so a level that few subjects hold gets none."""
    name, _, parts = (expression, "", "") if dataset.has(expression) else expression.partition("=")
    column, few = dataset.of_subject(name), f"fewer than {FEWEST_NAMED} subjects"
    if parts.strip():
        texts = dict.fromkeys(part.strip() for part in parts.split(","))
        splits = [_window(column, text, rows) for text in texts if text]
        if lone := [split.name for split in splits if names_rare_level(split, subjects)]:
            raise InputError(f"--by {lone[0]!r} has {few}, and a report must not point to them. Leave it out.")
        return splits
    index, rare = column.levels.index[rows], column.levels.rare(subjects)
    present, index = np.unique(index[index >= 0]), index[index >= 0]
    windows = f"Give windows, as in --by '{name}=40-49,50-59'."
    if len(index) and 2 * rare[index].sum() > len(index):
        raise InputError(f"Most levels of --by {name!r} have {few}, as with an ID or free text. For numbers: {windows}")
    if len(present) > limits.ASSESSMENTS:
        raise InputError(f"--by {name!r} would make {len(present):,} strata. {windows}")
    return [
        among(column, [level], f"{column.name}={column.levels.names[level]}") for level in present if not rare[level]
    ]


def names_rare_level(subset: Subset, subjects: Array) -> bool:
    return any(column.levels.rare(subjects)[level] for column, level in subset.typed)


def strata(dataset: Dataset, expressions: tuple[str, ...], kept: Subset, subjects: Array) -> list[Subset]:
    """The strata of the kept rows; several `--by` are crossed."""
    splits = [_splits(dataset, expression, np.flatnonzero(kept.mask), subjects) for expression in expressions]
    if (count := math.prod(map(len, splits))) > limits.ASSESSMENTS:
        raise InputError(f"--by makes {count:,} strata, over the limit of {limits.ASSESSMENTS} in a report.")
    crossed = []
    for parts in itertools.product(*splits):
        stratum = Subset("all", kept.mask, kept.conditions, [])
        for part in parts:
            stratum = both(stratum, part, ", ".join(each.name for each in parts))
        if len(parts) < 2 or stratum.mask.any():
            crossed.append(stratum)
    return crossed


def pick_stratum(names: list[str], wanted: str | None) -> str:
    """The one stratum that `wanted` names, with or without its column."""
    found = [name for name in names if wanted is None or fold(wanted) in (fold(name), fold(name.partition("=")[2]))]
    if len(found) != 1:
        raise InputError(f"Choose one with --stratum: {listing(names)}.")
    return found[0]
