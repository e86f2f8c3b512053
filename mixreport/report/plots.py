"""Figures as SVG data URIs. Users' text goes in captions, where it can wrap, and never into a figure."""

import base64
import io
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from matplotlib import style, ticker
from matplotlib.figure import Figure

from mixreport.report.over_time import time_title
from mixreport.report.text import short
from mixreport.results.course import Course
from mixreport.results.documents import Cell, Plan, Screen
from mixreport.results.pilot import Zone
from mixreport.results.records import Picture, Surface

CONTROL, CASE, INK, PALE, EQUIVOCAL = "#1f6aa5", "#c8551b", "#1c2430", "#c9ced6", "#d9a400"
_DASHES = ("-", (0, (4, 2)), (0, (1, 1.5)), (0, (6, 2, 1, 2)), (0, (2, 1)))
_SERIES = (INK, CASE, CONTROL, "#3d8361", "#7a5195")
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mixreport",
    "font.family": "DejaVu Sans",
    "font.size": 7.5,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#69717d",
    "axes.linewidth": 0.6,
    "axes.formatter.limits": (-4, 6),
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "legend.handlelength": 1.9,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.5,
    "legend.borderaxespad": 0.0,
}


def figure(
    height: float = 1.85, left: float = 0.16, bottom: float = 0.25
) -> Callable[[Callable[..., None]], Callable[..., str]]:
    """Turn `draw(axes, ...)` into a function that returns the picture. The fixed margins are in inches."""

    def wrap(draw: Callable[..., None]) -> Callable[..., str]:
        @wraps(draw)
        def drawn(*arguments: Any) -> str:
            with style.context(["default", _STYLE]):
                canvas, width = Figure(figsize=(3.5, height)), 3.5
                axes = canvas.add_axes(
                    (left / width, bottom / height, 1 - (left + 0.12) / width, 1 - (bottom + 0.24) / height)
                )
                draw(axes, *arguments)
                if axes.get_legend_handles_labels()[0]:
                    axes.legend(loc="lower left", bbox_to_anchor=(0, 1.01), ncols=5)
                out = io.BytesIO()
                canvas.savefig(out, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
            return "data:image/svg+xml;base64," + base64.b64encode(out.getvalue()).decode()

        return drawn

    return wrap


def _curve(picture: Picture, name: str) -> Any:
    return np.array(picture.curves[name], dtype=float)


def _log_ticks(axis: Any, low: float, high: float) -> None:
    decades = np.log10(high / low)
    by_decade = ticker.LogLocator(subs=(1, 2, 5) if decades < 2.7 else (1,), numticks=7)
    axis.set_major_locator(ticker.MaxNLocator(5) if decades < 1 else by_decade)
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
    axis.set_minor_locator(ticker.NullLocator())


def _frame_densities(axes: Any, picture: Picture, bars: list[str], curves: list[str]) -> None:
    low, high = picture.x[0], picture.x[-1]
    if picture.log_axis:
        axes.set_xscale("log")
        _log_ticks(axes.xaxis, low, high)
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    tallest_bar = max((max(picture.bars[name]) for name in bars if name in picture.bars), default=0)
    tallest_curve = max(
        (np.nanmax(_curve(picture, name), initial=0) for name in curves if name in picture.curves), default=0
    )
    # A very narrow curve must not flatten the data.
    top = max(tallest_bar, min(tallest_curve, 1.8 * tallest_bar or tallest_curve))
    axes.set(xlim=(low, high), ylim=(0, 1.05 * top or 1), yticks=[])
    axes.spines["left"].set_visible(False)


@figure()
def overlap(axes: Any, picture: Picture) -> None:
    for name, colour, dash in (("control", CONTROL, _DASHES[0]), ("case", CASE, _DASHES[1])):
        if name in picture.bars:
            axes.stairs(picture.bars[name], picture.edges, fill=True, color=colour, alpha=0.13)
            axes.stairs(picture.bars[name], picture.edges, color=colour, linewidth=0.45, linestyle=dash)
        axes.plot(picture.x, _curve(picture, name), color=colour, linestyle=dash, label=f"{name.title()}s")
    shared = np.minimum(_curve(picture, "control"), _curve(picture, "case"))
    axes.fill_between(picture.x, shared, color=INK, alpha=0.35, linewidth=0, label="Shared area")
    _frame_densities(axes, picture, ["control", "case"], ["control", "case"])


@figure()
def blind_fit(axes: Any, picture: Picture, cutoffs: list[float]) -> None:
    if "all" in picture.bars:
        axes.stairs(picture.bars["all"], picture.edges, fill=True, color=PALE)
    if "em" in picture.curves:
        axes.plot(picture.x, _curve(picture, "em"), color=INK, label="EM")
        axes.plot(picture.x, _curve(picture, "first"), color=CONTROL, linewidth=0.9, label="its two parts")
        axes.plot(picture.x, _curve(picture, "second"), color=CASE, linewidth=0.9, linestyle=_DASHES[1])
    for method in {"cecf", "hrd"} & set(picture.curves):
        axes.plot(picture.x, _curve(picture, method), color=INK, linestyle=_DASHES[2], label=method.upper())
    for place, cutoff in enumerate(cutoffs):
        axes.axvline(cutoff, color=INK, linewidth=0.6, linestyle=_DASHES[3], label=None if place else "cut-off")
    _frame_densities(axes, picture, ["all"], ["em"])


@figure(height=2.1, bottom=0.3)
def against_pilot(axes: Any, picture: Picture, zones: list[Zone]) -> None:
    if "all" in picture.bars:
        axes.stairs(picture.bars["all"], picture.edges, fill=True, color=PALE, label="This cohort")
    for name, colour, dash in (("control", CONTROL, _DASHES[0]), ("case", CASE, _DASHES[1])):
        axes.stairs(
            picture.bars[name], picture.edges, color=colour, linestyle=dash, linewidth=1.1, label=f"Pilot {name}s"
        )
    for place, zone in enumerate(each for each in zones if each.call == "equivocal"):
        low, high = picture.x[0] if zone.low is None else zone.low, picture.x[-1] if zone.high is None else zone.high
        axes.axvspan(low, high, color=EQUIVOCAL, alpha=0.25, linewidth=0, label=None if place else "Equivocal")
    _frame_densities(axes, picture, ["all", "control", "case"], [])


def _time_axis(axes: Any, course: Course) -> None:
    axes.set_xlabel(time_title(course), parse_math=False)
    axes.margins(x=0 if len(course.times) > 1 else 0.1)


@figure(height=2.3, left=0.6, bottom=0.38)
def mean_curves(axes: Any, course: Course, with_classes: bool) -> None:
    """The groups with their spread, or the classes with theirs and the groups' means beside them."""
    looks = ((CONTROL, _DASHES[0]), (CASE, _DASHES[1]))
    bands, names = (
        (course.classes.bands, ("Class 1", "Class 2")) if with_classes else (course.groups, ("Controls", "Cases"))
    )
    for band, name, (colour, dash) in zip(bands, names, looks, strict=True):
        mean, low, high = np.array([band.mean, band.low, band.high], float)
        axes.fill_between(course.times, low, high, color=colour, alpha=0.13, linewidth=0)
        axes.plot(course.times, mean, color=colour, linestyle=dash, label=name, marker="." if len(mean) < 8 else "")
    axes.fill_between([], [], color=INK, alpha=0.13, linewidth=0, label="95% of visits")
    for place, band in enumerate(course.groups if with_classes else ()):
        axes.plot(
            course.times,
            np.array(band.mean, float),
            color=INK,
            linewidth=0.8,
            linestyle=_DASHES[2],
            label=None if place else "Groups",
        )
    for lines, (colour, _) in zip(() if with_classes and course.groups else course.lines, looks, strict=False):
        for line in lines:
            axes.plot(*np.transpose(line), color=colour if course.groups else INK, linewidth=0.3, alpha=0.5)
    if course.logged:
        axes.set_yscale("log")
        _log_ticks(axes.yaxis, *axes.get_ylim())
    axes.set_ylabel(short(course.label, 24) + (f" ({short(course.unit, 18)})" if course.unit else ""), parse_math=False)
    _time_axis(axes, course)


@figure(height=2.3, left=0.5, bottom=0.38)
def di_by_time(axes: Any, course: Course, limits: dict[str, float]) -> None:
    value, low, high = np.array([[each.value, each.low, each.high] for each in course.di], float).T
    axes.plot(course.times, value, color=INK, label="DI of one visit", marker="." if len(value) < 8 else "")
    axes.fill_between(course.times, low, high, color=INK, alpha=0.15, linewidth=0, label="95% interval")
    for band, key in (("caution", "poor_di"), ("good", "good_di"), ("excellent", "excellent_di")):
        axes.axhline(limits[key], color="#69717d", linewidth=0.5, linestyle=_DASHES[2])
        axes.text(0.01, limits[key] + 0.01, band, transform=axes.get_yaxis_transform(), color="#474f5b", fontsize=6.5)
    axes.set(ylim=(0, 1), ylabel="Disparity index")
    _time_axis(axes, course)


@figure(left=0.35)
def survival(axes: Any, picture: Picture) -> None:
    axes.plot(picture.x, _curve(picture, "survival"), color=CONTROL, label="Observed")
    axes.plot(picture.x, _curve(picture, "fitted_survival"), color=INK, linestyle=_DASHES[1], label="Fitted mixture")
    axes.set(ylim=(0, 1.02), xlim=(picture.x[0], picture.x[-1]))


@figure(left=0.5, bottom=0.38)
def likelihood_surface(axes: Any, surface: Surface) -> None:
    drops = -np.array(surface.below_best, dtype=float).T
    if np.isfinite(drops).any():
        levels, greys = [-1, 1, 3, 10, 30, 1e300], ["#1c2430", "#556070", "#8d96a3", "#bfc5cd", "#e6e9ed"]
        axes.contourf(surface.shapes, surface.shapes, drops, levels=levels, colors=greys)
        second, first = np.unravel_index(np.nanargmin(drops), drops.shape)
        axes.plot(surface.shapes[first], surface.shapes[second], "x", color=CASE, label="Best node")
    axes.set(xscale="log", yscale="log", xlabel="Shape of the lower component", ylabel="Shape of the higher")
    for axis in (axes.xaxis, axes.yaxis):
        _log_ticks(axis, surface.shapes[0], surface.shapes[-1])


@figure(height=2.2, left=0.5, bottom=0.38)
def score_by_rank(axes: Any, screen: Screen) -> None:
    scores = np.array(screen.table["score"], dtype=float)
    ranks = np.unique(np.geomspace(1, len(scores), 200).round().astype(int))
    axes.plot(ranks, scores[ranks - 1], color=INK, marker=".", markersize=2)
    axes.set(xscale="log", xlabel="Rank", ylabel="Score", ylim=(0, None), xlim=(0.9, len(scores) + 1))
    _log_ticks(axes.xaxis, 1, len(scores) + 1)


@figure(height=2.2, left=0.5, bottom=0.38)
def phi_against_weight(axes: Any, screen: Screen) -> None:
    weight, phi, size = (np.array(screen.table[name], dtype=float) for name in ("weight", "phi_cc", "n"))
    some, top = slice(None, None, len(weight) // 600 + 1), slice(len(screen.pictures))
    with np.errstate(invalid="ignore"):
        share = phi / size
    axes.plot(weight[some], share[some], ".", color="#8d96a3", markersize=2, label="Markers")
    axes.plot(weight[top], share[top], "^", color=CASE, markersize=4, label="Top ranked")
    along = np.linspace(0, 1, 41)
    axes.plot(along, along**2 + (1 - along) ** 2, color=INK, linewidth=0.8, label="Floor")
    axes.set(xlabel="Weight of the higher component", ylabel="φcc / n", xlim=(0, 1), ylim=(0.48, 1.02))


@figure(height=1.9, left=0.55, bottom=0.38)
def errors_by_size(axes: Any, cells: list[Cell], labels: dict[str, str]) -> None:
    for place, (method, label) in enumerate(labels.items()):
        own = [cell for cell in cells if cell.method == method]
        sizes, bias, spread = np.array([[cell.n, cell.bias, cell.mcsd] for cell in own], float).T
        look = {"color": _SERIES[place % 5], "marker": "os^Dv"[place % 5], "markersize": 3, "linewidth": 0.8}
        axes.errorbar(sizes * 1.04**place, bias, spread, label=label, **look)
    axes.axhline(0, color=PALE, linewidth=0.8, zorder=0)
    axes.set(xscale="log", xlabel="Subjects", ylabel="Bias ± MCSD")
    axes.set_xticks(sizes, [f"{size:,.0f}" for size in sizes])
    axes.minorticks_off()


@figure(height=2.4, left=0.5, bottom=0.38)
def against_published(axes: Any, cells: list[Cell], quantity: str) -> None:
    for place, method in enumerate(("em", "cecf")):
        own = [dict(cell) for cell in cells if cell.method == method]
        if pairs := [[cell[f"published_{quantity}"], cell[f"relative_{quantity}"]] for cell in own]:
            look = {"color": _SERIES[place], "markersize": 3, "markerfacecolor": "none", "markeredgewidth": 0.6}
            axes.plot(*np.array(pairs, float).T, "o+"[place], label=method.upper(), **look)
    axes.axline((0, 0), slope=1, color=PALE, linewidth=0.8, zorder=0)
    axes.set(xlabel="Published", ylabel="This run")


@figure(height=2.3, left=0.55, bottom=0.38)
def recovery_by_size(axes: Any, plan: Plan) -> None:
    for place, curve in enumerate(plan.curves):
        sizes, chances = [point.size for point in curve.points], [point.value for point in curve.points]
        axes.plot(
            sizes, chances, color=_SERIES[place], linestyle=_DASHES[place], marker=".", label=f"DI {curve.case.di:.2f}"
        )
    axes.axhline(plan.chance, color=CONTROL, linewidth=0.8, linestyle=_DASHES[2], label="Goal")
    axes.set(xscale="log", xlabel="Subjects", ylabel="Chance of recovery", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    _log_ticks(axes.xaxis, *axes.get_xlim())
