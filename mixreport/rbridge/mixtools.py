"""R's fits as `Fits`, and ours as mixtools objects."""

import uuid

import numpy as np

from mixreport.core import Array, Family, Fits, Mixture, Sample, Status
from mixreport.rbridge.session import RSession


def _for_r(mixtures: Mixture) -> list[float]:
    return np.concatenate([mixtures.weight[..., None], mixtures.locations, mixtures.scales], axis=-1).ravel().tolist()


def mixtools_can_fit(sample: Sample, family: Family) -> bool:
    return family.normal_on_axis and sample.sides is None


def fit_in_r(session: RSession, sample: Sample, starts: Mixture, own_starts: int, seed: int) -> Fits:
    """A fit from each of `starts`, on their family's axis: by mixtools, which adds its own seeded starts, or by optim.

    A run that hit its step cap is `not_converged` and keeps its numbers; one that failed is NaN.
    """
    family = starts.family
    values = family.to_axis(sample.values)
    # mixtools compares SDs with an absolute 1e-8, so it gets standardised values.
    spread = np.ptp(values)
    centre, spread = values.mean(), spread * (values / spread).std()
    standardised, starts = ((values - centre) / spread).tolist(), starts.rescaled(-centre / spread, 1 / spread)
    if mixtools_can_fit(sample, family):
        numbers = session.call("fit_all", [standardised, _for_r(starts), [own_starts, seed]])
    else:
        sides = [0] * len(values) if sample.sides is None else sample.sides.tolist()
        numbers = session.call("optim_all", [standardised + sides, _for_r(starts), [0]], family.standard.name)
    runs = np.reshape(numbers, (-1, 7))
    runs[~np.isfinite(runs).all(axis=1)] = np.nan
    status = np.select([np.isnan(runs[:, 6]), runs[:, 6] == 1], [Status.collapsed, Status.not_converged], 0)
    mixtures = Mixture.of(family, *runs.T[:5]).rescaled(centre, spread)
    stretch = len(sample.exact) * np.log(spread) + (np.log(sample.exact).sum() if family.logged else 0)
    return Fits(mixtures, runs[:, 5] - stretch, status)


def as_rds(session: RSession, values: Array, mixture: Mixture) -> bytes:
    """A saved object of class mixEM that holds these values and this normal mixture."""
    path = session.scratch / f"{uuid.uuid4().hex}.rds"
    session.call("save_fit", [values.tolist(), _for_r(mixture), [0]], str(path))
    return path.read_bytes()
