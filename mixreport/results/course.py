"""How a marker runs over time. No field holds one subject's value, but for `Course.lines` on request."""

from mixreport.findings import Finding
from mixreport.results.recipes import Adjustment
from mixreport.results.records import Interval, Number, Record, Recovery


class Growth(Record):
    """A mixed model. Its mean has the terms 1, time − `origin`, and a restricted cubic spline on the `knots`.

    `covariance` holds the variance of the level at the origin, its covariance with the slope, and the slope's variance.
    """

    origin: float
    knots: list[float]
    coefficients: list[float]
    covariance: tuple[float, float, float]
    noise: float


class Curves(Record):
    """What turns a series into a score: the log ratio of its likelihoods under two `models`.

    Values are adjusted first, or else logged if there is a `floor`. Where the models differ in spread, the log ratio
    is skewed, and gets Yeo and Johnson's transformation with this `power`.
    """

    floor: Number = None
    adjustment: Adjustment | None = None
    models: list[Growth] = []
    power: Number = None


class Band(Record):
    """A group's mean at each time, and the range of nineteen in twenty single visits, in the marker's own units."""

    mean: list[Number]
    low: list[Number]
    high: list[Number]


class Schedule(Record):
    """The DI of a series of so many visits that ends at the time `last`, and of that last visit alone."""

    visits: int
    last: float
    di: float
    last_alone: float


class Classes(Record):
    """The blind fit. With labels, class 2 is matched to the cases, and `placed` is the balanced accuracy."""

    findings: list[Finding]
    share: Interval = Interval()
    loglik: Number = None
    bic_gain: Number = None
    bands: list[Band] = []
    placed: Number = None
    recovery: Recovery | None = None


class Course(Record):
    """`di` is that of one visit at each of the `times`; it has no value where a group has no data.

    `reached` gives, for each of the paper's bands, the spans of time in it or above. The `schedules` begin at `first`.
    """

    time: str
    time_unit: str | None
    label: str
    unit: str | None
    logged: bool
    visits: int
    times: list[float]
    di: list[Interval]
    reached: dict[str, list[tuple[float, float]]]
    groups: list[Band] = []
    logliks: list[float] = []
    first: float
    spacing: Number
    schedules: list[Schedule]
    classes: Classes
    lines: list[list[list[tuple[float, float]]]] = []
