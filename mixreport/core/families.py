"""The component distributions. Each is a location and a scale on the values or on their logs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from mixreport.core.arrays import Array
from mixreport.errors import InputError, suggest


@dataclass(frozen=True)
class Standard:
    """A distribution with location 0 and scale 1.

    `name` is what the kernels know it by. `overtakes(ratio, offset, log_odds)` gives the interval of z in which
    this density, times e^log_odds, exceeds that of a wider copy whose own z is `ratio * z + offset`. An empty
    interval has equal ends.
    """

    name: str
    log_pdf: Callable[[Any], Any]
    log_cdf: Callable[[Any], Any]
    log_sf: Callable[[Any], Any]
    cdf: Callable[[Any], Any]
    quantile: Callable[[Any], Any]
    overtakes: Callable[[Array, Array, Array], tuple[Array, Array]]
    mean: float
    sd: float
    skewness: float


def _normal_overtakes(ratio: Array, offset: Array, log_odds: Array) -> tuple[Array, Array]:
    # The textbook roots divide by the difference of the variances; these stay exact as it vanishes.
    curvature = (1 - ratio) * (1 + ratio)
    constant = offset**2 - 2 * np.log(ratio) + 2 * log_odds
    discriminant = (ratio * offset) ** 2 + curvature * constant
    with np.errstate(divide="ignore", invalid="ignore"):
        pivot = ratio * offset + np.copysign(np.sqrt(discriminant), offset)
        far, near = pivot / curvature, -constant / pivot
    reach = np.where(constant > 0, np.inf, 0.0)
    apart = ~(discriminant <= 0)
    return np.where(apart, np.minimum(far, near), -reach), np.where(apart, np.maximum(far, near), reach)


def _gumbel_log_pdf(z: Any) -> Any:
    return z + _gumbel_log_sf(z)


def _gumbel_log_sf(z: Any) -> Any:
    return -np.exp(np.minimum(z, 700))


def _gumbel_log_cdf(z: Any) -> Any:
    return np.where(z < -36, z, np.log(-np.expm1(_gumbel_log_sf(np.maximum(z, -36)))))


def _bisect(holds: Callable[[Array], Array], inside: Array, outside: Array) -> Array:
    for _ in range(48):
        middle = (inside + outside) / 2
        good = holds(middle)
        inside, outside = np.where(good, middle, inside), np.where(good, outside, middle)
    return inside


def _gumbel_overtakes(ratio: Array, offset: Array, log_odds: Array) -> tuple[Array, Array]:
    def leads(z: Array) -> Array:
        return _gumbel_log_pdf(z) - _gumbel_log_pdf(ratio * z + offset) - np.log(ratio) + log_odds > 0

    def rises(z: Array) -> Array:
        return 1 + _gumbel_log_sf(z) >= ratio * (1 + _gumbel_log_sf(ratio * z + offset))

    # The log ratio of the densities has one peak. The narrow density has no mass beyond these ends.
    first, last = np.full_like(ratio + offset + log_odds, -60.0), np.full_like(ratio + offset + log_odds, 6.0)
    peak = _bisect(rises, first, last)
    low = np.where(leads(first), -np.inf, _bisect(leads, peak, first))
    high = np.where(leads(last), np.inf, _bisect(leads, peak, last))
    return low, high


GAUSSIAN = Standard(
    name="gaussian",
    log_pdf=lambda z: -0.5 * z**2 - 0.5 * np.log(2 * np.pi),
    log_cdf=special.log_ndtr,
    log_sf=lambda z: special.log_ndtr(-z),
    cdf=special.ndtr,
    quantile=special.ndtri,
    overtakes=_normal_overtakes,
    mean=0.0,
    sd=1.0,
    skewness=0.0,
)
# The log of a Weibull value follows the Gumbel distribution of minima.
GUMBEL = Standard(
    name="gumbel",
    log_pdf=_gumbel_log_pdf,
    log_cdf=_gumbel_log_cdf,
    log_sf=_gumbel_log_sf,
    cdf=lambda z: -np.expm1(_gumbel_log_sf(z)),
    quantile=lambda share: np.log(-np.log1p(-share)),
    overtakes=_gumbel_overtakes,
    mean=-np.euler_gamma,
    sd=np.pi / np.sqrt(6),
    skewness=-12 * np.sqrt(6) * special.zeta(3) / np.pi**3,
)


@dataclass(frozen=True)
class Family:
    """`moments` and `params` turn a location and scale into (mean, SD) and the family's own parameters.

    `transform` is the scale that reports show it on. A `lifetime` family has a survival plot and HRD's grid.
    """

    name: str
    label: str
    standard: Standard
    logged: bool
    moments: Callable[[Any, Any], tuple[Any, Any]]
    params: Callable[[Any, Any], dict[str, Any]]
    from_params: Callable[..., tuple[Any, Any]]
    transform: str = "none"
    lifetime: bool = False

    @property
    def normal_on_axis(self) -> bool:
        """Then sample moments estimate it, and mixtools and the transform distances can fit it."""
        return self.standard is GAUSSIAN

    @property
    def parameter_names(self) -> list[str]:
        return ["weight", *(f"{name}{side}" for name in self.params(1.0, 1.0) for side in (1, 2))]

    def to_axis(self, values: Any) -> Any:
        """Values on the axis where the family is a location and a scale."""
        if not self.logged:
            return values
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(np.maximum(values, 0))

    def from_axis(self, positions: Any) -> Any:
        with np.errstate(over="ignore"):
            return np.exp(positions) if self.logged else positions

    def __reduce__(self) -> tuple[Any, ...]:
        return family_named, (self.name,)


@np.errstate(over="ignore", invalid="ignore")
def _lognormal_moments(location: Any, scale: Any) -> tuple[Any, Any]:
    mean = np.exp(location + scale**2 / 2)
    return mean, mean * np.sqrt(np.expm1(scale**2))


@np.errstate(over="ignore", invalid="ignore")
def _weibull_moments(location: Any, scale: Any) -> tuple[Any, Any]:
    first, second = special.gammaln(1 + scale), special.gammaln(1 + 2 * scale)
    mean = np.exp(location + first)
    return mean, mean * np.sqrt(np.expm1(second - 2 * first))


NORMAL = Family(
    "normal",
    "normal",
    GAUSSIAN,
    logged=False,
    moments=lambda location, scale: (location, scale),
    params=lambda location, scale: {"mean": location, "sd": scale},
    from_params=lambda mean, sd: (mean, sd),
)
LOGNORMAL = Family(
    "lognormal",
    "log-normal",
    GAUSSIAN,
    logged=True,
    moments=_lognormal_moments,
    params=lambda location, scale: {"meanlog": location, "sdlog": scale},
    from_params=lambda meanlog, sdlog: (meanlog, sdlog),
    transform="log",
)
WEIBULL = Family(
    "weibull",
    "Weibull",
    GUMBEL,
    logged=True,
    moments=_weibull_moments,
    params=lambda location, scale: {"scale": np.exp(location), "shape": 1 / scale},
    from_params=lambda scale, shape: (np.log(scale), 1 / shape),
    lifetime=True,
)
FAMILIES = {family.name: family for family in (NORMAL, LOGNORMAL, WEIBULL)}


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise InputError(f"Unknown family {name!r}. {suggest(str(name), FAMILIES)}")
    return FAMILIES[name]
