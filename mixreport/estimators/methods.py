"""Which method works with what, and the one batch path that every fit takes."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from mixreport.core import Family, Fit, Fits, Mixture, Sample, Workers
from mixreport.core.parallel import SERIAL, blocks
from mixreport.errors import InputError, suggest
from mixreport.estimators.distances.cecf import fit_cecf
from mixreport.estimators.distances.grids import fit_decf, fit_mgf
from mixreport.estimators.likelihood.em import fit_em
from mixreport.estimators.likelihood.stabilized import fit_stabilized
from mixreport.estimators.search.prepared import put_in_order
from mixreport.estimators.weibull.hrd import fit_hrd
from mixreport.findings import Finding


@dataclass(frozen=True)
class Method:
    """`fits` says which families it can fit, and `takes` what it accepts beyond exact, unlabelled values.

    A `usual` method is in every report that it can serve.
    """

    label: str
    estimate: Callable[..., Fits]
    fits: Callable[[Family], bool]
    takes: tuple[str, ...]
    usual: bool = True
    standard_errors: bool = True


_NORMAL_ON_AXIS = attrgetter("normal_on_axis")
METHODS = {
    "em": Method("EM", fit_em, lambda family: True, ("censoring", "labels", "start", "pool_labels")),
    "cecf": Method("CECF", fit_cecf, _NORMAL_ON_AXIS, ("start", "b")),
    "decf": Method("DECF", fit_decf, _NORMAL_ON_AXIS, ("start", "grid"), usual=False),
    "mgf": Method("MGF", fit_mgf, _NORMAL_ON_AXIS, ("start", "grid"), usual=False),
    "stabilized": Method("stabilized", fit_stabilized, _NORMAL_ON_AXIS, ()),
    "hrd": Method("HRD", fit_hrd, attrgetter("lifetime"), ("grid",), standard_errors=False),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"Unknown method {name!r}. {suggest(str(name), METHODS)}")
    return METHODS[name]


def refusal(method: str, family: Family, sample: Sample, options: dict[str, Any]) -> Finding | None:
    """Why this method cannot fit this sample, or None if it can."""
    if not method_named(method).fits(family):
        able = [name for name, other in METHODS.items() if other.fits(family)]
        return Finding.of("wrong_family", method=method, family=family.name, able=able)
    for need, given in (("censoring", sample.sides), ("labels", sample.labels), *options.items()):
        if given is not None and need not in METHODS[method].takes:
            able = [name for name, other in METHODS.items() if need in other.takes]
            return Finding.of("not_taken", method=method, need=need, able=able)
    return None


def _estimate(
    sample: Sample, method: str, family: Family, errors: bool, options: dict[str, Any], reorder: bool = True
) -> Fits:
    plain = options | {"start": options["start"].vector} if "start" in options else options
    fits = METHODS[method].estimate(sample, family, errors, **plain)
    if reorder and sample.labels is None:
        put_in_order(fits)
    return fits


def _given(method: str, family: Family, sample: Sample, options: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    if reason := refusal(method, family, sample, given):
        raise InputError(reason.message)
    return given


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


def fit_from(start: Mixture, sample: Sample, method: str) -> Fits:
    """Fit each row from `start`, and keep its order of components."""
    return _estimate(sample, method, start.family, False, {"start": start}, reorder=False)
