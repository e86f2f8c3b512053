"""What a result was made with."""

import platform
from importlib import metadata
from pathlib import Path
from typing import Any

from mixreport import __version__
from mixreport.spec import Request

# These change how a run goes but not what it finds, or may be private: an address, or an ID in a condition.
_UNRECORDED = {
    "workers",
    "scheduler",
    "where",
    "page",
    "title",
    "question",
    "authors",
    "label_source",
    "synthetic",
    "format",
}


def heading(spec: Request, title: str) -> dict[str, Any]:
    """The fields that every document starts with."""
    settings = {
        key: value.name if isinstance(value, Path) else list(value) if isinstance(value, tuple) else value
        for key, value in spec
        if key not in _UNRECORDED and value not in (None, (), {})
    }
    versions = {"mixreport": __version__, "Python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in ("numpy", "scipy", "numba")}
    return {"title": title, "page": spec.page, "settings": settings, "versions": versions}
