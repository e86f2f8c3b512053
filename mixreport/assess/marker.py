"""One score in one stratum, from its values to its verdict."""

from typing import NamedTuple

import numpy as np

from mixreport.assess import cautions
from mixreport.assess.doubts import other_readings
from mixreport.assess.labelled import assess_labelled
from mixreport.assess.scale import blind_fits
from mixreport.assess.scored import Scored
from mixreport.assess.unlabelled import assess_unlabelled
from mixreport.core import FAMILIES, Fit, Mixture, Status
from mixreport.core.adequacy import FEWEST_DISTINCT, FEWEST_FOR_SPREAD, FEWEST_VALUES, WIDEST_RANGE, failure
from mixreport.findings import Finding
from mixreport.results.assessment import Assessment, NotAssessable
from mixreport.scores.mending import for_family, positive, too_coarse
from mixreport.spec import Spec


class Assessed(NamedTuple):
    """An assessment, with what it was made from, and the blind EM fit behind it if there is one."""

    assessment: Assessment
    scored: Scored
    em: Fit | None


def _obstacle(scored: Scored, spec: Spec) -> Finding | None:
    sample, counts = scored.sample, scored.about.counts
    if scored.learned.obstacle:
        return scored.learned.obstacle
    if stops := [end.finding for end in scored.ends if end.action == "stop"]:
        return stops[0]
    if scored.labelled and min(counts.control, counts.case) < FEWEST_FOR_SPREAD:
        return Finding.of("small_groups", fewest=FEWEST_FOR_SPREAD, **dict(counts))
    if len(sample) < FEWEST_VALUES:
        return Finding.of("small_sample", size=len(sample), fewest=FEWEST_VALUES)
    if (distinct := len(np.unique(sample.exact))) < FEWEST_DISTINCT:
        return Finding.of("few_distinct", distinct=distinct, censored=sample.censored, fewest=FEWEST_DISTINCT)
    if not 1 / WIDEST_RANGE < float(sample.values.max()) - float(sample.values.min()) < WIDEST_RANGE:
        return failure(Status.not_finite)
    if scored.labelled and any(np.ptp(group) == 0 for group in sample.groups()):
        return Finding("constant_group")
    family = FAMILIES.get(spec.fixed_family or "")
    if family and for_family(sample, family) is None:
        count = np.count_nonzero(sample.values <= 0)
        return Finding.of("needs_positive", column=scored.about.marker, count=count, family=family.label)
    return None


def assess(scored: Scored, spec: Spec, obstacle: Finding | None = None, start: Mixture | None = None) -> Assessed:
    """`start` is a further place for the blind fit of its family to climb from."""
    if scored.score.signed:  # any logs were taken of its markers
        spec = spec.model_copy(update={"family": "auto", "transform": "none"})
    assessed = _as_it_stands(scored, spec, obstacle, start)
    if assessed.assessment.verdict in ("borderline", "not_feasible") and not scored.trusted:
        verdict_only = spec.model_copy(update={"trials": 0})  # the trials choose a method, and no verdict rests on them
        for other, doubt in other_readings(scored, assessed.assessment):
            if _as_it_stands(other, verdict_only).assessment.verdict == "feasible":
                return _as_it_stands(scored, spec, doubt)
    return assessed


def _as_it_stands(
    scored: Scored, spec: Spec, obstacle: Finding | None = None, start: Mixture | None = None
) -> Assessed:
    about, sample, found = (
        scored.about,
        scored.sample,
        [*scored.learned.cautions, *(end.finding for end in scored.ends)],
    )
    if reason := obstacle or _obstacle(scored, spec):
        return Assessed(
            NotAssessable(about=about, verdict="not_assessable", reason=reason, cautions=found), scored, None
        )
    assessment, em = (assess_labelled if scored.labelled else assess_unlabelled)(
        scored, blind_fits(sample, start), spec
    )
    overlap = assessment.reason.code in ("poor_band", "shape_inflates")  # known groups overlap however they are rounded
    if assessment.verdict == "not_feasible" and not overlap and (reason := too_coarse(sample)):
        return _as_it_stands(scored, spec, reason)
    found += cautions.of_values(sample) + cautions.of_missing(about.counts, about.missing)
    found += assessment.cautions
    if em is not None and not any(each.code == "outliers" for each in found):
        found += cautions.of_extremes(em.sample, em.mixture.family)
    if em is not None and em.mixture.family.logged and (raised := np.count_nonzero(sample.values <= 0)):
        found.append(Finding.of("raised_for_logs", count=raised))
    if em is not None and spec.fixed_family is None and not scored.score.derived and positive(sample) is None:
        found += cautions.of_blocked_logs(sample, about.marker)
    return Assessed(assessment.model_copy(update={"cautions": found}), scored, em)
