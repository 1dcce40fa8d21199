"""OBJ and MTL. trimesh would misplace relative indices, and skip a second mtllib and a map's
options."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pcl_ga.io.mesh_formats.parts import (
    MAX_FACES,
    Array,
    MeshFile,
    Part,
    Texture,
    grouped,
    part_of_corners,
    require_at_most,
    require_rows,
    triangulated,
)

_KINDS = {"v": 0, "vt": 1, "f": 2, "usemtl": 3, "mtllib": 4}
_NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
_OPTION = re.compile(rf"-([a-z]+)((?:\s+{_NUMBER}(?=\s)){{1,3}}|\s+\S+)\s+")


def read(file: MeshFile) -> Iterator[Part]:
    require_at_most(file.content.count(b"\n"), 4 * MAX_FACES, "lines")
    require_at_most(file.content.count(b" "), 12 * MAX_FACES, "numbers")
    lines: dict[str, list[str]] = {key: [] for key in _KINDS}
    order = bytearray()
    for key, rest in _statements(file.content):
        if (kind := _KINDS.get(key)) is not None:
            lines[key].append(rest.partition("#")[0] if "#" in rest and len(key) < 3 else rest)
            order.append(kind)
    if not lines["f"]:
        return
    # How many of each precede a face, as its indices may count back from there.
    kinds = np.array(order)
    before = [
        np.cumsum(kinds == _KINDS[key])[kinds == _KINDS["f"]] for key in ("v", "vt", "usemtl")
    ]
    table, places = _numbers(lines.pop("v"), 6), np.nan_to_num(_numbers(lines.pop("vt"), 2))
    vertices, colors = table[:, :3], None if np.isnan(table[:, 5]).all() else table[:, 3:]
    if colors is not None:
        colors = np.nan_to_num(colors / (255 if np.nanmax(colors) > 2 else 1), nan=1)
    counts = np.array([len(face.split()) for face in lines["f"]])
    rows, uv_rows = (
        given + np.where(given < 0, seen.repeat(counts), -1)
        for given, seen in zip(_indices(" ".join(lines.pop("f"))), before, strict=False)
    )
    triangles, owners = triangulated(vertices[require_rows(rows, len(vertices))], counts)
    names, numbers = np.unique(["", *lines["usemtl"]], return_inverse=True)
    materials = _materials(file, lines["mtllib"])
    for number, chosen in grouped(numbers[before[2][owners]]):
        name, own = str(names[number]), triangles[chosen]
        material = materials.get(name, {})
        if not name and len(materials) == 1 == len(names):  # a scan that omits usemtl
            (material,) = materials.values()
        elif name and materials and not material and colors is None:
            file.losses.add(f"no material file defines {name[:40]!r}")
        tint, uv, texture = material.get("kd"), None, None
        if "map_kd" in material and (uv_rows[own] < 0).all():
            file.losses.add(f"the faces of {name[:40]!r} have no texture coordinates")
        elif "map_kd" in material:
            texture, scale, offset = _texture(file, material["map_kd"], material["folder"])
            uv = places[uv_rows[own]] * scale + offset
        if texture and tint is not None and not np.ptp(tint):
            tint = None  # exporters write any grey beside a map, and mean nothing by it
        tint = tint if texture or colors is None else colors[rows[own]]
        yield part_of_corners(vertices, rows[own], tint, uv, texture)


def _statements(content: bytes) -> Iterator[tuple[str, str]]:
    text = re.sub(r"\\\r?\n", " ", os.fsdecode(content.removeprefix(b"\xef\xbb\xbf")))
    for line in text.splitlines():
        if len(words := line.split(None, 1)) == 2:
            yield words[0].lower(), words[1].rstrip()


def _numbers(lines: list[str], width: int) -> Array:
    """NaN where a line has fewer."""
    counts = np.array([len(line.split()) for line in lines], int)[:, None]
    values = np.fromstring(" ".join([*lines, "nan"]), sep=" ")
    columns, starts = np.arange(width), counts.cumsum(axis=0) - counts
    return values[np.where(columns < counts, starts + columns, -1)]


def _indices(corners: str) -> tuple[Array, Array]:
    """Of the vertices and the texture's places in v/vt/vn. No index is 0, so that marks a slash."""
    text = f"{corners} ".replace("// ", " ").replace("/ ", " ").replace("/", " 0 ")
    numbers = np.fromstring(f"1 {text} 1 1", np.int32, sep=" ")
    starts = np.flatnonzero((numbers[1:-2] != 0) & (numbers[:-3] != 0)) + 1
    return numbers[starts], np.where(numbers[starts + 1] == 0, numbers[starts + 2], 0)


def _materials(file: MeshFile, libraries: list[str]) -> dict[str, dict[str, Any]]:
    materials: dict[str, dict[str, Any]] = {}
    for line in dict.fromkeys(libraries):
        for name in [line] if file.find(line) else re.split(r"(?i)(?<=\.mtl)\s+", line):
            material: dict[str, Any] = {}
            for key, rest in _statements(file.companion(name)):
                if key == "newmtl":
                    material = {"folder": (file.find(name) or file.path).parent}
                    materials.setdefault(rest, material)  # the first file that has it counts
                elif key == "kd" and (numbers := re.match(rf"({_NUMBER}\s*)+", rest)):
                    material[key] = np.resize(np.array(numbers[0].split(), float), 3)
                elif key == "kd":
                    file.losses.add(f"Kd {rest[:40]} is not red, green and blue")
                elif key == "map_kd":
                    material[key] = rest
    return materials


def _texture(file: MeshFile, line: str, folder: Path) -> tuple[Texture, Array, Array]:
    """A map's image, and the scale and offset of its coordinates."""
    options = {}
    while option := _OPTION.match(line):
        options[option[1]], line = option[2].split(), line[option.end() :]
    scale, offset = (
        np.array([*options.get(key, ()), usual, usual][:2], float) for key, usual in ("s1", "o0")
    )
    wrap = "clamp" if options.get("clamp") == ["on"] else "repeat"
    content = file.companion(line, folder if file.find(line, folder) else None)
    return Texture(line, content, (wrap, wrap)), scale, offset
