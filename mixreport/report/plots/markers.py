"""One marker's values, its groups and its cut-offs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mixreport.report.plots.canvas import (
    CASE,
    CONTROL,
    DASHES,
    EQUIVOCAL,
    INK,
    PALE,
    figure,
    log_ticks,
    name_axes,
    round_ticks,
)
from mixreport.report.rule import Edge
from mixreport.report.text import Names, short
from mixreport.results.pilot import Pilot, Zone
from mixreport.results.records import Picture, Surface

_LOOKS = (("control", CONTROL, DASHES[0]), ("case", CASE, DASHES[1]))


def _curve(picture: Picture, name: str) -> Any:
    return np.array(picture.curves[name], dtype=float)


def _value_axis(axes: Any, picture: Picture, title: str, up: str) -> None:
    low, high = picture.x[0], picture.x[-1]
    if picture.log_axis:
        axes.set_xscale("log")
        log_ticks(axes.xaxis, low, high)
    else:
        whole = bool(picture.edges) and picture.edges[0] % 1 == 0.5 and high - low > 2
        round_ticks(axes.xaxis, whole)
    axes.set_xlim(low, high)
    name_axes(axes, title + ", log scale" * picture.log_axis, up)


def _frame(axes: Any, picture: Picture, title: str, bars: list[str], curves: list[str], room: float = 1.05) -> None:
    _value_axis(axes, picture, title, "How common")
    tallest_bar = max((max(picture.bars[name]) for name in bars if name in picture.bars), default=0)
    tallest_curve = max(
        (np.nanmax(_curve(picture, name), initial=0) for name in curves if name in picture.curves), default=0
    )
    # A very narrow curve must not flatten the data.
    top = max(tallest_bar, min(tallest_curve, 1.8 * tallest_bar or tallest_curve))
    axes.set(ylim=(0, room * top or 1), yticks=[])


def _mark(
    axes: Any, picture: Picture, edges: Sequence[Edge], zones: Sequence[Zone], name: str, zone_name: str = "Equivocal"
) -> None:
    """Each cut-off with its value, and an arrow to the side of the group with this `name`."""
    low, high = picture.x[0], picture.x[-1]
    for place, zone in enumerate(each for each in zones if each.call == "equivocal"):
        ends = low if zone.low is None else zone.low, high if zone.high is None else zone.high
        axes.axvspan(*ends, color=EQUIVOCAL, alpha=0.22, linewidth=0, zorder=0, label="_" if place else zone_name)
    along = np.log if picture.log_axis else np.asarray
    for place, edge in enumerate(each for each in edges if low < each.value < high):
        axes.axvline(edge.value, color=INK, linewidth=0.8, linestyle=DASHES[3], label="_" if place else "Cut-off")
        right = along(edge.value) < along([low, high]).mean()
        text = f"{edge.text} →" if edge.upwards else f"← {edge.text}"
        where = {
            "xy": (edge.value, 0.99 - 0.2 * place),
            "xycoords": axes.get_xaxis_transform(),
            "textcoords": "offset points",
        }
        look = {"xytext": (3 if right else -3, 0), "ha": "left" if right else "right", "va": "top", "parse_math": False}
        axes.annotate(text + f"\n{name}" * (len(name) <= 24), **where, **look)  # the key has a long name


def _keyed(artist: Any) -> None:
    """Into the key, even if the user's name for it begins with an underscore."""
    artist.set_gid("key")


@figure()
def overlap(
    axes: Any,
    picture: Picture,
    title: str,
    names: Names,
    edges: Sequence[Edge] = (),
    zones: Sequence[Zone] = (),
    fitted: bool = True,
) -> None:
    """Without the `fitted` curves, the bars alone stand for a group that has any."""
    drawn = [name for name, _, _ in _LOOKS if fitted or name not in picture.bars]
    for (name, colour, dash), called in zip(_LOOKS, names, strict=True):
        if name in picture.bars:
            look = {
                "fill": True,
                "facecolor": (colour, 0.2),
                "edgecolor": colour,
                "linewidth": 0.5 if fitted else 1,
                "linestyle": dash,
            }
            _keyed(axes.stairs(picture.bars[name], picture.edges, label=short(called, 40), **look))
        if name in drawn:
            label = "its fit" if name in picture.bars else short(called, 40)
            _keyed(*axes.plot(picture.x, _curve(picture, name), color=colour, linestyle=dash, label=label))
    if fitted:
        shared = np.minimum(_curve(picture, "control"), _curve(picture, "case"))
        axes.fill_between(picture.x, shared, color=INK, alpha=0.35, linewidth=0, label="Overlap")
    _mark(axes, picture, edges, zones, names.case)
    _frame(axes, picture, title, ["control", "case"], drawn, 1.05 + 0.25 * len(edges))


@figure()
def blind_fit(
    axes: Any,
    picture: Picture,
    title: str,
    names: Names,
    edges: Sequence[Edge] = (),
    zones: Sequence[Zone] = (),
    methods: bool = True,
) -> None:
    """`names` are those of the fit's two groups. Without `methods`, only those are drawn."""
    if "all" in picture.bars:
        axes.stairs(picture.bars["all"], picture.edges, fill=True, color=PALE, label="Everyone")
    for part, (_, colour, dash), name in zip(("first", "second"), _LOOKS, names, strict=True):
        if part in picture.curves:
            _keyed(*axes.plot(picture.x, _curve(picture, part), color=colour, linestyle=dash, label=short(name, 30)))
    for method in ("em", "cecf", "hrd") if methods else ():
        if method in picture.curves:
            axes.plot(
                picture.x,
                _curve(picture, method),
                color=INK,
                linewidth=0.8,
                linestyle=DASHES[2 * (method != "em")],
                label=f"Both, by {method.upper()}",
            )
    _mark(axes, picture, edges, zones, names.case, "Where the cut-off may lie")
    _frame(axes, picture, title, ["all"], ["em"], 1.05 + 0.25 * len(edges))


@figure(height=1.9)
def against_pilot(axes: Any, picture: Picture, title: str, names: Names, zones: Sequence[Zone]) -> None:
    if "all" in picture.bars:
        axes.stairs(picture.bars["all"], picture.edges, fill=True, color=PALE, label="This cohort")
    for (name, colour, dash), called in zip(_LOOKS, names, strict=True):
        axes.stairs(
            picture.bars[name],
            picture.edges,
            color=colour,
            linestyle=dash,
            linewidth=1.1,
            label=f"Pilot: {short(called, 24)}",
        )
    _mark(axes, picture, (), zones, "")
    _frame(axes, picture, title, ["all", "control", "case"], [])


@figure(left=0.45)
def roc(axes: Any, pilot: Pilot) -> None:
    order = np.argsort(pilot.curve.log_ratios, kind="stable")[::-1]
    alarms, found = (
        100 * np.append(0, np.cumsum(np.array(each)[order])) for each in (pilot.curve.controls, pilot.curve.cases)
    )
    axes.plot(alarms, found, color=INK, label="Any cut-off", clip_on=False)
    axes.plot([0, 100], [0, 100], color=PALE, linestyle=DASHES[1], label="Chance")
    if pilot.for_one_person != "no":
        axes.plot(
            100 - 100 * (pilot.specificity.value or 0),
            100 * (pilot.sensitivity.value or 0),
            "o",
            color=CASE,
            markersize=4,
            label="The cut-off",
            clip_on=False,
        )
    axes.set(xlim=(0, 100), ylim=(0, 100), xticks=[0, 50, 100], yticks=[0, 50, 100])
    name_axes(axes, "False alarms (% of controls)", "Found (% of cases)")


@figure(left=0.45)
def survival(axes: Any, picture: Picture, title: str) -> None:
    axes.plot(picture.x, _curve(picture, "survival"), color=CONTROL, label="Observed")
    axes.plot(picture.x, _curve(picture, "fitted_survival"), color=INK, linestyle=DASHES[1], label="Fitted mixture")
    axes.set_ylim(0, 1.02)
    _value_axis(axes, picture, title, "Share above")


@figure(left=0.5)
def likelihood_surface(axes: Any, surface: Surface) -> None:
    drops = -np.array(surface.below_best, dtype=float).T
    if np.isfinite(drops).any():
        levels, greys = [-1, 1, 3, 10, 30, 1e300], ["#1c2430", "#556070", "#8d96a3", "#bfc5cd", "#e6e9ed"]
        axes.contourf(surface.shapes, surface.shapes, drops, levels=levels, colors=greys)
        for grey, drop in zip(greys, ("1", "3", "10", "30", "more"), strict=True):
            axes.fill_between([], [], color=grey, label=drop)
        second, first = np.unravel_index(np.nanargmin(drops), drops.shape)
        axes.plot(surface.shapes[first], surface.shapes[second], "x", color=CASE, label="Best node")
    axes.set(xscale="log", yscale="log", xlabel="Shape of the lower component", ylabel="Shape of the higher")
    for axis in (axes.xaxis, axes.yaxis):
        log_ticks(axis, surface.shapes[0], surface.shapes[-1])
