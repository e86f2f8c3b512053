"""Do verdicts hold on real data? Judge on half of the subjects, and fit the other half blind.

Usage: python benchmarks/real_data.py FOLDER [splits]
FOLDER holds the public studies named in STUDIES. They are not part of this project.
"""

import sys
import tempfile
import warnings
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd

import mixreport

NHANES = ["LBXGH", "LBXGLU", "LBXTST", "LBXEST", "LBXSHBG", "LBXHSCRP", "LBXCOT"]
# File, group column, case levels, control level, and further settings.
STUDIES = [
    ("panels/wdbc.csv", "diagnosis", ["malignant"], "benign", {}),
    ("panels/hcv_liver.csv", "Category", ["1=Hepatitis", "2=Fibrosis", "3=Cirrhosis"], "0=Blood Donor", {}),
    ("panels/coimbra_breast.csv", "Classification", [2], 1, {}),
    ("panels/ovarian_markers.csv", "TYPE", [0], 1, {}),
    ("panels/nhanes_2015_2016.csv", "sex", ["male"], "female", {"markers": NHANES, "where": "RIDAGEYR >= 18"}),
    ("panels/nhanes_2015_2016.csv", "diabetes", ["yes"], "no", {"markers": NHANES}),
    ("panels/nhanes_2015_2016.csv", "smoker", ["current"], "never", {"markers": NHANES}),
    ("panels/alzheimer_csf.csv", "Class", ["Impaired"], "Control", {}),
    ("panels/neurocog.csv", "Dx", ["Schizophrenia", "Schizoaffective"], "Control", {}),
    (
        "panels/paquid.csv",
        "dem",
        [1],
        0,
        {"markers": ["MMSE", "BVRT", "IST", "CESD"], "id": "ID", "time": "age", "visit": "last"},
    ),
    ("panels/serology_parvo_vzv.csv", "parvo_res", [1], 0, {"markers": ["parvouml"]}),
    ("panels/serology_parvo_vzv.csv", "vzv_res", [1], 0, {"markers": ["VZVmUIml"]}),
    ("expression/tcga_breast_mrna200.csv", "subtype", ["Basal"], "LumA", {}),
    ("expression/tcga_breast_protein.csv", "subtype", ["Basal"], "LumA", {}),
]
QUICK = {"trials": 50}  # the marker's own simulation plays no part in the verdict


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


def could_reach_good(table: pd.DataFrame, marker: str) -> bool:
    """Only a DI of 0.55 on some scale can be feasible, so the other markers need no resampling."""
    for values in (table[marker], *([np.log(table[marker])] if table[marker].min() > 0 else [])):
        (mean1, sd1), (mean2, sd2) = values.groupby(table["group"]).agg(["mean", "std"]).to_numpy()
        if sd1 > 0 and sd2 > 0 and mixreport.disparity_index(mean1, sd1, mean2, sd2) >= 0.54:
            return True
    return False


def held_out(table: pd.DataFrame, markers: list[str], seed: int) -> list[dict]:
    shuffled = table.sample(frac=1, random_state=seed)
    first, second = shuffled.iloc[::2], shuffled.iloc[1::2]
    chosen, rows = [marker for marker in markers if could_reach_good(first, marker)], []
    summary = (
        mixreport.analyze(first, group="group", case="case", markers=chosen, r_check=False, **QUICK).summary
        if chosen
        else pd.DataFrame()
    )
    for row in summary.itertuples():
        values = (
            np.log(second[row.marker].where(second[row.marker] > 0)) if row.transform == "log" else second[row.marker]
        )
        held = recovers(*(values[second["group"] == group].dropna().to_numpy() for group in ("control", "case")))
        rows.append(
            {
                "marker": row.marker,
                "good": row.band in ("good", "excellent"),
                "feasible": row.verdict == "feasible",
                "recovery": row.recovery,
                "held": held,
            }
        )
    return rows


def main(folder: Path, splits: int) -> None:
    halves, wholes = [], []
    for name, group, case, control, settings in STUDIES:
        analysis = mixreport.analyze(
            folder / name, group=group, case=case, control=control, export_data=True, **QUICK, **settings
        )
        with tempfile.TemporaryDirectory() as out:
            analysis.save(out, pdf=False)
            table = pd.read_csv(Path(out, "analysed-data.csv")).dropna(subset="group")
        study = f"{Path(name).stem} by {group}"
        wholes.append(analysis.summary.assign(study=study))
        markers = analysis.summary.query("verdict != 'not_assessable'").marker.tolist()
        halves += [row | {"study": study} for seed in range(splits) for row in held_out(table, markers, seed)]
    results, whole = pd.DataFrame(halves).query("good"), pd.concat(wholes)
    print(
        results.assign(right=results.feasible & results.held)
        .groupby("study")[["good", "held", "feasible", "right"]]
        .sum()
    )
    print(f"DI >= 0.55 alone is right: {results.held.mean():.1%} of {len(results)}")
    print(f"Feasible verdicts that recover: {results.held[results.feasible].mean():.1%} of {results.feasible.sum()}")
    print(f"Recovering markers called feasible: {results.feasible[results.held].mean():.1%} of {results.held.sum()}")
    named = whole[
        whole.marker.isin(["AFP", "CEA", "worst concave points"])
        | ((whole.marker == "LBXTST") & whole.study.str.endswith("sex"))
    ]
    print(
        named[["study", "marker", "di_raw", "transform", "di", "recovery", "verdict"]].round(2).to_string(index=False)
    )
    checked = whole[(whole.di >= 0.545) & (whole.n_censored == 0)]
    print(f"R agrees at DI >= 0.55: {(checked.r_check == 'agree').sum()} of {len(checked)}")
    print(checked[checked.r_check != "agree"][["study", "marker", "r_check", "r_detail"]].to_string(index=False))
    protein = mixreport.screen(folder / "expression/tcga_breast_protein.csv").table.set_index("marker")
    print(f"ER-alpha's rank in the unlabelled protein screen: {protein['rank']['ER-alpha']}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", mixreport.MixreportWarning)
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 10)
