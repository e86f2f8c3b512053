"""How well trajectories are estimated, found and scored.

Usage: python benchmarks/over_time.py FOLDER [index] [curve] [classes] [flexmix] [real] [scale]
FOLDER holds the public studies. `flexmix` takes about ten minutes on one core.
"""

import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import multivariate_normal, norm
from sklearn.metrics import roc_auc_score

import mixreport
from mixreport.estimators.trajectories.series import covariance_at, mean_at, terms_at

QUICK = {"r_check": False, "resamples": 200, "trials": 50, "workers": 1}
SIMULATED = {"group": "case", "case": 1, "id": "id", "time": "t", "markers": "y", "trajectory": True}
TIMES = np.arange(5.0)
# File, subject, time, group, case level and markers.
FILES = [
    ("longitudinal/berkeley_growth.csv", "id", "age", "sex", "male", ["height"]),
    ("longitudinal/caret_psa.csv", "id", "t", "d", 1, ["tpsa", "fpsa"]),
    ("longitudinal/icu_sofa.csv", "id", "day", "death", 1, ["sofa"]),
    ("longitudinal/orthodont.csv", "Subject", "age", "Sex", "Male", ["distance"]),
    ("longitudinal/spinal_bone_density.csv", "idnum", "age", "sex", "male", ["spnbmd"]),
    ("panels/paquid.csv", "ID", "age", "dem", 1, ["MMSE", "BVRT", "IST", "CESD"]),
]


def study(seed: int, size: int = 300, times: np.ndarray = TIMES, slope: float = -0.6, wider: float = 1) -> pd.DataFrame:
    """Level SD 1, slopes 0 and `slope` with SD 0.15, noise SD 0.5. The cases' slopes and noise are so much `wider`."""
    rng, subject, at = np.random.default_rng(seed), np.repeat(np.arange(size), len(times)), np.tile(times, size)
    cases = rng.random(size) < 0.4
    spread = np.where(cases, wider, 1)
    values = (
        rng.normal(size=size)[subject]
        + rng.normal(slope * cases, 0.15 * spread)[subject] * at
        + rng.normal(0, 0.5 * spread[subject])
    )
    return pd.DataFrame({"id": subject, "t": at, "case": 1 * cases[subject], "y": values})


def overlap(means: list[np.ndarray], covariances: list[np.ndarray]) -> float:
    """DI by a million draws from each group."""
    groups = [multivariate_normal(*each, seed=0) for each in zip(means, covariances, strict=True)]
    draws = [each.rvs(1_000_000) for each in groups]
    return sum((groups[own].logpdf(draws[own]) > groups[1 - own].logpdf(draws[own])).mean() for own in (0, 1)) - 1


def index(_: Path) -> None:
    rows = []
    for seed in range(10):
        frame, times = study(seed, wider=1 + seed / 5), np.sort(np.random.default_rng(seed).uniform(0, 4, 2 + seed))
        fit = mixreport.fit_trajectories(frame.y, frame.t, frame.id, labels=frame.case)
        means, covariances = ([at(each, times) for each in fit.pair.models] for at in (mean_at, covariance_at))
        paper = mixreport.disparity_index(
            means[0][0], covariances[0][0, 0] ** 0.5, means[1][0], covariances[1][0, 0] ** 0.5
        )
        row = {
            "one visit": fit.disparity_index(times[:1]) - paper,
            "Monte Carlo": fit.disparity_index(times) - overlap(means, covariances),
        }
        first, gap = fit.pair.models[0], means[1] - means[0]
        fit.pair.models[1] = fit.pair.models[1].model_copy(
            update={"covariance": first.covariance, "noise": first.noise}
        )
        closed = 2 * norm.cdf(np.sqrt(gap @ np.linalg.solve(covariances[0], gap)) / 2) - 1
        rows.append(row | {"shared covariance": fit.disparity_index(times) - closed})
    print("Largest difference:\n", pd.DataFrame(rows).abs().max())


def curve(_: Path) -> None:
    for slope, wider, count in ((-0.6, 1, 200), (-0.3, 1, 60), (-0.4, 2, 60), (0, 2, 60)):
        covariances = [1 + each**2 * (0.15**2 * np.outer(TIMES, TIMES) + 0.25 * np.eye(5)) for each in (1, wider)]
        whole = overlap([0 * TIMES, slope * TIMES], covariances)
        truth = mixreport.disparity_index(
            0, covariances[0].diagonal() ** 0.5, slope * TIMES, covariances[1].diagonal() ** 0.5
        )
        errors, covered = [], []
        for seed in range(count):
            analysis = mixreport.analyze(study(seed, slope=slope, wider=wider), **SIMULATED | QUICK)
            curves, planned = analysis.curves, analysis.results.assessments[1].course.schedules[-1].di
            errors.append([analysis.summary.di[1] - whole, planned - whole, (curves.di - truth).abs().mean()])
            covered.append((curves.di_low <= truth + 1e-9) & (truth <= curves.di_high))
        print(f"Slope {slope}, cases {wider} times as wide, DI {whole:.3f}. For the score, the models and the curve:")
        print(
            "  mean error",
            np.mean(errors, 0).round(3),
            "its size",
            np.abs(errors).mean(0).round(3),
            "coverage by time",
            np.mean(covered, 0).round(3),
        )


def classes(_: Path) -> None:
    errors = []
    for frame in map(study, range(1000, 2000)):
        errors.append(abs(1 - mixreport.fit_trajectories(frame.y, frame.t, frame.id).weight - frame.case.mean()))
    print(
        f"Share within 0.10 in {np.mean(np.array(errors) <= 0.1):.1%} of 1,000 studies; {np.isnan(errors).sum()} failed"
    )


def in_r(code: str, frame: pd.DataFrame) -> list[float]:
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        frame.to_csv(file.name, index=False)
        command = ["Rscript", "-e", f"d <- read.csv('{file.name}'); cat({code})"]
        return list(map(float, subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()))


def flexmix(_: Path) -> None:
    code = """{
      library(flexmix); set.seed(%d)
      s <- system.time(f <- flexmix(y ~ t | id, data = d, k = 2, model = FLXMRlmm(random = ~t)))[3]
      c(s, sprintf('%%.4f', logLik(f)))
    }"""
    rows = []
    for seed in range(3000, 3050):
        frame = study(seed)
        mixreport.fit_trajectories(frame.y, frame.t, frame.id)
        start, fit = time.perf_counter(), mixreport.fit_trajectories(frame.y, frame.t, frame.id)
        ours, (theirs, loglik) = time.perf_counter() - start, in_r(code % seed, frame)
        rows.append({"ours": ours, "flexmix": theirs, "ratio": theirs / ours, "lead": fit.loglik - loglik})
        print(seed, rows[-1], flush=True)
    table = pd.DataFrame(rows)
    print(
        table.quantile([0, 0.5, 1]).round(3),
        f"\nAs good or better in {(table.lead > -0.01).mean():.0%} of {len(table)}",
    )


def real(folder: Path) -> None:
    code = """sprintf('%.4f', sum(sapply(split(d, d$case), function(e) {
      e$X <- as.matrix(e[grep('^x', names(e))])
      logLik(nlme::lme(y ~ X, e, ~ x0 | id, method = 'ML', control = list(opt = 'optim', returnObject = TRUE)))
    })))"""
    rows, rng = [], np.random.default_rng(0)
    for name, subject, at, group, case, markers in FILES:
        for marker in markers:
            data = pd.read_csv(folder / name).dropna(subset=[marker, at]).sort_values(at)
            frame = pd.DataFrame(
                {"id": data[subject], "t": data[at], "case": 1 * (data[group] == case), "y": data[marker]}
            )
            fit = mixreport.fit_trajectories(frame.y, frame.t, frame.id, labels=frame.case)
            terms = pd.DataFrame(
                terms_at(frame.t.to_numpy(), fit.pair.models[0].origin, fit.pair.models[0].knots)[:, 1:], frame.index
            )
            analysis, by_subject = mixreport.analyze(frame, **SIMULATED | QUICK), frame.groupby("id")
            labels, course = by_subject.case.first(), analysis.results.assessments[1].course
            areas = {kind: roc_auc_score(labels, by_subject.y.agg(kind)) for kind in ("first", "mean")}
            shuffles = (
                frame.assign(case=frame.id.map(labels.sample(frac=1, random_state=rng).set_axis(labels.index)))
                for _ in range(10)
            )
            feasible = sum(
                mixreport.analyze(each, **SIMULATED | QUICK | {"resamples": 50}).summary.verdict[1] == "feasible"
                for each in shuffles
            )
            rows.append(
                {
                    "marker": marker,
                    "over lme": fit.loglik - in_r(code, frame.join(terms.add_prefix("x")))[0],
                    "trajectory": analysis.summary.auc[1],
                }
                | {kind: max(area, 1 - area) for kind, area in areas.items()}
                | {"feasible of 10 shuffles": feasible, "good band": course.reached["good"]}
            )
    table = pd.DataFrame(rows)
    print(table.round(3), "\n", table[["trajectory", "first", "mean"]].dropna().mean().round(3))


def scale(_: Path) -> None:
    calls = {
        "fit_trajectories": lambda frame: mixreport.fit_trajectories(frame.y, frame.t, frame.id),
        "analyze": lambda frame: mixreport.analyze(frame, r_check=False, **SIMULATED),
    }
    for name, call in calls.items():
        call(study(0))
        for size in (10_000, 100_000):
            frame, start = study(0, size, np.arange(10) / 2), time.perf_counter()
            call(frame)
            seconds = time.perf_counter() - start
            tracemalloc.start()
            call(frame)
            print(f"{name}, {size:,} subjects: {seconds:.2f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
            tracemalloc.stop()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    pd.set_option("display.width", 200, "display.max_columns", 20)
    parts = {each.__name__: each for each in (index, curve, classes, flexmix, real, scale)}
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
