"""A pilot, and what it counts in a new cohort, in words."""

from typing import NamedTuple, cast

from mixreport.report.rule import condition_of, pilot_edges, zone_text
from mixreport.report.text import (
    Names,
    group_names,
    joined_names,
    percent,
    points,
    share_with_limits,
    short,
    wrong_per_100,
)
from mixreport.report.wording import sentence, sentences
from mixreport.results.documents import POOLED, Application, Precision, Report, Sizes
from mixreport.results.pilot import Call, Pilot, Tally

_ORDER = ["ok", "mismatch", "uninformative", "not_assessable"]
_ACTIONS = {
    "ok": "Quote the share under “How many?” with its range, not the share placed. Retest the people in the "
    "equivocal zone, and confirm a call before "
    "acting on it.",
    "mismatch": "Check the units and the assay against the pilot's. If they are the same, these people differ from the "
    "pilot's: establish the group of some of them, and use those as a new pilot.",
    "uninformative": "Use a stronger marker, or a larger pilot.",
    "not_assessable": "Mend what the reason names, and run it again.",
}


class Answer(NamedTuple):
    share: str
    calls: list[str]
    fit: str
    action: str


def cutoff_rule(pilot: Pilot) -> str:
    return condition_of(pilot_edges(pilot))


def names_of(application: Application) -> Names:
    return group_names(application.groups, dict(zip(("control_name", "case_name"), application.names, strict=True)))


def zone_of(application: Application, tally: Tally, call: Call) -> str:
    pilot = application.pilot_of(tally)
    return zone_text(pilot, tally.count.zones, call, tally.decimals) if pilot and tally.count else ""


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
    return text + (
        f" Calling a case any value that is {cutoff_rule(best)} {pilot_errors(best)}."
        if best.for_one_person != "no"
        else ""
    )


def ranked_tallies(application: Application) -> list[Tally]:
    """Markers by their pilots' precision, so that the cohort's own luck does not choose; strata in their order."""
    standing: dict[str, tuple[int, float]] = {}
    for each in application.tallies:
        pilot = application.pilot_of(each)
        status, margin = standing.get(each.marker, (_ORDER.index(each.status), 1.0))
        standing[each.marker] = status, margin if pilot is None or margin < 1 else pilot.margin
    order = sorted(standing, key=lambda name: standing[name])
    return sorted(application.tallies, key=lambda each: order.index(each.marker))


def _calls(application: Application, best: Tally, stratified: bool) -> list[str]:
    names, count = names_of(application), best.count
    if count is None and not stratified:
        return ["No one is placed in either group."]
    rule = (
        f"A person is placed in a group only if that is over {percent(application.settings.get('certainty'))} likely."
    )
    if count is None or stratified:
        own = [
            each.count
            for each in application.tallies
            if each.marker == best.marker and each.stratum != POOLED and each.count
        ]
        worst = max((part or 0 for each in own for part in each.wrong.values()), default=0)
        return [
            f"{rule} The cut-offs depend on how common “{names.case}” is, so the table gives them for each subgroup. "
            f"Of 100 people who are placed, up to about {max(1, round(100 * worst))} are placed wrongly."
        ]
    parts = [rule]
    for call, name in (
        ("case", f"“{names.case}”"),
        ("equivocal", "Equivocal, so retest"),
        ("control", f"“{names.control}”"),
    ):
        if zone := zone_of(application, best, cast(Call, call)):
            wrong = count.wrong.get(cast(Call, call))
            errors = "" if wrong is None else f"; wrong for {wrong_per_100(1 - wrong)} in 100 of them"
            parts.append(f"{name}: {zone} ({percent(count.calls[cast(Call, call)])} of people{errors}).")
        elif call != "equivocal":
            parts.append(f"No value is enough for {name}.")
    return parts


def answer(application: Application) -> Answer:
    tallies = ranked_tallies(application)
    best, overall = tallies[0], [each for each in tallies if each.stratum == POOLED]
    counted = [each for each in tallies if each.marker == best.marker and each.count and each is not best]
    name, unfit = short(best.label), [each.label for each in overall[1:] if each.status == "mismatch"]
    if best.count is None:
        share = f"No share can be given for everyone. {name}: {sentences([best.reason, *best.cautions])}"
        share += f" It does give a share for {len(counted)} of the subgroups." if counted else ""
        fit = "No." if best.status == "mismatch" else "This was not tested."
        return Answer(share, _calls(application, best, bool(counted)), fit, _ACTIONS[best.status])
    whom = f"the population behind these {best.n:,}" if application.settings.get("weights") else f"these {best.n:,}"
    share = f"By {name}, {share_with_limits(best.count.share)} of {whom} people are “{names_of(application).case}”."
    share += " The interval reaches zero, so there may be none." if best.count.share.low == 0 else ""
    if doubts := [each for each in best.cautions if each.code in ("markers_disagree", "most_mismatch")]:
        share = f"No share can be relied on. {sentence(doubts[0])} Each marker's own is in the table."
        return Answer(
            share, [("The calls are as doubtful as the shares.")], "Not for every marker.", _ACTIONS["mismatch"]
        )
    share += "".join(f" {sentence(each)}" for each in best.cautions if each.code != "limit_in_zone")
    fit = sentence(best.reason) + (
        f" It does not fit for {joined_names(unfit)}, so take care with the others too." if unfit else ""
    )
    stratified = len(tallies) > len(overall)
    return Answer(
        share,
        [
            *_calls(application, best, stratified),
            *(sentence(each) for each in best.cautions if each.code == "limit_in_zone"),
        ],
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
