"""Page 1 in words: the two answers, what to do, and what to keep in mind."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mixreport.report.counting import ranked_pilots
from mixreport.report.over_time import parting
from mixreport.report.rule import rule_of
from mixreport.report.text import (
    VERDICTS,
    counted,
    fixed,
    heading,
    joined_names,
    percent,
    share_with_limits,
    short,
    significant,
    wrong_per_100,
)
from mixreport.report.wording import ON_PAGE_ONE, sentence
from mixreport.results.assessment import Assessment, Labelled, Latent, Unlabelled
from mixreport.results.documents import Report, Screen

_MANY = 5
_OPENINGS = {
    "feasible": "Yes",
    "borderline": "Not reliably",
    "not_feasible": "No",
    "not_assessable": "This cannot be said",
}
_ACTIONS = {
    "feasible": "A feasible marker can describe the two groups in a similar population whose labels are unknown. "
    "That does not make it a diagnostic test. Confirm it in a new sample first.",
    "borderline": "Do not rely on it alone. Add some subjects whose group is known, or look for a stronger marker.",
    "not_feasible": "Do not use {markers} alone in place of the labels.",
    "not_assessable": "Mend what the reason names, and run the report again.",
}
_UNLABELLED_ACTION = (
    "Check the two components against something known, such as sex, site or batch: they need not be the groups "
    "you have in mind."
)
_ANCHORED_ACTION = (
    "Quote the share with its interval, if the panel is like the cohort's own negatives and was measured in "
    "the same way. "
    "Some known cases would show how often the cut-off errs."
)


@dataclass(frozen=True)
class Headline:
    question: str
    finds: str
    places: str
    action: str
    notes: list[str]
    r_check: str


def ranked(assessments: list[Assessment]) -> list[Assessment]:
    """Best first: by verdict, then feasible markers by how well they place people, and the rest by DI."""

    def standing(each: Assessment) -> tuple[int, float]:
        strength = each.evidence.di_fitted_low if isinstance(each, Unlabelled) else None
        if isinstance(each, Labelled):
            strength = each.separation.di.value
            if each.verdict == "feasible" and each.accuracy:
                strength = (each.accuracy.sensitivity.value or 0) + (each.accuracy.specificity.value or 0)
        return -1 if isinstance(each, Unlabelled) and each.anchored else list(VERDICTS).index(each.verdict), -(
            strength or 0
        )

    return sorted(assessments, key=standing)


def in_order(assessments: list[Assessment]) -> list[Assessment]:
    """Markers best first, each with its strata in their own order."""
    markers = list(dict.fromkeys(each.about.marker for each in ranked(assessments)))
    return sorted(assessments, key=lambda each: markers.index(each.about.marker))


def across_strata(report: Report, label: str) -> str:
    """Whether a marker's DI changes from one stratum to the next."""
    changes = [each for each in report.changes if each.marker == label]
    clear = [
        f"{'rises' if (each.change.value or 0) > 0 else 'falls'} from {short(each.first, 40)} to "
        f"{short(each.second, 40)}, by "
        f"{fixed(abs(each.change.value or 0))} ({fixed(min(map(abs, ends)))} to {fixed(max(map(abs, ends)))})"
        for each in changes
        if (ends := [each.change.low or 0, each.change.high or 0])[0] * ends[1] > 0
    ]
    if not clear:
        return "DI does not clearly change from one subgroup to the next." if changes else ""
    return f"DI {'; it '.join(clear[:4])}." + " No other step is clear." * (
        len(clear) < len(changes) and len(clear) <= 4
    )


def di_bound(each: Assessment) -> float | None:
    """Without labels, a bound on DI means something only where there seem to be two groups."""
    return each.evidence.di_fitted_low if isinstance(each, Unlabelled) and each.verdict != "not_feasible" else None


def discoveries(screen: Screen) -> list[Any]:
    """The markers with evidence of two groups, best first."""
    rates: Any = screen.table["fdr"]
    pairs = zip(screen.table["marker"], rates, strict=True)
    return [marker for marker, rate in pairs if rate is not None and rate < screen.thresholds["discovery_rate"]]


def _names(assessments: Sequence[Assessment], most: int = 3) -> str:
    return joined_names([heading(each) for each in assessments], most)


def _finds(assessments: list[Assessment], noun: str) -> str:
    assessments = sorted(assessments, key=lambda each: list(VERDICTS).index(each.verdict))
    verdict = assessments[0].verdict
    opening, peers = _OPENINGS[verdict], [each for each in assessments if each.verdict == verdict]
    if len(assessments) == 1:
        return f"{opening}. {sentence(assessments[0].reason)}"
    if verdict == "feasible":
        return f"{opening}, for {len(peers)} of {len(assessments)} {noun}s: {_names(peers)}."
    none = f"Neither {noun}" if len(assessments) == 2 else f"None of the {len(assessments)} {noun}s"
    if verdict == "not_assessable":
        return f"{opening}. {none} could be assessed; the table says why."
    borderline = f"; {_names(peers)} {'is' if len(peers) == 1 else 'are'} borderline" if verdict == "borderline" else ""
    return f"{opening}. {none} is feasible{borderline}."


def _places(assessments: list[Assessment]) -> str:
    best = assessments[0]
    if not isinstance(best, Labelled) or (rule := best.accuracy) is None or rule.sensitivity.value is None:
        return "No cut-off was found without labels, so there is nothing to measure."
    if best.verdict != "feasible":
        return (
            f"No cut-off that is found without labels can be relied "
            f"on{'' if rule.stable else ': there is no stable cut-off'}."
        )
    errors = (
        f"would miss {wrong_per_100(rule.sensitivity.value)} of 100 cases and raise a false alarm in "
        f"{wrong_per_100(rule.specificity.value)} of 100 controls."
    )
    if not (condition := rule_of(best).condition):
        return f"No cut-off that the data support was found for {heading(best)}."
    text = f"Calling a case anyone whose {heading(best)} is {condition} {errors}"
    if rule.ppv is not None:
        text += f" Of the people it calls cases, {percent(rule.ppv)} really would be cases."
    if not rule.stable:
        return f"No stable cut-off was found: it changes from try to try. {text}"
    return text


def _divides(best: Assessment) -> str:
    unmeasured = "How often it would place someone wrongly cannot be measured without known labels."
    if isinstance(best, Latent) and best.course and best.verdict != "not_feasible":
        return (
            f"By {heading(best)}, {share_with_limits(best.course.classes.share)} of the subjects are in the second "
            f"class. {unmeasured}"
        )
    if not isinstance(best, Unlabelled):
        return unmeasured
    if best.division is None:
        return f"{sentence(best.panel)} {unmeasured}" if best.panel else unmeasured
    share, cutoff = best.division.share, best.division.cutoff
    who = "outside the panel are unlike it" if best.anchored else "are in the higher group"
    text = f"By {heading(best)}, {percent(share.value)} of the subjects {who} "
    text += f"({percent(share.low)} to {percent(share.high)})."
    if cutoff.value is not None:
        value, low, high = (significant(each, 3) for each in (cutoff.value, cutoff.low, cutoff.high))
        text += (
            f" {'The border is' if best.anchored else 'It begins'} at about "
            f"{' '.join(filter(None, [value, best.about.unit]))} ({low} to {high})."
        )
    if shares := sorted((each.share.value, each.stratum) for each in best.strata if each.share.value is not None):
        (least, lowest), (most, highest) = shares[0], shares[-1]
        text += (
            f" With that one cut-off, the share runs from {percent(least)} ({lowest}) to {percent(most)} ({highest})."
        )
    doubts = [sentence(each) for each in best.cautions if each.code == "scale_matters"]
    return " ".join([text, *doubts, unmeasured])


def _action(assessments: list[Assessment], labelled: bool, usable: bool) -> str:
    verdict = assessments[0].verdict
    if isinstance(assessments[0], Unlabelled) and assessments[0].anchored:
        return _ANCHORED_ACTION
    action = _UNLABELLED_ACTION if verdict == "feasible" and not labelled else _ACTIONS[verdict]
    action = action.format(markers="this marker" if len(assessments) == 1 else "these markers")
    if separating := [each for each in assessments if isinstance(each, Labelled) and each.separates_only]:
        action += (
            f" Failing here does not make a marker useless: {_names(separating, 2)} "
            f"{'separates' if len(separating) == 1 else 'separate'} known groups, at least in part, but cannot "
            "reliably find them."
        )
    if usable:
        action += (
            " To count or call cases elsewhere, keep this study as a pilot: its results are all that the "
            "new site needs."
        )
    if verdict != "feasible" and any(note.code == "zeros_block_logs" for each in assessments for note in each.cautions):
        action += " First ask what the zeros in the data mean: they may have lowered a verdict."
    return action


def _r_check(assessments: list[Assessment]) -> str:
    checks = [each.r_check for each in assessments if each.verdict != "not_assessable"]
    counts: Counter[str] = Counter(check.status for check in checks)
    if counts["not_run"] == len(checks):
        cause = (checks or [assessments[0].r_check])[0].detail[0]
        return f"The fits were not cross-checked in R. {cause.values.get('problem') or sentence(cause)}"
    text = f"An independent program (R) agrees with {counts['agree']} of {counted(len(checks), 'fit')}"
    if counts["differ"]:
        text += f", and differs on {counts['differ']}"
    if unchecked := counts["r_failed"] + counts["not_run"]:
        text += f". It gave no fit for {unchecked}, which {'was' if unchecked == 1 else 'were'} not cross-checked"
    return f"{text}."


def _share_note(report: Report) -> list[str]:
    shares = sorted(each.recovery.share for each in report.assessments if isinstance(each, Labelled))
    if not shares:
        return []
    share = " to ".join(dict.fromkeys([percent(shares[0]), percent(shares[-1])]))
    given = "prevalence" in report.settings
    origin = "the prevalence given" if given else "as in this study. Where cases are rarer, expect worse"
    return [f"These answers assume that {share} of people are cases, {origin}."]


def headline(report: Report) -> Headline:
    assessments, groups = ranked(report.assessments), report.intake.groups
    noun = "marker" if len({each.about.stratum for each in assessments}) == 1 else "combination"
    several = len({each.about.marker for each in assessments}) > 1
    subject = "any one of these markers" if several else short(assessments[0].about.label)
    if groups is None:
        question = f"With no labels at all, does {subject} show two groups?"
        notes = ["No group column was given, so nothing here says who is in which group."]
    elif not groups.case:
        question = (
            f"Beside the known controls ({short(groups.column)}: {' or '.join(map(short, groups.control))}), does "
            f"{subject} show a second group?"
        )
        notes = [
            "No case is known. The verdict is for a fit that does not use the known controls; the share does use them."
        ]
    else:
        cases, controls = (
            f"{short(groups.column)}: {' or '.join(map(short, levels))}" for levels in (groups.case, groups.control)
        )
        question = (
            f"If no one's group were known, could {subject} alone tell cases ({cases}) from controls ({controls})?"
        )
        method = (
            "Each try hides the labels (who is a case), lets a computer sort the values into two groups, and compares."
        )
        notes = [method, *_share_note(report)]
    if (tried := sum(each.verdict != "not_assessable" for each in assessments)) >= _MANY:
        what = "markers" if noun == "marker" else "combinations of marker and subgroup"
        notes.append(
            f"{tried} {what} were tried, and the best come first. The best of many looks better than it will in a "
            "new sample."
        )
    followed = [each for each in assessments if each.course and each.course.groups]
    notes += [f"{heading(each)}: {parting(each.course)}" for each in followed[:2] if each.course]
    notes += [sentence(note) for each in followed for note in each.cautions if note.code == "follow_up_differs"][:1]
    kinds = {each.about.score["kind"] for each in assessments}
    if report.labelled and kinds & {"combined", "adjusted", "trajectory"}:
        notes.append(
            "Each score was learned from these groups, and is judged on subjects who "
            "played no part in "
            "it. Its verdict is for a new cohort that is scored with this study's recipe."
        )
    elif report.labelled and kinds == {"single"} and assessments[0].verdict in ("borderline", "not_feasible"):
        notes.append(
            "No single marker is feasible, but a score may be: try "
            + "--combine auto for a panel, --ratio for one marker over another, or " * several
            + "--adjust to allow for age or sex."
        )
    notes += [sentence(note) for note in report.intake.notes if note.code in ON_PAGE_ONE]
    return Headline(
        question=report.question or question,
        finds=_finds(assessments, noun),
        places=_places(assessments) if report.labelled else _divides(assessments[0]),
        action=_action(
            assessments, report.labelled, any(each.with_pilot == "usable" for each in ranked_pilots(report))
        ),
        notes=notes,
        r_check=_r_check(assessments),
    )
