"""Compiling the kernels of a usual report on two cores, where the cache lacks them. Others compile on first use."""

import operator
import os
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from mixreport.core import NORMAL, Sample
from mixreport.core.families import WEIBULL
from mixreport.core.jit import CACHE_FOLDER
from mixreport.estimators.distances.cecf import distance_at
from mixreport.estimators.distances.cecf_kernels import fill_covariances, improve_b
from mixreport.estimators.likelihood.objective import likelihood_for
from mixreport.estimators.likelihood.stabilized import integrate
from mixreport.estimators.methods import fit_one
from mixreport.estimators.search.newton import NO_GUARD, Plan, search
from mixreport.estimators.search.prepared import NO_DATA, prepare
from mixreport.estimators.search.starts import first_starts
from mixreport.processes import crew

_SAMPLE = Sample(np.arange(1.0, 21.0) ** 2)


def _searches() -> None:
    # One process takes both, as two that add to one kernel's cache at once can mix up its entries.
    for target in (likelihood_for(_SAMPLE, NORMAL), distance_at(np.zeros(0), NO_DATA)):
        search(target, NO_DATA, np.zeros((0, 1, 5)), Plan(NO_GUARD))


def _posterior() -> None:
    integrate(prepare(_SAMPLE[None], NORMAL), NORMAL, np.zeros((1, 5)), np.eye(5)[None])


def _choice_of_b() -> None:
    theta, b, work = np.zeros((0, 5)), np.zeros(0), np.zeros((6, 6, 6))
    improve_b(theta, NO_DATA.facts, False, b, work)
    fill_covariances(theta, NO_DATA.facts, b, work, np.zeros((0, 5, 5)))


# The longest come first.
SHARES = (
    _searches,
    partial(fit_one, _SAMPLE, "hrd", WEIBULL),
    _choice_of_b,
    _posterior,
    partial(first_starts, _SAMPLE, NORMAL),
)


def compile_usual(cores: int | None) -> None:
    # numba compiles again for each installation, even of the same code.
    done = Path(CACHE_FOLDER, f"usual-kernels-{Path(__file__).stat().st_mtime_ns}")
    # The processes share their work through the cache.
    if cores != 1 and not done.exists() and os.access(CACHE_FOLDER, os.W_OK):
        with crew(cores) as hands:
            hands.map(operator.call, [(share,) for share in SHARES])
        with suppress(OSError):
            done.touch()
