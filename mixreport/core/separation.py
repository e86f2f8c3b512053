"""How far apart two distributions are."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixreport.core.arrays import Array
from mixreport.core.families import GAUSSIAN, Standard
from mixreport.errors import InputError


def narrower_wins(
    standard: Standard, location1: Any, scale1: Any, location2: Any, scale2: Any, log_odds: Any = 0.0
) -> tuple[Array, Array, Array, Array, Array]:
    """Where the narrower of two densities is the higher, with the second weighted by e^log_odds.

    Returns whether the second is the narrower, the interval's ends in the narrower one's z, and
    the slope and offset that turn that z into the wider one's.
    """
    second = np.asarray(scale2 < scale1)
    wide = np.maximum(scale1, scale2)
    ratio = np.minimum(scale1, scale2) / wide
    sign = np.where(second, 1.0, -1.0)
    offset = sign * (location2 - location1) / wide
    return second, *standard.overtakes(ratio, offset, sign * log_odds), ratio, offset


def disparity(standard: Standard, location1: Any, scale1: Any, location2: Any, scale2: Any) -> Any:
    """1 − overlap of two members of a location-scale family. NaN in gives NaN out."""
    with np.errstate(invalid="ignore", divide="ignore"):
        _, low, high, ratio, offset = narrower_wins(standard, location1, scale1, location2, scale2)
        narrow = standard.cdf(high) - standard.cdf(low)
        wide = standard.cdf(ratio * high + offset) - standard.cdf(ratio * low + offset)
    return np.clip(narrow - wide, 0.0, 1.0)


def _checked(mean1: ArrayLike, sd1: ArrayLike, mean2: ArrayLike, sd2: ArrayLike) -> list[Array]:
    try:
        arrays = np.broadcast_arrays(*(np.asarray(part, dtype=float) for part in (mean1, sd1, mean2, sd2)))
    except (TypeError, ValueError) as error:
        raise InputError(f"Means and SDs must be numbers, or arrays that broadcast: {error}") from None
    if any(np.isinf(part).any() for part in arrays) or (arrays[1] <= 0).any() or (arrays[3] <= 0).any():
        raise InputError("Means must be finite, and SDs finite and above zero.")
    return list(arrays)


def _plain(result: Any) -> Any:
    return float(result) if np.ndim(result) == 0 else result


def disparity_index(mean1: ArrayLike, sd1: ArrayLike, mean2: ArrayLike, sd2: ArrayLike) -> Any:
    """DI = 1 − ∫ min(f1, f2) for two normal densities (Lourens et al. 2013, equation 5).

    0 means identical groups and 1 no overlap. Arguments broadcast. With equal SDs the overlap is
    2Φ(−|Δmean| / (2 SD)); the paper prints it without the 2 below the line. DI assumes normal
    groups, and skew can inflate it badly.

    >>> round(disparity_index(1, 1, 3.56, 1), 2)
    0.8
    """
    return _plain(disparity(GAUSSIAN, *_checked(mean1, sd1, mean2, sd2)))


def hosmer_h(mean1: ArrayLike, sd1: ArrayLike, mean2: ArrayLike, sd2: ArrayLike) -> Any:
    """Hosmer's H = |Δmean| / min(SD). It is blind to a difference in spread alone.

    >>> hosmer_h(0, 2, 3, 4)
    1.5
    """
    mean1, sd1, mean2, sd2 = _checked(mean1, sd1, mean2, sd2)
    return _plain(np.abs(mean2 - mean1) / np.minimum(sd1, sd2))


def nityasuddhi_d(mean1: ArrayLike, sd1: ArrayLike, mean2: ArrayLike, sd2: ArrayLike) -> Any:
    """Nityasuddhi's D = ½ Σ(mean − its average)² + Σ(variance − its average)², as Lourens et al. print it.

    D changes with the units, so it cannot compare markers.

    >>> nityasuddhi_d(0, 1, 2, 1)
    1.0
    """
    mean1, sd1, mean2, sd2 = _checked(mean1, sd1, mean2, sd2)
    with np.errstate(over="ignore", invalid="ignore"):
        return _plain((mean2 - mean1) ** 2 / 4 + (sd2**2 - sd1**2) ** 2 / 2)
