"""Doubts that travel with a result."""

from dataclasses import dataclass
from enum import IntEnum


@dataclass(frozen=True)
class Finding:
    """A doubt about a result: a stable `code` for programs and a `message` for people."""

    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class Status(IntEnum):
    """How a fit ended. When no start converges, the lowest of their statuses is reported."""

    converged = 0
    collapsed = 1
    one_component = 2
    not_converged = 3
    no_solution = 4
    too_few = 5
    constant = 6
    not_positive = 7
    not_finite = 8


FEWEST_VALUES = 10
FEWEST_DISTINCT = 5
# Beyond this, or under its inverse, variances leave the range of floating point.
WIDEST_RANGE = 1e140

FAILURES = {
    Status.collapsed: "One component shrank onto a few or tied values from every start, so there is no "
    "estimate. Look for outliers, or a pile of values at a detection limit.",
    Status.one_component: "One component emptied or merged with the other: these values show one group.",
    Status.not_converged: "The search did not settle on an optimum, so there is no estimate.",
    Status.no_solution: "No node of the shape grid has a valid solution of the moment equations. Try EM.",
    Status.too_few: f"A mixture needs at least {FEWEST_VALUES} values, {FEWEST_DISTINCT} of them distinct.",
    Status.constant: "All values are equal.",
    Status.not_positive: "This family needs positive values.",
    Status.not_finite: "Some values are infinite, or their range is over 1e140 or under 1e-140. Check or rescale them.",
}
