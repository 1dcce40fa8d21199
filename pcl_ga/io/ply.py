"""PLY files. Of a cloud, the vertices are read, and the sensor's place in its camera element."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from pcl_ga.io.rows import Column, Cursor, row_count, whole_number
from pcl_ga.io.source import COPY_AGAIN, FormatError
from pcl_ga.io.table import Fields, Table, interleaved

BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
TYPE_NAMES = {
    "int8": "char", "uint8": "uchar", "int16": "short", "uint16": "ushort",
    "int32": "int", "uint32": "uint", "float32": "float", "float64": "double",
    "int64": "long", "uint64": "ulong",
}  # fmt: skip
TYPES = {
    word: np.dtype(sized).str[1:] for sized, name in TYPE_NAMES.items() for word in (sized, name)
}
VIEWPOINT = ("view_px", "view_py", "view_pz")  # as PCL and MeshLab write it


class Element(NamedTuple):
    name: str
    rows: int
    columns: list[Column]
    lists: list[str]
    """Properties whose length varies by row, such as a face's corners"""


def parse(content: bytes) -> Table:
    cursor = Cursor(content)
    encoding, elements = _header(cursor)
    vertices = next((element for element in elements if element.name == "vertex"), None)
    rows = row_count(vertices.rows if vertices else 0)
    read_rows = cursor.text_rows if encoding == "ascii" else cursor.binary_rows
    found: dict[str, Fields] = {}
    for element in (element for element in elements if element.rows):
        if element.lists or not element.columns:
            break
        found[element.name] = read_rows(element.columns, element.rows)
    else:
        if encoding == "ascii":
            cursor.require_end_of_text()
    if "vertex" not in found:
        raise FormatError(
            "its vertices have no properties, hold lists, or follow the faces; "
            "save it again as plain points"
        )
    camera = found.get("camera", {})
    viewpoint = [camera[axis][0] if axis in camera else 0 for axis in VIEWPOINT]
    return Table(found["vertex"], _shape(content, camera, rows), viewpoint)


def _shape(content: bytes, camera: Fields, rows: int) -> tuple[int, ...]:
    """PCL gives an organized cloud's size in the camera element, or else as obj_info."""
    info = dict(re.findall(rb"obj_info num_(rows|cols) ([0-9]{1,9})", content[:1000]))
    height, width = (
        camera[port][0] if port in camera else int(info.get(key, 1))
        for port, key in (("viewporty", b"rows"), ("viewportx", b"cols"))
    )
    is_organized = min(height, width) > 1 and float(height) * float(width) == rows
    return (int(height), int(width)) if is_organized and not height % 1 + width % 1 else (rows,)


def encode(elements: Mapping[str, Fields], comments: Iterable[str] = ()) -> bytes:
    """In binary. A field with several columns becomes a list, as a face's corners do."""
    lines, body = ["ply", "format binary_little_endian 1.0", *comments], b""
    for element, fields in elements.items():
        properties, columns = [], {}
        for name, values in fields.items():
            kind = TYPE_NAMES[values.dtype.name]
            if values.ndim == 2:
                kind = f"list uchar {kind}"
                columns[f"{name} count"] = np.full(len(values), values.shape[1], np.uint8)
            columns[name] = values
            properties.append(f"property {kind} {name}")
        rows = interleaved(columns)
        lines += [f"element {element} {len(rows)}", *properties]
        body += rows.tobytes()
    return "\n".join([*lines, "end_header", ""]).encode() + body


def _header(cursor: Cursor) -> tuple[str, list[Element]]:
    lines = iter(cursor.header(b"end_header"))
    if [word.lower() for word in next(lines, [])] != ["ply"]:
        raise FormatError(f"this is not a PLY file, as it does not start with 'ply'; {COPY_AGAIN}")
    encoding = ""
    elements: list[Element] = []
    for words in lines:
        match [word.lower() for word in words]:
            case ["format", name, *_] if name in BYTE_ORDERS:
                encoding = name
            case ["element", name, rows]:
                elements.append(Element(name, whole_number(rows, "an element's count"), [], []))
            case ["property", "list", _, _, name] if elements:
                elements[-1].lists.append(name)
            case ["property", kind, _] if elements and encoding and kind in TYPES:
                dtype = np.dtype(BYTE_ORDERS[encoding] + TYPES[kind])
                elements[-1].columns.append(Column(words[2], dtype))
            case ["end_header"]:
                return encoding, elements
            case ["format" | "element" | "property", *_]:
                raise FormatError(f"the line {' '.join(words)[:60]!r} is not PLY; mend the header")
    raise FormatError(f"the PLY header has no end_header line; {COPY_AGAIN}")
