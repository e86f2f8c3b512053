"""Whose each row is, in which group and stratum, and every row left out, by reason."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mixreport.core import CASE, CONTROL, UNKNOWN, Array
from mixreport.errors import InputError, listing
from mixreport.findings import Finding
from mixreport.read.observations import selection
from mixreport.read.observations.columns import Column, Dataset
from mixreport.read.observations.roles import refuse_repeats
from mixreport.read.observations.selection import Subset
from mixreport.read.observations.times import Times, read_times
from mixreport.read.tables.names import names_an_id
from mixreport.results.documents import Condition, Groups
from mixreport.spec import Reading

_MOST_NAMED = 12
_FEWEST_NAMED = 3  # a level that only one or two rows hold may be a remark about a person


@dataclass(frozen=True, eq=False)
class Stratum:
    """`conditions` pick the same rows in R, or are None where a plain reading of the file cannot."""

    name: str
    rows: Array
    conditions: list[Condition] | None


@dataclass(frozen=True, eq=False)
class Cohort:
    """`subjects` (a number each), `labels` and `levels` (of the group column) have an entry per row of the data.

    `filters` words each --where without any ID that it names, and `roles` says what each column used is for.
    """

    subjects: Array
    labels: Array
    levels: Array
    id_column: Column | None
    time_column: Column | None
    groups: Groups | None
    strata: list[Stratum]
    left_out: list[tuple[Finding, int]]
    roles: dict[str, Finding]
    filters: list[str]
    notes: list[Finding]

    @cached_property
    def times(self) -> Times | None:
        """Read when first needed, as an average over visits needs no order."""
        rows = np.concatenate([stratum.rows for stratum in self.strata])
        return None if self.time_column is None else read_times(self.time_column, rows)


class _Sieve:
    """The rows still kept, and a count of those lost for each reason."""

    def __init__(self, size: int) -> None:
        self.kept = Subset("", np.ones(size, bool), [], [])
        self.left_out: list[tuple[Finding, int]] = []

    def keep(self, wanted: Array, reason: Finding) -> None:
        if lost := int((self.kept.mask & ~wanted).sum()):
            self.left_out.append((reason, lost))
        self.kept = replace(self.kept, mask=self.kept.mask & wanted)


def select_cohort(dataset: Dataset, spec: Reading, by: tuple[str, ...], keep_other_levels: bool) -> Cohort:
    """`keep_other_levels` keeps, as unlabelled, subjects who are neither case nor control."""
    name, size = dataset.data.table.name, len(dataset.data.table.lines)
    id_column, time_column = (None if each is None else dataset.column(each) for each in (spec.id, spec.time))
    subjects = np.arange(size) if id_column is None else id_column.subjects
    sieve, filters, roles = _Sieve(size), [], dict[str, str]()
    for expression in (part for text in spec.where for part in selection.comparisons(text)):
        subset = selection.where(dataset, expression, np.flatnonzero(sieve.kept.mask))
        if private := [column.name for column in subset.columns if names_an_id(column.name)]:
            subset = replace(subset, name=f"a condition on {private[0]}", conditions=None)
        filters.append(subset.name)
        sieve.keep(subset.mask, Finding.of("fail_condition", condition=subset.name))
        sieve.kept = selection.both(sieve.kept, subset)
        roles |= {column.name: "selects_rows" for column in subset.columns}
        if not sieve.kept.mask.any():
            raise InputError(f"No row of {name} is left after --where {expression!r}.")
    labels, levels, groups, notes = np.full(size, UNKNOWN, np.int8), np.full(size, "", object), None, list[Finding]()
    if spec.group is not None:
        column = dataset.group_column(spec.group)
        labels, index, groups, notes = _assign_groups(column, subjects, spec, sieve.kept.mask)
        levels, roles[column.name] = np.array([*column.levels.names, ""], object)[index], "group_column"
        if not keep_other_levels:
            _leave_other_levels(sieve, column, np.where(labels == UNKNOWN, index, -1))
    subsets = selection.strata(dataset, by, sieve.kept)
    if not any(subset.mask.any() for subset in subsets):
        raise InputError(f"No row of {name} falls in any stratum of --by {listing(by)}.")
    sieve.keep(np.any([subset.mask for subset in subsets], axis=0), Finding("no_stratum"))
    sieve.keep(subjects >= 0, Finding("no_id"))
    roles |= {column.name: "defines_strata" for column in subsets[0].columns}
    roles |= {column.name: role for column, role in ((id_column, "id_column"), (time_column, "time_column")) if column}
    strata = []
    for subset in subsets:
        rows = np.flatnonzero(subset.mask & sieve.kept.mask)
        if id_column is None and not spec.independent_rows:
            refuse_repeats(dataset.data, rows)
        strata.append(Stratum(subset.name, rows, subset.conditions if len(rows) == subset.mask.sum() else None))
    described = {column: Finding(role) for column, role in roles.items()}
    return Cohort(
        subjects, labels, levels, id_column, time_column, groups, strata, sieve.left_out, described, filters, notes
    )


def _speaking_rows(codes: Array, subjects: Array) -> Array:
    """Each row itself or, where its code is blank (−1), a row of its subject that has their one and only code."""
    rows, known = np.arange(len(codes)), (codes >= 0) & (subjects >= 0)
    if known.all() or subjects.max() + 1 == len(subjects):
        return rows
    source, lowest = np.full(subjects.max() + 2, -1), np.full(subjects.max() + 2, codes.max())
    source[subjects[known]] = rows[known]
    np.minimum.at(lowest, subjects[known], codes[known])
    source[subjects[known & (codes != lowest[subjects])]] = -1
    return np.where((codes < 0) & (source[subjects] >= 0), source[subjects], rows)


def _assign_groups(
    column: Column, subjects: Array, spec: Reading, kept: Array
) -> tuple[Array, Array, Groups, list[Finding]]:
    """Each row's label and level. A label that was written down at one visit only still names the subject."""
    levels = column.levels
    index = levels.index[_speaking_rows(levels.index, subjects)]
    present = [level for level in pd.unique(index[kept]) if level >= 0]
    has = f"Column {column.name!r} has the levels {listing(levels.names[level] for level in sorted(present))}."
    if not spec.case:
        raise InputError(f"{has} Say which are the cases with --case.")
    cases = sorted({levels.find(name) for name in spec.case})
    controls = sorted({levels.find(name) for name in spec.control} or set(present) - set(cases))
    if not spec.control and len(present) > 2:
        raise InputError(f"{has} Say which are the controls with --control; repeat it to pool levels.")
    if shared := set(cases) & set(controls):
        raise InputError(f"The level {levels.names[shared.pop()]!r} is given as both case and control.")
    for chosen, side in ((cases, "cases"), (controls, "controls")):
        if not set(chosen) & set(present):
            raise InputError(f"{has} That leaves no {side}; two groups are needed.")
    label_of = np.full(len(levels.names) + 1, UNKNOWN, np.int8)
    label_of[cases], label_of[controls] = CASE, CONTROL
    index = np.where(index < 0, index[_speaking_rows(label_of[index], subjects)], index)
    as_written = np.array_equal(index, levels.index)
    groups = Groups(
        column=column.name,
        case=[levels.names[level] for level in cases],
        control=[levels.names[level] for level in controls],
        case_rows=selection.among(column, cases).conditions if as_written else None,
        control_rows=selection.among(column, controls).conditions if as_written else None,
    )
    spellings = (sorted(set(filter(None, levels.spellings[level]))) for level in cases + controls)
    notes = [Finding.of("spellings", column=column.name, spellings=each) for each in spellings if len(each) > 1]
    return label_of[index], index, groups, notes


def _leave_other_levels(sieve: _Sieve, column: Column, others: Array) -> None:
    """`others` holds the level of each row that is neither case nor control, and −1 for the rest."""
    for level, count in Counter(others[(others >= 0) & sieve.kept.mask].tolist()).most_common(_MOST_NAMED):
        if count >= _FEWEST_NAMED:
            sieve.keep(others != level, Finding.of("other_level", column=column.name, level=column.levels.names[level]))
    sieve.keep(others < 0, Finding.of("other_level", column=column.name, level=None))
