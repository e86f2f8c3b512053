"""Noticing, without --id, that several rows are one subject.

A site or a batch repeats too. What marks a subject is that their rows share a label, are crossed by something like a
visit, and have alike values.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from mixreport.core import Array
from mixreport.errors import InputError
from mixreport.read.observations.columns import Column, Source
from mixreport.read.observations.roles import subject_columns
from mixreport.read.tables.names import names_a_cluster, names_subjects
from mixreport.read.tables.numbers import Kind
from mixreport.thresholds import REPEAT_LIKENESS, REPLICATE_LIKENESS

_ROWS_SEEN = 20_000
_COLUMNS_SEEN = 40  # from each end of the table, which is where IDs stand
_FEWEST_LEVELS = 4  # two or three are a grouping, such as patient = yes or no
_FEW_ROWS = 5  # sites and batches have more
_CHANCE = 1e-3
_STEADY = 0.9  # two groups, one after the other, give a rank correlation of about 0.75
_BIRTH = re.compile(r"(?i)birth|dob|born|geb")
_WELL = re.compile(r"(?i)(well|rep(licate)?)([\W_]?(id|no|number|position))?")
DATE = re.compile(r"\d{1,4}[-./]\d\d?[-./]\d{1,4}")  # a day or an hour is an occasion, like a batch


def near_ends(source: Source) -> list[Column]:
    count = 1 if source.table.of_features else len(source.table.columns)
    return [Column(source, at) for at in range(count) if min(at, count - at) < _COLUMNS_SEEN]


def _share_label(owner: Array, labels: Array) -> bool:
    """Whether nearly every owner's rows have one label, where chance would mix them."""
    owner, labels = owner[labels >= 0], labels[labels >= 0]
    sizes, cases = np.bincount(owner), np.bincount(owner, labels)
    if not (several := sizes > 1).any():
        return False
    by_chance = np.prod((labels.mean() ** sizes + (1 - labels.mean()) ** sizes)[several])
    return by_chance < _CHANCE and ((cases == 0) | (cases == sizes))[several].mean() >= 0.9


def crossed(owner: Array, other: Array) -> bool:
    """Whether no owner has a level of `other` twice, where chance would give that often."""
    owner, other = owner[other >= 0], other[other >= 0]
    if not len(owner):
        return False
    sizes, counts = np.bincount(owner), np.bincount(other)
    expected = (sizes * (sizes - 1) / 2).sum() * (counts * (counts - 1)).sum() / len(other) ** 2
    twice = len(owner) - len(pd.unique(owner.astype(np.int64) * len(counts) + other))
    return expected >= -np.log(_CHANCE) + 1 and twice <= 0.02 * min(expected, len(owner))


def _fixed(owner: Array, other: Array) -> bool:
    """Whether each owner has one level of `other`, such as a sex, that does not just follow the owners' order."""
    pairs = pd.DataFrame({"owner": owner, "other": other})[other >= 0].drop_duplicates().sort_values("owner")
    changes = np.count_nonzero(np.diff(pairs["other"]))
    enough = (other >= 0).sum() - len(pairs) >= 30 and changes >= max(pairs["other"].nunique(), len(pairs) / 5)
    return bool(pairs["owner"].is_unique and enough)


def likeness(owner: Array, values: Array, labels: Array) -> tuple[float, float, float] | None:
    """The intraclass correlation of the values' ranks among those of one label, or 0 if chance explains it.

    Also how closely each owner's mean follows the next owner's, and their order. None where no owner's values vary.
    """
    frame = pd.DataFrame({"owner": owner, "value": values, "label": labels}).dropna()
    by_owner = frame.groupby("label")["value"].rank(pct=True).groupby(frame["owner"])
    means, sizes = by_owner.mean().to_numpy(), by_owner.size().to_numpy()
    spare, within = len(frame) - len(sizes), np.nansum(by_owner.var().to_numpy() * (sizes - 1))
    if len(sizes) < 2 or not spare or frame.groupby("owner")["value"].nunique().max() == 1:
        return None
    gaps = means - np.average(means, weights=sizes)
    ratio = (sizes * gaps**2).sum() / (len(sizes) - 1) / max(within / spare, 1e-300)
    clear = fdtrc(len(sizes) - 1, spare, ratio) < _CHANCE
    smooth = gaps[1:] @ gaps[:-1] / max(gaps @ gaps, 1e-300)
    order = frame.groupby("owner")["value"].mean().rank()
    trend = abs(np.corrcoef(order, np.arange(len(order)))[0, 1]) if clear else 0.0
    return (ratio - 1) / (ratio - 1 + sizes.mean()) if clear else 0.0, smooth, trend


def _holds_subjects(column: Column, rows: Array, labels: Array) -> bool:
    numeric = (column.kinds[rows] != Kind.text).all()
    if numeric and (np.nan_to_num(column.values[rows]) % 1).any():
        return False
    if not (numeric or _BIRTH.search(column.name)) and DATE.match(
        column.cell(rows[(column.kinds[rows] == Kind.text).argmax()])[1]
    ):
        return False
    index = column.codes(rows) if not numeric else pd.factorize(column.values[rows], sort=True)[0]
    rows, labels = rows[index >= 0], labels[rows][index >= 0]
    _, owner, sizes = np.unique(index[index >= 0], return_inverse=True, return_counts=True)
    if (sizes > 1).sum() < _FEWEST_LEVELS:
        return False
    others = [each for each in near_ends(column.source) if each.position != column.position]
    codes = {each: each.codes(rows) for each in others}
    crossing = [each for each in others if crossed(owner, codes[each])]
    visits = bool(crossing)
    # An age or a count repeats as well, but in no pattern.
    balanced, in_blocks = np.ptp(sizes) == 0, np.count_nonzero(np.diff(owner)) < len(sizes)
    if numeric and not (visits or balanced or in_blocks):
        return False
    # A trend over the visits would hide that a subject's values are alike.
    visit = min((codes[each] for each in crossing), key=np.max, default=np.zeros(len(rows), int))
    cells = labels + 3 * visit * (len(rows) >= 2 * _FEW_ROWS * visit.max())
    measured = [each for each in others if each not in crossing and np.isfinite(each.values[rows]).any()]
    found = (likeness(owner, each.values[rows], cells) for each in measured[:12])
    ranked = sorted(filter(None, found)) or [(0.0, 0.0, 0.0)]
    alike, smooth, trend = ranked[len(ranked) // 2]
    # Values that follow the number make it an age or a dose. But subjects too are often numbered group by group.
    if numeric and alike and smooth > 0.5 and (not (balanced and in_blocks) or trend > _STEADY):
        return False
    each = sizes.mean()
    if each <= _FEW_ROWS and alike > 0 and any(_fixed(owner, other) for other in codes.values()):
        return True
    if _share_label(owner, labels):
        patterned = each <= _FEW_ROWS and (balanced or not numeric)
        return alike >= REPEAT_LIKENESS or (visits and each <= len(sizes)) or patterned
    if visits:
        return alike >= REPEAT_LIKENESS or (alike > 0 and each <= _FEW_ROWS)
    return alike >= REPLICATE_LIKENESS and each <= max(_FEW_ROWS, len(sizes))


def holds_subjects(column: Column, rows: Array, labels: Array) -> bool:
    """Whether the column names subjects who have several of these rows each."""
    if names_subjects(column.name):
        ids = pd.Index(column.subjects[rows])
        return bool((ids.duplicated() & (ids >= 0)).any()) and ids.nunique() >= _FEWEST_LEVELS
    return not names_a_cluster(column.name) and _holds_subjects(column, rows[:_ROWS_SEEN], labels)


def repeating_subjects(source: Source, rows: Array, labels: Array, skipped: set[str]) -> Iterator[Column]:
    """The columns that name repeated subjects, the likeliest first."""
    columns = [column for column in near_ends(source) if column.name not in skipped]
    yield from (column for column in subject_columns(source) if holds_subjects(column, rows, labels))
    found = [column for column in columns if not names_subjects(column.name) and holds_subjects(column, rows, labels)]
    yield from sorted(found, key=lambda column: -len(column.levels.names))


def refuse_repeats(source: Source, rows: Array, labels: Array, skipped: set[str]) -> None:
    for column in repeating_subjects(source, rows, labels, skipped):
        ids = pd.Index(column.subjects[rows])
        repeated = ids.duplicated() & (ids >= 0)
        place, cell = column.cell(rows[repeated.argmax()])
        raise InputError(
            f"{place}: {cell!r} comes again ({repeated.sum():,} repeats in all), so some subjects would count more "
            f"than once. {count_once(column)}, or --independent-rows if every row is a different subject."
        )


def has_wells(source: Source) -> bool:
    return any(map(_WELL.fullmatch, source.table.columns))


def count_once(column: Column) -> str:
    if has_wells(column.source):
        return f"Add --id {column.name!r} --visit mean to average replicate wells"
    return f"Add --id {column.name!r} to count each once (with --time for visits, or --visit mean for replicates)"
