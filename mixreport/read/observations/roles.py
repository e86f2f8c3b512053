"""Telling markers from IDs, row numbers and text when the user has not named them."""

import numpy as np

from mixreport import limits
from mixreport.core import Array
from mixreport.core.adequacy import FEWEST_VALUES
from mixreport.findings import Finding
from mixreport.read.observations.columns import Column, Source
from mixreport.read.tables.names import names_a_counter, names_an_id, names_subjects
from mixreport.read.tables.numbers import Kind, mostly_text


def numbers_people(values: Array, long_ones: bool = True) -> bool:
    """Whether whole numbers without one tie are too dense, or too long and even, to be measurements."""
    values = values[~np.isnan(values)]
    if len(values) < FEWEST_VALUES or (values[:1000] % 1).any() or not (gaps := np.diff(np.sort(values))).all():
        return False
    # Measurements this close together would have given about so many ties.
    ties = (0.5 / np.convolve(gaps, np.ones(5) / 5, "valid")).sum()
    in_order, digits = (np.diff(values) > 0).mean() >= 0.9, {len(f"{end:.0f}") for end in (values.min(), values.max())}
    if ties >= (2.5 if in_order else 6) or (gaps == 1).mean() >= 0.8:
        return True
    return long_ones and len(digits) == 1 and digits.pop() >= (5 if in_order else 6)


def holds_ids(column: Column, rows: Array) -> bool:
    """Whether a column's name, or its cells in these rows of one subject each, make it an ID."""
    return names_an_id(column.name) or numbers_people(column.values[rows])


def why_not_markers(source: Source, rows: Array) -> dict[int, Finding]:
    """The columns that are no markers, each with the reason. `rows` has one row of each subject."""
    table, values, kinds = source.table, source.numbers.values, source.numbers.kinds
    worded, empty = mostly_text(kinds), (kinds == Kind.missing).all(axis=0)
    whole = ~(np.nan_to_num(values[:1000]) % 1).any(axis=0)
    # Among thousands of genes, some have counts that are all large and of one length.
    few = len(table.columns) <= limits.ASSESSMENTS
    reasons = {}
    for position, name in enumerate(table.columns):
        if empty[position]:
            reasons[position] = "empty_column"
        elif name in table.annotation:
            reasons[position] = "annotation_column"
        elif names_a_counter(name):
            reasons[position] = "counter"
        elif names_an_id(name) and not table.of_features:  # PID and MRN are genes too
            reasons[position] = "id_by_name"
        elif worded[position]:
            reasons[position] = "text_column"
        elif whole[position] and not table.of_features and numbers_people(values[rows, position], few):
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
    names = source.table.columns[:1] if source.table.of_features else source.table.columns
    return [Column(source, position) for position, name in enumerate(names) if names_subjects(name)]
