"""Telling markers from IDs, row numbers and text when the user has not named them."""

import re

import numpy as np

from mixreport.core.arrays import Array
from mixreport.read.columns import Column, Source
from mixreport.read.numbers import Kind

_PERSON = r"(u?subj(ect)?|patient|pat|pt|participant|person|individual|case|record|study)"
_SUBJECT_ID = re.compile(rf"id|[pr]id|seqn|mrn|subj(ect)?|patient|participant|{_PERSON}(id|no|nr|num|number|code)")
_OTHER_ID = re.compile(
    r"(.*[\W_])?(?i:id)|.*[a-z](ID|Id)|(?i:(sample|row|obs)[\W_]?(id|no|number|names)?|index|unnamed: \d+)"
)


def names_subjects(name: str) -> bool:
    return bool(_SUBJECT_ID.fullmatch(re.sub(r"[\W_]", "", name.casefold())))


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
        elif names_subjects(name) or _OTHER_ID.fullmatch(name):
            reasons[position] = "an ID, by its name"
        elif 2 * worded[position] > present[position]:
            reasons[position] = "text"
        elif whole[position] and _counts_rows(values[:, position]):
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
    return [Column(source, position) for position, name in enumerate(source.table.columns) if names_subjects(name)]
