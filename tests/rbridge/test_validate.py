"""validate.R, `mixreport validate`, and calling the package from R."""

import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, QUICK, ROOT, analyse, frame_of, mixture, rscript, saved, study_frame

import mixreport

pytestmark = pytest.mark.r


def run_script(folder, data):
    return subprocess.run(["Rscript", folder / "validate.R", data], capture_output=True, text=True, cwd=folder)


@pytest.mark.parametrize(
    ("name", "markers"), [("synthetic_hd", None), ("wisconsin", ["worst radius", "perimeter error"])]
)
def test_the_script_passes_on_the_examples(tmp_path, name, markers):
    mixreport.analyze(study=EXAMPLES / f"{name}.toml", markers=markers, **QUICK | {"r_check": True}).save(
        tmp_path, pdf=False
    )
    done = run_script(tmp_path, EXAMPLES / f"{name}.csv")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("PASS  EM weight") >= (2 if markers else 9)


def test_the_script_fails_when_any_one_number_or_value_is_changed(tmp_path):
    values, cases = mixture(200)
    data = saved(tmp_path, frame_of(np.exp(values), cases, age=np.arange(200) % 50))
    analyse(data, markers="tau", where="age >= 5").save(tmp_path, pdf=False)
    script = (tmp_path / "validate.R").read_text()
    assert run_script(tmp_path, data).returncode == 0
    for field in ("n = c\\(", "di_raw = ", "di = ", "groups = c\\(", "em = c\\(", "loglik = "):
        changed = re.sub(rf"(, {field})([-\d.]+)", lambda found: f"{found[1]}{float(found[2]) + 0.002}", script)
        (tmp_path / "validate.R").write_text(changed)
        assert run_script(tmp_path, data).stdout.count("FAIL") >= 1, field
    (tmp_path / "validate.R").write_text(script)
    other = pd.read_csv(data)
    other.loc[9, "tau"] *= 2
    done = run_script(tmp_path, saved(tmp_path, other, "other.csv"))
    assert done.returncode == 1
    assert "FAIL  other.csv has the hash" in done.stdout
    assert "FAIL  DI" in done.stdout
    wrong = run_script(tmp_path, saved(tmp_path, "a\n1\n", "wrong.csv"))
    assert (wrong.returncode, "Execution halted" in wrong.stderr) == (1, False)
    (tmp_path / "summary.csv").write_text("changed")
    assert run_script(tmp_path, data).returncode == 1


def test_a_messy_file_goes_through_the_export_and_names_stay_text(tmp_path):
    name = '"); file.create("ran"); # ü\\'
    frame = study_frame().rename(columns={"tau": name}).assign(**{"=site": ["Köln", "=1+1"] * 100})
    data = saved(tmp_path, frame.to_csv(index=False, sep=";", decimal=","))
    analyse(data, by="=site").save(tmp_path, pdf=False)
    refused = run_script(tmp_path, data)
    assert (refused.returncode, "--export-data" in refused.stdout) == (2, True)
    analyse(data, by="=site", export_data=True).save(tmp_path, pdf=False)
    done = run_script(tmp_path, tmp_path / "analysed-data.csv")
    assert done.returncode == 0, done.stdout + done.stderr
    assert not (tmp_path / "ran").exists()


def test_a_quote_that_r_would_misread_sends_the_script_to_the_export(tmp_path):
    data = saved(tmp_path, study_frame().assign(note="x").to_csv(index=False).replace(",x\n", ',5ft 2" tall\n', 1))
    assert analyse(data).results.replay.source == "export"


@pytest.fixture(scope="module")
def colleague(tmp_path_factory):
    """Real mixtools and mclust fits, one for each kind of difference."""
    folder, rng = tmp_path_factory.mktemp("colleague"), np.random.default_rng(0)
    x = mixture(340, means=(0, 3.2))[0]
    saved(
        folder, pd.DataFrame({"x": x, "three": rng.normal(np.repeat([0, 8, 16], [100, 100, 140])), "skewed": np.exp(x)})
    )
    rscript(
        """library(mixtools); library(mclust); setwd(commandArgs(TRUE)); d <- read.csv('data.csv'); x <- d$x
        em <- function(x, mu, sigma = c(1, 1), lambda = c(.5, .5), ...) normalmixEM(x, lambda, mu, sigma, ...)
        f <- em(x, c(0, 3)); saveRDS(f, 'agree.rds'); save(f, d, file = 'agree.RData')
        write.csv(data.frame(lambda = f$lambda, mu = f$mu, sigma = f$sigma), 'agree.csv')
        write.csv(rbind(lambda = f$lambda, mu = f$mu, sigma = f$sigma), 'agree_turned.csv')
        write.csv(data.frame(weight = f$lambda[2], mean1 = f$mu[1], mean2 = f$mu[2],
            sd1 = f$sigma[1], sd2 = f$sigma[2]), 'agree_row.csv')
        write.csv(data.frame(lambda = f$lambda, mu = 10 * f$mu, sigma = 10 * f$sigma), 'other_data.csv')
        saveRDS(em(x, c(3, 0)), 'swapped.rds')
        saveRDS(em(x, c(0, 1), maxit = 5), 'stopped_early.rds')
        saveRDS(em(x, c(0, 3), 1, arbvar = FALSE), 'equal_variances.rds')
        saveRDS(em(x, 1, c(1, 2), arbmean = FALSE), 'equal_means.rds')
        s <- sort(x); close <- which.min(diff(s, lag = 2))
        saveRDS(em(x, c(s[close + 1], 1), c(s[close + 2] - s[close], 2), c(.01, .99)), 'spike.rds')
        saveRDS(em(x[-1], c(0, 3)), 'other_data.rds')
        saveRDS(em(d$three, c(0, 12), c(1, 4)), 'lower_optimum.rds')
        saveRDS(Mclust(x, 2, 'V', verbose = FALSE), 'stopped_early_mclust.rds')
        saveRDS(Mclust(x, 2, 'E', verbose = FALSE), 'equal_variances_mclust.rds')
        saveRDS(Mclust(x, 2, 'V', verbose = FALSE, control = emControl(tol = 1e-13)), 'agree_mclust.rds')
        saveRDS(Mclust(x, 2, 'V', prior = priorControl(), verbose = FALSE), 'prior.rds')
        saveRDS(Mclust(x, 1, initialization = list(noise = x > 4), verbose = FALSE), 'noise.rds')
        saveRDS(em(x, c(0.5, 4), c(1, 1), mean.constr = c(0.5, NA)), 'constrained.rds')
        saveRDS(Mclust(x, 3, 'V', verbose = FALSE), 'three.rds')""",
        folder,
    )
    return folder


@pytest.mark.parametrize(
    "name",
    [
        *(
            "agree.rds",
            "agree.RData",
            "agree.csv",
            "agree_turned.csv",
            "agree_row.csv",
            "agree_mclust.rds",
            "swapped.rds",
        ),
        *("stopped_early.rds", "stopped_early_mclust.rds", "equal_variances.rds", "equal_variances_mclust.rds"),
        *("equal_means.rds", "spike.rds", "other_data.rds", "other_data.csv", "lower_optimum.rds"),
        *("prior.rds", "constrained.rds"),
    ],
)
def test_each_kind_of_difference_is_explained(cli, colleague, name):
    cause = re.sub(r"(_mclust|_row|_turned)?\..*", "", name)
    status, out, _ = cli(
        "validate", colleague / name, "--data", colleague / "data.csv", "--marker", "three" if "lower" in name else "x"
    )
    assert f"({cause})" in out
    assert status == (0 if cause in ("agree", "swapped") else 1)


def test_a_saved_object_needs_no_data_and_logs_are_noticed(cli, colleague):
    assert mixreport.validate(colleague / "agree.rds").agrees
    assert (
        "logs"
        in mixreport.validate(colleague / "agree.rds", colleague / "data.csv", marker="skewed").compared_on.message
    )
    assert [cli("validate", colleague / name)[0] for name in ("agree.csv", "three.rds", "data.csv")] == [2, 2, 2]
    assert "noise component" in cli("validate", colleague / "noise.rds")[2]


def test_the_reticulate_example():
    done = subprocess.run(
        ["Rscript", "examples/from_r.R"],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | {"RETICULATE_PYTHON": sys.executable},
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r"worst perimeter +0\.81\d* .*feasible +agree", done.stdout)
    assert re.search(r"weight +0\.639", done.stdout)


def test_the_script_redoes_the_mending_and_counts_what_it_could_not_check(tmp_path):
    logs, cases = mixture(200, 0.4, (0, 3), (0.7, 0.8))
    values = np.exp(logs)
    odd = {"piled": np.maximum(values, 0.8), "zero": np.where(values == values.min(), 0, values)}
    data = saved(tmp_path, frame_of(np.where(np.arange(200) == 0, -999, values), cases, **odd))
    analyse(data).save(tmp_path, pdf=False)
    done = run_script(tmp_path, data)
    assert (done.returncode, done.stdout.count("PASS  EM weight")) == (0, 3), done.stdout + done.stderr
    assert done.stdout.splitlines()[-1].endswith(
        f"0 failed, and {done.stdout.count('  NOT CHECKED')} more NOT CHECKED."
    )


def test_the_script_fails_where_r_has_a_better_optimum(tmp_path):
    values = np.random.default_rng(0).normal(np.repeat([0, 8, 16], [100, 100, 140]))
    data = saved(tmp_path, frame_of(values, values > 12))
    analyse(data, transform="none").save(tmp_path, pdf=False)
    local, script = mixreport.fit(values, start=[0.7, 0, 12, 1, 4]), tmp_path / "validate.R"
    numbers = ", ".join(map(repr, local.mixture.vector.tolist()))
    text = re.sub(r"\bem = c\([^)]*\)", f"em = c({numbers})", script.read_text())
    script.write_text(re.sub(r", loglik = [-\d.]+", f", loglik = {local.loglik}", text))
    done = run_script(tmp_path, data)
    assert (done.returncode, re.findall(r"FAIL  (\w+ \w+)", done.stdout)) == (1, ["other optima"])


def test_the_script_trims_the_invisible_characters_that_we_do(tmp_path):
    data = saved(tmp_path, study_frame().to_csv(index=False).replace("\ncase", "\u200b\ncase\u2060", 3))
    analyse(data).save(tmp_path, pdf=False)
    assert run_script(tmp_path, data).returncode == 0
