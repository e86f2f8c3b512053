"""The search plan that every iterative estimator follows."""

from typing import Any

import numpy as np

from mixreport.core import Array
from mixreport.core.families import Standard
from mixreport.estimators.search.newton import Optima, Plan, search
from mixreport.estimators.search.prepared import COARSE_FROM, STATUS, Prepared, binned, to_theta
from mixreport.estimators.search.starts import FIRST, SECOND, Windows, window_starts


def search_from(
    start: Array | None, target: Any, prepared: Prepared, plan: Plan, standard: Standard, extra: Array | None = None
) -> Optima:
    """Climb from `start` if there is one.

    Else climb from the first set of starts (and `extra`), then from the second set where all of those failed.
    """
    if start is not None:
        return search(target, prepared, to_theta(prepared, start[None]), plan)
    optima = _search_windows(target, prepared, plan, FIRST, standard, extra)
    if np.count_nonzero(optima.status):
        failed = np.flatnonzero((optima.status != 0) & (prepared.facts[:, STATUS] == 0))
        retried = _search_windows(target, prepared.take(failed), plan, SECOND, standard, None)
        np.minimum(retried.status, optima.status[failed], out=retried.status)
        optima.update(failed, retried)
    return optima


def _search_windows(
    target: Any, prepared: Prepared, plan: Plan, chosen: Windows, standard: Standard, extra: Array | None
) -> Optima:
    starts = window_starts(prepared, chosen, standard)
    if extra is not None:
        starts = np.concatenate([extra, starts], axis=1)
    if prepared.points.shape[2] < COARSE_FROM:
        return search(target, prepared, starts, plan)
    return search(target, prepared, starts, plan, binned(prepared), chosen.mode)
