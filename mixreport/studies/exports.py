"""Files with a row per subject, made only on request."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from mixreport.assess.classifier import probabilities
from mixreport.assess.marker import Assessed
from mixreport.core import FAMILIES
from mixreport.rbridge.mixtools import as_rds
from mixreport.rbridge.replay import DESIGN_COLUMNS
from mixreport.rbridge.session import RSession
from mixreport.read.observations.reader import Observations
from mixreport.results.assessment import NotAssessable, Unlabelled
from mixreport.scores import Score
from mixreport.scores.subjects import Roster, Subjects

_GROUP_NAMES = np.array(["control", "case", ""])
_SIDE_NAMES = np.array(["", "right", "left"])


def _subjects(observations: Observations, subjects: Subjects) -> pd.DataFrame:
    lines, labels = observations.inputs.data.lines[subjects.rows], observations.cohort.labels[subjects.rows]
    return pd.DataFrame({"stratum": subjects.stratum.name, "row": lines, "group": _GROUP_NAMES[labels]})


def analysed_table(observations: Observations, strata: dict[str, Subjects], scores: list[Score]) -> pd.DataFrame:
    """The values as analysed: a row per subject and stratum, a column per score, then any censoring."""
    samples = {score.name: [score.of(observations, each) for each in strata.values()] for score in scores}
    columns = {name: np.concatenate([part.values for part in parts]) for name, parts in samples.items()}
    sides = {name: np.hstack([np.asarray(part.sides) for part in parts]) for name, parts in samples.items()}
    columns |= {f"{name} censored": _SIDE_NAMES[marks] for name, marks in sides.items() if marks.any()}
    subjects = pd.concat([_subjects(observations, each) for each in strata.values()], ignore_index=True)
    return pd.concat([subjects, pd.DataFrame(columns)], axis=1)


def cohort_table(observations: Observations, roster: Roster, scores: list[Score]) -> pd.DataFrame:
    """The same for everyone and for each stratum, then any survey design. A cluster with no subject has a row too."""
    table, design = analysed_table(observations, roster.with_pooled, scores), observations.cohort.design
    if design is None:
        return table
    rows = np.concatenate([each.rows for each in roster.with_pooled.values()])
    others = np.setdiff1d(np.arange(len(design.strata)), design.clusters[rows])
    clusters = np.append(design.clusters[rows], others)
    columns = np.append(design.weights[rows], np.ones(len(others))), clusters + 1, design.strata[clusters] + 1
    table = (
        pd.concat([table.astype(object), pd.DataFrame(index=len(table) + np.arange(len(others)))])
        if len(others)
        else table
    )
    return pd.concat([table, pd.DataFrame(dict(zip(DESIGN_COLUMNS, columns, strict=True)))], axis=1)


def subject_table(
    observations: Observations, roster: Roster, scores: list[Score], assessed: list[Assessed]
) -> pd.DataFrame:
    """Each subject's probability of being a case (of component 2, without labels), by each report's classifier."""
    parts, named = [], {score.name: score for score in scores}
    for each, scored, _ in assessed:
        subjects, probability = roster.with_pooled[each.about.stratum], np.full(len(scored.everyone), np.nan)
        sample, table = named[each.about.marker].of(observations, subjects), _subjects(observations, subjects)
        table.insert(0, "marker", each.about.marker)
        if observations.cohort.id_column is not None:
            table.insert(2, "id", observations.cohort.id_column.ids[subjects.rows])
        if not isinstance(each, NotAssessable) and (classifier := each.fitting.classifier):
            # A pile is placed by its recorded value, as a reader of the rule would place it.
            values = np.where(np.isnan(scored.everyone.values), np.nan, sample.values)
            if FAMILIES[classifier.family].logged:
                values = np.where(values <= 0, np.nanmin(values[values > 0]), values)
            probability = probabilities(classifier, replace(sample, values=values))
        if isinstance(each, Unlabelled) and each.strata:
            # The components and the cut-off are common to all strata; the name says where each subject belongs.
            for name, members in reversed(roster.strata.items()):
                table.loc[np.isin(subjects.rows, members.stratum.rows), "stratum"] = name
        censored = _SIDE_NAMES[0 if sample.sides is None else sample.sides]
        parts.append(table.assign(value=sample.values, probability=probability, censored=censored))
    whole = pd.concat(parts, ignore_index=True)
    return whole if (whole["censored"] != "").any() else whole.drop(columns="censored")


def rds_files(session: RSession, assessed: list[Assessed]) -> dict[str, bytes]:
    """A mixEM object for each converged, uncensored fit of normal components (on logs where analysed so)."""
    files = {}
    for number, (assessment, _, em) in enumerate(assessed, 1):
        if em is not None and em.converged and em.sample.sides is None and (family := em.mixture.family).normal_on_axis:
            words = [assessment.about.marker, assessment.about.stratum.removeprefix("all"), "log" * family.logged]
            slug = re.sub(r"[^A-Za-z0-9]+", "-", " ".join(words)).strip("-")[:80]
            files[f"fit-{number:03}-{slug}.rds"] = as_rds(session, family.to_axis(em.sample.values), em.mixture.on_axis)
    return files
