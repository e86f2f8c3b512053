"""`fit` and `fit_many`: mixtures from plain arrays."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from mixreport.core import Array, Family, Fit, Mixture, Sample, Status, Workers
from mixreport.core.families import family_named
from mixreport.core.mixture import PARAMETERS
from mixreport.core.sample import as_numbers, check_sample, coded_labels, index_of, require_positive
from mixreport.errors import InputError, MixreportWarning
from mixreport.estimators.methods import fit_one, fit_rows

if TYPE_CHECKING:
    import pandas as pd

_STATUS_NAMES = np.array([status.name for status in Status], dtype=object)


def fit(
    values: ArrayLike,
    *,
    method: str = "em",
    family: str = "normal",
    labels: ArrayLike | None = None,
    case: Any = None,
    pool_labels: bool = False,
    censoring: ArrayLike | None = None,
    start: Any = None,
    b: float | str | None = None,
    grid: ArrayLike | None = None,
) -> Fit:
    """Fit the mixture (1 − weight) f1 + weight f2.

    The answer depends on neither units nor row order. When the components overlap much, the
    likelihood's maximum is a poor estimate and its standard errors are too small; "stabilized" does
    better there. A fit that fails is returned as NaN with a finding, and warns once.

    method
        "em" (maximum likelihood), "cecf", "decf", "mgf", "stabilized", or "hrd" (Weibull only).
    family
        "normal", "lognormal" or "weibull".
    labels
        0 or 1 where the component is known and NaN or None elsewhere (Hosmer 1973). The weight is then
        the share among the unlabelled values. Known controls alone will do.
    case
        Of two text labels, that of component 2. Default: "case" if there is one, else the one with higher values.
    pool_labels
        Count the labelled values towards the weight too, as suits a random part of one sample.
    censoring
        −1 or "left" where the true value is below the one given, 1 or "right" above it, else 0.
    start
        Search from here alone: a Fit, a mapping like `Fit.params`, or its five numbers in that order.
    b
        CECF's weight exp(−b r²) on standardised data: a number, "determinant" (default) or "trace".
    grid
        DECF's or MGF's values of r on standardised data, or HRD's shapes.

    >>> rng = np.random.default_rng(0)
    >>> result = fit(np.concatenate([rng.normal(0, 1, 700), rng.normal(6, 1, 300)]))
    >>> result.converged, round(result.weight, 1), round(result.means[1])
    (True, 0.3, 6)
    """
    labels, components = (None, None) if labels is None else coded_labels(labels, values, case)
    chosen, sample = family_named(family), check_sample(values, labels, censoring)
    if chosen.logged:
        require_positive(sample.values, chosen.label)
    first = _start_mixture(start, chosen)
    result = fit_one(sample, method, chosen, start=first, b=b, grid=grid, pool_labels=pool_labels or None)
    if components or hasattr(values, "name"):
        name = getattr(values, "name", None)
        result = replace(
            result, index=index_of(values), name=None if name is None else str(name), components=components
        )
    if findings := result.findings:
        warnings.warn(" ".join(finding.message for finding in findings), MixreportWarning, stacklevel=2)
    return result


def fit_many(
    matrix: ArrayLike,
    *,
    method: str = "em",
    family: str = "normal",
    start: Any = None,
    b: float | str | None = None,
    grid: ArrayLike | None = None,
    workers: int | None = None,
) -> "pd.DataFrame":
    """Fit every row of `matrix` as `fit` would, on `workers` cores (default: all).

    NaN marks an absent value, so rows may differ in size; the column `n` counts the rest. A row that
    fails has NaN estimates and its cause in `status`. A DataFrame's index carries over. For a frame with a
    column per marker, pass `frame.T`.

    >>> rng = np.random.default_rng(0)
    >>> fit_many(rng.normal(size=(3, 200)) + 5 * (np.arange(200) % 2))["converged"].tolist()
    [True, True, True]
    """
    import pandas as pd

    chosen, values = family_named(family), _as_rows(matrix)
    options = {"start": _start_mixture(start, chosen), "b": b, "grid": grid}
    fits = fit_rows(Sample(values), method, chosen, Workers(workers), **options)
    columns = {
        **dict(zip(PARAMETERS, fits.mixture.moments.T, strict=True)),
        "loglik": fits.loglik,
        "converged": fits.converged,
        "status": _STATUS_NAMES[fits.status],
        "n": values.shape[1] - np.count_nonzero(np.isnan(values), axis=1),
    }
    index = matrix.index if isinstance(matrix, pd.DataFrame) else None
    return pd.DataFrame(columns | fits.mixture.params | fits.tuning, index=index)


def _as_rows(matrix: Any) -> Array:
    if isinstance(matrix, list | tuple) and matrix and all(np.ndim(row) == 1 for row in matrix):
        values = np.full((len(matrix), max(map(len, matrix))), np.nan)
        for padded, row in zip(values, matrix, strict=True):
            padded[: len(row)] = as_numbers(row, "Each row")
    else:
        values = as_numbers(matrix, "matrix")
    if values.ndim != 2 or values.size == 0:
        raise InputError(f"matrix needs a row per data set and a column per value, not shape {values.shape}.")
    return values


def _start_mixture(start: Any, family: Family) -> Mixture | None:
    if start is None:
        return None
    names = family.parameter_names
    given: Any = start.params if isinstance(start, Fit) else start
    if isinstance(given, Mapping):
        if "means" in given and "sds" in given:
            given = dict(zip(PARAMETERS, [given.get("weight"), *given["means"], *given["sds"]], strict=False))
        given = [given.get(name) for name in names]
    numbers = as_numbers(given, "start")
    if numbers.shape == (5,):
        with np.errstate(all="ignore"):
            mixture = Mixture.from_params(family, dict(zip(names, numbers, strict=True)))
        if mixture.found and 0 < mixture.weight < 1 and (mixture.scales > 0).all():
            return mixture
    raise InputError(f"start needs {', '.join(names)}, with the weight between 0 and 1 and spreads above zero.")
