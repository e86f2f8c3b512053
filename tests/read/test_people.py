"""Rows of one subject, IDs, and what could point to a person."""

import json

import numpy as np
import pandas as pd
import pytest
from support import QUICK, analyse, assessed, frame_of, mixture, read, saved, study_frame

import mixreport
from mixreport import InputError

GROUPS = {"group": "group", "case": "case"}


def clustered(count, each, alike, *, pure, visits, numbered=False):
    rng, owner = np.random.default_rng(0), np.repeat(np.arange(count), each)
    cases = owner % 2 == 1 if pure else rng.random(len(owner)) < 0.4
    values = np.sqrt(alike) * rng.normal(size=count)[owner] + np.sqrt(1 - alike) * rng.normal(size=len(owner))
    frame = frame_of(values.round(2), cases, Kennung=owner + 101 if numbered else [f"K{one}" for one in owner])
    return frame.assign(Termin=np.tile(np.arange(each), count)) if visits else frame


@pytest.mark.parametrize("settings", [GROUPS, {}], ids=["labelled", "unlabelled"])
@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize(
    ("count", "each", "alike", "visits"),
    [(15, 10, 0.9, True), (12, 4, 0.7, True), (14, 3, 0.95, False), (60, 2, 0.85, False)],
)
def test_repeated_subjects_are_known_by_their_data(count, each, alike, visits, numbered, settings):
    frame = clustered(count, each, alike, pure=True, visits=visits, numbered=numbered)
    with pytest.raises(InputError, match=r"--id 'Kennung'.*--independent-rows"):
        read(frame, **settings)
    assert len(set(read(frame, id="Kennung", **settings).cohort.subjects)) == count
    assert len(read(frame, independent_rows=True, **settings).cohort.strata[0].rows) == count * each


@pytest.mark.parametrize("settings", [GROUPS, {}], ids=["labelled", "unlabelled"])
@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize(
    ("count", "each", "alike", "pure", "visits"),
    [(12, 25, 0.2, False, False), (20, 10, 0.45, False, False), (20, 15, 0.1, True, False), (8, 40, 0.3, False, True)],
    ids=["sites", "batches", "villages of one group", "plates and wells"],
)
def test_sites_and_batches_are_not_subjects(count, each, alike, pure, visits, numbered, settings):
    frame = clustered(count, each, alike, pure=pure, visits=visits, numbered=numbered)
    assert len(read(frame, **settings).cohort.strata[0].rows) == count * each


def test_an_age_that_the_file_is_sorted_by_is_no_subject():
    rng, age = np.random.default_rng(0), np.repeat(np.arange(2, 42), 4)
    assert len(read(frame_of(age + rng.normal(size=160), age > 20, Alter=age), **GROUPS).cohort.strata[0].rows) == 160


@pytest.mark.parametrize(
    "ids",
    [
        np.r_[2001:2021, 1001:1021],
        np.r_[2001:2021, 1001:1020, np.nan],
        np.r_[5000:5060:3, 100:140:2],
        np.random.default_rng(0).choice(90_000, 40, replace=False) + np.repeat([7_100_000, 3_100_000], 20),
    ],
    ids=["two runs", "a blank", "gaps", "long"],
)
def test_an_id_is_no_marker_whatever_it_is_called(ids):
    frame = frame_of(mixture(40)[0], np.arange(40) < 20, Aufnahme=ids)
    assert list(read(frame, **GROUPS).markers) == ["tau"]
    named = assessed(frame, markers="Aufnahme")
    assert (named.verdict, "--as-measured 'Aufnahme'" in named.reason.message) == ("not_assessable", True)
    assert assessed(frame, markers="Aufnahme", as_measured="Aufnahme").kind == "labelled"


def test_a_sorted_marker_of_whole_numbers_is_no_id():
    values = np.sort(mixture(40, 0.5, (600, 2300), (200, 250))[0]).round()
    assert list(read(frame_of(values, values > 1500), **GROUPS).markers) == ["tau"]


@pytest.fixture
def people(tmp_path):
    frame = study_frame(60).round(2).assign(who=[f"SECRET-{number}" for number in range(60)], remark="ok")
    frame.loc[[0, 1, 2, 3, 4, 5], "remark"] = ["withdrew"] * 3 + ["SECRET one", "SECRET two", "SECRET two"]
    frame.loc[[7, 8], "group"], frame["other"] = (
        "SECRET group",
        frame.tau.astype(object).where(frame.index > 0, "SECRET cell"),
    )
    return saved(tmp_path, frame.assign(Nummer=np.arange(60) + 770_001))


@pytest.mark.parametrize(
    "settings",
    [
        {"where": "remark != withdrew"},
        {"where": "remark != 'SECRET two'"},
        {"where": "who != SECRET-3"},
        {"where": "Nummer != 770017"},
        {"by": "remark"},
        {"covariates": "remark"},
        {"case": ["case", "SECRET group"]},
        {"missing": "SECRET cell"},
    ],
    ids=str,
)
def test_nothing_that_one_or_two_people_hold_is_written(people, tmp_path, settings):
    files = analyse(people, **{"control": "control"} | settings).save(tmp_path / "out", pdf=False)
    written = "".join(path.read_text() for path in files)
    assert "secret" not in written.lower()
    assert "770017" not in written.replace(".770017", "")


def test_a_screen_stores_no_person_either(people):
    screening = mixreport.screen(people, where="who != SECRET-3", group="group", case="SECRET group", control="control")
    assert "SECRET" not in screening.results.model_dump_json() + screening.html()


@pytest.mark.parametrize(
    "settings",
    [{"by": "who"}, {"by": "Nummer"}, {"by": "remark=SECRET one"}, {"covariates": "who"}, {"covariates": "Nummer"}],
    ids=str,
)
def test_ids_make_neither_strata_nor_covariates(people, settings):
    with pytest.raises(InputError, match=r"an ID|fewer than 3"):
        read(people, control="control", **GROUPS | settings)


@pytest.mark.parametrize("settings", [{}, {"id": "Kennung"}])
def test_subjects_with_many_visits_make_no_strata(settings):
    with pytest.raises(InputError, match=r"name subjects|as with an ID"):
        read(clustered(15, 10, 0.9, pure=True, visits=True), by="Kennung", **GROUPS | settings)


@pytest.mark.parametrize(
    "rows", ["N-0,control,114,77\nN-1,case,109,67\n", "Ann Lee,114,77\nBo Yu,109,67\n", "114,77\n109,67\n"], ids=str
)
def test_a_first_subject_is_never_taken_for_the_header(tmp_path, rows):
    with pytest.raises(InputError, match="no header"):
        read(saved(tmp_path, rows + rows.splitlines()[1]))


@pytest.mark.parametrize("header", ["gene,7,3,12", "id,2019,2020,2021", ",7,3,12"])
def test_a_header_may_name_columns_by_numbers(tmp_path, header):
    assert len(read(saved(tmp_path, f"{header}\nabc,1.5,2,3\nxyz,4,5,6\n")).markers) == 3


@pytest.mark.parametrize("size", [11, 40, 300])
def test_no_bar_shows_where_one_or_two_people_are(size):
    values, cases = mixture(size, 0.5, (3, 9), (1.5, 3), seed=1)
    analysis = mixreport.analyze(frame_of(values.round(), cases), **GROUPS | QUICK)
    picture = json.loads(analysis.results.model_dump_json())["assessments"][0]["fitting"]["picture"]
    assert set(picture["bars"]) == (set() if size == 11 else {"all", "control", "case"})
    for name, count in {"control": (~cases).sum(), "case": cases.sum()}.items():
        people = pd.Series(
            picture["bars"].get(name, [0] * (len(picture["edges"]) - 1)) * np.diff(picture["edges"]) * count
        )
        runs = people.groupby(people.round(2).diff().ne(0).cumsum()).sum()
        assert ((runs == 0) | (runs > 2.9)).all()


@pytest.mark.parametrize(("animals", "rows"), [(12, 10), (30, 2), (40, 3)])
def test_animals_that_are_numbered_group_by_group_are_still_subjects(animals, rows):
    rng = np.random.default_rng(0)
    own = rng.normal(10 + 7 * (np.arange(animals) >= animals / 2), 1.5)
    frame = pd.DataFrame({"m": rng.normal(own.repeat(rows), 0.3), "Tier": np.arange(animals).repeat(rows) + 1})
    with pytest.raises(InputError, match="--id 'Tier'"):
        read(frame)
