"""validate.R: the report's numbers, and a script that recomputes them in R."""

from hashlib import md5
from typing import Any

from mixreport.report.html import environment
from mixreport.report.text import heading
from mixreport.results.assessment import Assessment, Labelled, Latent, NotAssessable, Unlabelled
from mixreport.results.documents import POOLED, Application, Condition, Replay, Report
from mixreport.results.pilot import Tally


def _rows(conditions: list[Condition] | None) -> list[dict[str, Any]] | None:
    return None if conditions is None else [condition.model_dump(exclude_defaults=True) for condition in conditions]


def _inputs(replay: Replay, name: str, score: dict[str, Any], mends: dict[str, list[int]]) -> dict[str, Any]:
    """Where R finds what a score is made from."""
    if score["kind"] == "trajectory" and replay.source == "export":  # that table has its score, but no visits
        score = {"kind": "single", "marker": name}
    base = score.get("base", score)
    names = [base[key] for key in ("marker", "over", "under") if key in base]
    names = names or (score["members"] if score.get("folds") else [term["marker"] for term in score["terms"]])
    cells = {name: each.model_dump(exclude_defaults=True) for name, each in replay.cells.items()}
    markers = [
        {"name": name, "column": replay.columns[name], "mends": mends.get(name)} | cells.get(name, {}) for name in names
    ]
    covariates = [each | {"column": replay.covariates.get(each["name"])} for each in score.get("adjusters", [])]
    unused = ("shown", "expected", "merit", "members", "adjusters", "title", "base_unit", "visit")
    return {
        "markers": markers,
        "covariates": covariates,
        "score": {key: part for key, part in score.items() if key not in unused},
    }


def _reported(report: Report, each: Assessment) -> dict[str, Any]:
    about, entry = each.about, dict[str, Any](name=heading(each))
    if isinstance(each, NotAssessable):
        return entry | {"skip": "the report could not assess it"}
    if isinstance(each, Latent):
        return entry | {"skip": "latent classes, which only the report's own R check refits"}
    if about.declared and not report.replay.reads_limits:
        return entry | {"skip": "values with declared limits"}
    fitting, names = each.fitting, each.fitting.parameter_names
    entry |= _inputs(report.replay, about.marker, about.score, about.mends) | {
        "rows": _rows(report.replay.strata[about.stratum])
    }
    entry |= {
        "family": fitting.family,
        "n": about.counts.unlabelled,
        "strays": list(about.strays),
        "piled": list(about.piled),
    }
    if isinstance(each, Labelled) and (known := fitting.estimate("labelled")):
        entry |= {"n": [about.counts.control, about.counts.case], "di_raw": each.separation.di_raw.value}
        entry |= {"di": each.separation.di.value, "groups": [known.values[name] for name in names[1:]]}
        auc, pilot = each.separation.auc, report.pilot_of(about.marker, about.stratum)
        aimed = about.score["kind"] in ("combined", "trajectory")
        entry |= {
            "auc": [auc.value, auc.low, auc.high],
            "widening": report.thresholds.get("cross_fit_error") if aimed else None,
        }
        entry["rates"] = each.accuracy and each.accuracy.own_rates
        if pilot is not None:
            curve = pilot.curve.model_dump(include={"knots", "log_ratios"})
            entry["pilot"] = curve | {"cutoffs": [cutoff.value for cutoff in pilot.cutoffs], "rates": pilot.own_rates}
    if (rule := fitting.classifier) and rule.curve and rule.cutoffs:
        cutoffs = {
            "cutoffs": [each.value for each in rule.cutoffs],
            "within": [(each.resolution or 0) / 100 for each in rule.cutoffs],
        }
        entry["rule"] = cutoffs | {"fit": [rule.curve[name] for name in names], "lowest": rule.lowest_are_cases}
    if isinstance(each, Unlabelled):
        anchored, rows = fitting.estimate("em_partial"), report.replay.strata
        entry["anchored"] = anchored and [anchored.values[name] for name in names]
        entry["strata"] = [
            {"name": part.stratum, "share": part.share.value, "rows": _rows(rows[part.stratum])}
            for part in each.strata
            if part.share.value is not None
        ]
    if em := fitting.estimate("em"):
        entry |= {"em": [em.values[name] for name in names], "loglik": em.loglik}
    return entry


def _counted(application: Application, each: Tally) -> dict[str, Any]:
    entry = dict[str, Any](name=each.label + ("" if each.stratum == POOLED else f" ({each.stratum})"))
    if each.count is None:
        return entry | {"skip": f"there is no share ({each.status})"}
    entry |= {"n": each.n, "share": each.count.share.value, "se": each.count.se_cohort}
    if (moments := each.count.moments) is None or (pilot := application.pilot_of(each)) is None:
        own = enumerate(application.tallies, 1)
        return entry | {
            "strata": [at for at, part in own if part.marker == each.marker and part.count and part is not each]
        }
    entry |= _inputs(application.replay, each.marker, pilot.score, each.mends) | {
        "rows": _rows(application.replay.strata[each.stratum])
    }
    entry["alone"] = any(caution.code == "one_cluster" for caution in each.cautions)
    return entry | {
        "strays": each.strays,
        "curve": application.pilots.index(pilot) + 1,
        "tilt": moments.tilt,
        "means": list(moments.means),
    }


def render_script(document: Report | Application, beside: dict[str, bytes]) -> str:
    """`beside` holds the tables written next to the script, which it checks for changes."""
    hashes = [{"name": name, "md5": md5(table, usedforsecurity=False).hexdigest()} for name, table in beside.items()]
    context: dict[str, Any] = {
        "doc": document,
        "tables": hashes,
        "visits": document.replay.visits and dict(document.replay.visits),
    }
    if isinstance(document, Application):
        context |= {
            "export_name": "cohort-data.csv",
            "assessments": [_counted(document, each) for each in document.tallies],
        }
        context["everyone"] = _rows(document.replay.strata[POOLED])
        curves = [each.curve.model_dump(exclude={"cases"}) for each in document.pilots]
        return environment().get_template("validate_apply.R").render(context, curves=curves)
    context |= {
        "export_name": "analysed-data.csv",
        "case": _rows(document.replay.case),
        "control": _rows(document.replay.control),
    }
    context |= {"assessments": [_reported(document, each) for each in document.assessments]}
    seed = document.settings.get("seed")
    return environment().get_template("validate.R").render(context, seed=seed if isinstance(seed, int) else 0)
