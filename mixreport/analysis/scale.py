"""The one selector of family and transform: log-normal is normal on logs."""

from collections.abc import Callable

import numpy as np

from mixreport.analysis.shape import LESS_SKEW, group_skew
from mixreport.core.families import FAMILIES, LOGNORMAL, NORMAL, Family
from mixreport.core.fit import Fit
from mixreport.core.sample import Sample
from mixreport.estimators.methods import fit_one
from mixreport.results import Recovery

BETTER_BIC = 10.0


def blind_fits(sample: Sample) -> dict[str, Fit]:
    """The blind EM fit of every family that these values allow."""
    allowed = FAMILIES.values() if sample.values.min() > 0 else [NORMAL]
    return {family.name: fit_one(sample.blind(), "em", family) for family in allowed}


def choose_family(
    sample: Sample, fixed: str | None, fits: dict[str, Fit], recovery: Callable[[Family], Recovery] | None
) -> tuple[Family, str]:
    """The family to analyse, and why. `recovery` is None where there are no labels."""
    if fixed is not None:
        return FAMILIES[fixed], f"The {FAMILIES[fixed].label} family was asked for."
    if LOGNORMAL.name not in fits:
        return NORMAL, "Raw values: some are zero or negative, so logs were not tried."
    if recovery is None:
        raw_bic, log_bic = np.nan_to_num([fits[NORMAL.name].bic, fits[LOGNORMAL.name].bic], nan=np.inf).tolist()
        if log_bic < raw_bic - BETTER_BIC:
            return LOGNORMAL, f"Logs: the mixture's BIC is over {BETTER_BIC:.0f} lower there."
        return NORMAL, "Raw values: logs do not fit clearly better."
    raw_skew, log_skew = group_skew(sample, NORMAL), group_skew(sample, LOGNORMAL)
    if log_skew > raw_skew - LESS_SKEW:
        return (
            NORMAL,
            f"Raw values: the groups are not clearly less skewed on logs ({log_skew:.1f} against {raw_skew:.1f}).",
        )
    raw, logs = recovery(NORMAL), recovery(LOGNORMAL)
    rates = f"{logs.value:.0%} against {raw.value:.0%}"
    if logs.value < raw.value - max(0.05, 2 * np.hypot(raw.error, logs.error)):
        return NORMAL, f"Raw values: logs are less skewed, but find the groups less often ({rates})."
    return (
        LOGNORMAL,
        f"Logs: the groups are less skewed there ({log_skew:.1f} against {raw_skew:.1f}) and found about as often "
        f"or more ({rates}).",
    )
