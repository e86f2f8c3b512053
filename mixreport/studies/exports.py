"""Files with a row per subject, made only on request."""

import hashlib
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from mixreport.assess.classifier import probabilities
from mixreport.assess.marker import Assessed
from mixreport.assess.scored import Scored
from mixreport.core import FAMILIES, Array, Sample
from mixreport.rbridge.mixtools import as_rds
from mixreport.rbridge.session import RSession
from mixreport.read.observations.reader import Covariate, Observations
from mixreport.results.assessment import Labelled, Latent, Unlabelled
from mixreport.results.csv import as_csv
from mixreport.results.documents import Cells
from mixreport.scores.subjects import Roster, Subjects

Values = dict[str, dict[str, Sample]]  # by score and stratum
_GROUP_NAMES = np.array(["control", "case", ""])
_SIDE_NAMES = np.array(["", "right", "left"])


def _subjects(observations: Observations, subjects: Subjects) -> pd.DataFrame:
    lines, labels = observations.inputs.data.lines[subjects.rows], observations.cohort.labels[subjects.rows]
    return pd.DataFrame({"stratum": subjects.stratum.name, "row": lines, "group": _GROUP_NAMES[labels]})


def values_by_stratum(observations: Observations, strata: dict[str, Subjects], scored: list[Scored]) -> Values:
    """Strata that were fitted as one take the score that was learned from all."""
    values: Values = {}
    for each in scored:
        values.setdefault(each.score.name, {})[each.about.stratum] = each.learned.sample
        for name in each.strata:
            part = replace(strata[name], within=strata[each.about.stratum])
            values[each.score.name][name] = each.score.of(observations, part)
    return values


def analysed_table(
    observations: Observations, strata: dict[str, Subjects], values: Values
) -> tuple[bytes, dict[str, Any]]:
    """The values as analysed, and the fields of a `Replay` that say where they are.

    There is a row per subject and stratum, and a column per score; then any censoring, covariates and survey design.
    """
    table = pd.concat([_subjects(observations, each) for each in strata.values()], ignore_index=True)
    columns = [table[name] for name in table]

    def added(name: str, cells: Any) -> int:
        columns.append(pd.Series(cells, name=name))
        return len(columns)

    def covariate_cells(covariate: Covariate) -> Array:
        numbers = np.concatenate([each.covariate(covariate).values for each in strata.values()])
        return (
            numbers
            if covariate.levels is None
            else np.array([*covariate.levels, ""])[np.nan_to_num(numbers, nan=-1).astype(int)]
        )

    blank = {name: Sample(np.full(len(each.rows), np.nan)) for name, each in strata.items()}
    samples = {name: Sample.joined(list((blank | parts).values())) for name, parts in values.items()}
    layout: dict[str, Any] = {"columns": {name: added(name, each.values) for name, each in samples.items()}}
    censored = {name: each.sides for name, each in samples.items() if each.sides is not None}
    layout["cells"] = {
        name: Cells(sides=added(f"{name} censored", _SIDE_NAMES[sides])) for name, sides in censored.items()
    }
    layout["covariates"] = {name: added(name, covariate_cells(each)) for name, each in observations.adjusters.items()}
    if design := observations.cohort.design:
        # A cluster with no subject here still counts towards the error, and gets a row of its own.
        rows = np.concatenate([each.rows for each in strata.values()])
        others = np.setdiff1d(np.arange(len(design.strata)), design.clusters[rows])
        clusters, weights = (
            np.append(design.clusters[rows], others),
            np.append(design.weights[rows], np.ones(len(others))),
        )
        parts = {"weights": weights, "clusters": clusters + 1, "design_strata": design.strata[clusters] + 1}
        layout["design"] = {role: added(role, cells) for role, cells in parts.items()}
        columns[1] = columns[1].astype("Int64")
    content = as_csv(pd.concat(columns, axis=1))
    return content, layout | {"md5": hashlib.md5(content, usedforsecurity=False).hexdigest()}


def subject_table(observations: Observations, roster: Roster, assessed: list[Assessed]) -> pd.DataFrame:
    """Each subject's probability of being a case (of component 2, without labels), by each report's classifier."""
    parts = []
    for each, scored, _ in assessed:
        subjects, probability = roster.with_pooled[each.about.stratum], np.full(len(scored.everyone), np.nan)
        sample, table = scored.learned.sample, _subjects(observations, subjects)
        table.insert(0, "marker", each.about.marker)
        if observations.cohort.id_column is not None:
            table.insert(2, "id", observations.cohort.id_column.ids[subjects.rows])
        if isinstance(each, Latent) and each.verdict != "not_feasible" and each.course:
            probability = expit(sample.values + logit(each.course.classes.share.value or 0))
        if isinstance(each, Labelled | Unlabelled) and (classifier := each.fitting.classifier):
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
