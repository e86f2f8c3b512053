"""One score in one stratum, from its values to its verdict."""

from typing import NamedTuple

import numpy as np

from mixreport.assess import cautions
from mixreport.assess.labelled import assess_labelled
from mixreport.assess.scale import blind_fits
from mixreport.assess.scored import Scored
from mixreport.assess.unlabelled import assess_unlabelled
from mixreport.core import FAMILIES, Fit, Status
from mixreport.core.adequacy import FEWEST_DISTINCT, FEWEST_FOR_SPREAD, FEWEST_VALUES, WIDEST_RANGE, failure
from mixreport.findings import Finding
from mixreport.results.assessment import Assessment, NotAssessable
from mixreport.spec import Spec


class Assessed(NamedTuple):
    """An assessment, with the blind EM fit behind it if there is one."""

    assessment: Assessment
    em: Fit | None


def _obstacle(scored: Scored, spec: Spec) -> Finding | None:
    sample, counts = scored.sample, scored.about.counts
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
    if family and family.logged and (count := np.count_nonzero(sample.values <= 0)):
        return Finding.of("needs_positive", column=scored.about.marker, count=count, family=family.label)
    return None


def assess(scored: Scored, spec: Spec, unreadable: Finding | None = None) -> Assessed:
    about, sample = scored.about, scored.sample
    if reason := unreadable or _obstacle(scored, spec):
        return Assessed(NotAssessable(about=about, verdict="not_assessable", reason=reason, cautions=[]), None)
    assessment, em = (assess_labelled if scored.labelled else assess_unlabelled)(scored, blind_fits(sample), spec)
    found = cautions.of_values(sample, about.marker) + cautions.of_missing(about.counts, about.missing)
    found += assessment.cautions
    if em is not None and not any(each.code == "outliers" for each in found):
        found += cautions.of_extremes(sample, em.mixture.family)
    if em is not None and spec.fixed_family is None:
        found += cautions.of_blocked_logs(sample, about.marker)
    return Assessed(assessment.model_copy(update={"cautions": found}), em)
