"""The columns that --ratio and --combine name."""

from mixreport import limits
from mixreport.errors import InputError
from mixreport.read.observations.columns import Column
from mixreport.read.observations.dataset import Dataset
from mixreport.spec import AUTO, Spec


def ratio_columns(dataset: Dataset, text: str) -> list[Column]:
    """Names may hold a slash themselves, as units do."""
    splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "/"]
    fitting = [split for split in splits if all(map(dataset.has, split))]
    if not splits or len(fitting) > 1:
        raise InputError(
            f"--ratio {text!r} {'can be split in several ways' if splits else 'needs two markers, as in A/B'}."
        )
    columns = [dataset.column(name) for name in (fitting or splits)[0]]
    if columns[0].name == columns[1].name:
        raise InputError(f"--ratio {text!r} needs two different markers.")
    return columns


def set_columns(dataset: Dataset, name: str, parts: tuple[str, ...]) -> list[Column]:
    """None for "auto". Names may hold a comma themselves, and be patterns."""
    if parts == (AUTO,):
        return []
    found, start = dict[str, Column](), 0
    while start < len(parts):
        joins = ((joint.join(parts[start:end]), end) for end in range(len(parts), start, -1) for joint in (",", ", "))
        text, start = next(((text, end) for text, end in joins if dataset.has(text)), (parts[start], start + 1))
        found |= {column.name: column for column in dataset.named(text)}
    if not 2 <= len(found) <= limits.COMBINED:
        raise InputError(
            f"--combine {name!r} needs 2 to {limits.COMBINED} markers, not {len(found)}. Write 'NAME=A,B,C', or auto."
        )
    return list(found.values())


def columns_named(dataset: Dataset, spec: Spec) -> list[Column]:
    of_ratios = [column for text in spec.ratio for column in ratio_columns(dataset, text)]
    return of_ratios + [column for name, parts in spec.combine.items() for column in set_columns(dataset, name, parts)]
