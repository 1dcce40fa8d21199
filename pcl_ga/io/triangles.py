"""The faces and colours of a mesh file, through trimesh."""

from __future__ import annotations

import io
import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.cloud import Colors
from pcl_ga.core.mesh import Mesh, merged
from pcl_ga.core.transforms import norms
from pcl_ga.errors import InputError
from pcl_ga.io import mesh_limits as limits
from pcl_ga.io.source import COPY_AGAIN, FormatError, checked_size, content_of

TEXTURE_SIDE = 1024  # pixels that are kept; a depth camera resolves fewer


def read_triangles(path: Path, painted: bool = True) -> Mesh:
    """In the file's own unit."""
    limits.require_at_most(checked_size(path.stat()), limits.MAX_BYTES, "bytes")
    content, kind = content_of(path), path.suffix.lower()[1:]
    import trimesh

    companions = _Companions(path.parent)
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            limits.require_modest(content, kind)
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
            limits.require_at_most(
                sum(len(part.faces) for part, _ in parts), limits.MAX_FACES, "faces"
            )
            limits.require_at_most(
                sum(len(part.vertices) for part, _ in parts), 3 * limits.MAX_FACES, "vertices"
            )
            textures = _Textures(len(parts))
            meshes = [_converted(part, textures, str(path)).transformed(m) for part, m in parts]
            if not any(norms(mesh.face_areas).any() for mesh in meshes):
                raise FormatError(f"it has no triangles; export it as a mesh, or {COPY_AGAIN}")
            mesh = _without_loose_vertices(merged(meshes, str(path)))
            if norms(mesh.face_areas).sum() > limits.MAX_LAYERS * 4 * np.pi * mesh.radius**2:
                raise FormatError(f"its faces lie hundreds deep, as if scrambled; {COPY_AGAIN}")
            return mesh
    except (FormatError, InputError, MemoryError):
        raise
    except Exception as error:  # trimesh lets through whatever a damaged file causes
        cause = " ".join(str(error).split())[:80] or type(error).__name__
        raise FormatError(f"this is no sound {kind.upper()} file ({cause}); {COPY_AGAIN}") from None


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
            Image.open(io.BytesIO(content)).verify()
        self.missing.pop()
        return content

    __getitem__ = get


def _converted(part: Any, textures: _Textures, name: str) -> Mesh:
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
        uv = np.nan_to_num(visual.uv[:, :2]) * [1, -1] + [0, 1]
        mesh = textures.applied(mesh, uv, image)
    elif "kd" in getattr(material, "kwargs", ()):
        tint = material.diffuse
    if (own := getattr(visual, "vertex_attributes", {}).get("color")) is not None:
        full = 1 if own.dtype.kind == "f" else np.iinfo(own.dtype).max
        return replace(mesh, colors=np.rint(own[:, :3] * (255 / full)))
    return (
        mesh if tint is None else replace(mesh, colors=np.tile(tint[:3], (len(part.vertices), 1)))
    )


class _Textures:
    """Decodes each image once, and the smaller the more parts there are."""

    def __init__(self, parts: int) -> None:
        self._side = min(TEXTURE_SIDE, int(4 * TEXTURE_SIDE / np.sqrt(max(parts, 1))))
        self._decoded: dict[int, Colors] = {}
        self._pixels = 0

    def applied(self, mesh: Mesh, uv: NDArray[Any], image: Any) -> Mesh:
        if id(image) not in self._decoded:
            self._pixels += image.width * image.height
            limits.require_at_most(self._pixels, limits.MAX_TEXELS, "texture pixels", "shrink them")
            reduced = image.convert("RGB").reduce(-(-max(image.size) // TEXTURE_SIDE))
            self._decoded[id(image)] = np.asarray(reduced)
        texture = self._decoded[id(image)]
        # Places outside the image repeat it, so it is tiled until it holds them all.
        low = np.floor(uv.min(axis=0) + 0.01)
        repeats = np.maximum(np.ceil(uv.max(axis=0) - 0.01) - low, 1)
        if repeats.max() > 1:
            steps = (np.arange(self._side) + 0.5) / self._side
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
