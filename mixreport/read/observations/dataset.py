"""The data's columns by name, with a labels sheet joined on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mixreport.core import Array
from mixreport.errors import InputError, listing, suggest
from mixreport.findings import Finding
from mixreport.read.observations.columns import Column, Source, id_key, speaking_rows
from mixreport.read.tables.numbers import Kind


@dataclass(frozen=True, eq=False)
class Dataset:
    """The data, and any labels sheet with the sheet row that each data row joins. `subjects` has whose each is."""

    data: Source
    sheet: Source | None = None
    joined: Array | None = None
    subjects: Array | None = None

    def has(self, name: str) -> bool:
        return self.data.table.has(name) or (self.sheet is not None and self.sheet.table.has(name))

    def column(self, name: str) -> Column:
        """The data's column of that name, or else the sheet's."""
        if self.sheet is not None and not self.data.table.has(name):
            if not self.sheet.table.has(name):
                known = self.data.table.columns + self.sheet.table.columns
                raise InputError(
                    f"Neither {self.data.table.name} nor {self.sheet.table.name} has a column {name!r}. "
                    f"{suggest(name, known)}"
                )
            return Column(self.sheet, self.sheet.table.find(name), self.joined)
        return Column(self.data, self.data.table.find(name))

    def named(self, name: str) -> list[Column]:
        """The column of that name; or those that fit it as a pattern; or every analyte, for a long table's values."""
        if self.has(name):
            return [self.column(name)]
        table = self.data.table
        found = [at for at in range(len(table.columns)) if self.data.is_spread(name, at)] if table.spread else []
        return [Column(self.data, at) for at in found or table.matching(name)] or [self.column(name)]

    def of_subject(self, name: str) -> Column:
        """The column, with what is fixed for a subject and written on one of their rows standing on all of them."""
        column = self.column(name)
        if self.subjects is None or column.joined is not None or not (column.kinds == Kind.missing).any():
            return column
        index = column.levels.index
        known = (index >= 0) & (self.subjects >= 0)
        holders = len(pd.unique(self.subjects[known]))
        fixed = len(pd.unique(self.subjects[known] * (len(index) + 1) + index[known])) == holders
        # A lone level is a flag on some visits, as is a column that few subjects have.
        if not fixed or len(column.levels.names) < 2 or 2 * holders <= self.subjects.max():
            return column
        rows = speaking_rows(index, self.subjects)
        return column if (rows == np.arange(len(rows))).all() else replace(column, joined=rows)

    def group_column(self, name: str) -> Column:
        """The sheet's labels where it has them, provided that the data's do not contradict them."""
        if self.sheet is None or not (self.sheet.table.has(name) and self.data.table.has(name)):
            return self.column(name)
        own, sheet = self.column(name), Column(self.sheet, self.sheet.table.find(name), self.joined)
        first, second = own.levels.row_keys, sheet.levels.row_keys
        clash = (first != second) & (first != "") & (second != "")
        if clash.any():
            (here, says), (there, other) = own.cell(int(clash.argmax())), sheet.cell(int(clash.argmax()))
            raise InputError(f"{here} says {says!r}, but {there} says {other!r}. Remove or rename one of the columns.")
        return sheet

    def with_sheet(self, sheet: Source, ids: Array, id_name: str) -> tuple["Dataset", list[Finding], list[str]]:
        """Join on IDs. Also returns notes on those unmatched, and the same with examples for the terminal."""
        theirs = Column(sheet, sheet.table.find(id_name))
        known = np.flatnonzero(theirs.id_keys != "")
        keys = pd.Index(theirs.id_keys[known])
        if keys.has_duplicates:
            place, cell = theirs.cell(known[keys.duplicated().argmax()])
            raise InputError(f"{place}: the ID {cell!r} comes a second time. The labels sheet needs one row per ID.")
        ours = pd.Index([id_key(text) for text in ids])
        joined = np.append(known, -1)[keys.get_indexer(ours)]
        if (joined < 0).all():
            raise InputError(
                f"No ID in {self.data.table.name} (such as {ids[0]!r}) is in {sheet.table.name} (such as "
                f"{theirs.ids[0]!r}). Check --id, and look for lost leading zeros."
            )
        notes, notices = [], []
        strays = (
            (ids[(joined < 0) & (ids != "")], self.data, sheet),
            (theirs.ids[known][~keys.isin(ours)], sheet, self.data),
        )
        for unmatched, home, other in strays:
            if len(distinct := pd.unique(unmatched)):
                notes.append(Finding.of("unmatched", file=home.table.name, other=other.table.name, count=len(distinct)))
                notices.append(f"Unmatched in {home.table.name}: {listing(distinct, 8)}.")
        return replace(self, sheet=sheet, joined=joined), notes, notices
