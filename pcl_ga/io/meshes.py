"""Whole objects in PLY, OBJ, STL and GLB files."""

from __future__ import annotations

import io
import json
import os
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.closure import is_closed, is_one_sided
from pcl_ga.core.cloud import METRES_PER_UNIT, Cloud, Colors, Floats
from pcl_ga.core.mesh import MESH_SUFFIXES, Mesh, merged
from pcl_ga.core.transforms import norms
from pcl_ga.errors import InputError, suggestion
from pcl_ga.io import pcd, ply
from pcl_ga.io.atomic import require_ending, written_whole
from pcl_ga.io.source import COPY_AGAIN, FormatError, PathLike, blaming, checked_size, content_of

CLOUD_PARSERS = {".ply": ply.parse, ".pcd": pcd.parse}
MAX_FACES, MAX_PARTS, MAX_BYTES = 2_000_000, 5_000, 150_000_000
MAX_TEXTURE_PIXELS, KEPT_TEXTURE_SIDE = 8192**2, 1024
SIMPLIFY = "simplify it, say with MeshLab's edge collapse"
# The diagonals that show a unit. Between them, it could be millimetres, centimetres or inches.
SIZES_IN_UNIT = {"m": (0.003, 2.5), "mm": (30, 2500)}


def read_mesh(path: PathLike, *, unit: str | None = None) -> Mesh:
    """The whole object in a PLY, OBJ, STL or GLB file, or in a cloud of all its sides.

    `unit` is "m", "cm" or "mm". Without it, a model beside BOP's models_info.json is in
    millimetres, and any other's size decides.
    """
    path = Path(path)
    if unit is not None and unit not in METRES_PER_UNIT:
        raise InputError(f"unknown unit {unit!r}{suggestion(unit, METRES_PER_UNIT)}")
    with blaming(path):
        if _has_faces(path):
            mesh = _triangles(path)
            scale = _metres_per_unit(mesh.vertices, unit, path)
            return replace(mesh, vertices=mesh.vertices * scale)
        cloud = _points(path)
        scale = _metres_per_unit(cloud.points, unit, path)
        return Mesh.from_cloud(replace(cloud, points=cloud.points * scale))


def is_whole_model(path: PathLike) -> bool:
    """Whether a file holds all sides of an object, and not what a camera saw of it.

    A PLY or PCD file is opened to tell. Of one that can't be read, the reader will say why.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in CLOUD_PARSERS:
        return suffix in MESH_SUFFIXES
    try:
        if _has_faces(path):
            return not is_one_sided(_triangles(path, painted=False))
        cloud = _points(path)
        return len(cloud.source_shape) == 1 and is_closed(cloud)
    except (InputError, FormatError, OSError):
        return False


def write_mesh(path: PathLike, mesh: Mesh, *, unit: str = "m") -> None:
    """Save a PLY file in `unit`. A texture goes beside it as a PNG, as in BOP's models."""
    require_ending(path, ".ply")
    path = Path(path)
    fields: dict[str, NDArray[Any]] = dict(
        zip("xyz", (mesh.vertices / METRES_PER_UNIT[unit]).T, strict=True)
    )
    fields.update(zip(("nx", "ny", "nz"), mesh.vertex_normals.T, strict=True))
    lines = ["ply", "format binary_little_endian 1.0"]
    if mesh.colors is not None:
        fields.update(zip(("red", "green", "blue"), mesh.colors.T, strict=True))
    if mesh.uv is not None and mesh.texture is not None:
        from PIL import Image

        with written_whole(path.with_suffix(".png")) as temporary:
            Image.fromarray(mesh.texture).save(temporary, compress_level=1)
        lines.append(f"comment TextureFile {path.stem}.png")
        fields.update(texture_u=mesh.uv[:, 0], texture_v=1 - mesh.uv[:, 1])
    lines.append(f"element vertex {len(mesh.vertices)}")
    lines += [f"property {'uchar' if v.itemsize == 1 else 'float'} {k}" for k, v in fields.items()]
    lines += [f"element face {len(mesh.faces)}", "property list uchar int vertex_indices"]
    faces = np.rec.fromarrays([np.full(len(mesh.faces), 3), *mesh.faces.T], "u1,<i4,<i4,<i4")
    body = np.rec.fromarrays(list(fields.values())).tobytes() + faces.tobytes()
    with written_whole(path) as temporary:
        temporary.write_bytes("\n".join([*lines, "end_header", ""]).encode() + body)


def _metres_per_unit(points: Floats, unit: str | None, path: Path) -> float:
    size = float(norms(np.ptp(points.astype(np.float64), axis=0)))
    if unit is None and path.with_name("models_info.json").is_file():
        unit = "mm"
    unit = unit or next((u for u, (low, high) in SIZES_IN_UNIT.items() if low <= size <= high), "")
    if not unit:
        raise FormatError(
            f"it measures {size:.3g} across, which does not show its unit; "
            "pass `unit='m'`, `unit='cm'` or `unit='mm'`"
        )
    scale = METRES_PER_UNIT[unit]
    if not (size * scale >= 0.001 and np.abs(points).max() * scale <= 20):
        raise FormatError(
            f"in {unit}, it is {size * scale:.3g} m across and reaches "
            f"{np.abs(points).max() * scale:.3g} m from its origin; check `unit=`, or centre it"
        )
    return scale


def _has_faces(path: Path) -> bool:
    suffix = path.suffix.lower()
    checked_size(path.stat())
    if suffix not in (*MESH_SUFFIXES, *CLOUD_PARSERS):
        raise FormatError("unknown kind of model; give a .ply, .obj, .stl, .glb or .pcd")
    if suffix != ".ply":
        return suffix in MESH_SUFFIXES
    with path.open("rb") as file:
        return _ply_counts(file.read(100_000)).get(b"face", 0) > 0


def _ply_counts(content: bytes) -> dict[bytes, int]:
    header = content[:100_000].partition(b"end_header")[0]
    return {name: int(n) for name, n in re.findall(rb"element\s+(\w+)\s+(\d{1,20})", header)}


def _points(path: Path) -> Cloud:
    """In the file's own unit, which is not known yet."""
    cloud = CLOUD_PARSERS[path.suffix.lower()](content_of(path)).to_cloud(str(path), "mm")
    return replace(cloud, points=cloud.points * 1000, viewpoint=cloud.viewpoint * 1000)


def _triangles(path: Path, painted: bool = True) -> Mesh:
    if checked_size(path.stat()) > MAX_BYTES:
        raise FormatError(f"the file is over {MAX_BYTES // 10**6} MB, the limit; {SIMPLIFY}")
    content, kind = content_of(path), path.suffix.lower()[1:]
    import trimesh

    companions = _Companions(path.parent)
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            _require_within_limits(content, kind)
            scene = trimesh.load(
                io.BytesIO(content),
                kind,
                resolver=companions,
                force="scene",
                process=False,
                skip_materials=not painted,
            )
            if companions.missing:
                raise FormatError(
                    f"it needs {companions.missing[0][:80]!r} for its colours, which is missing "
                    "or damaged; put that file beside it, or export the mesh without materials"
                )
            placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
            parts = [(scene.geometry[key], matrix) for matrix, key in placed]
            parts = [part for part in parts if len(getattr(part[0], "faces", ()))]
            _require_few_faces(sum(len(part.faces) for part, _ in parts))
            textures: dict[int, Colors] = {}
            meshes = [_converted(part, textures, str(path)).transformed(m) for part, m in parts]
            if not any(norms(mesh.face_areas).any() for mesh in meshes):
                raise FormatError(f"it has no triangles; export it as a mesh, or {COPY_AGAIN}")
            return _without_loose_vertices(merged(meshes, str(path)))
    except (FormatError, InputError, MemoryError):
        raise
    except Exception as error:  # trimesh lets through whatever a damaged file causes
        cause = " ".join(str(error).split())[:80] or type(error).__name__
        raise FormatError(f"this is no sound {kind.upper()} file ({cause}); {COPY_AGAIN}") from None


def _require_few_faces(count: int) -> None:
    if count > MAX_FACES:
        raise FormatError(f"it has {count:,} faces, over the limit of {MAX_FACES:,}; {SIMPLIFY}")


def _require_within_limits(content: bytes, kind: str) -> None:
    """By what the file claims, before anything is allocated for it."""
    if kind == "ply":
        counts = _ply_counts(content)
        _require_few_faces(counts[b"face"])
        is_text = b"format ascii" in content[:100]
        if sum(counts.values()) > (content.count(b"\n") if is_text else len(content)):
            raise FormatError(f"the file is cut short; {COPY_AGAIN}")
    elif kind == "obj":
        _require_few_faces(content.count(b"\nf "))
    elif kind == "glb":
        layout = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])
        if packing := [n for n in layout.get("extensionsRequired", ()) if "compression" in n]:
            raise FormatError(f"it is packed with {packing[0][:40]}; export it uncompressed")
        if len(layout.get("nodes", ())) > MAX_PARTS:
            raise FormatError(f"it has over {MAX_PARTS:,} parts, the limit; join them")
        if sum(abs(array["count"]) for array in layout.get("accessors", ())) > 12 * MAX_FACES:
            raise FormatError(f"it has over {MAX_FACES:,} faces, the limit; {SIMPLIFY}")


class _Companions:
    """Gives trimesh the materials and textures that a mesh names. It would hide a missing one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.missing: list[str] = []

    def get(self, name: str) -> bytes:
        from PIL import Image

        named = Path(name.strip().replace("\\", "/"))
        self.missing.append(str(named))
        # Exporters often write a path of the machine that they ran on.
        places = (self.folder / named, self.folder / named.name)
        content = content_of(next(filter(os.path.isfile, places)))
        if named.suffix.lower() != ".mtl":
            Image.open(io.BytesIO(content))
        self.missing.pop()
        return content

    __getitem__ = get


def _converted(part: Any, textures: dict[int, Colors], name: str) -> Mesh:
    mesh, visual = Mesh(part.vertices, part.faces, name=name), part.visual
    if visual.kind == "vertex":
        return replace(mesh, colors=visual.vertex_colors[:, :3])
    if visual.kind == "face":
        corners = mesh.vertices[mesh.faces.ravel()]
        faces = np.arange(len(corners), dtype=np.int32).reshape(-1, 3)
        return Mesh(corners, faces, visual.face_colors[:, :3].repeat(3, axis=0), name=name)
    if visual.kind != "texture":
        return mesh
    material = visual.material
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    tint = getattr(material, "baseColorFactor", None)
    # Where a file has no image, trimesh makes one up, which has no format.
    if image is not None and image.format and visual.uv is not None:
        if id(image) not in textures:
            textures[id(image)] = _pixels(image)
        uv = np.nan_to_num(visual.uv[:, :2]) * [1, -1] + [0, 1]
        mesh = _with_repeating_texture(mesh, uv, textures[id(image)])
    elif "kd" in getattr(material, "kwargs", ()):
        tint = material.diffuse
    if (own := getattr(visual, "vertex_attributes", {}).get("color")) is not None:
        full = 1 if own.dtype.kind == "f" else np.iinfo(own.dtype).max
        return replace(mesh, colors=np.rint(own[:, :3] * (255 / full)))
    return (
        mesh if tint is None else replace(mesh, colors=np.tile(tint[:3], (len(part.vertices), 1)))
    )


def _pixels(image: Any) -> Colors:
    if image.width * image.height > MAX_TEXTURE_PIXELS:
        raise FormatError(f"its texture has over {MAX_TEXTURE_PIXELS:,} pixels; shrink it")
    image = image.convert("RGB")
    return np.asarray(image.reduce(-(-max(image.size) // KEPT_TEXTURE_SIDE)))


def _with_repeating_texture(mesh: Mesh, uv: NDArray[Any], texture: Colors) -> Mesh:
    """Places outside the image repeat it, so it is tiled until it holds them all."""
    low = np.floor(uv.min(axis=0) + 0.01)
    repeats = np.maximum(np.ceil(uv.max(axis=0) - 0.01) - low, 1)
    if repeats.max() > 1:
        steps = (np.arange(KEPT_TEXTURE_SIDE) + 0.5) / KEPT_TEXTURE_SIDE
        columns, rows = (steps[:, None] * repeats % 1 * texture.shape[1::-1]).astype(int).T
        texture = texture[np.ix_(rows, columns)]
    return replace(mesh, uv=(uv - low) / repeats, texture=texture)


def _without_loose_vertices(mesh: Mesh) -> Mesh:
    is_used = np.bincount(mesh.faces.ravel(), minlength=len(mesh.vertices)) > 0
    return replace(
        mesh,
        vertices=mesh.vertices[is_used],
        faces=(np.cumsum(is_used) - 1)[mesh.faces],
        colors=None if mesh.colors is None else mesh.colors[is_used],
        uv=None if mesh.uv is None else mesh.uv[is_used],
    )
