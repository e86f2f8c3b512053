"""Time every feature through the interfaces that users call, with a peer beside it in the same run.

Usage: python benchmarks/speed.py [fits] [methods] [commands] [formats] [scaling] [answers] [startup]
Run it on an idle machine. All data are synthetic, apart from the Wisconsin example.
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import rdata
from peers import fit_with
from synthetic import genes, normal_mixture, paper_grid, weibull_example
from threadpoolctl import threadpool_limits

import mixreport
from mixreport.core import FAMILIES
from mixreport.estimators.methods import METHODS

EXAMPLES = Path(__file__).parents[1] / "examples"
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
RNG = np.random.default_rng(31)
GROUPS = ["--group", "group", "--case", "case"]
# Measuring from a small process of its own keeps this one's memory out of the figure.
_TIMER = (
    "import resource, subprocess, sys, time; started = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median of a few runs, after one that warms up."""
    work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def python(*arguments: object, env: dict[str, str] | None = None) -> tuple[float, float]:
    """A whole process's seconds and peak megabytes."""
    done = subprocess.run(
        [sys.executable, "-c", _TIMER, sys.executable, *map(str, arguments)], capture_output=True, text=True, env=env
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    elapsed, megabytes = map(float, done.stdout.split())
    return elapsed, megabytes


def command(*arguments: object, out: str | None = "out", env: dict[str, str] | None = None) -> tuple[float, float]:
    return python("-m", "mixreport", *arguments, *(["-o", FOLDER / out] if out else []), env=env)


def show(name: str, measured: tuple[float, float], peer: str = "", peer_seconds: float = 0.0) -> None:
    beside = f"  {peer}: {peer_seconds:,.0f} s, {peer_seconds / measured[0]:,.0f} times as long" if peer else ""
    print(f"{name:46}{measured[0]:7.2f} s {measured[1]:6.0f} MB{beside}", flush=True)


def per_fit(peer: str, sets: list[np.ndarray]) -> float:
    return float(fit_with(peer, sets).seconds.mean())


def fit_each(sets: Iterable[np.ndarray], **options: object) -> list[mixreport.Fit]:
    return [mixreport.fit(values, **options) for values in sets]


def study_table(rows: int, markers: int) -> pd.DataFrame:
    cases = RNG.random(rows) < 0.35
    values = 20 + RNG.normal(size=(rows, markers)) + cases[:, None] * np.linspace(3.5, 0.5, markers)
    return pd.DataFrame(values.round(4)).add_prefix("m").assign(group=np.where(cases, "case", "control"))


def as_csv(table: pd.DataFrame, name: str = "data.csv") -> Path:
    table.to_csv(FOLDER / name, index=False)
    return FOLDER / name


def fits() -> None:
    """Per converged fit on the paper's 36 settings. Rounds alternate, so that a slow spell hits every program."""
    rounds = []
    for seed in range(3):
        grid = [matrix for _, matrix in paper_grid(seed, each=200)]
        stacks, sets = [np.vstack(grid[size::3]) for size in range(3)], [row for matrix in grid for row in matrix[:12]]

        def many(stacks: list[np.ndarray] = stacks, **options: object) -> float:
            converged = sum(mixreport.fit_many(stack, **options).converged.sum() for stack in stacks)
            return seconds(lambda: [mixreport.fit_many(stack, **options) for stack in stacks], 1) / converged

        def single(sets: list[np.ndarray] = sets, **options: object) -> float:
            converged = sum(fit.converged for fit in fit_each(sets, **options))
            return seconds(partial(fit_each, sets, **options), 1) / converged

        times = {"mclust": per_fit("mclust", sets), "fit_many": many(workers=1), "fit_many, 2 cores": many(workers=2)}
        times |= {"fit_many, 240 rows": many([stack[::10] for stack in stacks], workers=1)}
        times |= {"fit_many, 240 rows, 2 cores": many([stack[::10] for stack in stacks], workers=2)}
        times |= {"scikit-learn": per_fit("scikit-learn", sets), "fit": single(), "mixtools": per_fit("mixtools", sets)}
        times |= {
            "CECF, fit_many": many(method="cecf", workers=1),
            "scipy": per_fit("scipy", sets),
            "CECF, fit": single(method="cecf"),
        }
        rounds.append(
            times
            | {
                "stabilized, fit_many": many(method="stabilized", workers=1),
                "stabilized, fit": single(method="stabilized"),
            }
        )
    median = pd.DataFrame(rounds).median()
    fastest = median[["mclust", "scikit-learn", "mixtools"]].min()
    table = {
        "ms": 1000 * median,
        "fastest peer over it": fastest / median,
        "mixtools over it": median["mixtools"] / median,
    }
    print(pd.DataFrame(table | {"scipy over it": median["scipy"] / median}).round(3).to_string())

    whole = [matrix for _, matrix in paper_grid(3, each=1000)]
    stacks = [np.vstack(whole[size::3]) for size in range(3)]
    pairs = [[many(stacks, workers=workers) for workers in (1, 2)] for _ in range(3)]
    print(f"Two cores over one, at 12,000 rows a call: {np.median([one / two for one, two in pairs]):.2f}")

    sets = list(weibull_example(RNG, (12, 409)))
    ours = (
        seconds(
            lambda: [mixreport.fit(values, family="weibull", method=each) for values in sets for each in ("hrd", "em")]
        )
        / 12
    )
    theirs = {peer: per_fit(peer, sets) for peer in ("reliability", "weibull")}
    print(
        f"Weibull HRD plus MLE, n = 409: {1000 * ours:.1f} ms;",
        {peer: f"{each / ours:.0f} times as long" for peer, each in theirs.items()},
    )

    values = normal_mixture(RNG, np.array([0.3, 0, 2.5, 1, 1.4]), (1_000_000,))
    ours = seconds(lambda: mixreport.fit(values))
    tracemalloc.start()
    converged = mixreport.fit(values).converged
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(
        f"A million values: converged {converged}, {1000 * ours:.0f} ms, {peak:.0f} MB; mclust "
        f"{per_fit('mclust', [values]) / ours:.0f} times as long"
    )


def methods() -> None:
    """Milliseconds per fit for every method, family and kind of data, with mclust beside them."""
    table: dict[str, dict[str, float]] = {}
    for size, count in ((300, 200), (30_000, 10), (300_000, 2)):
        cases = RNG.random((count, size)) < 0.35
        sets = 12 + RNG.normal(size=cases.shape) * (1 + 0.3 * cases) + 3.2 * cases
        column = table.setdefault(f"fit, {size:,}", {"mclust": per_fit("mclust", list(sets[:20]))})
        for method, family in (
            (method, family) for method, about in METHODS.items() for family in FAMILIES if about.fits(FAMILIES[family])
        ):
            options = {"method": method, "family": family}
            column[f"{method}, {family}"] = seconds(partial(fit_each, sets[:20], **options), 1) / len(sets[:20])
            batch = seconds(partial(mixreport.fit_many, sets, workers=1, **options), 1)
            table.setdefault(f"fit_many, {size:,}", {})[f"{method}, {family}"] = batch / count
        some = np.where(np.arange(size) % 5, np.nan, cases[0])
        column["em, censored"] = seconds(
            partial(mixreport.fit, np.maximum(sets[0], 11.5), censoring=-1 * (sets[0] < 11.5))
        )
        column["em, some labels"] = seconds(partial(mixreport.fit, sets[0], labels=some))
    print((1000 * pd.DataFrame(table)).round(2).to_string())


def _report_against_mixtools(name: str) -> None:
    """mixtools is charged only for the EM fits: one per resample and one per simulated trial, on one scale."""
    measured = command("report", "--study", EXAMPLES / f"{name}.toml", "--export-data", out=name)
    found, table = mixreport.load(FOLDER / name).results.assessments, pd.read_csv(FOLDER / name / "analysed-data.csv")
    sets = []
    for each in found:
        values = table[table.stratum == each.about.stratum][each.about.marker].dropna().to_numpy()
        values = values[values > 0] if each.fitting.family == "lognormal" else values
        sets += list(RNG.choice(np.log(values) if each.fitting.family == "lognormal" else values, (10, len(values))))
    count = sum(each.recovery.attempts + each.trials[0].attempts for each in found)
    show(
        f"report, {name} ({len(found)} assessments)",
        measured,
        f"mixtools for {count:,} fits",
        count * per_fit("mixtools", sets),
    )


def commands() -> None:
    for name in ("synthetic_hd", "wisconsin"):
        _report_against_mixtools(name)
    show("render, wisconsin", command("render", FOLDER / "wisconsin"))
    table = study_table(600, 3)
    for name, data, flags in (
        ("labelled", table, [*GROUPS, "--export-rds"]),
        ("censored", table, [*GROUPS, *(f"--floor=m{number}=19.5" for number in range(3))]),
        ("partly labelled", table.assign(group=table.group.where(table.index < 200)), GROUPS),
        ("unlabelled", table, []),
        ("Weibull", table, [*GROUPS, "--family", "weibull"]),
    ):
        show(f"report, 600 x 3, {name}", command("report", as_csv(data), *flags, out=name))
    show(
        "analyze, 600 x 3, in a warm process",
        (seconds(partial(mixreport.analyze, table, group="group", case="case"), 1), np.nan),
    )
    show("validate", command("validate", next((FOLDER / "labelled").glob("*.rds")), out=None))
    show("plan, DI 0.7", command("plan", "--di", 0.7))
    show("plan, DI 0.2 (no size is enough)", command("plan", "--di", 0.2))
    show("simulate, one setting", command("simulate", "--di", 0.7))
    sets = [row for _, matrix in paper_grid(32, each=12) for row in matrix]
    show(
        "simulate --paper",
        command("simulate", "--paper"),
        "mixtools for 36,000 fits",
        36_000 * per_fit("mixtools", sets),
    )
    matrix = genes(RNG, 200, 19_800, 200)
    path = _matrix_file(matrix)
    show(
        "screen, 20,000 x 200",
        command("screen", path),
        "a loop of mclust",
        20_000 * per_fit("mclust", list(matrix[::20])),
    )
    show(
        "screen, 2,000 x 200, Weibull", command("screen", _matrix_file(np.exp(matrix[::10] / 5)), "--family", "weibull")
    )


def _matrix_file(matrix: np.ndarray) -> Path:
    return as_csv(
        pd.DataFrame(matrix.round(4)).add_prefix("s").rename(index="g{}".format).rename_axis("gene").reset_index()
    )


def formats() -> None:
    """One marker's report on 100,000 rows of 10, without R or PDF, so that reading is what differs."""
    table = study_table(100_000, 10)
    writers = {
        "csv": partial(table.to_csv, index=False),
        "csv.gz": partial(table.to_csv, index=False),
        "semicolons.csv": partial(table.to_csv, index=False, sep=";", decimal=","),
        "xlsx": partial(table.to_excel, index=False),
        "parquet": table.to_parquet,
        "sav": partial(pyreadstat.write_sav, table),
        "dta": partial(pyreadstat.write_dta, table),
        "xpt": partial(pyreadstat.write_xport, table),
        "rds": lambda path: rdata.write_rds(path, table.astype({"group": "category"})),
    }
    for suffix, write in writers.items():
        write(FOLDER / f"data.{suffix}")
        show(
            suffix, command("report", FOLDER / f"data.{suffix}", *GROUPS, "--markers", "m0", "--no-r-check", "--no-pdf")
        )


def scaling() -> None:
    def tenfold(name: str, run: Callable[[int], tuple[float, float]], size: int) -> None:
        small, large = run(size), run(10 * size)
        show(f"{name}: {size:,}", small)
        show(f"{name}: {10 * size:,} ({large[0] / small[0]:.1f} x, {large[1] / small[1]:.1f} x)", large)

    def report(rows: int, markers: int = 10, flags: tuple[str, ...] = tuple(GROUPS)) -> tuple[float, float]:
        measured = command("report", as_csv(study_table(rows, markers)), *flags)
        print(f"  its PDF: {(FOLDER / 'out/report.pdf').stat().st_size / 1000:.0f} kB")
        return measured

    show("report, 10 markers, rows: 1,000", report(1000))
    tenfold("report, 10 markers, rows", report, 100_000)
    tenfold("unlabelled, rows", partial(report, markers=1, flags=()), 100_000)
    tenfold("censored, rows", partial(report, markers=1, flags=(*GROUPS, "--floor", "m0=19.5")), 100_000)
    tenfold("report, 300 rows, markers", partial(report, 300), 6)
    tenfold("screen, genes", lambda count: command("screen", _matrix_file(genes(RNG, 0, count, 100))), 5000)
    tenfold("simulate, trials", lambda trials: command("simulate", "--di", 0.7, "--trials", trials), 1000)


def answers() -> None:
    """What goes past the verdict, from the command line and from a warm Python. Neither has R or a PDF."""
    pilot = mixreport.analyze(study_table(300, 1), group="group", case="case", r_check=False)
    pilot.save(FOLDER / "pilot", pdf=False)

    def visits(rows: int) -> pd.DataFrame:
        table = (
            study_table(rows // 5, 1).rename_axis("id").reset_index().merge(pd.Series(range(5), name="t"), how="cross")
        )
        return table.assign(m0=table.m0 + RNG.normal(0.3 * table.t * (table.group == "case")))

    def long(rows: int) -> pd.DataFrame:
        return study_table(rows // 3, 3).rename_axis("id").reset_index().melt(["id", "group"], var_name="test")

    works = {
        "combine": (partial(study_table, markers=3), {"combine": "auto"}),
        "adjust": (lambda rows: study_table(rows, 1).assign(age=RNG.uniform(20, 80, rows).round(1)), {"adjust": "age"}),
        "trajectory": (visits, {"id": "id", "time": "t", "trajectory": True}),
        "long table": (long, {"id": "id", "analyte": "test", "value": "value"}),
    }
    for rows in (600, 300_000, 3_000_000):
        path = as_csv(study_table(rows, 1))
        show(f"apply, {rows:,} rows", command("apply", FOLDER / "pilot", path, "--no-pdf", out="applied"))
        print(f"  in Python: {seconds(partial(mixreport.apply, pilot, path), 1):.2f} s")
        for name, (table, settings) in works.items():
            path = as_csv(table(rows))
            flags = [
                f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in settings.items()
            ]
            show(f"{name}, {rows:,} rows", command("report", path, *GROUPS, *flags, "--no-r-check", "--no-pdf"))
            started = time.perf_counter()
            mixreport.analyze(path, group="group", case="case", r_check=False, **settings)
            print(f"  in Python: {time.perf_counter() - started:.2f} s")


def startup() -> None:
    for name, run in (
        ("import pandas", partial(python, "-c", "import pandas")),
        ("mixreport --help", partial(command, "--help", out=None)),
    ):
        show(name, sorted(run() for _ in range(7))[3])
    fresh = os.environ | {"NUMBA_CACHE_DIR": str(FOLDER / "cache")}
    for run in ("first run, compiling", "second run"):
        show(f"report, 200 x 1, {run}", command("report", as_csv(study_table(200, 1)), *GROUPS, env=fresh))


if __name__ == "__main__":
    warnings.simplefilter("ignore", mixreport.MixreportWarning)
    threadpool_limits(1)
    for part in sys.argv[1:] or ["fits", "methods", "commands", "formats", "scaling", "answers", "startup"]:
        print(f"\n== {part}", flush=True)
        globals()[part]()
