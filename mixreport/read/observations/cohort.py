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
from mixreport.read.observations.columns import Column, speaking_rows
from mixreport.read.observations.dataset import Dataset
from mixreport.read.observations.design import Design, read_design
from mixreport.read.observations.long_tables import refuse_long_table
from mixreport.read.observations.repeats import holds_subjects, refuse_repeats
from mixreport.read.observations.roles import holds_ids
from mixreport.read.observations.selection import Subset
from mixreport.read.observations.times import Times, elapsed, read_times
from mixreport.read.tables.inputs import STACKED_GROUP
from mixreport.results.documents import POOLED, Condition, Groups
from mixreport.spec import ApplySpec, Reading, Spec, Stratified
from mixreport.thresholds import FEWEST_NAMED

_MOST_NAMED = 12
_UNNAMED = "(a rare level)"


@dataclass(frozen=True, eq=False)
class Stratum:
    """`conditions` pick the same rows in R, or are None where a plain reading of the file cannot."""

    name: str
    rows: Array
    conditions: list[Condition] | None


@dataclass(frozen=True, eq=False)
class Cohort:
    """`subjects` (a number each), `labels` and `levels` (of the group column) have an entry per row of the data.

    `pooled` has the rows of all strata, and of a negative panel that is in none. `roles` says what each column used is
    for. `shown` has the settings that could name a person, as they may be stored.
    """

    subjects: Array
    labels: Array
    levels: Array
    id_column: Column | None
    time_column: Column | None
    groups: Groups | None
    strata: list[Stratum]
    pooled: Stratum
    design: Design | None
    left_out: list[tuple[Finding, int]]
    roles: dict[str, Finding]
    shown: dict[str, list[str]]
    notes: list[Finding]

    @property
    def labelled(self) -> bool:
        """Whether both groups are known, and not the controls alone."""
        return self.groups is not None and bool(self.groups.case)

    @cached_property
    def firsts(self) -> Array:
        """The first row of each subject."""
        return _firsts(self.subjects)

    @cached_property
    def times(self) -> Times | None:
        """Read when first needed, as an average over visits needs no order."""
        return None if self.time_column is None else _times(self.time_column, self.pooled.rows)

    @cached_property
    def elapsed(self) -> Array:
        assert self.time_column is not None and self.times is not None
        return elapsed(self.time_column, self.times, self.subjects)

    def standing_rows(self, stratum: Stratum, visit: str) -> tuple[Array, Array]:
        """The stratum's rows, the one most like `visit` first, and of these the one that stands for each subject.

        Equal times, or no times, go by the order of the file. A row without a time comes last, and stands for nobody.
        """
        times = np.zeros(len(self.subjects)) if visit == "mean" or self.times is None else self.times.values
        rows, sign = (stratum.rows[::-1], -1) if visit == "last" else (stratum.rows, 1)
        rows = rows[np.argsort(sign * times[rows], kind="stable")]
        return rows, np.sort(rows[~pd.Index(self.subjects[rows]).duplicated() & ~np.isnan(times[rows])])


def _times(column: Column, rows: Array) -> Times:
    spec = column.source.spec
    return read_times(column, rows, spec.visit_times if isinstance(spec, Stratified) else {})


def _last_labels(labels: Array, column: Column, subjects: Array, sieve: "Sieve") -> Array:
    """Each row gets its subject's last label, so that early visits can be set against a later outcome."""
    rows = np.flatnonzero(sieve.kept.mask & (labels != UNKNOWN) & (subjects >= 0))
    times, last = _times(column, rows).values[rows], np.full(subjects.max() + 2, UNKNOWN, np.int8)
    rows = rows[np.argsort(np.nan_to_num(times, nan=-np.inf), kind="stable")]
    last[subjects[rows]] = labels[rows]
    return np.where(labels == UNKNOWN, labels, last[subjects])


def _keep_until(sieve: "Sieve", column: Column, subjects: Array, until: float) -> None:
    early = elapsed(column, _times(column, np.flatnonzero(sieve.kept.mask)), subjects) <= until
    condition = Condition(column=column.position + 1, test="<=", value=until)
    plain = column.plain and np.array_equal(early, column.values <= until)
    sieve.keep(early, Finding.of("after_until", column=column.name, until=until))
    sieve.kept = selection.both(sieve.kept, Subset("", early, [condition] if plain else None, []))
    if not sieve.kept.mask.any():
        raise InputError(f"No visit is left up to --until {until:g} in {column.name!r}.")


def _firsts(subjects: Array) -> Array:
    return np.flatnonzero(~pd.Index(subjects).duplicated() & (subjects >= 0))


def _is_id(column: Column, subjects: Array, labels: Array, spec: Reading) -> bool:
    unsettled = spec.id is None and not spec.independent_rows
    return holds_ids(column, _firsts(subjects)) or (
        unsettled and holds_subjects(column, np.arange(len(labels)), labels)
    )


class Sieve:
    """The rows still kept, and a count of those lost for each reason."""

    def __init__(self, size: int) -> None:
        self.kept = Subset("", np.ones(size, bool), [], [])
        self.left_out: list[tuple[Finding, int]] = []

    def keep(self, wanted: Array, reason: Finding) -> None:
        if lost := int((self.kept.mask & ~wanted).sum()):
            self.left_out.append((reason, lost))
        self.kept = replace(self.kept, mask=self.kept.mask & wanted)


def sift(dataset: Dataset, conditions: list[str], spec: Reading) -> tuple[Sieve, list[str]]:
    """The rows that meet these comparisons, and the comparisons as they may be stored."""
    name, size = dataset.data.table.name, len(dataset.data.table.lines)
    subjects = np.arange(size) if dataset.subjects is None else dataset.subjects
    sieve, filters, labels = Sieve(size), [], np.full(size, UNKNOWN, np.int8)
    for expression in conditions:
        subset = selection.where(dataset, expression, np.flatnonzero(sieve.kept.mask))
        if selection.names_rare_level(subset, subjects) or any(
            _is_id(each, subjects, labels, spec) for each in subset.columns
        ):
            subset = replace(subset, name=f"a condition on {subset.columns[0].name}", conditions=None)
        filters.append(subset.name)
        sieve.keep(subset.mask, Finding.of("fail_condition", condition=subset.name))
        sieve.kept = selection.both(sieve.kept, subset)
        if not sieve.kept.mask.any():
            raise InputError(f"No row of {name} is left after --where {expression!r}.")
    return sieve, filters


def select_cohort(dataset: Dataset, spec: Reading, conditions: list[str]) -> Cohort:
    """`conditions` are the comparisons of --where that are still to be met."""
    name, size = dataset.data.table.name, len(dataset.data.table.lines)
    id_column, time_column = (None if each is None else dataset.column(each) for each in (spec.id, spec.time))
    subjects = np.arange(size) if id_column is None else id_column.subjects
    # A screen keeps, as unlabelled, subjects who are neither case nor control.
    by, keep_other_levels = (spec.by, False) if isinstance(spec, Stratified) else ((), True)
    sieve, filters = sift(dataset, conditions, spec)
    labels, roles = np.full(size, UNKNOWN, np.int8), {column.name: "selects_rows" for column in sieve.kept.columns}
    levels, groups, notes = np.full(size, "", object), None, list[Finding]()
    shown = {
        "where": filters,
        "missing": [_UNNAMED if dataset.data.is_private(each) else each for each in spec.missing],
    }
    if spec.group is not None or spec.case:
        column = dataset.group_column(spec.group or STACKED_GROUP)
        rare = column.levels.rare(subjects)
        labels, levels, groups, notes = _assign_groups(column, subjects, rare, spec, sieve.kept.mask)
        roles[column.name] = "group_column"
        for side, typed in (("case", spec.case), ("control", spec.control)):
            shown[side] = [_UNNAMED if rare[column.levels.find(each)] else each for each in typed]
        if spec.case and not keep_other_levels:
            _leave_other_levels(sieve, column.name, np.where(labels == UNKNOWN, levels, ""))
    if isinstance(spec, Stratified) and spec.until is not None and time_column is not None:
        if (
            groups
            and spec.visit == "last"
            and not np.array_equal(labels, final := _last_labels(labels, time_column, subjects, sieve))
        ):
            labels, groups = final, groups.model_copy(update={"case_rows": None, "control_rows": None})
        _keep_until(sieve, time_column, subjects, spec.until)
    subsets = selection.strata(dataset, by, sieve.kept, subjects)
    if not any(subset.mask.any() for subset in subsets):
        raise InputError(f"No row of {name} falls in any stratum of --by {listing(by)}.")
    for column in dict.fromkeys(
        column for subset in subsets for column, _ in subset.typed if column not in sieve.kept.columns
    ):
        # A few large strata are studies or sites, whatever their column is called.
        small = len(column.levels.names) ** 2 * 2 >= size
        if small and spec.id is None and not spec.independent_rows and holds_subjects(column, np.arange(size), labels):
            raise InputError(
                f"--by {column.name!r} seems to name subjects, and a report must not. To count each once, give it as "
                "--id; if every row is a different subject, add --independent-rows."
            )
    met, panel = sieve.kept, (labels == CONTROL) & (not spec.case)
    in_strata = np.any([subset.mask for subset in subsets], axis=0)
    sieve.keep(in_strata | panel, Finding.of("no_stratum", fewest=FEWEST_NAMED))
    sieve.keep(subjects >= 0, Finding("no_id"))
    if design := read_design(dataset, spec, subjects) if isinstance(spec, ApplySpec) else None:
        sieve.keep(design.weights > 0, Finding("no_weight"))
        roles |= {column.name: "survey_design" for column in design.columns.values()}
    roles |= {column.name: "defines_strata" for column in subsets[0].columns}
    roles |= {column.name: role for column, role in ((id_column, "id_column"), (time_column, "time_column")) if column}
    strata = []
    for subset in subsets:
        rows = np.flatnonzero(subset.mask & sieve.kept.mask)
        refuse_long_table(dataset, rows, set(roles) - {each.name for each in sieve.kept.columns})
        if id_column is None and not spec.independent_rows:
            refuse_repeats(
                dataset.data, rows, labels, {*roles, *spec.markers} - {each.name for each in sieve.kept.columns}
            )
        strata.append(_stratum(subset.name, rows, subset, design))
    pooled = _stratum(POOLED, np.flatnonzero(sieve.kept.mask), met, design)
    parts = [each.conditions for each in strata]
    if groups and panel.any():
        parts.append(
            None if met.conditions is None or groups.control_rows is None else met.conditions + groups.control_rows
        )
    if pooled.conditions is None and by and id_column is None and None not in parts:
        pooled = replace(pooled, conditions=[Condition(column=0, test="any", of=[each or [] for each in parts])])
    described = {column: Finding(role) for column, role in roles.items()}
    return Cohort(
        subjects,
        labels,
        levels,
        id_column,
        time_column,
        groups,
        strata,
        pooled,
        design,
        sieve.left_out,
        described,
        shown,
        notes,
    )


def _stratum(name: str, rows: Array, subset: Subset, design: Design | None) -> Stratum:
    """R leaves out rows without a weight by itself."""
    picked = subset.mask if design is None else subset.mask & (design.weights > 0)
    return Stratum(name, rows, subset.conditions if len(rows) == picked.sum() else None)


def _assign_groups(
    column: Column, subjects: Array, rare: Array, spec: Reading, kept: Array
) -> tuple[Array, Array, Groups, list[Finding]]:
    """Each row's label, and its level as it may be stored. A label given at one visit still names the subject."""
    levels = column.levels
    index = levels.index[speaking_rows(levels.index, subjects)]
    present = [level for level in pd.unique(index[kept]) if level >= 0]
    has = f"Column {column.name!r} has the levels {listing(levels.names[level] for level in sorted(present))}."
    if not spec.case and not (spec.control and isinstance(spec, Spec)):
        raise InputError(f"{has} Say which are the cases with --case.")
    cases = sorted({levels.find(name) for name in spec.case})
    controls = sorted({levels.find(name) for name in spec.control} or set(present) - set(cases))
    if not spec.control and len(present) > 2:
        raise InputError(f"{has} Say which are the controls with --control; repeat it to pool levels.")
    if shared := set(cases) & set(controls):
        raise InputError(f"The level {levels.names[shared.pop()]!r} is given as both case and control.")
    if not cases and np.isin(index[kept], controls).all():
        raise InputError(f"{has} Without --case, the controls are a negative panel, and that leaves nobody to count.")
    for chosen, side in ((cases, "cases"), (controls, "controls"))[not cases :]:
        if not set(chosen) & set(present):
            raise InputError(f"{has} That leaves no {side}; two groups are needed.")
    label_of = np.full(len(levels.names) + 1, UNKNOWN, np.int8)
    label_of[cases], label_of[controls] = CASE, CONTROL
    index = np.where(index < 0, index[speaking_rows(label_of[index], subjects)], index)
    as_written = np.array_equal(index, levels.index) and not rare[cases + controls].any()
    names = [_UNNAMED if hidden else name for name, hidden in zip(levels.names, rare, strict=True)]
    groups = Groups(
        column=column.name,
        case=list(dict.fromkeys(names[level] for level in cases)),
        control=list(dict.fromkeys(names[level] for level in controls)),
        case_rows=selection.among(column, cases).conditions if as_written else None,
        control_rows=selection.among(column, controls).conditions if as_written else None,
    )
    spellings = (sorted(set(filter(None, levels.spellings[level]))) for level in cases + controls if not rare[level])
    notes = [Finding.of("spellings", column=column.name, spellings=each) for each in spellings if len(each) > 1]
    return label_of[index], np.array([*names, ""], object)[index], groups, notes


def _leave_other_levels(sieve: Sieve, column: str, others: Array) -> None:
    """`others` holds the level of each row that is neither case nor control, and "" for the rest."""
    for level, _ in Counter(others[(others != "") & sieve.kept.mask].tolist()).most_common(_MOST_NAMED):
        if level != _UNNAMED:
            sieve.keep(others != level, Finding.of("other_level", column=column, level=level))
    sieve.keep(others == "", Finding.of("other_level", column=column, level=None))
