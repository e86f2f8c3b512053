"""A few markers as one score: shrunken linear discriminants, grown a marker at a time."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from mixreport.core import Array
from mixreport.thresholds import AS_GOOD_AUC

# Correlations are shrunk as if this many further subjects showed none. The first suits most real panels; the second
# is for markers whose difference tells much more than either.
SHRINKAGES = (50, 3)
_LIGHTER_LEAD = 0.01
_INNER_FOLDS = 5


class Chosen(NamedTuple):
    """The columns picked, and weights that give the score an SD of 1 within the groups."""

    picks: list[int]
    weights: Array


def path(values: Array, cases: Array, most: int, shrinkage: float) -> tuple[list[int], Array]:
    """The columns in the order in which they add most, and weights for the first one, the first two, and so on."""
    sizes = np.array([len(cases) - cases.sum(), cases.sum()])
    means = np.array([~cases, cases], float) @ values / sizes[:, None]
    within = (values - means[cases.astype(int)]) / np.sqrt(len(cases))
    gaps, kept = means[1] - means[0], 1 - shrinkage / (shrinkage + 4 / (1 / sizes).sum())
    variances = np.einsum("ij,ij->j", within, within) + 1e-4 * gaps**2 + 1e-300
    # A pivoted Cholesky factor: `left` and `spare` are what the picks so far do not explain of each gap and variance.
    left, spare, factor, picks = gaps.copy(), variances.copy(), np.zeros((most, len(gaps))), list[int]()
    for step in range(most):
        gains = left**2 / np.maximum(spare, 1e-300)
        gains[picks] = -1
        picks.append(pick := int(gains.argmax()))
        column = kept * (within[:, pick] @ within) - factor[:, pick] @ factor
        column[pick] = spare[pick]
        factor[step] = column / np.sqrt(spare[pick])
        left, spare = left - column * left[pick] / spare[pick], spare - factor[step] ** 2
    inverse = np.linalg.inv(factor[:, picks])
    weights = np.cumsum(inverse.T * (gaps[picks] @ inverse)[:, None], axis=0)
    spreads = np.sqrt(((within[:, picks] @ weights.T) ** 2).sum(axis=0) + 1e-4 * (weights @ gaps[picks]) ** 2)
    return picks, weights / np.maximum(spreads, 1e-300)[:, None]


def _merit(scores: Array, cases: Array) -> float:
    """The AUC, averaged with the one that means and SDs imply, which still tells scores apart that never err."""
    ours, theirs = scores[cases], np.sort(scores[~cases])
    below = np.searchsorted(theirs, ours, "left").mean() + np.searchsorted(theirs, ours, "right").mean()
    return (
        float(
            below / (2 * len(theirs)) + ndtr((ours.mean() - theirs.mean()) / np.sqrt(ours.var() + theirs.var() + 1e-12))
        )
        / 2
    )


def choose(values: Array, cases: Array, most: int, fewest: int = 1) -> Chosen:
    """The fewest columns that do about as well as up to `most` would, by cross-validation. Rows are sorted by label."""
    fold, sizes, merits = np.arange(len(cases)) % _INNER_FOLDS, range(fewest, most + 1), []
    for shrinkage in SHRINKAGES:
        unseen = np.empty((most, len(cases)))
        for own in (fold == each for each in range(_INNER_FOLDS)):
            picks, weights = path(values[~own], cases[~own], most, shrinkage)
            unseen[:, own] = weights @ values[own][:, picks].T
        merits.append(np.array([_merit(unseen[size - 1], cases) for size in sizes]))
    lighter = int(merits[1].max() > merits[0].max() + min(_LIGHTER_LEAD, (1 - merits[0].max()) / 3))
    best = merits[lighter].max()
    size = sizes[int((merits[lighter] >= best - min(AS_GOOD_AUC, (1 - best) / 20)).argmax())]
    picks, weights = path(values, cases, size, SHRINKAGES[lighter])
    return Chosen(picks, weights[-1])
