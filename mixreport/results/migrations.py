"""Each step takes a stored document of one format to the next, and loses nothing. Never change a released step."""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

# Format 1 did not store what it was judged by.
_THRESHOLDS_1 = {
    **{"excellent_di": 0.8, "good_di": 0.55, "poor_di": 0.3, "paper_tolerance": 1e-4, "discovery_rate": 0.1},
    **{"weight_tolerance": 0.1, "mean_tolerance": 0.5, "disparity_kept": 0.5, "less_skew": 0.5, "better_bic": 10},
    **{"usual_resample": 2000, "largest_resample": 20_000, "large_pile": 0.2, "hopeless_recovery": 0.3},
    **{"fewest_in_group": 10, "smallest_share": 0.05, "always_enough": 50, "narrow_ratio": 0.25, "spike_ratio": 0.01},
}
_COMPARED = ("weight", "mean1", "mean2", "sd1", "sd2", "loglik")
_ERRORS = ("weight", "location1", "location2", "scale1", "scale2")


def _worded(text: str, code: str = "") -> Json:
    return {"code": code or "stored_text", "text": text}


def _all_worded(*texts: str) -> list[Json]:
    return [_worded(text) for text in texts if text]


def _classifier(panel: Json) -> Json | None:
    rule = panel["decision"]
    if rule is None or (panel["recovery"] and rule["own_rates"] is None):
        return None
    every = rule["cutoffs"]
    kept = [each for each in every if each["supported"]] or [each for each in every if each["beyond"]] or every
    known = {"family": panel["family"], "curve": {}, "worded": (rule["text"], rule["condition"])}
    return rule | known | {"cutoffs": kept, "dropped": [each for each in every if each not in kept]}


def _assessment(panel: Json, visit: str) -> Json:
    """Each new record takes its own fields from the flat old one."""
    check = panel["r_check"]
    rows = zip(_COMPARED, check["ours"], check["theirs"], check["differences"], check["tolerances"], strict=False)
    table = {name: dict(zip(("ours", "theirs", "difference", "tolerance"), row, strict=True)) for name, *row in rows}
    judged: Json = panel | {
        "about": panel | {"score": {"kind": "single", "marker": panel["marker"], "visit": visit}},
        "reason": _worded(panel["reason"], panel["rule"]),
        "cautions": [_worded(note["message"], note["code"]) for note in panel["cautions"]],
        "r_check": check | {"table": table} | {part: _all_worded(check[part]) for part in ("detail", "scope")},
    }
    if panel["verdict"] == "not_assessable":
        return judged | {"kind": "not_assessable"}
    judged["fitting"] = panel | {
        "transform": "log" if panel["family"] == "lognormal" else "none",
        "scale_reason": _worded(panel["scale_reason"]),
        "estimates": [each | {"findings": _all_worded(each["note"])} for each in panel["estimates"]],
        "classifier": _classifier(panel),
    }
    if panel["recovery"] is None:
        return judged | {"kind": "unlabelled"}
    own_recovery = (panel["recovery_in_study"] or panel["recovery"])["value"]
    seldom = own_recovery < _THRESHOLDS_1["hopeless_recovery"] and panel["method"] != "none"
    return judged | {
        "kind": "labelled",
        "separation": panel | {"raw_groups": dict(zip(_COMPARED[1:], panel["raw_groups"], strict=False))},
        "accuracy": panel["decision"] if judged["fitting"]["classifier"] else None,
        "guidance": _all_worded(*panel["guidance"]) + [{"code": "seldom_found"}] * seldom,
        "trials": [
            trial | {part: dict(zip(_ERRORS, trial[part], strict=True)) for part in ("bias", "spread")}
            for trial in panel["trials"]
        ],
    }


def _sentences_to_findings(old: Json) -> Json:
    new = old | {"format": 2, "thresholds": _THRESHOLDS_1}
    if intake := old.get("intake"):
        new["intake"] = intake | {
            "left_out": [(_worded(reason), rows) for reason, rows in intake["left_out"].items()],
            "unused_columns": {name: _worded(reason) for name, reason in intake["unused_columns"].items()},
            "notes": _all_worded(*intake["notes"]),
        }
    if old["kind"] == "plan":
        new |= {"statement": _all_worded(old["statement"]), "cautions": _all_worded(*old["cautions"])}
    if old["kind"] == "report":
        new["assessments"] = [_assessment(panel, old["settings"].get("visit", "first")) for panel in old["panels"]]
        new["rules"] = [rule | {"worded": (rule["asks"], rule["source"])} for rule in old["rules"]]
        new["balance"] = [row | {side: _worded(row[side]) for side in ("control", "case")} for row in old["balance"]]
    return new


STEPS: dict[int, Callable[[Json], Json]] = {1: _sentences_to_findings}
