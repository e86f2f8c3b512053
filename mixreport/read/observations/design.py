"""A survey's weights, clusters and design strata."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mixreport.core import Array
from mixreport.errors import InputError
from mixreport.read.observations.columns import Column
from mixreport.read.observations.dataset import Dataset
from mixreport.read.tables.numbers import Kind
from mixreport.spec import ApplySpec


@dataclass(frozen=True, eq=False)
class Design:
    """Each row's weight and cluster (NaN and −1 outside the survey), and each cluster's design stratum.

    `columns` are those that were read, by their setting.
    """

    weights: Array
    clusters: Array
    strata: Array
    columns: dict[str, Column]


def _refuse_any(column: Column, wrong: Array, trouble: str) -> None:
    if wrong.any():
        place, cell = column.cell(int(wrong.argmax()))
        raise InputError(f"{place}: {cell!r} {trouble}")


def read_design(dataset: Dataset, spec: ApplySpec, subjects: Array) -> Design | None:
    named = {"weights": spec.weights, "clusters": spec.clusters, "design_strata": spec.design_strata}
    columns = {role: dataset.of_subject(name) for role, name in named.items() if name}
    if not columns:
        return None
    weights = np.ones(len(subjects))
    if column := columns.get("weights"):
        weights = column.checked_values(np.arange(len(subjects)))
        _refuse_any(
            column,
            (weights < 0) | np.isin(column.kinds, (Kind.below, Kind.above)),
            "is no weight. Weights are zero or more.",
        )
    inside = np.flatnonzero(~np.isnan(weights) & (subjects >= 0))
    if not (weights[inside] > 0).any():
        raise InputError(f"No subject has a weight above zero in {spec.weights!r}.")
    codes = {"clusters": subjects[inside], "design_strata": np.zeros(len(inside), int)}
    for role in codes.keys() & columns.keys():
        index = columns[role].levels.index
        _refuse_any(columns[role], (index < 0) & (weights > 0), "is blank, but the row has a weight. Fill it in.")
        codes[role] = index[inside].astype(np.int64) + 1
    # Surveys number their clusters anew in each stratum.
    numbers, pairs = pd.factorize(codes["clusters"] * (len(subjects) + 1) + codes["design_strata"])
    clusters = np.full(len(subjects), -1)
    clusters[inside] = numbers
    return Design(weights, clusters, pd.factorize(pairs % (len(subjects) + 1))[0], columns)
