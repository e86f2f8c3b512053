"""Page 1 in words: the two answers, what to do, and what to keep in mind."""

from collections import Counter
from dataclasses import dataclass

from mixreport.report.text import VERDICTS, counted, panel_title, percent, wrong_per_100
from mixreport.results import Panel, Report

# Cautions that can change what a reader should do, in the few words that page 1 has room for.
FLAGS = {
    "zeros": "zeros may be missing values",
    "zeros_block_logs": "zeros may have lowered the verdict",
    "missing_code": "a missing code may be in the data",
    "outliers": "outliers affect the result",
    "missing_imbalance": "missing mostly in one group",
    "tracks_covariate": "tracks a covariate",
    "circular": "the labels may come from this marker",
}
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


@dataclass(frozen=True)
class Headline:
    question: str
    finds: str
    places: str
    action: str
    notes: list[str]
    r_check: str


def ranked(panels: list[Panel]) -> list[Panel]:
    """Best first: by verdict, then feasible markers by how well they place people, and the rest by DI."""

    def standing(panel: Panel) -> tuple[int, float]:
        strength = panel.evidence.di_fitted_low if panel.evidence else panel.di.value
        if panel.verdict == "feasible" and panel.decision and not panel.evidence:
            strength = (panel.decision.sensitivity.value or 0) + (panel.decision.specificity.value or 0)
        return list(VERDICTS).index(panel.verdict), -(strength or 0)

    return sorted(panels, key=standing)


def di_bound(panel: Panel) -> float | None:
    """Without labels, a bound on DI means something only where there seem to be two groups."""
    return panel.evidence.di_fitted_low if panel.evidence and panel.verdict != "not_feasible" else None


def _names(panels: list[Panel], most: int = 3) -> str:
    titles = [panel_title(panel) for panel in panels]
    titles = titles if len(titles) <= most + 1 else [*titles[:most], f"{len(titles) - most} others"]
    return " and ".join(filter(None, [", ".join(titles[:-1]), titles[-1]]))


def _finds(panels: list[Panel], noun: str) -> str:
    verdict = panels[0].verdict
    opening, peers = _OPENINGS[verdict], [panel for panel in panels if panel.verdict == verdict]
    if len(panels) == 1:
        return f"{opening}. {panels[0].reason}"
    if verdict == "feasible":
        return f"{opening}, for {len(peers)} of {len(panels)} {noun}s: {_names(peers)}."
    none = f"Neither {noun}" if len(panels) == 2 else f"None of the {len(panels)} {noun}s"
    if verdict == "not_assessable":
        return f"{opening}. {none} could be assessed; the table says why."
    borderline = f"; {_names(peers)} {'is' if len(peers) == 1 else 'are'} borderline" if verdict == "borderline" else ""
    return f"{opening}. {none} is feasible{borderline}."


def _places(panels: list[Panel]) -> str:
    best, rule = panels[0], panels[0].decision
    if rule is None or rule.sensitivity.value is None:
        return "No cut-off was found without labels, so there is nothing to measure."
    errors = (
        f"would miss {wrong_per_100(rule.sensitivity.value)} of 100 cases and raise a false alarm in "
        f"{wrong_per_100(rule.specificity.value)} of 100 controls."
    )
    if not (rule.stable and rule.condition):
        return (
            f"No stable cut-off was found for {panel_title(best)}: it changes from try to try. On average it {errors}"
        )
    text = f"Calling a case anyone with {panel_title(best)} {rule.condition} {errors}"
    if rule.ppv is not None:
        text += f" Of the people it calls cases, {percent(rule.ppv)} really would be cases."
    return text if best.verdict == "feasible" else f"{text} That cut-off is not shown to be reliable."


def _action(panels: list[Panel], labelled: bool) -> str:
    verdict = panels[0].verdict
    action = _UNLABELLED_ACTION if verdict == "feasible" and not labelled else _ACTIONS[verdict]
    action = action.format(markers="this marker" if len(panels) == 1 else "these markers")
    if separating := [panel for panel in panels if panel.separates_only]:
        action += (
            f" Failing here does not make a marker useless: {_names(separating, 2)} "
            f"{'separates' if len(separating) == 1 else 'separate'} known groups, at least in part, but cannot "
            "reliably find them."
        )
    if verdict != "feasible" and any(note.code == "zeros_block_logs" for panel in panels for note in panel.cautions):
        action += " First ask what the zeros in the data mean: they may have lowered a verdict."
    return action


def _r_check(panels: list[Panel]) -> str:
    checks = [panel.r_check for panel in panels if panel.verdict != "not_assessable"]
    counts: Counter[str] = Counter(check.status for check in checks)
    if counts["not_run"] == len(checks):
        cause = next((check.detail for check in checks), "There is no fit to check.")
        return f"The fits were not cross-checked in R. {cause.split('. ')[0].rstrip('.')}."
    text = f"An independent program (mixtools in R) agrees with {counts['agree']} of {counted(len(checks), 'fit')}"
    if counts["differ"]:
        text += f", and differs on {counts['differ']}"
    if unchecked := counts["r_failed"] + counts["not_run"]:
        text += f". It gave no fit for {unchecked}, which {'was' if unchecked == 1 else 'were'} not cross-checked"
    return f"{text}."


def _share_note(report: Report) -> list[str]:
    shares = sorted(panel.recovery.share for panel in report.panels if panel.recovery)
    if not shares:
        return []
    share = " to ".join(dict.fromkeys([percent(shares[0]), percent(shares[-1])]))
    given = "prevalence" in report.settings
    origin = "the prevalence given" if given else "as in this study. Where cases are rarer, expect worse"
    return [f"Both answers assume that {share} of people are cases, {origin}."]


def headline(report: Report) -> Headline:
    panels, groups = ranked(report.panels), report.intake.groups
    noun = "marker" if len(report.intake.strata) == 1 else "combination"
    subject = panels[0].label if len({panel.marker for panel in panels}) == 1 else "any one of these markers"
    if groups is None:
        question = f"With no labels at all, does {subject} show two groups?"
        notes = ["No group column was given, so nothing here says who is in which group."]
    else:
        cases, controls = (f"{groups.column}: {' or '.join(levels)}" for levels in (groups.case, groups.control))
        question = (
            f"If no one's group were known, could {subject} alone tell cases ({cases}) from controls ({controls})?"
        )
        method = (
            "Each try hides the labels (who is a case), lets a computer sort the values into two groups, and compares."
        )
        notes = [method, *_share_note(report)]
    if (tried := sum(panel.verdict != "not_assessable" for panel in panels)) >= _MANY:
        what = "markers" if noun == "marker" else "combinations of marker and subgroup"
        notes.append(
            f"{tried} {what} were tried, and the best come first. The best of many looks better than it will in a "
            "new sample."
        )
    return Headline(
        question=report.question or question,
        finds=_finds(panels, noun),
        places=_places(panels) if groups else "This cannot be measured without known labels.",
        action=_action(panels, groups is not None),
        notes=notes,
        r_check=_r_check(panels),
    )
