"""Which segments are the supporting surface, walls, furniture or crumbs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.core.planes import Plane
from pcl_ga.core.voxels import Mask, Voxels

MAX_OBJECT_LENGTH = 0.6  # metres; in a scene with planes, a longer segment is furniture


def find_background(
    voxels: Voxels, labels: Indices, count: int, planes: Sequence[Plane], viewpoint: Floats
) -> tuple[Mask, int | None]:
    """For each label below `count`, whether it is no object; and the supporting surface's label."""
    sizes = np.bincount(labels, minlength=count)
    background = sizes < voxels.least_part
    if not planes:
        return background, None

    def share(of: Mask) -> NDArray[np.float64]:
        return np.bincount(labels, of, count) / np.maximum(sizes, 1)

    for plane in planes:
        background |= share(plane.is_near(voxels, 1)) > 0.5
    for label in np.flatnonzero(~background):
        points = voxels.points[labels == label]
        along = Plane.through(points, viewpoint).footprints(points)[:, 0]
        background[label] = np.ptp(along) > MAX_OBJECT_LENGTH

    def load(plane: Plane) -> float:
        """How much stands on a plane. The root keeps one large thing from outweighing many."""
        standing = (share(plane.is_near(voxels, 3)) > 0) & (share(plane.levels(voxels) > 0) > 0.9)
        return float(np.sqrt(sizes[standing & ~background]).sum())

    level = (max(planes, key=load) if len(planes) > 1 else planes[0]).levels(voxels)
    background |= share(level < 1) > 0.5
    return background, int(np.bincount(labels, np.abs(level) < 1).argmax())
