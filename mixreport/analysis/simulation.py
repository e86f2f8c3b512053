"""The paper's simulation study, for its settings or any other."""

import csv
from importlib import resources

import numpy as np

from mixreport.analysis.feasibility import Progress
from mixreport.analysis.populations import PAPER_CASES, as_case, described
from mixreport.analysis.provenance import heading
from mixreport.analysis.replicate import Stream, replicate
from mixreport.analysis.trials import fit_trials
from mixreport.core.arrays import Array
from mixreport.core.families import NORMAL
from mixreport.core.mixture import Mixture
from mixreport.core.parallel import Workers
from mixreport.core.sample import Sample
from mixreport.errors import InputError
from mixreport.estimators.methods import METHODS, refusal
from mixreport.results import Cell, Simulation
from mixreport.spec import SimulationSpec

PARAMETERS = ("weight", "mean2", "mean1", "var2", "var1")
MOST_REDRAWS = 5


def published() -> dict[tuple[str, int, str, str], tuple[float, float]]:
    """Relative bias and MCSD of Tables 2 to 4 in Lourens et al. (2013)."""
    rows = csv.DictReader(resources.files("mixreport.analysis").joinpath("published_bias.csv").read_text().splitlines())
    return {
        (row["case"], int(row["n"]), row["method"], row["parameter"]): (
            float(row["relative_bias"]),
            float(row["relative_mcsd"]),
        )
        for row in rows
    }


def _as_in_paper(vectors: Array) -> Array:
    return vectors[..., [0, 2, 1, 4, 3]] ** np.array([1, 1, 1, 2, 2])


def run_setting(
    truth: Mixture, size: int, method: str, trials: int, blind: bool, seed: tuple[int, ...]
) -> tuple[Array, int]:
    """The converged fits, and how many studies were tried.

    From the true start, failed trials are redrawn as in the paper; blind, they are only counted.
    """
    vectors = np.empty((0, 5))
    for batch in range(1 if blind else MOST_REDRAWS):
        converged = int(np.isfinite(vectors[:, 0]).sum())
        if converged >= trials:
            break
        count = min(trials, int(1.2 * (trials - converged) * len(vectors) / max(converged, 1)) + 5) if batch else trials
        vectors = np.concatenate(
            [vectors, replicate(fit_trials, count, size, (*seed, batch), truth, [method], blind)[method]]
        )
    kept = np.flatnonzero(np.isfinite(vectors[:, 0]))[:trials]
    return vectors[kept], int(kept[-1] + 1) if len(kept) == trials else len(vectors)


@np.errstate(invalid="ignore", divide="ignore")
def _cells(case: str, truth: Mixture, size: int, method: str, vectors: Array, attempts: int) -> list[Cell]:
    true, count = _as_in_paper(truth.vector), len(vectors)
    errors = _as_in_paper(vectors if count > 1 else np.full((2, 5), np.nan)) - true
    bias, mcsd, rmse = errors.mean(axis=0), errors.std(axis=0, ddof=1), np.sqrt((errors**2).mean(axis=0))
    # These errors do not assume normal estimates: a mixture's are far from it.
    mc_errors = np.array(
        [mcsd, ((errors - bias) ** 2).std(axis=0) / (2 * mcsd), (errors**2).std(axis=0) / (2 * rmse)]
    ) / np.sqrt(count)
    return [
        Cell(
            case=case,
            n=size,
            method=method,
            parameter=name,
            relative_bias=bias[at] / true[at],
            relative_mcsd=mcsd[at] / abs(true[at]),
            relative_rmse=rmse[at] / abs(true[at]),
            relative_bias_mc_error=mc_errors[0, at] / abs(true[at]),
            relative_mcsd_mc_error=mc_errors[1, at] / abs(true[at]),
            relative_rmse_mc_error=mc_errors[2, at] / abs(true[at]),
            truth=true[at],
            bias=bias[at],
            mcsd=mcsd[at],
            rmse=rmse[at],
            attempts=attempts,
            failures=attempts - count,
        )
        for at, name in enumerate(PARAMETERS)
    ]


def run_simulation(spec: SimulationSpec, progress: Progress) -> Simulation:
    methods, sizes = list(dict.fromkeys(spec.methods)), sorted(set(spec.sizes))
    for method in methods:
        if reason := refusal(method, NORMAL, Sample(np.empty(0)), {}):
            raise InputError(reason)
    cases = PAPER_CASES if spec.paper else {"own": described(spec)}
    settings = [
        (number, name, size, method) for number, name in enumerate(cases) for size in sizes for method in methods
    ]
    # The seed leaves out the method, so that all methods meet the same studies.
    tasks = [
        (cases[name], size, method, spec.trials, spec.blind, (spec.seed, Stream.simulate, number, size))
        for number, name, size, method in settings
    ]
    cells: list[Cell] = []
    progress("Simulating", 0, len(tasks))
    for (_, name, size, method), fitted in zip(
        settings, Workers(spec.workers, spec.scheduler).map(run_setting, tasks), strict=True
    ):
        cells += _cells(name, cases[name], size, method, *fitted)
        progress("Simulating", len(cells) // len(PARAMETERS), len(tasks))
    theirs = published()
    for cell in cells:
        cell.published_bias, cell.published_mcsd = theirs.get(
            (cell.case, cell.n, cell.method, cell.parameter), (None, None)
        )
    return Simulation(
        **heading(
            spec, "The simulation study of Lourens et al., rerun" if spec.paper else "Simulation of a normal mixture"
        ),
        synthetic=True,
        paper=spec.paper,
        blind=spec.blind,
        trials=spec.trials,
        cases=[as_case(name, mixture) for name, mixture in cases.items()],
        cells=cells,
        method_labels={method: METHODS[method].label for method in methods},
    )
