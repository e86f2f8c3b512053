"""The one selector of family and transform: log-normal is normal on logs."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mixreport.core import FAMILIES, NORMAL, Array, Family, Fit, Mixture, Sample
from mixreport.core.families import LOGNORMAL
from mixreport.estimators.methods import fit_one
from mixreport.findings import Finding
from mixreport.results.records import Recovery
from mixreport.scores.mending import for_family
from mixreport.thresholds import BETTER_BIC, LESS_SKEW, RECOVERY_SLACK


def _skewness(positions: Array) -> float:
    # scipy.stats has this, but takes longer to import than a marker takes to assess.
    gaps = (positions - positions.mean()) / (np.ptp(positions) or 1)
    return float((gaps * gaps * gaps).mean() / max((gaps * gaps).mean() ** 1.5, 1e-300))


def group_skew(sample: Sample, family: Family) -> float:
    """How far the groups' skewness is from the family's own, on average."""
    return float(np.mean([abs(_skewness(family.to_axis(each)) - family.standard.skewness) for each in sample.groups()]))


def blind_fits(sample: Sample, start: Mixture | None = None) -> dict[str, Fit]:
    """The blind EM fit of every family that these values allow. One climbs from `start`, if that leads anywhere."""
    fits = {}
    for family in FAMILIES.values():
        if (values := for_family(sample.blind(), family)) is not None:
            fits[family.name] = fit_one(values, "em", family)
    if start is not None:
        usual = fits[start.family.name]
        if (climbed := fit_one(usual.sample, "em", start.family, start=start)).converged:
            fits[start.family.name] = replace(climbed, options={})  # resamples still get the usual search
    return fits


def choose_family(
    sample: Sample, fixed: str | None, fits: dict[str, Fit], recovery: Callable[[Family], Recovery] | None
) -> tuple[Family, Finding]:
    """The family to analyse, and why. `recovery` is None where there are no labels."""
    if fixed is not None:
        return FAMILIES[fixed], Finding.of("family_given", family=FAMILIES[fixed].label)
    if LOGNORMAL.name not in fits:
        return NORMAL, Finding("logs_impossible")
    if recovery is None:
        raw_bic, log_bic = np.nan_to_num([fits[NORMAL.name].bic, fits[LOGNORMAL.name].bic], nan=np.inf).tolist()
        if log_bic < raw_bic - BETTER_BIC:
            return LOGNORMAL, Finding.of("logs_fit_better", by=BETTER_BIC)
        return NORMAL, Finding("logs_fit_no_better")
    skews = {
        "raw_skew": group_skew(sample, NORMAL),
        "log_skew": group_skew(replace(fits[LOGNORMAL.name].sample, labels=sample.labels), LOGNORMAL),
    }
    if skews["log_skew"] > skews["raw_skew"] - LESS_SKEW:
        return NORMAL, Finding.of("logs_as_skewed", **skews)
    raw, logs = recovery(NORMAL), recovery(LOGNORMAL)
    if logs.value < raw.value - max(RECOVERY_SLACK, 2 * np.hypot(raw.error, logs.error)):
        return NORMAL, Finding.of("logs_recover_less", raw=raw.value, logs=logs.value)
    return LOGNORMAL, Finding.of("logs_less_skewed", raw=raw.value, logs=logs.value, **skews)
