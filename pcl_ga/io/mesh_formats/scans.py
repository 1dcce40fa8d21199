"""PLY and STL meshes, through trimesh."""

import os
import re
import warnings
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np

from pcl_ga.io.mesh_formats.parts import (
    MAX_FACES,
    MAX_PARTS,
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
from pcl_ga.io.source import COPY_AGAIN, FormatError
from pcl_ga.io.table import Fields, colors_among

# Scanners write colours beside a texture as a stand-in for it. Ours say when they are not.
TINTED = "comment colours multiply the texture"
UV_NAMES = (("texture_u", "texture_v"), ("u", "v"), ("s", "t"))


def ply_counts(content: bytes) -> dict[bytes, int]:
    header = content[:100_000].partition(b"end_header")[0]
    return {name: int(n) for name, n in re.findall(rb"element\s+(\w+)\s+(\d{1,20})", header)}


def read_ply(file: MeshFile) -> Iterator[Part]:
    from trimesh.exchange.ply import load_ply

    counts, (header, _, body) = ply_counts(file.content), file.content.partition(b"end_header")
    require_at_most(counts[b"face"], MAX_FACES, "faces")
    room = body.rstrip().count(b"\n") if b"format ascii" in header[:100] else len(body)
    if sum(counts.values()) > room:
        raise FormatError(f"the file is cut short; {COPY_AGAIN}")
    require_at_most(counts[b"vertex"], 3 * MAX_FACES, "vertices")
    # trimesh knows of one texture only, so just its columns are taken.
    content = re.sub(rb"\btexcoord\b", b"places", header) + b"end_header" + body
    with warnings.catch_warnings(action="ignore"):
        loaded = load_ply(BytesIO(content), fix_texture=False, skip_materials=True)
    vertex, face = (_columns(loaded["metadata"]["_ply_raw"][key]) for key in ("vertex", "face"))
    vertices = np.column_stack([vertex[axis] for axis in "xyz"])
    polygons = face["vertex_indices" if "vertex_indices" in face else "vertex_index"]
    rows = require_rows(_flat(polygons), len(vertices))
    triangles, owners = triangulated(vertices[rows], np.fromiter(map(len, polygons), int))
    faces, uv = rows[triangles], None
    colors, face_colors = (_fractions(colors_among(one, str(file.path))) for one in (vertex, face))
    names = re.findall(r"(?im)^comment\s+TextureFile\s+(.*\S)", os.fsdecode(header)) * file.painted
    if names and "places" in face:
        uv = _flat(face["places"]).reshape(len(rows), 2)[triangles]
    elif names and (pair := next((pair for pair in UV_NAMES if pair[0] in vertex), None)):
        uv = np.column_stack([vertex[name] for name in pair])[faces]
    elif names:
        file.losses.add(f"it has no coordinates for {names[0][-80:]!r}")
    if uv is not None:
        for number, own in grouped(face.get("texnumber", np.zeros(len(polygons), int))[owners]):
            texture = Texture(names[number], file.companion(names[number])) if number >= 0 else None
            is_tinted = TINTED.encode() in header or not texture
            tints = colors[faces[own]] if is_tinted and colors is not None else None
            yield part_of_corners(vertices, faces[own], tints, uv[own], texture)
    elif face_colors is not None and (colors is None or not np.ptp(colors, axis=0).any()):
        yield part_of_corners(vertices, faces, face_colors[owners, None], None, None)
    else:
        yield Part(vertices, faces, colors)


def _columns(element: dict[str, Any]) -> Fields:
    columns = {name: element["data"][name] for name in element["properties"]}
    return {
        name: one["f1"] if one.dtype.names else one.ravel() if one.shape[1:] == (1,) else one
        for name, one in columns.items()
    }


def _flat(lists: Array) -> Array:
    return np.concatenate(lists.tolist()) if lists.dtype == object else lists.ravel()


def _fractions(colors: Array | None) -> Array | None:
    is_scaled = colors is None or (colors.dtype.kind == "f" and colors.max() < 2)
    return colors if colors is None or is_scaled else colors / 255


def read_stl(file: MeshFile) -> Iterator[Part]:
    from trimesh.exchange.stl import load_stl

    require_at_most(file.content.lower().count(b"endsolid"), MAX_PARTS, "parts", "join them")
    with warnings.catch_warnings(action="ignore"):
        loaded = load_stl(BytesIO(file.content))
    for solid in loaded["geometry"].values() if "geometry" in loaded else [loaded]:
        if np.ptp(solid.get("face_attributes", {}).get("stl", 0)):
            file.losses.add("tools disagree on those of STL; export it as 3MF or GLB")
        yield Part(solid["vertices"], solid["faces"])
