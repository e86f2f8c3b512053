"""What an analysis has to say, as a code and its values. `report.wording` makes the sentences."""

import math
from dataclasses import dataclass, field
from typing import Any, Self


def _storable(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [_storable(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True)
class Finding:
    """A stable `code` and its `values` for programs, and a `message` for people.

    `text` is set only in results of format 1, which stored sentences in place of values.
    """

    code: str
    values: dict[str, Any] = field(default_factory=dict, hash=False)
    text: str | None = None

    @classmethod
    def of(cls, code: str, /, **values: Any) -> Self:
        return cls(code, {name: _storable(value) for name, value in values.items()})

    @property
    def message(self) -> str:
        from mixreport.report.wording import sentence

        return sentence(self)

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"
