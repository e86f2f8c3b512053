"""mixtools' fits as `Fits`, and ours as mixtools objects."""

import uuid

import numpy as np

from mixreport.core import NORMAL, Array, Fits, Mixture, Status
from mixreport.rbridge.session import RSession


def _for_r(mixtures: Mixture) -> list[float]:
    return np.stack(list(mixtures.params.values()), axis=-1).ravel().tolist()


def normalmix_em(session: RSession, values: Array, starts: Mixture, own_starts: int, seed: int) -> Fits:
    """A fit from each of `starts`, then from mixtools' own seeded starts.

    A run that hit mixtools' step cap is `not_converged` and keeps its numbers; one that failed is NaN.
    """
    # mixtools compares SDs with an absolute 1e-8, so it gets standardised values.
    spread = np.ptp(values)
    centre, spread = values.mean(), spread * (values / spread).std()
    standardised, starts = ((values - centre) / spread).tolist(), starts.rescaled(-centre / spread, 1 / spread)
    vectors = [standardised, _for_r(starts), [own_starts, seed]]
    runs = np.reshape(session.call("fit_all", vectors), (-1, 7))
    runs[~np.isfinite(runs).all(axis=1)] = np.nan
    status = np.select([np.isnan(runs[:, 6]), runs[:, 6] == 1], [Status.collapsed, Status.not_converged], 0)
    mixtures = Mixture.of(NORMAL, *runs.T[:5]).rescaled(centre, spread)
    return Fits(mixtures, runs[:, 5] - len(values) * np.log(spread), status)


def as_rds(session: RSession, values: Array, mixture: Mixture) -> bytes:
    """A saved object of class mixEM that holds these values and this normal mixture."""
    path = session.scratch / f"{uuid.uuid4().hex}.rds"
    session.call("save_fit", [values.tolist(), _for_r(mixture), [0]], str(path))
    return path.read_bytes()
