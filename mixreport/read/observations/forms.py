"""Markers that are recorded on rows of their own."""

import numpy as np
import pandas as pd

from mixreport.core import Array
from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.observations.cohort import Cohort
from mixreport.read.observations.columns import Column
from mixreport.read.tables.numbers import Kind

_ALWAYS = 0.9  # allows for subjects who lack the other form


def fill_from_other_rows(
    cohort: Cohort, markers: dict[str, Column], values: Array, kinds: Array, visit: str
) -> list[Finding]:
    """Where a marker has a form of its own, as in REDCap, the row that stands for a subject never holds it.

    It is then taken from the nearest row that does, though not from another time.
    """
    moved = set()
    for stratum in cohort.strata:
        ordered, standing = cohort.standing_rows(stratum, visit)
        if len(ordered) == len(standing):
            continue
        spare = ordered if cohort.times is None else ordered[np.isnan(cohort.times.values[ordered])]
        for place in np.flatnonzero((kinds[:, standing] == Kind.missing).mean(axis=1) >= _ALWAYS):
            held = spare[kinds[place, spare] != Kind.missing]
            held = held[~pd.Index(cohort.subjects[held]).duplicated()]
            owner = pd.Index(cohort.subjects[standing]).get_indexer(cohort.subjects[held])
            if 2 * (owner >= 0).sum() > len(standing):
                (name, column), targets = list(markers.items())[place], standing[owner[owner >= 0]]
                if unreadable := column.unreadable(held, kinds[place]):
                    raise InputError(unreadable.message)
                empty = kinds[place, targets] == Kind.missing
                targets, held = targets[empty], held[owner >= 0][empty]
                values[place, targets], kinds[place, targets] = values[place, held], kinds[place, held]
                moved.add(name)
    return [Finding.of("from_other_rows", markers=sorted(moved)[:20], visit=visit)] if moved else []
