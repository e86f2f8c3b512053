"""Codes, limits and stray cells at the ends of a marker, which must neither make a verdict nor break one.

Nothing here looks at the labels.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mixreport import thresholds as limit
from mixreport.core import LEFT, RIGHT, Array, Family, Sample
from mixreport.core.adequacy import FEWEST_DISTINCT, FEWEST_FOR_SPREAD
from mixreport.findings import Finding

_USUAL_CODES = 4
_MOST_CODES = 12
_FEWEST_PILED = 3
_ACTIONS = ["stop", "censor", "leave out"]  # where several would fit, the first
_CODE = re.compile(r"-?(9+[5-9]|99+\d|88+|77+|666+|9+\.9+)")


class End(NamedTuple):
    """What to do with the `distinct` outermost values on one side. `next` is the first value inside them."""

    side: int
    action: str
    distinct: int
    next: float
    finding: Finding
    coded: bool = False


def _is_code(value: float, rest: Array) -> bool:
    """Nines and their like, or a zero or a negative whole number among values that are never so low."""
    return bool(_CODE.fullmatch(f"{value:.12g}")) or (value % 1 == 0 and value <= 0 <= rest.min() != value)


def _candidates(values: Array, side: int, declared: bool, marker: str) -> Iterator[End]:
    """`values` are the exact ones, sorted from this side inwards."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    distinct, counts = values[starts[:30]], np.diff(np.append(starts, len(values))[:31])
    steps = np.abs(np.diff(distinct))
    for outer in range(min(_MOST_CODES, len(distinct) - FEWEST_DISTINCT), 0, -1):
        count, pile, rest = int(starts[outer]), distinct[:outer], values[starts[outer] :]
        gap, inner = steps[outer - 1], steps[outer : outer + 10]
        spread = abs(rest[len(rest) // 4] - rest[3 * len(rest) // 4]) or np.ptp(rest)
        # The gap that an exponential tail would leave, by Rényi's spacings.
        tail = (inner * np.arange(1, len(inner) + 1)).mean()
        coded, detached = all(_is_code(value, rest) for value in pile), gap > max(limit.DETACHED * spread, tail)
        far, stepped = gap > max(limit.FAR_OUT * spread, 4 * tail), gap > 1.5 * np.median(inner)
        negative = coded and side == LEFT and pile.max() < 0 <= rest.min() and stepped
        neighbours = counts[outer : outer + 3]
        stands_out = counts[0] >= limit.STANDS_OUT * neighbours.max()
        if outer > 1:
            stands_out = counts[:outer].min() >= max(
                _FEWEST_PILED, 2 * neighbours.mean()
            ) and gap > limit.STANDS_OUT * np.median(inner)
        # So many values could be a real group of whole numbers, unless they look like codes or the rest has few ties.
        finely_measured = 2 * (len(starts) - outer) > len(rest)
        if outer > _USUAL_CODES and not ((coded and detached) or (finely_measured and stands_out)):
            continue
        seen = {"values": np.sort(pile), "count": count, "share": count / len(values), "marker": marker}
        if count < _FEWEST_PILED:
            if negative or ((coded or pile.max() <= 0 < rest.min()) and gap > max(2 * spread, 4 * tail)):
                yield End(side, "leave out", outer, rest[0], Finding.of("stray_values", **seen), coded)
        elif (
            negative or (coded and (detached or (stands_out and gap > 2 * tail and pile.all()))) or (stands_out and far)
        ):
            finding = Finding.of("missing_code" if pile.any() else "zeros_apart", **seen)
            yield End(side, "stop", outer, rest[0], finding, coded)
        elif (
            stands_out
            and not declared
            and count >= FEWEST_FOR_SPREAD
            and (detached or count >= limit.LIMIT_PILE * len(values))
        ):
            yield End(side, "censor", outer, rest[0], Finding.of("taken_as_limit", below=side == LEFT, **seen))


def diagnose(sample: Sample, marker: str) -> list[End]:
    values, ends = np.sort(sample.exact), list[End]()
    for side, inwards in ((LEFT, values), (RIGHT, values[::-1])):
        found = _candidates(inwards, side, bool(np.any(sample.sides == side)), marker) if len(values) else ()
        ends += sorted(found, key=lambda end: _ACTIONS.index(end.action))[:1]
    return ends


def mended(sample: Sample, ends: list[End], *actions: str) -> Sample:
    """The sample with these actions taken. A value that is left out becomes NaN."""
    for end in (each for each in ends if each.action in actions):
        sides = np.zeros(len(sample), np.int8) if sample.sides is None else sample.sides
        beyond = (end.side * sample.values > end.side * end.next) & (sides == 0)
        value, side = (end.next, end.side) if end.action == "censor" else (np.nan, 0)
        sample = Sample(np.where(beyond, value, sample.values), np.where(beyond, np.int8(side), sides), sample.labels)
    return sample


def positive(sample: Sample) -> Sample | None:
    """For logs: a few zeros or small negatives raised to the lowest positive value. None if they are more than that."""
    if not (low := sample.values <= 0).any():
        return sample
    # "At most 0" is any small value, but a limit under zero shows that the marker goes there.
    rest, real = sample.values[~low], low if sample.sides is None else low & ((sample.sides == 0) | (sample.values < 0))
    if not len(rest) or real.sum() > max(2, limit.FEW_NOT_POSITIVE * len(sample)):
        return None
    if -sample.values[low].min() > np.median(rest):
        return None
    return Sample(np.where(low, rest.min(), sample.values), sample.sides, sample.labels)


def for_family(sample: Sample, family: Family) -> Sample | None:
    return positive(sample) if family.logged else sample


def unrounded(sample: Sample) -> Sample:
    """Coarsely rounded values spread evenly over the intervals that they stand for. Others stay as they are."""
    exact = np.ones(len(sample), bool) if sample.sides is None else sample.sides == 0
    distinct, index, counts = np.unique(sample.values[exact], return_inverse=True, return_counts=True)
    top = counts.argmax()
    # One heap among finely measured values is no rounding.
    if counts[top] < limit.COARSE_TIES * len(sample) or counts[top] > 2 * limit.STANDS_OUT * np.sort(counts)[-2]:
        return sample
    for to_axis, from_axis in ((np.asarray, np.asarray), (np.log, np.exp))[: 1 + (distinct[0] > 0)]:
        gaps = np.diff(to_axis(distinct))
        if np.allclose(gaps / gaps.min(), np.rint(gaps / gaps.min()), atol=0.05) and np.median(gaps) < 1.5 * gaps.min():
            rank = np.argsort(np.argsort(index, kind="stable")) - (np.cumsum(counts) - counts)[index]
            values = sample.values.copy()
            values[exact] = from_axis(to_axis(values[exact]) + gaps.min() * ((rank + 0.5) / counts[index] - 0.5))
            return Sample(values, sample.sides, sample.labels)
    return sample


def too_coarse(sample: Sample) -> Finding | None:
    """Rounding under which a blind fit that finds no groups says nothing about the marker."""
    distinct, counts = np.unique(sample.exact, return_counts=True)
    few = len(distinct) < limit.FEW_DISTINCT
    if not few or counts.max() < limit.TOO_COARSE_TIES * len(sample) or unrounded(sample) is sample:
        return None
    return Finding.of("too_coarse", distinct=len(distinct), share=counts.max() / len(sample))
