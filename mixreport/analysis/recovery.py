"""Hide the labels, refit, and count how often the groups come back."""

import numpy as np

from mixreport.analysis.replicate import Arrays, Stream, bounded_size, replicate
from mixreport.core.arrays import Array
from mixreport.core.families import Family
from mixreport.core.mixture import Mixture
from mixreport.core.sample import CASE, Sample
from mixreport.estimators.labelled import fit_labelled
from mixreport.estimators.methods import fit_rows
from mixreport.results import Recovery

WEIGHT_TOLERANCE, MEAN_TOLERANCE, DISPARITY_SHARE = 0.10, 0.5, 0.5


def recovered(blind: Mixture, labelled: Mixture) -> Array:
    """Whether, under either matching of components to groups, a blind fit found the labelled groups.

    The weight is within 0.10 of the share, and within half the smaller group's share; each mean is
    within half its group's SD; and the fitted DI is at least half the labelled one. A failed fit is False.
    """
    standard, share = labelled.family.standard, labelled.weight
    allowed = np.minimum(WEIGHT_TOLERANCE, np.minimum(share, 1 - share) / 2)

    def close(fit: Mixture) -> Array:
        gaps = fit.locations - labelled.locations + standard.mean * (fit.scales - labelled.scales)
        means_close = (np.abs(gaps) <= MEAN_TOLERANCE * standard.sd * labelled.scales).all(axis=-1)
        return (np.abs(fit.weight - share) <= allowed) & means_close

    return (close(blind) | close(blind.swapped())) & (blind.disparity >= DISPARITY_SHARE * labelled.disparity)


def hide_and_refit(drawn: Sample, family: Family) -> Arrays:
    """For each row: the labelled mixture, the blind one matched to it, and whether that recovers it."""
    labelled, blind = fit_labelled(drawn, family).mixture, fit_rows(drawn.blind(), "em", family).mixture
    return {
        "labelled": labelled.vector,
        "blind": blind.matched(labelled).vector,
        "recovered": recovered(blind, labelled),
    }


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


def _resample(rng: np.random.Generator, shape: tuple[int, int], sample: Sample, share: float, family: Family) -> Arrays:
    rows = draw_rows(rng, shape, sample, share)
    drawn = sample[rows]
    draws = hide_and_refit(drawn, family)
    phi = Mixture(family, draws["blind"]).phi_cc(drawn.values, drawn.sides)
    return draws | {"rows": rows, "phi_share": phi / shape[1]}


def resample(sample: Sample, family: Family, share: float, count: int, seed: int) -> Arrays:
    """`hide_and_refit` on resamples with this share of cases, and the sorted `rows` that each drew.

    The sample must be sorted by label.
    """
    size = bounded_size(len(sample), share)
    return replicate(_resample, count, size, (seed, Stream.resample), sample, share, family)


def summarise(draws: Arrays, size: int, share: float) -> Recovery:
    count, hits = len(draws["recovered"]), int(draws["recovered"].sum())
    # Half a hit and half a miss keep the error above zero at 0% and 100%.
    smoothed = (hits + 0.5) / (count + 1)
    return Recovery(
        value=hits / count,
        error=np.sqrt(smoothed * (1 - smoothed) / count),
        attempts=count,
        failures=int(np.isnan(draws["blind"][:, 0]).sum()),
        size=size,
        share=share,
    )
