"""A long table laid out with a column per analyte."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mixreport import limits
from mixreport.core import Array
from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.observations import selection
from mixreport.read.observations.cohort import sift
from mixreport.read.observations.columns import Column, speaking_rows
from mixreport.read.observations.dataset import Dataset
from mixreport.read.observations.long_tables import names_kinds, subjects_of
from mixreport.read.observations.repeats import count_once, near_ends
from mixreport.read.observations.units import refuse_mixed_units, unit_column
from mixreport.read.tables.table import Table, fold
from mixreport.spec import Reading

_MOSTLY = 0.8  # a flag, such as a failed check, tells only some repeats apart


def _joint(*codes: Array) -> Array:
    """A number for each combination of codes, in the order that they first come."""
    joint = np.zeros(len(codes[0]), np.int64)
    for each in codes:
        joint = pd.factorize(joint * (each.max(initial=0) + 2) + each + 1)[0]
    return joint


def _subject_column(dataset: Dataset, analyte: Column, spec: Reading, key: str | None) -> Column:
    if key is not None:
        return dataset.column(key)
    if found := subjects_of(analyte, np.arange(len(analyte.kinds)), {*spec.roles, spec.value or ""}):
        return found
    raise InputError(f"No column of {analyte.source.table.name} clearly names the subjects. Give it with --id.")


def spread(
    dataset: Dataset, spec: Reading, key: str | None, conditions: list[str]
) -> tuple[Table, list[str], list[str]]:
    """The wide table, the comparisons that it has met as they may be stored, and those that are still to be met.

    It has a row for each subject, time and stratum, and more where an analyte was measured more often than that.
    """
    table, analyte, value = dataset.data.table, dataset.column(spec.analyte or ""), dataset.column(spec.value or "")
    for name in filter(None, () if spec.metadata else (spec.time, spec.group)):
        table.find(name)  # raises while the message can still list the file's own columns
    owner = _subject_column(dataset, analyte, spec, key)
    dataset = replace(dataset, subjects=owner.subjects)
    early = [each for each in conditions if table.has(selection.subject_of(each))]
    sieve, met = sift(dataset, early, spec.model_copy(update={"id": owner.name}))
    # An analyte's name is stored, and a word that so few subjects have may be a remark about one of them.
    sieve.keep(np.append(~analyte.levels.rare(owner.subjects), False)[analyte.levels.index], Finding("no_analyte"))
    sieve.keep(owner.subjects >= 0, Finding("no_id"))
    if not sieve.kept.mask.any():
        raise InputError(f"No level of {analyte.name!r} has several subjects. Check --analyte and --id.")
    rows, names = np.flatnonzero(sieve.kept.mask), spec.model_copy(update={"where": (), "analyte": None}).roles
    kept = {each.name: each for each in [owner, *(dataset.of_subject(name) for name in names if table.has(name))]}
    if analyte.name in kept or value.name in kept:
        raise InputError(
            "With --analyte and --value, each analyte is a marker, and neither column can have another role."
        )
    for name, column in kept.items():
        if fold(name) == fold(spec.group or ""):
            kept[name] = replace(
                column, joined=speaking_rows(Column(column.source, column.position).levels.index, owner.subjects)
            )
    which, present = pd.factorize(analyte.levels.index[rows])
    analytes = [analyte.levels.names[level] for level in present]
    # A covariate can differ from visit to visit without parting them, so it comes from a row's first cell.
    parting = [each for each in kept.values() if each.name != owner.name and not _is_covariate(each, spec)]
    occasion = _joint(owner.subjects[rows], *(each.levels.index[rows] for each in parting))
    results = _joint(occasion, which)
    turn = pd.Series(which).groupby(results).cumcount(ascending=spec.visit != "last").to_numpy()
    if turn.any():
        _refuse_other_kinds(value, rows, results)
    if turn.any() and spec.id is None:
        place, cell = owner.cell(rows[turn.argmax()])
        raise InputError(
            f"{place}: {cell!r} has {analytes[which[turn.argmax()]]!r} more than once. {count_once(owner)}."
        )
    if unit := unit_column(dataset.data, value):
        asked = replace(table, columns=analytes)
        wanted = [at for name in spec.markers for at in asked.matching(name)]
        judged = (np.isin(which, wanted) | (not wanted)) & ~np.isnan(value.values[rows])
        strata = [each.levels.index[rows] for each in parting if fold(each.name) in map(fold, getattr(spec, "by", ()))]
        refuse_mixed_units(unit, rows[judged], _joint(which, *strata)[judged], np.array(analytes)[which[judged]])
    depth = turn.max(initial=0) + 1
    line = np.unique(occasion * depth + (depth - 1 - turn if spec.visit == "last" else turn), return_inverse=True)[1]
    limits.check_shape(table.name, line.max(initial=0) + 1, len(analytes))
    firsts = rows[np.unique(line, return_index=True)[1]]
    cells = np.full((len(firsts), len(analytes)), -1)
    cells[line, which] = rows
    sources = [firsts if each.joined is None else each.joined[firsts] for each in kept.values()]
    positions = np.array([each.position for each in kept.values()] + [value.position] * len(analytes))
    wide = table.laid_out([*kept, *analytes], np.column_stack([*sources, cells]), positions)
    notes = [Finding.of("long_table", file=table.name, rows=len(table.lines), analytes=len(analytes), id=owner.name)]
    notes += [Finding.of("long_rows_left", count=count, reason=reason.message) for reason, count in sieve.left_out]
    wide = replace(wide, annotation=frozenset(kept), spread=value.name, notes=table.notes + notes)
    return wide, met, [each for each in conditions if each not in early]


def _refuse_other_kinds(value: Column, rows: Array, results: Array) -> None:
    """Rows with one number in `results` are repeats of one measurement, unless a specimen or a panel parts them."""
    repeated = pd.Index(results).duplicated(keep=False)
    rows, results = rows[repeated], results[repeated]
    for column in near_ends(value.source):
        if column.name != value.name and names_kinds(column, rows):
            kinds = pd.Series(column.codes(rows)).groupby(results).nunique()
            if (kinds > 1).mean() >= _MOSTLY:
                name, level = column.name, column.cell(rows[0])[1]
                raise InputError(
                    f"{column.source.table.name} has a subject's analyte under several levels of {name!r}, and they "
                    f"must not be pooled. Add --where \"{name} == '{level}'\", or --by {name!r}."
                )


def _is_covariate(column: Column, spec: Reading) -> bool:
    others = spec.model_copy(update={"where": (), "covariates": ()}).roles
    return fold(column.name) not in map(fold, others)
