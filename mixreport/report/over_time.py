"""A marker's course in words."""

from mixreport.report.text import exactly, fixed, short
from mixreport.results.course import Course


def time_title(course: Course) -> str:
    return short(course.time, 40) + (f" ({short(course.time_unit, 20)})" if course.time_unit else "")


def _when(course: Course, spans: list[tuple[float, float]]) -> str:
    drawn = [time for time, di in zip(course.times, course.di, strict=True) if di.value is not None]
    if spans == [(drawn[0], drawn[-1])]:
        return "throughout"
    parts = [
        f"from {exactly(start)} on"
        if end == drawn[-1]
        else f"at {exactly(start)}"
        if start == end
        else f"from {exactly(start)} to {exactly(end)}"
        for start, end in spans
    ]
    return " and ".join(parts[-3:])


def parting(course: Course) -> str:
    """From when the groups reach each of the paper's bands, or that they do not."""
    if not (values := [each.value for each in course.di if each.value is not None]):
        return "The groups were not seen at the same times."
    reached = [f"{band} band {_when(course, spans)}" for band, spans in course.reached.items() if spans]
    missed = [band for band, spans in course.reached.items() if not spans]
    if not reached:
        return (
            f"At no {short(course.time, 40)} does one visit part the groups: DI stays poor, at "
            f"{fixed(max(values))} or less."
        )
    text = f"By {time_title(course)}, one visit reaches the " + ", the ".join(reached)
    return text + (f", and never the {' or '.join(missed)} band." if missed else ".")
