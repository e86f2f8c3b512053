"""A classifier in words."""

import math
from typing import NamedTuple

from mixreport.results.assessment import Cutoff, Labelled, Unlabelled


class Worded(NamedTuple):
    """The whole rule, and its condition alone, such as "above 5 ng/L". Either may be empty."""

    text: str
    condition: str


def _shown(cutoff: Cutoff, unit: str | None) -> str:
    """Enough digits to place a cut-off to a hundredth of the narrower component's spread."""
    number = f"{cutoff.value:.12g}"
    if cutoff.resolution and 1e-7 < cutoff.resolution < 1e12 and abs(cutoff.value) < 1e15:
        decimals = 2 - math.floor(math.log10(cutoff.resolution))
        number = f"{round(cutoff.value, decimals):,.{max(decimals, 0)}f}"
    return f"{number} {unit or ''}".strip()


def rule_of(assessment: Labelled | Unlabelled) -> Worded:
    classifier, unit, labelled = assessment.fitting.classifier, assessment.about.unit, assessment.kind == "labelled"
    if classifier is None:
        return Worded("The blind fit failed, so it gives no rule." if labelled else "", "")
    if classifier.worded:
        return Worded(*classifier.worded)
    kept, who = classifier.cutoffs, "a case" if labelled else "component 2"
    if not kept:
        called = "everyone" if classifier.lowest_are_cases else "no one"
        supported = " that the data support" if classifier.dropped else ""
        return Worded(f"There is no cut-off{supported}: the fit calls {called} {who}.", "")
    sides = (f"{'above' if each.upwards else 'below'} {_shown(each, unit)}" for each in kept)
    condition = (" and " if kept[0].upwards else " or ").join(sides)
    text = f"The fit calls {who} any value {condition}."
    for other in classifier.dropped:
        where = f", {_shown(other, unit)}, is out in a tail" if other.beyond else " lies beyond every value, in a tail"
        text += f" Its other cut-off{where} that the data do not support."
    return Worded(text, condition)
