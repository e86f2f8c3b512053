"""The paper's simulation study, for its settings or any other."""

from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from mixreport.core import NORMAL, Array, Mixture, Sample, Workers
from mixreport.errors import InputError
from mixreport.estimators.methods import METHODS, refusal
from mixreport.inference.replicate import Stream, replicate
from mixreport.inference.trials import fit_trials
from mixreport.results.documents import Cell, Simulation
from mixreport.spec import SimulationSpec
from mixreport.studies.populations import PAPER_CASES, as_case, described
from mixreport.studies.provenance import Progress, heading

PARAMETERS = ("weight", "mean2", "mean1", "var2", "var1")
MOST_REDRAWS = 5


@cache
def published() -> dict[tuple[str, int, str, str], dict[str, float]]:
    """Relative bias and MCSD of Tables 2 to 4 in Lourens et al. (2013)."""
    table = pd.read_csv(Path(__file__).with_name("published_bias.csv"), index_col=["case", "n", "method", "parameter"])
    return table.rename(columns=lambda name: name.replace("relative", "published")).to_dict("index")


def _as_in_paper(mixtures: Mixture) -> Array:
    return np.concatenate(
        [mixtures.weight[..., None], mixtures.locations[..., ::-1], mixtures.scales[..., ::-1] ** 2], -1
    )


def run_setting(
    truth: Mixture, size: int, method: str, trials: int, blind: bool, seed: tuple[int, ...]
) -> tuple[Mixture, int]:
    """The converged fits, and how many studies were tried.

    From the true start, failed trials are redrawn as in the paper; blind, they are only counted.
    """
    fits = replicate(fit_trials, trials, size, (*seed, 0), truth, method, blind)
    for batch in range(1, 1 if blind else MOST_REDRAWS):
        if (converged := int(fits.found.sum())) >= trials:
            break
        count = min(trials, int(1.2 * (trials - converged) * len(fits.weight) / max(converged, 1)) + 5)
        fits = Mixture.joined([fits, replicate(fit_trials, count, size, (*seed, batch), truth, method, blind)])
    kept = np.flatnonzero(fits.found)[:trials]
    return fits[kept], int(kept[-1] + 1) if len(kept) == trials else len(fits.weight)


@np.errstate(invalid="ignore", divide="ignore")
def _cells(case: str, truth: Mixture, size: int, method: str, fits: Mixture, attempts: int) -> list[Cell]:
    true, count = _as_in_paper(truth), len(fits.weight)
    errors = _as_in_paper(fits) - true if count > 1 else np.full((2, 5), np.nan)
    bias, mcsd, rmse = errors.mean(axis=0), errors.std(axis=0, ddof=1), np.sqrt((errors**2).mean(axis=0))
    figures = {"truth": true, "bias": bias, "mcsd": mcsd, "rmse": rmse}
    # These errors do not assume normal estimates: a mixture's are far from it.
    noise = mcsd, ((errors - bias) ** 2).std(axis=0) / (2 * mcsd), (errors**2).std(axis=0) / (2 * rmse)
    for name, spread, unit in zip(("bias", "mcsd", "rmse"), noise, (true, abs(true), abs(true)), strict=True):
        figures[f"relative_{name}"] = figures[name] / unit
        figures[f"relative_{name}_mc_error"] = spread / np.sqrt(count) / abs(true)
    setting = {"case": case, "n": size, "method": method, "attempts": attempts, "failures": attempts - count}
    return [
        Cell.model_validate(setting | row | {"parameter": name} | published().get((case, size, method, name), {}))
        for name, row in pd.DataFrame(figures, PARAMETERS).to_dict("index").items()
    ]


def run_simulation(spec: SimulationSpec, progress: Progress) -> Simulation:
    methods, sizes = list(dict.fromkeys(spec.methods)), sorted(set(spec.sizes))
    for method in methods:
        if reason := refusal(method, NORMAL, Sample(np.empty(0)), {}):
            raise InputError(reason.message)
    cases = PAPER_CASES if spec.paper else {"own": described(spec)}
    settings = list(product(enumerate(cases), sizes, methods))
    # The seed leaves out the method, so that all methods meet the same studies.
    tasks = [
        (cases[name], size, method, spec.trials, spec.blind, (spec.seed, Stream.simulate, number, size))
        for (number, name), size, method in settings
    ]
    runs = Workers(spec.workers, spec.scheduler).map(run_setting, tasks)
    cells: list[Cell] = []
    progress("Simulating", 0, len(tasks))
    for ((_, name), size, method), fitted in zip(settings, runs, strict=True):
        cells += _cells(name, cases[name], size, method, *fitted)
        progress("Simulating", len(cells) // len(PARAMETERS), len(tasks))
    title = "The simulation study of Lourens et al., rerun" if spec.paper else "Simulation of a normal mixture"
    return Simulation(
        **heading(spec, title),
        synthetic=True,
        paper=spec.paper,
        blind=spec.blind,
        trials=spec.trials,
        cases=[as_case(name, mixture) for name, mixture in cases.items()],
        cells=cells,
        method_labels={method: METHODS[method].label for method in methods},
    )
