"""Nothing of the user's in an output folder is ever lost."""

import os
import shutil

import pytest
from support import GROUP_FLAGS, QUICK_FLAGS, ROOT, analyse, saved, study_frame

import mixreport
from mixreport import InputError, MixreportWarning
from mixreport.report.folder import LEDGER


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def report(cli, tmp_path, out):
    data = saved(tmp_path, study_frame())
    return lambda *flags: cli("report", data, *GROUP_FLAGS, *QUICK_FLAGS, "--no-r-check", "-o", out, *flags)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "name", ["report.pdf", "report.html", "summary.csv", "results.json", "validate.R", "analysed-data.csv"]
)
def test_a_users_own_file_is_refused_by_name_before_the_data_are_read(cli, out, name):
    saved(out, "mine", name)
    status, _, errors = cli("report", "no such data.csv", "--export-data", "--no-r-check", "-o", out)
    assert (status, name in errors, contents(out)) == (2, True, {name: b"mine"})


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["screen", "absent.csv"], "screen.csv"),
        (["plan", "--di", 0.9], "plan.json"),
        (["simulate", "--di", 0.9], "bias.csv"),
    ],
)
def test_every_command_refuses(cli, out, command, name):
    saved(out, "mine", name)
    status, _, errors = cli(*command, "-o", out)
    assert (status, name in errors, contents(out)) == (2, True, {name: b"mine"})


def test_another_runs_results_alone_are_the_users(out):
    shutil.copy(ROOT / "tests/data/format-1/results.json", out)
    with pytest.raises(InputError, match=r"results\.json"):
        analyse(study_frame()).save(out, pdf=False)


def test_a_file_that_was_changed_is_refused_and_an_unchanged_one_replaced(report, out):
    assert report("--no-pdf")[0] == report("--no-pdf", "--seed", 1)[0] == 0
    (out / "summary.csv").write_text((out / "summary.csv").read_text() + "my note")
    before, (status, _, errors) = contents(out), report("--no-pdf")
    assert (status, "summary.csv" in errors, contents(out)) == (2, True, before)


def test_an_edited_export_is_kept_and_named(report, out):
    report("--no-pdf", "--export-data", "--export-subjects")
    saved(out, "edited", "analysed-data.csv")
    status, _, errors = report("--no-pdf")
    assert (status, (out / "analysed-data.csv").read_text()) == (0, "edited")
    assert "Kept analysed-data.csv" in errors
    assert "Removed subject-probabilities.csv" in errors


def test_rendering_a_result_does_not_claim_the_files_that_it_names(report, cli, out, tmp_path):
    analyse(study_frame(), export_data=True).save(tmp_path / "first", pdf=False)
    saved(out, "mine", "analysed-data.csv")
    assert cli("render", tmp_path / "first", "--no-pdf", "-o", out)[0] == report("--no-pdf")[0] == 0
    assert (out / "analysed-data.csv").read_text() == "mine"


@pytest.mark.pdf
def test_no_earlier_pdf_is_overwritten(report, out):
    report()
    printed = (out / "report.pdf").read_bytes()
    saved(out, "older", "report.earlier.pdf")
    report("--no-pdf")
    assert ((out / "report.earlier.pdf").read_text(), (out / "report.earlier-2.pdf").read_bytes()) == ("older", printed)
    saved(out, "mine", "report.pdf")
    assert "report.pdf is not from this run" in report("--no-pdf")[2]
    assert (out / "report.pdf").read_text() == "mine"


def test_subject_rows_of_any_earlier_run_are_named(report, out):
    mixreport.screen(study_frame(), export_subjects=True).save(out, pdf=False)
    report("--no-pdf", "--export-subjects")
    (out / "results.json").unlink()
    status, _, errors = report("--no-pdf")
    assert (status, "subject-probabilities.csv" in errors, "Kept responsibilities.csv" in errors) == (0, True, True)


@pytest.fixture
def without_ledger(out):
    """A folder as format 1 left it."""
    analyse(study_frame()).save(out, pdf=False)
    (out / LEDGER).unlink()
    for name in ("results.json", "summary.csv", "estimates.csv"):
        content = (ROOT / "tests/data/format-1/studies/labelled" / name).read_bytes()
        saved(out, content.strip() if name.endswith("json") else content, name)
    for path in out.iterdir():
        os.utime(path, (1e9, 1e9))
    return out


def test_a_folder_without_a_ledger_takes_a_rerun_and_what_is_unproven_is_set_aside(without_ledger):
    page = (without_ledger / "report.html").read_bytes()
    with pytest.warns(MixreportWarning, match="report.html is now report.earlier.html"):
        analyse(study_frame(seed=1)).save(without_ledger, pdf=False)
    assert (without_ledger / "report.earlier.html").read_bytes() == page
    assert mixreport.load(without_ledger).summary["marker"].tolist() == ["tau"]


@pytest.mark.parametrize("name", ["summary.csv", "report.html"])
def test_a_change_is_noticed_without_a_ledger(without_ledger, name):
    saved(without_ledger, (without_ledger / name).read_text().replace("0.8", "0.9"), name)
    with pytest.raises(InputError, match=name):
        analyse(study_frame()).save(without_ledger, pdf=False)


def test_rendering_in_place_leaves_the_stored_results_as_they_are(cli, out):
    shutil.copy(ROOT / "tests/data/format-1/results.json", out)
    before = (out / "results.json").read_bytes()
    assert cli("render", out, "--no-pdf")[0] == cli("render", out, "--no-pdf", "--page", "letter")[0] == 0
    assert (out / "results.json").read_bytes() == before
