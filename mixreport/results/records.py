"""The small records that documents are made of."""

import math
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


Number = Annotated[float | None, BeforeValidator(_finite)]


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True, allow_inf_nan=False, frozen=True)


class Interval(Record):
    value: Number = None
    low: Number = None
    high: Number = None


class Counts(Record):
    control: int
    case: int
    unlabelled: int

    @property
    def total(self) -> int:
        return self.control + self.case + self.unlabelled


class Recovery(Record):
    """How often blind EM found the groups in `attempts` data sets of `size` subjects, a `share` of them cases."""

    value: float
    error: float
    attempts: int
    failures: int
    size: int
    share: float


class Surface(Record):
    shapes: list[float]
    below_best: list[list[Number]]


class Picture(Record):
    """Bin heights and curves, as densities along the plot's axis. No single value is stored."""

    log_axis: bool
    edges: list[float]
    bars: dict[str, list[float]]
    outside: int
    x: list[float]
    curves: dict[str, list[Number]]
    surface: Surface | None = None
