"""How well combined and adjusted scores do, and whether their reports flatter them.

Usage: python benchmarks/scores.py FOLDER [panels] [noise] [normal] [age] [cost]
FOLDER holds the public studies.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from public_studies import labelled_studies
from scipy.stats import norm
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mixreport
from mixreport import scores
from mixreport.studies import feasibility

QUICK = {"group": "case", "case": 1, "r_check": False, "resamples": 100, "trials": 50, "workers": 1}
MOST_MARKERS = 399


def derived_only(frame: pd.DataFrame, **settings: object) -> mixreport.Analysis:
    """A report without the single markers' rows, which would take nearly all of the time."""
    feasibility.KINDS = [kind for kind in scores.KINDS if kind is not scores.Visit]
    return mixreport.analyze(frame, **QUICK | settings)


def area(values: pd.Series, cases: pd.Series) -> float:
    present = values.notna()
    return (
        roc_auc_score(cases[present], values[present])
        if cases[present].value_counts().reindex([False, True]).min(skipna=False) >= 5
        else 0.5
    )


def panels(folder: Path) -> None:
    rows = []
    for name, markers, cases in labelled_studies(folder):
        markers = markers.iloc[:, :MOST_MARKERS]
        for seed in range(10 if markers.shape[1] >= 3 and cases.value_counts().min() >= 20 else 0):
            known, rest, labels, truth = train_test_split(
                markers, cases, test_size=0.5, stratify=cases, random_state=seed
            )
            pilot = derived_only(known.assign(case=1 * labels), combine="auto", markers=list(markers), as_measured="*")
            applied = mixreport.apply(pilot, rest.reset_index(drop=True), as_measured="*")
            areas = known.apply(area, cases=labels) - 0.5
            best = areas.abs().idxmax()
            peer = make_pipeline(
                SimpleImputer(strategy="median"), StandardScaler(), LogisticRegressionCV(max_iter=1000)
            )
            row = {
                "study": name,
                "counted": applied.table.status[0] == "ok",
                "mismatch": applied.table.status[0] == "mismatch",
            }
            if row["counted"]:
                row |= {
                    "scored": len(applied.subjects) / len(rest),
                    "markers": len(pilot.results.pilots[0].score["terms"]),
                    "stated": pilot.summary.auc[0],
                    "auto": roc_auc_score(truth.iloc[applied.subjects.row], applied.subjects.probability),
                    "best single": area(np.sign(areas[best]) * rest[best], truth),
                    "scikit-learn": roc_auc_score(truth, peer.fit(known, labels).decision_function(rest)),
                }
            rows.append(row)
    table = pd.DataFrame(rows).groupby("study").mean()
    print(table.round(3), f"\nMeans over {len(table)} studies:\n{table.mean().round(4)}")
    print(
        "Mean size of a study's gap between stated and held-out AUC:", (table.stated - table.auto).abs().mean().round(4)
    )


def noise(_: Path) -> None:
    rng, rows = np.random.default_rng(0), []
    for _ in range(200):
        frame = pd.DataFrame(rng.normal(size=(100, 100))).add_prefix("m").assign(case=np.arange(100) % 2)
        row = derived_only(frame, combine="auto").summary.iloc[0]
        excludes = not row.auc_low <= 0.5 <= row.auc_high
        rows.append(
            {
                "feasible": row.verdict == "feasible",
                "excludes 0.5": excludes,
                "AUC": row.auc,
                "offered as a pilot": row.with_pilot != "no",
            }
        )
    print(pd.DataFrame(rows).mean().round(3))


def normal(_: Path) -> None:
    rng, rows = np.random.default_rng(1), []
    for distance in (1, 2, 3, 4) * 10:
        size = rng.integers(2, 6)
        mixing, shift, cases = (
            np.eye(size) + 0.5 * rng.normal(size=(size, size)),
            rng.normal(size=size),
            rng.random(5000) < 0.4,
        )
        values = (rng.normal(size=(5000, size)) + np.outer(cases, distance * shift / np.linalg.norm(shift))) @ mixing
        frame = pd.DataFrame(values + 20).add_prefix("m").assign(case=1 * cases)
        summary = derived_only(frame, combine=["auto", "named=m*"]).summary
        rows.append(
            {"distance": distance}
            | dict(zip(summary.marker, summary.di - (2 * norm.cdf(distance / 2) - 1), strict=True))
        )
    table = pd.DataFrame(rows).set_index("distance")
    print(f"DI less the truth:\n{table.groupby('distance').mean().round(4)}\nMean size:\n{table.abs().mean().round(4)}")


def age(folder: Path) -> None:
    penguins = {"group": "sex", "case": "male", "control": "female", "markers": "body_mass_g", "adjust": "species"}
    feasibility.KINDS = scores.KINDS
    print(mixreport.analyze(folder / "panels/penguins.csv", **QUICK | penguins).summary[["marker", "di", "auc"]])
    rng, rows = np.random.default_rng(2), []
    for _ in range(50):
        cases = np.arange(400) < 200
        years = rng.normal(55 + 10 * cases, 10)
        frame = pd.DataFrame({"case": 1 * cases, "age": years, "x": np.exp(years / 15 + rng.normal(0, 0.3, 400))})
        for kind, floor in (("exact", {}), ("30% censored", {"x": frame.x.quantile(0.3)})):
            summary = mixreport.analyze(frame, adjust="age", floor=floor, **QUICK).summary
            found = {
                "DI": summary.di[0],
                "adjusted": summary.di[1],
                "chance": summary.di_chance[1],
                "AUC": summary.auc[1],
            }
            rows.append(
                {
                    "kind": kind,
                    "beyond chance": summary.di[1] > summary.di_chance[1],
                    "as a pilot": summary.with_pilot[1] != "no",
                }
                | found
            )
    print(pd.DataFrame(rows).groupby("kind").mean().round(3))


def cost(_: Path) -> None:
    def seconds(*flags: str) -> float:
        study, start = Path(__file__).parents[1] / "examples/wisconsin.toml", time.perf_counter()
        with tempfile.TemporaryDirectory() as out:
            subprocess.run(
                [sys.executable, "-m", "mixreport", "report", "--study", study, "-o", out, *flags],
                check=True,
                capture_output=True,
            )
        return time.perf_counter() - start

    plain, combined = np.median([[seconds(), seconds("--combine", "auto")] for _ in range(3)], axis=0)
    print(f"Wisconsin: {plain:.1f} s, and {combined:.1f} s with --combine auto: {combined / plain - 1:+.0%}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    pd.set_option("display.width", 200, "display.max_columns", 20)
    parts = {each.__name__: each for each in (panels, noise, normal, age, cost)}
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
