"""A marker's course over time."""

from typing import Any

import numpy as np

from mixreport.report.over_time import time_title
from mixreport.report.plots.canvas import CASE, CONTROL, DASHES, INK, figure, log_ticks, name_axes
from mixreport.report.text import Names, axis_title, short
from mixreport.results.course import Course


def _time_axis(axes: Any, course: Course, up: str) -> None:
    name_axes(axes, time_title(course), up)
    axes.margins(x=0 if len(course.times) > 1 else 0.1)


@figure(height=2.3, left=0.6)
def mean_curves(axes: Any, course: Course, groups: Names, with_classes: bool) -> None:
    """The groups with their spread, or the classes with theirs and the groups' means beside them."""
    looks = ((CONTROL, DASHES[0]), (CASE, DASHES[1]))
    bands, names = (course.classes.bands, ("Class 1", "Class 2")) if with_classes else (course.groups, groups)
    for band, name, (colour, dash) in zip(bands, names, looks, strict=True):
        mean, low, high = np.array([band.mean, band.low, band.high], float)
        axes.fill_between(course.times, low, high, color=colour, alpha=0.13, linewidth=0)
        axes.plot(
            course.times,
            mean,
            color=colour,
            linestyle=dash,
            label=short(name, 30),
            gid="key",
            marker="." if len(mean) < 8 else "",
        )
    axes.fill_between([], [], color=INK, alpha=0.13, linewidth=0, label="95% of visits")
    for place, band in enumerate(course.groups if with_classes else ()):
        axes.plot(
            course.times,
            np.array(band.mean, float),
            color=INK,
            linewidth=0.8,
            linestyle=DASHES[2],
            label="_" if place else "True groups",
        )
    for lines, (colour, _) in zip(() if with_classes and course.groups else course.lines, looks, strict=False):
        for line in lines:
            axes.plot(*np.transpose(line), color=colour if course.groups else INK, linewidth=0.3, alpha=0.5)
    if course.lines and not (with_classes and course.groups):
        axes.plot([], [], color=INK, linewidth=0.3, label="One subject")
    if course.logged:
        axes.set_yscale("log")
        log_ticks(axes.yaxis, *axes.get_ylim())
    _time_axis(axes, course, axis_title(course.label, course.unit, 32))


@figure(height=2.3, left=0.5)
def di_by_time(axes: Any, course: Course, limits: dict[str, float]) -> None:
    value, low, high = np.array([[each.value, each.low, each.high] for each in course.di], float).T
    axes.plot(course.times, value, color=INK, label="DI of one visit", marker="." if len(value) < 8 else "")
    axes.fill_between(course.times, low, high, color=INK, alpha=0.15, linewidth=0, label="95% interval")
    for band, key in (("caution", "poor_di"), ("good", "good_di"), ("excellent", "excellent_di")):
        axes.axhline(limits[key], color="#69717d", linewidth=0.5, linestyle=DASHES[2])
        axes.text(0.01, limits[key] + 0.01, band, transform=axes.get_yaxis_transform(), color="#474f5b", fontsize=6.5)
    axes.set(ylim=(0, 1))
    _time_axis(axes, course, "Disparity index")
