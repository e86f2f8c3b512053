"""Finished results, exactly as they are stored. Each document alone rebuilds its report.

A stored document must open in every later release: give a new field a default, and raise `format`
with a migration for any other change.
"""

from mixreport.results.documents import (
    Balance,
    Case,
    Cell,
    Change,
    Condition,
    Curve,
    Groups,
    InputFile,
    Intake,
    Plan,
    Replay,
    Report,
    Results,
    Rule,
    Screen,
    Simulation,
)
from mixreport.results.panel import (
    Band,
    Counts,
    Cutoff,
    Decision,
    Estimate,
    Evidence,
    Interval,
    Note,
    Panel,
    Parameter,
    Picture,
    RCheck,
    Recovery,
    Surface,
    Trial,
    Verdict,
)
from mixreport.results.store import STORED_NAMES, load_results, stored_file
