"""What any release stored opens whole."""

import json
import re

import pandas as pd
import pytest
from snapshots import FOLDER, page_text
from support import ROOT, saved

import mixreport
from mixreport import InputError

DATA = ROOT / "tests/data"


def leaves(part):
    if not isinstance(part, dict | list):
        return {part}
    return set().union(*map(leaves, part.values() if isinstance(part, dict) else part))


@pytest.mark.parametrize(
    "stored", sorted(DATA.glob("format-*/**/*.json")), ids=lambda path: str(path.relative_to(DATA))
)
def test_no_stored_number_or_sentence_is_lost(stored):
    opened, old = mixreport.load(stored), json.loads(stored.read_text())
    lost = leaves(old) - leaves(json.loads(opened.results.model_dump_json()))
    assert all(leaf in (None, "", 0, 1) or leaf in opened.html() for leaf in lost)
    assert old["title"] in page_text(opened.html())


@pytest.mark.parametrize(
    "folder", sorted(DATA.glob("format-*/studies/*")), ids=lambda path: str(path.relative_to(DATA))
)
def test_old_results_give_the_tables_and_the_numbers_on_the_page_that_they_did(tmp_path, folder):
    mixreport.load(folder).save(tmp_path, pdf=False)
    for name in ("summary.csv", "estimates.csv"):
        old = pd.read_csv(folder / name)
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / name)[list(old)], old, check_exact=True)
    then, now = (folder / "page.txt").read_text(), page_text((tmp_path / "report.html").read_text())
    assert set(re.findall(r"\d[\d,.]*\d", then)) <= set(re.findall(r"\d[\d,.]*\d", now))


def test_a_page_shows_the_thresholds_that_its_result_was_judged_by(tmp_path):
    stored = json.loads((FOLDER / "labelled/results.json").read_text())
    stored["thresholds"] |= {"good_di": 0.61, "weight_tolerance": 0.07}
    page = mixreport.load(saved(tmp_path, json.dumps(stored), "results.json")).html()
    assert all(words in page for words in ("DI is at least 0.61", "weight is within 0.07", "left: 61%"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": 99}', "Upgrade"),
        *((text, "not a whole") for text in ('{"kind": "report"}', '{"format": 1}', "[1", "[]")),
    ],
)
def test_foreign_results_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        mixreport.load(saved(tmp_path, content, "results.json"))


def test_the_rule_for_a_new_study_is_printed_with_its_own_threshold():
    assert "groups in at least 65% of resamples of half the size" in mixreport.load(FOLDER / "labelled").html()
