"""Work past the verdict shows its progress, and input past a limit is refused before any fit."""

import numpy as np
import pandas as pd
import pytest
from support import analyse, study_frame

import mixreport
from mixreport import InputError, limits

RNG = np.random.default_rng(0)
FRAME = study_frame(60).assign(id=range(60), other=RNG.normal(size=60), age=RNG.uniform(20, 80, 60))
SERIES = {"id": "id", "time": "week", "trajectory": True, "markers": "tau"}
LONG = {"id": "id", "analyte": "test", "value": "value"}


def visits(count):
    frame = FRAME.merge(pd.Series(range(count), name="week"), how="cross")
    return frame.assign(tau=frame.tau + RNG.normal(size=len(frame)))


def long(analytes):
    wide = pd.DataFrame(RNG.normal(size=(60, analytes))).add_prefix("protein ").assign(id=FRAME.id, group=FRAME.group)
    return wide.melt(["id", "group"], var_name="test")


@pytest.mark.parametrize(
    ("frame", "settings", "words"),
    [
        (visits(limits.VISITS + 1), SERIES, "1,001 visits, over the limit of 1,000"),
        (long(limits.ASSESSMENTS + 1), LONG, "over the limit of 400"),
        (FRAME, {"combine": {f"set {each}": ["tau", "other"] for each in range(limits.COMBINED + 1)}}, "50 sets"),
        (long(limits.COMBINED + 1), LONG | {"combine": "all=protein*"}, "2 to 50 markers"),
        (
            FRAME.assign(**{f"c{each}": FRAME.age for each in range(9)}),
            {"adjust": [f"c{each}" for each in range(9)]},
            "at most 8",
        ),
    ],
)
def test_past_a_limit_nothing_is_fitted(frame, settings, words):
    stages = []
    with pytest.raises(InputError, match=words):
        analyse(frame, progress=lambda stage, *_: stages.append(stage), **settings)
    assert stages == ["Reading"]


@pytest.mark.parametrize(
    ("frame", "settings", "count"),
    [
        (visits(3), SERIES, 2),
        (long(3), LONG, 3),
        (FRAME, {"markers": ["tau", "other"], "combine": "auto"}, 3),
        (FRAME, {"markers": "tau", "adjust": "age"}, 2),
    ],
)
def test_each_assessment_moves_the_progress(frame, settings, count):
    seen = []
    analyse(frame, progress=lambda *step: seen.append(step), **settings)
    assert [step[1:] for step in seen if step[0] == "Assessing markers"] == [(done, count) for done in range(count + 1)]


def test_counting_moves_the_progress():
    seen = []
    mixreport.apply(analyse(FRAME, markers="tau"), FRAME[["tau"]], progress=lambda *step: seen.append(step))
    assert seen == [("Reading", 0, 1), ("Counting", 0, 1), ("Counting", 1, 1)]
