"""How a score that is made from markers is worked out. No field holds one subject's value."""

from mixreport.findings import Finding
from mixreport.results.records import Interval, Number, Record


class Adjuster(Record):
    """A covariate: its `levels`, or else a number with a `centre` and its range among controls and everyone."""

    name: str
    levels: list[str] | None = None
    centre: float = 0
    controls: tuple[float, float] = (0, 0)
    everyone: tuple[float, float] = (0, 0)


class Adjustment(Record):
    """What controls show, on logs if there is a `floor` for values of zero or less, and their `sd` about it.

    The terms are 1; for each covariate its levels but the first, or its distance from the centre and a restricted cubic
    spline on its `knots`; and the products of the terms of each `crossed` pair.
    """

    floor: Number
    knots: list[list[float]]
    crossed: list[tuple[int, int]]
    coefficients: list[float]
    sd: float


class SecondLine(Record):
    """The higher component of a mixture of regressions, whose lower one stands in for the controls."""

    weight: float
    coefficients: list[float]
    sd: float
    loglik: float


class Expected(Record):
    """An adjustment's mean at one value of each covariate."""

    at: list[str | float]
    mean: float


class Term(Record):
    """weight × (value − centre), with the value held between `low` and `high` and then `logged`. Missing, it is 0.

    `share` is its part of the recipe's standardised weights. With an `adjustment`, the value is the adjusted one.
    """

    marker: str
    low: float
    high: float
    logged: bool
    centre: float
    weight: float
    share: float
    required: bool
    adjustment: Adjustment | None = None


class Worth(Record):
    """How often resamples pick a marker again, and the AUC that is lost when the whole procedure must do without it."""

    picked_again: Number
    adds: Number


class Merit(Record):
    """A combination on subjects whom it did not see, against the one marker that would have been chosen."""

    worth: list[Worth]
    best_single: str
    single_auc: Number
    gain: Interval
    left_out: dict[str, Finding]
