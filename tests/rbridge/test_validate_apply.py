"""validate.R of an application, in real R with the survey package."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from support import analyse, mixture, saved, study_frame

import mixreport

pytestmark = pytest.mark.r
DESIGN = {"weights": "w", "clusters": "psu", "design_strata": "layer"}


def survey():
    rng, rows = np.random.default_rng(0), np.arange(600)
    frame = pd.DataFrame(
        {"tau": mixture(600, 0.3, seed=1)[0].round(3), "sex": rng.choice(["f", "m"], 600), "age": rows % 70}
    )
    frame = frame.assign(
        w=rng.uniform(1, 9, 600).round(2), psu=rows // 20 % 3, layer=np.minimum(rows // 60, 8) + (rows >= 580)
    )
    frame.loc[:4, "tau"], frame.loc[5:7, "w"], frame.loc[8:9, "w"] = np.nan, np.nan, 0
    frame.loc[20:39, "age"] = 3  # a whole cluster fails the condition
    return frame


def run(folder, data):
    return subprocess.run(["Rscript", folder / "validate.R", data], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("pilot_by", "settings"),
    [
        ((), {"by": "age=0-30,31-60"}),
        ((), DESIGN | {"by": "sex", "where": "age >= 10"}),
        ((), {"weights": "w"}),
        ((), DESIGN | {"floor": {"tau": 1.5}, "ceiling": {"tau": 5}, "where": "age >= 10", "export_data": True}),
        ("sex", DESIGN | {"by": "sex"}),
    ],
)
def test_r_finds_the_same_shares_and_standard_errors(tmp_path, pilot_by, settings):
    pilot, data = analyse(study_frame(400).assign(sex=["f", "m"] * 200), by=pilot_by), saved(tmp_path, survey())
    mixreport.apply(pilot, data, **settings).save(tmp_path / "out", pdf=False)
    done = run(tmp_path / "out", data)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "and 0 more NOT CHECKED" in done.stdout
    assert ("SE, survey" in done.stdout) == ("weights" in settings)


def test_other_data_fail(tmp_path):
    mixreport.apply(analyse(study_frame(400)), saved(tmp_path, survey())).save(tmp_path / "out", pdf=False)
    done = run(tmp_path / "out", saved(tmp_path, survey().eval("tau = tau + 0.01")))
    assert done.returncode == 1 and "FAIL  share" in done.stdout


def test_a_panels_fit_and_each_stratums_share_are_checked(tmp_path):
    frame = survey().assign(known=lambda rows: np.where((rows.index % 4 == 0) & (rows.tau < 2), "no", None))
    data = saved(tmp_path, frame)
    analyse(data, group="known", case=None, control="no", markers="tau", by="sex").save(tmp_path / "out", pdf=False)
    done = run(tmp_path / "out", data)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PASS  anchored share" in done.stdout and "PASS  share, sex=m" in done.stdout
