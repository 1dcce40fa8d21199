"""The whole surface of an object, as triangles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga._native import render as native, scene
from pcl_ga.core.camera import Intrinsics
from pcl_ga.core.cloud import Cloud, Colors, Doubles, Floats, Indices, Mask, as_floats
from pcl_ga.core.geometry import local_planes, voxel_down_sample
from pcl_ga.core.transforms import (
    Poses,
    Vectors,
    dot,
    norms,
    rigid_transforms,
    transform_points,
    unit,
)
from pcl_ga.errors import InputError

# Where one object is stored in several forms, the first of these stands for it.
MESH_SUFFIXES = (".glb", ".obj", ".ply", ".gltf", ".dae", ".3mf", ".stl", ".step", ".stp")
MAX_SAMPLES = 2_000_000
MAX_TILES = 20_000  # that stand for a cloud; more would only slow the drawing
MAX_ATLAS_PIXELS = 4096**2


class Surface(NamedTuple):
    points: Floats
    normals: Floats
    """Outward"""
    colors: Colors | None


@dataclass(frozen=True, eq=False, repr=False)
class Mesh:
    """Triangles in metres, in the object's own frame. Make one with `pcl_ga.read_mesh`.

    The surface's colour is that of the vertices times that of the texture. It may have neither.
    """

    vertices: Floats
    """(V, 3)"""
    faces: NDArray[np.int32]
    """(F, 3) rows of `vertices`"""
    colors: Colors | None = None
    """(V, 3) red, green and blue"""
    uv: Floats | None = None
    """(V, 2) places in the texture, from (0, 0) at its top left to (1, 1)"""
    texture: Colors | None = None
    """(height, width, 3)"""
    name: str = "the mesh"
    unit: str | None = None
    """That which its file was read in"""
    files: tuple[Path, ...] = ()
    """Those that it was read from, with materials and textures"""

    def __post_init__(self) -> None:
        # Native code trusts these arrays, so no mesh exists without the checks.
        def require(field: str, kind: type, *shape: int | None) -> None:
            array = np.require(getattr(self, field), kind, ["C", "A"])
            fits = [
                wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=False)
            ]
            if not (array.size and array.ndim == len(shape) and all(fits)):
                wanted = ", ".join(str(size or "N") for size in shape)
                raise InputError(f"{self.name}: its {field} must be ({wanted}), not {array.shape}")
            if kind is np.float32 and not np.isfinite(array).all():
                raise InputError(f"{self.name}: its {field} hold NaN or infinity; export it again")
            vars(self)[field] = array

        require("vertices", np.float32, None, 3)
        require("faces", np.int32, None, 3)
        if self.faces.min() < 0 or self.faces.max() >= len(self.vertices):
            raise InputError(f"{self.name}: a face names a vertex that it lacks; export it again")
        if self.colors is not None:
            require("colors", np.uint8, len(self.vertices), 3)
        if self.texture is not None:
            require("texture", np.uint8, None, None, 3)
            require("uv", np.float32, len(self.vertices), 2)

    @classmethod
    def from_cloud(cls, cloud: Cloud) -> Mesh:
        """A small tile at each point of a cloud that covers a whole object."""
        leaf = max(float(norms(np.ptp(cloud.points, axis=0))) / 300, 1e-4)
        while len(cloud := voxel_down_sample(cloud, leaf)) > MAX_TILES:
            leaf *= 1.25
        if len(cloud) < 10:
            raise InputError(f"{cloud.name} has too few points to be a whole object")
        _, squared, _, axes = local_planes(cloud.points, 10)
        reach = np.sqrt(np.minimum(squared[:, 6], 2 * np.median(squared[:, 6])))
        corners = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]) @ axes[:, 1:] * reach[:, None, None]
        faces = 4 * np.arange(len(cloud))[:, None, None] + [[0, 1, 2], [0, 2, 3]]
        return cls(
            (cloud.points[:, None] + corners).reshape(-1, 3),
            faces.reshape(-1, 3).astype(np.int32),
            None if cloud.colors is None else cloud.colors.repeat(4, axis=0),
            name=cloud.name,
        )

    def __repr__(self) -> str:
        kind = "coloured" if self.has_color else "plain"
        return f"<Mesh {self.name!r}: {len(self.faces):,} {kind} faces>"

    @property
    def object(self) -> str:
        """The name of the object. That of a mesh from a file is the file's, less its ending."""
        path = PurePath(self.name)
        return path.stem if path.suffix.lower() in (*MESH_SUFFIXES, ".pcd") else self.name

    @property
    def has_color(self) -> bool:
        return self.colors is not None or self.texture is not None

    @cached_property
    def bounds(self) -> Doubles:
        """(2, 3): the lowest and the highest coordinates."""
        axes = np.ascontiguousarray(self.vertices.T, np.float64)
        return np.array([axes.min(axis=1), axes.max(axis=1)])

    @property
    def centre(self) -> Doubles:
        """That of `bounds`."""
        return self.bounds.mean(axis=0)

    @cached_property
    def radius(self) -> float:
        """Of the ball about `centre` that holds it."""
        return float(norms(self.vertices - self.centre).max())

    @cached_property
    def extremes(self) -> Floats:
        """The outermost vertex along each of many directions: nearly its convex hull."""
        directions = np.array_split(as_floats(sphere_directions(512)), 32)
        rows = [(some @ self.vertices.T).argmax(axis=1) for some in directions]
        return self.vertices[np.unique(rows)]

    @cached_property
    def diameter(self) -> float:
        """The greatest distance between two vertices, to 1%."""
        return float(norms(self.extremes[:, None] - self.extremes).max())

    @cached_property
    def face_areas(self) -> Floats:
        """(F, 3): each face's normal, as long as its area."""
        a, b, c = (self.vertices.take(rows, axis=0) for rows in self.faces.T)
        return as_floats(np.cross(b - a, c - a) / 2)

    @cached_property
    def vertex_normals(self) -> Floats:
        rows, count = self.faces.ravel(), len(self.vertices)
        sums = [np.bincount(rows, along.repeat(3), count) for along in self.face_areas.T]
        return as_floats(unit(np.column_stack(sums)))

    def transformed(self, transform: ArrayLike) -> Mesh:
        """The mesh under a 4 × 4 `transform`, which may stretch it too."""
        return replace(self, vertices=transform_points(np.asarray(transform), self.vertices))

    def depth_image(self, pose: Poses, intrinsics: Intrinsics, shape: tuple[int, int]) -> Floats:
        """Exact depths in metres, and 0 beside the mesh.

        `pose` takes it to a camera with these `intrinsics`, whose `shape` is (height, width).
        """
        camera = pinhole(intrinsics, shape)
        return native.draw_depth(self.vertices, self.faces, as_floats(pose).reshape(4, 4), camera)

    def surface(self, spacing: float) -> Surface:
        """Points about `spacing` apart on all that can be seen from outside.

        Inner parts are left out, and the normals don't rely on the order of a face's corners.
        """
        areas = norms(self.face_areas).astype(np.float64)
        count = int(min(8 * areas.sum() / spacing**2 + 100, MAX_SAMPLES))
        ends = np.cumsum(areas)
        faces = np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])
        shares = np.random.default_rng(0).dirichlet(np.ones(3), count).astype(np.float32)
        points = self._blend(self.vertices, faces, shares)
        normals = unit(self.face_areas)[faces]

        # Of each voxel, the point nearest its middle; of a thin wall, one for each side.
        scaled = (points - self.bounds[0]) / spacing + 0.25
        cells = scaled.astype(np.int64)
        keys = np.ravel_multi_index(tuple(cells.T), tuple(cells.max(axis=0) + 1))
        order = np.argsort(norms(scaled - cells - 0.5))
        _, first, cell_of = np.unique(keys[order], return_index=True, return_inverse=True)
        is_behind = dot(normals[order], normals[order[first]][cell_of]) < -0.5
        kept = order[np.unique(2 * cell_of + is_behind, return_index=True)[1]]

        sides = self._visible_sides(points[kept], normals[kept])
        kept, sides = kept[sides != 0], sides[sides != 0]
        colors = self._colors_at(faces[kept], shares[kept])
        return Surface(points[kept], as_floats(normals[kept] * sides[:, None]), colors)

    def simplified(self, max_faces: int) -> Mesh:
        """With at most `max_faces`, by joining near vertices, which take on a texture's colours."""
        mesh, leaf = self, float(np.sqrt(2 * norms(self.face_areas).sum() / max_faces))
        colors = self.with_vertex_colors().colors if len(self.faces) > max_faces else None
        while len(mesh.faces) > max_faces:
            leaf = max(1.2 * leaf, self.radius / 1000)
            cube, count = scene.number_voxels(as_floats(self.vertices - self.centre), leaf)
            faces = cube[self.faces]
            faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
            means = None if colors is None else scene.group_means(as_floats(colors), cube, count)
            shades = None if means is None else np.rint(means).astype(np.uint8)
            mesh = Mesh(
                scene.group_means(self.vertices, cube, count), faces, shades, name=self.name
            )
        return mesh

    def select(self, faces: Indices | Mask) -> Mesh:
        """The `faces` that a mask or an index array picks, and no vertex that they don't use."""
        is_used = np.bincount(self.faces[faces].ravel(), minlength=len(self.vertices)) > 0
        return replace(
            self,
            vertices=self.vertices[is_used],
            faces=(np.cumsum(is_used, dtype=np.int32) - 1)[self.faces[faces]],
            colors=None if self.colors is None else self.colors[is_used],
            uv=None if self.uv is None else self.uv[is_used],
        )

    def with_vertex_colors(self) -> Mesh:
        """Without its texture, whose colours pass to the vertices."""
        if self.uv is None or self.texture is None:
            return self
        colors = _tinted(_texels(self.texture, self.uv), self.colors)
        return Mesh(self.vertices, self.faces, colors, name=self.name)

    def _blend(self, values: NDArray[Any], faces: Indices, shares: Floats) -> Floats:
        return np.einsum("nc,nci->ni", shares, values.take(self.faces[faces], axis=0))

    def _colors_at(self, faces: Indices, shares: Floats) -> Colors | None:
        tints = None
        if self.colors is not None:
            tints = np.rint(self._blend(self.colors, faces, shares)).astype(np.uint8)
        if self.uv is None or self.texture is None:
            return tints
        return _tinted(_texels(self.texture, self._blend(self.uv, faces, shares)), tints)

    def _visible_sides(self, points: Floats, normals: Floats) -> NDArray[Any]:
        """1 where cameras all round see the side that the normal is on, −1 the other, 0 neither."""
        size, distance = 160, 10 * self.radius
        pitch, middle = 2.05 * self.radius / size, (size - 1) / 2
        lens = Intrinsics(distance / pitch, distance / pitch, middle, middle)
        fronts, backs = np.zeros((2, len(points)))
        for pose in looking_at(self.centre, sphere_directions(40), distance):
            x, y, z = transform_points(pose, points).T
            rows, columns = (np.rint(lens.fx * along / z + middle).astype(int) for along in (y, x))
            depth = self.depth_image(pose, lens, (size, size))[rows, columns]
            facing = -normals @ pose[2, :3]
            is_seen = (np.abs(facing) > 0.3) & ((depth == 0) | (z < depth + 1.5 * pitch))
            fronts += is_seen & (facing > 0)
            backs += is_seen & (facing < 0)
        # A wall thinner than a pixel is seen from both sides, and then the corners' order decides.
        return np.where(backs > 3 * fronts, -1, np.sign(fronts))


def merged(parts: Sequence[Mesh], name: str = "the mesh") -> Mesh:
    """One mesh of several, with their textures side by side in one. Plain parts turn white."""
    if len(parts) == 1:
        return replace(parts[0], name=name)
    starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
    faces = [part.faces + start for part, start in zip(parts, starts, strict=False)]
    colors = uv = atlas = None
    if any(part.colors is not None for part in parts):
        colors = np.full((starts[-1], 3), 255, np.uint8)
        for part, start in zip(parts, starts, strict=False):
            if part.colors is not None:
                colors[start : start + len(part.colors)] = part.colors
    if any(part.texture is not None for part in parts):
        uv, atlas = _atlas(parts)
    vertices = np.concatenate([part.vertices for part in parts])
    return Mesh(vertices, np.concatenate(faces), colors, uv, atlas, name)


def is_default_color(colors: NDArray[Any] | None) -> bool:
    """Programs give a plain part one light grey, white or pure black. A dark grey was chosen."""
    return colors is None or bool(np.ptp(colors) <= 4 and not 0 < colors.max() < 90)


def sphere_directions(count: int) -> Vectors:
    """Unit vectors spread evenly, along a spiral from +z to −z."""
    steps = np.arange(count) + 0.5
    z, turns = 1 - 2 * steps / count, np.pi * (3 - np.sqrt(5)) * steps
    return np.column_stack([np.sqrt(1 - z * z) * f(turns) for f in (np.cos, np.sin)] + [z])


def looking_at(target: ArrayLike, directions: Vectors, distance: float) -> Poses:
    """From the world to upright cameras that stand in these directions from `target`; z is up."""
    ahead = -unit(np.asarray(directions, np.float64))
    right = unit(np.cross(ahead, [0, 1e-9, 1]))
    rotations = np.stack([right, np.cross(ahead, right), ahead], axis=-2)
    return rigid_transforms(np.asarray(target, np.float64), np.array([0, 0, distance]), rotations)


def pinhole(intrinsics: Intrinsics, shape: tuple[int, int]) -> dict[str, float]:
    """A camera as the rasteriser takes it."""
    return {**vars(intrinsics), "height": shape[0], "width": shape[1]}


def _texels(texture: Colors, uv: Floats) -> Colors:
    size = np.array(texture.shape[1::-1])
    columns, rows = np.clip(uv * size, 0, size - 1).astype(int).T
    return texture[rows, columns]


def _tinted(colors: Colors, tints: Colors | None) -> Colors:
    return colors if tints is None else np.rint(colors * (tints / 255)).astype(np.uint8)


def _atlas(parts: Sequence[Mesh]) -> tuple[Floats, Colors]:
    white = np.full((1, 1, 3), 255, np.uint8)
    textures = [white if part.texture is None else part.texture for part in parts]
    tiles = {id(texture): texture for texture in textures}
    while True:
        corners, shape = _shelved(tiles)
        if shape[0] * shape[1] <= MAX_ATLAS_PIXELS:
            break
        tiles = {key: tile[::2, ::2] for key, tile in tiles.items()}
    atlas = np.zeros((*shape, 3), np.uint8)
    places = []
    for part, texture in zip(parts, textures, strict=True):
        tile, (top, left) = tiles[id(texture)], corners[id(texture)]
        height, width = tile.shape[:2]
        atlas[top : top + height, left : left + width] = tile
        uv = np.zeros((len(part.vertices), 2)) if part.uv is None else part.uv.clip(0, 1)
        places.append((uv * [width - 1, height - 1] + [left + 0.5, top + 0.5]) / shape[::-1])
    return as_floats(np.concatenate(places)), atlas


def _shelved(tiles: dict[int, Colors]) -> tuple[dict[int, tuple[int, int]], tuple[int, int]]:
    """Each tile's top and left in a near square, which loses least when a gallery shrinks it."""
    side = np.sqrt(sum(tile.size / 3 for tile in tiles.values()))
    corners, top, left, bottom, right = {}, 0, 0, 0, 0
    for key, tile in sorted(tiles.items(), key=lambda one: -len(one[1])):
        if left >= side:
            top, left = bottom, 0
        corners[key], left = (top, left), left + tile.shape[1]
        bottom, right = max(bottom, top + len(tile)), max(right, left)
    return corners, (bottom, right)
