"""The search plan that every iterative estimator follows."""

from collections.abc import Callable

import numpy as np

from mixreport.core import Array
from mixreport.core.families import Standard
from mixreport.estimators.search.newton import Optima
from mixreport.estimators.search.prepared import COARSE_FROM, LENGTH, STATUS, Prepared, coarsen, to_theta
from mixreport.estimators.search.starts import FIRST, SECOND, Windows, window_starts

Climb = Callable[[Prepared, Array], Optima]
_MODE_RESOLVED = 1000


def search_from(
    start: Array | None, climb: Climb, prepared: Prepared, standard: Standard, extra: Array | None = None
) -> Optima:
    """Climb from `start` if there is one.

    Else climb from the first set of starts (and `extra`), then from the second set where all of those failed.
    """
    if start is not None:
        return climb(prepared, to_theta(prepared, start[None]))
    optima = _search_windows(climb, prepared, FIRST, standard, extra)
    if optima.status.any():
        failed = np.flatnonzero((optima.status != 0) & (prepared.facts[:, STATUS] == 0))
        retried = _search_windows(climb, prepared.take(failed), SECOND, standard, None)
        np.minimum(retried.status, optima.status[failed], out=retried.status)
        optima.update(failed, retried)
    return optima


def _search_windows(
    climb: Climb, prepared: Prepared, chosen: Windows, standard: Standard, extra: Array | None
) -> Optima:
    starts = window_starts(prepared, chosen, standard)
    if extra is not None:
        starts = np.concatenate([extra, starts], axis=1)
    long = prepared.facts[:, LENGTH] >= COARSE_FROM
    if not long.any():
        return climb(prepared, starts)
    # Long data sets are searched in bins; only the winner is finished on every value.
    rough = climb(coarsen(prepared), starts)
    finalists = np.where(rough.status[:, None, None] == 0, rough.theta[:, None], np.nan)
    if chosen.mode:  # a mode of a few values is lost in the bins
        blurred = prepared.facts[:, LENGTH, None, None] < _MODE_RESOLVED
        finalists = np.concatenate([finalists, np.where(blurred, starts[:, -1:], np.nan)], axis=1)
    optima = climb(prepared, finalists)
    np.copyto(optima.status, rough.status, where=(optima.status != 0) & (rough.status != 0))
    return optima
