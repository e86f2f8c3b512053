"""A marker relative to what controls of the same age, sex or the like show, in their SDs."""

from collections.abc import Mapping
from typing import ClassVar, Literal, Self

import numpy as np

from mixreport.core import CONTROL, NORMAL, Array, Sample
from mixreport.core.adequacy import FEWEST_IN_GROUP
from mixreport.core.rounding import to_digits
from mixreport.estimators.likelihood.regression import TwoLines, regress, regress_mixture
from mixreport.estimators.methods import fit_one
from mixreport.findings import Finding
from mixreport.read.observations.markers import by_column
from mixreport.read.observations.reader import Observations
from mixreport.results.recipes import Adjuster, Adjustment, Expected, SecondLine
from mixreport.scores.adjusters import adjusters_from, coded_by, grid_of, outsiders
from mixreport.scores.basis import Shape, best_shape, by_value, design_of, straight
from mixreport.scores.mending import positive, too_coarse
from mixreport.scores.on_a_base import OnABase, bases_in
from mixreport.scores.score import Learned, Unscorable, folds_of, too_few_distinct
from mixreport.scores.subjects import Subjects
from mixreport.spec import Spec
from mixreport.thresholds import BETTER_BIC

_LOGS_LEAD = 4  # in BIC; less than elsewhere, as the adjusted values cannot be logged afterwards


def on_scale(values: Array, floor: float | None) -> Array:
    return values if floor is None else np.log(np.where(values <= 0, floor, values))


def floors_for(sample: Sample, family: str | None) -> list[float | None]:
    """The scales to try: None for raw values, and for logs a round value under the lowest."""
    if family == "normal" or (above_zero := positive(sample)) is None:
        return [None]
    floor = float(to_digits(lowest := above_zero.values.min() / 1.5, lowest, 0))
    return [floor] if family else [None, floor]


def stretch_of(sample: Sample, floor: float | None) -> float:
    """What logs add to a BIC in the data's units, for each value."""
    return 0.0 if floor is None else 2 * on_scale(sample.exact, floor).sum() / len(sample)


def terms_of(adjustment: Adjustment, adjusters: list[Adjuster], coded: Array) -> Array:
    return design_of(adjusters, coded, Shape(adjustment.knots, adjustment.crossed))


def residuals(adjustment: Adjustment, adjusters: list[Adjuster], sample: Sample, coded: Array) -> Array:
    means = terms_of(adjustment, adjusters, coded) @ adjustment.coefficients
    return (on_scale(sample.values, adjustment.floor) - means) / adjustment.sd


def fit_adjustment(adjusters: list[Adjuster], sample: Sample, coded: Array, family: str | None) -> Adjustment:
    """From the controls, of whom some may lack a value."""
    complete = ~np.isnan(sample.values + coded.sum(axis=1))
    sample, coded = sample[complete], coded[complete]
    needed = FEWEST_IN_GROUP // 2 + design_of(adjusters, coded, straight(adjusters)).shape[1]
    if len(sample.exact) < needed:
        raise Unscorable(Finding.of("few_to_adjust", size=len(sample.exact), fewest=needed))
    fits = []
    for floor in floors_for(sample, family):
        values = on_scale(sample.values, floor)
        shape = best_shape(adjusters, coded, values, sample.sides)
        line = regress(design := design_of(adjusters, coded, shape), values, sample.sides)
        bic = design.shape[1] * np.log(len(values)) - 2 * line.loglik + len(values) * stretch_of(sample, floor)
        sd = line.sd * np.sqrt(len(values) / (len(values) - design.shape[1] * (not sample.censored)))
        if not 1e-9 * np.abs(values).max() < sd < np.inf:
            raise Unscorable(Finding("nothing_left"))
        fitted = Adjustment(floor=floor, **shape._asdict(), coefficients=line.coefficients.tolist(), sd=sd)
        fits.append((bic + _LOGS_LEAD * (floor is not None), fitted))
    return min(fits, key=lambda each: each[0])[1]


def _two_lines(design: Array, values: Array, sides: Array | None) -> TwoLines | None:
    """EM starts from blind fits of the residuals, and of the values, in case the share of cases follows a covariate."""
    found = []
    for start in (values - design @ regress(design, values, sides).coefficients, values):
        blind = fit_one(Sample(start, sides).tidied(), "em", NORMAL)
        if blind.converged:
            found.append(regress_mixture(design, values, sides, blind.mixture.posterior(start, sides)))
    return max(filter(None, found), key=lambda each: each.loglik, default=None)


def _fit_unlabelled(
    adjusters: list[Adjuster], sample: Sample, coded: Array, family: str | None
) -> tuple[Adjustment, SecondLine | None]:
    """The lower of two regressions, if two are clearly better than one."""
    single, size = fit_adjustment(adjusters, sample, coded, family), len(sample)
    design = terms_of(single, adjusters, coded)
    one = regress(design, on_scale(sample.values, single.floor), sample.sides).loglik
    best: tuple[Adjustment, SecondLine | None] = single, None
    lowest = (design.shape[1] + 1) * np.log(size) - 2 * one + size * stretch_of(sample, single.floor) - BETTER_BIC
    shapes = [straight(adjusters), Shape(single.knots, single.crossed)]
    for floor in floors_for(sample, family):
        for shape in shapes[: 1 + (shapes[0] != shapes[1])]:
            design = design_of(adjusters, coded, shape)
            if two := _two_lines(design, on_scale(sample.values, floor), sample.sides):
                bic = (2 * design.shape[1] + 3) * np.log(size) - 2 * two.loglik + size * stretch_of(sample, floor)
                if (bic := bic + _LOGS_LEAD * (floor is not None)) < lowest:
                    lower, higher = two.coefficients.tolist()
                    first = Adjustment(floor=floor, **shape._asdict(), coefficients=lower, sd=two.sds[0])
                    lowest, best = (
                        bic,
                        (first, SecondLine(weight=two.weight, coefficients=higher, sd=two.sds[1], loglik=two.loglik)),
                    )
    return best


def tabulated(adjustment: Adjustment, adjusters: list[Adjuster]) -> list[Expected]:
    grid = grid_of(adjusters)
    means = terms_of(adjustment, adjusters, grid) @ adjustment.coefficients
    return [
        Expected(
            at=[at if each.levels is None else each.levels[int(at)] for each, at in zip(adjusters, row, strict=True)],
            mean=mean,
        )
        for row, mean in zip(grid.tolist(), means.tolist(), strict=True)
    ]


class Adjusted(OnABase):
    """Each control has the value that the `folds`' adjustment without them gives. `base_unit` is the marker's own."""

    derived: ClassVar[bool] = True
    signed: ClassVar[bool] = True
    kind: Literal["adjusted"] = "adjusted"
    adjusters: list[Adjuster]
    adjustment: Adjustment | None = None
    second: SecondLine | None = None
    expected: list[Expected] = []
    base_unit: str | None = None
    folds: list[Adjustment] = []

    @classmethod
    def asked_for(cls, observations: Observations, spec: Spec) -> list[Self]:
        adjusters = [Adjuster(name=name) for name in observations.adjusters]
        bases = bases_in(observations, spec) if adjusters else []
        return [cls(base=base, adjusters=adjusters) for base in bases if base.name not in observations.adjusters]

    @property
    def name(self) -> str:
        return f"{self.base.name} adjusted"

    def label(self, names: Mapping[str, str]) -> str:
        return f"{self.base.label(names)}, adjusted for {' and '.join(each.name for each in self.adjusters)}"

    def unit(self, units: Mapping[str, str]) -> str:
        return "SD"

    def inputs(self, observations: Observations, subjects: Subjects) -> tuple[Sample, Array]:
        return self.base_values(observations, subjects), coded_by(self.adjusters, observations, subjects)

    def of(self, observations: Observations, subjects: Subjects) -> Sample:
        assert self.adjustment is not None
        sample, coded = self.inputs(observations, subjects)
        values = residuals(self.adjustment, self.adjusters, sample, coded)
        return Sample(np.where(np.isnan(coded).any(axis=1), np.nan, values), sample.sides, sample.labels)

    def cautions(self, observations: Observations, subjects: Subjects) -> list[Finding]:
        return self.base.cautions(observations, subjects) + outsiders(self.adjusters, observations, subjects)

    def learned(self, observations: Observations, subjects: Subjects, spec: Spec) -> Learned:
        known = observations.cohort.groups is not None
        usual = (observations.cohort.labels[subjects.rows] == CONTROL) | (not known)
        usual &= ~np.isnan(self.base.of(observations, subjects).values)
        adjusters = adjusters_from(observations, subjects, usual)
        sample, coded = self.model_copy(update={"adjusters": adjusters}).inputs(observations, subjects)
        rows, family = np.flatnonzero(usual & ~np.isnan(sample.values + coded.sum(axis=1))), spec.fixed_family
        if len(rows) < FEWEST_IN_GROUP:
            raise Unscorable(Finding.of("few_to_adjust", size=len(rows), fewest=FEWEST_IN_GROUP))
        rows = rows[by_value(coded[rows], sample.values[rows])]  # once, for every fold and scale
        held_out, second = [], None
        if known:
            fold = folds_of(np.zeros(len(rows)), np.column_stack([sample.values, coded])[rows])
            held_out = [(rows[fold != each], rows[fold == each]) for each in range(fold.max() + 1)]
            adjustment = fit_adjustment(adjusters, sample[rows], coded[rows], family)
        else:
            adjustment, second = _fit_unlabelled(adjusters, sample[rows], coded[rows], family)
        folds = [fit_adjustment(adjusters, sample[rest], coded[rest], family) for rest, _ in held_out]
        unit = self.base.unit(by_column(observations.dataset, spec.units))
        fitted = {
            "adjustment": adjustment,
            "second": second,
            "expected": tabulated(adjustment, adjusters),
            "folds": folds,
        }
        score = self.model_copy(update=fitted | {"adjusters": adjusters, "base_unit": unit})
        scored = score.of(observations, subjects)
        obstacle = too_few_distinct(sample) or (None if known else too_coarse(sample[rows]))
        seen = scored.values.copy()
        for without, (_, own) in zip(folds, held_out, strict=True):
            scored.values[own] = residuals(without, adjusters, sample[own], coded[own])
        return Learned(
            score, scored, score.cautions(observations, subjects), seen, inputs=(sample, coded), obstacle=obstacle
        )
