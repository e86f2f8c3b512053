"""Page 1 in words: the two answers, what to do, and what to keep in mind."""

from collections import Counter
from dataclasses import dataclass

from mixreport.report.text import VERDICTS, counted, panel_title, percent, wrong_per_100
from mixreport.results import Panel, Report

# Cautions that can change what a reader should do, in the few words that page 1 has room for.
FLAGS = {
    "zeros": "zeros may be missing values",
    "missing_code": "a missing code may be in the data",
    "outliers": "outliers affect the result",
    "missing_imbalance": "missing mostly in one group",
    "tracks_covariate": "tracks a covariate",
}
_MANY = 5


@dataclass(frozen=True)
class Headline:
    question: str
    finds: str
    places: str
    action: str
    notes: list[str]
    r_check: str


def ranked(panels: list[Panel]) -> list[Panel]:
    """Best first: by verdict, then by how reliably the groups are found, then by DI."""

    def standing(panel: Panel) -> tuple[int, float, float]:
        strength = panel.evidence.di_fitted_low if panel.evidence else panel.di.value
        chance = panel.recovery.value if panel.recovery and panel.verdict != "not_feasible" else 0
        return list(VERDICTS).index(panel.verdict), -round(chance, 1), -(strength or 0)

    return sorted(panels, key=standing)


def _names(panels: list[Panel], most: int = 3) -> str:
    titles = [panel_title(panel) for panel in panels]
    titles = titles if len(titles) <= most + 1 else [*titles[:most], f"{len(titles) - most} others"]
    return " and ".join(filter(None, [", ".join(titles[:-1]), titles[-1]]))


def _finds(panels: list[Panel], noun: str) -> str:
    best = panels[0]
    opening = {
        "feasible": "Yes",
        "borderline": "Not reliably",
        "not_feasible": "No",
        "not_assessable": "This cannot be said",
    }[best.verdict]
    if len(panels) == 1:
        return f"{opening}. {best.reason}"
    peers = [panel for panel in panels if panel.verdict == best.verdict]
    return (
        opening
        + {
            "feasible": f", for {len(peers)} of {len(panels)} {noun}s: {_names(peers)}.",
            "borderline": (
                f". None of the {len(panels)} {noun}s is feasible; {_names(peers)} "
                f"{'is' if len(peers) == 1 else 'are'} borderline."
            ),
            "not_feasible": f". None of the {len(panels)} {noun}s is feasible.",
            "not_assessable": f". None of the {len(panels)} {noun}s could be assessed; the table says why.",
        }[best.verdict]
    )


def _places(panels: list[Panel], labelled: bool) -> str:
    if not labelled:
        return "This cannot be measured without known labels."
    best = panels[0]
    if best.decision is None or best.decision.sensitivity.value is None:
        return "There is no rule for placing people to measure."
    rule, subject = best.decision, f"For {panel_title(best)}, the" if len(panels) > 1 else "The"
    text = (
        f"{subject} rule found without labels would miss {wrong_per_100(rule.sensitivity.value)} of 100 cases and "
        "raise a "
        f"false alarm in {wrong_per_100(rule.specificity.value)} of 100 controls."
    )
    return f"{text} Of those it calls cases, {percent(rule.ppv)} would be." if rule.ppv is not None else text


def _action(panels: list[Panel], labelled: bool) -> str:
    action = {
        "feasible": "A feasible marker can describe the two groups in a similar population whose labels are unknown. "
        "That does not make it a diagnostic test. Confirm it in a new sample first."
        if labelled
        else (
            "Check the two components against something known, such as sex, site or batch: they need not be the "
            "groups you have in mind."
        ),
        "borderline": (
            "Do not rely on it alone yet. Collect more subjects or some known labels, or look for a stronger marker."
        ),
        "not_feasible": "Do not use "
        + ("this marker" if len(panels) == 1 else "these markers")
        + " alone in place of the labels.",
        "not_assessable": "Mend what the reason names, and run the report again.",
    }[panels[0].verdict]
    if separating := [panel for panel in panels if panel.separates_only]:
        one = len(separating) == 1
        action += (
            f" A lower verdict does not mean useless: {_names(separating, 2)} {'separates' if one else 'separate'} "
            "the groups once they are "
            f"known, but cannot reliably find them."
        )
    return action


def _r_check(panels: list[Panel]) -> str:
    checks = [panel.r_check for panel in panels if panel.verdict != "not_assessable"]
    counts: Counter[str] = Counter(check.status for check in checks)
    if counts["not_run"] == len(checks):
        cause = next((check.detail for check in checks), "There is no fit to check.")
        return f"The fits were not cross-checked in R. {cause.split('. ')[0].rstrip('.')}."
    wording = {
        "differ": "differs on {}",
        "r_failed": "failed on {}, which were not cross-checked",
        "not_run": "could not be used for {}, which were not cross-checked",
    }
    rest = "".join(f"; it {text.format(counts[status])}" for status, text in wording.items() if counts[status])
    return (
        f"An independent program (mixtools in R) agrees with {counts['agree']} of {counted(len(checks), 'fit')}{rest}."
    )


def headline(report: Report) -> Headline:
    panels, groups, notes = ranked(report.panels), report.intake.groups, []
    noun = "marker" if len(report.intake.strata) == 1 else "combination"
    subject = panels[0].label if len({panel.marker for panel in panels}) == 1 else "any one of these markers"
    if groups is None:
        question = f"With no labels at all, does {subject} show two groups?"
        notes.append("No labels were given, so nothing here says who is in which group.")
    else:
        who = f"{' or '.join(groups.case)} (cases) from {' or '.join(groups.control)} (controls)"
        question = f"If {groups.column} were unknown, could {subject} alone tell {who}?"
        shares = sorted(
            {percent(panel.recovery.share) for panel in panels if panel.recovery},
            key=lambda text: float(text[:-1]),
        )
        if shares:
            share = shares[0] if len(shares) == 1 else f"{shares[0]} to {shares[-1]}"
            origin = (
                "the prevalence given"
                if "prevalence" in report.settings
                else "as in this study. Where cases are rarer, expect worse"
            )
            notes.append(f"Both answers assume that {share} of people are cases, {origin}.")
    if (tried := sum(panel.verdict != "not_assessable" for panel in panels)) >= _MANY:
        notes.append(
            f"{tried} {noun}s{'' if noun == 'marker' else ' of marker and stratum'} were tried, and the best come "
            "first. The best of many looks better than it will in a new sample."
        )
    return Headline(
        question=report.question or question,
        finds=_finds(panels, noun),
        places=_places(panels, groups is not None),
        action=_action(panels, groups is not None),
        notes=notes,
        r_check=_r_check(panels),
    )
