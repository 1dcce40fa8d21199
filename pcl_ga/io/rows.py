"""A cursor over a PCD or PLY file: header lines, then rows as text or as bytes."""

import codecs
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native import files as native
from pcl_ga.core.cloud import MAX_POINTS
from pcl_ga.io.source import COPY_AGAIN, FormatError
from pcl_ga.io.table import PACKED_COLORS, Fields, packed_words

MAX_HEADER_BYTES = 100_000
MAX_ROW_VALUES = 100_000


class Column(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    width: int = 1
    """Values in each row"""

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.width

    def view(self, data: Any, rows: int, offset: int, stride: int) -> NDArray[Any]:
        if self.width == 1:
            return np.ndarray((rows,), self.dtype, data, offset, (stride,))
        return np.ndarray(
            (rows, self.width), self.dtype, data, offset, (stride, self.dtype.itemsize)
        )


def whole_number(word: str, what: str) -> int:
    if not (word.isdecimal() and len(word) < 20):
        raise FormatError(f"{what} must be a whole number, not {word[:20]!r}; mend the header")
    return int(word)


def row_count(count: int) -> int:
    if count == 0:
        raise FormatError("the file holds no points; record or save it again")
    if count > MAX_POINTS:
        raise FormatError(
            f"the header claims {count:,} points, over the limit of {MAX_POINTS:,}; "
            "if that is true, crop or thin the cloud"
        )
    return count


class Cursor:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._at = len(codecs.BOM_UTF8) if content.startswith(codecs.BOM_UTF8) else 0

    @property
    def bytes_left(self) -> int:
        return len(self._content) - self._at

    def header(self, last_word: bytes) -> list[list[str]]:
        """The words of each line that has any, through the one that starts with `last_word`."""
        start = self._content[:80]
        if b"\r" in start and b"\n" not in start and start.isascii():
            raise FormatError("its lines end in CR alone; convert them to LF, say with mac2unix")
        last_line = re.compile(rb"(?i)\n[ \t\r\0]*" + last_word + rb"(?![^\s\0]).*\n")
        found = last_line.search(self._content, self._at, MAX_HEADER_BYTES)
        end = found.end() if found else self._content.rfind(b"\n", 0, MAX_HEADER_BYTES) + 1
        text = self._content[self._at : end].decode(errors="replace").replace("\0", " ")
        self._at = end
        return list(filter(None, map(str.split, text.split("\n"))))

    def take(self, size: int) -> memoryview:
        if size > self.bytes_left:
            raise FormatError(
                f"the file is cut short: it has {self.bytes_left:,} of the {size:,} bytes of data "
                f"that its header promises; {COPY_AGAIN}"
            )
        self._at += size
        return memoryview(self._content)[self._at - size : self._at]

    def binary_rows(self, columns: Sequence[Column], rows: int) -> Fields:
        stride = sum(column.size for column in columns)
        data, fields, offset = self.take(rows * stride), {}, 0
        for column in columns:
            fields[column.name] = column.view(data, rows, offset, stride)
            offset += column.size
        return fields

    def text_rows(self, columns: Sequence[Column], rows: int) -> Fields:
        width = sum(column.width for column in columns)
        room = self.bytes_left // (2 * width - 1)  # so that a false header claims no memory
        table, end = native.parse_rows(
            memoryview(self._content)[self._at :], min(rows, room), width
        )
        self._at += end
        if len(table) < rows:
            raise FormatError(self._fault_in_row(width, len(table), rows))
        fields, first = {}, 0
        for column in columns:
            values = (
                table[:, first] if column.width == 1 else table[:, first : first + column.width]
            )
            fields[column.name] = _as_declared(values, column, table)
            first += column.width
        return fields

    def require_end_of_text(self) -> None:
        """Rows past the header's count would otherwise be lost without a word."""
        if self.bytes_left:
            raise FormatError(
                f"{self._line} is past the rows that the header counts; mend the count"
            )

    @property
    def _line(self) -> str:
        return "line {:,}".format(self._content.count(b"\n", 0, self._at) + 1)

    def _fault_in_row(self, width: int, found: int, promised: int) -> str:
        if not self.bytes_left:
            return f"the file is cut short: it has {found:,} of {promised:,} rows; {COPY_AGAIN}"
        words = self._content[self._at : self._at + 32 * MAX_ROW_VALUES].partition(b"\n")[0].split()
        for word in words[:width]:
            if not len(native.parse_rows(word, 1, 1)[0]):
                return (
                    f"{self._line} has {word[:40].decode(errors='replace')!r} for a number; "
                    "write numbers with a decimal point, and spaces between them"
                )
        return f"{self._line} has {len(words)} values, but the header names {width}; mend that line"


def _as_declared(values: NDArray[Any], column: Column, table: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(over="ignore", invalid="ignore"):
        if column.name.lower() in PACKED_COLORS and column.size == 4:
            return _packed_colors(values, table)
        typed = values.astype(column.dtype)
    if column.dtype.kind != "f" and (typed != values).any():
        return values  # the text says more than its declared type can hold
    return typed


def _packed_colors(values: NDArray[Any], table: NDArray[Any]) -> NDArray[Any]:
    lost = np.isnan(values)
    if lost.any():
        if (np.isnan(table[lost]).sum(axis=1) == 1).any():
            raise FormatError(
                "some points have nan for a colour, which happens when opaque colours are "
                "written as floats in text; save the cloud again as binary"
            )
        values = np.where(lost, 0, values)
    return packed_words(values)
