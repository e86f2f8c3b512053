"""validate.R: the report's numbers, and a script that recomputes them in R."""

import hashlib
from typing import Any

from mixreport.report.html import environment
from mixreport.report.text import panel_title
from mixreport.results import Condition, Panel, Report


def _rows(conditions: list[Condition] | None) -> list[dict[str, Any]] | None:
    return None if conditions is None else [condition.model_dump(exclude_defaults=True) for condition in conditions]


def _reported(report: Report, panel: Panel) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": panel_title(panel)}
    if panel.verdict == "not_assessable" or panel.censored:
        return entry | {
            "skip": "censored values, which mixtools cannot use" if panel.censored else "the report could not assess it"
        }
    known, em = panel.estimate("labelled"), panel.estimate("em")
    entry |= {
        "column": report.replay.columns[panel.marker],
        "rows": _rows(report.replay.strata[panel.stratum]),
        "family": panel.family,
    }
    entry["n"] = [panel.counts.control, panel.counts.case] if known else panel.counts.total
    if known:
        entry |= {
            "di_raw": panel.di_raw.value,
            "di": panel.di.value,
            "groups": [known.value(name) for name in panel.parameter_names[1:]],
        }
    if em:
        entry |= {
            "em": [em.value(name) for name in panel.parameter_names],
            "loglik": em.loglik,
            "r_check": panel.r_check.status,
        }
    return entry


def render_script(report: Report, beside: dict[str, bytes]) -> str:
    """`beside` holds the tables written next to the script, which it checks for changes."""
    return (
        environment()
        .get_template("validate.R")
        .render(
            replay=report.replay,
            original_md5=report.inputs[0].md5,
            case=_rows(report.replay.case),
            control=_rows(report.replay.control),
            seed=seed if isinstance(seed := report.settings.get("seed"), int) else 0,
            tables=[
                {"name": name, "md5": hashlib.md5(content, usedforsecurity=False).hexdigest()}
                for name, content in beside.items()
            ],
            panels=[_reported(report, panel) for panel in report.panels],
        )
    )
