"""Small synthetic studies whose whole output is kept in tests/data/snapshots.

After a change that is meant to alter them, run `python tests/snapshots.py` and read the diff.
"""

import json
import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from bs4 import BeautifulSoup
from support import QUICK, ROOT, frame_of, mixture, saved, weibulls

import mixreport

FOLDER = ROOT / "tests/data/snapshots"
GROUPS = {"group": "group", "case": "case"}


def _labelled():
    (values, cases), rng = mixture(160), np.random.default_rng(1)
    frame = frame_of(
        values.round(3),
        cases,
        skewed=np.exp(values / 2 + rng.normal(0, 0.3, 160)).round(3),
        weak=(rng.normal(20, 2, 160) + 2 * cases).round(2),
        flat=1,
        age=(rng.normal(50, 6, 160) + 5 * cases).round(1),
        sex=rng.choice(["f", "m"], 160),
    )
    frame.loc[150:, "group"] = None
    return frame, GROUPS | {"covariates": ["age", "sex"], "units": {"tau": "ng/L"}}


def _unlabelled():
    one = np.random.default_rng(2).gamma(3, 1, 240)
    return pd.DataFrame({"two": mixture(240, means=(10, 16))[0], "one": one}).round(3), {}


def _censored():
    values, cases = mixture(160, means=(5, 9), seed=3)
    cells = [">11" if value > 11 else f"{value:.2f}" for value in values]
    return frame_of(cells, cases), GROUPS | {"floor": {"tau": 4.2}}


def _strata():
    values, cases = mixture(240, seed=4)
    frame = frame_of(values.round(3), cases, site=["north", "south"] * 120, age=20 + np.arange(240) % 47)
    return frame, GROUPS | {"markers": "tau", "by": "site", "where": "age >= 24"}


def _visits():
    (values, cases), rng = mixture(80, seed=5), np.random.default_rng(5)
    frame = frame_of(
        (np.repeat(values, 3) + rng.normal(0, 0.4, 240)).round(3),
        np.repeat(cases, 3),
        patient=np.repeat([f"P{number}" for number in range(80)], 3),
        seen=["2021-03-05", "2020-01-17", "2022-11-30"] * 80,
    )
    return frame, GROUPS | {"id": "patient", "time": "seen", "visit": "last"}


def _prevalence():
    values, cases = mixture(300, means=(0, 5), sds=(1, 1), seed=6)
    frame = pd.DataFrame({"group": np.where(cases, np.where(values > 5, "severe", "mild"), "well"), "tau": values})
    return frame.round(3), {"group": "group", "case": ["mild", "severe"], "control": "well", "prevalence": 0.15}


def _panel():
    frame = pd.DataFrame({"tau": mixture(400, 0.3, (10, 15), seed=7)[0].round(3), "site": ["north", "south"] * 200})
    panel = pd.DataFrame({"tau": mixture(60, 0, (10, 15), seed=8)[0].round(3), "known": "negative"})
    return pd.concat([frame, panel]), {"group": "known", "control": "negative", "by": "site"}


def _weibull():
    return pd.DataFrame({"wait": weibulls(200).round(3)}), {"family": "weibull"}


STUDIES = {
    make.__name__[1:]: make
    for make in (_labelled, _unlabelled, _censored, _strata, _visits, _prevalence, _panel, _weibull)
}


def page_text(html):
    """The words of a page, a block to a line, without the versions of the programs that made it."""
    page = BeautifulSoup(html, "html.parser")
    for hidden in page(["style", "script", "title"]):
        hidden.decompose()
    for cell in page(["td", "th", "small", "br"]):
        cell.insert(0, " ")
    lines = (" ".join(line.split()) for line in page.get_text().splitlines())
    return re.sub(r"(?m)^Versions .*\n", "", "\n".join(filter(None, lines)) + "\n")


def write(name, folder):
    frame, settings = STUDIES[name]()
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        mixreport.analyze(saved(Path(scratch), frame), synthetic=True, **QUICK | settings).save(out, pdf=False)
        folder.mkdir(parents=True, exist_ok=True)
        for table in ("summary.csv", "estimates.csv"):
            (folder / table).write_bytes((out / table).read_bytes())
        stored = json.loads((out / "results.json").read_bytes()) | {"versions": {}}
        (folder / "results.json").write_text(json.dumps(stored, separators=(",", ":")) + "\n")
        (folder / "page.txt").write_text(page_text((out / "report.html").read_text()))


if __name__ == "__main__":
    for study in STUDIES:
        write(study, FOLDER / study)
