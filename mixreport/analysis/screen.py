"""Ranking thousands of markers by their evidence of two groups."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, expit

from mixreport.analysis.feasibility import Progress, intake
from mixreport.analysis.pictures import picture
from mixreport.analysis.provenance import heading
from mixreport.analysis.replicate import Arrays, joined
from mixreport.analysis.shape import LARGE_PILE
from mixreport.analysis.single_shapes import SHAPES, gains
from mixreport.core.arrays import Array
from mixreport.core.families import FAMILIES, Family
from mixreport.core.findings import Status
from mixreport.core.mixture import Mixture
from mixreport.core.parallel import Workers, blocks
from mixreport.core.sample import UNKNOWN, Sample, require_positive
from mixreport.estimators.homogeneity import homogeneity_test
from mixreport.estimators.labelled import fit_labelled
from mixreport.estimators.methods import fit_rows
from mixreport.read.matrix import Matrix
from mixreport.results import Screen
from mixreport.spec import ScreenSpec

# The Johnson shapes span skew, heavy tails and flatness. The others would triple the cost for little.
_RIVALS, _RIVAL_ROUNDS, _WORTH_TRYING = SHAPES[:2], 5, 0.05
FEWEST_IN_GROUP, SMALLEST_SHARE = 4, 0.05


def _tied_share(values: Array) -> Array:
    """Each row's share of values that equal its lowest, or its highest, whichever is more."""
    ends = np.fmin.reduce(values, axis=1, keepdims=True), np.fmax.reduce(values, axis=1, keepdims=True)
    return np.maximum(*((values == end).sum(axis=1) for end in ends)) / (~np.isnan(values)).sum(axis=1)


@np.errstate(all="ignore")
def screen_block(sample: Sample, labels: Array | None, family: Family) -> Arrays:
    """Everything about a block of genes that needs no other gene."""
    # Sums round by memory layout, and a block that went to a cluster has lost its own.
    sample = Sample(np.ascontiguousarray(sample.values), sample.sides).tidied()
    fits, size = fit_rows(sample, "em", family), (~np.isnan(sample.values)).sum(axis=1)
    mixture, weight = fits.mixture, fits.mixture.weight
    status = np.array([each.name for each in Status], object)[fits.status]
    status[
        fits.converged
        & (size * np.minimum(weight, 1 - weight) < np.maximum(FEWEST_IN_GROUP, np.minimum(SMALLEST_SHARE * size, 50)))
    ] = "outliers"
    status[(fits.status <= Status.not_converged) & (_tied_share(sample.values) >= LARGE_PILE)] = "tied"
    status[(fits.status == Status.too_few) | (fits.converged & (2 * size < sample.values.shape[1]))] = "sparse"
    usable, p_value = status == "converged", np.where(fits.status <= Status.not_converged, 1.0, np.nan)
    over_shapes = np.full((len(size), len(_RIVALS)), np.nan)
    if usable.any():
        p_value[usable] = homogeneity_test(sample[usable], family)[1]
    if (tried := usable & (p_value < _WORTH_TRYING)).any():
        over_shapes[tried] = gains(sample.values[tried], mixture[tried], _RIVALS, _RIVAL_ROUNDS)
        p_value[tried] = np.maximum(p_value[tried], chdtrc(2, 2 * np.maximum(over_shapes[tried].min(axis=1), 0)))
    phi = mixture.phi_cc(sample.values, sample.sides)
    standard, pooled = (
        family.standard,
        np.sqrt((1 - weight) * mixture.scales[:, 0] ** 2 + weight * mixture.scales[:, 1] ** 2),
    )
    gap = np.abs(np.diff(mixture.locations + standard.mean * mixture.scales)[:, 0])
    bimodality = np.sqrt(weight * (1 - weight)) * gap / (standard.sd * pooled)
    # How well split the gene is, discounted as far as one skewed, heavy-tailed or flat group explains it too.
    credible = np.nan_to_num(expit(over_shapes.mean(axis=1) / 3))
    columns = {
        "status": status,
        "score": np.where(usable, bimodality * credible, np.nan),
        "n": size,
        **mixture.quantities,
        "loglik": fits.loglik,
        "phi_cc": np.where(fits.converged, phi, np.nan),
        "phi_excess": phi / size - weight**2 - (1 - weight) ** 2,
        "bimodality": bimodality,
        "shape_gain": over_shapes.min(axis=1),
        "p_value": p_value,
    }
    if labels is not None:
        known = sample[:, labels != UNKNOWN]
        known = Sample(known.values, known.sides, np.broadcast_to(labels[labels != UNKNOWN], known.values.shape))
        columns["di"] = fit_labelled(known, family).mixture.disparity
    return columns


def false_discovery_rates(p_values: Array) -> Array:
    """Benjamini and Hochberg's adjustment, over the genes that were tested."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    rates = np.full(len(p_values), np.nan)
    rates[order] = np.minimum.accumulate((p_values[order] * len(order) / np.arange(1, len(order) + 1))[::-1])[::-1]
    return rates


def rank_genes(
    sample: Sample, labels: Array | None, family: Family, workers: Workers, progress: Progress
) -> pd.DataFrame:
    """A row per gene, best first, indexed by its row in `sample`."""
    tasks, parts = [(sample[rows], labels, family) for rows in blocks(*sample.values.shape)], []
    for part in workers.map(screen_block, tasks):
        parts.append(part)
        progress("Screening", len(parts), len(tasks))
    table = pd.DataFrame(joined(parts))
    table.insert(table.columns.get_loc("p_value") + 1, "fdr", false_discovery_rates(table["p_value"].to_numpy()))
    table = table.sort_values(["score", "bimodality"], ascending=False, kind="stable")
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    return table


def fitted(table: pd.DataFrame, family: Family) -> Mixture:
    """The mixtures in rows of the ranked table."""
    own = table[list(Mixture(family, np.ones(5)).params)].to_numpy(dtype=float)
    return Mixture.from_params(family, own)


def run_screen(matrix: Matrix, spec: ScreenSpec, progress: Progress) -> tuple[Screen, pd.DataFrame]:
    """The screen, and each subject's responsibility of component 2 for the top genes."""
    family, sample = FAMILIES[spec.family], matrix.sample
    table = rank_genes(sample, matrix.labels, family, Workers(spec.workers, spec.scheduler), progress)
    if family.logged and (table["status"] == "not_positive").all():
        require_positive(sample.values, family.label, matrix.files.dataset.data.table.name)
    table.insert(0, "marker", np.array(matrix.genes, object)[table.index])
    table.loc[list(matrix.problems), "status"] = "unreadable"
    matrix.files.notices += list(matrix.problems.values())[:10]
    if count := (table["status"] == "not_positive").sum():
        matrix.files.notes.append(
            f"Genes with zeros or negatives, which {family.label} cannot fit: {count:,}. Use --family normal, or "
            "--missing 0."
        )
    top = table[table["status"] == "converged"].head(spec.top)
    mixtures, chosen = fitted(top, family), sample[top.index.to_numpy()]
    pictures = {}
    for place, gene in enumerate(top["marker"]):
        values = Sample(chosen.values[place], None, matrix.labels)
        pictures[gene] = picture(values[~np.isnan(values.values)], family, None, {"em": mixtures[place]})
    posteriors = pd.DataFrame(mixtures.posterior(chosen.values, chosen.sides).T, columns=top["marker"].tolist())
    posteriors.insert(0, "subject", matrix.subjects, allow_duplicates=True)
    screen = Screen(
        **heading(spec, spec.title or "Screen for markers with two groups"),
        synthetic=spec.synthetic,
        inputs=matrix.files.inputs,
        family=family.name,
        intake=intake(matrix.files, matrix.cohort, matrix.unused),
        table={
            name: column.astype(object).where(column.notna() & ~column.isin([np.inf, -np.inf]), None).tolist()
            for name, column in table.items()
        },
        pictures=pictures,
    )
    return screen, posteriors
