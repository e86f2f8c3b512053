"""Counting each subject once in a stratum, however often they were seen."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mixreport.core import CASE, CONTROL, Array
from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.observations.cohort import Cohort, Stratum
from mixreport.read.observations.reader import Covariate
from mixreport.spec import Reading


@dataclass(frozen=True, eq=False)
class Subjects:
    """`rows` has the row that stands for each subject. `visits` lists the rows that count, `owner` whose each is.

    Codes and piles are judged `within` a larger set of subjects, if one is given.
    """

    stratum: Stratum
    rows: Array
    visits: Array
    owner: Array
    within: "Subjects | None" = None

    def each_visit(self) -> "Subjects":
        """Every row of the stratum, as if it were a subject."""
        rows = self.stratum.rows
        return Subjects(self.stratum, rows, rows, np.arange(len(rows)), self.within and self.within.each_visit())

    def covariate(self, covariate: Covariate) -> Covariate:
        """With a value for each subject."""
        if covariate.levels is not None:
            return replace(covariate, values=covariate.values[self.rows])
        covariate.column.checked_values(self.visits)
        return replace(covariate, values=self.gather(covariate.values, np.zeros(len(covariate.values), np.int8))[0])

    def gather(self, values: Array, sides: Array) -> tuple[Array, Array]:
        """Each subject's value and side, along the last axis. A mean with a censored visit is a limit on that side."""
        values, sides = values[..., self.visits], sides[..., self.visits]
        if len(self.visits) == len(self.rows):
            return values, sides
        order = np.argsort(self.owner, kind="stable")
        firsts = np.searchsorted(self.owner[order], np.arange(len(self.rows)))
        totals, counts, below, above = (
            np.add.reduceat(terms[..., order], firsts, axis=-1, dtype=float)
            for terms in (np.nan_to_num(values), ~np.isnan(values), sides < 0, sides > 0)
        )
        known = (counts > 0) & ~((below > 0) & (above > 0))
        return np.where(known, totals / np.maximum(counts, 1), np.nan), np.sign(above - below).astype(np.int8)


@dataclass(frozen=True, eq=False)
class Roster:
    """The subjects of every stratum, and of all together. `used` lists all rows that count."""

    strata: dict[str, Subjects]
    pooled: Subjects
    used: Array
    left_out: list[tuple[Finding, int]]
    notes: list[Finding]

    @property
    def with_pooled(self) -> dict[str, Subjects]:
        return {self.pooled.stratum.name: self.pooled} | self.strata


def _one_each(cohort: Cohort, stratum: Stratum, visit: str) -> Subjects:
    rows, chosen = stratum.rows, cohort.standing_rows(stratum, visit)[1]
    if visit != "mean":
        return Subjects(stratum, chosen, chosen, np.arange(len(chosen)))
    return Subjects(stratum, chosen, rows, pd.Index(cohort.subjects[chosen]).get_indexer(cohort.subjects[rows]))


def take_roster(cohort: Cohort, spec: Reading) -> Roster:
    visit = spec.visit or "first"
    times = None if visit == "mean" or cohort.times is None else cohort.times.values
    strata = {stratum.name: _one_each(cohort, stratum, visit) for stratum in cohort.strata}
    pooled = strata.get(cohort.pooled.name) or _one_each(cohort, cohort.pooled, visit)
    kept, used = np.zeros((2, len(cohort.labels)), bool)
    for subjects in (*strata.values(), pooled):
        kept[subjects.stratum.rows], used[subjects.visits] = True, True
    timed = kept if times is None else kept & ~np.isnan(times)
    lost = (
        (Finding.of("no_time", column=spec.time), kept & ~timed),
        (Finding("series_only" if getattr(spec, "trajectory", False) else "other_visits"), timed & ~used),
    )
    notes, changed = [], set[int]()
    if any(len(each.rows) < timed[each.stratum.rows].sum() for each in strata.values()):
        notes.append(Finding.of("counted_once", visit=visit, time=spec.time))
        for rows in (stratum.rows[timed[stratum.rows]] for stratum in cohort.strata):
            changed |= set.intersection(
                *(set(cohort.subjects[rows[cohort.labels[rows] == each]]) for each in (CASE, CONTROL))
            )
    if changed and visit == "mean" and cohort.id_column is not None:
        place, cell = cohort.id_column.cell(int((cohort.subjects == min(changed)).argmax()))
        raise InputError(
            f"{place}: {cell!r} is a case at one visit and a control at another. Use --visit first or last."
        )
    notes += [Finding.of("change_group", count=len(changed))] if changed else []
    return Roster(
        strata, pooled, np.flatnonzero(used), [(why, int(rows.sum())) for why, rows in lost if rows.any()], notes
    )
