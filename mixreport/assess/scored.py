"""What an assessment starts from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from mixreport.core import CASE, CONTROL, UNKNOWN, Array, Sample
from mixreport.core.rounding import decimals_of
from mixreport.inference.bootstrap import in_fixed_order
from mixreport.read.observations.markers import by_column
from mixreport.read.observations.reader import Covariate, Observations
from mixreport.results.assessment import About
from mixreport.results.records import Counts
from mixreport.scores import Score
from mixreport.scores.mending import End, diagnose, mended
from mixreport.scores.score import Learned, Unscorable
from mixreport.scores.subjects import Subjects
from mixreport.scores.visit import mends_of, outer_counts
from mixreport.spec import Spec


@dataclass(frozen=True, eq=False)
class Scored:
    """One score in one stratum. `everyone` has each subject, in their order, with NaN for a missing value.

    `sample` has those whom the verdict rests on, sorted by label and then value; `levels` and `covariates` are theirs.
    `recorded` is the same before a pile at one of its `ends` was censored. `trusted` is the user's --as-measured.
    `strata` has the unlabelled subjects of each stratum, where all are fitted as one. `learned` has the values before
    mending.
    """

    about: About
    learned: Learned
    labelled: bool
    trusted: bool
    everyone: Sample
    sample: Sample
    recorded: Sample
    ends: list[End]
    levels: Array
    covariates: list[Covariate]
    strata: dict[str, Sample] = field(default_factory=dict)

    @property
    def score(self) -> Score:
        return self.learned.score


def mostly_guessed(scored: Scored) -> bool:
    """Whether most cases were adjusted by a curve that was extended past the controls."""
    return any(each.code == "beyond_controls" and each.values["share"] > 0.5 for each in scored.learned.cautions)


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
    labelled, labels = observations.cohort.labelled, observations.cohort.labels[subjects.rows]
    try:
        learned = score.learned(observations, subjects, spec)
    except Unscorable as error:
        strata = ()
        learned = Learned(
            score, Sample(np.full(len(labels), np.nan), np.zeros(len(labels), np.int8), labels), obstacle=error.finding
        )
    score, everyone, counted = learned.score, learned.sample, (labels != UNKNOWN) | (not labelled)
    trusted = score.derived or score.name in observations.as_measured
    ends = [] if trusted else diagnose(everyone[counted & ~np.isnan(everyone.values)], score.name)
    recorded, everyone = mended(everyone, ends, "leave out"), mended(everyone, ends, "leave out", "censor")
    present = ~np.isnan(everyone.values)
    places = np.flatnonzero(present & ((everyone.labels != UNKNOWN) == labelled))
    places = places[in_fixed_order(recorded[places])]
    sample, outer = everyone[places].tidied(), outer_counts(ends)
    about = About(
        marker=score.name,
        label=score.label(by_column(observations.dataset, spec.names)),
        unit=score.unit(by_column(observations.dataset, spec.units)),
        score=score.model_dump(mode="json"),
        stratum=subjects.stratum.name,
        counts=count_labels(everyone[present].labels),
        missing=count_labels(everyone[~present].labels),
        censored=sample.censored,
        decimals=decimals_of(sample.exact),
        undeclared=sample.censored - recorded[places].censored,
        strays=(outer[0], outer[1]),
        piled=(outer[2], outer[3]),
        mends=mends_of(score, observations, subjects) if present.any() else {},
    )
    levels = observations.cohort.levels[subjects.rows[places]]
    theirs = [replace(each, values=each.values[places]) for each in covariates]
    parts = {
        each.stratum.name: mended(score.of(observations, replace(each, within=subjects)), ends, "leave out", "censor")
        for each in strata
    }
    parts = {name: part[part.labels == UNKNOWN] for name, part in parts.items()}
    return Scored(
        about,
        learned,
        labelled,
        trusted,
        everyone.tidied(),
        sample,
        recorded[places].tidied(),
        ends,
        levels,
        theirs,
        parts,
    )
