"""The public labelled studies that the benchmarks use. They are not part of this project."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from mixreport.read.observations.reader import read_observations
from mixreport.read.tables.inputs import open_inputs
from mixreport.scores import Visit
from mixreport.scores.subjects import take_roster
from mixreport.spec import build_spec

NHANES = ["LBXGH", "LBXGLU", "LBXTST", "LBXEST", "LBXSHBG", "LBXHSCRP", "LBXCOT"]
ANTIGENS = [f"W{number:02}" for number in (*range(1, 13), 30, 39, 47, 50, 53, 58)]
LAST_VISIT = {"time": "age", "visit": "last"}
PIMA_CODES = [f"{name}=0" for name in ("Glucose", "BloodPressure", "SkinThickness", "Insulin", "BMI")]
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
    ("panels/paquid.csv", "dem", [1], 0, {"markers": ["MMSE", "BVRT", "IST", "CESD"], "id": "ID"} | LAST_VISIT),
    ("panels/serology_parvo_vzv.csv", "parvo_res", [1], 0, {"markers": ["parvouml"]}),
    ("panels/serology_parvo_vzv.csv", "vzv_res", [1], 0, {"markers": ["VZVmUIml"]}),
    ("panels/wieand_pancreas.csv", "status", [1], 0, {}),
    (
        "panels/debernardi_pancreas.csv",
        "cancer",
        ["yes"],
        "no",
        {"markers": ["plasma_CA19_9", "LYVE1", "REG1B", "TFF1", "REG1A", "creatinine"]},
    ),
    ("panels/kidney_disease.csv", "classification", ["ckd"], "notckd", {}),
    ("panels/indian_liver.csv", "Liver_Disease", [1], 2, {}),
    ("panels/sa_heart.csv", "chd", ["Yes"], "No", {}),
    ("panels/penguins.csv", "sex", ["male"], "female", {}),
    ("cohorts/pvivax_cohorts.csv", "recent_infection", ["yes"], "no", {"markers": ANTIGENS}),
    ("cohorts/mauke_filariasis.csv", "antigen", ["positive"], "negative", {"markers": ["wb123"]}),
    ("longitudinal/caret_psa.csv", "d", [1], 0, {"markers": ["tpsa", "fpsa"], "id": "id"} | LAST_VISIT),
    ("longitudinal/berkeley_growth.csv", "sex", ["male"], "female", {"markers": ["height"], "id": "id"} | LAST_VISIT),
    (
        "longitudinal/spinal_bone_density.csv",
        "sex",
        ["female"],
        "male",
        {"markers": ["spnbmd"], "id": "idnum"} | LAST_VISIT,
    ),
    ("longitudinal/orthodont.csv", "Sex", ["Male"], "Female", {"id": "Subject"} | LAST_VISIT),
    ("longitudinal/icu_sofa.csv", "death", [1], 0, {"markers": ["sofa"], "id": "id", "time": "day", "visit": "last"}),
    ("expression/golub.csv.gz", "class", ["AML"], "ALL", {}),
    ("expression/tcga_breast_mrna200.csv", "subtype", ["Basal"], "LumA", {}),
    ("expression/tcga_breast_protein.csv", "subtype", ["Basal"], "LumA", {}),
    ("as_saved/pima768.sav", "Outcome", [1], 0, {"missing": PIMA_CODES}),
    ("as_saved/diabetes_virginia.sav", "diabetes_diagnosis", [1], 0, {}),
    ("as_saved/hers.dta", "diabetes", ["yes"], "no", {}),
    ("as_saved/framingham_heart.sas7bdat", "Status", ["Dead"], "Alive", {}),
    ("as_saved/elas.rda", "status", [1], 0, {}),
]


def labelled_studies(folder: Path) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    """Each study's name, its markers with a row per labelled subject, and who is a case. A limit stands as a value."""
    for name, group, case, control, settings in STUDIES:
        if "golub" in name:  # more markers than a report takes
            table = pd.read_csv(folder / name)
            markers, cases = table.select_dtypes(float), table[group].isin(case)
        else:
            spec = build_spec(None, {"group": group, "case": case, "control": control} | settings)
            observations = read_observations(open_inputs(folder / name, None, spec), spec)
            subjects = take_roster(observations.cohort, spec).strata["all"]
            labels = observations.cohort.labels[subjects.rows]
            values = {
                score.name: score.of(observations, subjects).values for score in Visit.asked_for(observations, spec)
            }
            markers, cases = pd.DataFrame(values)[labels >= 0], pd.Series(labels == 1)[labels >= 0]
        yield f"{Path(name).name.partition('.')[0]} by {group}", markers.loc[:, markers.nunique() >= 5], cases
