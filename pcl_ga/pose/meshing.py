"""A closed, coloured mesh from the surfels that a camera saw of an object.

Near them, the solid is what lies behind them (moving least squares). Elsewhere it is what they
enclose: their winding number, which is the solution of Poisson's equation (Kazhdan et al., 2006).
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Mask, as_floats
from pcl_ga.core.geometry import KdTree
from pcl_ga.core.isosurface import isosurface
from pcl_ga.core.mesh import Mesh
from pcl_ga.core.planes import Outline
from pcl_ga.core.transforms import Vectors, dot, inverse, norms, unit
from pcl_ga.pose.fusion import emptiness, fuse
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.surfels import COLOR, NORMAL, POINT, Surfels
from pcl_ga.pose.views import prepare_views

VOXELS, FINEST_VOXEL = 110, 0.0012  # across a mesh, and metres
NEIGHBOURS = 16
# In voxels, whose side is the surfels' spacing:
WALL = 1.5  # the thinnest that the grid holds without holes
BAND = 2.5  # from a surfel, within which it decides
MARGIN = 6
LEVEL = 0.4  # the winding number of a guessed surface: at 0.5 it is flat, and most things bulge
FOOT = 0.02  # metres over the table, within which a side that ends is carried on down to it
LOST = 0.005  # metres over the table, under which readings pass for the table's
BARE_SIDE, BARE_FLOOR = 0.06, 0.35  # of the views; many lose a floor that is there
SPECK = 0.01  # of the volume
SIDES = ("+x", "+y", "+z", "-x", "-y", "-z")
MISSING = 0.5  # of a side's area


class Reconstruction(NamedTuple):
    mesh: Mesh
    is_seen: Mask
    """For each vertex, whether a view shows it. The rest only closes the mesh."""

    @property
    def seen_share(self) -> float:
        """Of the mesh's area."""
        return float(np.average(self._seen_faces, weights=norms(self.mesh.face_areas)))

    @property
    def missing_sides(self) -> list[str]:
        """The axes of its frame, such as "-z", from which most of what shows was never seen."""
        areas = np.maximum(np.hstack([self.mesh.face_areas, -self.mesh.face_areas]), 0)
        shares = 1 - self._seen_faces @ areas / areas.sum(axis=0)
        return [side for side, share in zip(SIDES, shares, strict=True) if share > MISSING]

    @property
    def _seen_faces(self) -> Vectors:
        return self.is_seen[self.mesh.faces].mean(axis=1)


class Support(NamedTuple):
    plane: Vectors
    emptiness: Callable[[Floats], Floats]
    """The share of the views that looked through each of some places"""

    def heights(self, points: Vectors) -> Vectors:
        return points @ self.plane[:3] + self.plane[3]

    def bareness(self, points: Vectors) -> Floats:
        """As `emptiness`, but asked a little higher up, where views don't lose what is there."""
        lifts = np.maximum(LOST - self.heights(points), 0)
        return self.emptiness(points + lifts[:, None] * self.plane[:3])


def reconstruction_of(
    model: ObjectModel, clouds: Sequence[Cloud], recordings: Sequence[str], base: Vectors | None
) -> Reconstruction:
    """The mesh of a registered model's views. The `base` closes it, unless a view is from below."""
    poses = model.view_poses
    views = prepare_views(clouds, recordings, model.name, fineness=4)
    views = [view for view in views if np.isfinite(poses[view.number, 0, 0])]
    to_cameras = np.array([view.from_cloud @ poses[view.number] for view in views])
    if base is not None and (inverse(to_cameras)[:, :, 3] @ base).min() < 0:
        base = None
    pixel = float(np.median([view.image.pixel_size for view in views]))
    voxel = max(model.diameter / VOXELS, FINEST_VOXEL, pixel)
    parts, images = [view.patch.surfels for view in views], [view.image for view in views]
    surfels, weights = fuse(parts, images, to_cameras, voxel)
    sight = partial(emptiness, images=images, poses=to_cameras, size=model.diameter)
    table = None if base is None else Support(base, sight)
    return _meshed(surfels, weights, voxel, table, model.has_color)


def _meshed(
    surfels: Surfels, weights: Vectors, voxel: float, table: Support | None, has_color: bool
) -> Reconstruction:
    """`weights` count each surfel's readings. The `table` closes the underside."""
    from scipy import ndimage  # slow to import

    seen = _smoothed(surfels, weights, voxel)
    shell = _thickened(seen, voxel)
    if table:
        shell = np.concatenate([shell, _skirt(shell, voxel, table)])
    corner = shell[POINT].min(axis=0) - MARGIN * voxel
    shape = 2 * (np.ptp(shell[POINT], axis=0) / voxel / 2 + MARGIN + 1).astype(int)
    points, normals = as_floats((shell[POINT] - corner) / voxel), shell[NORMAL]

    depths = np.clip(8 * (LEVEL - _winding_numbers(points, normals, shape)), -BAND, BAND)
    is_near = np.zeros(shape, bool)
    is_near[*np.rint(points).astype(int).T] = True
    places = np.argwhere(ndimage.maximum_filter(is_near, 2 * int(BAND) + 1))
    heights, trust = _heights_over(as_floats(places), points, normals)
    depths[*places.T] += trust * (heights - depths[*places.T])
    if table:
        cells = as_floats(np.indices(tuple(depths.shape)).reshape(3, -1).T * voxel + corner)
        levels = table.heights(cells).reshape(shape) / voxel
        is_floor = _floor(cells, shell[POINT], voxel, table).reshape(shape)
        depths[is_floor] = depths.clip(max=levels - WALL)[is_floor]
        depths = depths.clip(min=-levels)

    vertices, faces = isosurface(_solid(as_floats(depths)))
    vertices = as_floats(vertices * voxel + corner)
    rows, squared = _neighbours(seen[POINT], vertices, 4)
    colors = None
    if has_color:
        shares = 1 / (squared + 0.1 * voxel**2) ** 2
        shares /= shares.sum(axis=1, keepdims=True)
        colors = np.rint(np.einsum("nk,nki->ni", shares, seen[COLOR][rows])).astype(np.uint8)
    mesh = Mesh(vertices, faces, colors)
    is_seen = (squared < (BAND * voxel) ** 2) & (
        dot(seen[NORMAL][rows], mesh.vertex_normals[:, None]) > 0.4
    )
    return Reconstruction(mesh, is_seen.any(axis=1))


def _neighbours(points: Floats, places: Floats, k: int = NEIGHBOURS) -> tuple[Vectors, Floats]:
    return KdTree(points).nearest(places, min(k, len(points)))


def _smoothed(surfels: Surfels, weights: Vectors, voxel: float) -> Surfels:
    """Each moved onto the mean of its neighbours that face alike, so that noise has no layers."""
    surfels = surfels.copy()
    points, normals = surfels[POINT], surfels[NORMAL]
    rows, squared = _neighbours(points, points)
    for _ in range(2):
        likeness = np.maximum(dot(normals[rows], normals[:, None]), 0) ** 2
        shares = weights[rows] * likeness * np.exp(-squared / (2 * voxel) ** 2)
        shares /= shares.sum(axis=1, keepdims=True)
        normals[:] = unit(np.einsum("nk,nki->ni", shares, normals[rows]))
        # Along the mean of both normals, a neighbour on a curved surface has no height.
        rises = dot(points[rows] - points[:, None], unit(normals[rows] + normals[:, None]))
        points += dot(shares, rises)[:, None] * normals
    return surfels


def _thickened(surfels: Surfels, voxel: float) -> Surfels:
    """With the two sides of a thin wall, which noise may even have swapped, moved apart."""
    from scipy.spatial import KDTree

    points, normals, reach = surfels[POINT], surfels[NORMAL], 2.5 * WALL * voxel
    # In this space a surfel's nearest is the nearest that faces the other way.
    tree = KDTree(np.hstack([points, -reach * normals]))
    gaps, rows = tree.query(np.hstack([points, reach * normals]), 4, distance_upper_bound=reach)
    is_opposite = np.isfinite(gaps)
    across = dot(points[:, None] - points[np.where(is_opposite, rows, 0)], normals[:, None])
    lacks = dot(is_opposite, WALL * voxel - across) / np.maximum(is_opposite.sum(axis=1), 1)
    thickened = surfels.copy()
    thickened[POINT] += np.maximum(lacks, 0)[:, None] / 2 * normals
    return thickened


def _skirt(surfels: Surfels, voxel: float, table: Support) -> Surfels:
    """What is cut from a table lacks its lowest millimetres. These go on from its lower edges."""
    up, tree = table.plane[:3], KdTree(surfels[POINT])
    low = surfels[(table.heights(surfels[POINT]) < FOOT) & (np.abs(surfels[NORMAL] @ up) < 0.85)]
    if len(low) == 0:
        return low
    # What faces up would flare out without end, so it drops straight.
    low[NORMAL] = unit(low[NORMAL] - np.maximum(low[NORMAL] @ up, 0)[:, None] * up)
    down = unit((low[NORMAL] @ up)[:, None] * low[NORMAL] - up)
    is_edge = tree.nearest(low[POINT] + 2.5 * voxel * down)[1][:, 0] > (1.8 * voxel) ** 2
    lengths = np.arange(voxel, 2 * FOOT, voxel)
    skirt = low[is_edge, None].repeat(len(lengths), axis=1)
    skirt[POINT] += lengths[:, None] * down[is_edge, None]
    is_over = table.heights(skirt[POINT]) > -voxel / 2
    shares = table.bareness(skirt[POINT].reshape(-1, 3)).reshape(is_over.shape)
    is_bare = is_over & (shares > BARE_SIDE)
    return skirt[is_over & ~is_bare.any(axis=1, keepdims=True)]  # a handle stands on nothing


def _floor(places: Floats, shell: Floats, voxel: float, table: Support) -> Mask:
    """The places on the table that the shell's foot encloses, or that it hides from all views."""
    from scipy import ndimage

    foot, is_floor = shell[table.heights(shell) < LOST], np.zeros(len(places), bool)
    rows = np.flatnonzero(np.abs(table.heights(places) - voxel) < 2 * voxel)
    if len(foot) and len(rows):
        axes = np.linalg.svd(table.plane[None, :3])[2][1:]
        foot, flat = as_floats(foot @ axes.T), places[rows] @ axes.T
        is_within = Outline.of(foot).margins(flat) > 2 * voxel
        rows, shares = rows[is_within], table.bareness(places[rows[is_within]])
        cells = ((np.vstack([flat[is_within], foot]) - foot.min(axis=0)) / (3 * voxel)).astype(int)
        is_closed = np.zeros(cells.max(axis=0) + 1, bool)
        is_closed[*cells[np.append(shares < BARE_SIDE, np.ones(len(foot), bool))].T] = True
        holes = ndimage.binary_dilation(
            ndimage.binary_fill_holes(is_closed) & ~is_closed, iterations=2
        )
        is_floor[rows] = shares < np.where(holes[*cells[: len(rows)].T], BARE_FLOOR, BARE_SIDE)
    return is_floor


def _winding_numbers(points: Floats, normals: Floats, shape: Vectors) -> Floats:
    """1 within the surface, and 0 outside. On a grid of half the resolution, which is wide enough
    that the surface's periodic copies hardly count."""
    from scipy import fft, ndimage

    rows, squared = _neighbours(points, points)
    is_alike = dot(normals[rows], normals[:, None]) > 0
    areas = np.pi * 1.2**2 / (is_alike * np.exp(-squared / 1.2**2)).sum(axis=1)
    fluxes = normals * np.minimum(areas, 2)[:, None] / 4
    size = [fft.next_fast_len(int(side / 2 + 0.2 * shape.max()), real=True) for side in shape]
    cells = np.ravel_multi_index(tuple(np.rint(points / 2).astype(int).T), size, mode="wrap")
    waves = np.meshgrid(
        *map(fft.fftfreq, size[:2]), fft.rfftfreq(size[2]), indexing="ij", sparse=True
    )
    divergence = sum(
        fft.rfftn(as_floats(np.bincount(cells, along, np.prod(size)).reshape(size))) * wave
        for along, wave in zip(fluxes.T, waves, strict=True)
    )
    squares = sum(wave**2 for wave in waves) + 1e-12
    numbers = fft.irfftn(divergence * (1j / (2 * np.pi) * np.exp(-10 * squares) / squares), size)
    numbers -= np.median(numbers)
    return as_floats(
        ndimage.affine_transform(numbers, [0.5] * 3, output_shape=tuple(shape), order=1)
    )


def _heights_over(places: Floats, points: Floats, normals: Floats) -> tuple[Floats, Floats]:
    """How far each place lies before the nearest surface, and from 0 to 1 how far that holds."""
    rows, squared = _neighbours(points, places, NEIGHBOURS // 2)
    facing = normals[rows]
    heights = dot(places[:, None] - points[rows], facing)
    shares = np.exp(squared[:, :1] - squared) * (dot(facing, facing[:, :1]) > -0.2)
    aside = np.sqrt(np.maximum(squared - heights**2, 0).min(axis=1))
    trust = np.clip(2 * (1.3 - aside), 0, 1) * np.clip(BAND - np.sqrt(squared[:, 0]), 0, 1)
    return dot(shares, heights) / shares.sum(axis=1), trust


def _solid(depths: Floats) -> Floats:
    """Without specks, and without hollows that nothing leads to."""
    from scipy import ndimage

    components, _ = ndimage.label(depths < 0)
    sizes = np.bincount(components.ravel())
    depths[((sizes < SPECK * sizes[1:].sum()) & (np.arange(len(sizes)) > 0))[components]] = 1
    spaces, _ = ndimage.label(np.pad(depths >= 0, 1, constant_values=True))
    depths[spaces[1:-1, 1:-1, 1:-1] > 1] = -1
    return depths
