"""Do intervals cover, and do verdicts and screens keep their error rates, on synthetic data?

Usage: python benchmarks/calibration.py [coverage] [unlabelled] [spoilt] [censoring] [screening]
"""

import sys
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats
from synthetic import genes, groups_at, normal_mixture

import mixreport
from mixreport.assess.scale import blind_fits, choose_family
from mixreport.assess.unlabelled import smoothed, weigh_evidence
from mixreport.assess.verdict import judge
from mixreport.core.families import NORMAL
from mixreport.core.parallel import Workers
from mixreport.core.sample import Sample
from mixreport.estimators.likelihood.labelled import fit_labelled
from mixreport.inference import disparity, recovery
from mixreport.inference.bootstrap import Refits
from mixreport.scores.mending import diagnose, mended

SINGLE_GROUPS = {
    "normal": stats.norm(),
    **{f"log-normal {sigma}": stats.lognorm(sigma) for sigma in (0.25, 0.5, 1)},
    **{f"gamma {shape}": stats.gamma(shape) for shape in (2, 8)},
    "t 5": stats.t(5),
    "uniform": stats.uniform(),
    **{f"beta {a} {b}": stats.beta(a, b) for a, b in ((2, 2), (2, 5), (0.5, 0.5))},
    "t 3": stats.t(3),
    "exponential": stats.expon(),
    "Laplace": stats.laplace(),
    "log-logistic": stats.fisk(5),
    "skew-normal": stats.skewnorm(5),
    "triangular": stats.triang(0.5),
    "truncated normal": stats.truncnorm(-2, 2),
    "exp(-x^4)": stats.gennorm(4),
}
MIXTURES = {"A2": [0.5, 1, 1.77, 1, 1], "B2": [0.5, 1, 1, 1, 3.6**0.5], "C2": [0.5, 1, 1.5, 1, 3.22**0.5]}
CLEAR_MIXTURES = {"A4": [0.5, 1, 3.56, 1, 1], "C4": [0.5, 1, 6.55, 1, 18**0.5]}


def _covers(seed: int, sizes: tuple[int, int], di: float, blend: float) -> bool:
    """The report's own interval, without the blind fits that share its resamples."""
    rng, (mean, sd) = np.random.default_rng([seed, *sizes, round(100 * di), round(100 * blend)]), groups_at(di, blend)
    values = np.concatenate([np.sort(rng.normal(size=sizes[0])), np.sort(rng.normal(mean, sd, sizes[1]))])
    sample = Sample(values, None, np.repeat([0, 1], sizes).astype(np.int8))
    rows = recovery.draw_rows(rng, (500, len(values)), sample, sizes[1] / len(values))
    draws = fit_labelled(sample[rows], NORMAL).mixture
    interval = disparity.di_interval(fit_labelled(sample[None], NORMAL).mixture[0], draws, np.array(sizes), len(values))
    return interval.low <= di <= interval.high


def coverage(count: int = 1500) -> None:
    settings = [
        (sizes, di, blend)
        for sizes in ((20, 20), (20, 150), (100, 100), (500, 500))
        for di in (0.1, 0.3, 0.55, 0.8)
        for blend in (0, 0.7, 1)
    ]
    rates = [np.mean(list(Workers().map(_covers, [(seed, *setting) for seed in range(count)]))) for setting in settings]
    table = pd.Series(
        rates,
        pd.MultiIndex.from_tuples(
            [(str(sizes), di, blend) for sizes, di, blend in settings], names=["groups", "DI", "SD part"]
        ),
    )
    print(table.unstack(["DI", "SD part"]).round(3).to_string())
    print(f"{table.min():.1%} to {table.max():.1%}, mean {table.mean():.1%}; each ± {np.sqrt(0.95 * 0.05 / count):.1%}")


def _is_feasible(values: np.ndarray) -> bool:
    """The report's own verdict. Resampling and a third component can only lower it, so a quick look goes first."""
    sample = Sample(np.sort(values))
    sample = mended(sample, diagnose(sample, ""), "censor")
    fits = blind_fits(sample)
    em = fits[choose_family(sample, None, fits, None)[0].name]
    if judge(weigh_evidence(em, smoothed(em), Refits.of(em.fits.mixture, em.sample[None]), [])[1])[0] != "feasible":
        return False
    return mixreport.analyze(pd.Series(values), r_check=False).results.assessments[0].verdict == "feasible"


def _feasible_rates(spoil: Callable[[np.ndarray], np.ndarray], sizes: tuple[int, ...], count: int) -> None:
    rng, rates = np.random.default_rng(21), {}
    for size in sizes:
        studies = {name: group.rvs((count, size), random_state=rng) for name, group in SINGLE_GROUPS.items()}
        for values in studies.values():
            values[1::2] *= -1  # every other one is the mirror image
        for name, vector in (MIXTURES | CLEAR_MIXTURES).items():
            values = normal_mixture(rng, np.array(vector), (count * (3 if (name, size) == ("A4", 500) else 1), size))
            studies[f"case {name}"] = values[: 40 if size == 2000 and name in CLEAR_MIXTURES else None]
        for name, values in studies.items():
            rates[name, size] = np.mean(list(Workers().map(_is_feasible, [(spoil(row),) for row in values])))
    print("Per cent called feasible, by n\n", (100 * pd.Series(rates).unstack()).round(1).to_string())


def unlabelled() -> None:
    _feasible_rates(np.asarray, (100, 200, 500, 2000), 200)


def spoilt() -> None:
    print("The lowest fifth written as their limit")
    _feasible_rates(lambda values: np.maximum(values, np.quantile(values, 0.2)), (200, 500), 60)
    print("Rounded to a third of the SD")
    _feasible_rates(lambda values: np.round(3 * values / values.std()), (200, 500), 60)


def censoring(count: int = 300) -> None:
    rng, labels = np.random.default_rng(22), np.repeat([0, 1], 150).astype(np.int8)
    for di in (0.3, 0.55, 0.8):
        for side in (-1, 1):
            mean, sd = groups_at(di, 0.4)
            values = np.where(labels, rng.normal(mean, sd, (count, 300)), rng.normal(size=(count, 300)))
            limit, known = np.quantile(values, 0.5 + 0.3 * side), np.broadcast_to(labels, values.shape)
            beyond = side * values > side * limit
            cut = Sample(np.where(beyond, limit, values), (side * beyond).astype(np.int8), known)
            gaps = (
                fit_labelled(cut, NORMAL).mixture.disparity
                - fit_labelled(Sample(values, None, known), NORMAL).mixture.disparity
            )
            print(
                f"DI {di}, 20% censored {'below' if side < 0 else 'above'}: mean shift {gaps.mean():+.4f}, mean "
                f"absolute {np.abs(gaps).mean():.4f}"
            )


def screening() -> None:
    rows = []
    for seed in range(5):
        matrix = genes(np.random.default_rng([23, seed]), 100, 10_000, 200)
        table = mixreport.screen(
            pd.DataFrame(matrix.T, columns=[f"gene{number}" for number in range(len(matrix))])
        ).table
        true = table.marker.str[4:].astype(int) < 100
        found = true[table.fdr < 0.1]
        tops = {name: true[table[name].nlargest(100).index].sum() for name in ("score", "phi_cc", "phi_excess")}
        rows.append(tops | {"FDR < 0.1": len(found), "of which false": (~found).sum()})
    print(
        "True genes in the top 100, by what is ranked on\n",
        pd.DataFrame(rows).T.assign(mean=lambda table: table.mean(axis=1)),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", mixreport.MixreportWarning)
    for study in sys.argv[1:] or ["coverage", "unlabelled", "spoilt", "censoring", "screening"]:
        print(f"\n== {study}")
        globals()[study]()
