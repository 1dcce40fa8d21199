"""Where segments meet: means along their borders, and the side that each point is on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native import scene as native
from pcl_ga.core.cloud import Cloud, Doubles, Indices, as_floats
from pcl_ga.core.voxels import Contacts, Edges, Voxels

SEARCH_RADIUS = 3  # leaves: across the voxels whose normals a crease has spoilt
# These cost the same: leaves from a voxel, leaves over its tangent plane, and colour levels.
GAP_SCALE, HEIGHT_SCALE, COLOR_SCALE = 1.2, 0.3, 30


class Borders:
    """One entry for each two segments that an edge joins. Labels are below `count`."""

    def __init__(self, edges: Edges, labels: Indices, count: int) -> None:
        first, second = labels[edges[:, 0]], labels[edges[:, 1]]
        self._count, self._across = count, first != second
        self._owners = first[~self._across]
        low, high = np.sort([first[self._across], second[self._across]], axis=0).astype(np.int64)
        keys, self._border_of_edge, self.lengths = np.unique(
            low * count + high, return_inverse=True, return_counts=True
        )
        self.pairs = np.column_stack(np.divmod(keys, count))

    def mean(self, per_edge: NDArray[Any]) -> Doubles:
        return np.bincount(self._border_of_edge, per_edge[self._across]) / self.lengths

    def hollowness(self, contacts: Contacts) -> NDArray[np.floating]:
        """For each segment, the share of its own edges that are concave: about half if flat."""
        concave = np.bincount(self._owners, contacts.convexity[~self._across] < 0, self._count)
        return concave / np.maximum(np.bincount(self._owners, minlength=self._count), 1)


def settle_borders(
    cloud: Cloud, voxels: Voxels, voxel_of_point: Indices, labels: Indices, edges: Edges
) -> Indices:
    """Each point's voxel; near a border, the one whose surface and colour continue best to it.

    Voxels with the label 0 give up their points to any labelled voxel in reach.
    """
    unsettled = labels == 0
    unsettled[edges[labels[edges[:, 0]] != labels[edges[:, 1]]]] = True

    rows = np.flatnonzero(unsettled[voxel_of_point])
    points = as_floats(cloud.points.take(rows, axis=0))
    colors = np.zeros(points.shape, np.uint8)
    if cloud.colors is not None:
        colors[:] = cloud.colors.take(rows, axis=0)
    candidates = np.flatnonzero(labels)
    surface, leaf = voxels.select(candidates), voxels.leaf
    scales = {"gap": GAP_SCALE * leaf, "height": HEIGHT_SCALE * leaf, "color": COLOR_SCALE}
    surfels = surface.points, surface.normals, surface.colors
    best = native.best_fitting(*surfels, points, colors, SEARCH_RADIUS * leaf, scales)
    settled = voxel_of_point.copy()
    settled[rows[best >= 0]] = candidates[best[best >= 0]]
    return settled
