"""A derived score as a reader would work it out."""

import math
from typing import Any, NamedTuple

from mixreport.report.text import exactly, short, significant
from mixreport.results.recipes import Adjustment, Expected, Term


class Grid(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def _own_units(adjustment: Adjustment, position: float) -> str:
    return significant(position if adjustment.floor is None else math.exp(min(position, 700)), 4)


def reference_table(score: dict[str, Any], cutoffs: list[float], titles: list[str], most: int = 100) -> Grid:
    """What controls show by covariate, and these cut-offs, in the marker's own units."""
    adjustment, rows = Adjustment.model_validate(score["adjustment"]), []
    for each in map(Expected.model_validate, score["expected"][:: -(-len(score["expected"]) // most) | 1]):
        at = [short(part, 40) if isinstance(part, str) else exactly(part) for part in each.at]
        rows.append(at + [_own_units(adjustment, each.mean + away * adjustment.sd) for away in [0, *cutoffs]])
    return Grid([*(short(each["name"], 40) for each in score["adjusters"]), "Usual value", *titles], rows)


def usual_values(score: dict[str, Any]) -> Grid:
    """For a combination of adjusted markers: each one's usual value by covariate, and last its SD."""
    columns, footer = [], ["SD", *[""] * (len(score["adjusters"]) - 1)]
    for term in map(Term.model_validate, score["terms"]):
        assert term.adjustment is not None
        columns.append(
            reference_table(score | {"adjustment": term.adjustment, "expected": score["expected"][term.marker]}, [], [])
        )
        footer.append(significant(term.adjustment.sd) + " on logs" * (term.adjustment.floor is not None))
    rows = [
        parts[0][:-1] + [part[-1] for part in parts] for parts in zip(*(each.rows for each in columns), strict=True)
    ]
    return Grid(columns[0].header[:-1] + [short(name, 40) for name in score["shown"].values()], [*rows, footer])


def spreadsheet(score: dict[str, Any]) -> str:
    """A formula for a row that has the markers in columns A, B and so on."""
    parts = []
    for place, term in enumerate(map(Term.model_validate, score["terms"])):
        cell = f"{'A' * (place // 26)}{chr(65 + place % 26)}2"
        held = f"MEDIAN({term.low:.12g},{cell},{term.high:.12g})"
        parts.append(
            f'IF({cell}="",0,{term.weight:.12g}*({f"LN({held})" if term.logged else held}{-term.centre:+.12g}))'
        )
    return "=" + " + ".join(parts)
