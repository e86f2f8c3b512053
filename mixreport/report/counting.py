"""A pilot, and what it counts in a new cohort, in words."""

import math
from typing import NamedTuple

from mixreport.report.text import joined_names, percent, points, share_with_limits, short, significant, wrong_per_100
from mixreport.report.wording import sentence, sentences
from mixreport.results.documents import POOLED, Application, Precision, Report, Sizes
from mixreport.results.pilot import Call, Count, Pilot, Tally

_ORDER = ["ok", "mismatch", "uninformative", "not_assessable"]
_ACTIONS = {
    "ok": "Quote the share with its interval. Retest the people in the equivocal zone, and confirm a call before "
    "acting on it.",
    "mismatch": "Check the units and the assay against the pilot's. If they are the same, these people differ from the "
    "pilot's: establish the group of some of them, and use those as a new pilot.",
    "uninformative": "Use a stronger marker, or a larger pilot.",
    "not_assessable": "Mend what the reason names, and run it again.",
}


class Answer(NamedTuple):
    share: str
    calls: str
    fit: str
    action: str


def measured(values: list[float], unit: str | None = None) -> list[str]:
    """Three digits, or as many more as it takes to place each value well between its neighbours."""
    gaps = [abs(one - other) for one in values for other in values if one != other]
    finest = math.log10(min(gaps)) if gaps else math.inf
    digits = [
        3 if not value or not gaps else min(12, max(3, math.ceil(math.log10(abs(value)) - finest) + 1))
        for value in values
    ]
    return [f"{significant(value, count)} {unit or ''}".strip() for value, count in zip(values, digits, strict=True)]


def cutoff_rule(pilot: Pilot, limits: bool = False) -> str:
    """Such as "above 5.2 ng/L", with the cut-off's interval if asked."""
    sides = []
    for each in pilot.cutoffs:
        low, high = (
            pilot.curve.knots[0] if each.low is None else each.low,
            pilot.curve.knots[-1] if each.high is None else each.high,
        )
        value, least, most = measured([each.value or 0, low, high])
        span = f"{'under ' * (each.low is None)}{least} to {'over ' * (each.high is None)}{most}"
        sides.append(
            " ".join(filter(None, ["above" if each.upwards else "below", value, pilot.unit, f"({span})" * limits]))
        )
    return (" and " if pilot.cutoffs and pilot.cutoffs[0].upwards else " or ").join(sides)


def zone_text(count: Count, call: Call, unit: str | None) -> str:
    """The values that get this call; empty if none do."""
    bounds = [each.high for each in count.zones if each.high is not None]
    shown, parts = dict(zip(bounds, measured(bounds), strict=True)), []
    for zone in (each for each in count.zones if each.call == call):
        low, high = (None if end is None else shown[end] for end in (zone.low, zone.high))
        span = f"{low} to {high}" if low and high else f"above {low}" if low else f"up to {high}" if high else ""
        parts.append(f"{span} {unit or ''}".strip() if span else "every value")
    return " or ".join(parts)


def pilot_name(pilot: Pilot) -> str:
    return short(pilot.label) + ("" if pilot.stratum == POOLED else f" ({short(pilot.stratum)})")


def ranked_pilots(report: Report) -> list[Pilot]:
    """The pilots of the report's own rows, best first."""
    own = filter(None, (report.pilot_of(each.about.marker, each.about.stratum) for each in report.assessments))
    return sorted(own, key=lambda each: (["usable", "rough", "no"].index(each.with_pilot), each.margin))


def pilot_errors(pilot: Pilot) -> str:
    return (
        f"would miss {wrong_per_100(pilot.sensitivity.value)} of 100 cases and raise a false alarm in "
        f"{wrong_per_100(pilot.specificity.value)} of 100 controls"
    )


def with_pilot(report: Report) -> str:
    """Whether this study could count the cases of a new cohort."""
    if not (pilots := ranked_pilots(report)):
        return "No marker can serve as a pilot for a new cohort."
    best, peers = pilots[0], [each for each in pilots if each.with_pilot == pilots[0].with_pilot]
    if best.with_pilot == "no":
        return (
            f"No. {sentence(best.reason)}"
            if len(pilots) == 1
            else "No. Each marker is too weak, or has too few subjects."
        )
    text = "Yes" if best.with_pilot == "usable" else "Roughly"
    text += f", with {len(peers)} of {len(report.assessments)}." if len(report.assessments) > 1 else "."
    text += f" With this study as its pilot, {pilot_name(best)} gives the share of cases among "
    text += f"{best.reason.values['size']:,} new people to {points(best.margin)}, if {percent(best.share)} are cases."
    return text + (f" Calling a case anyone {cutoff_rule(best)} {pilot_errors(best)}." if best.cutoffs else "")


def ranked_tallies(application: Application) -> list[Tally]:
    """Markers by their pilots' precision, so that the cohort's own luck does not choose; strata in their order."""
    standing: dict[str, tuple[int, float]] = {}
    for each in application.tallies:
        pilot = application.pilot_of(each)
        status, margin = standing.get(each.marker, (_ORDER.index(each.status), 1.0))
        standing[each.marker] = status, margin if pilot is None or margin < 1 else pilot.margin
    order = sorted(standing, key=lambda name: standing[name])
    return sorted(application.tallies, key=lambda each: order.index(each.marker))


def _calls(best: Tally, stratified: bool, certainty: float) -> str:
    if best.count is None and not stratified:
        return "No one is called a case or a control."
    rule = f"A person is called a case or a control if that is over {percent(certainty)} likely, and else equivocal."
    if best.count is None or stratified:
        return f"{rule} That depends on how common cases are, so each subgroup has its own zone, in the table below."
    calls: tuple[Call, ...] = ("case", "equivocal", "control")
    zones = [(call, zone_text(best.count, call, best.unit), percent(best.count.calls[call])) for call in calls]
    return " ".join(
        [
            rule,
            *(
                f"{call.title()}: {zone} ({part} of people)." if zone else f"No value makes a {call}."
                for call, zone, part in zones
                if zone or call != "equivocal"
            ),
        ]
    )


def answer(application: Application) -> Answer:
    tallies = ranked_tallies(application)
    best, overall = tallies[0], [each for each in tallies if each.stratum == POOLED]
    counted = [each for each in tallies if each.marker == best.marker and each.count and each is not best]
    certainty = application.settings.get("certainty", 0)
    name, unfit = short(best.label), [each.label for each in overall[1:] if each.status == "mismatch"]
    if best.count is None:
        share = f"No share can be given for everyone. {name}: {sentences([best.reason, *best.cautions])}"
        share += f" It does give a share for {len(counted)} of the subgroups." if counted else ""
        fit = "No." if best.status == "mismatch" else "This was not tested."
        return Answer(share, _calls(best, bool(counted), certainty), fit, _ACTIONS[best.status])
    weighted = "the population that these" if application.settings.get("weights") else "people like these"
    share = (
        f"{share_with_limits(best.count.share)} of {weighted} {best.n:,}{' stand for' * ('population' in weighted)} "
        f"are cases, by {name}."
    )
    share += " The interval reaches zero, so there may be none." if best.count.share.low == 0 else ""
    if doubts := [each for each in best.cautions if each.code in ("markers_disagree", "most_mismatch")]:
        share = f"No share can be relied on. {sentence(doubts[0])} Each marker's own is in the table."
        return Answer(share, "The calls are as doubtful as the shares.", "Not for every marker.", _ACTIONS["mismatch"])
    share += "".join(f" {sentence(each)}" for each in best.cautions if each.code != "limit_in_zone")
    fit = sentence(best.reason) + (
        f" It does not fit for {joined_names(unfit)}, so take care with the others too." if unfit else ""
    )
    stratified = len(tallies) > len(overall)
    return Answer(
        share,
        " ".join(
            [
                _calls(best, stratified, certainty),
                *(sentence(each) for each in best.cautions if each.code == "limit_in_zone"),
            ]
        ),
        fit,
        _ACTIONS["ok"],
    )


def _cohort(sizes: Sizes) -> str:
    return f"a cohort of about {sizes.cohort:,}"


def sizes_needed(precision: Precision | None) -> str:
    if precision is None:
        return "This pilot was stored without what it takes to count cases. Run its report again to plan that."
    goal = f"To count cases to {points(precision.margin)} where {percent(precision.share)} are cases"
    if (best := precision.best) is None:
        return f"{goal}, no practical pilot is enough."
    text = f"{goal}, take a pilot of {best.cases:,} cases and {best.controls:,} controls, and {_cohort(best)}."
    if (present := precision.present) is None:
        return text
    text += f" The present pilot, of {present.cases:,} and {present.controls:,}, "
    return text + (
        f"needs {_cohort(present)}." if present.cohort else f"cannot do better than {points(present.least_margin)}."
    )
