"""Results as data frames, and data frames as CSV."""

from typing import Any

import pandas as pd

from mixreport.results import Counts, Decision, Interval, Panel, Plan, Report, Screen, Simulation

_PARAMETER_COLUMNS = ["estimate", "se", "low", "high", "bootstrap_low", "bootstrap_high"]
_ESTIMATE_COLUMNS = [
    "marker",
    "stratum",
    "family",
    "method",
    "status",
    "parameter",
    *_PARAMETER_COLUMNS,
    "loglik",
    "note",
]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _with_limits(name: str, interval: Interval) -> dict[str, float | None]:
    return {name: interval.value, f"{name}_low": interval.low, f"{name}_high": interval.high}


def _summary_row(panel: Panel, labelled: bool) -> dict[str, Any]:
    counts: Counts = panel.counts
    decision, recovery, evidence = panel.decision or Decision(text=""), panel.recovery, panel.evidence
    return {
        "marker": panel.marker,
        "stratum": panel.stratum,
        "n": counts.control + counts.case if labelled else counts.total,
        "n_control": counts.control if labelled else None,
        "n_case": counts.case if labelled else None,
        "n_unlabelled": counts.unlabelled,
        "n_missing": panel.missing.total,
        "n_censored": panel.censored,
        "di_raw": panel.di_raw.value,
        "transform": panel.transform,
        "family": panel.family,
        **_with_limits("di", panel.di),
        "di_chance": panel.di_chance,
        "di_free": panel.di_free,
        "hosmer_h": panel.hosmer_h,
        "nityasuddhi_d": panel.nityasuddhi_d,
        **_with_limits("auc", panel.auc),
        "direction": panel.direction,
        "band": panel.band,
        "driver": panel.driver,
        "method": panel.method,
        "recovery": recovery and recovery.value,
        "recovery_mc_error": recovery and recovery.error,
        "sensitivity": decision.sensitivity.value,
        "specificity": decision.specificity.value,
        "prevalence": decision.prevalence,
        "ppv": decision.ppv,
        "npv": decision.npv,
        "rule": decision.text or None,
        "rule_stable": None if decision.own_rates is None else "yes" if decision.stable else "no",
        **_with_limits("phi_cc", panel.phi_cc),
        "p_two_groups": evidence and evidence.p_value,
        "di_fitted_low": evidence and evidence.di_fitted_low,
        **{f"bic_{family}": panel.bic.get(family) for family in ("normal", "lognormal", "weibull")},
        "verdict": panel.verdict,
        "reason": panel.reason,
        "cautions": ";".join(note.code for note in panel.cautions) or None,
        "r_check": panel.r_check.status,
        "r_detail": panel.r_check.detail,
    }


def _frame(rows: Any, columns: list[str] | None = None) -> pd.DataFrame:
    """A column with nothing in it is NaN, as it would be when read from the CSV."""
    frame = pd.DataFrame(rows, columns=columns)
    return frame.astype({name: float for name in frame if frame[name].isna().all()})


def summary(report: Report) -> pd.DataFrame:
    return _frame([_summary_row(panel, report.intake.groups is not None) for panel in report.panels])


def estimates(report: Report) -> pd.DataFrame:
    """A row per marker, stratum, method and parameter. A fit that failed has one row, without numbers."""
    rows = []
    for panel in report.panels:
        for estimate in panel.estimates:
            head = [panel.marker, panel.stratum, panel.family, estimate.method, estimate.status]
            cells = [
                [name, p.value, p.se, p.low, p.high, p.bootstrap_low, p.bootstrap_high]
                for name, p in estimate.parameters.items()
            ]
            rows += [[*head, *row, estimate.loglik, estimate.note or None] for row in cells or [[None] * 7]]
    return _frame(rows, _ESTIMATE_COLUMNS)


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


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def as_csv(frame: pd.DataFrame) -> bytes:
    """UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    frame = frame.copy(deep=False)
    for position, kind in enumerate(frame.dtypes):
        if kind.kind not in "biuf":
            frame.isetitem(position, frame.iloc[:, position].map(_inert))
    return frame.to_csv(index=False, header=[_inert(name) for name in frame.columns], lineterminator="\n").encode(
        errors="replace"
    )
