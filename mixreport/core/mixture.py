"""A two-component mixture, or a stack of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from mixreport.core.arrays import Array
from mixreport.core.families import NORMAL, Family
from mixreport.core.sample import EXACT, LEFT
from mixreport.core.separation import disparity, narrower_wins

PARAMETERS = ("weight", "mean1", "mean2", "sd1", "sd2")
EXCHANGED = np.array([0, 2, 1, 4, 3])
EXCHANGED_SIGNS = np.array([-1.0, 1, 1, 1, 1])  # where the weight is a logit


def first_is_higher(mean1: Any, mean2: Any, sd1: Any, sd2: Any) -> Any:
    """Component 1 should have the lower mean or, where the means are equal, the smaller SD."""
    return mean1 - mean2 + 1e-9 * (sd1 - sd2) > 0


@dataclass(eq=False, slots=True)
class Mixture:
    """The last axis of `vector` holds the weight of component 2, two locations and two scales.

    Any axes before it index mixtures. Methods that take values pair each mixture with a row of them.
    Only `core` and `estimators` touch `vector`.
    """

    family: Family
    vector: Array

    @classmethod
    def of(cls, family: Family, weight: Any, location1: Any, location2: Any, scale1: Any, scale2: Any) -> Self:
        parts = np.broadcast_arrays(weight, location1, location2, scale1, scale2)
        return cls(family, np.stack(parts, axis=-1).astype(float))

    @classmethod
    def from_params(cls, family: Family, params: Mapping[str, Any]) -> Self:
        """The inverse of `params`."""
        numbers = np.stack([np.asarray(params[name], float) for name in family.parameter_names], axis=-1)
        parts = family.from_params(numbers[..., 1:3], numbers[..., 3:])
        return cls(family, np.concatenate([numbers[..., :1], *parts], axis=-1))

    @classmethod
    def joined(cls, stacks: Sequence["Mixture"]) -> Self:
        return cls(stacks[0].family, np.concatenate([stack.vector for stack in stacks]))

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
    def found(self) -> Any:
        """False where a fit failed."""
        return np.isfinite(self.vector).all(axis=-1)

    @property
    def on_axis(self) -> "Mixture":
        """For a family that is normal on its axis, the normal mixture there."""
        return Mixture(NORMAL, self.vector)

    @property
    def axis_means(self) -> Array:
        return self.locations + self.family.standard.mean * self.scales

    @property
    def moments(self) -> Array:
        """Weight, means and SDs in the data's units, in the order of `PARAMETERS`."""
        if not self.family.logged:
            return self.vector
        return np.concatenate([self.vector[..., :1], *self.family.moments(self.locations, self.scales)], -1)

    @property
    def params(self) -> dict[str, Any]:
        """The weight and the family's own parameters, such as `shape1`."""
        own = (pair[..., side] for pair in self.family.params(self.locations, self.scales).values() for side in (0, 1))
        return dict(zip(self.family.parameter_names, [self.weight, *own], strict=True))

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

    def weighted(self, weight: float) -> Self:
        """The same components with another weight. A failed fit stays one."""
        vector = self.vector.copy()
        vector[..., 0] = np.where(self.found, weight, np.nan)
        return type(self)(self.family, vector)

    def swapped(self, where: Any = True) -> "Mixture":
        other = self.vector.take(EXCHANGED, -1)
        other[..., 0] = 1 - other[..., 0]
        return Mixture(self.family, np.where(np.asarray(where)[..., None], other, self.vector))

    def rescaled(self, shift: float, factor: float) -> "Mixture":
        """The mixture of `shift + factor × position` along the family's axis."""
        return Mixture(self.family, self.vector * (1, factor, factor, factor, factor) + (0, shift, shift, 0, 0))

    def out_of_order(self) -> Any:
        return first_is_higher(*np.moveaxis(self.moments[..., 1:], -1, 0))

    def errors_from(self, reference: "Mixture") -> dict[str, Array]:
        """The error in the weight, and in each location and scale over that reference scale."""
        gaps, units = np.moveaxis(self.vector - reference.vector, -1, 0), np.moveaxis(reference.scales, -1, 0)
        names = ("weight", "location1", "location2", "scale1", "scale2")
        return {name: gap / unit for name, gap, unit in zip(names, gaps, [1, *units, *units], strict=True)}

    def squared_error(self, reference: "Mixture") -> Array:
        """The mean square of those errors, with the weight's taken over 0.5."""
        weight, *rest = self.errors_from(reference).values()
        return (4 * weight**2 + sum(error**2 for error in rest)) / 5

    def mismatched(self, reference: "Mixture") -> Array:
        """Whether exchanging the components brings them closer to the reference's."""
        return self.swapped().squared_error(reference) < self.squared_error(reference)

    def matched(self, reference: "Mixture") -> "Mixture":
        return self.swapped(self.mismatched(reference))

    def _z(self, values: Array, component: int) -> Array:
        location, scale = self.locations[..., component, None], self.scales[..., component, None]
        return (self.family.to_axis(values) - location) / scale

    def axis_density(self, values: Array, component: int) -> Array:
        """One component's density per unit of the family's axis (the logs, for a logged family)."""
        return np.exp(self.family.standard.log_pdf(self._z(values, component))) / self.scales[..., component, None]

    def cdf(self, values: Array) -> Array:
        first, second = (self.family.standard.cdf(self._z(values, component)) for component in (0, 1))
        return first + self.weight[..., None] * (second - first)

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
            second, low, high, _, _ = narrower_wins(self.family.standard, *self._pair, logit(self.weight))
            location, scale = np.where(second, self.vector[..., 2], self.vector[..., 1]), self.scales.min(-1)
            low, high = (self.family.from_axis(location + scale * end) for end in (low, high))
        return low, high, second

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """Random values, and for each whether it came from component 2."""
        groups = rng.random(shape) < self.weight[..., None]
        z = self.family.standard.quantile(rng.uniform(1e-300, 1, shape))
        location1, scale1, location2, scale2 = (part[..., None] for part in self._pair)
        return self.family.from_axis(np.where(groups, location2 + scale2 * z, location1 + scale1 * z)), groups
