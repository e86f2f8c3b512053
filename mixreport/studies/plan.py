"""How many subjects a blind fit needs to find the groups, and a pilot to count them."""

import numpy as np

from mixreport.core import FAMILIES, Mixture, Workers
from mixreport.errors import InputError, listing, suggest
from mixreport.findings import Finding
from mixreport.inference import recovery
from mixreport.inference.replicate import Stream, replicate
from mixreport.inference.trials import draw_studies
from mixreport.read.observations.selection import pick_stratum
from mixreport.read.tables.table import fold
from mixreport.results.assessment import Assessment, Labelled
from mixreport.results.documents import Curve, Plan, Precision
from mixreport.results.records import Recovery
from mixreport.results.store import load_results
from mixreport.spec import PlanSpec
from mixreport.studies.pilots import as_pilot_report, require_curves
from mixreport.studies.populations import as_case, described, with_disparity
from mixreport.studies.precision import moments_from, precision_of
from mixreport.studies.provenance import Progress, heading
from mixreport.thresholds import PLAN_SHORTFALL

SIZES = (20, 30, 40, 50, 65, 80, 100, 125, 150, 200, 250, 300, 400, 500, 650, 800, 1000, 1500, 2000, 3000, 5000, 10_000)
USUAL_MARGIN = 0.05
# Large studies cost more, so fewer are simulated: about this many values a size, but 200 studies at least.
_VALUES_PER_SIZE = 1_000_000


def _studies(rng: np.random.Generator, shape: tuple[int, int], truth: Mixture) -> recovery.Attempts:
    return recovery.hide_and_refit(draw_studies(rng, shape, truth), truth.family)


def chance_at(truth: Mixture, size: int, trials: int, seed: int, workers: Workers) -> Recovery:
    draws = replicate(_studies, trials, size, (seed, Stream.simulate, size), truth, workers=workers)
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


def pick_assessment(assessments: list[Assessment], marker: str | None, stratum: str | None) -> Assessment:
    named = [
        each for each in assessments if not marker or fold(marker) in map(fold, (each.about.marker, each.about.label))
    ]
    if marker and not named:
        known = dict.fromkeys(each.about.marker for each in assessments)
        raise InputError(f"The results have no marker {marker!r}. {suggest(marker, known)}")
    if len(markers := dict.fromkeys(each.about.marker for each in named)) > 1:
        raise InputError(f"Choose one with --marker: {listing(markers)}.")
    strata = {each.about.stratum: each for each in named}
    return strata[pick_stratum(list(strata), stratum)]


def _groups_of(pilot: Labelled, share: float) -> Mixture:
    known = pilot.fitting.estimate("labelled")
    assert known is not None
    return Mixture.from_params(FAMILIES[pilot.fitting.family], known.values | {"weight": share})


def _plan(
    spec: PlanSpec,
    title: str,
    curves: list[Curve],
    doubts: list[Finding],
    cautions: list[Finding],
    precision: Precision | None,
) -> Plan:
    statement = [*doubts, Finding.of("size_needed", size=curves[0].needed, chance=spec.chance, largest=SIZES[-1])]
    if curves[0].needed and len(curves) > 1:
        statement.append(Finding.of("size_at_lower_di", size=curves[1].needed, di=curves[1].case.di))
    cautions = [Finding("exact_curves"), *cautions]
    return Plan(
        **heading(spec, title),
        chance=spec.chance,
        curves=curves,
        statement=statement,
        cautions=cautions,
        precision=precision,
    )


def run_plan(spec: PlanSpec, progress: Progress) -> Plan:
    margin = spec.precision or USUAL_MARGIN
    if spec.pilot is None:
        truth = described(spec)
        counted = precision_of(moments_from(truth), None, float(truth.weight), margin)
        return _plan(spec, "Sample size plan", [_curve("as given", truth, spec, progress)], [], [], counted)
    report = as_pilot_report(load_results(spec.pilot))
    if spec.precision:
        require_curves(report)
    pilot = pick_assessment(report.assessments, spec.marker, spec.stratum)
    carried, precision = report.pilot_of(pilot.about.marker, pilot.about.stratum), None
    if carried is not None:
        moments = [] if carried.with_pilot == "no" else carried.moments
        precision = precision_of(moments, carried.counts, spec.share or carried.share, margin)
    if not isinstance(pilot, Labelled):
        if precision is not None:  # counting needs no mixture
            head = heading(spec, f"Sample size for {pilot.about.label}")
            head["synthetic"] = report.synthetic
            return Plan(
                **head, chance=spec.chance, curves=[], statement=[pilot.reason], cautions=[], precision=precision
            )
        raise InputError(f"The pilot could not assess {pilot.about.marker!r}: {pilot.reason.message}")
    seen, truth = pilot.recovery, _groups_of(pilot, spec.share or pilot.recovery.share)
    curves = [_curve("as estimated", truth, spec, progress)]
    if lowest := pilot.separation.di.low:
        curves.append(_curve("at the pilot's lower DI limit", with_disparity(truth, lowest), spec, progress))
    ideal = chance_at(_groups_of(pilot, seen.share), seen.size, 400, spec.seed, Workers(spec.workers)).value
    doubts = [Finding.of("wrong_shape", seen=seen.value, ideal=ideal)] if seen.value < ideal - PLAN_SHORTFALL else []
    cautions = [Finding("censoring_not_simulated")] if pilot.about.censored else []
    plan = _plan(spec, f"Sample size for {pilot.about.label}", curves, doubts, cautions, precision)
    return plan.model_copy(update={"synthetic": report.synthetic})
