"""The brief, the figures and what Python users see."""

import re
import subprocess
import xml.etree.ElementTree as xml

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from support import analyse, frame_of, mixture, pdf_text, saved, study_frame

import mixreport
from mixreport import InputError
from mixreport.report import brief

JARGON = r"--|[α-ω]|\b(tries|labels?|labelled|blind|DI|AUC|EM|CECF|feasible|borderline)\b"


def many(count=25, name="m{}"):
    rng, cases = np.random.default_rng(0), np.arange(200) < 80
    columns = {name.format(at): rng.normal(at / 6 * cases).round(2) for at in range(count)}
    return pd.DataFrame({"group": np.where(cases, "carrier", "healthy"), **columns})


def brief_of(analysis, folder):
    analysis.save(folder)
    pages = pdf_text(folder / "brief.pdf").split("\f")[:-1]
    assert len(pages) <= 2
    return " ".join(" ".join(pages).split())


@pytest.mark.pdf
def test_the_brief_names_the_best_marker_in_the_users_words(tmp_path):
    text = brief_of(analyse(many(), case="carrier", control_name="well"), tmp_path)
    assert re.search(r"Use m2[2-4] as an aid in judging whether one person is “carrier”", text)
    assert re.search(r"\d\.\d\d or more points to “carrier”\. Any other points to “well”", text)
    assert "leading 8 of 25" in text and "picked from 25" in text
    assert not re.search(JARGON, text)
    assert text[:600] == " ".join(pdf_text(tmp_path / "report.pdf").split())[:600]


@pytest.mark.pdf
def test_long_names_and_many_strata_still_fit_two_pages(tmp_path):
    frame = many(6, "a very long name of a marker " * 4 + "{}").assign(
        site=[f"{'site ' * 12}{at % 4}" for at in range(200)]
    )
    names = {"case_name": "people with it " * 20, "control_name": "people without " * 20, "title": "A long title " * 25}
    assert "The full report has the details" in brief_of(
        analyse(frame, case="carrier", by="site", combine="auto", **names), tmp_path
    )


@pytest.mark.pdf
def test_without_groups_the_share_and_the_cutoff_lead(tmp_path):
    frame = pd.DataFrame({"igg": np.exp(mixture(600, 0.3, (1, 5), (0.5, 0.7))[0]).round(1)})
    text = brief_of(analyse(frame, group=None, case=None), tmp_path)
    assert re.search(r"By igg, (2[5-9]|3[0-2])% of people are in the higher group", text)
    assert "or more falls in the higher group" in text and not re.search(JARGON, text)


@pytest.mark.parametrize(("gap", "opening"), [(0, "Do not use this measurement"), (1, "Use tau only to estimate")])
def test_no_error_rate_stands_beside_a_rule_that_is_advised_against(gap, opening):
    analysis = analyse(study_frame(800, means=(0, gap), sds=(1, 1)))
    assert brief.of(analysis.results).recommendation.startswith(opening)
    assert not re.search("misses|would miss|wrongly flags", analysis.html().partition("Who was analysed")[0])


@pytest.mark.parametrize(("sign", "decimals"), [(1, 1), (-1, 1), (1, 0)])
def test_a_printed_cutoff_splits_the_data_as_the_rule_does(sign, decimals):
    values, cases = mixture(600, means=(20, 28), sds=(2, 3))
    analysis = analyse(frame_of((sign * values).round(decimals), cases))
    row, recorded = analysis.summary.iloc[0], sign * (sign * values).round(decimals)
    for rule, rates in (
        (row.pilot_rule, analysis.results.pilots[0].own_rates),
        (row.rule, analysis.results.assessments[0].accuracy.own_rates),
    ):
        number = re.search(rf"(-?\d+[.\d]*) or {'more' if sign > 0 else 'less'}", rule)[1]
        assert len(number.partition(".")[2]) == decimals
        called = recorded >= sign * float(number)
        assert (called[cases].mean(), 1 - called[~cases].mean()) == pytest.approx(rates)


def test_strata_keep_their_order_and_are_compared():
    parts = [study_frame(300, means=(0, gap)).assign(week=f"week {week}") for week, gap in ((10, 5), (2, 1))]
    page = analyse(pd.concat(parts), by="week").html().replace("<wbr>", "")
    assert re.findall(r'<h2 class="name">tau \(week=(week \d+)', page) == ["week 2", "week 10"]
    assert "DI rises from week=week 2 to week=week 10" in page


def test_axes_suit_the_values():
    values, cases = mixture(400)
    analysis = analyse(frame_of(np.exp(values), cases, score=np.round(10 + 2 * values)), transform="none")
    wide, score = (each.fitting.picture for each in analysis.results.assessments)
    assert wide.log_axis and not score.log_axis
    assert set(np.diff(score.edges)) == {1} and score.edges[0] % 1 == 0.5
    assert np.trapezoid(wide.curves["case"], np.log(wide.x)) < 1.01


@pytest.mark.pdf
def test_figures_are_exported_at_the_chosen_width_and_go_with_the_next_run(cli, tmp_path):
    analysis = analyse(study_frame(), units={"tau": "ng/L"}, export_figures=True, figure_width=120)
    analysis.save(tmp_path, pdf=False)
    drawings = sorted(tmp_path.glob("*.svg"))
    assert [path.stem.split("-")[3] for path in drawings] == ["overlap", "overlap", "blind", "roc"]
    for path in drawings:
        assert float(xml.parse(path).getroot().get("width")[:-2]) == pytest.approx(120 / 25.4 * 72, abs=0.01)
        assert (
            "340.157 x" in subprocess.run(["pdfinfo", path.with_suffix(".pdf")], capture_output=True, text=True).stdout
        )
        assert path.with_suffix(".txt").read_text().startswith("tau: ")
    assert all(
        words in pdf_text(drawings[1].with_suffix(".pdf"))
        for words in ("tau (ng/L)", "How common", "Overlap", "Cut-off", "→")
    )
    methods = (tmp_path / "report-methods.txt").read_text()
    assert methods == analysis.methods and "60 bootstrap resamples" in methods and "Biometrics 44" in methods
    assert "mixtools" not in methods
    analyse(study_frame()).save(tmp_path, pdf=False)
    assert not list(tmp_path.glob("report-*"))
    assert cli("render", tmp_path, "--export-figures", "--no-pdf")[0] == 0
    assert len(list(tmp_path.glob("*.svg"))) == 4


def test_fits_and_analyses_draw_on_the_users_axes():
    left, right = Figure().subplots(1, 2)
    frame = study_frame().replace({"case": "_$x$"})
    assert mixreport.fit(frame.tau).plot(left) is left
    assert analyse(frame, case="_$x$").plot("tau", ax=right) is right
    assert (left.get_xlabel(), right.get_xlabel()) == ("tau", "tau")
    assert "_$x$" in [text.get_text() for text in right.get_legend().get_texts()]
    with pytest.raises(InputError, match="nothing to draw"):
        mixreport.fit(np.ones(20)).plot(left)


@pytest.mark.parametrize("convert", [pl.from_pandas, lambda frame: pl.from_pandas(frame).lazy(), pa.Table.from_pandas])
def test_arrow_frames_give_the_same_report(convert):
    frame = study_frame().assign(tau=lambda rows: rows.tau.mask(rows.index < 3))
    pd.testing.assert_frame_equal(analyse(convert(frame)).summary, analyse(frame).summary)


def test_text_labels_and_other_kinds_of_column():
    values, cases = mixture(300)
    words = np.where(np.arange(300) < 100, np.where(cases, "ill", "well"), None)
    coded = mixreport.fit(values, labels=np.where(np.arange(300) < 100, cases, np.nan))
    named = mixreport.fit(pl.Series("tau", values), labels=pl.Series(words.tolist()))
    assert (named.components, named.weight) == (("well", "ill"), coded.weight)
    assert mixreport.fit(values, labels=words, case="well").weight == pytest.approx(1 - coded.weight, abs=1e-5)
    assert re.search(r"component 2: ill\nweight .*\nmean +-?[\d.]+ ± ", repr(named))
    assert mixreport.fit_many(pa.table({str(at): [value] for at, value in enumerate(values)})).weight[
        0
    ] == pytest.approx(mixreport.fit(values).weight)
    with pytest.raises(InputError, match="Give two labels"):
        mixreport.fit(values, labels=["a", "b", "c"] * 100)


def test_augment_keeps_the_index_and_takes_new_values():
    series = pd.Series(mixture(200)[0], index=[f"p{at}" for at in range(200)])
    fit = mixreport.fit(series)
    assert fit.augment().index.equals(series.index)
    new = fit.augment(pd.Series([-1, np.nan, 6], index=list("abc")))
    assert (new.index.tolist(), new.component.fillna(0).tolist()) == (list("abc"), [1, 0, 2])


@pytest.mark.r
def test_r_checks_what_one_would_publish_with_codes_limits_and_visits(tmp_path):
    frame = study_frame(200, means=(5, 9)).round(2).rename_axis("who").reset_index()
    frame = pd.concat([frame.assign(day="2021-05-01", tau=1.0), frame.assign(day="2020-01-09")], ignore_index=True)
    data = saved(
        tmp_path, frame.assign(tau=frame.tau.astype(object).mask(frame.tau < 4, "<LOD").mask(frame.index == 205, -99))
    )
    analyse(data, id="who", time="day", missing=-99, floor={"tau": 4}).save(tmp_path, pdf=False)
    script = (tmp_path / "validate.R").read_text()

    def run():
        return subprocess.run(["Rscript", tmp_path / "validate.R", data], capture_output=True, text=True)

    done = run()
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(
        f"PASS  {name}" in done.stdout
        for name in ("AUC, low", "pilot cut-off", "pilot sens.", "blind cut-off", "blind spec.", "SD controls")
    )
    (tmp_path / "validate.R").write_text(
        re.sub(r"((?:auc|cutoffs|rates) = c\()([\d.]+)", lambda found: f"{found[1]}{float(found[2]) + 0.03}", script)
    )
    assert run().stdout.count("FAIL") >= 5
