"""One score in a new cohort: each stratum by itself, and then strata and markers as witnesses for each other."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mixreport.assess.pictures import cohort_picture
from mixreport.assess.tally import Tallied, added_up, codes_in, tally
from mixreport.core import Array, Sample
from mixreport.core.rounding import decimals_of
from mixreport.findings import Finding
from mixreport.inference.survey import Draw
from mixreport.read.observations.reader import Observations
from mixreport.results.documents import POOLED
from mixreport.results.pilot import Pilot, Tally
from mixreport.scores import stored_score
from mixreport.scores.mending import mended
from mixreport.scores.score import Unscorable
from mixreport.scores.subjects import Subjects
from mixreport.scores.visit import mends_of
from mixreport.thresholds import MANY_MISSING, MISFIT_P, MISFIT_SHARE

_MOST_PICTURED = 3  # of a marker's strata that do not fit


@dataclass(frozen=True, eq=False)
class Counted:
    """`rows` stand for the subjects who have a value."""

    tallied: Tallied
    pilot: Pilot | None
    rows: Array
    sample: Sample
    draw: Draw | None


def uncounted(subjects: Subjects, pilot: Pilot | None, reason: Finding) -> Counted:
    known = {"stratum": subjects.stratum.name, "pilot": pilot and pilot.stratum, "n": len(subjects.rows), "missing": 0}
    return Counted(Tallied(known).refused("not_assessable", reason), pilot, subjects.rows, Sample(np.zeros(0)), None)


def count(pilot: Pilot, observations: Observations, subjects: Subjects, certainty: float) -> Counted:
    score, design = stored_score(pilot.score), observations.cohort.design
    try:
        everyone, cautions = score.of(observations, subjects).tidied(), score.cautions(observations, subjects)
    except Unscorable as error:
        return uncounted(subjects, pilot, error.finding)
    trusted = score.derived or score.name in observations.as_measured
    codes = [] if trusted else codes_in(everyone[~np.isnan(everyone.values)], pilot.curve, score.name)
    if stops := [end.finding for end in codes if end.action == "stop"]:
        return uncounted(subjects, pilot, stops[0])
    present = np.flatnonzero(~np.isnan(mended(everyone, codes, "leave out").values))
    rows, sample, missing = subjects.rows[present], everyone[present].tidied(), len(everyone) - len(present)
    draw = Draw(design.weights[rows], design.clusters[rows], design.strata) if design else None
    tallied = tally(pilot, sample, draw, certainty)
    cautions += (
        [Finding.of("many_missing", share=missing / len(everyone))] if missing > MANY_MISSING * len(everyone) else []
    )
    known = {
        "stratum": subjects.stratum.name,
        "pilot": pilot.stratum,
        "n": len(sample),
        "missing": missing,
        "censored": sample.censored,
        "decimals": decimals_of(sample.exact),
        "strays": [value for end in codes for value in end.finding.values["values"]],
        "mends": mends_of(score, observations, subjects),
        "cautions": [*tallied.fields.get("cautions", []), *cautions, *(end.finding for end in codes)],
    }
    return Counted(tallied._replace(fields=tallied.fields | known), pilot, rows, sample, draw)


def refused(counted: Counted, status: str, reason: Finding) -> Counted:
    return replace(counted, tallied=counted.tallied.refused(status, reason))


def judged_together(strata: list[Counted], certainty: float) -> list[Counted]:
    """A small stratum passes its own test for want of subjects, so those that share a pilot must also fit as one."""
    passed: dict[str, list[Counted]] = {}
    for each in strata:
        if each.tallied.status == "ok" and each.pilot:
            passed.setdefault(each.pilot.stratum, []).append(each)
    reasons = {}
    for name, peers in passed.items():
        if len(peers) > 1 and (pilot := peers[0].pilot):
            once = np.flatnonzero(~pd.Index(np.concatenate([each.rows for each in peers])).duplicated())
            draw = Draw.joined([each.draw for each in peers if each.draw])[once] if peers[0].draw else None
            together = tally(pilot, Sample.joined([each.sample for each in peers])[once], draw, certainty)
            reasons[name] = together.fields["reason"] if together.status == "mismatch" else None
    return [
        refused(each, "mismatch", reason)
        if each.tallied.status == "ok" and (reason := reasons.get(each.tallied.fields["pilot"]))
        else each
        for each in strata
    ]


def overall(pooled: Counted, strata: list[Counted]) -> Counted:
    """Everyone together, as far as the strata allow it."""
    own_pilots = any(each.tallied.fields["pilot"] != POOLED for each in strata)
    lacking = [each for each in strata if each.tallied.status != "ok" and len(each.rows)]
    if own_pilots and not lacking and sum(len(each.rows) for each in strata) == len(pooled.rows) > 0:
        held = [each for each in strata if len(each.rows)]
        whole = added_up([each.tallied for each in held], [each.draw for each in held])
        fields: dict[str, Any] = (
            pooled.tallied.fields | whole.fields | {"pilot": None, "cautions": [], "fit_p_value": None, "misfit": None}
        )
        return replace(pooled, tallied=Tallied(fields), pilot=None)
    if pooled.tallied.status != "ok":
        return pooled
    # Strata can differ from the pilot in ways that cancel, so a close fit of everyone stands. One narrow failure among
    # many strata is chance.
    close = pooled.tallied.fields["misfit"] < MISFIT_SHARE and not own_pilots
    level, unfit = MISFIT_P / max(len(strata), 1), []
    for each in lacking:
        fit, fields = each.tallied.fit, each.tallied.fields
        unfit += [fields["stratum"]] * (clear := fit is not None and fit.at(level))
        if (clear and not close) or fields["reason"].code in ("other_units", "missing_code", "zeros_apart"):
            return refused(pooled, fields["status"], Finding.of("stratum_spoils", stratum=fields["stratum"]))
    pooled.tallied.fields["cautions"] += [Finding.of("strata_unfit", strata=unfit)] * bool(unfit)
    return pooled


def stored(counted: list[Counted], named: dict[str, Any]) -> list[Tally]:
    tallies, pictured = [], 0
    for each in counted:
        fields, spread, own = each.tallied.fields, each.tallied.spread, each.tallied.status == "mismatch"
        wanted = fields["stratum"] == POOLED or (
            (own or counted[0].pilot is None) and (pictured := pictured + 1) <= _MOST_PICTURED
        )
        if wanted and each.pilot is not None and spread is not None:
            share = fields["count"].share.value if fields["count"] else 0.5
            fields = fields | {"picture": cohort_picture(each.pilot.curve, spread, share)}
        tallies.append(Tally(**named, **fields))
    return tallies


def with_doubts(tallies: list[Tally]) -> list[Tally]:
    """Markers witness for each other: a shift that one's own test misses shows as a share unlike the rest."""
    tested = [each for each in tallies if each.stratum == POOLED and each.status in ("ok", "mismatch")]
    ends = np.array(
        [[each.count.share.low, each.count.share.value, each.count.share.high] for each in tested if each.count], float
    ).reshape(-1, 3)
    doubts = []
    if len(ends) > 1 and ends[:, 0].max() > ends[:, 2].min():
        doubts.append(Finding.of("markers_disagree", least=ends[:, 1].min(), most=ends[:, 1].max()))
    elif len(tested) > 2 * len(ends):
        doubts.append(Finding.of("most_mismatch", unfit=len(tested) - len(ends), tested=len(tested)))
    return [each.model_copy(update={"cautions": doubts + each.cautions}) if each.count else each for each in tallies]
