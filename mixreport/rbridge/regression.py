"""Cross-checking a mixture of regressions against mixtools' regmixEM."""

import numpy as np

from mixreport.core import Array, Sample
from mixreport.core.adequacy import FEWEST_IN_GROUP, NARROW_RATIO, SMALLEST_SHARE, smallest_component
from mixreport.findings import Finding
from mixreport.rbridge.check import MOST_SEARCHED
from mixreport.rbridge.session import RFailed, RSession
from mixreport.scores.adjusted import Adjusted, on_scale, terms_of
from mixreport.thresholds import LOGLIK_TOLERANCE

_OWN_STARTS = 2


def check_regression(session: RSession, score: Adjusted, sample: Sample, coded: Array, seed: int) -> Finding:
    """R must stay at our answer, and find no higher optimum other than a spike."""
    first, second, complete = score.adjustment, score.second, ~np.isnan(sample.values + coded.sum(axis=1))
    assert first is not None and second is not None
    if sample[complete].censored or (size := int(complete.sum())) > MOST_SEARCHED:
        return Finding("r_regmix_skipped")
    # In units of the first line's SD, as mixtools compares SDs with an absolute 1e-8.
    values, design = (
        on_scale(sample.values[complete], first.floor) / first.sd,
        terms_of(first, score.adjusters, coded[complete]),
    )
    start = [
        second.weight,
        1,
        second.sd / first.sd,
        *np.divide(first.coefficients + second.coefficients, first.sd).tolist(),
    ]
    try:
        numbers = session.call(
            "regmix_all", [np.column_stack([values, design[:, 1:]]).T.ravel().tolist(), start, [_OWN_STARTS, seed]]
        )
    except RFailed:
        return Finding("r_regmix_skipped")
    weights, sds1, sds2, logliks = np.reshape(numbers, (-1, 4)).T
    gains, held = logliks - size * np.log(first.sd) - second.loglik, size * np.where(sds2 < sds1, weights, 1 - weights)
    if not np.isfinite(gains[0]):
        return Finding("r_regmix_skipped")
    narrow = np.minimum(sds1 / sds2, sds2 / sds1) < NARROW_RATIO
    spiky = narrow & (held < smallest_component(size, FEWEST_IN_GROUP, SMALLEST_SHARE) + design.shape[1])
    gain = np.nanmax([abs(gains[0]), *gains[~spiky]])
    return Finding.of("r_regmix", agrees=gain <= LOGLIK_TOLERANCE, gain=gain)
