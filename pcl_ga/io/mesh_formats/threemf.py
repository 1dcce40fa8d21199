"""3MF, with the colours that trimesh leaves out."""

from collections.abc import Iterator
from functools import cache
from io import BytesIO
from typing import Any
from urllib.parse import unquote

import numpy as np

from pcl_ga.io.mesh_formats.parts import (
    MAX_BYTES,
    MAX_PARTS,
    MeshFile,
    Part,
    Texture,
    grouped,
    part_of_corners,
    require_at_most,
)

UNITS = {
    "micron": 1e-6, "millimeter": 0.001, "centimeter": 0.01, "inch": 0.0254, "foot": 0.3048,
    "meter": 1.0,
}  # fmt: skip
WRAPS = {"wrap": "repeat", "mirror": "mirror", "clamp": "clamp", "none": "clamp"}
OTHER_FILE = "{http://schemas.microsoft.com/3dmanufacturing/production/2015/06}path"


def read(file: MeshFile) -> Iterator[Part]:
    from xml.etree.ElementTree import fromstring
    from zipfile import ZipFile

    archive = ZipFile(BytesIO(file.content))
    members = {unquote(one.filename).lower(): one for one in archive.infolist()}
    require_at_most(sum(one.file_size for one in members.values()), MAX_BYTES, "bytes unpacked")

    @cache
    def content(name: str) -> bytes:
        return archive.read(members[unquote(name).lstrip("/").lower()])

    @cache
    def model(name: str) -> tuple[Any, dict[str, Any]]:
        root = fromstring(content(name))
        return root, {one.attrib["id"]: one for one in root.iterfind("{*}resources/*[@id]")}

    links = fromstring(content("_rels/.rels"))
    main = next(one.attrib["Target"] for one in links if one.attrib["Type"].endswith("/3dmodel"))
    file.metres_per_unit = UNITS[model(main)[0].get("unit", "millimeter")]
    waiting = [(item, main, np.eye(4)) for item in model(main)[0].iterfind("{*}build/{*}item")]
    for item, name, parent in waiting:
        require_at_most(len(waiting), MAX_PARTS, "parts", "join them")
        name, matrix = item.get(OTHER_FILE, name), np.eye(4)
        if "transform" in item.attrib:
            matrix[:3] = np.array(item.get("transform").split(), float).reshape(4, 3).T
        thing = model(name)[1][item.get("objectid")]
        waiting += [(one, name, parent @ matrix) for one in thing.iterfind("{*}components/*")]
        for part in _parts(thing, model(name)[1], content, file):
            yield part.transformed(parent @ matrix)


def _parts(thing: Any, resources: dict[str, Any], content: Any, file: MeshFile) -> Iterator[Part]:
    vertices = _attributes(thing.findall("{*}mesh/{*}vertices/*"), "xyz", float)
    triangles = thing.findall("{*}mesh/{*}triangles/*")
    faces = _attributes(triangles, ("v1", "v2", "v3"), int)
    if any("paint_color" in key or "mmu_seg" in key for one in triangles for key in one.attrib):
        file.losses.add("a slicer's painting names filaments, not colours")
    # A triangle without properties has its object's, and a corner has the first corner's.
    given = _attributes(triangles, ("pid", "p1", "p2", "p3"), int, -1)
    usual = _attributes([thing], ("pid", "pindex"), int, -1)[0]
    groups = np.where(given[:, :2].min(axis=1) < 0, usual[0], given[:, 0])
    firsts = np.where(given[:, 1:2] < 0, usual[1], given[:, 1:2])
    entries = np.where(given[:, 1:] < 0, firsts, given[:, 1:])
    for number, own in grouped(groups):
        group = resources[str(number)] if number >= 0 else None
        kind, colors, uv, texture = getattr(group, "tag", "").rpartition("}")[2], None, None, None
        if group is not None and kind in ("basematerials", "colorgroup"):
            codes = [bytes.fromhex(one.get("color", one.get("displaycolor"))[1:7]) for one in group]
            colors = np.array(list(map(list, codes)))[entries[own]] / 255
        elif group is not None and kind == "texture2dgroup":
            image, uv = resources[group.get("texid")], _attributes(group, "uv", float)[entries[own]]
            wraps = tuple(WRAPS[image.get(f"tilestyle{axis}", "wrap")] for axis in "uv")
            texture = Texture(image.get("path"), content(image.get("path")), wraps)
        elif kind:
            file.losses.add(f"its {kind} are not read")
        yield part_of_corners(vertices, faces[own], colors, uv, texture)


def _attributes(elements: Any, names: Any, kind: type, usual: int | None = None) -> Any:
    values = (kind(one.get(name, usual)) for one in elements for name in names)
    return np.fromiter(values, kind).reshape(-1, len(names))
