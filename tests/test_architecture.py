"""What docs/architecture.md says of the structure is so."""

import re
import tomllib
from dataclasses import replace

import numpy as np
import pytest
from support import ROOT, analyse, frame_of, mixture, study_frame

import mixreport
from mixreport import InputError, scores
from mixreport.core import FAMILIES, NORMAL, Sample
from mixreport.core.families import GAUSSIAN, GUMBEL
from mixreport.estimators.methods import METHODS
from mixreport.report.wording import WORDINGS

SOURCES = {path.relative_to(ROOT / "mixreport"): path.read_text() for path in (ROOT / "mixreport").rglob("*.py")}


def test_the_vector_stays_inside_core_and_estimators():
    assert {path.parts[0] for path, code in SOURCES.items() if ".vector" in code} == {"core", "estimators"}


def test_every_code_that_is_spelled_out_has_a_wording():
    codes = {code for text in SOURCES.values() for code in re.findall(r'Finding(?:\.of)?\(\s*"(\w+)"', text)}
    assert len(codes) > 50
    assert codes <= set(WORDINGS)


def test_a_new_method_needs_only_its_entry(monkeypatch):
    monkeypatch.setitem(METHODS, "twin", replace(METHODS["cecf"], label="Twin", usual=False))
    analysis = analyse(study_frame(), methods="twin")
    weights = analysis.estimates.query("parameter == 'weight'").set_index("method")["estimate"]
    assert weights["twin"] == weights["cecf"]
    assert "Twin" in analysis.html()


def test_a_new_family_needs_only_its_entry(monkeypatch):
    moments = lambda location, scale: (location + GUMBEL.mean * scale, GUMBEL.sd * scale)  # noqa: E731
    named = {"params": lambda mode, spread: {"mode": mode, "spread": spread}}
    monkeypatch.setitem(FAMILIES, "gumbel", replace(NORMAL, name="gumbel", standard=GUMBEL, moments=moments, **named))
    cases = mixture(2000)[1]
    analysis = analyse(frame_of(8 * cases - np.random.default_rng(1).gumbel(size=2000), cases), family="gumbel")
    em = analysis.results.assessments[0].fitting.estimate("em").values
    assert [em["mode1"], em["mode2"], em["spread1"]] == pytest.approx([0, 8, 1], abs=0.1)
    assert "Mode, cases" in analysis.html()


def test_a_family_that_the_kernels_do_not_know_is_refused(monkeypatch):
    monkeypatch.setitem(FAMILIES, "cauchy", replace(NORMAL, name="cauchy", standard=replace(GAUSSIAN, name="cauchy")))
    with pytest.raises(InputError, match="no kernel knows 'cauchy'"):
        mixreport.fit(mixture(100)[0], family="cauchy")


def test_a_new_score_needs_only_its_class_and_its_entry(monkeypatch, tmp_path):
    class Negated(scores.Visit):
        kind: str = "negated"

        @property
        def name(self):
            return f"minus {self.marker}"

        def of(self, observations, subjects):
            sample = super().of(observations, subjects)
            return Sample(-sample.values, -sample.sides, sample.labels)

    monkeypatch.setattr("mixreport.studies.feasibility.KINDS", [*scores.KINDS, Negated])
    analyse(study_frame(), export_subjects=True, export_data=True).save(tmp_path, pdf=False)
    summary = mixreport.load(tmp_path).summary
    assert summary[["marker", "direction"]].to_numpy().tolist() == [["tau", "higher"], ["minus tau", "lower"]]
    assert summary["di"][1] == pytest.approx(summary["di"][0])


def test_no_lower_bound_is_under_the_series_that_is_tested():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [
        *project["dependencies"],
        *project["optional-dependencies"]["r"],
        *project["optional-dependencies"]["cluster"],
    ]
    locked = (ROOT / "requirements.lock").read_text().lower().replace("_", "-")
    for name, bound in re.findall(r"([\w-]+)(?:\[\w+\])?>=([\d.]+)", " ".join(wanted)):
        assert re.search(rf"(?m)^{name}=={re.escape(bound)}\b", locked) and "." in bound, name
