"""Refitting a mixture to resamples of its own values."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mixreport.core import Array, Fit, Mixture, Sample
from mixreport.errors import InputError
from mixreport.estimators.methods import fit_rows
from mixreport.inference.replicate import Stream, percentiles, replicate
from mixreport.thresholds import FEWEST_DRAWS

if TYPE_CHECKING:
    import pandas as pd


def in_fixed_order(sample: Sample) -> np.ndarray:
    """The order by label, then value, that makes resampling independent of the order of the rows."""
    return np.lexsort([part for part in (sample.sides, sample.values, sample.labels) if part is not None])


class Refits(NamedTuple):
    """Each resample's blind fit (NaN if it failed) and its φcc per value. A resample holds `size` values."""

    mixtures: Mixture
    phi_share: Array
    size: int

    @classmethod
    def of(cls, mixtures: Mixture, drawn: Sample) -> "Refits":
        size = drawn.values.shape[1]
        return cls(mixtures, mixtures.phi_cc(drawn.values, drawn.sides) / size, size)

    @property
    def failures(self) -> int:
        return int((~self.mixtures.found).sum())


def _refit(rng: np.random.Generator, shape: tuple[int, int], sample: Sample, fit: Fit) -> Refits:
    drawn = sample[rng.integers(len(sample), size=shape)]
    mixture = fit_rows(drawn, fit.method, fit.mixture.family, **fit.options).mixture
    return Refits.of(mixture if drawn.labels is not None else mixture.matched(fit.mixture), drawn)


def refit(fit: Fit, count: int, size: int, seed: int) -> Refits:
    return replicate(_refit, count, size, (seed, Stream.resample), fit.sample[in_fixed_order(fit.sample)], fit)


def limits_from(fit: Fit, refits: Refits) -> dict[str, tuple[float, float, float]]:
    """Estimate and 95% percentile limits of each parameter and of φcc."""
    estimates = fit.mixture.quantities | {"phi_cc": fit.phi_cc}
    drawn = refits.mixtures.quantities | {"phi_cc": refits.phi_share * fit.n}
    shrink = np.sqrt(refits.size / fit.n)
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
    if resamples < FEWEST_DRAWS:
        raise InputError(f"resamples must be at least {FEWEST_DRAWS}.")
    refits = refit(fit, resamples, fit.n, seed)
    rows = [(name, *limits) for name, limits in limits_from(fit, refits).items()]
    table = pd.DataFrame(rows, columns=["parameter", "estimate", "low", "high"])
    return table.assign(attempts=resamples, failures=refits.failures)
