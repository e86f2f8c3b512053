"""A first study file for a data set. It lists what is there, and never guesses who the cases are."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from mixreport.read.columns import Column
from mixreport.read.roles import subject_columns, why_not_markers
from mixreport.read.study import open_data
from mixreport.spec import Reading

_MOST_LEVELS, _MOST_CANDIDATES = 6, 12


def _setting(key: str, value: Any, off: bool = False) -> list[str]:
    lines = tomli_w.dumps({key: value}).splitlines()
    return (
        [f"# {''.join(line.strip() + ' ' for line in lines)}".replace("[ ", "[").replace(", ]", "]").rstrip()]
        if off
        else lines
    )


def draft_study(data: Path, spec: Reading, folder: Path) -> str:
    """The TOML text, for a study file that will be saved in `folder`."""
    source = open_data(data, spec).dataset.data
    left_out = why_not_markers(source)
    columns = [Column(source, position) for position in range(len(source.table.columns))]
    groupings = [column for column in columns if 2 <= len(column.levels.names) <= _MOST_LEVELS]
    lines = ["# A mixreport study file. Flags override what stands here.", *_setting("format", 1)]
    lines += _setting("data", Path(os.path.relpath(data, folder)).as_posix())
    lines += _setting("sheet", spec.sheet) if spec.sheet else []
    lines += [
        "",
        "# Keep one of these, take away its #s, and move each level to the cases or the controls.",
        "# With no group, the data are analysed as unlabelled.",
    ]
    for column in sorted(groupings, key=lambda each: len(each.levels.names))[:_MOST_CANDIDATES]:
        lines += [
            "#",
            *_setting("group", column.name, off=True),
            *_setting("case", [], off=True),
            *_setting("control", column.levels.names, off=True),
        ]
    lines += [
        "",
        *_setting(
            "markers", [each.name for each in columns if each.position not in left_out and each not in groupings]
        ),
        "",
    ]
    for column in subject_columns(source)[:1]:
        lines += ["# Each subject counts once per stratum.", *_setting("id", column.name)]
    examples: dict[str, Any] = {
        "time": "age",
        "visit": "first",
        "by": ["age=40-42,50-52"],
        "where": ["age >= 18"],
        "covariates": ["age"],
        "missing": ["-999"],
        "prevalence": 0.1,
        "title": "What the report is called",
        "question": "What it asks",
        "authors": ["Who wrote it"],
        "label_source": "How the labels were established",
    }
    for key, value in examples.items():
        lines += _setting(key, value, off=True)
    lines += ["", "# By marker: detection limits, units, and names to print."]
    for table, value in {"floor": "0.5", "ceiling": "5000", "units": '"ng/mL"', "names": '"Total tau"'}.items():
        lines += [f"# [{table}]", f"# tau = {value}"]
    return "\n".join(lines) + "\n"
