"""What an assessment starts from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from mixreport.assess.mending import End, diagnose, mended
from mixreport.core import CASE, CONTROL, LEFT, RIGHT, UNKNOWN, Array, Sample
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
    """One score in one stratum. `everyone` has each subject, in their order, with NaN for a missing value.

    `sample` has those whom the verdict rests on, sorted by label and then value; `levels` and `covariates` are theirs.
    `recorded` is the same before a pile at one of its `ends` was censored. `trusted` is the user's --as-measured.
    `strata` has the unlabelled subjects of each stratum, where all are fitted as one.
    """

    about: About
    labelled: bool
    trusted: bool
    everyone: Sample
    sample: Sample
    recorded: Sample
    ends: list[End]
    levels: Array
    covariates: list[Covariate]
    strata: dict[str, Sample] = field(default_factory=dict)


def count_labels(labels: Array | None) -> Counts:
    control, case, unlabelled = (int(np.sum(labels == each)) for each in (CONTROL, CASE, UNKNOWN))
    return Counts(control=control, case=case, unlabelled=unlabelled)


def apply_score(
    score: Score,
    observations: Observations,
    subjects: Subjects,
    covariates: list[Covariate],
    spec: Spec,
    strata: Iterable[Subjects] = (),
) -> Scored:
    everyone, labelled = score.of(observations, subjects), observations.cohort.labelled
    counted = np.asarray(everyone.labels != UNKNOWN) | (not labelled)
    trusted = score.name in observations.as_measured
    ends = [] if trusted else diagnose(everyone[counted & ~np.isnan(everyone.values)], score.name)
    recorded, everyone = mended(everyone, ends, "leave out"), mended(everyone, ends, "leave out", "censor")
    present = ~np.isnan(everyone.values)
    places = np.flatnonzero(present & ((everyone.labels != UNKNOWN) == labelled))
    places = places[in_fixed_order(recorded[places])]
    sample, outer = everyone[places].tidied(), {(end.action, end.side): end.distinct for end in ends}
    about = About(
        marker=score.name,
        label=by_column(observations.dataset, spec.names).get(score.name, score.name),
        unit=by_column(observations.dataset, spec.units).get(score.name),
        score=score.model_dump(),
        stratum=subjects.stratum.name,
        counts=count_labels(everyone[present].labels),
        missing=count_labels(everyone[~present].labels),
        censored=sample.censored,
        undeclared=sample.censored - recorded[places].censored,
        strays=(outer.get(("leave out", LEFT), 0), outer.get(("leave out", RIGHT), 0)),
        piled=(outer.get(("censor", LEFT), 0), outer.get(("censor", RIGHT), 0)),
    )
    levels = observations.cohort.levels[subjects.rows[places]]
    theirs = [replace(each, values=each.values[places]) for each in covariates]
    parts = {each.stratum.name: mended(score.of(observations, each), ends, "leave out", "censor") for each in strata}
    parts = {name: part[part.labels == UNKNOWN] for name, part in parts.items()}
    return Scored(
        about, labelled, trusted, everyone.tidied(), sample, recorded[places].tidied(), ends, levels, theirs, parts
    )
