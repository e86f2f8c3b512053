"""validate.R: the report's numbers, and a script that recomputes them in R."""

from hashlib import md5
from typing import Any

from mixreport.report.html import environment
from mixreport.report.text import heading
from mixreport.results.assessment import Assessment, Labelled, NotAssessable
from mixreport.results.documents import Condition, Report


def _rows(conditions: list[Condition] | None) -> list[dict[str, Any]] | None:
    return None if conditions is None else [condition.model_dump(exclude_defaults=True) for condition in conditions]


def _reported(report: Report, each: Assessment) -> dict[str, Any]:
    about, entry = each.about, dict[str, Any](name=heading(each))
    if isinstance(each, NotAssessable) or about.declared:
        return entry | {
            "skip": "the report could not assess it"
            if isinstance(each, NotAssessable)
            else "values with declared limits"
        }
    fitting, names = each.fitting, each.fitting.parameter_names
    entry |= {"column": report.replay.columns[about.marker], "rows": _rows(report.replay.strata[about.stratum])}
    entry |= {
        "family": fitting.family,
        "n": about.counts.total,
        "strays": list(about.strays),
        "piled": list(about.piled),
    }
    if isinstance(each, Labelled) and (known := fitting.estimate("labelled")):
        entry |= {"n": [about.counts.control, about.counts.case], "di_raw": each.separation.di_raw.value}
        entry |= {"di": each.separation.di.value, "groups": [known.values[name] for name in names[1:]]}
    if em := fitting.estimate("em"):
        entry |= {"em": [em.values[name] for name in names], "loglik": em.loglik}
    return entry


def render_script(report: Report, beside: dict[str, bytes]) -> str:
    """`beside` holds the tables written next to the script, which it checks for changes."""
    seed, hashes = (
        report.settings.get("seed"),
        {name: md5(table, usedforsecurity=False) for name, table in beside.items()},
    )
    context: dict[str, Any] = {
        "doc": report,
        "case": _rows(report.replay.case),
        "control": _rows(report.replay.control),
    }
    context |= {"tables": [{"name": name, "md5": each.hexdigest()} for name, each in hashes.items()]}
    context |= {"assessments": [_reported(report, each) for each in report.assessments]}
    return environment().get_template("validate.R").render(context, seed=seed if isinstance(seed, int) else 0)
