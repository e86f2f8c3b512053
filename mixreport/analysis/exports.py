"""Files with a row per subject, made only on request, and the way validate.R finds the same rows."""

import re

import numpy as np
import pandas as pd

from mixreport.analysis.panel import Assessed
from mixreport.core.sample import CASE, CONTROL
from mixreport.rbridge.mixtools import as_rds
from mixreport.rbridge.session import RSession
from mixreport.read.cohort import Stratum
from mixreport.read.study import Study
from mixreport.results import Condition, Replay

_GROUP_NAMES = np.array(["control", "case", ""])
_SIDE_NAMES = np.array(["", "right", "left"])
_FIRST_MARKER = 4


def _subjects(study: Study, stratum: Stratum) -> pd.DataFrame:
    rows = stratum.subjects.rows
    return pd.DataFrame(
        {
            "stratum": stratum.name,
            "row": study.files.dataset.data.table.lines[rows],
            "group": _GROUP_NAMES[study.cohort.labels[rows]],
        }
    )


def analysed_table(study: Study) -> pd.DataFrame:
    """The values as analysed: a row per subject and stratum, a column per marker, then any censoring."""
    parts = []
    for stratum in study.cohort.strata:
        samples = {marker.name: study.sample(marker, stratum) for marker in study.markers}
        columns = {name: sample.values for name, sample in samples.items()}
        columns |= {
            f"{each.name} censored": _SIDE_NAMES[samples[each.name].sides] for each in study.markers if each.sides.any()
        }
        parts.append(pd.concat([_subjects(study, stratum), pd.DataFrame(columns)], axis=1))
    return pd.concat(parts, ignore_index=True)


def subject_table(study: Study, assessed: list[Assessed]) -> pd.DataFrame:
    """Each subject's probability of component 2 (the cases, with labels) under each blind fit."""
    markers, strata = ({each.name: each for each in study.markers}, {each.name: each for each in study.cohort.strata})
    parts = []
    for each in assessed:
        stratum = strata[each.panel.stratum]
        sample, table = study.sample(markers[each.panel.marker], stratum), _subjects(study, stratum)
        table.insert(0, "marker", each.panel.marker)
        if study.cohort.ids is not None:
            table.insert(2, "id", study.cohort.ids[stratum.subjects.rows])
        probability = np.nan if each.em is None else each.em.mixture.posterior(sample.values, sample.sides)
        parts.append(table.assign(value=sample.values, probability=probability))
    return pd.concat(parts, ignore_index=True)


def rds_files(session: RSession, assessed: list[Assessed]) -> dict[str, bytes]:
    """A mixEM object for each converged, uncensored fit of normal components (on logs where analysed so)."""
    files = {}
    for number, each in enumerate(assessed, 1):
        if each.em is not None and each.em.converged and each.em.sample.sides is None and each.em.family != "weibull":
            words = [
                each.panel.marker,
                each.panel.stratum.removeprefix("all"),
                "log" if each.panel.transform == "log" else "",
            ]
            slug = re.sub(r"[^A-Za-z0-9]+", "-", " ".join(words)).strip("-")[:80]
            values = each.em.mixture.family.to_axis(each.em.sample.values)
            files[f"fit-{number:03}-{slug}.rds"] = as_rds(session, values, each.em.mixture.vector)
    return files


def replay(study: Study, assessed: list[Assessed]) -> Replay:
    """validate.R reads the data file itself where read.csv sees just what we saw; else the exported table."""
    checked = {each.panel.marker for each in assessed if each.em is not None and not each.panel.censored}
    groups, strata = study.cohort.groups, study.cohort.strata
    direct = (
        study.files.dataset.data.table.plain
        and all(marker.plain for marker in study.markers if marker.name in checked)
        and all(stratum.conditions is not None for stratum in strata)
        and (groups is None or groups.case_rows is not None)
    )
    if direct:
        return Replay(
            source="data",
            md5=study.files.inputs[0].md5,
            case=groups.case_rows if groups else None,
            control=groups.control_rows if groups else None,
            strata={stratum.name: stratum.conditions or [] for stratum in strata},
            columns={marker.name: marker.column.position + 1 for marker in study.markers},
        )
    case, control = (
        [Condition(column=3, test="in", levels=[_GROUP_NAMES[code]])] if groups else None for code in (CASE, CONTROL)
    )
    return Replay(
        source="export",
        md5=None,
        case=case,
        control=control,
        strata={stratum.name: [Condition(column=1, test="in", levels=[stratum.name])] for stratum in strata},
        columns={marker.name: _FIRST_MARKER + place for place, marker in enumerate(study.markers)},
    )
