"""A first study file for a data set. It lists what is there, and never guesses who the cases are."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from mixreport.read.observations.columns import Column, Source
from mixreport.read.observations.roles import subject_columns, why_not_markers
from mixreport.read.tables.formats import Sought, read_table
from mixreport.read.tables.margins import without_descriptions
from mixreport.spec import Reading

_MOST_LEVELS = 6
_MOST_CANDIDATES = 12
_EXAMPLES = """\
# time = "age"
# visit = "first"
# by = ["age=40-42,50-52"]
# where = ["age >= 18"]
# covariates = ["age"]
# missing = ["-999"]
# prevalence = 0.1
# title = "What the report is called"
# question = "What it asks"
# authors = ["Who wrote it"]
# label_source = "How the labels were established"

# By marker: detection limits, units, and names to print.
# floor = { tau = 0.5 }
# ceiling = { tau = 5000 }
# units = { tau = "ng/mL" }
# names = { tau = "Total tau" }
"""


def _offered(**settings: Any) -> str:
    """Settings behind a #, each on one line."""
    return "".join(
        f"# {' '.join(map(str.strip, tomli_w.dumps(dict([pair])).splitlines()))}\n" for pair in settings.items()
    )


def draft_study(data: Path, spec: Reading, folder: Path) -> str:
    """The TOML text, for a study file that will be saved in `folder`."""
    source = Source(without_descriptions(read_table(data, Sought(spec.sheet, spec.header))), spec)
    left_out = why_not_markers(source, np.arange(len(source.table.lines)))
    columns = [Column(source, position) for position in range(len(source.table.columns))]
    groupings = [column for column in columns if 2 <= len(column.levels.names) <= _MOST_LEVELS]
    found = {"format": 1, "data": Path(os.path.relpath(data, folder)).as_posix()}
    text = "# A mixreport study file. Flags override what stands here.\n"
    text += tomli_w.dumps(found | spec.model_dump(include={"sheet", "header"}, exclude_none=True))
    text += "\n# Keep one of these, take away its #s, and move each level to the cases or the controls.\n"
    text += "# With no group, the data are analysed as unlabelled.\n"
    for column in sorted(groupings, key=lambda each: len(each.levels.names))[:_MOST_CANDIDATES]:
        text += "#\n" + _offered(group=column.name, case=[], control=column.levels.names)
    markers = [each.name for each in columns if each.position not in left_out and each not in groupings]
    text += f"\n{tomli_w.dumps({'markers': markers})}\n"
    for column in subject_columns(source)[:1]:
        text += "# Each subject counts once per stratum.\n" + tomli_w.dumps({"id": column.name})
    return text + _EXAMPLES
