"""How validate.R finds the values that were analysed."""

from typing import Any

from mixreport.rbridge.cells import cells_of, covariate_as_written, spelled_once, visits_of
from mixreport.read.observations.reader import Observations
from mixreport.results.documents import Condition, Replay
from mixreport.scores import Score
from mixreport.scores.subjects import Subjects

_STRATUM, _GROUP = 1, 3  # columns of the exported table


def _from_file(
    observations: Observations, wanted: dict[str, Subjects], names: list[str], checked: list[Score]
) -> Replay | None:
    cohort, table = observations.cohort, observations.inputs.data
    groups, design = cohort.groups, cohort.design.columns if cohort.design else {}
    strata = {name: each.stratum.conditions for name, each in wanted.items() if each.stratum.conditions is not None}
    if not table.plain or len(strata) < len(wanted) or (groups and None in (groups.case_rows, groups.control_rows)):
        return None
    repeated = any(len(each.rows) < len(each.stratum.rows) for each in wanted.values())
    visits = visits_of(observations) if repeated and not design else None
    if any(score.over_time for score in checked) and not (visits := visits_of(observations)):
        return None
    cells = {name: cells_of(observations, name) for name in {name for score in checked for name in score.consulted}}
    covariates = {each.name: observations.adjusters[each.name] for score in checked for each in score.covariates}
    if (repeated and not visits) or None in cells.values() or not all(map(covariate_as_written, covariates.values())):
        return None
    if not all(each.plain if role == "weights" else spelled_once(each) for role, each in design.items()):
        return None
    return Replay(
        source="data",
        md5=observations.inputs.files[0].md5,
        case=groups.case_rows if groups else None,
        control=groups.control_rows if groups else None,
        strata=strata,
        columns=dict.fromkeys(names, 0) | {name: each.position + 1 for name, each in observations.markers.items()},
        design={role: each.position + 1 for role, each in design.items()},
        cells={name: each for name, each in sorted(cells.items()) if each and each.model_dump(exclude_defaults=True)},
        covariates={name: each.column.position + 1 for name, each in covariates.items()},
        visits=visits,
        reads_limits=True,
    )


def replay(
    observations: Observations,
    wanted: dict[str, Subjects],
    names: list[str],
    checked: list[Score],
    exported: dict[str, Any] | None,
) -> Replay:
    """The data file itself where R would see just what we saw; else the exported table, whose fields are `exported`.

    Of the scores with these `names`, R recomputes those `checked`, in the strata `wanted`.
    """
    if direct := _from_file(observations, wanted, names, checked):
        return direct
    known = observations.cohort.groups is not None
    case, control = ([Condition(column=_GROUP, test="in", levels=[x])] if known else None for x in ("case", "control"))
    strata = {name: [Condition(column=_STRATUM, test="in", levels=[name])] for name in wanted}
    layout = exported or {"md5": None, "columns": dict.fromkeys([*names, *observations.markers], 0)}
    return Replay(source="export", case=case, control=control, strata=strata, reads_limits=True, **layout)
