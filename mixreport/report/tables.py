"""Results as data frames."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from mixreport.report.counting import cutoff_rule, zone_of
from mixreport.report.rule import rule_of
from mixreport.report.wording import sentence, sentences
from mixreport.results.assessment import Assessment, Labelled, Latent, NotAssessable, StratumShare, Unlabelled
from mixreport.results.documents import Application, Plan, Report, Results, Screen, Simulation, Sizes
from mixreport.results.pilot import Pilot
from mixreport.results.records import Interval

_SUMMARY_COLUMNS = """
    marker stratum kind n n_control n_case n_unlabelled n_missing n_censored di_raw transform family di di_low di_high
    di_chance di_free hosmer_h nityasuddhi_d auc auc_low auc_high direction band driver method recovery
    recovery_mc_error recovery_predicted sensitivity specificity prevalence ppv npv rule rule_stable
    phi_cc phi_cc_low phi_cc_high share share_low share_high cutoff cutoff_low cutoff_high p_two_groups di_fitted_low
    bic_normal bic_lognormal bic_weibull verdict reason cautions r_check r_detail
    with_pilot for_one_person pilot_margin pilot_cutoff pilot_cutoff_low pilot_cutoff_high pilot_rule
    pilot_sensitivity pilot_specificity
"""
_PREVALENCE_COLUMNS = """
    marker stratum n prevalence low high status reason se se_cohort n_missing n_censored called_case called_equivocal
    called_control equivocal_zone fit_p_value misfit cautions
"""
_ESTIMATE_COLUMNS = (
    "marker stratum family method status parameter estimate se low high bootstrap_low bootstrap_high loglik note"
)


def _with_limits(name: str, interval: Interval) -> dict[str, float | None]:
    return {name: interval.value, f"{name}_low": interval.low, f"{name}_high": interval.high}


def _of_known_groups(each: Labelled) -> dict[str, Any]:
    separation, accuracy, recovery = each.separation, each.accuracy, each.recovery
    row = dict(separation) | _with_limits("di", separation.di) | _with_limits("auc", separation.auc)
    row |= {"di_raw": separation.di_raw.value, "recovery": recovery.value, "recovery_mc_error": recovery.error}
    row["recovery_predicted"] = each.recovery_predicted and each.recovery_predicted.value
    if accuracy is not None:
        row |= {"sensitivity": accuracy.sensitivity.value, "specificity": accuracy.specificity.value}
        row |= {"prevalence": recovery.share, "ppv": accuracy.ppv, "npv": accuracy.npv}
        row["rule_stable"] = "yes" if accuracy.stable else "no"
    return row


def _summary_row(each: Assessment, labelled: bool) -> dict[str, Any]:
    about, counts = each.about, each.about.counts
    row: dict[str, Any] = {
        "marker": about.marker,
        "stratum": about.stratum,
        "kind": about.score["kind"],
        "n": counts.control + counts.case if labelled else counts.unlabelled,
        "n_control": counts.control if labelled or counts.control else None,
        "n_case": counts.case if labelled else None,
        "n_unlabelled": counts.unlabelled,
        "n_missing": about.missing.total,
        "n_censored": about.censored,
        "verdict": each.verdict,
        "reason": sentence(each.reason),
        "cautions": ";".join(caution.code for caution in each.cautions) or None,
        "r_check": each.r_check.status,
        "r_detail": sentences(each.r_check.detail),
    }
    if isinstance(each, Latent) and each.course and each.verdict != "not_feasible":
        return row | _with_limits("share", each.course.classes.share)
    if isinstance(each, NotAssessable | Latent):
        return row
    row |= dict(each.fitting) | _with_limits("phi_cc", each.fitting.phi_cc) | {"rule": rule_of(each).text or None}
    row |= {f"bic_{family}": bic for family, bic in each.fitting.bic.items()}
    if isinstance(each, Unlabelled):
        if each.division is not None:
            row |= _with_limits("share", each.division.share) | _with_limits("cutoff", each.division.cutoff)
        return row | {"p_two_groups": each.evidence.p_value, "di_fitted_low": each.evidence.di_fitted_low}
    return row | _of_known_groups(each)


def _as_pilot(pilot: Pilot | None) -> dict[str, Any]:
    if pilot is None or pilot.with_pilot == "no":
        return {"with_pilot": "no", "for_one_person": "no"}
    row: dict[str, Any] = {
        "with_pilot": pilot.with_pilot,
        "pilot_margin": pilot.margin,
        "pilot_rule": cutoff_rule(pilot),
        "for_one_person": pilot.for_one_person,
    }
    row |= {"pilot_sensitivity": pilot.sensitivity.value, "pilot_specificity": pilot.specificity.value}
    return row | (_with_limits("pilot_cutoff", pilot.cutoffs[0]) if len(pilot.cutoffs) == 1 else {})


def _by_stratum(row: dict[str, Any], each: StratumShare) -> dict[str, Any]:
    """A stratum's own counts and share, beside the fit that all have in common."""
    own: dict[str, Any] = {"stratum": each.stratum, "n": each.n, "n_unlabelled": each.n, "n_missing": each.missing}
    cautions = ";".join(filter(None, [row["cautions"], each.caution.code if each.caution else None]))
    own |= _with_limits("phi_cc", Interval())
    if each.caution and each.caution.code == "small_cohort":
        own |= {"verdict": "not_assessable", "reason": sentence(each.caution)}
    return row | own | _with_limits("share", each.share) | {"n_censored": each.censored, "cautions": cautions or None}


def _frame(rows: Any, columns: list[str] | None = None) -> pd.DataFrame:
    """A column with nothing in it is NaN, as it would be when read from the CSV."""
    frame = pd.DataFrame(rows, columns=columns)
    return frame.astype({name: float for name in frame if frame[name].isna().all()})


def summary(report: Report) -> pd.DataFrame:
    rows = []
    for each in report.assessments:
        row = _summary_row(each, report.labelled)
        if report.labelled and report.pilots is not None:
            row |= _as_pilot(report.pilot_of(each.about.marker, each.about.stratum))
        rows += (
            [_by_stratum(row, part) for part in each.strata] if isinstance(each, Unlabelled) and each.strata else [row]
        )
    return _frame(rows, _SUMMARY_COLUMNS.split())


def estimates(report: Report) -> pd.DataFrame:
    """A row per marker, stratum, method and parameter. A fit that failed has one row, without numbers."""
    rows = []
    for each in (each for each in report.assessments if isinstance(each, Labelled | Unlabelled)):
        for estimate in each.fitting.estimates:
            head = [each.about.marker, each.about.stratum, each.fitting.family, estimate.method, estimate.status]
            cells = [
                [name, p.value, p.se, p.low, p.high, p.bootstrap_low, p.bootstrap_high]
                for name, p in estimate.parameters.items()
            ]
            rows += [
                [*head, *row, estimate.loglik, sentences(estimate.findings) or None] for row in cells or [[None] * 7]
            ]
    return _frame(rows, _ESTIMATE_COLUMNS.split())


def curves(report: Report) -> pd.DataFrame:
    """Without labels there is no DI to give: that of latent classes is high even in one group."""
    rows = [
        [each.about.marker, time, di.value, di.low, di.high, each.about.stratum]
        for each in report.assessments
        if each.course and each.course.groups
        for time, di in zip(each.course.times, each.course.di, strict=True)
        if di.value is not None
    ]
    return _frame(rows, ["marker", "time", "di", "di_low", "di_high", "stratum"])


def prevalence(application: Application) -> pd.DataFrame:
    rows = []
    for each in application.tallies:
        row = dict(each) | {"n_missing": each.missing, "n_censored": each.censored, "reason": sentence(each.reason)}
        row["cautions"] = ";".join(caution.code for caution in each.cautions) or None
        if count := each.count:
            row |= dict(count) | dict(count.share) | {"prevalence": count.share.value}
            row |= {f"called_{call}": share for call, share in count.calls.items()}
            row |= {"equivocal_zone": zone_of(application, each, "equivocal") or None}
        rows.append(row)
    return _frame(rows, _PREVALENCE_COLUMNS.split())


def precision(plan: Plan) -> pd.DataFrame:
    sizes = [] if plan.precision is None else filter(None, [plan.precision.present, *plan.precision.options])
    return _frame([dict(each) for each in sizes], list(Sizes.model_fields))


def ranking(screen: Screen) -> pd.DataFrame:
    return _frame(screen.table)


def bias(simulation: Simulation) -> pd.DataFrame:
    return _frame([cell.model_dump() for cell in simulation.cells])


def chances(plan: Plan) -> pd.DataFrame:
    rows = [
        [curve.label, curve.case.di, p.size, p.value, p.error, p.attempts, p.failures]
        for curve in plan.curves
        for p in curve.points
    ]
    return _frame(rows, ["curve", "di", "n", "recovery", "recovery_mc_error", "attempts", "failures"])


CURVES = "curves.csv"
BY_KIND: dict[str, dict[str, Callable[[Any], pd.DataFrame]]] = {
    "report": {"summary.csv": summary, "estimates.csv": estimates},
    "apply": {"prevalence.csv": prevalence},
    "screen": {"screen.csv": ranking},
    "simulation": {"bias.csv": bias},
    "plan": {"plan.csv": chances, "precision.csv": precision},
}


def of(document: Results) -> dict[str, pd.DataFrame]:
    found = {name: table(document) for name, table in BY_KIND[document.kind].items()}
    return found | (
        {CURVES: curves(document)} if isinstance(document, Report) and document.settings.get("trajectory") else {}
    )
