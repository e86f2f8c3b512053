"""What an assessment starts from."""

from dataclasses import dataclass, replace

import numpy as np

from mixreport.core import CASE, CONTROL, UNKNOWN, Array, Sample
from mixreport.inference.bootstrap import in_fixed_order
from mixreport.read.observations.markers import by_column
from mixreport.read.observations.reader import Covariate, Observations
from mixreport.results.assessment import About
from mixreport.results.records import Counts
from mixreport.scores import Score
from mixreport.scores.subjects import Subjects
from mixreport.spec import Spec


@dataclass(frozen=True, eq=False)
class Scored:
    """One score in one stratum. `everyone` has all who have a value, labelled or not.

    `sample` has those whom the verdict rests on, sorted by label and then value; `levels` and `covariates` are theirs.
    """

    about: About
    labelled: bool
    everyone: Sample
    sample: Sample
    levels: Array
    covariates: list[Covariate]


def count_labels(labels: Array | None) -> Counts:
    control, case, unlabelled = (int(np.sum(labels == each)) for each in (CONTROL, CASE, UNKNOWN))
    return Counts(control=control, case=case, unlabelled=unlabelled)


def apply_score(
    score: Score, observations: Observations, subjects: Subjects, covariates: list[Covariate], spec: Spec
) -> Scored:
    everyone, labelled = score.of(observations, subjects), observations.cohort.groups is not None
    present = ~np.isnan(everyone.values)
    places = np.flatnonzero(present & (everyone.labels != UNKNOWN) if labelled else present)
    places = places[in_fixed_order(everyone[places])]
    sample = everyone[places].tidied()
    about = About(
        marker=score.name,
        label=by_column(observations.dataset, spec.names).get(score.name, score.name),
        unit=by_column(observations.dataset, spec.units).get(score.name),
        score=score.model_dump(),
        stratum=subjects.stratum.name,
        counts=count_labels(everyone[present].labels),
        missing=count_labels(everyone[~present].labels),
        censored=sample.censored,
    )
    levels = observations.cohort.levels[subjects.rows[places]]
    theirs = [replace(each, values=each.values[places]) for each in covariates]
    return Scored(about, labelled, everyone[present].tidied(), sample, levels, theirs)
