"""Numbers and names as people read them, and users' text made safe for where it is going."""

import math
import re
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from mixreport.results.assessment import Assessment
    from mixreport.results.documents import Groups
    from mixreport.results.records import Interval

BLANK = "–"
# A sign of its own for each verdict, so that colour is never the only cue.
SIGNS = {"feasible": "●", "borderline": "◐", "not_feasible": "○", "not_assessable": "×"}
VERDICTS = {verdict: verdict.replace("_", " ").capitalize() for verdict in SIGNS}
ANSWERS = {
    "usable": "● Yes",
    "rough": "◐ Roughly",
    "no": "○ No",
    "feasible": "● Yes",
    "borderline": "◐ Not reliably",
    "not_feasible": "○ No",
    "not_assessable": "No answer",
}
WITH_PILOT = {"usable": "Usable", "rough": "Rough", "no": "No"}
STATUSES = {
    "ok": "Counted",
    "mismatch": "Pilot does not fit",
    "uninformative": "Too weak",
    "not_assessable": "Not assessable",
}
R_STATUS = {"agree": "Agrees", "differ": "Differs", "r_failed": "R failed", "not_run": "Not cross-checked"}
FAMILIES = {"normal": "normal", "lognormal": "log-normal", "weibull": "Weibull"}
TRANSFORMS = {"none": "raw values", "root": "square roots", "log": "logs"}
SCALES = {"normal": "raw values", "lognormal": "logs", "weibull": "Weibull"}
_PARAMETERS = {"sd": "SD", "meanlog": "Log mean", "sdlog": "Log SD", "var": "Variance"}
_LONG_WORD = re.compile(r"(?<!\S)(?!data:image/svg)\S{200,}")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class Names(NamedTuple):
    control: str
    case: str


GENERIC, FITTED, UNNAMED = (
    Names("Controls", "Cases"),
    Names("Fitted controls", "Fitted cases"),
    Names("Lower group", "Higher group"),
)


def group_names(groups: "Groups", settings: dict[str, Any]) -> Names:
    """The user's own words. A level such as 1 or yes means nothing without its column."""

    def name(levels: list[str]) -> str:
        bare = any(
            re.fullmatch(r"(?i)[-+\d.]*|.|yes|no|true|false|never|ever|current|former|pos(itive)?|neg(ative)?", each)
            for each in groups.case + groups.control
        )
        return short(
            f"{short(groups.column, 30)} = " * bare + " or ".join(filter(None, [", ".join(levels[:-1]), *levels[-1:]])),
            70,
        )

    return Names(settings.get("control_name") or name(groups.control), settings.get("case_name") or name(groups.case))


def axis_title(label: str, unit: str | None, most: int = 48) -> str:
    return short(label, most) + (f" ({short(unit, 22)})" if unit else "")


def printable(text: str) -> str:
    """Without the characters that steer a terminal or turn the text after them around."""
    return _CONTROLS.sub("\ufffd", text)


def short(name: str, most: int = 80) -> str:
    """A name that fits a line. Its end stays, as that is where long names tend to differ."""
    return name if len(name) <= most else f"{name[: most - 1 - (end := min(20, most // 3))]}…{name[-end:]}"


def layable(text: str) -> str:
    """Printable, and without a word so long that breaking it into lines would take minutes."""
    return _LONG_WORD.sub(lambda word: short(word[0]), printable(text))


def _signed(text: str) -> str:
    return text.lstrip("-") if not text.strip("-0.,") else text.replace("-", "−")


def fixed(value: float | None, decimals: int = 2) -> str:
    return BLANK if value is None else _signed(f"{value:,.{decimals}f}")


def significant(value: float | None, digits: int = 4) -> str:
    if value is None:
        return BLANK
    if value == 0 or not 1e-4 <= abs(value) < 1e7:
        return _signed(f"{value:.{digits - 1}g}")
    return fixed(value, max(0, digits - 1 - math.floor(math.log10(abs(value)))))


def antilog(value: float | None) -> float | None:
    return None if value is None or value > 700 else math.exp(value)


def exactly(value: float) -> str:
    """A number that was rounded before it was used."""
    return _signed(f"{value:,.12g}")


def percent(value: float | None) -> str:
    if value is None:
        return BLANK
    if 0.995 <= value < 1:
        return f"{100 * value:.1f}%" if value < 0.9995 else "over 99.9%"
    return f"{100 * value:.2g}%" if 0 < value < 0.0095 else f"{100 * float(f'{value:.2f}'):.0f}%"


def share_with_limits(share: "Interval") -> str:
    """With no more digits than the interval bears out."""
    if share.value is None or share.low is None or share.high is None:
        return percent(share.value)
    decimals = max(0, -math.floor(math.log10(max(share.high - share.low, 1e-5) * 20)))
    value, low, high = (f"{100 * each:.{decimals}f}%" for each in (share.value, share.low, share.high))
    return f"{value} ({low} to {high})"


def points(margin: float) -> str:
    return f"±{100 * margin:.{0 if margin >= 0.03 else 1}f} points"


def part_of(share: float) -> str:
    return "half" if share == 0.5 else f"{percent(share)} of"


def p_value(value: float | None) -> str:
    return BLANK if value is None else "< 0.001" if value < 0.001 else f"{value:.3f}"


def span(interval: "Interval", decimals: int = 2) -> str:
    ends = interval.low, interval.high
    return "" if None in ends else " to ".join(fixed(end, decimals) for end in ends)


def wrong_per_100(right: float | None) -> str:
    if right is None:
        return BLANK
    return "under 1" if 100 * (1 - right) < 0.5 else f"{100 * (1 - right):.0f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def parameter_title(name: str, labelled: bool = True) -> str:
    if name == "weight":
        return "Share of cases" if labelled else "Share, higher group"
    group = (", controls", ", cases")[name[-1] == "2"] if labelled else (", lower", ", higher")[name[-1] == "2"]
    return _PARAMETERS.get(name[:-1], name[:-1].capitalize()) + group


def joined_names(names: list[str], most: int = 3) -> str:
    titles = [short(name, 170) for name in names]
    titles = titles if len(titles) <= most + 1 else [*titles[:most], f"{len(titles) - most} others"]
    return " and ".join(filter(None, [", ".join(titles[:-1]), titles[-1]]))


def heading(assessment: "Assessment") -> str:
    about = assessment.about
    return short(about.label) + ("" if about.stratum == "all" else f" ({short(about.stratum)})")


def compact(cells: list[Any]) -> list[Any]:
    """A column rounded as the page shows it, so that no number is rounded twice."""

    def rounded(number: float) -> float:
        return round(number) if abs(number) >= 100 else float(f"{number:.3g}")

    return [
        rounded(cell) if isinstance(cell, float) else short(printable(cell)) if isinstance(cell, str) else cell
        for cell in cells
    ]


def r_literal(value: Any) -> str:
    """A value as R code. Text is escaped down to plain ASCII, so it can only ever be text."""
    if isinstance(value, str):
        safe = (
            sign if sign.isascii() and sign.isprintable() and sign not in '"\\' else f"\\U{ord(sign):08x}"
            for sign in value
        )
        return '"' + "".join(safe).replace("\\U00000000", "") + '"'
    if isinstance(value, dict):
        return f"list({', '.join(f'{name} = {r_literal(part)}' for name, part in value.items() if part is not None)})"
    if isinstance(value, list | tuple):
        nested = any(isinstance(part, dict | list | tuple) for part in value)
        return f"{'list' if nested else 'c'}({', '.join(map(r_literal, value))})"
    return "NA" if value is None else str(value).upper() if isinstance(value, bool) else str(value)
