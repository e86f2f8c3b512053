"""Refitting a mixture to resamples of its own values."""

from typing import TYPE_CHECKING

import numpy as np

from mixreport.analysis.replicate import Arrays, Stream, percentiles, replicate
from mixreport.core.fit import Fit
from mixreport.core.mixture import Mixture
from mixreport.core.sample import Sample
from mixreport.errors import InputError
from mixreport.estimators.methods import fit_rows

if TYPE_CHECKING:
    import pandas as pd


def in_fixed_order(sample: Sample) -> np.ndarray:
    """The order by label, then value, that makes resampling independent of the order of the rows."""
    return np.lexsort([part for part in (sample.sides, sample.values, sample.labels) if part is not None])


def _refit(rng: np.random.Generator, shape: tuple[int, int], sample: Sample, fit: Fit) -> Arrays:
    drawn = sample[rng.integers(len(sample), size=shape)]
    mixture = fit_rows(drawn, fit.method, fit.mixture.family, **fit.options).mixture
    mixture = mixture if drawn.labels is not None else mixture.matched(fit.mixture)
    return {"blind": mixture.vector, "phi_share": mixture.phi_cc(drawn.values, drawn.sides) / shape[1]}


def refits(fit: Fit, count: int, size: int, seed: int) -> Arrays:
    """Each resample's mixture vector (NaN if its fit failed), and its φcc over its size."""
    return replicate(_refit, count, size, (seed, Stream.resample), fit.sample[in_fixed_order(fit.sample)], fit)


def limits_from(fit: Fit, draws: Arrays, size: int) -> dict[str, tuple[float, float, float]]:
    """Estimate and 95% percentile limits of each parameter and of φcc, from resamples of `size` values."""
    estimates = fit.mixture.quantities | {"phi_cc": fit.phi_cc}
    drawn = Mixture(fit.mixture.family, draws["blind"]).quantities | {"phi_cc": draws["phi_share"] * fit.n}
    shrink = np.sqrt(size / fit.n)
    return {name: (float(value), *percentiles(drawn[name], float(value), shrink)) for name, value in estimates.items()}


def bootstrap(fit: Fit, *, resamples: int = 500, seed: int = 0) -> "pd.DataFrame":
    """95% percentile intervals for a fit's parameters and φcc, by refitting resamples with its own method.

    Components are matched to the fit's. Resamples whose fit fails are counted in `failures` and
    left out, so an interval with many of them is too narrow.

    >>> from mixreport import fit
    >>> values = np.random.default_rng(0).normal(size=300) + 5 * (np.arange(300) % 2)
    >>> weight = bootstrap(fit(values)).set_index("parameter").loc["weight"]
    >>> bool(0.4 < weight["low"] < 0.5 < weight["high"] < 0.6)
    True
    """
    import pandas as pd

    if not isinstance(fit, Fit):
        raise InputError("bootstrap takes the result of mixreport.fit, not the values.")
    if not fit.converged:
        raise InputError(f"This fit failed, so there is nothing to resample. {fit.findings[0].message}")
    if resamples < 20:
        raise InputError("resamples must be at least 20.")
    draws = refits(fit, resamples, fit.n, seed)
    rows = [(name, *limits) for name, limits in limits_from(fit, draws, fit.n).items()]
    table = pd.DataFrame(rows, columns=["parameter", "estimate", "low", "high"])
    return table.assign(attempts=resamples, failures=int(np.isnan(draws["blind"][:, 0]).sum()))
