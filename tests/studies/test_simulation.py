import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from support import analyse, mixture, study_frame

import mixreport
from mixreport import InputError
from mixreport.assess.guidance import driver_of
from mixreport.spec import Population
from mixreport.studies.populations import PAPER_CASES, described
from mixreport.studies.simulate import published, run_setting


@pytest.mark.parametrize("case", ["A4", "B3", "B4", "C3"])
def test_the_papers_em_cells_are_reproduced(case):
    truth = PAPER_CASES[case]
    fits, attempts = run_setting(truth, 500, "em", 1000, False, (0,))
    assert len(fits.weight) == 1000 <= attempts
    for name, parameter in zip(("weight", "mean1", "mean2", "var1", "var2"), truth.params, strict=True):
        relative = (fits.params[parameter] / truth.params[parameter]) ** (2 if "var" in name else 1) - 1
        bias, mcsd = (published()[case, 500, "em", name][f"published_{each}"] for each in ("bias", "mcsd"))
        assert relative.std() == pytest.approx(mcsd, rel=0.15)
        assert relative.mean() == pytest.approx(bias, abs=max(0.03, 3 * mcsd * np.sqrt(2 / 1000)))


def test_the_papers_study_lines_up_with_the_published_cells():
    table = mixreport.simulate(paper=True, trials=20, sizes=100).table
    assert list(table)[:6] == ["case", "n", "method", "parameter", "relative_bias", "relative_mcsd"]
    assert len(table) == 120
    assert table.query("case == 'A1' and method == 'em' and parameter == 'mean1'")["published_bias"].item() == -0.519
    assert table.query("case in ['A1', 'C1'] and parameter in ['var1', 'var2']")["relative_bias"].mean() < -0.1
    assert (table["attempts"] - table["failures"] == 20).all()


def test_a_blind_study_counts_failures_and_its_monte_carlo_errors_are_right():
    runs = pd.concat(
        mixreport.simulate(means=(0, 3), sds=(1, 1), sizes=100, methods="em", trials=100, blind=True, seed=seed).table
        for seed in range(40)
    )
    cells = runs[runs["parameter"] == "mean2"]
    assert (runs["attempts"] == 100).all()
    assert cells["relative_bias"].std() == pytest.approx(cells["relative_bias_mc_error"].mean(), rel=0.35)
    assert cells["relative_rmse"].std() == pytest.approx(cells["relative_rmse_mc_error"].mean(), rel=0.5)
    assert runs[runs["parameter"] == "mean1"]["relative_bias"].isna().all(), "nothing is relative to a true zero"


@pytest.mark.parametrize("driver", ["means", "variances", "both"])
@pytest.mark.parametrize("di", [0.05, 0.55, 0.99])
def test_a_target_di_is_met(driver, di):
    truth = described(Population(di=di, driver=driver))
    assert (truth.disparity, driver_of(truth)) == (pytest.approx(di, abs=1e-6), driver)


def test_the_planned_size_reaches_its_chance_in_fresh_studies():
    size, found = mixreport.plan(means=(0, 3), sds=(1, 1), share=0.3, trials=400).n, []
    for seed in range(300):
        values, cases = mixture(size, 0.3, (0, 3), (1, 1), seed)
        fit, groups = mixreport.fit(values), (values[~cases], values[cases])
        near = all(
            abs(mean - group.mean()) <= group.std(ddof=1) / 2 for mean, group in zip(fit.means, groups, strict=True)
        )
        found.append(near and abs(fit.weight - cases.mean()) <= 0.1)
    assert 0.75 < np.mean(found) < 0.93


def test_a_hopeless_marker_gets_no_size():
    plan = mixreport.plan(di=0.2, trials=50)
    assert plan.n is None
    assert "No practical study" in plan.html()


def test_a_plan_from_a_pilot(tmp_path):
    analyse(study_frame(80, means=(0, 6)).assign(other=lambda table: -table.tau)).save(tmp_path, pdf=False)
    with pytest.raises(InputError, match="--marker"):
        mixreport.plan(tmp_path)
    hoped, feared = mixreport.plan(tmp_path, marker="TAU", trials=100).results.curves
    assert feared.case.di < hoped.case.di
    assert hoped.needed <= feared.needed


@pytest.mark.parametrize("family", ["lognormal", "weibull"])
def test_a_plan_from_a_pilot_on_logs_is_in_the_datas_units(tmp_path, family):
    frame = study_frame(400, means=(5, 8), sds=(0.4, 0.4)).assign(tau=lambda table: np.exp(table.tau))
    analyse(frame, family=family).save(tmp_path, pdf=False)
    case = mixreport.plan(tmp_path, trials=50).results.curves[0].case
    groups = frame.groupby("group").tau
    assert case.means == pytest.approx(groups.mean()[["control", "case"]].tolist(), rel=0.03)
    assert case.picture.x[np.argmax(case.picture.curves["case"])] == pytest.approx(groups.median()["case"], rel=0.15)


@pytest.mark.parametrize(("victim", "cause"), [("worker", "no worker"), ("scheduler", "was lost")])
def test_a_cluster_that_ends_gives_one_line(tmp_path, victim, cause):
    def start(*arguments):
        return subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stderr=subprocess.PIPE, text=True)

    about = tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", about]
    cluster = {
        "scheduler": start("distributed.cli.dask_scheduler", "--port", 0, *local),
        "worker": start("distributed.cli.dask_worker", "--no-nanny", "--nthreads", 1, *local),
    }
    try:
        with Client(scheduler_file=about, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=60)
            address = client.scheduler.address
            command = start(
                "mixreport", "simulate", "--paper", "--scheduler", address, "--no-pdf", "-o", tmp_path / "out"
            )
            while not any(client.processing().values()):
                assert command.poll() is None
                time.sleep(0.1)
        cluster[victim].kill()
        errors = command.communicate(timeout=60)[1]
    finally:
        for process in cluster.values():
            process.kill()
            process.communicate()
    assert (command.returncode, len(errors.splitlines()), cause in errors) == (1, 1, True), errors
