"""A labelled score as a pilot: what it hands on, and how well it would serve in a new cohort."""

from typing import Any

import numpy as np
from scipy.special import logit

from mixreport import thresholds as limit
from mixreport.assess.accuracy import wilson
from mixreport.assess.guidance import printed
from mixreport.assess.scored import Scored, count_labels, mostly_guessed
from mixreport.assess.tally import zones_of
from mixreport.core import LEFT, RIGHT, UNKNOWN
from mixreport.core.adequacy import FEWEST_FOR_SPREAD, FEWEST_IN_GROUP
from mixreport.findings import Finding
from mixreport.inference import ranks, share
from mixreport.inference.bootstrap import in_fixed_order
from mixreport.inference.misfit import bins_of
from mixreport.inference.ratio_curve import Learned, crossings, learn
from mixreport.results.pilot import Pilot, PilotCutoff, WithPilot
from mixreport.results.records import Counts, Interval

# A pilot needs only ranks, so of the reasons against a blind fit, only these stand in its way.
_UNREADABLE = {"unreadable", "holds_ids", "missing_code", "zeros_apart", "not_finite", "only_follow_up"}


def readable(reason: Finding | None) -> bool:
    return reason is None or reason.code not in _UNREADABLE


def _cutoffs(learned: Learned) -> list[PilotCutoff]:
    """Each interval runs to where the curve is clearly on one side, or has no end if it never is."""
    heights, found = np.array(learned.curve.log_ratios), []
    ends = [value for sign in (-1, 1) for value, _ in crossings(learned.curve, heights + sign * 1.96 * learned.errors)]
    for value, upwards in crossings(learned.curve, heights):
        low, high = (
            max((end for end in ends if end <= value), default=None),
            min((end for end in ends if end >= value), default=None),
        )
        found.append(PilotCutoff(value=value, low=low, high=high, upwards=upwards))
    return found


def _unseen_auc(learned: Learned) -> Interval:
    """By the curve as it stands if it only rises or falls, as the order of the subjects then owes it nothing."""
    steps = np.diff(learned.curve.log_ratios)
    one_way = (steps >= 0).all() or (steps <= 0).all()
    order = np.sign(steps.sum()) * np.indices(learned.unseen.shape)[1] if one_way else learned.unseen
    controls, cases = (np.sort(np.repeat(*each)) for each in zip(order, learned.counts, strict=True))
    area, direction = ranks.auc(controls, cases)
    value, low, high = np.array([area.value, area.low, area.high], float)
    return area if direction == "higher" else Interval(value=1 - value, low=1 - high, high=1 - low)


def _judge(auc: Interval, margin: float, smaller_group: int) -> tuple[WithPilot, Finding]:
    facts = {"auc": auc.value, "margin": margin, "size": limit.TYPICAL_COHORT}
    if printed(auc.value or 0) < limit.COUNTING_AUC:
        return "no", Finding.of("too_weak_to_count", **facts)
    if (auc.low or 0) <= 0.5 or margin >= 0.5:
        return "no", Finding.of("pilot_too_small", **facts)
    if printed(auc.value or 0) < limit.USABLE_AUC:
        return "rough", Finding.of("counts_weakly", **facts)
    if printed(margin) > limit.USABLE_MARGIN or smaller_group < FEWEST_IN_GROUP:
        return "rough", Finding.of("counts_roughly", **facts)
    return "usable", Finding.of("counts_well", **facts)


def _for_one_person(found: float, alarms: float, equivocal: float, counts: Counts) -> WithPilot:
    right = printed(found) + printed(1 - alarms) + 1e-9
    if (
        right < limit.ROUGH_TEST
        or equivocal > limit.MOST_EQUIVOCAL
        or min(counts.control, counts.case) < FEWEST_IN_GROUP
    ):
        return "no"
    return "usable" if right >= limit.GOOD_TEST else "rough"


def _separates(auc: Interval) -> Any:
    grades = (("very well", limit.HIGH_AUC), ("well", limit.USABLE_AUC), ("partly", limit.COUNTING_AUC))
    return next(
        (grade for grade, least in grades if printed(auc.value or 0) >= least and (auc.low or 0) > 0.5), "hardly"
    )


def as_pilot(scored: Scored, prevalence: float | None) -> Pilot | None:
    """None if the groups are too small or too tied to learn from."""
    about, sample = scored.about, scored.recorded
    if scored.learned.seen is not None:
        sample = scored.learned.on_final_scale()
        sample = sample[~np.isnan(sample.values) & (sample.labels != UNKNOWN)]
        sample = sample[in_fixed_order(sample)].tidied()
    counts, groups = count_labels(sample.labels), ranks.comparable(sample)
    if min(counts.control, counts.case) < FEWEST_FOR_SPREAD or (learned := learn(*groups)) is None:
        return None
    moments, in_use = share.moments_of(learned), prevalence or limit.TYPICAL_SHARE
    margin, auc = (
        share.margin(moments, counts, in_use, limit.TYPICAL_COHORT),
        ranks.auc(groups[0], groups[1], aimed=True)[0] if scored.score.aimed else _unseen_auc(learned),
    )
    with_pilot, reason = _judge(auc, margin, min(counts.control, counts.case))
    if guessed := mostly_guessed(scored):
        with_pilot, reason = ("no", reason) if with_pilot == "no" else ("rough", Finding("counts_by_guess"))
    alarms, found = (learned.counts * (learned.unseen > 0)).sum(axis=1) / learned.counts.sum(axis=1)
    unsure = np.abs(learned.unseen) < logit(limit.EQUIVOCAL_CERTAINTY)
    equivocal = (learned.counts * unsure).sum(axis=1) / learned.counts.sum(axis=1)
    cutoffs, curve = _cutoffs(learned), learned.curve
    called = [np.interp(each, curve.knots, curve.log_ratios) > 0 for each in scored.recorded.groups()]
    sides = () if scored.sample.sides is None else scored.sample.sides
    return Pilot(
        **{name: getattr(about, name) for name in ("marker", "label", "unit", "stratum")},
        counts=counts,
        score=scored.score.model_dump(mode="json", exclude={"folds"}),
        curve=learned.curve,
        moments=moments,
        bins=bins_of(learned.curve, groups, (LEFT in sides, RIGHT in sides)),
        cutoffs=cutoffs,
        sensitivity=wilson(found, counts.case),
        specificity=wilson(1 - alarms, counts.control),
        auc=auc,
        share=in_use,
        margin=margin,
        with_pilot=with_pilot,
        for_one_person=_for_one_person(found, alarms, equivocal.mean(), counts)
        if with_pilot != "no" and cutoffs and not guessed
        else "no",
        separates=_separates(auc),
        decimals=about.decimals,
        zones=zones_of(learned.curve, 0.5, limit.EQUIVOCAL_CERTAINTY),
        equivocal=tuple(equivocal),
        own_rates=(called[1].mean(), 1 - called[0].mean()),
        reason=reason,
    )
