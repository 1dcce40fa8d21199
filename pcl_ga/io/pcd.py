"""PCL's PCD format: ASCII, binary and binary_compressed."""

import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from pcl_ga._native import files as native
from pcl_ga.io.rows import MAX_ROW_VALUES, Column, Cursor, row_count, whole_number
from pcl_ga.io.source import COPY_AGAIN, FormatError
from pcl_ga.io.table import UPRIGHT, Fields, Table, interleaved

Words = tuple[str, ...]
Header = dict[str, Words]

PADDING = "_"
MAX_LZF_RATIO = 88  # three bytes repeat at most 264
TYPES = {
    (kind.upper(), size): np.dtype(f"<{kind}{size}")
    for kind, sizes in {"f": "48", "u": "1248", "i": "1248"}.items()
    for size in sizes
}


def parse(content: bytes) -> Table:
    cursor = Cursor(content)
    header = _header(cursor)
    columns = _columns(*(header.get(key, ()) for key in ("FIELDS", "TYPE", "SIZE", "COUNT")))
    rows, shape = _shape(header)
    match " ".join(header["DATA"]).lower():
        case "binary_compressed":
            fields = _compressed_rows(cursor, columns, rows)
        case "binary":
            fields = cursor.binary_rows(columns, rows)
        case "ascii":
            fields = cursor.text_rows(columns, rows)
            cursor.require_end_of_text()
        case other:
            raise FormatError(
                f"DATA must be ascii, binary or binary_compressed, not {other[:30]!r}"
            )
    fields.pop(PADDING, None)
    return Table(fields, shape, *_viewpoint(header.get("VIEWPOINT", ("0", "0", "0"))))


def encode(table: Table) -> bytes:
    rows = interleaved(table.fields)
    types = [values.dtype for values in table.fields.values()]
    height = table.shape[0] if len(table.shape) == 2 else 1
    header: dict[str, Iterable[object]] = {
        "VERSION": ["0.7"],
        "FIELDS": table.fields,
        "SIZE": [dtype.itemsize for dtype in types],
        "TYPE": [dtype.kind.upper() for dtype in types],
        "COUNT": [1] * len(types),
        "WIDTH": [len(rows) // height],
        "HEIGHT": [height],
        "VIEWPOINT": [
            *np.asarray(table.viewpoint, np.float32),
            *(f"{q:.9g}" for q in table.orientation),
        ],
        "POINTS": [len(rows)],
        "DATA": ["binary"],
    }
    lines = [" ".join(map(str, [key, *words])) for key, words in header.items()]
    return "\n".join([*lines, ""]).encode() + rows.tobytes()


def _header(cursor: Cursor) -> Header:
    header = {words[0].upper(): tuple(words[1:]) for words in cursor.header(b"DATA")}
    if "FIELDS" not in header or "DATA" not in header:
        raise FormatError(f"this is not a PCD file, as it lacks FIELDS or DATA; {COPY_AGAIN}")
    return header


@lru_cache(maxsize=16)  # a data set's files all have the same
def _columns(names: Words, kinds: Words, sizes: Words, counts: Words) -> Sequence[Column]:
    kinds, sizes, counts = (
        words or (default,) * len(names)
        for words, default in ((kinds, "F"), (sizes, "4"), (counts, "1"))
    )
    if not 0 < len(names) == len(kinds) == len(sizes) == len(counts):
        raise FormatError(
            "FIELDS, SIZE, TYPE and COUNT must each list every field; mend the header"
        )
    columns = []
    for name, kind, size, count in zip(names, kinds, sizes, counts, strict=True):
        dtype, width = TYPES.get((kind.upper(), size)), whole_number(count, "COUNT")
        if dtype is None or not 0 < width <= MAX_ROW_VALUES:
            raise FormatError(
                f"field {name!r} can't have TYPE {kind!r}, SIZE {size!r} and COUNT {width}; "
                "mend the header"
            )
        columns.append(Column(name, dtype, width))
    return columns


def _shape(header: Header) -> tuple[int, tuple[int, ...]]:
    height, width, points = (
        whole_number(" ".join(header[key]), key) if key in header else 0
        for key in ("HEIGHT", "WIDTH", "POINTS")
    )
    area = max(height, 1) * width
    if area and points and area != points:
        raise FormatError(f"WIDTH × HEIGHT is {area:,}, but POINTS is {points:,}; mend the header")
    rows = row_count(points or area)
    return rows, (height, width) if height > 1 and width else (rows,)


@lru_cache(maxsize=16)
def _viewpoint(words: Words) -> tuple[tuple[float, ...], tuple[float, ...]]:
    try:
        x, y, z, *turn = map(float, words[:7])
        return (x, y, z), tuple(turn) if len(turn) == 4 and np.isfinite(turn).all() else UPRIGHT
    except ValueError:
        raise FormatError(
            "VIEWPOINT must be numbers, like 0 0 0 1 0 0 0; mend the header"
        ) from None


def _compressed_rows(cursor: Cursor, columns: Sequence[Column], rows: int) -> Fields:
    """One LZF stream that holds each column in turn."""
    packed_size, size = struct.unpack("<II", cursor.take(8))
    packed = cursor.take(packed_size)
    expected = rows * sum(column.size for column in columns)
    if size != expected:  # PCL stores no padding here; other writers do
        columns = [column for column in columns if column.name != PADDING]
        if size != rows * sum(column.size for column in columns):
            raise FormatError(
                f"the uncompressed size is given as {size:,} bytes, but {rows:,} points "
                f"take {expected:,}; {COPY_AGAIN}"
            )
    data = native.lzf_decompress(packed, size) if size <= MAX_LZF_RATIO * packed_size else None
    if data is None:
        raise FormatError(f"the compressed data is damaged; {COPY_AGAIN}")
    fields, offset = {}, 0
    for column in columns:
        fields[column.name] = column.view(data, rows, offset, column.size)
        offset += rows * column.size
    return fields
