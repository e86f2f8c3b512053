"""Telling markers from IDs, row numbers and text when the user has not named them."""

import re

import numpy as np

from mixreport.core.arrays import Array
from mixreport.read.columns import Column, Source
from mixreport.read.numbers import Kind

_PERSON = r"(u?subj(ect)?|patient|pat|pt|participant|person|individual|case|record|study)"
_SUBJECT_ID = re.compile(
    rf"id|[epr]id|naccid|seqn|mrn|subj(ect)?|patient|participant|id{_PERSON}|{_PERSON}(id|no|nr|num|number|code|key|name)"
)
_ENDS_IN_ID = re.compile(r".*[\W_](?i:id)|.*[a-z](ID|Id)")
_ROW_NUMBER = re.compile(r"(?i:(sample|row|obs)[\W_]?(id|no|number|names)?|index|unnamed: \d+|nr\.?|#)|No\.?")
# IDs that many subjects share as a matter of course.
_CLUSTER = re.compile(
    r"site|cent(er|re)|clinic|hospital|batch|plate|run|lab|fam|house|pair|visit|wave|region|school|group|arm|assay"
    r"|rater|doctor|country|state|cohort|class|type|status|test|sample|dx|diagnos"
)


def names_subjects(name: str) -> bool:
    if _SUBJECT_ID.fullmatch(re.sub(r"[\W_]", "", name.casefold())):
        return True
    return bool(_ENDS_IN_ID.fullmatch(name)) and not _CLUSTER.search(name.casefold())


def names_an_id(name: str) -> bool:
    return names_subjects(name) or bool(_ENDS_IN_ID.fullmatch(name) or _ROW_NUMBER.fullmatch(name))


def _counts_rows(values: Array) -> bool:
    """Whole numbers without one tie, too dense or too orderly to be measurements."""
    if len(values) < 10 or len(np.unique(values)) < len(values):
        return False
    dense = np.ptp(values) < (3 if len(values) >= 30 else 1) * len(values)
    return bool(dense or (len(values) >= 30 and (np.diff(values) > 0).all()))


def why_not_markers(source: Source) -> dict[int, str]:
    """The columns that are no markers, each with the reason."""
    table, values, kinds = source.table, source.numbers.values, source.numbers.kinds
    worded, present = (kinds == Kind.text).sum(axis=0), (kinds != Kind.missing).sum(axis=0)
    whole = (values[:1000] == np.floor(values[:1000])).all(axis=0)
    reasons = {}
    for position, name in enumerate(table.columns):
        if present[position] == 0:
            reasons[position] = "empty"
        elif names_an_id(name) and not table.turned:  # PID and MRN are genes too
            reasons[position] = "an ID, by its name"
        elif 2 * worded[position] > present[position]:
            reasons[position] = "text"
        elif whole[position] and not table.turned and _counts_rows(values[:, position]):
            reasons[position] = "row numbers or IDs"
    for position, share in enumerate(labelled_share(source)):
        if share > 0.5:
            reasons.setdefault(position, "labelled categories")
    return reasons


def labelled_share(source: Source) -> Array:
    """By column, the share of stored numbers that carry a value label."""
    if source.table.numbers is None:
        return np.zeros(len(source.table.columns))
    stored = ~np.isnan(source.table.numbers)
    return (stored & source.table.worded()).sum(axis=0) / np.maximum(stored.sum(axis=0), 1)


def subject_columns(source: Source) -> list[Column]:
    names = source.table.columns[:1] if source.table.turned else source.table.columns
    return [Column(source, position) for position, name in enumerate(names) if names_subjects(name)]
