"""Hide the labels, refit, and count how often the groups come back."""

from typing import NamedTuple

import numpy as np

from mixreport.core import CASE, NORMAL, Array, Family, Mixture, Sample
from mixreport.core.parallel import blocks
from mixreport.estimators.likelihood.labelled import fit_labelled
from mixreport.estimators.methods import fit_rows
from mixreport.inference.bootstrap import Refits
from mixreport.inference.replicate import Stream, bounded_size, joined, replicate
from mixreport.results.records import Recovery
from mixreport.thresholds import DISPARITY_KEPT, MEAN_TOLERANCE, WEIGHT_TOLERANCE


class Attempts(NamedTuple):
    """For each data set: its groups, its blind fit matched to them, and whether that recovers them."""

    labelled: Mixture
    blind: Mixture
    recovered: Array


class Resamples(NamedTuple):
    """Attempts on resamples with this `share` of cases, and the sorted `rows` that each drew."""

    attempts: Attempts
    rows: Array
    share: float

    @property
    def size(self) -> int:
        return int(self.rows.shape[1])

    def refits_of(self, sample: Sample) -> Refits:
        return joined(
            [Refits.of(self.attempts.blind[block], sample[self.rows[block]]) for block in blocks(*self.rows.shape)]
        )

    @property
    def recovery(self) -> Recovery:
        return summarise(self.attempts, self.size, self.share)

    def weighted(self, share: float) -> "Resamples":
        """With the blind fits carried to another share of cases."""
        return self._replace(attempts=self.attempts._replace(blind=self.attempts.blind.weighted(share)), share=share)


def recovered(blind: Mixture, labelled: Mixture) -> Array:
    """Whether, under either matching of components to groups, a blind fit found the labelled groups.

    The weight is near the share, and within half the smaller group's share; each mean is near its group's;
    and the fitted DI keeps enough of the labelled one. A failed fit is False.
    """
    standard, share = labelled.family.standard, labelled.weight
    allowed = np.minimum(WEIGHT_TOLERANCE, np.minimum(share, 1 - share) / 2)

    def close(fit: Mixture) -> Array:
        gaps = fit.axis_means - labelled.axis_means
        means_close = (np.abs(gaps) <= MEAN_TOLERANCE * standard.sd * labelled.scales).all(axis=-1)
        return (np.abs(fit.weight - share) <= allowed) & means_close

    return (close(blind) | close(blind.swapped())) & (blind.disparity >= DISPARITY_KEPT * labelled.disparity)


def hide_and_refit(drawn: Sample, family: Family) -> Attempts:
    labelled, blind = fit_labelled(drawn, family).mixture, fit_rows(drawn.blind(), "em", family).mixture
    return Attempts(labelled, blind.matched(labelled), recovered(blind, labelled))


def rows_at(places: Array, sample: Sample, share: float) -> Array:
    """The rows at `places` in (0, 1), once the groups are stretched to this share of cases."""
    assert sample.labels is not None
    controls, places = int(np.searchsorted(sample.labels, CASE)), places - (1 - share)
    rows = np.where(places < 0, places / (1 - share) * controls, places / share * (len(sample) - controls))
    return np.clip(controls + np.floor(rows).astype(np.int32), 0, len(sample) - 1)


def draw_rows(rng: np.random.Generator, shape: tuple[int, int], sample: Sample, share: float) -> Array:
    """Each resample's rows, sorted. At the study's own share of cases this is the ordinary bootstrap."""
    return rows_at(np.sort(rng.random(shape), axis=1), sample, share)


def at_prevalence(sample: Sample, share: float) -> Sample:
    """The study as it would be with this share of cases: evenly spaced members of each group."""
    size = bounded_size(len(sample), share)
    return sample[rows_at((np.arange(size) + 0.5) / size, sample, share)]


def _resample(
    rng: np.random.Generator, shape: tuple[int, int], sample: Sample, share: float, family: Family
) -> Resamples:
    rows = draw_rows(rng, shape, sample, share)
    return Resamples(hide_and_refit(sample[rows], family), rows, share)


def predicted(sample: Sample, family: Family, resamples: Resamples, seed: int) -> Recovery:
    """The chance of recovery in a new study, allowing for how little this one knows of the population.

    A new study differs from this one by the errors of both. Resamples of half the size have that doubled variance.
    """
    if len(sample) // 2 >= resamples.size:
        return resamples.recovery
    count, size = len(resamples.rows), len(sample) // 2
    return replicate(_resample, count, size, (seed, Stream.halve), sample, resamples.share, family).recovery


def resample(sample: Sample, family: Family, share: float, count: int, seed: int) -> Resamples:
    """The sample must be sorted by label."""
    size = bounded_size(len(sample), share)
    return replicate(_resample, count, size, (seed, Stream.resample), sample, share, family)


def summarise(attempts: Attempts, size: int, share: float) -> Recovery:
    count, hits = len(attempts.recovered), int(attempts.recovered.sum())
    # Half a hit and half a miss keep the error above zero at 0% and 100%.
    smoothed = (hits + 0.5) / (count + 1)
    error, failures = np.sqrt(smoothed * (1 - smoothed) / count), int((~attempts.blind.found).sum())
    return Recovery(value=hits / count, error=error, attempts=count, failures=failures, size=size, share=share)


def groups_in(sample: Sample, rows: Array) -> Mixture:
    """The labelled normal estimates of each resample, with no blind fit."""
    return Mixture.joined([fit_labelled(sample[rows[block]], NORMAL).mixture for block in blocks(*rows.shape)])
