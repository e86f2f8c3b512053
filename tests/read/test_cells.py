import numpy as np
import pandas as pd
import pytest
from support import read, saved, scores_of

from mixreport import InputError
from mixreport.core import Sample


def marker(cells, other=None, **settings):
    frame = pd.DataFrame({"tau": cells} | ({"other": other} if other else {}))
    observations = read(frame, markers="tau", **settings)
    observations.unreadable(np.arange(len(cells)))
    return Sample(observations.values[0], observations.sides[0])


@pytest.mark.parametrize(
    ("cells", "other", "settings", "expected"),
    [
        (["1,234", "5.5"], None, {}, [1234, 5.5]),
        (["1,234", "5,5"], None, {}, [1.234, 5.5]),
        (["1.234", "5,5"], None, {}, [1234, 5.5]),
        (["1.234", "987"], None, {}, [1.234, 987]),
        (["1.234", "987"], ["1,2", ""], {}, [1.234, 987]),
        (["1,234", "987", "1"], ["0.5", "1.5", "2.5"], {}, [1234, 987, 1]),
        (["1.234", "2.5"], None, {"decimal": ","}, [1.234, 2.5]),
        (["1,234", "987"], None, {"decimal": ","}, [1.234, 987]),
        (["1,234", "987"], None, {"decimal": "."}, [1234, 987]),
        (["3,5", "2.25"], None, {}, [3.5, 2.25]),
        (["−1.5", "+2", "1E-3", ".5"], None, {}, [-1.5, 2, 0.001, 0.5]),
        (["12.5%", "7 %"], None, {}, [12.5, 7]),
        (["-999", "-999.0", "1", "oops"], None, {"missing": [-999, "OOPS"]}, [np.nan, np.nan, 1, np.nan]),
        (["0", "1"], ["0", "1"], {"missing": "other=0"}, [0, 1]),
    ],
)
def test_numbers_as_people_write_them(cells, other, settings, expected):
    np.testing.assert_array_equal(marker(cells, other, **settings).values, expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "987"], r"column 'tau', row 1: '1,234' could hold a decimal mark.*--decimal"),
        (["1", "2", "haemolysed"], r"row 3: 'haemolysed' is not a number.*--missing"),
        (["1", "<LOD"], r"row 2: '<LOD' gives no limit.*--floor"),
        (["1", "ND"], r"--floor 'tau=LIMIT'.$"),
        (["0.05", "5%"], "row 2"),
        (["1", "1e999"], "row 2"),
        ([1.0, np.inf], "row 2"),
    ],
)
def test_an_unclear_cell_names_its_place_and_the_cure(cells, message):
    with pytest.raises(InputError, match=message):
        marker(cells)


def test_limits_become_censored_values():
    found = marker(
        ["<0.5", "≤ 0,7", ">5000", "<LOD", "0.1", "3", "9000", ">=20"], floor="tau=0.2", ceiling={"TAU": 6000}
    )
    assert found.values.tolist() == [0.5, 0.7, 5000, 0.2, 0.2, 3, 6000, 20]
    assert found.sides.tolist() == [-1, -1, 1, -1, -1, 0, 1, 1]


def test_a_stray_word_is_reported_and_spoils_no_other_marker():
    study = read(pd.DataFrame({"tau": ["1", "2", "lost"], "abeta": [1.5, 2, 3]}))
    ((name, cell),) = study.unreadable(np.arange(3)).items()
    assert (name, "row 3: 'lost'" in cell.message, "lost" in cell.place) == ("tau", True, False)


@pytest.mark.parametrize(
    ("labels", "case", "settings", "expected"),
    [
        (["Control", "control ", "CASE", "", "NA"], "case", {}, [0, 0, 1, -1, -1]),
        (["1", "1.0", "2", "2,0"], 2.0, {}, [0, 0, 1, 1]),
        (["None", "Mild", "None"], "mild", {}, [0, 1, 0]),
        (["+", "-", "-"], "+", {}, [1, 0, 0]),
        (["007", "7", "007"], "007", {}, [1, 0, 1]),
        ([True, False, True], True, {}, [1, 0, 1]),
        ([True, False, True], 1, {}, [1, 0, 1]),
        ([0, 1, 0], 1, {"missing": 0}, [0, 1, 0]),
        (["AA", "Aa", "aa"], "Aa", {"control": "AA"}, [0, 1, -1]),
        ([0, 1, -9], 1, {"missing": -9}, [0, 1, -1]),
        (["NA", "EU", "NA"], "NA", {}, [1, 0, 1]),
    ],
)
def test_spellings_of_a_level(labels, case, settings, expected):
    frame = pd.DataFrame({"dx": labels, "tau": np.arange(len(labels)) + 0.5})
    assert read(frame, group="DX", case=case, **settings).cohort.labels.tolist() == expected


def test_ids_and_row_numbers_are_not_taken_for_markers():
    rng = np.random.default_rng(0)
    columns = {
        "id": rng.random(40),
        "PatientID": rng.permutation(900)[:40],
        "x": rng.permutation(40),
        "site": "a",
        "lipid": rng.random(40),
        "Bid": rng.integers(0, 90, 40),
    }
    study = read(pd.DataFrame(columns))
    assert list(study.markers) == ["lipid", "Bid"]
    assert list(study.unused) == ["id", "PatientID", "x", "site"]


def test_in_a_semicolon_file_a_point_needs_the_rest_of_the_file_to_settle_it(tmp_path):
    assert read(saved(tmp_path, "tau;b\n1.234;0,5\n987;1,5\n2.500;2,5\n")).values[0].tolist() == [
        1234,
        987,
        2500,
    ]
    with pytest.raises(InputError, match="--decimal"):
        read(saved(tmp_path, "tau;b\n1.234;a\n987;b\n")).unreadable(np.arange(2))


def test_a_floor_does_not_swallow_a_missing_code():
    with pytest.raises(InputError, match="row 2: '-999' looks like a code for missing"):
        marker([9, -999, 3], floor={"tau": 5})
    np.testing.assert_array_equal(marker([9, -999, 3], floor={"tau": 5}, missing=-999).values, [9, np.nan, 5])


def test_a_missing_code_is_never_a_group_and_a_bare_zero_spares_groups_and_times():
    with pytest.raises(InputError, match="leaves no controls"):
        read(pd.DataFrame({"dx": [1, -999], "tau": [1.5, 2]}), group="dx", case=1, missing=-999)
    visits = pd.DataFrame({"id": [1, 1, 2], "month": [6, 0, 0], "tau": [5.5, 4.5, 0]})
    study = read(visits, id="id", time="month", missing=0)
    np.testing.assert_array_equal(scores_of(study), [4.5, np.nan])
