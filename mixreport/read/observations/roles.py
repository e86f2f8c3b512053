"""Telling markers from IDs, row numbers and text when the user has not named them."""

import numpy as np
import pandas as pd

from mixreport.core import Array
from mixreport.errors import InputError
from mixreport.findings import Finding
from mixreport.read.observations.columns import Column, Source
from mixreport.read.tables.names import names_an_id, names_subjects
from mixreport.read.tables.numbers import Kind


def _counts_rows(values: Array) -> bool:
    """Whole numbers without one tie, too dense or too orderly to be measurements."""
    if len(values) < 10 or len(np.unique(values)) < len(values):
        return False
    dense = np.ptp(values) < (3 if len(values) >= 30 else 1) * len(values)
    return bool(dense or (len(values) >= 30 and (np.diff(values) > 0).all()))


def why_not_markers(source: Source) -> dict[int, Finding]:
    """The columns that are no markers, each with the reason."""
    table, values, kinds = source.table, source.numbers.values, source.numbers.kinds
    worded, present = (kinds == Kind.text).sum(axis=0), (kinds != Kind.missing).sum(axis=0)
    whole = (values[:1000] == np.floor(values[:1000])).all(axis=0)
    reasons = {}
    for position, name in enumerate(table.columns):
        if present[position] == 0:
            reasons[position] = "empty_column"
        elif names_an_id(name) and not table.transposed:  # PID and MRN are genes too
            reasons[position] = "id_by_name"
        elif 2 * worded[position] > present[position]:
            reasons[position] = "text_column"
        elif whole[position] and not table.transposed and _counts_rows(values[:, position]):
            reasons[position] = "id_by_values"
    for position, share in enumerate(labelled_share(source)):
        if share > 0.5:
            reasons.setdefault(position, "value_labels")
    return {position: Finding(code) for position, code in reasons.items()}


def labelled_share(source: Source) -> Array:
    """By column, the share of stored numbers that carry a value label."""
    if source.table.numbers is None:
        return np.zeros(len(source.table.columns))
    stored = ~np.isnan(source.table.numbers)
    return (stored & source.table.worded()).sum(axis=0) / np.maximum(stored.sum(axis=0), 1)


def subject_columns(source: Source) -> list[Column]:
    names = source.table.columns[:1] if source.table.transposed else source.table.columns
    return [Column(source, position) for position, name in enumerate(names) if names_subjects(name)]


def refuse_repeats(source: Source, rows: Array) -> None:
    for column in subject_columns(source):
        ids = pd.Index(column.subjects[rows])
        repeated = ids.duplicated() & (ids >= 0)
        # Two or three values are a grouping such as patient = yes or no, not IDs.
        if repeated.any() and ids.nunique() > 3:
            place, cell = column.cell(rows[repeated.argmax()])
            raise InputError(
                f"{place}: {cell!r} comes again ({repeated.sum():,} repeats in all), so some subjects would count "
                f"more than once. Add --id {column.name!r} (with --time and --visit) to count each once, or "
                "--independent-rows if every row is a different subject."
            )
