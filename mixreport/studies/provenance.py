"""What a result was made from, and with."""

import platform
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

from mixreport import __version__, thresholds
from mixreport.assess.scored import count_labels
from mixreport.read.observations.cohort import Cohort
from mixreport.read.observations.reader import Observations
from mixreport.results.documents import Intake
from mixreport.scores.subjects import Roster
from mixreport.spec import Request, legible

# Called with what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]
# These change how a run goes but not what it finds, or may be private: an address, or an ID in a condition.
_UNRECORDED = {"workers", "scheduler", "where", "format"}
_OWN_FIELDS = {"title", "page", "synthetic", "question", "authors", "label_source"}


def heading(spec: Request, title: str, cohort: Cohort | None = None) -> dict[str, Any]:
    """The fields that every document starts with. `title` serves unless the user gave one."""
    given = {
        key: legible(value.name) if isinstance(value, Path) else value
        for key, value in spec
        if value not in (None, (), {})
    }
    given = {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}
    settings = {key: value for key, value in given.items() if key not in _UNRECORDED | _OWN_FIELDS}
    settings |= {key: value for key, value in (cohort.shown if cohort else {}).items() if value}
    versions = {"mixreport": __version__, "Python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in ("numpy", "scipy", "numba")}
    own = {key: given[key] for key in _OWN_FIELDS & set(given)}
    return {"title": title, "settings": settings, "versions": versions, "thresholds": thresholds.stored()} | own


def intake(observations: Observations, roster: Roster) -> Intake:
    cohort = observations.cohort
    return Intake(
        rows=len(cohort.labels),
        groups=cohort.groups,
        strata={name: count_labels(cohort.labels[subjects.rows]) for name, subjects in roster.strata.items()},
        left_out=cohort.left_out + roster.left_out,
        unused_columns=observations.unused,
        notes=observations.notes + roster.notes,
    )
