import numpy as np
import pandas as pd
import pytest
from support import read, roster_of, scores_of

from mixreport import InputError

PEOPLE = pd.DataFrame(
    {
        "dx": ["well", "mild", "severe", "well", "mild", None],
        "age": [39.9, 40, 42.7, 43, np.nan, 51],
        "onset age": [50, 30, 50, 30, 50, 30],
        "sex": list("fmfmfm"),
        "tau": np.arange(6) + 0.5,
    }
)
VISITS = pd.DataFrame(
    {
        "ID": ["007", "7", "007", "7", "8", "9"],
        "dx": [*list("abab"), "a", "b"],
        "when": [2, 1, 1, 2, 1, 1],
        "tau": [1.0, 2, 3, 4, 5, 6],
    }
)


def rows(study):
    return {name: subjects.rows.tolist() for name, subjects in roster_of(study).strata.items()}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"by": "age=40-42,50+"}, {"age=40-42": [1, 2], "age=50+": [5]}),
        ({"by": "age=40.0-42.5"}, {"age=40.0-42.5": [1]}),
        ({"by": ["sex", "age=39-40"]}, {"sex=f, age=39-40": [0], "sex=m, age=39-40": [1]}),
        ({"where": "age >= 43"}, {"all": [3, 5]}),
        ({"where": "age != 40"}, {"all": [0, 2, 3, 5]}),
        ({"where": "age < onset age"}, {"all": [0, 2]}),
        ({"where": "SEX = 'F' and `onset age`>40 and dx != mild"}, {"all": [0, 2]}),
    ],
)
def test_where_and_by(settings, expected):
    study = read(PEOPLE, **settings)
    assert rows(study) == expected
    assert sum(count for _, count in study.cohort.left_out) + sum(map(len, expected.values())) == 6


def test_levels_pool_and_the_rest_is_counted():
    assert read(PEOPLE, group="dx", case=["mild", "severe"], control="well").cohort.labels.tolist() == [
        0,
        1,
        1,
        0,
        1,
        -1,
    ]
    left_out = read(PEOPLE, group="dx", case="severe", control="well").cohort.left_out
    assert [(why.message, count) for why, count in left_out] == [
        ("are neither case nor control (dx is another level)", 2)
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"group": "dx"}, "Say which are the cases"),
        ({"group": "dx", "case": "mild"}, "Say which are the controls"),
        ({"group": "dx", "case": "sever", "control": "well"}, "Did you mean 'severe'"),
        ({"group": "dx", "case": "well", "control": "Well"}, "both case and control"),
        ({"markers": "tua"}, "Did you mean 'tau'"),
        ({"where": "sex == x"}, "no level 'x'"),
        ({"where": "age > 99"}, "No row"),
        ({"where": "age > 1 or sex == f"}, "'or' is not supported"),
        ({"where": "__import__('os').getcwd()"}, "not a comparison"),
        ({"where": "age > 1 + 1"}, "neither a number"),
        ({"by": "age=50-40"}, "ends below its start"),
        ({"floor": {"tau": 3}, "ceiling": {"tau": 2}}, "must be below its ceiling"),
    ],
)
def test_an_unclear_request_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        read(PEOPLE, **settings)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [1, 2, 5, 6]),
        ({"time": "when"}, [2, 3, 5, 6]),
        ({"time": "when", "visit": "last"}, [1, 4, 5, 6]),
        ({"visit": "mean"}, [2, 3, 5, 6]),
    ],
)
def test_each_subject_counts_once(settings, expected):
    study = read(VISITS, id="id", markers="tau", **settings)
    assert scores_of(study).tolist() == expected
    assert settings.get("visit", "first") in roster_of(study).notes[0].message


@pytest.mark.parametrize(
    ("late", "early"),
    [
        ("2024-02-01", "2023-12-31"),
        ("01/02/2024", "31/12/2023"),
        ("V10", "V9"),
        ("03.2020", "11.2019"),
        ("14/01/20", "25/11/19"),
    ],
)
def test_visits_sort_by_dates_and_names(late, early):
    assert rows(read(VISITS.assign(when=np.where(VISITS.when == 2, late, early)), id="ID", time="when"))["all"] == [
        1,
        2,
        4,
        5,
    ]


@pytest.mark.parametrize(
    ("late", "early", "message"),
    [("01/02/2024", "02/01/2024", "day or the month"), ("follow-up", "baseline", "cannot be put in order")],
)
def test_an_unclear_order_of_visits_is_refused(late, early, message):
    with pytest.raises(InputError, match=message):
        rows(read(VISITS.assign(when=np.where(VISITS.when == 2, late, early)), id="ID", time="when"))


def test_repeated_ids_stop_the_run_unless_strata_part_them():
    with pytest.raises(InputError, match=r"row 3: '007' comes again.*--id 'ID'"):
        read(VISITS)
    assert len(rows(read(VISITS.assign(when=[2, 1, 1, 2, 2, 1]), by="when"))) == 2
    assert len(rows(read(VISITS, independent_rows=True))["all"]) == 6


def test_labels_join_from_a_sheet_and_unmatched_ids_stay_out_of_the_report():
    sheet = pd.DataFrame({"id": ["7", "007", "8.0", "secret"], "gene": ["yes", "no", "no", "yes"]})
    study = read(VISITS, sheet, id="ID", group="gene", case="yes", markers="tau")
    assert study.cohort.labels.tolist() == [0, 1, 0, 1, 0, -1]
    assert [note.values["count"] for note in study.notes] == [1, 1]
    assert "secret" in str(study.notices)
    with pytest.raises(InputError, match="'7' comes a second time"):
        read(VISITS, pd.concat([sheet, sheet]), id="ID")
    with pytest.raises(InputError, match="says 'b', but"):
        read(VISITS, sheet.rename(columns={"gene": "dx"}).assign(dx="a"), id="ID", group="dx", case="a")


@pytest.mark.parametrize(
    ("condition", "expected"),
    [("crp < 5", [0, 1]), ("crp >= 5", [2, 3]), ("crp > 89", [3]), ("crp < 3", []), ("crp != 50", [0, 1, 2, 3])],
)
def test_a_censored_cell_passes_a_comparison_only_if_it_must(condition, expected):
    frame = pd.DataFrame({"crp": ["<5", "4", "7", ">89", "-1"], "tau": np.arange(5) + 0.5})
    assert [row for row in rows(read(frame, where=condition))["all"] if row < 4] == expected


def test_a_condition_keeps_leading_zeros():
    assert rows(read(VISITS, where="ID == 007", id="ID", visit="mean")) == {"all": [0]}


@pytest.mark.parametrize("name", ["animal_id", "donorID", "ID_patient", "eid", "Patient Name"])
def test_repeats_are_noticed_under_other_names_but_not_for_sites(name):
    with pytest.raises(InputError, match="comes again"):
        read(VISITS.rename(columns={"ID": name}))
    assert len(rows(read(VISITS.rename(columns={"ID": "site_id"})))["all"]) == 6


@pytest.mark.parametrize(
    ("early", "late", "gap", "unit"),
    [
        (1.5, 4, 2.5, "number"),
        ("2023-12-31", "2024-03-01", 61, "days"),
        ("31/12/2023", "01/03/2024", 61, "days"),
        ("12.2023", "03.2024", 91, "days"),
        ("01/02/2023", "01/02/2024", 1, "order"),
        ("V9", "V12", 1, "order"),
    ],
)
def test_every_row_is_kept_with_its_subject_and_its_real_time(early, late, gap, unit):
    observations = read(VISITS.assign(when=np.where(VISITS.when == 2, late, early)), id="ID", time="when")
    times = observations.cohort.times
    assert (times.values[0] - times.values[2], times.unit) == (gap, unit)
    assert observations.cohort.subjects.tolist() == [0, 1, 0, 1, 2, 3]
    assert observations.values.tolist() == [VISITS.tau.tolist()]


@pytest.mark.parametrize(
    "settings", [{"by": "when=1-1,2-2"}, {"where": "when == 2"}, {"time": "when", "visit": "last"}]
)
def test_a_label_given_at_one_visit_names_the_subject_at_all(settings):
    study = read(VISITS.assign(dx=VISITS.dx.where(VISITS.when == 1)), id="ID", group="dx", case="b", **settings)
    assert study.cohort.labels.tolist() == [0, 1, 0, 1, 0, 1]


def test_a_subject_who_changes_group_gets_no_label_at_a_blank_visit():
    frame = pd.DataFrame({"ID": [1, 1, 1, 2], "dx": ["a", "b", None, "a"], "tau": [1.5, 2, 3, 4]})
    assert read(frame, id="ID", group="dx", case="b").cohort.labels.tolist() == [0, 1, -1, 0]
