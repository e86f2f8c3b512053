"""Synthetic data and small helpers that the tests share."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import mixreport
from mixreport.read.observations.reader import read_observations
from mixreport.read.tables.inputs import open_inputs
from mixreport.scores import Visit
from mixreport.scores.subjects import take_roster
from mixreport.spec import build_spec

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
QUICK = {"r_check": False, "resamples": 60, "trials": 50}
QUICK_FLAGS = ["--resamples", "50", "--trials", "50"]
GROUP_FLAGS = ["--group", "group", "--case", "case"]


def mixture(size, weight=0.4, means=(0, 4), sds=(1, 1.5), seed=0):
    """Values, and which of them are cases."""
    rng = np.random.default_rng(seed)
    cases = rng.random(size) < weight
    return np.where(cases, rng.normal(means[1], sds[1], size), rng.normal(means[0], sds[0], size)), cases


def weibulls(size, seed=0):
    """The example of Belyaev et al."""
    rng = np.random.default_rng(seed)
    return np.where(rng.random(size) < 0.17, 0.926 * rng.weibull(1.75, size), 7.514 * rng.weibull(1.287, size))


def frame_of(values, cases, **more):
    return pd.DataFrame({"group": np.where(cases, "case", "control"), "tau": values, **more})


def study_frame(size=200, **shape):
    return frame_of(*mixture(size, **shape))


def analyse(frame, **settings):
    return mixreport.analyze(frame, **({"group": "group", "case": "case"} | QUICK | settings))


def assessed(frame, **settings):
    return analyse(frame, **settings).results.assessments[0]


def read(data, sheet_of_labels=None, **settings):
    spec = build_spec(None, settings)
    return read_observations(open_inputs(data, sheet_of_labels, spec), spec)


def roster_of(observations):
    return take_roster(observations.cohort, observations.dataset.data.spec)


def scores_of(observations):
    """The first marker's value for each subject of the first stratum."""
    subjects = next(iter(roster_of(observations).strata.values()))
    return Visit.asked_for(observations, observations.dataset.data.spec)[0].of(observations, subjects).values


def saved(folder, content, name="data.csv"):
    path = folder / name
    if isinstance(content, pd.DataFrame):
        content.to_csv(path, index=False)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def rscript(code, *arguments, check=True):
    done = subprocess.run(["Rscript", "-e", code, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr
    return done


def r_numbers(code, *arguments):
    """The numbers that the R code's last value holds."""
    out = rscript(f'a <- commandArgs(TRUE); r <- {{{code}}}; cat("\\n", format(r, digits = 15))', *arguments).stdout
    return np.array(out.splitlines()[-1].split(), float)


def python(code, env=None, cwd=None):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=env, cwd=cwd, timeout=240)


def pdf_text(path, *options):
    return subprocess.run(["pdftotext", *options, path, "-"], capture_output=True, text=True, check=True).stdout
