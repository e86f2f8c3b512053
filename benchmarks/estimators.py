"""How good the estimators are, against peers and the published tables.

Usage: python benchmarks/estimators.py [em] [stabilized] [weibull] [tables] [errors]
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from peers import COLUMNS, fit_with, is_spike
from synthetic import groups_at, normal_mixture, paper_grid, weibull_example

import mixreport


def em() -> None:
    grid = paper_grid(seed=11, each=100)
    ours = pd.concat([mixreport.fit_many(matrix).assign(di=di) for di, matrix in grid], ignore_index=True)
    theirs = fit_with("mixtools", [row for _, matrix in grid for row in matrix])
    fair = ~is_spike(theirs.weight, theirs.sd1, theirs.sd2, ours.n)
    reached = ours.loglik >= theirs.loglik - 0.01
    print(f"{len(ours)} fits on the paper's 36 settings: {ours.status.value_counts(normalize=True).round(4).to_dict()}")
    print(f"mixtools' spikes or failures: {1 - fair.mean():.1%}")
    print(
        f"At mixtools' log-likelihood or above: {reached[fair].mean():.1%}; at DI >= 0.55: "
        f"{reached[fair & (ours.di >= 0.55)].mean():.1%}"
    )
    print(f"Above it by over 0.01: {(ours.loglik > theirs.loglik + 0.01)[fair].mean():.1%}")


def scaled_errors(fits: pd.DataFrame, truth: np.ndarray) -> np.ndarray:
    """Each fit's mean squared error in weight / 0.5 and each mean and SD over its true SD, better matched."""
    kept, units = fits[COLUMNS[:5]].to_numpy(), np.column_stack([np.full(len(truth), 0.5), truth[:, 3:], truth[:, 3:]])
    exchanged = np.column_stack([1 - kept[:, 0], kept[:, [2, 1, 4, 3]]])
    return np.minimum(*((((each - truth) / units) ** 2).mean(axis=1) for each in (kept, exchanged)))


def stabilized() -> None:
    # The peers' errors depend much on how often the variances alone drive the disparity, so two designs are run.
    for thirds in (False, True):
        print("A third each of means, variances and blends:" if thirds else "Mostly blends:")
        _stabilized(thirds)


def _stabilized(thirds: bool, each: int = 1000) -> None:
    rng, levels = np.random.default_rng(12), np.repeat([0.1, 0.3, 0.55, 0.8], each)
    beyond = 1.0 if thirds else 0.2
    blends = np.clip(rng.uniform(-beyond, 1 + beyond, len(levels)), 0, 1)
    truth = np.array([[rng.uniform(0.1, 0.9), 0, mean, 1, sd] for mean, sd in map(groups_at, levels, blends)])
    sets = [normal_mixture(rng, vector, (rng.integers(100, 501),)) for vector in truth]
    fits = {peer: fit_with(peer, sets) for peer in ("mixtools", "scikit-learn", "mclust")}
    mixreport.fit_many(sets[:2], method="stabilized")
    started = time.perf_counter()
    fits["stabilized"] = mixreport.fit_many(sets, method="stabilized", workers=1)
    seconds = time.perf_counter() - started
    fits["em"] = mixreport.fit_many(sets)
    squares = pd.DataFrame({name: scaled_errors(table, truth) for name, table in fits.items()})
    rmse = pd.concat([squares.groupby(levels).mean(), squares.mean().to_frame("all").T]) ** 0.5
    rmse["ratio to best peer"] = rmse["stabilized"] / rmse.iloc[:, :3].min(axis=1)
    print(
        rmse.T.round(2),
        f"\nFailed: {squares.isna().sum().to_dict()}\nTime per fit over mclust's: "
        f"{seconds / fits['mclust'].seconds.sum():.2f}",
    )
    covered = []
    for values, vector in zip(sets, truth, strict=True):
        table = mixreport.fit(values, method="stabilized").tidy()
        kept = ((((table.estimate - vector) / [0.5, *vector[3:], *vector[3:]]) ** 2).mean()) <= scaled_errors(
            pd.DataFrame([table.estimate.tolist()], columns=COLUMNS[:5]), vector[None]
        )[0] + 1e-12
        aim = vector if kept else np.array([1 - vector[0], *vector[[2, 1, 4, 3]]])
        covered.append(((table.low <= aim) & (aim <= table.high)).mean())
    print("Coverage of its 95% intervals:", pd.Series(covered).groupby(levels).mean().round(3).to_dict())


def weibull(count: int = 200) -> None:
    sets = weibull_example(np.random.default_rng(13), (count, 409))
    theirs, ours, hrd = (
        fit_with("reliability", sets),
        *(mixreport.fit_many(sets, family="weibull", method=each) for each in ("em", "hrd")),
    )
    fair = ~is_spike(theirs.weight, 1 / theirs.sd1, 1 / theirs.sd2, 409)
    print(
        f"MLE at reliability's log-likelihood or above: {(ours.loglik >= theirs.loglik - 0.01)[fair].mean():.1%} of "
        f"{fair.sum()}"
    )
    print(
        "With its spikes and failures counted too: "
        f"{(~(ours.loglik < theirs.loglik - 0.01) & ours.converged).mean():.1%} of {count}"
    )
    print(
        f"HRD's median shortfall: {(ours.loglik - hrd.loglik).median():.2f}; median weight "
        f"{hrd.weight.median():.2f}, MLE {ours.weight.median():.2f}"
    )


def tables() -> None:
    cells = mixreport.simulate(paper=True).table
    cells = cells[(cells.case != "B1") | (cells.method != "cecf")]
    ratio, gap = cells.relative_mcsd / cells.published_mcsd, (cells.relative_bias - cells.published_bias).abs()
    noise = np.hypot(cells.relative_bias_mc_error, cells.published_mcsd / np.sqrt(1000))
    cells = cells.assign(
        close=(ratio - 1).abs() <= 0.15,
        not_above=ratio <= 1.15,
        unbiased=gap <= np.maximum(0.03, 3 * noise),
        ratio=ratio,
    )
    cells = cells.assign(both=cells.close & cells.unbiased, failed=cells.failures / cells.attempts)
    shown = ["close", "not_above", "unbiased", "both", "ratio", "failed"]
    print(cells.groupby(["method", "case"])[shown].mean().round(2).to_string())
    print(cells[cells.case.isin(["A4", "B3", "B4", "C3", "C4"])].groupby("method")[shown].mean().round(3))
    weakest = cells[cells.case.str.endswith("1") & cells.parameter.str.startswith("var")]
    print(f"Variances underestimated at DI 0.1: {(weakest.relative_bias < 0).sum()} of {len(weakest)} cells")


def errors(count: int = 300) -> None:
    rng = np.random.default_rng(14)
    for name, vector in {"means": [0.5, 1, 3.56, 1, 1], "both": [0.4, 0, 4, 1, 1.6]}.items():
        for method in ("em", "cecf", "decf", "mgf"):
            for size in (2000, 20_000):
                fits = [
                    mixreport.fit(values, method=method)
                    for values in normal_mixture(rng, np.array(vector), (count, size))
                ]
                estimates, stated = pd.DataFrame([fit.params for fit in fits]), pd.DataFrame([fit.se for fit in fits])
                ratios = stated.median() / estimates.std()
                print(
                    f"{name:6}{method:5} n={size:<6} RMSE {((estimates - vector) ** 2).mean().mean() ** 0.5:.3f}  "
                    f"SE over spread {ratios.min():.2f} to {ratios.max():.2f}"
                )


if __name__ == "__main__":
    warnings.simplefilter("ignore", mixreport.MixreportWarning)
    for study in sys.argv[1:] or ["em", "stabilized", "weibull", "tables", "errors"]:
        print(f"\n== {study}")
        globals()[study]()
