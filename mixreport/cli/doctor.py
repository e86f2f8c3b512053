"""Trying each part of the set-up: its name, whether it works (None: not tried), and what was seen."""

import numpy as np

from mixreport.errors import SetupError
from mixreport.fitting import fit
from mixreport.rbridge.check import cross_check
from mixreport.rbridge.session import RFailed, RSession, RUnavailable
from mixreport.report.pdf import render_pdf
from mixreport.report.text import SIGNS
from mixreport.report.wording import sentences


def check_r() -> list[tuple[str, bool | None, str]]:
    parts = ["rpy2", "R", "mixtools"]
    with RSession() as session:
        try:
            session.ready()
        except (RUnavailable, RFailed) as error:
            broken = getattr(error, "part", "R")
            untried = [(part, None, f"not tried until {broken} works") for part in parts if part != broken]
            return [(broken, False, str(error)), *untried]
        check = cross_check(session, fit(np.random.default_rng(1).normal(size=200) + 5 * (np.arange(200) % 2)), 1)
    lines: list[tuple[str, bool | None, str]] = [(part, True, session.versions[part]) for part in parts[:2]]
    cure = "" if check.status == "agree" else ' In R, run install.packages("mixtools").'
    seen = f"{session.versions['mixtools']}. On a trial fit: {sentences(check.detail)}{cure}"
    return [*lines, ("mixtools", not cure, seen)]


def check_pdf() -> list[tuple[str, bool | None, str]]:
    def boxes(text: str) -> list[str]:
        return render_pdf(f"<p style='font-family: DejaVu Sans, sans-serif'>{text}</p>").missing

    try:
        missing = boxes(f"DI 0.80 µ φ ≥ − {' '.join(SIGNS.values())}")
    except SetupError as error:
        return [("pango", False, str(error)), ("fonts", None, "not tried until pango works")]
    asian = "" if not boxes("漢字") else " Chinese, Japanese or Korean names would need fonts-noto-cjk."
    cure = "Install DejaVu Sans (Debian or Ubuntu: apt install fonts-dejavu-core)."
    fonts = cure if missing else f"Every sign that reports use was drawn.{asian}"
    return [("pango", True, "A trial PDF was made."), ("fonts", not missing, fonts)]
