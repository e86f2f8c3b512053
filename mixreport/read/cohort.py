"""Who is analysed: each subject's group and stratum, and every row left out, by reason."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from mixreport.core.arrays import Array
from mixreport.core.sample import CASE, CONTROL, UNKNOWN
from mixreport.errors import InputError, listing
from mixreport.read import selection
from mixreport.read.columns import Column, Dataset
from mixreport.read.roles import names_an_id, subject_columns
from mixreport.read.selection import Subset
from mixreport.read.visits import Subjects, one_per_subject, refuse_repeats, visit_order
from mixreport.results import Condition, Groups
from mixreport.spec import Reading

_MOST_NAMED, _FEWEST_NAMED = 12, 3


@dataclass(frozen=True, eq=False)
class Stratum:
    """`conditions` pick the same rows in R, or are None where a plain reading of the file cannot."""

    name: str
    subjects: Subjects
    conditions: list[Condition] | None


@dataclass(eq=False)
class Cohort:
    """`labels`, `levels` (the group column's own level) and `ids` have an entry per row of the data.

    `filters` words each --where without any ID that it names.
    """

    labels: Array
    levels: Array
    ids: Array | None = None
    groups: Groups | None = None
    strata: list[Stratum] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    roles: list[tuple[Column, str]] = field(default_factory=list)
    filters: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def keep(self, kept: Subset, wanted: Array, reason: str) -> Subset:
        """Narrow `kept` to the `wanted` rows, and count those lost under `reason`."""
        if lost := int((kept.mask & ~wanted).sum()):
            self.left_out[reason] += lost
        return replace(kept, mask=kept.mask & wanted)


def select_cohort(dataset: Dataset, spec: Reading, by: tuple[str, ...] = (), keep_other_levels: bool = False) -> Cohort:
    """`keep_other_levels` keeps, as unlabelled, subjects who are neither case nor control."""
    size = len(dataset.data.table.lines)
    cohort = Cohort(np.full(size, UNKNOWN, np.int8), np.full(size, "", object))
    kept = Subset("", np.ones(size, bool), [], [])
    for expression in (part for text in spec.where for part in selection.comparisons(text)):
        subset = selection.where(dataset, expression, np.flatnonzero(kept.mask))
        if private := [column.name for column in subset.columns if names_an_id(column.name)]:
            subset = replace(subset, name=f"a condition on {private[0]}", conditions=None)
        cohort.filters.append(subset.name)
        kept = selection.both(cohort.keep(kept, subset.mask, f"do not meet {subset.name}"), subset)
        cohort.roles += [(column, "selects rows") for column in subset.columns]
        if not kept.mask.any():
            raise InputError(f"No row of {dataset.data.table.name} is left after --where {expression!r}.")
    if spec.group is not None:
        column = dataset.group_column(spec.group)
        _assign_groups(cohort, column, spec, kept)
        kept = kept if keep_other_levels else _without_other_levels(cohort, column, kept)
    subsets = selection.strata(dataset, by, kept)
    anywhere = np.any([subset.mask for subset in subsets], axis=0) if subsets else np.zeros(size, bool)
    if not anywhere.any():
        raise InputError(f"No row of {dataset.data.table.name} falls in any stratum of --by {listing(by)}.")
    kept = cohort.keep(kept, anywhere, "fall in no stratum")
    cohort.roles += [(column, "defines strata") for column in subsets[0].columns]
    if spec.id is not None:
        _count_subjects_once(cohort, dataset, spec, subsets, kept)
        return cohort
    for subset in subsets:
        for column in () if spec.independent_rows else subject_columns(dataset.data):
            refuse_repeats(column, np.flatnonzero(subset.mask))
        cohort.strata.append(Stratum(subset.name, Subjects(np.flatnonzero(subset.mask)), subset.conditions))
    return cohort


def _assign_groups(cohort: Cohort, column: Column, spec: Reading, kept: Subset) -> None:
    levels = column.levels
    present = [level for level in np.unique(levels.index[kept.mask]) if level >= 0]
    has = f"Column {column.name!r} has the levels {listing(levels.names[level] for level in present)}."
    if not spec.case:
        raise InputError(f"{has} Say which are the cases with --case.")
    cases = sorted({levels.find(name) for name in spec.case})
    controls = sorted({levels.find(name) for name in spec.control}) or [
        level for level in present if level not in cases
    ]
    if not spec.control and len(present) > 2:
        raise InputError(f"{has} Say which are the controls with --control; repeat it to pool levels.")
    if shared := set(cases) & set(controls):
        raise InputError(f"The level {levels.names[shared.pop()]!r} is given as both case and control.")
    for chosen, side in ((cases, "cases"), (controls, "controls")):
        if not set(chosen) & set(present):
            raise InputError(f"{has} That leaves no {side}; two groups are needed.")
    case, control = selection.among(column, cases), selection.among(column, controls)
    cohort.labels[case.mask], cohort.labels[control.mask] = CASE, CONTROL
    cohort.levels = np.array([*levels.names, ""], object)[levels.index]
    cohort.roles.append((column, "the groups"))
    cohort.groups = Groups(
        column=column.name,
        case=[levels.names[level] for level in cases],
        control=[levels.names[level] for level in controls],
        case_rows=case.conditions,
        control_rows=control.conditions,
    )
    for level in cases + controls:
        if len(spellings := sorted(set(filter(None, levels.spellings[level])))) > 1:
            cohort.notes.append(f"In {column.name}, these were taken for one level: {listing(spellings)}.")


def _without_other_levels(cohort: Cohort, column: Column, kept: Subset) -> Subset:
    levels = column.levels
    other = (cohort.labels == UNKNOWN) & (levels.index >= 0)
    # A level that only one or two rows hold may be a remark about a person, so it goes unnamed.
    for level, count in Counter(levels.index[other & kept.mask].tolist()).most_common(_MOST_NAMED):
        if count >= _FEWEST_NAMED:
            reason = f"are neither case nor control ({column.name} is {levels.names[level]})"
            kept = cohort.keep(kept, levels.index != level, reason)
    return cohort.keep(kept, ~other, f"are neither case nor control ({column.name} is another level)")


def _count_subjects_once(cohort: Cohort, dataset: Dataset, spec: Reading, subsets: list[Subset], kept: Subset) -> None:
    assert spec.id is not None
    column, visit, times = dataset.column(spec.id), spec.visit or "first", None
    cohort.roles.append((column, "the ID"))
    cohort.ids, keys = column.ids, column.id_keys
    kept = cohort.keep(kept, keys != "", "have no ID")
    if spec.time is not None:
        cohort.roles.append((dataset.column(spec.time), "orders visits"))
        if visit != "mean":
            times = visit_order(dataset.column(spec.time), np.flatnonzero(kept.mask))
            kept = cohort.keep(kept, ~np.isnan(times), f"have no {spec.time}")
    used, repeats, changed = np.zeros(len(keys), bool), False, set[str]()
    for subset in subsets:
        rows = np.flatnonzero(subset.mask & kept.mask)
        subjects = one_per_subject(rows, keys, times, visit)
        switched = set(keys[rows[cohort.labels[rows] == CASE]]) & set(keys[rows[cohort.labels[rows] == CONTROL]])
        if switched and visit == "mean":
            place, cell = column.cell(next(row for row in rows.tolist() if keys[row] in switched))
            raise InputError(
                f"{place}: {cell!r} is a case at one visit and a control at another. Use --visit first or last."
            )
        # A label that was written down at one visit only still names the subject.
        known = (
            {keys[row]: row for row in rows[cohort.labels[rows] != UNKNOWN]} if len(rows) > len(subjects.rows) else {}
        )
        for row in subjects.rows[cohort.labels[subjects.rows] == UNKNOWN]:
            if keys[row] in known and keys[row] not in switched:
                cohort.labels[row], cohort.levels[row] = (
                    cohort.labels[known[keys[row]]],
                    cohort.levels[known[keys[row]]],
                )
        changed |= switched
        repeats |= len(subjects.rows) < len(rows)
        used[subjects.all_rows] = True
        cohort.strata.append(
            Stratum(subset.name, subjects, subset.conditions if len(subjects.rows) == subset.mask.sum() else None)
        )
    cohort.keep(kept, used, "are other visits of a subject already counted")
    if repeats:
        order = f"in the order of {spec.time}" if spec.time else "in the order of the file"
        how = "the mean of their visits" if visit == "mean" else f"their {visit} visit, {order}"
        cohort.notes.append(f"Each subject counts once per stratum, by {how}.")
    if changed:
        cohort.notes.append(f"Subjects who change group between visits: {len(changed):,}. The visit used decides.")
