"""The faces and colours of a mesh file. Each format's reader gives parts, which are joined here."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from pcl_ga.core.mesh import Mesh, merged
from pcl_ga.core.transforms import norms
from pcl_ga.errors import InputError
from pcl_ga.io.mesh_formats import collada, gltf, scans, threemf, wavefront
from pcl_ga.io.mesh_formats.painting import painted_meshes
from pcl_ga.io.mesh_formats.parts import MAX_FACES, MAX_PARTS, MeshFile, require_at_most
from pcl_ga.io.source import COPY_AGAIN, FormatError

READERS = {
    ".glb": gltf.read, ".gltf": gltf.read, ".step": gltf.read_step, ".stp": gltf.read_step,
    ".obj": wavefront.read, ".ply": scans.read_ply, ".stl": scans.read_stl,
    ".dae": collada.read, ".3mf": threemf.read,
}  # fmt: skip
MAX_LAYERS = 300  # its area over its bounding sphere's, which sets the time to draw it


def read_triangles(path: Path, painted: bool = True) -> tuple[Mesh, float | None]:
    """The mesh in the file's own unit, and that unit in metres if the file states it."""
    import trimesh  # noqa: F401  # as a whole, or threads that import its parts may deadlock

    file, parts, faces, vertices = MeshFile(path, painted), [], 0, 0
    try:
        with np.errstate(all="ignore"):
            for part in READERS[path.suffix.lower()](file):
                if len(part.faces):
                    parts.append(part)
                faces, vertices = faces + len(part.faces), vertices + len(part.vertices)
                require_at_most(len(parts), MAX_PARTS, "parts", "join them")
                require_at_most(faces, MAX_FACES, "faces")
                require_at_most(vertices, 3 * MAX_FACES, "vertices")
            meshes = painted_meshes(parts, str(path))
            if not any(norms(mesh.face_areas).any() for mesh in meshes):
                raise FormatError(f"it has no triangles; export it as a mesh, or {COPY_AGAIN}")
            mesh = merged(meshes, str(path))
            mesh = mesh.select(np.arange(len(mesh.faces)))
            if not norms(mesh.face_areas).sum() < MAX_LAYERS * 4 * np.pi * mesh.radius**2 < 1e30:
                raise FormatError(f"its faces lie hundreds deep, as if scrambled; {COPY_AGAIN}")
    except FormatError, InputError, MemoryError:
        raise
    except Exception as error:  # a damaged file can cause any
        cause = " ".join(str(error).split())[:80] or type(error).__name__
        kind = path.suffix[1:].upper()
        raise FormatError(f"this is no sound {kind} file ({cause}); {COPY_AGAIN}") from None
    for loss in sorted(file.losses) if painted else ():
        warnings.warn(f"{path} is read without some of its colours: {loss}", stacklevel=1)
    return replace(mesh, files=tuple(file.opened)), file.metres_per_unit
