"""Checked values, with their known labels and censoring. Code behind this door trusts them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixreport.core.arrays import Array
from mixreport.errors import InputError, listing
from mixreport.findings import Finding

LEFT, EXACT, RIGHT = -1, 0, 1
UNKNOWN, CONTROL, CASE = -1, 0, 1
_SIDE_NAMES = {"left": LEFT, "<": LEFT, "none": EXACT, "exact": EXACT, "": EXACT, "right": RIGHT, ">": RIGHT}


@dataclass(eq=False, slots=True)
class Sample:
    """One data set, or a row per data set, in which case NaN marks an absent value.

    `sides` says which values are only limits (LEFT: the true value is lower), and `labels` whose
    group is known. Each is None where it would say nothing.
    """

    values: Array
    sides: Array | None = None
    labels: Array | None = None

    def __getitem__(self, index: Any) -> "Sample":
        sides, labels = self.sides, self.labels
        return Sample(
            self.values[index], None if sides is None else sides[index], None if labels is None else labels[index]
        )

    def __len__(self) -> int:
        return len(self.values)

    @staticmethod
    def joined(parts: list["Sample"]) -> "Sample":
        """Unlabelled data sets as one."""
        sides = [np.zeros(len(part), np.int8) if part.sides is None else part.sides for part in parts]
        return Sample(np.concatenate([part.values for part in parts]), np.concatenate(sides)).tidied()

    def blind(self) -> "Sample":
        return replace(self, labels=None)

    def groups(self) -> list[Array]:
        """The controls' values and the cases' or, without labels, all values."""
        return [self.values] if self.labels is None else [self.values[self.labels == each] for each in (CONTROL, CASE)]

    @property
    def exact(self) -> Array:
        return self.values if self.sides is None else self.values[self.sides == EXACT]

    @property
    def censored(self) -> int:
        return 0 if self.sides is None else int(np.count_nonzero(self.sides))

    def tidied(self) -> "Sample":
        """The same sample without sides or labels that say nothing."""
        sides = self.sides if self.sides is not None and self.sides.any() else None
        labels = self.labels if self.labels is not None and (self.labels != UNKNOWN).any() else None
        return Sample(self.values, sides, labels)


def as_numbers(values: Any, what: str) -> Array:
    """A float array with NaN for None, pandas' NA and masked cells."""
    if type(values) is np.ndarray and values.dtype == float:
        return values
    try:
        if hasattr(values, "to_numpy") and hasattr(values, "isna"):
            return values.to_numpy(dtype=float, na_value=np.nan)
        if hasattr(values, "__arrow_c_stream__") and hasattr(values, "column_names"):  # a table of pyarrow's
            return as_numbers(values.to_pandas(), what)
        if np.ma.isMaskedArray(values):
            return np.ma.filled(values.astype(float), np.nan)
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of numbers: {error}") from None


def index_of(values: Any) -> Any:
    """The index of a pandas object; None for anything else."""
    return values.index if hasattr(values, "reindex") else None


def aligned(other: Any, values: Any, what: str) -> Any:
    """`other` in the order of `values`, where both carry an index as pandas objects do."""
    if not (hasattr(other, "reindex") and hasattr(values, "reindex")) or other.index.equals(values.index):
        return other
    if not (other.index.is_unique and values.index.is_unique and values.index.isin(other.index).all()):
        raise InputError(
            f"{what} and values have different indexes, so they cannot be paired. Give them one index or, to pair "
            f"them by position, pass {what}.to_numpy()."
        )
    return other.reindex(values.index)


def check_sample(values: ArrayLike, labels: ArrayLike | None, censoring: ArrayLike | None) -> Sample:
    """A caller's arrays as one data set."""
    numbers = as_numbers(values, "values").copy()  # the fit must not change with the caller's array
    if numbers.ndim == 2 and numbers.shape[1] == 1:
        numbers = numbers[:, 0]
    if numbers.ndim != 1 or numbers.size == 0:
        cure = " To fit each column, call fit_many(values.T); fit_many(values) fits each row." * (numbers.ndim == 2)
        raise InputError(f"values must be one non-empty column, not shape {numbers.shape}.{cure}")
    if count := numbers.size - np.count_nonzero(np.isfinite(numbers)):
        raise InputError(f"values has {count} missing (NaN) or infinite entries. Remove them first.")
    if labels is None and censoring is None:
        return Sample(numbers)
    labels, censoring = aligned(labels, values, "labels"), aligned(censoring, values, "censoring")
    sides = None if censoring is None else check_sides(censoring, numbers.shape)
    return Sample(numbers, sides, None if labels is None else check_labels(labels, numbers.shape)).tidied()


def _side(mark: Any) -> Any:
    blank = mark is None or str(mark) in ("nan", "<NA>")
    return EXACT if blank else _SIDE_NAMES.get(mark, mark)


def check_sides(censoring: ArrayLike, shape: tuple[int, ...]) -> Array:
    marks = np.asarray(censoring)
    if marks.shape != shape:
        raise InputError(f"censoring needs one entry per value: got shape {marks.shape} for {shape}.")
    if marks.dtype.kind in "OUT":
        marks = np.array([_side(mark) for mark in marks.ravel().tolist()]).reshape(shape)
    # True could mean either side.
    if marks.dtype.kind not in "if" or not np.isin(marks, (LEFT, EXACT, RIGHT)).all():
        raise InputError("censoring takes -1 or 'left' (below this value), 0 or 'none', and 1 or 'right'.")
    return marks.astype(np.int8)


def check_labels(labels: ArrayLike, shape: tuple[int, ...]) -> Array:
    groups = as_numbers(labels, "labels (0 control, 1 case, NaN unknown)")
    if groups.shape != shape:
        raise InputError(f"labels needs one entry per value: got shape {groups.shape} for {shape}.")
    if not np.isin(groups[~np.isnan(groups)], (CONTROL, CASE)).all():
        raise InputError("labels takes 0 (component 1), 1 (component 2), and NaN or None where unknown.")
    return np.nan_to_num(groups, nan=UNKNOWN).astype(np.int8)


def coded_labels(labels: Any, values: Any, case: Any) -> tuple[Any, tuple[str, str] | None]:
    """Text labels as 0 and 1, with their names. Other labels stay as they are, unless `case` names one.

    Without `case`, 1 is the label "case", or else the one whose values are higher; a lone label is 0.
    """
    cells = np.asarray(aligned(labels, values, "labels"), object)
    if cells.ndim != 1 or (case is None and not any(isinstance(cell, str) for cell in cells.tolist())):
        return labels, None
    words = np.array(
        ["" if cell is None or str(cell) in ("nan", "<NA>") else str(cell).strip() for cell in cells.tolist()]
    )
    levels, numbers = sorted(set(words.tolist()) - {""}), as_numbers(values, "values").ravel()
    if len(levels) > 2 or (case is not None and len(levels) == 2 and str(case) not in levels):
        raise InputError(
            f"labels has {listing(levels)}. Give two labels, and None where unknown; `case` names the second."
        )
    if case is None and len(numbers) == len(words):
        known = {level.casefold(): level for level in levels}
        higher = max(levels, key=lambda level: numbers[words == level].mean()) if len(levels) == 2 else None
        case = (
            known.get("case")
            or known.get("1")
            or next((each for each in levels if "control" in known and each != known["control"]), higher)
        )
    control = next((level for level in levels if level != str(case)), "other")
    return np.where(words == "", np.nan, words == str(case)), (control, "other" if case is None else str(case))


def require_positive(values: Array, family_label: str, column: str | None = None) -> None:
    if count := np.count_nonzero(values <= 0):
        raise InputError(Finding.of("needs_positive", column=column, count=count, family=family_label).message)
