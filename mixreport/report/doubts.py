"""What a reader of the brief should keep in mind, in plain words."""

from mixreport.report.text import Names, counted, heading, joined_names, percent, short
from mixreport.results.assessment import Assessment
from mixreport.results.documents import Report

_MOST = 6
_FEW = 30
_MANY = 5
_LIMIT = "Many of its values are piled at one end, probably a limit of the measurement. Check that with the laboratory."
# By a caution's code, the most serious first.
_PLAIN = {
    "circular": (
        "The groups do not overlap at all. If they were defined by this very measurement, the result proves nothing."
    ),
    "follow_up_differs": (
        "The groups were not followed alike, and late visits may merely reflect an outcome that had already come. So "
        "this does not show that it predicts anything."
    ),
    "tracks_covariate": "It partly reflects {covariate}, in which the groups differ.",
    "missing_imbalance": "It is missing far more often in one group, which can bias every figure here.",
    "beyond_controls": "The groups differ so much in {covariate} that allowing for it is partly guesswork.",
    "scale_matters": (
        "Equally sound ways of reading the values put the cut-off in different places. The range above covers them."
    ),
    "outliers": "A few extreme values affect the result. Check them.",
    "far_visits": "A few visits have extreme values that can change the result. Check them.",
    "taken_as_limit": _LIMIT,
    "floor": _LIMIT,
    "ceiling": _LIMIT,
    "zeros_block_logs": "Many of its values are zero. Ask what a zero means.",
    "stray_values": "A value that looks like a code for missing was left out.",
    "visits_censored": "Some visits are known only as beyond a limit of the measurement.",
    "beyond_pilot": "Some people have no score, as their {covariate} is too unusual.",
}


def _of_marker(each: Assessment) -> list[str]:
    found = {note.code: note.values for note in each.cautions}
    doubts = [
        text.format(covariate=short(str(found[code].get("covariate", "one other respect")), 40))
        for code, text in _PLAIN.items()
        if code in found
    ]
    if (
        each.about.missing.total > 0.2 * (everyone := each.about.missing.total + each.about.counts.total)
        and "missing_imbalance" not in found
    ):
        doubts.append(f"It is missing for {percent(each.about.missing.total / everyone)} of the people.")
    if each.r_check.status == "differ":
        doubts.append("A second program reached another result for it. Ask a statistician to look.")
    return [f"{heading(each)}: {doubt}" for doubt in dict.fromkeys(doubts)]


def doubts(report: Report, chosen: Assessment, names: Names) -> list[str]:
    """`chosen` is the one that the brief is about."""
    found, counts = _of_marker(chosen), chosen.about.counts
    if report.labelled and 0 < (smaller := min(counts.case, counts.control)) < _FEW:
        found.append(
            f"The group “{names.case if smaller == counts.case else names.control}” has only {smaller} people, so "
            f"the figures are rough."
        )
    if (tried := sum(each.kind != "not_assessable" for each in report.assessments)) >= _MANY:
        found.append(
            f"It was picked from {tried} that were examined, and a pick from many does a little worse in new people."
        )
    if lost := [
        heading(each)
        for each in report.assessments
        if each.kind == "not_assessable" and not report.pilot_of(each.about.marker, each.about.stratum)
    ]:
        found.append(
            f"The values did not allow an answer for {joined_names([short(each, 40) for each in lost], 2)}. The full "
            f"report says why."
        )
    if any(note.code in ("cells_without_values", "other_tables", "from_other_rows") for note in report.intake.notes):
        found.append("Part of the data file could not be taken as it stood. The full report says how it was read.")
    if any(note.code == "change_group" for note in report.intake.notes):
        found.append(
            f"Some people changed group between visits, and count by their {report.settings.get('visit', 'first')}."
        )
    if report.labelled:
        found.append("The figures hold for people like those studied. Milder or earlier forms may be missed more.")
    else:
        found.append(
            "The two groups need not be those you have in mind: they could be men and women, or two laboratories."
        )
    if chosen.kind != "not_assessable" and chosen.r_check.status in ("not_run", "r_failed"):
        found.append("No second program has confirmed these calculations.")
    rest = f"The full report has {counted(len(found) - _MOST + 1, 'more doubt')}."
    return [*found[: _MOST - 1], rest] if len(found) > _MOST else found
