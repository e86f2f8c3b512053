import base64
import csv
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from bs4 import BeautifulSoup
from scipy import stats
from support import EXAMPLES, GROUP_FLAGS, QUICK, QUICK_FLAGS, analyse, pdf_text, python, saved, study_frame

import mixreport
from mixreport import Finding, MixreportWarning
from mixreport.report.folder import LEDGER
from mixreport.report.pdf import render_pdf
from mixreport.report.text import compact, percent

HOSTILE = [
    "<script>alert(1)</script>",
    "=cmd|' /C calc'!A0",
    "$\\frac{$ {{ 7*7 }}",
    "[bold]_x\x1b[31m",
    '<img src="missing.png">',
]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != LEDGER}


@pytest.mark.pdf
def test_the_pdf_has_its_answers_on_page_1_with_numbers_and_bookmarks(tmp_path):
    mixreport.analyze(study=EXAMPLES / "synthetic_hd.toml", markers="TRAILS-B", page="letter", **QUICK).save(tmp_path)
    pages = pdf_text(tmp_path / "report.pdf").split("\f")[:-1]
    assert all(words in pages[0] for words in ("Next step", "No second program"))
    assert all(
        words in "".join(pages[1:3]) for words in ("Can it find the groups", "not cross-checked", "Not feasible")
    )
    assert not re.search("[α-ω]", pages[0])
    assert all(f"Page {number} of {len(pages)}" in page and "SYNTHETIC" in page for number, page in enumerate(pages, 1))
    assert "612 x 792" in subprocess.run(["pdfinfo", tmp_path / "report.pdf"], capture_output=True, text=True).stdout
    outline = subprocess.run(
        ["pdftohtml", "-xml", "-i", "-stdout", tmp_path / "report.pdf"], capture_output=True, text=True
    ).stdout
    assert re.search(r"<item page=.*TRAILS-B \(age=50-52\)", outline)


def test_the_files_hold_what_the_api_returns_and_no_subject(tmp_path):
    frame = study_frame().assign(patient=[f"secret{number}" for number in range(200)])
    analysis = analyse(frame, id="patient")
    names = {path.name for path in analysis.save(tmp_path, pdf=False)}
    assert (
        names
        == {"report.html", "summary.csv", "estimates.csv", "results.json", "validate.R"}
        == set(contents(tmp_path))
    )
    for table in ("summary", "estimates"):
        pd.testing.assert_frame_equal(
            pd.read_csv(tmp_path / f"{table}.csv"), getattr(analysis, table), check_dtype=False
        )
    everything = b"".join(contents(tmp_path).values()).decode()
    assert "secret" not in everything
    assert not any(f"{value:.9f}"[:-1] in everything for value in frame.tau)
    assert "<iframe" in analysis._repr_html_()


def test_remarks_in_cells_and_ids_in_conditions_reach_only_the_user(tmp_path):
    frame = study_frame().assign(
        pid=[f"secret{number}" for number in range(200)], other=["secret remark", *np.arange(199) / 7]
    )
    frame.loc[5, "group"] = "secret note"
    analysis = analyse(saved(tmp_path, frame), control="control", where="pid != secret7")
    assert "secret" not in "".join(path.read_text() for path in analysis.save(tmp_path / "out", pdf=False))
    assert "secret remark" in analysis.notices[0]


def test_subject_rows_come_on_request_and_go_with_the_next_run(tmp_path):
    frame = study_frame()
    analyse(frame, export_subjects=True).save(tmp_path, pdf=False)
    exported, cases = pd.read_csv(tmp_path / "subject-probabilities.csv"), frame.group == "case"
    em = pd.read_csv(tmp_path / "estimates.csv").query("method == 'em'").set_index("parameter")["estimate"]
    of_cases = em.weight * stats.norm.pdf(frame.tau, em.mean2, em.sd2)
    expected = of_cases / (of_cases + (1 - em.weight) * stats.norm.pdf(frame.tau, em.mean1, em.sd1))
    assert exported["probability"].to_numpy() == pytest.approx(expected, abs=1e-3)
    assert ((exported["probability"] > 0.5) == cases).mean() > 0.9
    mixreport.load(tmp_path).save(tmp_path, pdf=False)
    assert (tmp_path / "subject-probabilities.csv").exists()
    with pytest.warns(MixreportWarning, match="Removed subject-probabilities.csv"):
        analyse(frame).save(tmp_path, pdf=False)
    assert not (tmp_path / "subject-probabilities.csv").exists()


@pytest.mark.pdf
@pytest.mark.parametrize(
    "command",
    [
        ["report", "DATA", *GROUP_FLAGS, *QUICK_FLAGS, "--no-r-check", "--methods", "decf", "--methods", "mgf"],
        ["report", "DATA", *QUICK_FLAGS, "--no-r-check"],
        ["screen", "DATA", *GROUP_FLAGS],
        ["simulate", "--means", "0", "3", "--sds", "1", "2", "--trials", "20", "--method", "stabilized"],
        ["simulate", "--paper", "--trials", "10", "-n", "100"],
        ["plan", "--di", "0.9", "--trials", "50"],
    ],
    ids=["report", "unlabelled", "screen", "simulate", "paper", "plan"],
)
def test_render_rebuilds_every_kind_without_the_data(cli, tmp_path, command):
    data = saved(tmp_path, study_frame().assign(flat=1))
    assert cli(*(data if word == "DATA" else word for word in command), "-o", tmp_path / "first")[0] == 0
    data.unlink()
    assert cli("render", tmp_path / "first", "-o", tmp_path / "second")[0] == 0
    first, second = contents(tmp_path / "first"), contents(tmp_path / "second")
    pdfs = dict.fromkeys((name for name in first if name.endswith(".pdf")), b"")
    assert first | pdfs == second | pdfs
    text, again = ("".join(pdf_text(tmp_path / each / pdf) for pdf in pdfs) for each in ("first", "second"))
    assert text and text == again
    assert not re.search(r"\b(nan|None\b(?! of| was))", text)


@pytest.mark.pdf
@pytest.mark.parametrize("command", ["report", "screen"])
def test_users_text_stays_text(cli, tmp_path, command):
    base = study_frame(80)
    frame = pd.DataFrame({"group": base.group.replace("control", "</style><b>x"), **dict.fromkeys(HOSTILE, base.tau)})
    flags = [*QUICK_FLAGS, "--no-r-check"] if command == "report" else []
    status, out, _ = cli(
        command,
        saved(tmp_path, frame),
        *GROUP_FLAGS,
        *flags,
        "--title",
        HOSTILE[0],
        "--export-subjects",
        "-o",
        tmp_path / "out",
    )
    assert status == 0
    assert "\x1b" not in out
    assert "[bold]_x" in out
    page = BeautifulSoup((tmp_path / f"out/{command}.html").read_text(), "html.parser")
    assert page.h1.text == HOSTILE[0]
    assert len(page("script")) == (2 if command == "screen" else 1)
    assert all(
        image["src"].startswith("data:") and b"<script" not in base64.b64decode(image["src"].split(",")[1])
        for image in page("img")
    )
    assert HOSTILE[2] in pdf_text(tmp_path / f"out/{command}.pdf")
    for table in (tmp_path / "out").glob("*.csv"):
        assert not any(cell.startswith("=") for row in csv.reader(table.read_text().splitlines()) for cell in row)


@pytest.mark.pdf
def test_rendering_fetches_nothing(tmp_path):
    from weasyprint.urls import FatalURLFetchingError

    with pytest.raises(FatalURLFetchingError, match="file:"):
        render_pdf(f'<link rel="stylesheet" href="{saved(tmp_path, "p {}", "own.css").as_uri()}"><p>x</p>')


@pytest.mark.pdf
def test_characters_without_a_font_get_a_message(tmp_path):
    with pytest.warns(MixreportWarning, match="No installed font can draw \U000ffff0"):
        analyse(study_frame(80).rename(columns={"tau": "tau \U000ffff0"})).save(tmp_path)


@pytest.mark.pdf
def test_the_pdf_does_not_grow_with_the_rows(tmp_path):
    sizes = [analyse(study_frame(size)).save(tmp_path)[1].stat().st_size for size in (1000, 100_000)]
    assert sizes[1] < 1.2 * sizes[0]


def test_no_input_is_overwritten_and_a_failed_run_changes_nothing(cli, tmp_path):
    flags = [*GROUP_FLAGS, *QUICK_FLAGS, "--no-r-check", "--no-pdf", "-o", tmp_path]
    assert cli("report", saved(tmp_path, study_frame()), *flags)[0] == 0
    data = saved(tmp_path, study_frame(seed=1), "summary.csv")
    before = contents(tmp_path)
    status, _, errors = cli("report", data, *flags)
    assert (status, "is an input" in errors) == (2, True)
    assert cli("report", tmp_path / "data.csv", *flags, "--markers", "nothing")[0] == 2
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_the_earlier_files_whole(tmp_path):
    analyse(study_frame()).save(tmp_path, pdf=False)
    before = contents(tmp_path)
    done = python(
        "import resource, mixreport; from mixreport.report import plots;"
        f"a = mixreport.load({str(tmp_path)!r}); a.results = a.results.model_copy(update={{'title': 'New'}});"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)); a.save({str(tmp_path)!r}, pdf=False)"
    )
    assert "File too large" in done.stderr
    assert contents(tmp_path) == before


@pytest.mark.pdf
def test_without_pango_the_html_is_written_and_the_error_names_the_cure(tmp_path):
    analyse(study_frame()).save(tmp_path)
    (tmp_path / "report.html").unlink()
    # The real WeasyPrint, on a machine where loading pango fails.
    done = python(
        "import cffi; load = cffi.FFI.dlopen;"
        "cffi.FFI.dlopen = lambda self, name, *rest: load(self, name.replace('pango', 'absent'), *rest);"
        f"from mixreport.cli import main; main(['render', {str(tmp_path)!r}])",
        env=os.environ,
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "apt install libpango" in done.stderr
    assert {"report.html", "report.earlier.pdf"} <= set(contents(tmp_path))
    assert not (tmp_path / "report.pdf").exists()


@pytest.mark.parametrize(
    "flags", [["--case", "nobody"], ["--case", "case", "--prevalence", "7"], ["--case", "case", "--nonsense"], []]
)
def test_bad_usage_exits_with_2(cli, tmp_path, flags):
    status, out, errors = cli(
        "report", saved(tmp_path, study_frame()), "--group", "group", *flags, "--no-r-check", "-o", tmp_path / "out"
    )
    assert (status, out) == (2, "")
    assert "Error" in errors


@pytest.mark.parametrize("factor", [1e-120, 1e-9, 1e12, 1e120])
@pytest.mark.parametrize("settings", [{}, {"group": None, "case": None}])
def test_extreme_units_give_the_same_verdict_and_a_page(factor, settings):
    frame = study_frame(means=(10, 16))
    usual, scaled = analyse(frame, **settings), analyse(frame.assign(tau=frame.tau * factor), **settings)
    assert scaled.summary["reason"][0] == usual.summary["reason"][0]
    assert np.isfinite(scaled.estimates[["estimate", "low", "high"]]).all(axis=None)
    assert scaled.html().count("<img") == usual.html().count("<img")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "sav"])
def test_a_name_or_a_title_in_latin_1_gives_a_report(cli, tmp_path, suffix):
    frame, path = study_frame(), tmp_path / f"plain.{suffix}"
    writers = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}
    writers.get(suffix, lambda path: pyreadstat.write_sav(frame, path))(path)
    data, title = path.rename(tmp_path / os.fsdecode(f"Köln.{suffix}".encode("latin-1"))), os.fsdecode(b"Gr\xf6\xdfe")
    flags = [*GROUP_FLAGS, *QUICK_FLAGS, "--no-r-check", "--no-pdf", "--title", title, "--markers", "tau"]
    assert cli("report", data, *flags, "-o", tmp_path / "out")[0] == 0
    assert all(word in (tmp_path / "out/report.html").read_text() for word in ("Köln", "Größe"))


@pytest.mark.parametrize("name", ["L" * 5000 + "end", "long " * 900 + "end"], ids=["one word", "many words"])
def test_a_long_name_is_shortened_on_the_page_and_whole_in_the_table(name):
    analysis = analyse(study_frame().rename(columns={"tau": name}))
    assert analysis.summary["marker"][0] == name
    assert name[:400] not in analysis.html()
    assert name[-20:] in analysis.html()


@pytest.mark.parametrize(
    ("share", "shown"),
    [(0.002, "0.2%"), (0, "0%"), (0.998, "99.8%"), (0.99999, "over 99.9%"), (1, "100%"), (0.345, "34%")],
)
def test_only_none_and_all_print_as_none_and_all(share, shown):
    assert percent(share) == shown
    assert f"in {shown} of tries" in Finding.of("unreliable", recovery=share).message


def test_the_screens_page_rounds_each_number_once():
    assert compact([-0.22347, 0.12449, 1234.49, None]) == [-0.223, 0.124, 1234, None]


def test_error_cells_and_formulas_without_values_are_counted_on_page_1(tmp_path):
    frame = study_frame().astype({"tau": object})
    frame.loc[:4, "tau"], frame.loc[5:11, "tau"] = "#DIV/0!", "=1+2"
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"note": ["#REF!"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="Data", index=False)
    first_page = analyse(tmp_path / "book.xlsx").html().split("Who was analysed")[0]
    assert "5 error cells, such as #DIV/0! and 7 formulas without values" in first_page


def test_a_plot_goes_on_axes_that_have_ticks_of_their_own():
    from matplotlib.figure import Figure

    axes = Figure().add_subplot(xticks=[8, 12])
    assert len(mixreport.fit(study_frame().tau).plot(axes).get_xticks()) > 2


def test_threads_that_draw_at_once_get_the_same_page_and_leave_matplotlib_as_it_was():
    import matplotlib

    analysis, before = analyse(study_frame()), matplotlib.rcParams["font.size"]
    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(lambda _: analysis.html(), range(4)))) == 1
    assert matplotlib.rcParams["font.size"] == before


def test_a_damaged_template_cache_is_made_again(tmp_path):
    code = "from mixreport.report.html import environment; print(environment().get_template('brief.html').name)"
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    python(code, env=settings)
    (kept,) = tmp_path.glob("templates-*/*")
    kept.write_bytes(kept.read_bytes()[:20])
    assert python(code, env=settings).stdout == "brief.html\n"
    assert kept.stat().st_size > 20


@pytest.mark.pdf
def test_a_new_process_prints_its_answer_after_writing_the_pdf(tmp_path):
    arguments = [
        "report",
        saved(tmp_path, study_frame()),
        *GROUP_FLAGS,
        *QUICK_FLAGS,
        "--no-r-check",
        "-o",
        tmp_path / "out",
    ]
    done = python(f"from mixreport.cli import main; main({list(map(str, arguments))})")
    assert "Wrote into" in done.stdout, done.stderr
