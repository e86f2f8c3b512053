"""Ranking thousands of markers by their evidence of two groups."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc, expit

from mixreport.assess.pictures import picture
from mixreport.core import FAMILIES, UNKNOWN, Array, Family, Mixture, Sample, Status, Workers
from mixreport.core.adequacy import SMALLEST_SHARE, pile_share, smallest_component
from mixreport.core.parallel import blocks
from mixreport.core.sample import require_positive
from mixreport.estimators.likelihood.homogeneity import homogeneity_test
from mixreport.estimators.likelihood.labelled import fit_labelled
from mixreport.estimators.likelihood.single_shapes import SHAPES, gains
from mixreport.estimators.methods import fit_rows
from mixreport.findings import Finding
from mixreport.read.observations.columns import Column
from mixreport.read.observations.reader import Observations
from mixreport.results.csv import as_csv
from mixreport.results.documents import Screen
from mixreport.scores.mending import diagnose
from mixreport.scores.subjects import take_roster
from mixreport.spec import ScreenSpec
from mixreport.studies.provenance import Progress, heading, intake
from mixreport.thresholds import FEWEST_IN_SCREEN, LARGE_PILE

# The Johnson shapes span skew, heavy tails and flatness. The others would triple the cost for little.
_RIVALS = SHAPES[:2]
_RIVAL_ROUNDS = 5
_WORTH_TRYING = 0.05  # a gene with a higher p from the EM-test cannot be a discovery


def _has_ties(values: Array) -> Array:
    """Whether each row has enough ties among its outermost values for a pile, which spares most rows a closer look."""
    ends = [np.diff(np.sort(side * values, axis=1)[:, :8], axis=1) == 0 for side in (-1, 1)]
    return np.maximum(*(tied.sum(axis=1) for tied in ends)) >= 2


@np.errstate(all="ignore")
def screen_block(sample: Sample, labels: Array | None, family: Family) -> pd.DataFrame:
    """Everything about a block of genes that needs no other gene."""
    # Sums round by memory layout, and a block that went to a cluster has lost its own.
    sample = Sample(np.ascontiguousarray(sample.values), sample.sides).tidied()
    fits, size = fit_rows(sample, "em", family), (~np.isnan(sample.values)).sum(axis=1)
    mixture, weight = fits.mixture, fits.mixture.weight
    status = np.array([each.name for each in Status], object)[fits.status]
    smaller = size * np.minimum(weight, 1 - weight)
    status[fits.converged & (smaller < smallest_component(size, FEWEST_IN_SCREEN, SMALLEST_SHARE))] = "outliers"
    status[(fits.status <= Status.not_converged) & (pile_share(sample) >= LARGE_PILE)] = "tied"
    status[(fits.status == Status.too_few) | (fits.converged & (2 * size < sample.values.shape[1]))] = "sparse"
    for row in np.flatnonzero(status == "converged")[_has_ties(sample.values[status == "converged"])]:
        if any(
            end.action == "stop" or (end.distinct > 1 and end.action == "censor")
            for end in diagnose(sample[row][~np.isnan(sample.values[row])], "")
        ):
            status[row] = "tied"
    usable, p_value = status == "converged", np.where(fits.status <= Status.not_converged, 1.0, np.nan)
    over_shapes = np.full((len(size), len(_RIVALS)), np.nan)
    if usable.any():
        p_value[usable] = homogeneity_test(sample[usable], family)[1]
    if (tried := usable & (p_value < _WORTH_TRYING)).any():
        over_shapes[tried] = gains(sample[tried].tidied(), mixture[tried], _RIVALS, _RIVAL_ROUNDS)
        p_value[tried] = np.maximum(p_value[tried], chdtrc(2, 2 * np.maximum(over_shapes[tried].min(axis=1), 0)))
    phi = mixture.phi_cc(sample.values, sample.sides)
    pooled = np.sqrt((1 - weight) * mixture.scales[:, 0] ** 2 + weight * mixture.scales[:, 1] ** 2)
    bimodality = (
        np.sqrt(weight * (1 - weight)) * np.abs(np.diff(mixture.axis_means)[:, 0]) / (family.standard.sd * pooled)
    )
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
    return pd.DataFrame(columns)


def rank_genes(
    sample: Sample, labels: Array | None, family: Family, workers: Workers, progress: Progress
) -> pd.DataFrame:
    """A row per gene, best first, indexed by its row in `sample`."""
    from scipy.stats import false_discovery_control  # late, as no other command needs this slow module

    tasks, parts = [(sample[rows], labels, family) for rows in blocks(*sample.values.shape)], []
    for part in workers.map(screen_block, tasks):
        parts.append(part)
        progress("Screening", len(parts), len(tasks))
    table = pd.concat(parts, ignore_index=True)
    tested = table["p_value"].dropna().clip(upper=1)
    rates = pd.Series(false_discovery_control(tested) if len(tested) else [], tested.index, float)
    table.insert(table.columns.get_loc("p_value") + 1, "fdr", rates)
    table = table.sort_values(["score", "bimodality"], ascending=False, kind="stable")
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    return table


def _subject_names(observations: Observations) -> Array:
    """The IDs, or else the first column of IDs or text that tells all rows apart, or else the row numbers."""
    table, key = observations.inputs.data, observations.inputs.key
    if key is not None:
        return observations.dataset.column(key).ids
    for position, name in enumerate(table.columns):
        column = Column(observations.dataset.data, position)
        if name in observations.unused and len(set(column.ids)) == len(table.lines):
            return column.ids
    return np.array([f"row {line}" for line in table.lines])


def run_screen(
    observations: Observations, spec: ScreenSpec, progress: Progress
) -> tuple[Screen, dict[str, bytes], list[str]]:
    """The screen, the export if it was asked for, and notices for the user alone."""
    family, cohort, roster = FAMILIES[spec.family], observations.cohort, take_roster(observations.cohort, spec)
    (subjects,), unreadable = roster.strata.values(), observations.unreadable(roster.used)
    sample = Sample(*subjects.gather(observations.values, observations.sides)).tidied()
    spoilt = [observations.place_of[name] for name in unreadable]
    sample.values[spoilt] = np.nan
    labels = None if cohort.groups is None else cohort.labels[subjects.rows]
    table = rank_genes(sample, labels, family, Workers(spec.workers, spec.scheduler), progress)
    if (not_positive := (table["status"] == "not_positive").sum()) == len(table):
        require_positive(sample.values, family.label)
    table.insert(0, "marker", np.array(list(observations.markers), object)[table.index])
    table.loc[spoilt, "status"] = "unreadable"
    top = table[table["status"] == "converged"].head(spec.top)
    mixtures, chosen, pictures = Mixture.from_params(family, top), sample[top.index.to_numpy()], {}
    for place, gene in enumerate(top["marker"]):
        values = Sample(chosen.values[place], None, labels)
        pictures[gene] = picture(values[~np.isnan(values.values)], family, None, {"em": mixtures[place]})
    files = {}
    if spec.export_subjects:
        posteriors = pd.DataFrame(mixtures.posterior(chosen.values, chosen.sides).T, columns=top["marker"].tolist())
        posteriors.insert(0, "subject", _subject_names(observations)[subjects.rows], allow_duplicates=True)
        files["responsibilities.csv"] = as_csv(posteriors)
    notes = [Finding.of("genes_not_positive", family=family.label, count=not_positive)] if not_positive else []
    screen = Screen(
        **heading(spec, "Screen for markers with two groups", cohort),
        inputs=observations.inputs.files,
        exports=list(files),
        family=family.name,
        intake=intake(observations, replace(roster, notes=roster.notes + notes)),
        table=table.astype(object).where(table.notna() & ~table.isin([np.inf, -np.inf]), None).to_dict("list"),
        pictures=pictures,
    )
    return screen, files, observations.notices + [each.message for each in unreadable.values()][:10]
