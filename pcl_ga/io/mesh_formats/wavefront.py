"""OBJ and MTL. trimesh would misplace relative indices, and skip a second mtllib and a map's
options."""

from __future__ import annotations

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

_NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
_OPTION = re.compile(rf"-([a-z]+)((?:\s+{_NUMBER}(?=\s)){{1,3}}|\s+\S+)\s+")


def read(file: MeshFile) -> Iterator[Part]:
    require_at_most(file.content.count(b"\n"), 4 * MAX_FACES, "lines")
    require_at_most(file.content.count(b" "), 12 * MAX_FACES, "numbers")
    lines: dict[str, list[str]] = {key: [] for key in ("v", "vt", "f", "usemtl", "mtllib")}
    before = []  # how many of each precede a face, as its indices may count back from there
    for key, rest in _statements(file.content):
        if key in lines:
            lines[key].append(rest if key in ("usemtl", "mtllib") else rest.partition("#")[0])
            if key == "f":
                before.append((len(lines["v"]), len(lines["vt"]), len(lines["usemtl"])))
    if not before:
        return
    table, places = _numbers(lines["v"], 6), np.nan_to_num(_numbers(lines["vt"], 2))
    vertices, colors = table[:, :3], None if np.isnan(table[:, 5]).all() else table[:, 3:]
    if colors is not None:
        colors = np.nan_to_num(colors / (255 if np.nanmax(colors) > 2 else 1), nan=1)
    counts, text = np.array([len(face.split()) for face in lines["f"]]), " ".join(lines["f"])
    corners = (
        re.sub(r"/\S*", "", text),
        re.sub(r"(?<!\S)[^\s/]+/?(-?)(\d*)\S*", r"\g<1>0\2", text) if len(places) else "0",
    )
    rows, uv_rows = (
        np.where((given := np.fromstring(one, int, sep=" ")) < 0, given + seen, given - 1)
        for one, seen in zip(corners, np.array(before)[:, :2].repeat(counts, axis=0).T, strict=True)
    )
    triangles, owners = triangulated(vertices[require_rows(rows, len(vertices))], counts)
    names, numbers = np.unique(["", *lines["usemtl"]], return_inverse=True)
    materials = _materials(file, lines["mtllib"])
    for number, chosen in grouped(numbers[np.array(before)[owners, 2]]):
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
    padding = ["nan"] * width
    words = (word for line in lines for word in (line.split() + padding)[:width])
    return np.fromiter(words, float, len(lines) * width).reshape(-1, width)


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
