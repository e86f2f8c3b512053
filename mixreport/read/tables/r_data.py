"""R's .rds and .RData files, read without R. Only what is asked for is converted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import rdata
from rdata.parser import RObject, RObjectType
from rdata.parser._xdr import ParserXDR

from mixreport import limits
from mixreport.core import Array
from mixreport.read.tables.table import Table, from_frame

_NUMERIC = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)
# Codes of R's serialize.c.
_RAW, _ATTRIBUTED_LIST, _ATTRIBUTED_CALL, _NULL = 24, 239, 240, 254
_WITHOUT_CONTENT = (250, 252)
_IN_BYTECODE = (2, 6, 21, 240, 243, 244)


class _Parser(ParserXDR):
    """Gets past what rdata stumbles on in saved functions, models and plots, so that the data beside them can be
    read.
    """

    def parse_R_object(self, references: Any = None, shared: Any = None, info_int: int | None = None) -> RObject:
        info_int = _ATTRIBUTED_CALL if info_int == _ATTRIBUTED_LIST else info_int
        if info_int in _IN_BYTECODE:
            return super().parse_R_object(references, shared, info_int)
        flags = self.parse_int()
        if flags & 0xFF not in (*_WITHOUT_CONTENT, _RAW):
            self.file.seek(-4, 1)
            return super().parse_R_object(references)
        if flags & 0xFF == _RAW:
            self.parse_string(self.parse_int())
            if flags & 1 << 9:
                self.parse_R_object(references)
        return _parser(_NULL.to_bytes(4)).parse_R_object()


def _parser(content: bytes) -> _Parser:
    return _Parser(memoryview(content), expand_altrep=True, altrep_constructor_dict=rdata.parser.DEFAULT_ALTREP_MAP)


@dataclass(frozen=True, eq=False)
class RValue:
    """An R object. `encoding` is that of the R which saved it."""

    parsed: RObject
    encoding: str

    def _own(self, part: RObject) -> "RValue":
        return RValue(part.referenced_object or part, self.encoding)

    def _text(self, characters: RObject) -> str | None:
        word = rdata.conversion.convert_char(characters, default_encoding=self.encoding)
        return word.decode("windows-1252", "replace") if isinstance(word, bytes) else word

    def tagged(self, link: RObject | None) -> dict[str, "RValue"]:
        found = {}
        while link is not None and link.info.type == RObjectType.LIST and link.tag is not None:
            found[str(self._text(self._own(link.tag).parsed.value))], link = self._own(link.value[0]), link.value[1]
        return found

    @cached_property
    def attributes(self) -> dict[str, "RValue"]:
        return self.tagged(self.parsed.attributes)

    def attribute(self, name: str) -> list[Any]:
        return self.attributes[name].cells.tolist() if name in self.attributes else []

    @property
    def is_numeric(self) -> bool:
        return self.parsed.info.type in _NUMERIC

    @property
    def parts(self) -> list["RValue"]:
        return [self._own(part) for part in self.parsed.value] if self.parsed.info.type == RObjectType.VEC else []

    @cached_property
    def named(self) -> dict[str, "RValue"]:
        return dict(zip(self.attribute("names"), self.parts, strict=False))

    @cached_property
    def cells(self) -> Array:
        """A vector's numbers (NaN: missing) or words (None: missing)."""
        if self.is_numeric:
            return np.ma.filled(np.ma.asarray(self.parsed.value).astype(float), np.nan)
        words = self.parsed.value if self.parsed.info.type == RObjectType.STR else []
        return np.array([self._text(word) for word in words], object)

    @property
    def is_table(self) -> bool:
        classes = self.attribute("class")
        return "data.frame" in classes or (
            len(self.attribute("dim")) == 2 and "table" not in classes and len(self.cells) > 0
        )

    @property
    def is_vector(self) -> bool:
        return self.is_numeric and len(self.cells) > 1 and self.attribute("class") in ([], ["ts"])


def r_objects(content: bytes, stem: str) -> dict[str, RValue]:
    """The objects of a workspace by name, or the one object of an .rds file as `stem`."""
    workspace = content.startswith(b"RD")
    if (body := content[5:] if workspace else content).startswith(b"X\n"):
        parsed = _parser(body[2:]).parse_all()
    else:
        parsed = rdata.parser.parse_data(content, extension=".rda" if workspace else ".rds")
    declared = parsed.extra.encoding or ""
    whole = RValue(parsed.object, declared if declared.startswith(("CP", "ISO")) else "utf-8")
    return (
        {title: each for title, each in whole.tagged(whole.parsed).items() if title[0] != "."}
        if workspace
        else {stem: whole}
    )


def _column(value: RValue) -> Any:
    """As R's write.csv would have it, but with haven's codes for missing as missing."""
    cells, classes = value.cells, value.attribute("class")
    if "factor" in classes:
        return np.array([None, *value.attribute("levels")], object)[np.nan_to_num(cells).astype(int)]
    if "integer64" in classes:
        whole = np.asarray(value.parsed.value).view(np.int64)
        return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)
    if value.is_numeric and {"Date", "POSIXct"} & set(classes):
        return pd.to_datetime(cells, unit="D" if "Date" in classes else "s", errors="coerce")
    if value.parsed.info.type == RObjectType.LGL:
        return pd.array(cells, "boolean")
    column = pd.Series(cells).mask(lambda each: each.isin(value.attribute("na_values")))
    return (column.mask(column.between(*ends)) if (ends := value.attribute("na_range")) else column).to_numpy()


def _columns(title: str, value: RValue) -> list[tuple[str, Any]]:
    """A matrix gives several, and a list none."""
    if len(shape := value.attribute("dim")) != 2:
        return [(title, _column(value))] if len(value.cells) else []
    names = value.attributes["dimnames"].parts[1].cells.tolist() if "dimnames" in value.attributes else []
    names = names or [str(number + 1) if title else f"V{number + 1}" for number in range(int(shape[1]))]
    titles = [title] if title and len(names) == 1 else [f"{title}.{name}" if title else name for name in names]
    return list(zip(titles, value.cells.reshape(len(names), -1), strict=False))


def r_table(name: str, title: str, value: RValue) -> Table:
    if "data.frame" in value.attribute("class"):
        parts, rows = list(zip(value.attribute("names"), value.parts, strict=True)), value.attributes.get("row.names")
    else:
        parts = [("" if value.is_table else title, value)]
        rows = value.attributes["dimnames"].parts[0] if value.is_table and "dimnames" in value.attributes else None
    columns = [column for part in parts for column in _columns(*part)]
    frame = pd.DataFrame({place: cells for place, (_, cells) in enumerate(columns)})
    frame.columns = pd.Index([heading for heading, _ in columns])
    limits.check_shape(name, *frame.shape)
    if rows is not None and not rows.is_numeric and len(rows.cells):
        frame.index = pd.Index(rows.cells)
    labels = {
        heading: dict(zip(codes.cells.tolist(), codes.attribute("names"), strict=False))
        for heading, part in parts
        if (codes := part.attributes.get("labels"))
    }
    return from_frame(name, frame, labels).without_empties()
