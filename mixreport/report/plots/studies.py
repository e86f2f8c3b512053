"""The figures of screens, simulations and plans."""

from typing import Any

import numpy as np

from mixreport.report.plots.canvas import CASE, CONTROL, DASHES, INK, PALE, SERIES, figure, log_ticks
from mixreport.results.documents import Cell, Plan, Screen


@figure(height=2.2, left=0.5)
def score_by_rank(axes: Any, screen: Screen) -> None:
    scores = np.array(screen.table["score"], dtype=float)
    ranks = np.unique(np.geomspace(1, len(scores), 200).round().astype(int))
    axes.plot(ranks, scores[ranks - 1], color=INK, marker=".", markersize=2)
    axes.set(xscale="log", xlabel="Rank", ylabel="Score", ylim=(0, None), xlim=(0.9, len(scores) + 1))
    log_ticks(axes.xaxis, 1, len(scores) + 1)


@figure(height=2.2, left=0.5)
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


@figure(height=1.9, left=0.62)
def errors_by_size(axes: Any, cells: list[Cell], labels: dict[str, str]) -> None:
    for place, (method, label) in enumerate(labels.items()):
        own = [cell for cell in cells if cell.method == method]
        sizes, bias, spread = np.array([[cell.n, cell.bias, cell.mcsd] for cell in own], float).T
        look = {"color": SERIES[place % 5], "marker": "os^Dv"[place % 5], "markersize": 3, "linewidth": 0.8}
        axes.errorbar(sizes * 1.04**place, bias, spread, label=label, **look)
    axes.axhline(0, color=PALE, linewidth=0.8, zorder=0, label="No bias")
    axes.set(xscale="log", xlabel="Subjects", ylabel="Bias ± MCSD")
    axes.set_xticks(sizes, [f"{size:,.0f}" for size in sizes])
    axes.minorticks_off()


@figure(height=2.4, left=0.5)
def against_published(axes: Any, cells: list[Cell], quantity: str) -> None:
    for place, method in enumerate(("em", "cecf")):
        own = [dict(cell) for cell in cells if cell.method == method]
        if pairs := [[cell[f"published_{quantity}"], cell[f"relative_{quantity}"]] for cell in own]:
            look = {"color": SERIES[place], "markersize": 3, "markerfacecolor": "none", "markeredgewidth": 0.6}
            axes.plot(*np.array(pairs, float).T, "o+"[place], label=method.upper(), **look)
    axes.axline((0, 0), slope=1, color=PALE, linewidth=0.8, zorder=0, label="Equal")
    axes.set(xlabel="Published", ylabel="This run")


@figure(height=2.3, left=0.55)
def recovery_by_size(axes: Any, plan: Plan) -> None:
    for place, curve in enumerate(plan.curves):
        sizes, chances = [point.size for point in curve.points], [point.value for point in curve.points]
        axes.plot(
            sizes, chances, color=SERIES[place], linestyle=DASHES[place], marker=".", label=f"DI {curve.case.di:.2f}"
        )
    axes.axhline(plan.chance, color=CONTROL, linewidth=0.8, linestyle=DASHES[2], label="Goal")
    axes.set(xscale="log", xlabel="Subjects", ylabel="Chance of recovery", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter("{x:.0%}")
    log_ticks(axes.xaxis, *axes.get_xlim())
