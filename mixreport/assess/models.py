"""One group, two or three?"""

import numpy as np

from mixreport.core import Array, Family, Sample
from mixreport.core.adequacy import FEWEST_IN_GROUP, SMALLEST_SHARE, smallest_component
from mixreport.core.families import GAUSSIAN
from mixreport.core.separation import disparity
from mixreport.estimators.likelihood.components import fit_components
from mixreport.results.assessment import Model
from mixreport.thresholds import BETTER_BIC, DIP, GROUPS_APART_DI


def compare_models(sample: Sample, family: Family) -> list[Model]:
    """Normal components on the family's axis, with log-likelihoods in the data's units."""
    on_axis, models = Sample(family.to_axis(sample.values), sample.sides), []
    for count, equal in ((1, False), (2, True), (2, False), (3, False)):
        fit = fit_components(on_axis, count, equal)
        loglik = fit.loglik - (on_axis.exact.sum() if family.logged else 0)
        bic = (2 * count if equal else 3 * count - 1) * np.log(len(sample)) - 2 * loglik
        weights, means, sds = (part[np.isfinite(part + loglik)].tolist() for part in fit[:3])
        models.append(
            Model(components=count, equal_sds=equal, loglik=loglik, bic=bic, weights=weights, means=means, sds=sds)
        )
    return models


def three_groups(models: list[Model], positions: Array) -> bool:
    """Whether three components win clearly, and each is a group with a peak of its own.

    A third component also wins where it only follows the skew of one of two groups.
    `positions` are the values on the models' axis.
    """
    *fewer, three = models
    if three.bic is None or any(each.bic is not None and each.bic < three.bic + BETTER_BIC for each in fewer):
        return False
    weights, means, sds = map(np.array, (three.weights, three.means, three.sds))
    size, thirds = len(positions), np.diff(means) / 3

    def density(centres: Array, reach: Array) -> Array:
        return (np.abs(positions[:, None] - centres) <= reach).sum(axis=0) / reach

    along = np.linspace(means[:-1], means[1:], 50)
    heights = (weights / sds * np.exp(GAUSSIAN.log_pdf((along[..., None] - means) / sds))).sum(axis=-1)
    # The dips must be in the values themselves: fitted curves also leave one where the values are level.
    peaks, troughs = density(means, sds / 2), density(along[heights.argmin(axis=0), [0, 1]], thirds / 2)
    dips = troughs < DIP * np.minimum(peaks[:-1], peaks[1:])
    apart = disparity(GAUSSIAN, means[:-1], sds[:-1], means[1:], sds[1:]) >= GROUPS_APART_DI
    return bool(
        (dips & apart).all() and size * weights.min() >= smallest_component(size, FEWEST_IN_GROUP, SMALLEST_SHARE)
    )
