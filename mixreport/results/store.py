"""Opening stored documents."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from mixreport import limits
from mixreport.errors import InputError
from mixreport.results.documents import FORMAT, Results
from mixreport.results.migrations import STEPS

STORED_NAMES = {
    "report": "results.json",
    "apply": "apply.json",
    "screen": "screen.json",
    "simulation": "simulation.json",
    "plan": "plan.json",
}


def stored_file(path: Path) -> Path:
    """`path` itself, or the stored results inside that folder."""
    inside = [path / name for name in STORED_NAMES.values() if (path / name).is_file()] if path.is_dir() else []
    return inside[0] if inside else path


def load_results(path: Path) -> Results:
    path = stored_file(path)
    try:
        limits.check_size(path.name, path.stat().st_size, limits.FILE_BYTES)
        stored = json.loads(path.read_bytes())
        while (found := stored["format"]) in STEPS:
            stored = STEPS[found](stored)
        if found != FORMAT:
            raise InputError(f"{path.name} has format {found!r}, and this mixreport reads up to {FORMAT}. Upgrade it.")
        return TypeAdapter(Annotated[Results, Field(discriminator="kind")]).validate_python(stored)
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}. Give a results.json, or its folder.") from None
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = str(error.errors()[0]["msg"] if isinstance(error, ValidationError) else error)[:200]
        raise InputError(f"{path.name} is not a whole mixreport results file ({cause}).") from None
