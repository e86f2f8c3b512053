"""Numbers that are stored as a reader will see them, and so give away no one's own value."""

import numpy as np

from mixreport.core.arrays import Array


def to_digits(values: Array | float, spread: Array | float, digits: int = 2) -> Array:
    """Rounded so that `spread` keeps this many digits after its first. What is printed is then what is used."""
    with np.errstate(all="ignore"):
        decimals = np.nan_to_num(digits - np.floor(np.log10(spread)), posinf=0, neginf=0)
        scale = 10.0 ** np.abs(decimals)
        return np.where(decimals < 0, np.rint(values / scale) * scale, np.rint(values * scale) / scale)


def outer_span(low: float, high: float, spread: float) -> tuple[float, float]:
    """Rounded outwards, by up to half of `spread`."""
    step = 10.0 ** np.floor(np.log10(spread / 2 or 1))
    step *= max(each for each in (1, 2, 5) if each * step <= (spread / 2 or 1) * (1 + 1e-9))
    ends = to_digits(step * np.array([np.floor(low / step + 1e-9), np.ceil(high / step - 1e-9)]), step)
    return float(ends[0]), float(ends[1])


def decimals_of(values: Array) -> int | None:
    """The decimals to which all but a few values were recorded; None if that is more than six."""
    some = values[:: len(values) // 2000 + 1]
    fitting = (
        count for count in range(7) if np.mean(np.abs(some * 10**count - np.rint(some * 10**count)) < 1e-6) >= 0.98
    )
    return next(fitting, None) if len(some) and 1e-4 < np.abs(some).max() < 1e9 else None
