"""How many subjects a blind fit needs to find the groups."""

import numpy as np

from mixreport.analysis import recovery
from mixreport.analysis.feasibility import Progress
from mixreport.analysis.populations import as_case, described, with_disparity
from mixreport.analysis.provenance import heading
from mixreport.analysis.replicate import Arrays, Stream, joined, tasks
from mixreport.analysis.trials import draw_studies
from mixreport.core.families import FAMILIES
from mixreport.core.mixture import Mixture
from mixreport.core.parallel import Workers
from mixreport.errors import InputError, listing, suggest
from mixreport.read.selection import pick_stratum
from mixreport.read.table import fold
from mixreport.results import Curve, Panel, Plan, Recovery, Report, load_results
from mixreport.spec import PlanSpec

SIZES = (20, 30, 40, 50, 65, 80, 100, 125, 150, 200, 250, 300, 400, 500, 650, 800, 1000, 1500, 2000, 3000, 5000, 10_000)
# Large studies cost more, so fewer are simulated: about this many values a size, but 200 studies at least.
_VALUES_PER_SIZE = 1_000_000


def _studies(rng: np.random.Generator, shape: tuple[int, int], truth: Mixture) -> Arrays:
    return recovery.hide_and_refit(draw_studies(rng, shape, truth), truth.family)


def chance_at(truth: Mixture, size: int, trials: int, seed: int, workers: Workers) -> Recovery:
    draws = joined(list(workers.map(_studies, tasks(trials, size, (seed, Stream.simulate, size), truth))))
    return recovery.summarise(draws, size, float(truth.weight))


def _curve(label: str, truth: Mixture, spec: PlanSpec, progress: Progress) -> Curve:
    points: list[Recovery] = []
    for size in SIZES:
        progress(f"Simulating: {label}", len(points), len(SIZES))
        trials = min(spec.trials, max(200, _VALUES_PER_SIZE // size))
        points.append(chance_at(truth, size, trials, spec.seed, Workers(spec.workers)))
        if len(points) >= 4 and min(point.value for point in points[-2:]) >= max(0.95, spec.chance):
            break
    # The answer is the size from which the goal holds throughout, not one lucky point.
    short = [place for place, point in enumerate(points) if point.value < spec.chance]
    reached = points[short[-1] + 1 :] if short else points
    return Curve(label=label, case=as_case(label, truth), points=points, needed=reached[0].size if reached else None)


def pick_panel(panels: list[Panel], marker: str | None, stratum: str | None) -> Panel:
    if marker is not None:
        named = [panel for panel in panels if fold(marker) in (fold(panel.marker), fold(panel.label))]
        if not named:
            raise InputError(
                f"The results have no marker {marker!r}. "
                f"{suggest(marker, dict.fromkeys(each.marker for each in panels))}"
            )
        panels = named
    if len(markers := dict.fromkeys(panel.marker for panel in panels)) > 1:
        raise InputError(f"Choose one with --marker: {listing(markers)}.")
    chosen = pick_stratum([panel.stratum for panel in panels], stratum)
    return next(panel for panel in panels if panel.stratum == chosen)


def _from_pilot(spec: PlanSpec) -> tuple[Panel, Mixture, bool]:
    assert spec.pilot is not None
    pilot = load_results(spec.pilot)
    if not isinstance(pilot, Report) or pilot.intake.groups is None:
        raise InputError("The pilot must be the results.json of a report with known groups.")
    panel = pick_panel(pilot.panels, spec.marker, spec.stratum)
    known = panel.estimate("labelled")
    if known is None or panel.family is None or panel.recovery is None:
        raise InputError(f"The pilot could not assess {panel.marker!r}: {panel.reason}")
    own = [spec.share or panel.recovery.share, *map(known.value, panel.parameter_names[1:])]
    return panel, Mixture.from_params(FAMILIES[panel.family], np.array(own, float)), pilot.synthetic


def run_plan(spec: PlanSpec, progress: Progress) -> Plan:
    cautions = [
        "The plan assumes that each group follows its curve exactly. Skew, outliers and ties in real data lower the "
        "chance."
    ]
    panel, truth, synthetic = _from_pilot(spec) if spec.pilot is not None else (None, described(spec), False)
    curves = [_curve("as estimated" if panel else "as given", truth, spec, progress)]
    doubt = ""
    if panel is not None and panel.recovery is not None:
        if panel.di.low:
            curves.append(_curve("at the pilot's lower DI limit", with_disparity(truth, panel.di.low), spec, progress))
        seen = panel.recovery
        ideal = chance_at(
            Mixture(truth.family, np.hstack([seen.share, truth.vector[1:]])),
            seen.size,
            400,
            spec.seed,
            Workers(spec.workers),
        )
        if seen.value < ideal.value - 0.15:
            doubt = (
                f"Do not rely on this plan: the pilot's own values recovered the groups in {seen.value:.0%} of "
                f"resamples, where exact curves give {ideal.value:.0%}, and more subjects do not cure the wrong "
                "shape. For exact curves: "
            )
        if panel.censored:
            cautions.append("The pilot's censoring is not simulated.")
    goal, best = f"{spec.chance:.0%} chance of finding the groups without labels", curves[0]
    statement = (
        f"About {best.needed:,} subjects give at least {'an' if goal[0] == '8' else 'a'} {goal}."
        if best.needed
        else f"No practical study (up to {SIZES[-1]:,} subjects) reaches {'an' if goal[0] == '8' else 'a'} {goal}."
    )
    if best.needed and len(curves) > 1:
        need = f"it takes about {curves[1].needed:,}" if curves[1].needed else "no practical study does"
        statement += f" If DI is at the pilot's lower limit of {curves[1].case.di:.2f}, {need}."
    title = f"Sample size for {panel.label}" if panel else "Sample size for a blind fit"
    return Plan(
        **heading(spec, title),
        synthetic=synthetic,
        chance=spec.chance,
        curves=curves,
        statement=doubt + statement,
        cautions=cautions,
    )
