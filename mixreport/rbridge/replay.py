"""How validate.R finds the values that were analysed."""

import numpy as np

from mixreport.read.observations.columns import Column
from mixreport.read.observations.reader import Observations
from mixreport.results.documents import Condition, Replay
from mixreport.scores import Score
from mixreport.scores.subjects import Subjects

# The layout of analysed-data.csv, with columns numbered from 1.
_STRATUM, _GROUP, _FIRST_MARKER = 1, 3, 4
DESIGN_COLUMNS = ("weights", "clusters", "design_strata")  # these come last, and are numbered back from −1


def _as_written(column: Column) -> bool:
    """Whether R finds the same numbers in a column, or else the same levels."""
    return column.plain or (column.joined is None and all(len(each) == 1 for each in column.levels.spellings[:-1]))


def _as_in_file(observations: Observations, name: str) -> bool:
    """Whether R's read.csv would find this marker's values in the data file."""
    if (column := observations.markers.get(name)) is None:
        return False
    return column.plain and np.array_equal(observations.values[observations.place_of[name]], column.values, True)


def replay(
    observations: Observations,
    wanted: dict[str, Subjects],
    scores: list[Score],
    checked: set[str],
    exported: str | None,
) -> Replay:
    """The data file itself where read.csv sees just what we saw; else the exported table, whose MD5 is `exported`.

    `checked` names the scores that R will recompute, in the strata `wanted`.
    """
    cohort, names = observations.cohort, [score.name for score in scores]
    groups, design = cohort.groups, cohort.design.columns if cohort.design else {}
    strata = {
        name: each.stratum.conditions
        for name, each in wanted.items()
        if each.stratum.conditions is not None and len(each.rows) == len(each.stratum.rows)
    }
    if (
        observations.inputs.data.plain
        and all(_as_in_file(observations, name) for name in checked)
        and len(strata) == len(wanted)
        and (groups is None or None not in (groups.case_rows, groups.control_rows))
        and all(each.plain if role == "weights" else _as_written(each) for role, each in design.items())
    ):
        case, control = (groups.case_rows, groups.control_rows) if groups else (None, None)
        columns = dict.fromkeys(names, 0) | {name: each.position + 1 for name, each in observations.markers.items()}
        md5, places = observations.inputs.files[0].md5, {role: each.position + 1 for role, each in design.items()}
        return Replay(source="data", md5=md5, case=case, control=control, strata=strata, columns=columns, design=places)
    case, control = ([Condition(column=_GROUP, test="in", levels=[x])] if groups else None for x in ("case", "control"))
    strata = {name: [Condition(column=_STRATUM, test="in", levels=[name])] for name in wanted}
    columns = {name: _FIRST_MARKER + place for place, name in enumerate(names)}
    places = {role: place - len(DESIGN_COLUMNS) for place, role in enumerate(DESIGN_COLUMNS)} if design else {}
    return Replay(
        source="export", md5=exported, case=case, control=control, strata=strata, columns=columns, design=places
    )
