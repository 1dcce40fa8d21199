"""What the readers of mesh files share: the file, its limits, and the parts that they give."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga.core.transforms import Poses, dot, transform_points
from pcl_ga.io.source import FormatError, checked_size, content_of

MAX_BYTES, MAX_FACES, MAX_PARTS, MAX_CORNERS = 150_000_000, 2_000_000, 5_000, 10_000
SIMPLIFY = "simplify it, say with MeshLab's edge collapse"
type Array = NDArray[Any]


class Texture(NamedTuple):
    name: str
    content: bytes
    wraps: tuple[str, ...] = ("repeat", "repeat")
    """Along u and v: "repeat", "mirror" or "clamp" """


class Part(NamedTuple):
    """Triangles of one material."""

    vertices: Array
    faces: Array
    colors: ArrayLike | None = None
    """sRGB from 0 to 1, for all or for each vertex. They multiply the texture."""
    uv: Array | None = None
    """From the texture's top left"""
    texture: Texture | None = None

    def transformed(self, matrix: Poses) -> Part:
        faces = self.faces[:, ::-1] if np.linalg.det(matrix[:3, :3]) < 0 else self.faces
        return self._replace(vertices=transform_points(matrix, self.vertices), faces=faces)


class MeshFile:
    """A mesh file and those that it names. Its reader notes here what else it learns."""

    def __init__(self, path: Path, painted: bool) -> None:
        self.path, self.painted = path, painted
        self.opened: dict[Path, bytes] = {}
        self.content = self._open(path)
        self.metres_per_unit: float | None = None
        self.losses: set[str] = set()
        """Why colours are missing"""

    def find(self, name: str, within: Path | None = None) -> Path | None:
        """Exporters often write a path of the machine that they ran on, in any case."""
        folder = within or self.path.parent
        for named in (Path(text.strip('" ').replace("\\", "/")) for text in (name, unquote(name))):
            alike = (one for one in folder.iterdir() if one.name.lower() == named.name.lower())
            for places in ([folder / named, folder / named.name], alike):
                if found := next(filter(os.path.isfile, places), None):
                    return found
        return None

    def companion(self, name: str, within: Path | None = None) -> bytes:
        if not (found := self.find(name, within)):
            raise FormatError(f"it needs {name[-80:]!r}, which is missing; put that file beside it")
        return self._open(found)

    def _open(self, path: Path) -> bytes:
        if path not in self.opened:
            require_at_most(checked_size(path.stat()), MAX_BYTES, f"bytes in {path.name}")
            self.opened[path] = content_of(path)
        return self.opened[path]


def require_at_most(count: int, limit: int, things: str, cure: str = SIMPLIFY) -> None:
    if count > limit:
        raise FormatError(f"it has {count:,} {things}, over the limit of {limit:,}; {cure}")


def require_rows(rows: Array, count: int) -> Array:
    if rows.size and not 0 <= rows.min() <= rows.max() < count:
        raise FormatError("a face names a vertex that it lacks; export it again")
    return rows.astype(np.int64)


def triangulated(points: Array, counts: Array) -> tuple[Array, Array]:
    """Triangles as rows of `points`, which are the corners of polygons of `counts` corners each,
    and each triangle's polygon."""
    require_at_most(counts.max(initial=0), MAX_CORNERS, "corners in a line", "export triangles")
    sizes, starts = np.maximum(counts - 2, 0), np.cumsum(counts) - counts
    require_at_most(sizes.sum(), MAX_FACES, "faces")
    owners, firsts = np.arange(len(counts)).repeat(sizes), np.cumsum(sizes) - sizes
    seconds = starts[owners] + np.arange(len(owners)) - firsts[owners] + 1
    fans = np.column_stack([starts[owners], seconds, seconds + 1])
    if counts.max(initial=0) > 3:
        from mapbox_earcut import triangulate_float64

        normals = np.cross(*(points[fans[:, n]] - points[fans[:, 0]] for n in (1, 2)))
        overall = np.column_stack([np.bincount(owners, along) for along in normals.T])
        for one in np.unique(owners[dot(normals, overall[owners]) < 0]):  # a fan would overhang
            axis = np.abs(overall[one]).argmax()
            ring = points[starts[one] :][: counts[one], [axis - 2, axis - 1]].astype(float)
            ears = triangulate_float64(ring, np.array([len(ring)], np.uint32)).reshape(-1, 3)
            ears = ears if overall[one, axis] > 0 else ears[:, ::-1]
            fans[firsts[one] :][: sizes[one]] = starts[one]
            fans[firsts[one] :][: len(ears)] += ears
    return fans, owners


def part_of_corners(
    vertices: Array, rows: Array, colors: Any, uv: Array | None, texture: Texture | None
) -> Part:
    """From (F, 3) `rows` of vertices, and values for each corner, whose v runs upwards. Corners
    that agree share a vertex."""
    uv = None if texture is None or uv is None else uv.reshape(-1, 2) * [1, -1] + [0, 1]
    if colors is not None:
        colors = np.broadcast_to(colors, (*rows.shape, 3)).reshape(-1, 3)
    hashes = np.zeros(rows.size, np.uint64)  # as sorting whole rows of values is slow
    for values in (one for one in (colors, uv) if one is not None):
        for column in values.astype(np.float32).view(np.uint32).T:
            hashes = (hashes + column) * np.uint64(0x5851F42D4C957F2D)
    keys = require_rows(rows, len(vertices)).ravel() << 36 | (hashes >> 28).astype(np.int64)
    _, first, faces = np.unique(keys, return_index=True, return_inverse=True)
    colors, uv = (None if one is None else one[first] for one in (colors, uv))
    return Part(vertices[rows.ravel()[first]], faces.reshape(-1, 3), colors, uv, texture)


def grouped(labels: Array) -> Iterator[tuple[int, Array]]:
    """Each label, and the rows that have it."""
    order = labels.argsort(kind="stable")
    kinds, starts = np.unique(labels[order], return_index=True)
    return zip(kinds.tolist(), np.split(order, starts[1:]), strict=False)
