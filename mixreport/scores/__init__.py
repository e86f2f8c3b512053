"""`Observations` in, one number a subject out."""

from typing import Any

from pydantic import ValidationError

from mixreport.errors import InputError
from mixreport.scores.adjusted import Adjusted
from mixreport.scores.combined import Combined
from mixreport.scores.ratio import Ratio
from mixreport.scores.score import Score
from mixreport.scores.trajectory import Trajectory
from mixreport.scores.visit import Visit

KINDS: list[type[Score]] = [Visit, Ratio, Adjusted, Combined, Trajectory]


def stored_score(fields: dict[str, Any]) -> Score:
    kinds = {kind.model_fields["kind"].default: kind for kind in KINDS}
    try:
        return kinds[fields["kind"]].model_validate(fields)
    except (KeyError, ValidationError):
        raise InputError("The pilot has a score that this mixreport cannot read. Upgrade it.") from None
