"""Cut-offs and zones in words, at the data's own precision."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mixreport.results.assessment import Labelled, Unlabelled
from mixreport.results.pilot import Call, Pilot, Zone


class Worded(NamedTuple):
    """The whole rule, and its condition alone, such as "above 5 ng/L". Either may be empty."""

    text: str
    condition: str


class Edge(NamedTuple):
    """A cut-off, and the values on the cases' side of it in words."""

    value: float
    upwards: bool
    text: str


def _decimals(spread: float | None, digits: int) -> int | None:
    return digits - math.floor(math.log10(spread)) if spread and 1e-9 < spread < 1e12 else None


def _number(value: float, decimals: int | None) -> str:
    return (
        f"{value:.12g}"
        if decimals is None or abs(value) >= 1e15
        else f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}"
    )


def _sides(value: float, decimals: int | None, recorded: int | None) -> tuple[str, str, bool]:
    """The last value under a cut-off and the first over it, if the data are `recorded` to few decimals; else itself."""
    if recorded is None or decimals is None or recorded > decimals + 1:
        return _number(value, decimals), _number(value, decimals), False
    below = math.floor(value * 10**recorded + 1e-9)
    return _number(below / 10**recorded, recorded), _number((below + 1) / 10**recorded, recorded), True


def _edge(value: float, upwards: bool, decimals: int | None, recorded: int | None, unit: str | None) -> Edge:
    below, above, stepped = _sides(value, decimals, recorded)
    number = f"{above if upwards else below} {unit or ''}".strip()
    if stepped:
        return Edge(value, upwards, f"{number} or {'more' if upwards else 'less'}")
    return Edge(value, upwards, f"{'above' if upwards else 'below'} {number}")


def condition_of(edges: Sequence[Edge]) -> str:
    return (" and " if edges and edges[0].upwards else ", or " if edges and " or " in edges[0].text else " or ").join(
        each.text for each in edges
    )


def blind_edges(assessment: Labelled | Unlabelled) -> list[Edge]:
    """Placed to a hundredth of the narrower component's spread."""
    about, classifier = assessment.about, assessment.fitting.classifier
    cutoffs = [each for each in classifier.cutoffs if each.supported] if classifier else []
    return [
        _edge(each.value, each.upwards, _decimals(each.resolution, 2), about.decimals, about.unit) for each in cutoffs
    ]


def _near(pilot: Pilot, value: float) -> int | None:
    """Decimals that keep a value well within the pilot's own doubt about it: a tenth of the gap between its knots."""
    nearest = sorted(pilot.curve.knots, key=lambda knot: abs(knot - value))[:3]
    return _decimals(max(nearest) - min(nearest), 1)


def pilot_edges(pilot: Pilot) -> list[Edge]:
    return [
        _edge(each.value or 0, each.upwards, _near(pilot, each.value or 0), pilot.decimals, pilot.unit)
        for each in pilot.cutoffs
    ]


def pilot_span(pilot: Pilot) -> str:
    """The cut-offs' intervals. One without an end runs past the pilot's values."""
    spans = []
    for each in pilot.cutoffs:
        decimals = _near(pilot, each.value or 0)
        low, high = (
            _number(outer if end is None else end, decimals)
            for end, outer in ((each.low, pilot.curve.knots[0]), (each.high, pilot.curve.knots[-1]))
        )
        spans.append(f"{'under ' * (each.low is None)}{low} to {'over ' * (each.high is None)}{high}")
    return "; ".join(spans)


def zone_text(pilot: Pilot, zones: Sequence[Zone], call: Call, recorded: int | None) -> str:
    """The values that get this call; empty if none do."""
    parts, decimals = [], max((_near(pilot, each.high) or 0 for each in zones if each.high is not None), default=None)
    for zone in (each for each in zones if each.call == call):
        low, high = (None if end is None else _sides(end, decimals, recorded) for end in (zone.low, zone.high))
        if zone.low is not None and zone.high is not None and low and high:
            empty = low[2] and high[2] and low[0] == high[0]
            parts += [f"{' to '.join(dict.fromkeys([low[1], high[0]]))} {pilot.unit or ''}".strip()] * (not empty)
        elif (end := zone.high if zone.low is None else zone.low) is not None:
            parts.append(_edge(end, zone.high is None, decimals, recorded, pilot.unit).text)
        else:
            parts.append("every value")
    return ", or ".join(parts)


def rule_of(assessment: Labelled | Unlabelled) -> Worded:
    classifier, unit, labelled = assessment.fitting.classifier, assessment.about.unit, assessment.kind == "labelled"
    if classifier is None:
        return Worded("The blind fit failed, so it gives no rule." if labelled else "", "")
    if classifier.worded:
        return Worded(*classifier.worded)
    who = "a case" if labelled else "component 2"
    if not classifier.cutoffs:
        called = "everyone" if classifier.lowest_are_cases else "no one"
        supported = " that the data support" if classifier.dropped else ""
        return Worded(f"There is no cut-off{supported}: the fit calls {called} {who}.", "")
    edges = blind_edges(assessment)
    text = (
        f"The fit calls {who} any value "
        f"{'' if edges[0].text.startswith(('above', 'below')) else 'of '}{condition_of(edges)}."
    )
    for other in classifier.dropped:
        shown = f"{_number(other.value, _decimals(other.resolution, 2))} {unit or ''}".strip()
        where = f", {shown}, is out in a tail" if other.beyond else " lies beyond every value, in a tail"
        text += f" Its other cut-off{where} that the data do not support."
    return Worded(text, condition_of(edges))
