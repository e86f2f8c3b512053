"""Whatever goes wrong with R ends promptly, leaves no process, and never reads as agreement."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from support import GROUP_FLAGS, QUICK_FLAGS, analyse, mixture, python, rscript, saved, study_frame

from mixreport import fit
from mixreport.locations import PACKAGE
from mixreport.rbridge.check import cross_check
from mixreport.rbridge.session import RSession

pytestmark = pytest.mark.r
# R runs this profile as it starts, and the hook as soon as mixtools is loaded.
IN_EVERY_FIT = (
    'setHook(packageEvent("mixtools", "attach"), function(...) assign("normalmixEM", function(...) {{ {} }}, '
    "globalenv()))"
)


@pytest.fixture
def r_profile(tmp_path, monkeypatch):
    return lambda code: monkeypatch.setenv("R_PROFILE_USER", str(saved(tmp_path, code + "\n", "profile.R")))


@pytest.fixture
def report(tmp_path):
    return ["report", saved(tmp_path, study_frame()), *GROUP_FLAGS, *QUICK_FLAGS, "--no-pdf", "-o", tmp_path / "out"]


def gone(process):
    for _ in range(100):
        if not process.is_running() or process.status() == psutil.STATUS_ZOMBIE:
            return True
        time.sleep(0.1)
    return False


@pytest.mark.parametrize(
    ("trouble", "detail"),
    [("tools::pskill(Sys.getpid(), 9)", "crashed"), ("repeat {}", "no answer"), ("stop('no')", "R failed")],
)
def test_a_crash_a_hang_or_an_error_is_r_failed(r_profile, trouble, detail):
    r_profile(IN_EVERY_FIT.format(trouble))
    before = set(psutil.Process().children())
    with RSession() as session:
        session.ready()
        session.time_limit = 2 if "repeat" in trouble else 60
        checks = [cross_check(session, fit(mixture(100)[0]), 1) for _ in range(3)]
    assert [check.status for check in checks] == ["r_failed"] * 3
    assert detail in checks[0].detail[0].message
    assert set(psutil.Process().children()) <= before
    assert not session.scratch.exists()


@pytest.mark.parametrize("missing", ["R", "mixtools"])
def test_without_r_the_report_is_made_and_says_so(cli, report, tmp_path, monkeypatch, r_profile, missing):
    if missing == "R":
        monkeypatch.setenv("R_HOME", str(tmp_path / "nowhere"))
    else:
        r_profile('library <- function(...) stop("there is no package called mixtools")')
    status, _, errors = cli(*report, "--require-r")
    assert (status, (tmp_path / "out").exists()) == (1, False)
    assert "nstall" in errors
    assert cli(*report)[0] == 0
    assert "not cross-checked" in (tmp_path / "out/report.html").read_text().split("Who was analysed")[0]
    assert ",not_run," in (tmp_path / "out/summary.csv").read_text()
    status, out, _ = cli("doctor")
    assert status == 1
    assert any(line.split()[:2] == ["FAULT", missing] and "nstall" in line for line in out.splitlines())


@pytest.mark.pdf
def test_doctor_passes_a_sound_machine(cli):
    status, out, _ = cli("doctor")
    assert (status, [line.split()[0] for line in out.splitlines()]) == (0, ["ok"] * 5)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_command_stops_a_busy_r(r_profile, report, tmp_path, stop):
    r_profile(IN_EVERY_FIT.format(f"file.create('{tmp_path}/busy'); repeat {{}}"))
    command = subprocess.Popen(
        [sys.executable, "-m", "mixreport", *map(str, report)],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "busy").exists():
        assert command.poll() is None
        time.sleep(0.1)
    workers = psutil.Process(command.pid).children()
    command.send_signal(stop)
    assert "Traceback" not in command.communicate(timeout=15)[1]
    assert command.returncode != 0
    assert workers
    assert all(map(gone, workers))
    assert not (tmp_path / "out").exists()


def test_it_works_beside_the_users_own_rpy2_and_prints_nothing(tmp_path):
    done = python(
        "import rpy2.robjects as ro, mixreport; ro.r('set.seed(1); mine <- 7');"
        f"a = mixreport.analyze({str(saved(tmp_path, study_frame()))!r}, group='group', case='case', resamples=50, "
        "trials=50);print(a.summary.r_check[0], ro.r('mine')[0], list(ro.r('ls()')))",
        env=os.environ,
    )
    assert done.stdout == "agree 7.0 ['mine']\n", done.stderr


def test_a_workspace_and_a_profile_in_the_users_folder_are_not_loaded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rscript('normalmixEM <- function(...) stop("mine"); save.image()')
    (tmp_path / ".Rprofile").write_text("quit(status = 1)")
    assert analyse(study_frame(), r_check=True).summary["r_check"][0] == "agree"


def test_mixtools_without_its_plotting_packages_gives_the_very_same_fits():
    fits = """set.seed(1); t <- runif(200); x <- rnorm(200) + 4 * (1:200 %% 2) + t
        invisible(capture.output(f <- normalmixEM(x), g <- regmixEM(x, t), h <- normalmixEM(round(x), maxrestarts = 9)))
        cat(sprintf("%a", unlist(lapply(list(f, g, h), `[`, c("lambda", "sigma", "loglik")))))
        cat("", "plotly" %in% loadedNamespaces())"""
    ours = rscript(f"source(commandArgs(TRUE)); {fits}", PACKAGE / "rbridge/mixtools.R").stdout.split()
    assert ours == [*rscript(f"library(mixtools); {fits}").stdout.split()[:-1], "FALSE"]
