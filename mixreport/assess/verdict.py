"""The verdict rules. Each sets a ceiling; the lowest ceiling is the verdict, and its first rule the reason."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mixreport import thresholds as limit
from mixreport.assess.guidance import printed
from mixreport.core.adequacy import FEWEST_IN_GROUP, SMALLEST_SHARE, smallest_component
from mixreport.findings import Finding
from mixreport.results.assessment import Verdict

_ORDER: list[Verdict] = ["not_feasible", "borderline", "feasible"]


class LabelledFacts(NamedTuple):
    """What the rules judge. No fact has a default, and a NaN fails every rule that looks at it.

    `aimed_auc` and its lower limit are those of a score that was learned from the labels, and 1 for any other.
    `guessed` says that most cases were adjusted outside the controls' range.
    """

    pile: float
    smaller_group: int
    di: float
    di_low: float
    di_free: float
    di_chance: float
    exception: bool
    recovery: float
    predicted: float
    recovered: bool
    placed: float
    aimed_low: float
    aimed_auc: float
    guessed: bool


class UnlabelledFacts(NamedTuple):
    """`gain` is the mixture's over the `best_shape`; `margin` is its least excess over a gain needed, the `rival`'s.

    `distinct` counts the distinct exact values of the component that has fewer.
    """

    pile: float
    smaller_group: float
    size: int
    di_low: float
    converged: bool
    p_value: float
    censored: float
    gain: float
    best_shape: str
    margin: float
    rival: str
    three_groups: bool
    distinct: float


class Rule(NamedTuple):
    code: str
    otherwise: Verdict
    holds: Callable[[Any], bool]


def _enough_values(facts: UnlabelledFacts) -> bool:
    needed = smallest_component(facts.size, FEWEST_IN_GROUP, SMALLEST_SHARE)
    return facts.size >= limit.FEWEST_UNLABELLED and facts.smaller_group >= needed


_NO_LARGE_PILE = Rule("pile", "borderline", lambda f: f.pile < limit.LARGE_PILE)
LABELLED = (
    Rule("score_at_chance", "not_feasible", lambda f: f.aimed_low > 0.5),
    Rule("poor_band", "not_feasible", lambda f: printed(f.di) > limit.POOR_DI or f.exception),
    Rule("shape_inflates", "not_feasible", lambda f: printed(f.di_free) >= limit.POOR_DI or f.exception),
    Rule("rarely_recovers", "not_feasible", lambda f: printed(f.recovery) >= limit.HOPELESS_RECOVERY),
    Rule("caution_band", "borderline", lambda f: printed(f.di) >= limit.GOOD_DI),
    Rule("spread_only", "borderline", lambda f: printed(2 * f.aimed_auc - 1) >= limit.GOOD_DI),
    Rule("extrapolated", "borderline", lambda f: not f.guessed),
    Rule("small_group", "borderline", lambda f: f.smaller_group >= FEWEST_IN_GROUP),
    Rule("unreliable", "borderline", lambda f: printed(f.recovery) >= limit.RELIABLE_RECOVERY),
    Rule("own_fit_missed", "borderline", lambda f: f.recovered),
    Rule("group_misplaced", "borderline", lambda f: f.placed > 0.5),
    Rule("may_not_repeat", "borderline", lambda f: printed(f.predicted) >= limit.PREDICTED_RECOVERY),
    Rule("shape_doubt", "borderline", lambda f: printed(f.di_free) >= limit.FREE_DI),
    Rule("uncertain", "borderline", lambda f: f.di > f.di_chance and printed(f.di_low) > limit.POOR_DI),
    _NO_LARGE_PILE,
)
OF_SCORES = ("score_at_chance", "spread_only", "extrapolated")
UNLABELLED = (
    Rule("three_groups", "not_feasible", lambda f: not f.three_groups),
    Rule("one_group", "not_feasible", lambda f: f.p_value < limit.TWO_GROUPS_P),
    Rule("no_fit", "not_feasible", lambda f: f.converged),
    Rule("one_shape", "not_feasible", lambda f: f.gain >= -limit.SHAPE_LEAD),
    Rule("weak_bound", "not_feasible", lambda f: printed(f.di_low) > limit.POOR_DI),
    Rule("shape_unchecked", "borderline", lambda f: f.censored <= limit.MOST_CENSORED),
    Rule("close_shape", "borderline", lambda f: f.margin >= 0),
    Rule("few_values", "borderline", _enough_values),
    Rule("on_few_values", "borderline", lambda f: f.distinct >= limit.DISTINCT_IN_GROUP),
    Rule("low_bound", "borderline", lambda f: printed(f.di_low) >= limit.GOOD_DI),
    _NO_LARGE_PILE,
)


def judge(facts: LabelledFacts | UnlabelledFacts) -> tuple[Verdict, Finding]:
    """The verdict, and its one reason: the rule that set it, with every fact."""
    rules, passed = (LABELLED, "groups_found") if isinstance(facts, LabelledFacts) else (UNLABELLED, "two_groups")
    failed = [rule for rule in rules if not rule.holds(facts)]
    if not failed:
        return "feasible", Finding.of(passed, **facts._asdict())
    worst = min(failed, key=lambda rule: _ORDER.index(rule.otherwise))
    return worst.otherwise, Finding.of(worst.code, **facts._asdict())
