"""A cloud as voxels with positions, colours and normals: what every segmenter works on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native import scene as native
from pcl_ga._native.points import all_below
from pcl_ga.core.cloud import Cloud, Floats, Indices, as_floats
from pcl_ga.core.geometry import MAX_COORDINATE, Normals, estimate_normals
from pcl_ga.core.transforms import dot, norms, unit
from pcl_ga.errors import InputError

type Edges = NDArray[np.int32]
"""(E, 2) vertex numbers; each pair once, and no vertex with itself"""
SPARSEST_LEAF = 0.02  # metres; a cloud that doesn't fill such voxels has no surfaces to speak of
MIN_PART_AREA, MIN_PART_VOXELS = 0.00125, 15  # m² and voxels; a segment under either is a speck
NORMAL_RADIUS = 2.2  # leaves: about 15 neighbours
NOISE_RADIUS = 2  # times the depth noise, where that is more
# Metres off a plane that a Kinect may put a point: close up, so much more at 1 m, and at most.
NOISE_FLOOR, NOISE_GROWTH, MAX_NOISE = 0.004, 0.003, 0.04


class Contacts(NamedTuple):
    """How the two ends of each edge lie to each other."""

    length: Floats
    convexity: Floats
    """About the angle by which the surface bends; negative in a crease"""
    step: Floats
    """How far one end lies over the other's surface, in units of the depth noise"""
    turn: Floats
    """1 − cosine of the angle between the normals"""
    color_difference: Floats


@dataclass(frozen=True, eq=False)
class Voxels:
    leaf: float
    points: Floats
    colors: Floats
    """Mean red, green and blue from 0 to 255; black if the cloud has no colour"""
    normals: Floats
    curvatures: Floats
    noise: Floats
    """See `depth_noise`"""

    def __len__(self) -> int:
        return len(self.points)

    @property
    def least_part(self) -> int:
        """Fewer voxels than this are a speck."""
        return max(round(MIN_PART_AREA / self.leaf**2), MIN_PART_VOXELS)

    def select(self, rows: Indices) -> Voxels:
        arrays = (self.points, self.colors, self.normals, self.curvatures, self.noise)
        return Voxels(self.leaf, *(array.take(rows, axis=0) for array in arrays))

    def merged(self, groups: Indices, count: int) -> Voxels:
        """One voxel for each group below `count`, with the means of its members."""
        groups = groups.astype(np.int32, copy=False)
        scalars = np.column_stack([self.curvatures, self.noise, self.noise])
        points, colors, normals, scalars = (
            native.group_means(rows, groups, count)
            for rows in (self.points, self.colors, self.normals, scalars)
        )
        return Voxels(self.leaf, points, colors, unit(normals), scalars[:, 0], scalars[:, 1])

    def touching(self) -> Edges:
        """Each voxel with its 26 neighbours."""
        cells = np.floor(self.points.astype(np.float64) / self.leaf)
        return native.near_pairs(cells.astype(np.float32), 1.9)

    def within(self, leaves: float) -> Edges:
        return native.near_pairs(self.points, leaves * self.leaf)

    def contacts(self, edges: Indices) -> Contacts:
        surface = map(as_floats, (self.points, self.normals, self.colors, self.noise))
        points, normals, colors, noise = surface
        pairs = np.ascontiguousarray(edges, np.int32)
        return Contacts(*native.contacts(points, normals, colors, noise, self.leaf, pairs))


def voxelise(
    cloud: Cloud, leaf: float, max_voxels: int, roughness: float = 1, grows: bool = True
) -> tuple[Voxels, Indices]:
    """The voxels, and each point's voxel.

    The leaf `grows` for a sparse cloud, and for a vast one in any case.
    `roughness` is the sensor's depth noise over a Kinect's.
    """
    points = as_floats(cloud.points)
    if len(points) == 0 or not all_below(points, MAX_COORDINATE):
        raise InputError(
            f"{cloud.name} needs points, all within {MAX_COORDINATE:,.0f} m of the origin"
        )
    while True:
        voxel_of_point, count = native.number_voxels(points, leaf)
        centres = native.group_means(points, voxel_of_point, count)
        if count > max_voxels:
            leaf *= max(1.25, (count / max_voxels) ** 0.5)
        elif grows and leaf < SPARSEST_LEAF and crowding(centres, voxel_of_point, 4 * leaf) < 12:
            leaf *= 1.25  # a surface without holes has 4 × 4 or more
        else:
            break

    colors = np.zeros_like(centres)
    if cloud.colors is not None:
        channels = np.ascontiguousarray(cloud.colors, np.float32)
        colors = native.group_means(channels, voxel_of_point, count)
    noise = depth_noise(centres, cloud.viewpoint)
    normals, curvatures = _normals(centres, leaf, roughness * noise, cloud.viewpoint)
    return Voxels(leaf, centres, colors, normals, curvatures, noise), voxel_of_point


def crowding(centres: Floats, voxel_of_point: Indices, block_size: float) -> float:
    """How many voxels share a cube of that size with the typical point."""
    block, _ = native.number_voxels(centres, block_size)
    return float(np.median(np.bincount(block)[block[voxel_of_point[::16]]]))


def _normals(centres: Floats, leaf: float, noise: Floats, viewpoint: Floats) -> Normals:
    """From wider neighbourhoods where depth is noisier. A lonely voxel faces the sensor."""
    wanted = np.maximum(NOISE_RADIUS * noise / (NORMAL_RADIUS * leaf), 1)
    widening = np.minimum(np.rint(2 * wanted) / 2, 2)
    normals, curvatures = np.empty_like(centres), np.empty(len(centres), np.float32)
    for factor in np.unique(widening):
        rows = np.flatnonzero(widening == factor)
        normals[rows], curvatures[rows] = estimate_normals(
            centres,
            float(factor * NORMAL_RADIUS * leaf),
            at=centres[rows],
            viewpoint=viewpoint,
        )
    lonely = np.isnan(normals[:, 0])
    sight = viewpoint - centres[lonely]
    normals[lonely], curvatures[lonely] = unit(sight), 1 / 3  # as dust has
    return Normals(normals, curvatures)


def depth_noise(points: Floats, viewpoint: Floats) -> Floats:
    """How far off a flat surface a Kinect may put each point: it grows with range²."""
    sight = points - viewpoint
    return np.minimum(NOISE_FLOOR + NOISE_GROWTH * dot(sight, sight), MAX_NOISE)


def tint_differences(first: Floats, second: Floats) -> Floats:
    """Between colours. Lightness counts little, as shade changes it."""
    shift = np.log((first + 10) / (second + 10))
    return norms(shift - 0.8 * (shift @ np.full((3, 1), 1 / 3, np.float32)))


def labels_of_voxels(point_labels: Indices, voxel_of_point: Indices, count: int) -> Indices:
    """For each voxel, the label of one of its points."""
    labels = np.empty(count, np.int32)
    labels[voxel_of_point] = point_labels
    return labels


def connected_components(edges: Indices, vertex_count: int) -> NDArray[np.int32]:
    """For each vertex, the lowest vertex that is connected to it."""
    return native.connected_components(np.ascontiguousarray(edges, np.int32), vertex_count)
