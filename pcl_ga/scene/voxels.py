"""A cloud as voxels with positions, colours and normals: what every segmenter works on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native import scene as native
from pcl_ga.cloud import Cloud, Floats, Indices
from pcl_ga.errors import InputError
from pcl_ga.geometry import MAX_COORDINATE, estimate_normals

Mask = NDArray[np.bool_]
Edges = NDArray[np.int32]
"""(E, 2) vertex numbers; each pair once, and no vertex with itself"""

FINEST_LEAF = 0.005
SPARSEST_LEAF = 0.02  # a cloud that doesn't fill such voxels has no surfaces to speak of
MAX_VOXELS = 300_000
NORMAL_RADIUS = 2.2  # leaves


class Contacts(NamedTuple):
    """How the two ends of each edge lie to each other."""

    length: Floats
    convexity: Floats
    """About the angle by which the surface bends; negative in a crease"""
    step: Floats
    """How far one end lies over the other's surface"""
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

    def __len__(self) -> int:
        return len(self.points)

    def select(self, rows: Indices) -> Voxels:
        arrays = (self.points, self.colors, self.normals, self.curvatures)
        return Voxels(self.leaf, *(array.take(rows, axis=0) for array in arrays))

    def with_normals(self, normals: Floats) -> Voxels:
        return replace(self, normals=normals)

    def touching(self) -> Edges:
        """Each voxel with its 26 neighbours."""
        cells = np.floor(self.points.astype(np.float64) / self.leaf)
        return native.near_pairs(cells.astype(np.float32), 1.9)

    def within(self, leaves: float) -> Edges:
        return native.near_pairs(self.points, leaves * self.leaf)

    def contacts(self, edges: Edges) -> Contacts:
        first, second = self.select(edges[:, 0]), self.select(edges[:, 1])
        offset = first.points - second.points
        length = np.maximum(norms(offset), 1e-9)
        rise, fall = dots(first.normals, offset), dots(second.normals, offset)
        return Contacts(
            length,
            convexity=(rise - fall) / length,
            step=np.abs(rise + fall) / 2,
            turn=1 - dots(first.normals, second.normals),
            color_difference=norms(first.colors - second.colors),
        )


def voxelise(cloud: Cloud) -> tuple[Voxels, NDArray[np.int32]]:
    """The voxels, and each point's voxel. They grow where a cloud is sparse or vast."""
    points = np.ascontiguousarray(cloud.points, np.float32)
    if len(points) == 0 or not max(points.max(), -points.min()) < MAX_COORDINATE:
        raise InputError(
            f"{cloud.name} needs points, all within {MAX_COORDINATE:,.0f} m of the origin"
        )
    leaf = FINEST_LEAF
    while True:
        voxel_of_point, count = native.number_voxels(points, leaf)
        centres = native.group_means(points, voxel_of_point, count)
        if count > MAX_VOXELS:
            leaf *= max(1.25, (count / MAX_VOXELS) ** 0.5)
        elif leaf < SPARSEST_LEAF and _are_scattered(centres, voxel_of_point, leaf):
            leaf *= 1.25
        else:
            break

    colors = np.zeros_like(centres)
    if cloud.colors is not None:
        channels = np.ascontiguousarray(cloud.colors, np.float32)
        colors = native.group_means(channels, voxel_of_point, count)
    normals, curvatures = estimate_normals(centres, NORMAL_RADIUS * leaf, viewpoint=cloud.viewpoint)
    lonely = np.isnan(normals[:, 0])
    sight = cloud.viewpoint - centres[lonely]
    normals[lonely] = sight / np.maximum(norms(sight), 1e-9)[:, None]
    return Voxels(leaf, centres, colors, normals, np.nan_to_num(curvatures)), voxel_of_point


def _are_scattered(centres: Floats, voxel_of_point: Indices, leaf: float) -> bool:
    """A closed surface has about 16 voxels in a block of 4 × 4 × 4."""
    block, _ = native.number_voxels(centres, 4 * leaf)
    return bool(np.median(np.bincount(block)[block[voxel_of_point[::16]]]) < 12)


def connected_parts(edges: Edges, vertex_count: int) -> NDArray[np.int32]:
    """For each vertex, one vertex that stands for all those connected to it."""
    return native.agglomerate(edges, np.ones(len(edges), np.float32), vertex_count, 0)


def dots(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    return np.einsum("ij,ij->i", first, second)


def norms(rows: NDArray[Any]) -> NDArray[Any]:
    return np.sqrt(dots(rows, rows))
