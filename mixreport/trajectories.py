"""`fit_trajectories`: two groups of mixed models from plain arrays."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from mixreport.core import CASE, UNKNOWN, Array, Status
from mixreport.core.sample import aligned, as_numbers, check_labels, coded_labels
from mixreport.errors import InputError, MixreportWarning
from mixreport.estimators.trajectories.fits import Pair, failure_of, known_groups, latent_classes
from mixreport.estimators.trajectories.separation import series_disparity
from mixreport.estimators.trajectories.series import Series, logliks, mean_at
from mixreport.findings import Finding


@dataclass(frozen=True, eq=False, repr=False)
class TrajectoryFit:
    """Two linear mixed models, each with a smooth mean and a random level and slope.

    `weight` is the share of class 2: label 1 or, without labels, the class that lies higher on average. `probabilities`
    has each subject's chance of it by their values. A failed fit is NaN throughout, and `findings` says why.
    """

    pair: Pair
    probabilities: pd.Series
    findings: tuple[Finding, ...]
    span: tuple[float, float]

    @property
    def weight(self) -> float:
        return self.pair.weight

    @property
    def loglik(self) -> float:
        return self.pair.loglik

    @property
    def converged(self) -> bool:
        return bool(self.pair.models)

    @property
    def status(self) -> str:
        return Status(self.pair.status).name

    def means(self, times: ArrayLike) -> pd.DataFrame:
        """Each class's mean at these times."""
        at = np.atleast_1d(as_numbers(times, "times"))
        means = [mean_at(each, at) for each in self.pair.models] or [at * np.nan] * 2
        return pd.DataFrame({"mean1": means[0], "mean2": means[1]}, index=pd.Index(at, name="time"))

    def disparity_index(self, times: ArrayLike) -> float:
        """The DI of a subject's whole series, with a visit at each of these times."""
        at = np.atleast_1d(as_numbers(times, "times"))
        return series_disparity(self.pair.models, at) if self.converged else np.nan

    def tidy(self) -> pd.DataFrame:
        """A row per parameter. Levels are at the first time, and `slope` is the mean's from there to the last."""
        first, last = self.span
        rows = {"weight": self.weight}
        for number, model in enumerate(self.pair.models, 1):
            (level, shared, slope), since, ends = (
                model.covariance,
                first - model.origin,
                mean_at(model, np.array(self.span)),
            )
            level, shared = level + since * (2 * shared + slope * since), shared + slope * since
            with np.errstate(invalid="ignore", divide="ignore"):
                own = {
                    "level": ends[0],
                    "slope": (ends[1] - ends[0]) / np.float64(last - first),
                    "sd_level": np.sqrt(max(level, 0)),
                }
                own |= {
                    "sd_slope": np.sqrt(slope),
                    "correlation": shared / np.sqrt(level * slope),
                    "sd_noise": model.noise,
                }
            rows |= {f"{name}{number}": value for name, value in own.items()}
        return pd.DataFrame({"parameter": list(rows), "estimate": list(rows.values())})

    def __repr__(self) -> str:
        state = f"weight={self.weight:.4g}, loglik={self.loglik:.3f}" if self.converged else f"failed: {self.status}"
        return f"TrajectoryFit(subjects={len(self.probabilities)}, {state})"


def _times(times: Any, owners: Array) -> Array:
    """Dates become years since each subject's first visit."""
    if pd.api.types.infer_dtype(times) in ("date", "datetime"):
        times = pd.to_datetime(pd.Series(np.asarray(times)))
    if getattr(getattr(times, "dtype", None), "kind", "") not in ("M", "m"):
        return as_numbers(times, "times")
    moments = pd.Series(np.asarray(times))
    since = moments - moments.groupby(owners).transform("min") if times.dtype.kind == "M" else moments
    return (since / pd.Timedelta(days=365.25)).to_numpy()


def _labels(labels: Any, values: Any, owners: Array, names: pd.Index) -> Array:
    """From one for each visit, or a Series or mapping by subject."""
    if isinstance(labels, dict) or (isinstance(labels, pd.Series) and len(labels) != len(owners)):
        if not names.isin((labels := pd.Series(labels)).index).any():
            raise InputError("labels needs one entry per visit, or the subjects as its index.")
        return check_labels(labels.reindex(names), (len(names),))
    of_visits, found = (
        check_labels(aligned(coded_labels(labels, values, None)[0], values, "labels"), owners.shape),
        np.full(len(names), UNKNOWN, np.int8),
    )
    np.maximum.at(found, owners, of_visits)
    if (changed := (of_visits != UNKNOWN) & (of_visits != found[owners])).any():
        raise InputError(f"Subject {names[owners[changed.argmax()]]!r} has both labels. Give each subject one.")
    return found


def fit_trajectories(values: ArrayLike, times: ArrayLike, subjects: ArrayLike, *, labels: Any = None) -> TrajectoryFit:
    """Find two classes of subjects from their values over time, by maximum likelihood from fixed starts.

    Each argument has an entry per visit. Visits may be irregular, and a subject may have one. `labels` are 0 or 1 where
    known. If all are, each group gets its own model, and `loglik` is that of the values given the labels; if some are,
    the weight is that of the rest. Two classes are found even in one skewed group, so they prove nothing by themselves.

    >>> rng, subjects, times = np.random.default_rng(0), np.repeat(np.arange(200), 5), np.tile(np.arange(5), 200)
    >>> values = rng.normal(rng.normal(size=200)[subjects] + (subjects < 60) * times, 0.5)
    >>> result = fit_trajectories(values, times, subjects)
    >>> result.converged, round(result.weight, 1)
    (True, 0.3)
    """
    numbers, subjects, times = (
        as_numbers(values, "values"),
        aligned(subjects, values, "subjects"),
        aligned(times, values, "times"),
    )
    if numbers.ndim != 1 or not len(numbers) or {np.shape(times), np.shape(subjects)} != {numbers.shape}:
        raise InputError("values, times and subjects must be columns of one length, with an entry per visit.")
    owners, names = pd.factorize(pd.Index(subjects), sort=True)
    series = Series(numbers, _times(times, owners), owners, len(names))
    if count := np.count_nonzero(~np.isfinite(series.values + series.times) | (owners < 0)):
        raise InputError(f"{count} visits have a missing or infinite value, time or subject. Remove them first.")
    known = np.full(len(names), UNKNOWN, np.int8) if labels is None else _labels(labels, values, owners, names)
    pair, lead = (
        (known_groups(series, known == CASE), np.inf) if (known != UNKNOWN).all() else latent_classes(series, known)
    )
    ratios = (
        np.subtract(*(logliks(each, series) for each in pair.models[::-1]))
        if pair.models
        else np.full(len(names), np.nan)
    )
    findings = (
        [failure_of(pair)]
        if not pair.models
        else [Finding("one_class_enough")] * bool(lead <= 0 and (known == UNKNOWN).all())
    )
    if findings:
        warnings.warn(findings[0].message, MixreportWarning, stacklevel=2)
    probabilities = pd.Series(expit(ratios + logit(pair.weight)), names.rename("subject"), name="probability")
    return TrajectoryFit(pair, probabilities, tuple(findings), (float(series.times.min()), float(series.times.max())))
