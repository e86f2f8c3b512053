"""The opening pages, for a reader with no statistics: which marker, for what, at which cut-off, and what next."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mixreport.report import rule
from mixreport.report.doubts import doubts
from mixreport.report.headline import ranked
from mixreport.report.text import (
    UNNAMED,
    Names,
    exactly,
    group_names,
    heading,
    joined_names,
    percent,
    share_with_limits,
    short,
    significant,
    wrong_per_100,
)
from mixreport.results.assessment import Assessment, Labelled, Latent, Unlabelled
from mixreport.results.documents import POOLED, Report
from mixreport.results.pilot import Pilot, Zone
from mixreport.results.records import Interval

_MOST_ROWS = 8
_GRADES = ["usable", "rough", "no"]
_RARE = 0.1


class Row(NamedTuple):
    assessment: Assessment
    pilot: Pilot | None


@dataclass(frozen=True)
class Brief:
    """`facts` each have a topic. The `chosen` row is the one pictured, with its `edges` and `zones`."""

    names: Names
    question: str
    recommendation: str
    uses: str
    facts: list[tuple[str, str]]
    next_step: str
    chosen: Assessment
    rows: list[Row]
    doubts: list[str]
    edges: list[rule.Edge] = field(default_factory=list)
    zones: list[Zone] = field(default_factory=list)


def _standing(row: Row) -> tuple[int, int, float]:
    if row.pilot is None:
        area = row.assessment.separation.auc.value if isinstance(row.assessment, Labelled) else 0
        return len(_GRADES), 0, -(area or 0)
    return _GRADES.index(row.pilot.for_one_person), _GRADES.index(row.pilot.with_pilot), -(row.pilot.auc.value or 0)


def _leading(report: Report) -> tuple[list[Row], Row | None]:
    """The best first, but a marker as measured before a score that is hardly better; and then that score."""
    rows = sorted(
        (Row(each, report.pilot_of(each.about.marker, each.about.stratum)) for each in report.assessments),
        key=_standing,
    )
    best, plain = rows[0], next((row for row in rows if row.assessment.about.score["kind"] == "single"), rows[0])
    slack = report.thresholds.get("simpler_within", 0)
    unclear = any(note.code == "no_clear_gain" for note in best.assessment.cautions)
    as_good = _standing(plain)[:2] == _standing(best)[:2] and (
        unclear or _standing(plain)[2] - _standing(best)[2] < slack
    )
    # An adjusted marker is the one to take where the plain one tracks the covariate, however well that seems to do.
    first = plain if as_good and best.assessment.about.score["kind"] != "adjusted" else best
    own = [
        row
        for each in report.assessments
        for row in rows
        if row.assessment is each and each.about.marker == first.assessment.about.marker
    ]
    ordered = [first, *(row for row in own if row is not first)] if len(own) > _MOST_ROWS else own
    return ordered + [
        row for row in rows if row.assessment.about.marker != first.assessment.about.marker
    ], None if first is best else best


def _subject(each: Assessment) -> str:
    """A score by what it is made from."""
    score, stratum = (
        each.about.score,
        "" if each.about.stratum == POOLED else f", for people with {short(each.about.stratum, 50)}",
    )
    if score["kind"] == "combined" and score["terms"]:
        return (
            f"the score “{short(each.about.label, 30)}” (made from "
            f"{joined_names([short(term['marker'], 30) for term in score['terms']], 4)}){stratum}"
        )
    return short(each.about.label, 70) + stratum


def _per_100(right: Interval) -> str:
    return (
        f"{wrong_per_100(right.value)} (could be {100 - 100 * (right.high or 0):.0f} to "
        f"{100 - 100 * (right.low or 0):.0f})"
    )


def _for_one_person(pilot: Pilot, names: Names, prevalence: float | None) -> list[tuple[str, str]]:
    found, alarms, share = pilot.sensitivity.value or 0, 1 - (pilot.specificity.value or 0), prevalence or _RARE
    measure = "value" if pilot.score["kind"] in ("single", "ratio") else "score"
    zone = rule.zone_text(pilot, pilot.zones, "equivocal", pilot.decimals)
    cutoff = (
        f"A {measure} that is {rule.condition_of(rule.pilot_edges(pilot))} points to “{names.case}”. Any other "
        f"points to “{names.control}”.{' But do not trust either if it is equivocal.' if zone else ''}"
    )
    facts = [
        (
            "Cut-off",
            cutoff
            + {
                "adjusted": " The table gives it in the marker's own units.",
                "combined": " The table shows how to work the score out.",
                "trajectory": (
                    " A computer works the score out from all of a person's visits; it is not in the marker's units."
                ),
            }.get(pilot.score["kind"], ""),
        ),
        (
            "Errors",
            f"Of 100 people who are “{names.case}”, it misses {_per_100(pilot.sensitivity)}. Of 100 who are "
            f"“{names.control}”, it wrongly flags {_per_100(pilot.specificity)}.",
        ),
    ]
    if zone:
        people = (
            f"{percent(pilot.equivocal[1])} of “{names.case}” and {percent(pilot.equivocal[0])} of “{names.control}”"
        )
        facts.insert(
            1,
            (
                "Equivocal",
                f"{zone[0].upper()}{zone[1:]}. Such a {measure} is weak evidence: neither reassure nor act without "
                f"another test. "
                f"{people} fall there.",
            ),
        )
    if found:
        right = found * share / (found * share + alarms * (1 - share))
        where = f"Where {percent(share)} of people are “{names.case}”"
        facts.append(
            (
                "If flagged",
                f"{where}, about {min(99, round(100 * right))} of 100 who are flagged are truly “{names.case}”.",
            )
        )
    return facts


def _over_time(each: Assessment) -> list[tuple[str, str]]:
    if not each.course or not each.course.groups:
        return []
    course, spans = each.course, each.course.reached["good"]
    time = f"{short(course.time, 30)} {{}} {short(course.time_unit or '', 20)}".strip()
    when = f"At no {short(course.time, 30)} does a single visit tell the groups apart well."
    if spans:
        last = max(at for at, di in zip(course.times, course.di, strict=True) if di.value is not None)
        start, end = map(exactly, spans[-1])
        when = (
            f"A single visit tells the groups apart fairly well from {time.replace('{}', start)} "
            f"{'on' if spans[-1][1] == last else f'to {end}'}."
        )
    return [("When they part", f"{when} That describes the groups, and is no rule for one person.")]


def _with_groups(report: Report, names: Names) -> Brief:
    rows, passed_over = _leading(report)
    chosen, pilot = min(
        rows[: sum(row.assessment.about.marker == rows[0].assessment.about.marker for row in rows)], key=_standing
    )
    one = len({each.about.marker for each in report.assessments}) == 1
    question = (
        f"Can {short(chosen.about.label) if one else 'any of these measurements'} tell “{names.case}” from "
        f"“{names.control}”?"
    )
    facts, edges, zones, subject = [], [], [], _subject(chosen)
    if report.pilots is None:
        recommendation, uses = (
            "These stored results do not hold a recommendation.",
            "They were saved without cut-offs for new people.",
        )
        next_step = "Have the report made again from the data. The rest of the full report still holds."
    elif pilot is None and all(each.kind == "not_assessable" for each in report.assessments):
        recommendation, uses = "These data do not allow an answer.", "The values are too few, too alike or unreadable."
        next_step = "Mend what the full report names, and have it made again."
    elif pilot is None or pilot.with_pilot == "no":
        recommendation = (
            f"Do not use {'this measurement' if one else 'any of these measurements'} to tell the groups apart."
        )
        small = pilot is not None and pilot.reason.code == "pilot_too_small"
        uses = (
            "The study is too small to show that it works."
            if small
            else f"Even with {subject}, the groups overlap too much."
            if not one
            else "The groups overlap too much."
        )
        uses += " There is no cut-off to apply."
        next_step = "Study more people of both groups." if small else "Look for a stronger marker."
    else:
        count = f"how many people in a group are “{names.case}”"
        if pilot.for_one_person == "no":
            recommendation = f"Use {subject} only to estimate {count}."
            uses = "Do not use it to judge one person: at any cut-off it errs too often, so none is given."
            next_step = "Before you count with it, confirm it in new people whose group is known."
        else:
            rough = pilot.for_one_person == "rough"
            recommendation = (
                f"Use {subject} as {'a rough aid' if rough else 'an aid'} in judging whether one person is "
                f"“{names.case}”, but first check it in new people."
            )
            uses = (
                f"{'It errs often, so never' if rough else 'Do not'} decide on it alone. It can also estimate {count}."
            )
            facts, edges, zones = (
                _for_one_person(pilot, names, report.settings.get("prevalence")),
                rule.pilot_edges(pilot),
                pilot.zones,
            )
            next_step = (
                "Before you use it for patients, check this cut-off in new people whose group is known, measured in "
                "the same way."
            )
        size, margin = report.thresholds["typical_cohort"], f"{max(1, round(100 * pilot.margin))}"
        facts.append(
            (
                "Counting",
                f"Among {size:,} new people, it gives the percentage who are “{names.case}” to within about {margin} "
                f"percentage points either way.",
            )
        )
        facts += _over_time(chosen)
        if passed_over:
            uses += (
                f" The score “{short(heading(passed_over.assessment), 50)}” does not clearly do better, and "
                f"is more work."
            )
        if any(note.code == "follow_up_differs" for note in chosen.cautions):
            uses += " It may merely reflect an outcome that had already come."
            next_step = (
                "First have the analysis repeated with only the early visits, to see whether it predicts anything. "
                "Then confirm it in new people."
            )
    if (
        report.pilots
        and (pilot is None or pilot.for_one_person == "no")
        and {each.about.score["kind"] for each in report.assessments} == {"single"}
    ):
        other = "a combination of these measurements, or " * (not one)
        next_step += f" Ask whether {other}allowing for age and sex does better."
    return Brief(
        names,
        report.question or question,
        recommendation,
        uses,
        facts,
        next_step,
        chosen,
        rows,
        doubts(report, chosen, names),
        edges,
        zones,
    )


def share_of(each: Assessment) -> Interval | None:
    """Without known cases, the second group's share, if there is one."""
    if isinstance(each, Latent) and each.course and each.verdict != "not_feasible":
        return each.course.classes.share
    return each.division.share if isinstance(each, Unlabelled) and each.division else None


def _without_groups(report: Report) -> Brief:
    rows = [Row(each, None) for each in ranked(report.assessments)]
    chosen = next((each for each, _ in rows if share_of(each)), rows[0].assessment)
    one, anchored = (
        len({each.about.marker for each in report.assessments}) == 1,
        isinstance(chosen, Unlabelled) and chosen.anchored,
    )
    names = Names("Like the known controls", "Unlike them") if anchored else UNNAMED
    question = (
        f"Do the people fall into two groups by {short(chosen.about.label) if one else 'any of these measurements'}?"
    )
    facts, edges, zones, share = [], [], [], share_of(chosen)
    next_step = (
        "Find out the true group of some people on each side, to learn what the groups are and how often the "
        "cut-off errs."
    )
    if share is None:
        unread = chosen.kind == "not_assessable"
        recommendation = (
            "These data do not allow an answer."
            if unread
            else (
                f"Do not divide people into two groups by {'this measurement' if one else 'any of these measurements'}."
            )
        )
        three = chosen.reason.code == "three_groups"
        uses = (
            "The values are too few, too alike or unreadable."
            if unread
            else "The values show three groups, not two."
            if three
            else "The values do not clearly show two groups."
        )
        uses += " There is no share to quote, and no cut-off."
        next_step = (
            "Mend what the full report names, and have it made again."
            if unread
            else "Find out the true group of some people, and compare their values."
        )
    else:
        who = "are unlike the known controls" if anchored else "are in the higher group"
        recommendation = (
            f"By {_subject(chosen)}, {percent(share.value)} of people {who} (could be {percent(share.low)} to "
            f"{percent(share.high)})."
        )
        sure = anchored or chosen.verdict == "feasible"
        uses = (
            "Use it to estimate that share. It is not shown to be a test for one person."
            if sure
            else "Take this as a hint only: the two groups are not established, so do not act on it yet."
        )
        if isinstance(chosen, Unlabelled) and chosen.division and sure and (edges := rule.blind_edges(chosen)):
            cutoff, unit = chosen.division.cutoff, f" {chosen.about.unit}" * bool(chosen.about.unit)
            facts.append(
                (
                    "Cut-off",
                    f"A value that is {rule.condition_of(edges)} "
                    f"{'is unlike the known controls' if anchored else 'falls in the higher group'}. This sorts the "
                    f"study's values, and is not for judging a patient.",
                )
            )
            if cutoff.low is not None and cutoff.high is not None:
                zones = [Zone(call="equivocal", low=cutoff.low, high=cutoff.high)]
                facts.append(
                    (
                        "Unsure range",
                        f"{significant(cutoff.low, 3)} to {significant(cutoff.high, 3)}{unit}. The true cut-off "
                        f"could lie anywhere in this range, so such a value could belong to either group.",
                    )
                )
        facts.append(("Errors", "Unknown. They cannot be measured until the true group of some people is known."))
        if (
            isinstance(chosen, Unlabelled)
            and len(parts := [each for each in chosen.strata if each.share.value is not None]) > 1
        ):
            least, most = (end(parts, key=lambda each: each.share.value or 0) for end in (min, max))
            facts.append(
                (
                    "Subgroups",
                    f"That share runs from {share_with_limits(least.share)} for {short(least.stratum, 40)} to "
                    f"{share_with_limits(most.share)} for {short(most.stratum, 40)}.",
                )
            )
    return Brief(
        names,
        report.question or question,
        recommendation,
        uses,
        facts,
        next_step,
        chosen,
        rows,
        doubts(report, chosen, names),
        edges,
        zones,
    )


def of(report: Report) -> Brief:
    if report.labelled and report.intake.groups:
        return _with_groups(report, group_names(report.intake.groups, report.settings))
    return _without_groups(report)
