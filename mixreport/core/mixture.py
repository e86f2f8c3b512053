"""A two-component mixture, or a stack of them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from mixreport.core.arrays import Array
from mixreport.core.families import Family
from mixreport.core.sample import EXACT, LEFT
from mixreport.core.separation import disparity, narrow_lead

PARAMETERS = ("weight", "mean1", "mean2", "sd1", "sd2")
EXCHANGED = np.array([0, 2, 1, 4, 3])
EXCHANGED_SIGNS = np.array([-1.0, 1, 1, 1, 1])  # where the weight is a logit


@dataclass(frozen=True, eq=False)
class Mixture:
    """The last axis of `vector` holds the weight of component 2, two locations and two scales.

    Any axes before it index mixtures. Methods that take values pair each mixture with a row of them.
    """

    family: Family
    vector: Array

    @classmethod
    def of(cls, family: Family, weight: Any, location1: Any, location2: Any, scale1: Any, scale2: Any) -> Self:
        parts = np.broadcast_arrays(weight, location1, location2, scale1, scale2)
        return cls(family, np.stack(parts, axis=-1).astype(float))

    @classmethod
    def from_params(cls, family: Family, numbers: Array) -> Self:
        """The inverse of `params`: the last axis holds its five numbers, in its order."""
        parts = family.from_params(numbers[..., 1:3], numbers[..., 3:])
        return cls(family, np.concatenate([numbers[..., :1], *parts], axis=-1))

    def __getitem__(self, index: Any) -> "Mixture":
        return Mixture(self.family, self.vector[index])

    @property
    def weight(self) -> Array:
        return self.vector[..., 0]

    @property
    def locations(self) -> Array:
        return self.vector[..., 1:3]

    @property
    def scales(self) -> Array:
        return self.vector[..., 3:5]

    @property
    def moments(self) -> Array:
        """Weight, means and SDs in the data's units, in the order of `PARAMETERS`."""
        if not self.family.logged:
            return self.vector
        return np.concatenate([self.vector[..., :1], *self.family.moments(self.locations, self.scales)], -1)

    @property
    def params(self) -> dict[str, Any]:
        """The weight and the family's own parameters, such as `shape1`."""
        own = self.family.params(self.locations, self.scales)
        numbered = {f"{name}{side + 1}": pair[..., side] for name, pair in own.items() for side in (0, 1)}
        return {"weight": self.weight, **numbered}

    @property
    def quantities(self) -> dict[str, Any]:
        """The `moments` by name, then any further `params`."""
        return dict(zip(PARAMETERS, np.moveaxis(self.moments, -1, 0), strict=True)) | self.params

    @property
    def _pair(self) -> tuple[Array, Array, Array, Array]:
        return self.vector[..., 1], self.vector[..., 3], self.vector[..., 2], self.vector[..., 4]

    @property
    def disparity(self) -> Any:
        return disparity(self.family.standard, *self._pair)

    def swapped(self, where: Any = True) -> "Mixture":
        other = self.vector[..., EXCHANGED]
        other[..., 0] = 1 - other[..., 0]
        return Mixture(self.family, np.where(np.asarray(where)[..., None], other, self.vector))

    def rescaled(self, shift: float, factor: float) -> "Mixture":
        """The mixture of `shift + factor × position` along the family's axis."""
        return Mixture(self.family, self.vector * (1, factor, factor, factor, factor) + (0, shift, shift, 0, 0))

    def out_of_order(self) -> Array:
        """Component 1 has the lower mean or, where the means are equal, the smaller SD."""
        moments = self.moments
        gap = moments[..., 1] - moments[..., 2]
        return gap + 1e-9 * (moments[..., 3] - moments[..., 4]) > 0

    def ordered(self) -> "Mixture":
        return self.swapped(self.out_of_order())

    def errors_from(self, reference: "Mixture") -> Array:
        """Errors in the weight over 0.5, and in each location and scale over that reference scale."""
        scales = reference.scales
        units = np.concatenate([np.full_like(scales[..., :1], 0.5), scales, scales], axis=-1)
        return (self.vector - reference.vector) / units

    def mismatched(self, reference: "Mixture") -> Array:
        """Whether exchanging the components brings them closer to the reference's."""
        kept, exchanged = self.errors_from(reference), self.swapped().errors_from(reference)
        return (exchanged**2).sum(-1) < (kept**2).sum(-1)

    def matched(self, reference: "Mixture") -> "Mixture":
        return self.swapped(self.mismatched(reference))

    def _z(self, values: Array, component: int) -> Array:
        location, scale = self.locations[..., component, None], self.scales[..., component, None]
        return (self.family.to_axis(values) - location) / scale

    def component_cdf(self, values: Array, component: int) -> Array:
        return self.family.standard.cdf(self._z(values, component))

    def axis_density(self, values: Array, component: int) -> Array:
        """One component's density per unit of the family's axis (the logs, for a logged family)."""
        return np.exp(self.family.standard.log_pdf(self._z(values, component))) / self.scales[..., component, None]

    def cdf(self, values: Array) -> Array:
        weight = self.weight[..., None]
        return (1 - weight) * self.component_cdf(values, 0) + weight * self.component_cdf(values, 1)

    def log_terms(self, values: Array, sides: Array | None = None) -> tuple[Array, Array]:
        """log(weight × density) of each component in the data's units, or the tail area where censored."""
        standard, terms = self.family.standard, []
        for component, share in enumerate((1 - self.weight, self.weight)):
            z = self._z(values, component)
            term = standard.log_pdf(z) - np.log(self.scales[..., component, None])
            if self.family.logged:
                term = term - self.family.to_axis(values)
            if sides is not None:
                tail = np.where(sides == LEFT, standard.log_cdf(z), standard.log_sf(z))
                term = np.where(sides == EXACT, term, tail)
            terms.append(term + np.log(share[..., None]))
        return terms[0], terms[1]

    def posterior(self, values: Array, sides: Array | None = None) -> Array:
        """The chance that each value belongs to component 2."""
        with np.errstate(invalid="ignore"):
            first, second = self.log_terms(values, sides)
            return expit(second - first)

    def loglik(self, values: Array, sides: Array | None = None) -> Any:
        """The log-likelihood of unlabelled values; NaN values are absent."""
        with np.errstate(invalid="ignore"):
            return np.where(np.isnan(values), 0, np.logaddexp(*self.log_terms(values, sides))).sum(-1)

    def phi_cc(self, values: Array, sides: Array | None = None) -> Any:
        """φcc = Σ(q1² + q2²): how many values the responsibilities are expected to classify correctly."""
        second = self.posterior(values, sides)
        return np.where(np.isnan(values), 0, second**2 + (1 - second) ** 2).sum(-1)

    def decision_interval(self) -> tuple[Array, Array, Array]:
        """The rule "take the likelier component": (low, high, whether component 2 is taken between them)."""
        with np.errstate(invalid="ignore"):
            second, low, high, _, _ = narrow_lead(self.family.standard, *self._pair, logit(self.weight))
            location, scale = np.where(second, self.vector[..., 2], self.vector[..., 1]), self.scales.min(-1)
            return (
                self.family.from_axis(location + scale * low),
                self.family.from_axis(location + scale * high),
                second,
            )

    def place(self, z: Array, groups: Array) -> Array:
        """Standard draws `z` as values of the component that `groups` (true for 2) names."""
        location1, scale1, location2, scale2 = (part[..., None] for part in self._pair)
        return self.family.from_axis(np.where(groups, location2 + scale2 * z, location1 + scale1 * z))

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """Random values, and for each whether it came from component 2."""
        groups = rng.random(shape) < self.weight[..., None]
        return self.place(self.family.standard.quantile(rng.uniform(1e-300, 1, shape)), groups), groups
