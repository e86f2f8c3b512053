"""The verdict rules. Each sets a ceiling; the lowest ceiling is the verdict, and its first rule the reason."""

from collections.abc import Callable
from dataclasses import dataclass, field

from mixreport.analysis.guidance import GOOD, POOR, printed
from mixreport.analysis.shape import LARGE_PILE
from mixreport.results import Rule, Verdict

RELIABLE, HOPELESS, SMALLEST_GROUP, FREE_DI = 0.70, 0.30, 10, 0.45
TWO_GROUPS_P, FEWEST_UNLABELLED, MOST_CENSORED, SMALLEST_COMPONENT = 0.01, 50, 0.02, 0.05
_ORDER: list[Verdict] = ["not_feasible", "borderline", "feasible"]


@dataclass(frozen=True)
class Facts:
    """What the rules judge. A NaN fails every rule that looks at it."""

    pile: float
    smaller_group: float
    di: float = 0.0
    di_low: float = 0.0
    di_free: float = 0.0
    di_chance: float = 0.0
    exception: bool = False
    recovery: float = 0.0
    recovered: bool = True
    size: int = 0
    converged: bool = True
    p_value: float = 0.0
    censored: float = 0.0
    # By single shape: the mixture's gain over it, and how far that gain exceeds the one needed.
    gains: dict[str, float] = field(default_factory=dict)
    margins: dict[str, float] = field(default_factory=dict)

    @property
    def rival(self) -> str:
        return min(self.margins, key=lambda name: self.margins[name], default="")

    @property
    def best_shape(self) -> str:
        return min(self.gains, key=lambda name: self.gains[name], default="")


@dataclass(frozen=True)
class Check:
    """`reason` is a format string over the facts, as `f`."""

    code: str
    asks: str
    holds: Callable[[Facts], bool]
    otherwise: Verdict
    reason: str
    source: str


_PAPER, _OURS = "Lourens et al. 2013", "mixreport"
_NO_LARGE_PILE = Check(
    "pile",
    f"Under {LARGE_PILE:.0%} of the values are tied at the lowest or the highest value",
    lambda f: f.pile < LARGE_PILE,
    "borderline",
    "{f.pile:.0%} of the values are piled at one end, which a blind fit can take for a group.",
    f"{_OURS}: ties make false components",
)
LABELLED = (
    Check(
        "poor_band",
        f"DI is above {POOR:.2f}, or the paper's exception applies",
        lambda f: printed(f.di) > POOR or f.exception,
        "not_feasible",
        "The groups overlap too much (DI {f.di:.2f}).",
        _PAPER,
    ),
    Check(
        "shape_inflates",
        f"The distribution-free DI is at least {POOR:.2f} (or the paper's exception applies)",
        lambda f: printed(f.di_free) >= POOR or f.exception,
        "not_feasible",
        "DI {f.di:.2f} comes from skew or extreme values; with no shape assumed it is only {f.di_free:.2f}.",
        f"{_OURS}: the paper's limit, without its normality",
    ),
    Check(
        "rarely_recovers",
        f"Blind EM recovers the groups in at least {HOPELESS:.0%} of resamples",
        lambda f: printed(f.recovery) >= HOPELESS,
        "not_feasible",
        "Without labels, the groups were found in {f.recovery:.0%} of tries: far too seldom.",
        f"{_OURS}: resampling",
    ),
    Check(
        "caution_band",
        f"DI is at least {GOOD:.2f}",
        lambda f: printed(f.di) >= GOOD,
        "borderline",
        "The groups overlap a good deal (DI {f.di:.2f}), so blind estimates can be biased.",
        _PAPER,
    ),
    Check(
        "small_group",
        f"Each group has at least {SMALLEST_GROUP} subjects",
        lambda f: f.smaller_group >= SMALLEST_GROUP,
        "borderline",
        "One group has only {f.smaller_group:.0f} subjects, too few to rely on.",
        f"{_OURS}: resamples of fewer say little",
    ),
    Check(
        "unreliable",
        f"Blind EM recovers the groups in at least {RELIABLE:.0%} of resamples",
        lambda f: printed(f.recovery) >= RELIABLE,
        "borderline",
        "Without labels, the groups were found in {f.recovery:.0%} of tries, which is not reliable.",
        f"{_OURS}: resampling",
    ),
    Check(
        "own_fit_missed",
        "Blind EM on the study itself (reweighted to any prevalence given) recovers the groups",
        lambda f: f.recovered,
        "borderline",
        "Most resamples found the groups, but the blind fit of the study itself did not.",
        f"{_OURS}: the cut-offs come from that fit",
    ),
    Check(
        "shape_doubt",
        f"The distribution-free DI is at least {FREE_DI:.2f}",
        lambda f: printed(f.di_free) >= FREE_DI,
        "borderline",
        "DI {f.di:.2f} leans on skew or extreme values; with no shape assumed it is {f.di_free:.2f}.",
        f"{_OURS}: within 0.10 of the paper's limit",
    ),
    Check(
        "uncertain",
        f"DI is above chance level, and its lower 95% limit is above {POOR:.2f}",
        lambda f: f.di > f.di_chance and printed(f.di_low) > POOR,
        "borderline",
        "DI {f.di:.2f} is too uncertain: it could be as low as {f.di_low:.2f}, and chance alone reaches "
        "{f.di_chance:.2f}.",
        f"{_OURS}: the paper's limit, with sampling error",
    ),
    _NO_LARGE_PILE,
)
UNLABELLED = (
    Check(
        "one_group",
        f"The EM-test rejects one group at p < {TWO_GROUPS_P}",
        lambda f: f.p_value < TWO_GROUPS_P,
        "not_feasible",
        "The values are consistent with a single group.",
        "Chen & Li 2009",
    ),
    Check(
        "no_fit",
        "The blind fit converges",
        lambda f: f.converged,
        "not_feasible",
        "No two-group fit exists: it collapses onto a few or tied values.",
        _OURS,
    ),
    Check(
        "one_shape",
        "No skewed, heavy-tailed, flat or bounded single group beats the mixture by over 1 in log-likelihood",
        lambda f: all(gain >= -1 for gain in f.gains.values()),
        "not_feasible",
        "One group that is {f.best_shape} describes the values better than two groups do.",
        f"{_OURS}: skew alone passes the EM-test",
    ),
    Check(
        "weak_bound",
        f"The lower 95% bound of the fitted DI is above {POOR:.2f}; failed resamples count as 0",
        lambda f: printed(f.di_low) > POOR,
        "not_feasible",
        "Two groups cannot be pinned down: their DI could be as low as {f.di_low:.2f}.",
        f"{_OURS}: the paper's limit, with sampling error",
    ),
    Check(
        "shape_unchecked",
        f"At most {MOST_CENSORED:.0%} of the values are censored, so that the single shapes can be tried",
        lambda f: f.censored <= MOST_CENSORED,
        "borderline",
        "With {f.censored:.0%} of the values beyond a limit, one skewed group cannot be ruled out.",
        _OURS,
    ),
    Check(
        "close_shape",
        "The mixture beats each single shape by the margin shown on the marker's page",
        lambda f: all(margin >= 0 for margin in f.margins.values()),
        "borderline",
        "One group that is {f.rival} describes the values nearly as well as two groups do.",
        f"{_OURS}: margins set by simulation",
    ),
    Check(
        "few_values",
        f"There are {FEWEST_UNLABELLED} values or more, and the smaller component holds {SMALLEST_GROUP} and "
        f"{SMALLEST_COMPONENT:.0%} of them (or 50)",
        lambda f: (
            f.size >= FEWEST_UNLABELLED and f.smaller_group >= max(SMALLEST_GROUP, min(SMALLEST_COMPONENT * f.size, 50))
        ),
        "borderline",
        "The smaller component holds about {f.smaller_group:.0f} of {f.size} values, too few to rely on.",
        f"{_OURS}: a few outliers are no group",
    ),
    Check(
        "low_bound",
        f"The lower 95% bound of the fitted DI is at least {GOOD:.2f}",
        lambda f: printed(f.di_low) >= GOOD,
        "borderline",
        "There are signs of two groups, but their DI could be as low as {f.di_low:.2f}.",
        f"{_OURS}: the paper's limit, with sampling error",
    ),
    _NO_LARGE_PILE,
)
_ALL_HOLD = {
    LABELLED: "The groups differ clearly (DI {f.di:.2f}), and were found without labels in {f.recovery:.0%} of tries.",
    UNLABELLED: "Two components fit clearly better than any single group tried, with a DI of at least {f.di_low:.2f}.",
}


def judge(checks: tuple[Check, ...], facts: Facts) -> tuple[Verdict, str, str]:
    """The verdict, its one reason, and the code of the rule that set it."""
    failed = [check for check in checks if not check.holds(facts)]
    if not failed:
        return "feasible", _ALL_HOLD[checks].format(f=facts), "all_hold"
    worst = min(failed, key=lambda check: _ORDER.index(check.otherwise))
    return worst.otherwise, worst.reason.format(f=facts), worst.code


def as_rules(checks: tuple[Check, ...]) -> list[Rule]:
    return [Rule(code=check.code, asks=check.asks, otherwise=check.otherwise, source=check.source) for check in checks]
