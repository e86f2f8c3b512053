"""How well `apply` counts the cases of a new cohort.

Usage: python benchmarks/cohorts.py FOLDER [halves] [misfits] [real] [panel] [million]
FOLDER holds the public studies. `halves` needs QuaPy (pip install quapy).
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from public_studies import ANTIGENS, labelled_studies
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve

import mixreport
from mixreport.read.observations.reader import read_observations
from mixreport.read.tables.inputs import open_inputs
from mixreport.spec import Spec

# The pilot's curve does not depend on the resampling.
QUICK = {"r_check": False, "resamples": 50, "trials": 50, "workers": 1}
SHARES = (0.1, 0.3, 0.5, 0.7)
GAP = 2.563  # in SDs, for DI 0.8


def pilot_of(controls: np.ndarray, cases: np.ndarray) -> mixreport.Analysis:
    frame = pd.DataFrame({"x": np.append(controls, cases), "case": np.repeat([0, 1], [len(controls), len(cases)])})
    return mixreport.analyze(frame, group="case", case=1, markers="x", as_measured="x", **QUICK)


def applied(pilot: mixreport.Analysis, values: np.ndarray) -> mixreport.api.Applied:
    return mixreport.apply(pilot, pd.DataFrame({"x": values}), as_measured="x")


def splits(folder: Path, rng: np.random.Generator, least_auc: float, count: int) -> Iterator[tuple]:
    """For each study, `count` markers drawn from its good ones: each group's values in two random halves."""
    for name, markers, cases in labelled_studies(folder):
        groups = [
            [column[cases == side].dropna().to_numpy() for side in (False, True)] for _, column in markers.items()
        ]
        groups = [each for each in groups if min(map(len, each)) >= 20]
        areas = [roc_auc_score(np.repeat([0, 1], list(map(len, each))), np.concatenate(each)) for each in groups]
        good = [each for each, area in zip(groups, areas, strict=True) if max(area, 1 - area) >= least_auc]
        for _ in range(count if good else 0):
            shuffled = [rng.permutation(values) for values in good[rng.integers(len(good))]]
            yield name, [each[::2] for each in shuffled], [each[1::2] for each in shuffled]


def cohort(
    rng: np.random.Generator, rest: list[np.ndarray], share: float, replace: bool
) -> tuple[np.ndarray, np.ndarray]:
    """300 subjects drawn with replacement, or as many as the half holds without it, up to 300."""
    size = 300 if replace else int(min(300, len(rest[0]) / (1 - share), len(rest[1]) / share))
    cases = min(round(share * size), size if replace else len(rest[1]))
    counts = min(size - cases, size if replace else len(rest[0])), cases
    return np.concatenate([rng.choice(*each, replace) for each in zip(rest, counts, strict=True)]), np.repeat(
        [0, 1], counts
    )


def rivals(controls: np.ndarray, cases: np.ndarray) -> dict:
    """Each rival's estimate as a function of a cohort's values."""
    from quapy.method.aggregative import EMQ, PACC, KDEyML

    values, labels = np.append(controls, cases), np.repeat([0, 1], [len(controls), len(cases)])
    sign = 1 if roc_auc_score(labels, values) > 0.5 else -1
    alarms, found, cutoffs = roc_curve(labels, sign * values)
    best = (found - alarms).argmax()

    def blind(cohort: np.ndarray) -> float:
        weight = mixreport.fit(cohort).weight
        return weight if sign > 0 else 1 - weight

    def adjusted(cohort: np.ndarray) -> float:
        return np.clip(((sign * cohort >= cutoffs[best]).mean() - alarms[best]) / (found[best] - alarms[best]), 0, 1)

    def quantifier(kind: type, logs: bool) -> object:
        axis = (lambda x: np.log(np.maximum(x, values.min()))) if logs and values.min() > 0 else np.asarray
        centre, spread = axis(values).mean(), axis(values).std()
        model = kind(LogisticRegression()).fit(((axis(values) - centre) / spread)[:, None], labels)
        return lambda cohort: model.predict(((axis(cohort) - centre) / spread)[:, None])[1]

    quapy = {
        kind.__name__ + " on logs" * logs: quantifier(kind, logs)
        for kind in (EMQ, PACC, KDEyML)
        for logs in (False, True)
    }
    return {"blind EM": blind, "Rogan and Gladen": adjusted, **quapy}


def halves(folder: Path) -> None:
    rng, rows, people = np.random.default_rng(2027), [], []
    for name, known, rest in splits(folder, rng, 0.8, 20):
        pilot, others = pilot_of(*known), rivals(*known)
        for share, replace in ((share, replace) for share in SHARES for replace in (True, False)):
            values, labels = cohort(rng, rest, share, replace)
            found, truth = applied(pilot, values), labels.mean()
            row = found.table.iloc[0]
            rows.append(
                {"replaced": replace, "study": name, "mismatch": row.status == "mismatch", "ok": row.status == "ok"}
            )
            if row.status == "ok":  # every method is judged on the same cohorts
                rows[-1] |= {"covered": float(row.low <= truth <= row.high), "apply": abs(row.prevalence - truth)}
                rows[-1] |= {rival: abs(estimate(values) - truth) for rival, estimate in others.items()}
                people.append(found.subjects.assign(case=labels[found.subjects.row], replaced=replace))
    table = pd.DataFrame(rows)
    print(f"{table.study.nunique()} studies, {len(table)} cohorts. Means over studies; methods show their mean error.")
    print(table.groupby(["replaced", "study"]).mean().groupby("replaced").mean().T.round(4))
    people = pd.concat(people)
    tenth = np.minimum(10 * people.probability, 9).astype(int)
    print(
        "Observed less predicted, by tenth:\n",
        (people.case - people.probability).groupby([people.replaced, tenth]).mean().unstack().round(3),
    )


def misfits(_: Path) -> None:
    rng, rows = np.random.default_rng(1), []

    def drawn(size: int, share: float) -> np.ndarray:
        return 10 + rng.normal(size=size) + GAP * (rng.random(size) < share)

    for _ in range(200):
        pilot, share = pilot_of(drawn(150, 0), drawn(150, 1)), rng.uniform(0.1, 0.7)
        values, sign = drawn(300, share), rng.choice([-1, 1])
        cohorts = {"matching": values, "100,000 matching": drawn(100_000, share), "shift of 1 SD": values + sign}
        cohorts |= {"shift of half an SD": values + sign / 2, "units": values * rng.choice([2.2, 10, 18, 1000]) ** sign}
        cohorts["a third group of 15%"] = np.append(values[:255], drawn(45, 1) + 5)
        cohorts |= {f"{edge:.0%} cases": drawn(300, edge) for edge in (0, 0.01, 0.99, 1)}
        for kind, each in cohorts.items():
            tally = applied(pilot, each).results.tallies[0]
            truth = float(kind.split("%")[0]) / 100 if kind.endswith("cases") else share
            covered = float(tally.count.share.low <= truth <= tally.count.share.high) if tally.count else np.nan
            rows.append(
                {"cohort": kind, "mismatch": tally.status == "mismatch", "covered": covered, "cause": tally.reason.code}
            )
    table = pd.DataFrame(rows)
    print(table.groupby("cohort", sort=False)[["mismatch", "covered"]].mean().round(3))
    print(pd.crosstab(table.cohort, table.cause).to_string())


def real(folder: Path) -> None:
    def carry(
        frame: pd.DataFrame, group: str, case: str, markers: list[str], site: str, home: object
    ) -> Iterator[dict]:
        pilot = mixreport.analyze(frame[frame[site] == home], group=group, case=case, markers=markers, **QUICK)
        for away, there in frame[frame[site] != home].groupby(site):
            for row in mixreport.apply(pilot, there[markers]).table.itertuples():
                truth = (there[group][there[row.marker].notna()] == case).mean()
                found = {
                    key: getattr(row, key) for key in ("marker", "status", "prevalence", "low", "high", "cautions")
                }
                grade = pilot.summary.set_index("marker").with_pilot[row.marker]
                yield {"from": home, "to": away, "with_pilot": grade, "truth": truth} | found

    mauke = pd.read_csv(folder / "cohorts/mauke_filariasis.csv").dropna(subset="antigen")
    vivax = (
        pd.read_csv(folder / "cohorts/pvivax_cohorts.csv")
        .query("cohort != 'control'")
        .dropna(subset="recent_infection")
    )
    rows = list(carry(mauke, "antigen", "positive", ["wb123"], "year", 1975))
    for country in vivax.cohort.unique():
        rows += carry(vivax, "recent_infection", "yes", ANTIGENS, "cohort", country)
    table = pd.DataFrame(rows)
    print(table.round(3).to_string(index=False))
    counted = table[table.status == "ok"].eval("error = abs(prevalence - truth)\ncovered = low <= truth <= high")
    print(pd.crosstab([table["from"].astype(str), table["to"].astype(str)], table.status))
    print(counted.groupby(["with_pilot", "from", "to"])[["truth", "prevalence", "error", "covered"]].mean().round(3))
    print(counted[["error", "covered"]].mean().round(3))


def panel(folder: Path) -> None:
    """Half of the controls as a negative panel, for markers with AUC ≥ 0.93."""
    rng, rows = np.random.default_rng(3), []
    for _, (known, _), rest in splits(folder, rng, 0.93, 10):
        for share in (0, 0.1, 0.3, 0.5):
            values = np.append(known[:300], cohort(rng, rest, share, True)[0])
            frame = pd.DataFrame({"x": values, "known": np.where(np.arange(len(values)) < len(known[:300]), "no", "")})
            row = mixreport.analyze(frame, group="known", control="no", markers="x", **QUICK).summary.iloc[0]
            rows.append({"share": share, "given": pd.notna(row.share)})
            if rows[-1]["given"]:
                rows[-1] |= {
                    "error": abs(row.share - share),
                    "covered": float(row.share_low <= share <= row.share_high),
                }
    print(len(rows), "cohorts\n", pd.DataFrame(rows).groupby("share").mean().round(3))


def million(_: Path) -> None:
    rng = np.random.default_rng(0)
    pilot, size = pilot_of(rng.normal(10, 1, 150), rng.normal(10 + GAP, 1, 150)), 1_000_000
    frame = pd.DataFrame(
        {"x": rng.normal(10 + GAP * (rng.random(size) < 0.2)).round(4), "site": rng.choice(list("abcde"), size)}
    )
    with tempfile.TemporaryDirectory() as scratch:
        frame.assign(weight=rng.uniform(1, 5, size).round(2)).to_csv(path := Path(scratch, "cohort.csv"), index=False)
        spec = Spec(markers=("x",))
        runs = {
            "reading": lambda: read_observations(open_inputs(path, None, spec), spec),
            "apply": lambda: mixreport.apply(pilot, path).table,
            "with each subject's call": lambda: mixreport.apply(pilot, path).subjects,
            "by site, with weights": lambda: mixreport.apply(pilot, path, by="site", weights="weight").table,
        }
        seconds = pd.DataFrame([{name: _timed(run) for name, run in runs.items()} for _ in range(5)]).median()
    print(pd.DataFrame({"seconds": seconds, "over reading": seconds / seconds["reading"]}).round(2))


def _timed(run: object) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    pd.set_option("display.width", 200, "display.max_columns", 20)
    parts = {each.__name__: each for each in (halves, misfits, real, panel, million)}
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
