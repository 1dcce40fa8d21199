"""Saving a mesh as PLY, STL, OBJ or GLB."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pcl_ga.core.cloud import metres_per
from pcl_ga.core.mesh import Mesh
from pcl_ga.errors import InputError
from pcl_ga.io import ply
from pcl_ga.io.atomic import write_bytes, written_whole
from pcl_ga.io.mesh_formats.painting import to_linear
from pcl_ga.io.mesh_formats.scans import TINTED
from pcl_ga.io.outputs import require_output
from pcl_ga.io.source import PathLike


def write_mesh(path: PathLike, mesh: Mesh, *, unit: str = "m") -> None:
    """Save a `mesh` at `path` as PLY, STL, OBJ or GLB, in `unit`.

    A PLY's texture goes beside it, as NAME_texture.png. OBJ colours the vertices, and STL is plain.
    """
    require_mesh_output(path, unit)
    path, mesh = Path(path), replace(mesh, vertices=mesh.vertices / metres_per(unit))
    kind = path.suffix.lower()[1:]
    write_bytes(path, _ply(mesh, path) if kind == "ply" else _by_trimesh(mesh, kind))


def require_mesh_output(path: PathLike, unit: str) -> None:
    require_output(path, ".ply", ".stl", ".obj", ".glb")
    if metres_per(unit) != 1 and Path(path).suffix.lower() == ".glb":
        raise InputError("GLB files are always in metres; leave out `unit=`")


def _by_trimesh(mesh: Mesh, kind: str) -> bytes:
    import trimesh
    from PIL import Image

    result = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    if kind == "glb" and mesh.texture is not None and mesh.uv is not None and mesh.colors is None:
        paint = trimesh.visual.material.PBRMaterial(
            baseColorTexture=Image.fromarray(mesh.texture), metallicFactor=0
        )
        result.visual = trimesh.visual.TextureVisuals(mesh.uv * (1, -1) + (0, 1), paint)
    elif (colors := mesh.with_vertex_colors().colors) is not None:
        shades = np.rint(255 * to_linear(colors / 255)) if kind == "glb" else colors
        result.visual.vertex_colors = shades.astype(np.uint8)
    content = result.export(file_type=kind)
    return content.encode() if isinstance(content, str) else content


def _ply(mesh: Mesh, path: Path) -> bytes:
    fields, comments = dict(zip("xyz", mesh.vertices.T, strict=True)), []
    fields.update(zip(("nx", "ny", "nz"), mesh.vertex_normals.T, strict=True))
    if mesh.colors is not None:
        fields.update(zip(("red", "green", "blue"), mesh.colors.T, strict=True))
    if mesh.uv is not None and mesh.texture is not None:
        from PIL import Image

        image = path.with_name(f"{path.stem}_texture.png")
        with written_whole(image) as temporary:
            Image.fromarray(mesh.texture).save(temporary, compress_level=1)
        comments = [f"comment TextureFile {image.name}", TINTED]
        fields.update(texture_u=mesh.uv[:, 0], texture_v=1 - mesh.uv[:, 1])
    return ply.encode({"vertex": fields, "face": {"vertex_indices": mesh.faces}}, comments)
