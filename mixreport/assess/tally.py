"""Counting the cases of one stratum with a pilot, and calling its subjects."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from mixreport.core import Array, Sample
from mixreport.core.adequacy import FEWEST_FOR_SPREAD
from mixreport.findings import Finding
from mixreport.inference import misfit, share
from mixreport.inference.ratio_curve import crossings
from mixreport.inference.survey import Draw
from mixreport.results.pilot import Call, Count, Pilot, RatioCurve, Zone
from mixreport.results.records import Interval
from mixreport.scores.mending import End, diagnose
from mixreport.thresholds import USELESS_WIDTH

CALLS: tuple[Call, ...] = ("control", "equivocal", "case")


class Tallied(NamedTuple):
    """The `fields` of a `Tally`. With a count, each subject's probability and their part in the share."""

    fields: dict[str, Any]
    fit: misfit.Misfit | None = None
    spread: misfit.Spread | None = None
    probabilities: Array | None = None
    parts: Array | None = None

    @property
    def status(self) -> str:
        return str(self.fields["status"])

    def refused(self, status: str, reason: Finding) -> "Tallied":
        fields = self.fields | {"status": status, "reason": reason, "count": None}
        return self._replace(fields=fields, probabilities=None, parts=None)


def codes_in(sample: Sample, curve: RatioCurve, marker: str) -> list[End]:
    """Codes for missing, beyond what the pilot saw. Other odd values do no harm to a curve that is level there."""

    def unseen(end: End) -> bool:
        return not any(_inside(value, curve) for value in end.finding.values["values"])

    return [end for end in diagnose(sample, marker) if end.coded and unseen(end)]


def _inside(value: float, curve: RatioCurve) -> bool:
    return curve.knots[0] <= value <= curve.knots[-1]


def _new_pile(sample: Sample, pilot: Pilot) -> Finding | None:
    """An undeclared limit of this laboratory's, within the range that the pilot measured."""
    for end in diagnose(sample, pilot.marker):
        values = end.finding.values
        if (
            end.action != "leave out"
            and values["values"][0] not in pilot.curve.knots
            and _inside(end.next, pilot.curve)
        ):
            return Finding.of(
                "piled_here", below=end.side < 0, **{key: values[key] for key in ("share", "values", "marker")}
            )
    return None


def calls_at(probabilities: Array, certainty: float) -> Array:
    """Positions in `CALLS`."""
    return np.where(probabilities > certainty, 2, probabilities > 1 - certainty)


def zones_of(curve: RatioCurve, assumed: float, certainty: float) -> list[Zone]:
    heights = np.array(curve.log_ratios) + logit(assumed)
    cuts = sorted({value for sign in (-1, 1) for value, _ in crossings(curve, heights + sign * logit(certainty))})
    middles = np.convolve([curve.knots[0], *cuts, curve.knots[-1]], [0.5, 0.5], "valid")
    calls = calls_at(share.probabilities(curve, Sample(middles), assumed), certainty)
    bounds = pairwise([None, *cuts, None])
    return [Zone(call=CALLS[call], low=low, high=high) for call, (low, high) in zip(calls, bounds, strict=True)]


def _mean(values: Array, weights: Array, among: Array) -> float | None:
    return float(values @ (weights * among) / (weights @ among)) if among.any() else None


def _variance_of_mean(parts: Array, draw: Draw | None) -> float:
    return float(parts.var(ddof=1)) / len(parts) if draw is None else draw.variance_of_mean(parts)


def tally(pilot: Pilot, sample: Sample, draw: Draw | None, certainty: float) -> Tallied:
    """`sample` has no missing value."""
    if len(sample) < FEWEST_FOR_SPREAD:
        reason = Finding.of("small_cohort", size=len(sample), fewest=FEWEST_FOR_SPREAD)
        return Tallied({}).refused("not_assessable", reason)
    if pilot.with_pilot == "no":
        return Tallied({}).refused("uninformative", pilot.reason)
    cautions = [pilot.reason] * (pilot.with_pilot == "rough")
    if draw is not None and draw.freedom < 1:  # such as one village, which can still be counted for itself
        draw, cautions = (
            Draw(draw.weights, np.arange(len(sample)), np.zeros(len(sample), int)),
            [*cautions, Finding("one_cluster")],
        )
    weights = np.ones(len(sample)) if draw is None else draw.weights
    moment = share.estimate(pilot.curve, pilot.moments, pilot.counts, sample, weights)
    size, reach = (len(sample), 1.96) if draw is None else (draw.effective_size(moment.scores), draw.reach)
    if size < FEWEST_FOR_SPREAD - 0.5:
        return Tallied({}).refused("not_assessable", Finding.of("few_effective", size=size))
    spread, bins = misfit.Spread.of(sample.values, weights, size), misfit.seen_through_limits(pilot.bins, sample)
    fit = misfit.misfit(pilot.curve, bins, spread)
    tested = Tallied({"fit_p_value": fit.p_value, "misfit": fit.moved}, fit, spread)
    if fit.at() and pilot.score["kind"] in ("combined", "trajectory"):  # a score has no units to be wrong in
        return tested.refused("mismatch", Finding.of("score_unlike", over_time=pilot.score["kind"] == "trajectory"))
    if fit.at():
        return tested.refused(
            "mismatch", _new_pile(sample, pilot) or misfit.likely_cause(pilot.curve, bins, spread, fit)
        )
    interval = share.interval(moment.moments, pilot.counts, moment.share, size, reach)
    value, low, high = np.array([interval.value, interval.low, interval.high], float).tolist()
    if moment.gap < share.LEAST_GAP or high - low >= USELESS_WIDTH:
        hidden = sample.censored / len(sample)
        return tested.refused(
            "uninformative", Finding.of("hidden_by_limit", share=hidden) if hidden > 0.5 else Finding("too_wide")
        )
    # An estimate of zero does not rule cases out, so it must not give every subject a probability of zero.
    assumed = float(np.clip(value, (high - low) / 8, 1 - (high - low) / 8))
    probabilities = share.probabilities(pilot.curve, sample, assumed)
    parts = (moment.scores - moment.moments.means[0]) / moment.gap
    of_pilot, of_cohort = share.variances(moment.moments, pilot.counts, value)[0], _variance_of_mean(parts, draw)
    calls = calls_at(probabilities, certainty)
    if sample.sides is not None:
        moved = calls != calls_at(share.probabilities(pilot.curve, Sample(sample.values), assumed), certainty)
        cautions += (
            [Finding.of("limit_in_zone", share=moved.mean(), call=CALLS[np.bincount(calls[moved]).argmax()])]
            if moved.any()
            else []
        )
    called = np.bincount(calls, weights, len(CALLS)) / weights.sum()
    count = Count(
        share=interval,
        se=float(np.sqrt(of_pilot + of_cohort)),
        se_cohort=np.sqrt(of_cohort),
        calls=dict(zip(CALLS, called.tolist(), strict=True)),
        assumed=assumed,
        moments=moment.moments,
        wrong={
            "control": _mean(probabilities, weights, calls == 0),
            "case": _mean(1 - probabilities, weights, calls == 2),
        },
        zones=zones_of(pilot.curve, assumed, certainty),
    )
    checked = Finding("fit_unchecked" if np.isnan(fit.p_value) else "pilot_fits")
    cautions += [checked] * (checked.code == "fit_unchecked")
    fields = tested.fields | {"status": "ok", "reason": checked, "cautions": cautions, "count": count}
    return tested._replace(fields=fields, probabilities=probabilities, parts=parts)


def added_up(strata: list[Tallied], draws: list[Draw | None]) -> Tallied:
    """Everyone's share from those of strata that each have a pilot of their own, and share no subject."""
    counts: list[Count] = [each.fields["count"] for each in strata]
    parts = [each.parts for each in strata if each.parts is not None]
    sizes = np.array(
        [len(each) if draw is None else draw.weights.sum() for each, draw in zip(parts, draws, strict=True)]
    )
    mix, whole = sizes / sizes.sum(), Draw.joined([draw for draw in draws if draw]) if draws[0] else None
    values, lows, highs = np.array([[each.share.value, each.share.low, each.share.high] for each in counts], float).T
    of_cohort = _variance_of_mean(np.concatenate(parts), whole)
    # Strata that use one pilot share its error.
    of_pilots, named = (
        mix * np.sqrt([each.se**2 - each.se_cohort**2 for each in counts]),
        [each.fields["pilot"] for each in strata],
    )
    of_pilot = float((np.bincount(np.unique(named, return_inverse=True)[1], of_pilots) ** 2).sum())
    # The strata's own limits keep the interval sound near 0 and 1, widened by what they do not know of each other.
    widening = max(1, np.sqrt((of_pilot + of_cohort) / sum((mix * [each.se for each in counts]) ** 2)))
    value, down, up = float(mix @ values), *(widening * np.linalg.norm(mix * (values - end)) for end in (lows, highs))
    count = Count(
        share=Interval(value=value, low=max(0, value - down), high=min(1, value + up)),
        se=np.sqrt(of_pilot + of_cohort),
        se_cohort=np.sqrt(of_cohort),
        calls={call: float(mix @ [each.calls[call] for each in counts]) for call in CALLS},
        assumed=value,
    )
    return Tallied({"status": "ok", "reason": Finding("strata_added_up"), "count": count})
