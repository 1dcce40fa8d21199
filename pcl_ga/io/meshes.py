"""Whole objects in files: which files they are, their unit, and their stray fragments."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from pcl_ga.core.closure import is_closed, is_one_sided, stray_faces
from pcl_ga.core.cloud import METRES_PER_UNIT, Cloud, Floats
from pcl_ga.core.mesh import MESH_SUFFIXES, Mesh
from pcl_ga.core.transforms import norms
from pcl_ga.errors import InputError, require_choice
from pcl_ga.io import pcd, ply
from pcl_ga.io.mesh_formats import read_triangles
from pcl_ga.io.mesh_formats.scans import ply_counts
from pcl_ga.io.source import FormatError, PathLike, blaming, checked_size, content_of

CLOUD_PARSERS = {".ply": ply.parse, ".pcd": pcd.parse}
KEPT_FACES = 150_000  # about a millimetre each; more would only slow the drawing
# The diagonals that show a unit. Between them, it could be millimetres, centimetres or inches.
SIZES_IN_UNIT = {"m": (0.003, 2.5), "mm": (30, 2500)}
LARGE = 1.0  # metres; few objects are, but many parts measure as many inches


def read_mesh(path: PathLike, *, unit: str | None = None) -> Mesh:
    """The whole object at `path`: a glTF, OBJ, PLY, COLLADA, 3MF, STL or STEP file, or a cloud of
    all its sides.

    `unit` is "m", "cm", "mm" or "in". Without it, the file's own is taken, or millimetres beside
    BOP's models_info.json, or else the size decides. A STEP file's own always is.
    """
    path = Path(path)
    require_choice("unit", unit, METRES_PER_UNIT)
    with blaming(path):
        if not _has_faces(path):
            cloud = _points(path)
            unit, scale = _unit(cloud.points, unit, None, path)
            mesh = Mesh.from_cloud(replace(cloud, points=cloud.points * scale))
            return replace(mesh, unit=unit, files=(path,))
        whole, stated = read_triangles(path)
        mesh = whole.select(~(strays := stray_faces(whole)))
        if strays.any():
            warnings.warn(
                f"{path}: left out {strays.sum():,} stray faces, far from the rest", stacklevel=2
            )
        is_step = path.suffix.lower() in (".step", ".stp")  # converted to metres already
        unit, scale = _unit(mesh.vertices, "m" if is_step else unit, stated, path)
        mesh = replace(mesh, vertices=mesh.vertices * scale).simplified(KEPT_FACES)
        return replace(mesh, unit="its own unit" if is_step else unit, files=whole.files)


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
            return not is_one_sided(read_triangles(path, painted=False)[0])
        cloud = _points(path)
        return len(cloud.source_shape) == 1 and is_closed(cloud)
    except InputError, FormatError, OSError:
        return False


def _unit(points: Floats, unit: str | None, stated: float | None, path: Path) -> tuple[str, float]:
    """Its name, and its length in metres. `stated` is the length that the file gives."""
    size = float(norms(np.ptp(points.astype(np.float64), axis=0)))
    if not (unit or stated) and path.with_name("models_info.json").is_file():
        unit = "mm"
    if not (unit or stated):
        unit = next((u for u, (low, high) in SIZES_IN_UNIT.items() if low <= size <= high), None)
        if not unit:
            raise FormatError(
                f"it measures {size:.3g} across, which does not show its unit; "
                "pass `unit='m'`, `unit='cm'`, `unit='mm'` or `unit='in'`"
            )
        if unit == "m" and size > LARGE:
            warnings.warn(
                f"{path} is taken to be {size:.3g} m across; if those are inches, pass `unit='in'`",
                stacklevel=3,
            )
    scale = METRES_PER_UNIT[unit] if unit else stated or 1
    names = (name for name, metres in METRES_PER_UNIT.items() if np.isclose(metres, scale))
    unit = next(names, f"units of {scale:g} m")
    if not (size * scale >= 0.001 and np.abs(points).max() * scale <= 20):
        raise FormatError(
            f"in {unit}, it is {size * scale:.3g} m across and reaches "
            f"{np.abs(points).max() * scale:.3g} m from its origin; check `unit=`, or centre it"
        )
    return unit, scale


def _has_faces(path: Path) -> bool:
    suffix = path.suffix.lower()
    checked_size(path.stat())
    if suffix not in (*MESH_SUFFIXES, *CLOUD_PARSERS):
        raise FormatError(f"unknown kind of model; give a {', '.join(MESH_SUFFIXES)} or .pcd")
    if suffix != ".ply":
        return suffix in MESH_SUFFIXES
    with path.open("rb") as file:
        return ply_counts(file.read(100_000)).get(b"face", 0) > 0


def _points(path: Path) -> Cloud:
    """In the file's own unit, which is not known yet."""
    table = CLOUD_PARSERS[path.suffix.lower()](content_of(path))
    cloud = table.to_cloud(str(path), {"unit": "mm"})
    return replace(cloud, points=cloud.points * 1000, viewpoint=cloud.viewpoint * 1000)
