"""Noticing a long table, with a row for each subject and analyte, so that analytes are never pooled."""

import re

import numpy as np
import pandas as pd

from mixreport.core import Array
from mixreport.errors import InputError
from mixreport.read.observations.columns import Column
from mixreport.read.observations.dataset import Dataset
from mixreport.read.observations.repeats import DATE, has_wells, near_ends
from mixreport.read.tables.names import names_an_id, names_analytes, names_any_value, names_subjects
from mixreport.read.tables.numbers import mostly_text

_ROWS_SEEN = 20_000
_FEWEST_SUBJECTS = 4
_MOST_MEASURED = 8  # a long table has few columns of numbers
_EXPLAINED = 0.5  # of the variance of the ranks: analytes differ that much, and visits seldom do
_OCCASION = re.compile(
    r"(?i)visit|time|event|wave|session|period|phase|date|week|month|year|day|baseline|follow|before|after|rep|well|run"
    r"|plate|batch|instrument|\b(pre|post|left|right|[vt]\d+)\b"
)
_SURELY_ANALYTES = re.compile(r"(?i)target|analyte|testcd|paramcd|detector")


def _spans(owner: Array, analyte: Array, evenly: bool) -> bool:
    """Whether most owners have several analytes and, if `evenly`, each equally often."""
    pairs = pd.DataFrame({"owner": owner, "analyte": analyte})[(owner >= 0) & (analyte >= 0)].value_counts()
    each = pairs.groupby("owner").agg(["size", "min", "max"])
    several = (each["size"] > 1) & ((each["min"] == each["max"]) | (not evenly))
    return bool(len(each) >= max(_FEWEST_SUBJECTS, pairs.median()) and several.mean() >= (0.8 if evenly else 0.5))


def _names_samples(column: Column) -> bool:
    return names_subjects(column.name) or "sample" in column.name.casefold()


def subjects_of(analyte: Column, rows: Array, skipped: set[str]) -> Column | None:
    """The column whose levels have several analytes each."""
    found, codes = [], analyte.codes(rows)
    for column in near_ends(analyte.source):
        if column.name in {analyte.name, *skipped} or (np.nan_to_num(column.values[rows]) % 1).any():
            continue
        named, owner = _names_samples(column), column.codes(rows)
        if _spans(owner, codes, evenly=not named):
            found.append((names_subjects(column.name), named, len(np.unique(owner)), -column.position, column))
    return max(found)[-1] if found else None


def _explained(values: Array, codes: Array) -> float:
    ranks = pd.Series(values).rank()
    return float(ranks.groupby(codes).transform("mean").var() / (ranks.var() or np.inf))


def names_kinds(column: Column, rows: Array) -> bool:
    """Whether it has a few worded levels that are no occasions: specimens or analytes, but not visits or wells."""
    if not mostly_text(column.kinds[rows]) or _OCCASION.search(column.name) or _names_samples(column):
        return False
    if (codes := column.codes(rows)).max() >= len(rows) / _FEWEST_SUBJECTS:
        return False
    names = [column.cell(row)[1] for row in rows[np.unique(codes, return_index=True)[1][:50]]]
    return 2 * sum(bool(_OCCASION.search(name) or DATE.match(name)) for name in names) < len(names)


def _acts_as_analytes(column: Column, rows: Array, value: Column) -> bool:
    if names_an_id(column.name) or not names_kinds(column, rows):
        return False
    return names_any_value(value.name) or _explained(value.values[rows], column.codes(rows)) > _EXPLAINED


def _likeliest_value(dataset: Dataset, measured: list[Column], rows: Array) -> Column:
    asked = [column.name for name in dataset.data.spec.markers for column in dataset.named(name)]

    def likelihood(each: Column) -> tuple[bool, bool, bool, int]:
        return each.name in asked, names_any_value(each.name), "STRESN" in each.name, len(np.unique(each.values[rows]))

    return max(measured, key=likelihood)


def _could_own(owner: Column, analyte: Column, rows: Array) -> bool:
    """Subjects are crossed with their visits too, but then there are more of them."""
    if names_analytes(analyte.name) or _names_samples(owner):
        return True
    many = len(owner.levels.names) > len(analyte.levels.names)
    return many and mostly_text(owner.kinds[rows]) and not _OCCASION.search(owner.name)


def _refusal(analyte: Column, value: Column, owner: Column | None) -> InputError:
    source, spec = analyte.source, analyte.source.spec
    flags = f"--analyte {analyte.name!r} --value {value.name!r}" + (f" --id {owner.name!r}" if owner else "")
    flags += " --visit mean" if (owner or spec.id) and not spec.visit and has_wells(source) else ""
    return InputError(
        f"{source.table.name} is a long table: {analyte.name!r} says what each row measures, and its levels must not "
        f"be pooled. Add {flags}. If they are not analytes, separate them with --by or --where."
    )


def refuse_long_table(dataset: Dataset, rows: Array, roles: set[str]) -> None:
    source, spec = dataset.data, dataset.data.spec
    if source.table.of_features or not len(rows):
        return
    # Rows from all over the table, as it may be sorted by subject or by analyte.
    some = rows[:: len(rows) // _ROWS_SEEN + 1]
    free = [column for column in near_ends(source) if column.name not in roles]
    named = [each for each in free if names_analytes(each.name)]
    others = [each for each in free if each not in named]
    if not (measured := [each for each in others if not (mostly_text(each.kinds[some]) or names_an_id(each.name))]):
        return
    value = _likeliest_value(dataset, measured, some)
    candidates = sorted(named, key=lambda each: names_an_id(each.name) or "uniprot" in each.name.casefold())
    if len(measured) <= _MOST_MEASURED and not (spec.independent_rows or spec.visit):
        candidates += [each for each in others if _acts_as_analytes(each, some, value)]
    for analyte in candidates:
        if len(np.unique(codes := analyte.codes(rows))) < 2 or (analyte.values[rows] % 1 > 0).any():
            continue
        if dataset.subjects is not None:
            times = dataset.column(spec.time).codes(rows) + 1 if spec.time else 0
            if _spans(dataset.subjects[rows] + len(dataset.subjects) * times, codes, analyte not in named):
                raise _refusal(analyte, value, None)
            continue
        owner = None if spec.independent_rows else subjects_of(analyte, rows, {*roles, value.name})
        owner = owner if owner and _could_own(owner, analyte, some) else None
        if owner or (_SURELY_ANALYTES.search(analyte.name) and names_any_value(value.name)):
            raise _refusal(analyte, value, owner)
