"""mixtools' fits as `Fits`, and ours as mixtools objects."""

import uuid

import numpy as np

from mixreport.core.arrays import Array
from mixreport.core.families import NORMAL
from mixreport.core.findings import Status
from mixreport.core.fit import Fits
from mixreport.core.mixture import Mixture
from mixreport.rbridge.session import RSession


def normalmix_em(session: RSession, values: Array, starts: Array, own_starts: int, seed: int) -> Fits:
    """A fit from each of `starts` (mixture vectors), then from mixtools' own seeded starts.

    A run that hit mixtools' step cap is `not_converged` and keeps its numbers; one that failed is NaN.
    """
    # mixtools compares SDs with an absolute 1e-8, so it gets standardised values.
    spread = np.ptp(values)
    centre, spread = values.mean(), spread * (values / spread).std()
    starts = Mixture(NORMAL, starts).rescaled(-centre / spread, 1 / spread).vector
    vectors = [((values - centre) / spread).tolist(), starts.ravel().tolist(), [own_starts, seed]]
    runs = np.reshape(session.call("fit_all", vectors), (-1, 7))
    runs[~np.isfinite(runs).all(axis=1)] = np.nan
    status = np.select(
        [np.isnan(runs[:, 6]), runs[:, 6] == 1], [Status.collapsed, Status.not_converged], Status.converged
    )
    return Fits(
        Mixture(NORMAL, runs[:, :5]).rescaled(centre, spread), runs[:, 5] - len(values) * np.log(spread), status
    )


def as_rds(session: RSession, values: Array, vector: Array) -> bytes:
    """A saved object of class mixEM that holds these values and this normal mixture."""
    path = session.scratch / f"{uuid.uuid4().hex}.rds"
    session.call("save_fit", [values.tolist(), vector.tolist(), [0]], str(path))
    return path.read_bytes()
