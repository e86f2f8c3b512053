"""What every estimator returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit, ndtri

from mixreport.core.adequacy import FEWEST_FOR_SPREAD, Status, failure
from mixreport.core.arrays import Array
from mixreport.core.mixture import EXCHANGED, EXCHANGED_SIGNS, Mixture
from mixreport.core.sample import Sample, aligned, as_numbers, check_sides, index_of, require_positive
from mixreport.errors import InputError
from mixreport.findings import Finding

if TYPE_CHECKING:
    import pandas as pd

_Z95 = float(ndtri(0.975))


@dataclass(eq=False, slots=True)
class Fits:
    """One fit per data set. A failed fit is NaN throughout.

    `covariance`, where asked for, is that of the logit weight, the locations and the log scales.
    `tuning` holds a method's own choices, such as CECF's b, with a value per data set.
    """

    mixture: Mixture
    loglik: Array
    status: Array
    covariance: Array | None = None
    tuning: dict[str, Array] = field(default_factory=dict)

    @property
    def converged(self) -> Array:
        return self.status == Status.converged.value

    def swapped(self, where: Array) -> "Fits":
        if not where.any():
            return self
        covariance = self.covariance
        if covariance is not None:
            other = covariance[:, EXCHANGED[:, None], EXCHANGED] * np.outer(EXCHANGED_SIGNS, EXCHANGED_SIGNS)
            covariance = np.where(where[:, None, None], other, covariance)
        return Fits(self.mixture.swapped(where), self.loglik, self.status, covariance, self.tuning)

    @staticmethod
    def joined(parts: list["Fits"]) -> "Fits":
        """Blocks of fits as one stack, without covariances."""
        return Fits(
            Mixture.joined([part.mixture for part in parts]),
            np.concatenate([part.loglik for part in parts]),
            np.concatenate([part.status for part in parts]),
            tuning={name: np.concatenate([part.tuning[name] for part in parts]) for name in parts[0].tuning},
        )


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted two-component mixture.

    Component 1 has the lower mean (the smaller SD, if the means are equal). With known labels,
    component 1 is label 0 instead. `weight` is the share of component 2 among the unlabelled.
    `means`, `sds` and `loglik`
    are in the data's units. If the fit failed, `converged` is False, every number is NaN and
    `findings` says why. `index` and `name` are those of a Series that was fitted, and `components` the labels, if
    those were text.
    """

    method: str
    sample: Sample
    fits: Fits
    options: dict[str, Any] = field(default_factory=dict)
    index: Any = None
    name: str | None = None
    components: tuple[str, str] | None = None

    @property
    def mixture(self) -> Mixture:
        return self.fits.mixture[0]

    @property
    def family(self) -> str:
        return self.fits.mixture.family.name

    @property
    def n(self) -> int:
        return len(self.sample)

    @property
    def status(self) -> str:
        return Status(self.fits.status[0]).name

    @property
    def converged(self) -> bool:
        return not self.fits.status.item(0)

    @property
    def weight(self) -> float:
        return self.fits.mixture.vector.item(0, 0)

    @property
    def means(self) -> tuple[float, float]:
        return tuple(self.mixture.moments[1:3].tolist())

    @property
    def sds(self) -> tuple[float, float]:
        return tuple(self.mixture.moments[3:5].tolist())

    @property
    def loglik(self) -> float:
        return float(self.fits.loglik[0])

    @property
    def bic(self) -> float:
        """5 log n − 2 loglik. Lower is better, and it compares across families."""
        return float(5 * np.log(self.n) - 2 * self.loglik)

    @property
    def params(self) -> dict[str, float]:
        """The weight and the family's own parameters."""
        return {name: float(value) for name, value in self.mixture.params.items()}

    @property
    def tuning(self) -> dict[str, float]:
        """The method's own choices, such as CECF's b."""
        return {name: float(values[0]) for name, values in self.fits.tuning.items()}

    @property
    def phi_cc(self) -> float:
        """The expected number of correctly classified values (Belyaev et al.)."""
        return float(self.mixture.phi_cc(self.sample.values, self.sample.sides))

    @property
    def findings(self) -> tuple[Finding, ...]:
        if not self.converged:
            return (failure(Status(self.fits.status[0])),)
        findings, first, second, weight, size = [], 0, 0, self.weight, len(self.sample.values)
        if self.sample.labels is not None:
            first, second = np.bincount(self.sample.labels + 1, minlength=3)[1:].tolist()
        rest = size - first - second
        if (smaller := min(first + rest * (1 - weight), second + rest * weight)) < FEWEST_FOR_SPREAD:
            findings.append(Finding.of("small_component", held=smaller, size=size))
        if self.fits.tuning.get("on_edge", [0])[0]:
            findings.append(Finding("grid_edge"))
        return tuple(findings)

    def errors_of(self, quantities: Callable[[Mixture], dict[str, Array]]) -> dict[str, tuple[float, float]]:
        """The estimate and standard error of each quantity, by the delta method. `quantities` gets a stack."""
        covariance = np.full((5, 5), np.nan) if self.fits.covariance is None else self.fits.covariance[0]
        vector = self.mixture.vector
        steps = 1e-4 * np.array([1, *vector[3:], 1, 1])
        shifts = np.concatenate([np.zeros((1, 5)), np.diag(steps), -np.diag(steps)])
        weights, scales = expit(logit(vector[0]) + shifts[:, 0]), vector[3:] * np.exp(shifts[:, 3:])
        around = Mixture(self.mixture.family, np.column_stack([weights, vector[1:3] + shifts[:, 1:3], scales]))
        with np.errstate(invalid="ignore", over="ignore"):
            slopes = {name: (at[0], (at[1:6] - at[6:]) / (2 * steps)) for name, at in quantities(around).items()}
            return {name: (value, np.sqrt(slope @ covariance @ slope)) for name, (value, slope) in slopes.items()}

    @cached_property
    def summary(self) -> dict[str, tuple[float, float, float, float]]:
        """Estimate, SE and 95% limits by parameter."""
        table, family = {}, self.mixture.family
        with np.errstate(invalid="ignore", over="ignore"):
            for name, (estimate, error) in self.errors_of(lambda mixtures: mixtures.quantities).items():
                reach = np.array([-_Z95, _Z95]) * error
                # Limits are set on a scale that keeps weights within 0 and 1, and spreads positive.
                if name == "weight":
                    low, high = expit(logit(estimate) + reach / (estimate * (1 - estimate)))
                elif name.startswith("meanlog") or (name.startswith("mean") and not family.logged):
                    low, high = estimate + reach
                else:
                    low, high = estimate * np.exp(reach / estimate)
                table[name] = (float(estimate), float(error), float(low), float(high))
        return table

    @property
    def se(self) -> dict[str, float]:
        """Large-sample standard errors of the weight, means, SDs and `params`. Too small at low DI."""
        return {name: row[1] for name, row in self.summary.items()}

    def matched(self, reference: Mixture) -> "Fit":
        """The same fit with its components in the order of the reference's."""
        return replace(self, fits=self.fits.swapped(self.fits.mixture.mismatched(reference)))

    def posterior(self, values: ArrayLike, censoring: ArrayLike | None = None) -> Array:
        """The responsibility of component 2 for each value; component 1 has the rest."""
        if not self.converged:
            raise InputError(f"This fit failed, so it has no posterior. {self.findings[0].message}")
        numbers = as_numbers(values, "values")
        if self.mixture.family.logged:
            require_positive(numbers, self.mixture.family.label)
        sides = None if censoring is None else check_sides(aligned(censoring, values, "censoring"), numbers.shape)
        return self.mixture.posterior(numbers, sides).reshape(numbers.shape)

    def tidy(self) -> "pd.DataFrame":
        """A row per parameter: estimate, se, and 95% limits low and high."""
        rows = [(name, *row) for name, row in self.summary.items()]
        return _frame(rows, columns=["parameter", "estimate", "se", "low", "high"])

    def glance(self) -> "pd.DataFrame":
        """One row about the fit as a whole."""
        names = ("method", "family", "n", "loglik", "bic", "phi_cc", "converged", "status")
        return _frame([{name: getattr(self, name) for name in names}])

    def augment(self, values: ArrayLike | None = None, censoring: ArrayLike | None = None) -> "pd.DataFrame":
        """A row per value, fitted or new: the responsibilities of both components, and the likelier one.

        A Series keeps its index. A new value that is missing gets no component.
        """
        import pandas as pd

        if values is None:
            numbers, index, second = (
                self.sample.values,
                self.index,
                self.posterior(self.sample.values, self.sample.sides),
            )
            second = (
                second if self.sample.labels is None else np.where(self.sample.labels < 0, second, self.sample.labels)
            )
        else:
            numbers, index = as_numbers(values, "values").ravel(), index_of(values)
            second = self.posterior(values, censoring).ravel()
        likelier = 1 + (second > 0.5)
        component = (
            pd.Series(likelier).astype("Int64").mask(np.isnan(second)).array if np.isnan(second).any() else likelier
        )
        columns = {"value": numbers, "posterior1": 1 - second, "posterior2": second, "component": component}
        named = (
            {"label": np.where(np.isnan(second), np.array(None), np.array(self.components, object)[likelier - 1])}
            if self.components
            else {}
        )
        return _frame(columns | named, index=index)

    def plot(self, ax: Any = None) -> Any:
        """Draw the values and the two components on `ax` or the current axes, and return those."""
        from mixreport.plotting import plot_fit

        return plot_fit(self, ax)

    def __repr__(self) -> str:
        head = f"Fit of two {self.mixture.family.label} components to {self.n:,} values, by {self.method}"
        if not self.converged:
            return f"{head}: failed ({self.status}). {self.findings[0].message}"
        names = [
            f"component {number}" + (f": {self.components[number - 1]}" if self.components else "") for number in (1, 2)
        ]
        weight, error = self.summary["weight"][:2]
        rows = {"weight": [(1 - weight, error), (weight, error)]}
        rows |= {
            name[:-1]: [self.summary[name[:-1] + side][:2] for side in "12"]
            for name in self.summary
            if name != "weight"
        }
        cells = [
            ["", *names],
            *(
                [name, *(f"{value:.5g}" + f" ± {se:.2g}" * bool(np.isfinite(se)) for value, se in pair)]
                for name, pair in rows.items()
            ),
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        table = [
            "   ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells
        ]
        return "\n".join(
            [
                head,
                *table,
                f"± is a standard error. Log-likelihood {self.loglik:.3f}.",
                *(each.message for each in self.findings),
            ]
        )


def _frame(data: Any, **options: Any) -> "pd.DataFrame":
    import pandas as pd  # a plain fit should not wait for pandas to load

    return pd.DataFrame(data, **options)
