"""Which method works with what, and the one batch path that every fit takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mixreport.core.families import Family
from mixreport.core.fit import Fit, Fits
from mixreport.core.parallel import SERIAL, Workers, blocks
from mixreport.core.sample import Sample
from mixreport.errors import InputError, suggest
from mixreport.estimators.cecf import fit_cecf
from mixreport.estimators.em import fit_em
from mixreport.estimators.grids import fit_decf, fit_mgf
from mixreport.estimators.hrd import fit_hrd
from mixreport.estimators.stabilized import fit_stabilized


@dataclass(frozen=True)
class Method:
    """`takes` lists what the method accepts beyond exact, unlabelled values."""

    label: str
    estimate: Callable[..., Fits]
    families: tuple[str, ...]
    takes: tuple[str, ...]


_GAUSSIAN = ("normal", "lognormal")
METHODS = {
    "em": Method("EM", fit_em, (*_GAUSSIAN, "weibull"), ("censoring", "labels", "start")),
    "cecf": Method("CECF", fit_cecf, _GAUSSIAN, ("start", "b")),
    "decf": Method("DECF", fit_decf, _GAUSSIAN, ("start", "grid")),
    "mgf": Method("MGF", fit_mgf, _GAUSSIAN, ("start", "grid")),
    "stabilized": Method("stabilized", fit_stabilized, _GAUSSIAN, ()),
    "hrd": Method("HRD", fit_hrd, ("weibull",), ("grid",)),
}


def refusal(method: str, family: Family, sample: Sample, options: dict[str, Any]) -> str | None:
    """Why this method cannot fit this sample, or None if it can."""
    if method not in METHODS:
        return f"Unknown method {method!r}. {suggest(str(method), METHODS)}"
    if family.name not in METHODS[method].families:
        able = ", ".join(name for name, other in METHODS.items() if family.name in other.families)
        return f"Method {method!r} does not fit the {family.name} family. Use one of: {able}."
    for need, given in {"censoring": sample.sides, "labels": sample.labels, **options}.items():
        if given is not None and need not in METHODS[method].takes:
            able = ", ".join(name for name, other in METHODS.items() if need in other.takes)
            return f"Method {method!r} does not take {need}. Use: {able}."
    return None


def _estimate(sample: Sample, method: str, family: Family, errors: bool, options: dict[str, Any]) -> Fits:
    fits = METHODS[method].estimate(sample, family, errors, **options)
    return fits if sample.labels is not None else fits.swapped(fits.mixture.out_of_order())


def _given(method: str, family: Family, sample: Sample, options: dict[str, Any]) -> dict[str, Any]:
    if reason := refusal(method, family, sample, options):
        raise InputError(reason)
    return {name: value for name, value in options.items() if value is not None}


def fit_rows(sample: Sample, method: str, family: Family, workers: Workers = SERIAL, **options: Any) -> Fits:
    """Fit each row, in blocks of bounded memory."""
    options = _given(method, family, sample, options)
    count, width = sample.values.shape
    # Half-size blocks: a prepared data set is several times its values, and should stay in cache.
    tasks = [(sample[rows], method, family, False, options) for rows in blocks(count, 2 * width)]
    return Fits.joined(list(workers.map(_estimate, tasks)))


def fit_one(sample: Sample, method: str, family: Family, **options: Any) -> Fit:
    """Fit one data set, with standard errors."""
    options = _given(method, family, sample, options)
    return Fit(method, sample, _estimate(sample[None], method, family, True, options), options)
