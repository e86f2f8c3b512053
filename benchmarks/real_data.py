"""Do verdicts hold on real data? Judge on half of the subjects, and fit the other half blind.

Usage: python benchmarks/real_data.py FOLDER [splits]
FOLDER holds the studies named in public_studies.py.
"""

import sys
import warnings
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd
from public_studies import labelled_studies

import mixreport

QUICK = {"trials": 50, "r_check": False}  # neither plays a part in these figures
MOST_MARKERS = 10  # for each study in each split, so that no file dominates


def recovers(controls: np.ndarray, cases: np.ndarray) -> bool:
    """The definition of recovery, written apart from the product's."""
    fit, share = mixreport.fit(np.concatenate([controls, cases])), len(cases) / (len(cases) + len(controls))
    groups = [NormalDist.from_samples(group.tolist()) for group in (controls, cases)]
    if not fit.converged or not all(group.stdev for group in groups):
        return False
    parts = [NormalDist(mean, sd) for mean, sd in zip(fit.means, fit.sds, strict=True)]
    return 1 - parts[0].overlap(parts[1]) >= (1 - groups[0].overlap(groups[1])) / 2 and any(
        abs(weight - share) <= min(0.1, share / 2, (1 - share) / 2)
        and all(abs(part.mean - group.mean) <= group.stdev / 2 for part, group in zip(order, groups, strict=True))
        for weight, order in ((fit.weight, parts), (1 - fit.weight, parts[::-1]))
    )


def logs_of(values: pd.Series) -> pd.Series:
    positive = values.where(values > 0)
    return np.log(positive.fillna(positive.min()).where(values.notna()))


def could_reach_good(values: pd.Series, cases: pd.Series) -> bool:
    """Only a DI of 0.55 on some scale can be feasible, so the other markers need no resampling."""
    for each in (values, logs_of(values)):
        (mean1, sd1), (mean2, sd2) = each.groupby(cases).agg(["mean", "std"]).reindex([False, True]).to_numpy()
        if sd1 > 0 and sd2 > 0 and mixreport.disparity_index(mean1, sd1, mean2, sd2) >= 0.54:
            return True
    return False


def labelled_summary(markers: pd.DataFrame, cases: pd.Series) -> pd.DataFrame:
    table = markers.assign(group=np.where(cases, "case", "control"))
    settings = {"group": "group", "case": "case", "markers": list(markers), "independent_rows": True}
    return mixreport.analyze(table, **settings, **QUICK).summary


def held_out(markers: pd.DataFrame, cases: pd.Series, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    first = pd.Series(rng.permutation(len(cases)) % 2 == 0, cases.index)
    able = (name for name in rng.permutation(markers.columns) if could_reach_good(markers[name][first], cases[first]))
    if not (chosen := [str(name) for name, _ in zip(able, range(MOST_MARKERS), strict=False)]):
        return pd.DataFrame()
    summary, held = labelled_summary(markers.loc[first, chosen], cases[first]), []
    for row in summary.itertuples():
        values = markers[row.marker][~first].dropna()
        values = logs_of(values) if row.transform == "log" else values
        held.append(recovers(*(values[cases == group].to_numpy() for group in (False, True))))
    return summary[["marker", "n"]].assign(feasible=summary.verdict == "feasible", held=held)


def hidden_labels(markers: pd.DataFrame, cases: pd.Series) -> list[dict]:
    """The share of the higher group, as found with no labels, for markers with an AUC of 0.93 or more."""
    rows = []
    for name, column in markers.items():
        values = column.dropna()
        theirs = cases[values.index]
        if len(values) < 50 or theirs.nunique() < 2:
            continue
        auc = (values.rank()[theirs].mean() - (theirs.sum() + 1) / 2) / (~theirs).sum()
        if max(auc, 1 - auc) >= 0.93:
            row = mixreport.analyze(values.to_frame(), markers=[name], **QUICK).summary.iloc[0]
            truth = theirs.mean() if auc > 0.5 else 1 - theirs.mean()
            if row.verdict == "feasible":
                covers, width = row.share_low <= truth <= row.share_high, row.share_high - row.share_low
                rows.append({"marker": name, "truth": truth, "share": row.share, "covers": covers, "width": width})
    return rows


def main(folder: Path, splits: int) -> None:
    halves, shares = [], []
    for study, markers, cases in labelled_studies(folder):
        halves += [held_out(markers, cases, seed).assign(study=study) for seed in range(splits)]
        shares += [row | {"study": study} for row in hidden_labels(markers, cases)]
    results = pd.concat([each for each in halves if len(each)]).astype({"feasible": bool, "held": bool})
    counts = results.assign(judged=1, right=results.feasible & results.held).groupby("study")
    print(counts[["judged", "held", "feasible", "right"]].sum().to_string())
    for name, part in (("All halves", results), ("Halves under 120 subjects", results[results.n < 120])):
        print(f"{name}: feasible held for {part.held[part.feasible].mean():.1%} of {part.feasible.sum()},", end=" ")
        print(f"and kept {part.feasible[part.held].mean():.1%} of the {part.held.sum()} that recovered")
    found = pd.DataFrame(shares)
    print(found.round(3).to_string(index=False))
    print(f"The share's interval covered {found.covers.mean():.1%} of {len(found)}; width {found.width.median():.2f}")
    parvo = mixreport.analyze(folder / "panels/serology_parvo_vzv.csv", markers="parvouml", **QUICK).summary
    print("Parvovirus:", parvo[["cutoff", "cutoff_low", "cutoff_high"]].round(1).to_dict("records"))
    protein = mixreport.screen(folder / "expression/tcga_breast_protein.csv").table.set_index("marker")
    print(f"ER-alpha's rank in the unlabelled protein screen: {protein['rank']['ER-alpha']}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", mixreport.MixreportWarning)
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 30)
