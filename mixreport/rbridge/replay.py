"""How validate.R finds the values that were analysed."""

import numpy as np

from mixreport.read.observations.reader import Observations
from mixreport.results.assessment import Assessment
from mixreport.results.documents import Condition, Replay
from mixreport.scores.subjects import Roster

# The layout of analysed-data.csv, with columns numbered from 1.
_STRATUM, _GROUP, _FIRST_MARKER = 1, 3, 4


def _as_in_file(observations: Observations, name: str) -> bool:
    """Whether R's read.csv would find this marker's values in the data file."""
    if (column := observations.markers.get(name)) is None:
        return False
    return column.plain and np.array_equal(observations.values[observations.place_of[name]], column.values, True)


def replay(observations: Observations, roster: Roster, assessments: list[Assessment], exported: str | None) -> Replay:
    """The data file itself where read.csv sees just what we saw; else the exported table, whose MD5 is `exported`."""
    groups, names = observations.cohort.groups, dict.fromkeys(each.about.marker for each in assessments)
    checked = {each.about.marker for each in assessments if each.kind != "not_assessable" and not each.about.declared}
    strata = {
        name: each.stratum.conditions
        for name, each in roster.strata.items()
        if each.stratum.conditions is not None and len(each.rows) == len(each.stratum.rows)
    }
    if (
        observations.inputs.data.plain
        and all(_as_in_file(observations, name) for name in checked)
        and len(strata) == len(roster.strata)
        and (groups is None or None not in (groups.case_rows, groups.control_rows))
    ):
        case, control = (groups.case_rows, groups.control_rows) if groups else (None, None)
        columns = dict.fromkeys(names, 0) | {name: each.position + 1 for name, each in observations.markers.items()}
        md5 = observations.inputs.files[0].md5
        return Replay(source="data", md5=md5, case=case, control=control, strata=strata, columns=columns)
    case, control = ([Condition(column=_GROUP, test="in", levels=[x])] if groups else None for x in ("case", "control"))
    strata = {name: [Condition(column=_STRATUM, test="in", levels=[name])] for name in roster.strata}
    columns = {name: _FIRST_MARKER + place for place, name in enumerate(names)}
    return Replay(source="export", md5=exported, case=case, control=control, strata=strata, columns=columns)
