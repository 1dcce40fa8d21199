"""Cut the one object out of a camera frame, to make a view for a data set."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.core.transforms import norms, unit
from pcl_ga.core.voxels import Mask, connected_components, voxelise
from pcl_ga.errors import InputError
from pcl_ga.scene.segmentation.pipeline import LEAF, MAX_VOXELS, segment
from pcl_ga.scene.turntable import on_turntable

GAP = 3  # leaves; whatever is nearer belongs to the same object
ATTENTION = np.radians(15)  # an object this far from the middle of the view counts 1/e as much
RIVAL_SHARE = 0.5


def cut_out_object(
    cloud: Cloud, *, depth_range: ArrayLike | None = None, box: ArrayLike | None = None
) -> Cloud:
    """The object that stands out in the middle of the view, without its table or turntable.

    `depth_range` is (near, far), in metres from the sensor. `box` is two opposite corners, in the
    cloud's coordinates. Only points within both count.
    """
    wanted = _within_range(cloud, depth_range) & _within_box(cloud, box)
    if not wanted.any():
        raise InputError(f"{cloud.name} has no points in that depth range or box; widen it")
    # The whole frame is segmented, since a crop may leave too little of the table to know it by.
    on_objects = segment(cloud).object_labels > 0
    if on_objects.any():
        on_objects[on_objects] = ~on_turntable(cloud.select(on_objects))
    on_objects &= wanted
    if not on_objects.any():
        raise InputError(
            f"{cloud.name} shows only background there; "
            "the object must be 3 to 60 cm long, and stand 1 cm or more above the table"
        )
    line_of_sight = np.median(unit(cloud.points[wanted] - cloud.viewpoint), axis=0)
    return _most_prominent(cloud.select(on_objects), line_of_sight)


def _most_prominent(things: Cloud, line_of_sight: Floats) -> Cloud:
    voxels, voxel_of_point = voxelise(things, LEAF, MAX_VOXELS)
    piece = connected_components(voxels.within(GAP), len(voxels))
    off_centre = norms(unit(voxels.points - things.viewpoint) - unit(line_of_sight[None]))
    prominence = np.bincount(piece, np.exp(-((off_centre / ATTENTION) ** 2)))
    prominence[np.bincount(piece) < voxels.least_part] = 0
    if not prominence.any():
        raise InputError(f"{things.name} has only crumbs there; widen the depth range or box")
    rivals = np.count_nonzero(prominence > RIVAL_SHARE * prominence.max())
    if rivals > 1:
        raise InputError(
            f"{things.name} shows {rivals} objects alike in prominence; "
            "remove the others, or give a depth range or box around one"
        )
    return things.select(piece[voxel_of_point] == prominence.argmax())


def _within_range(cloud: Cloud, depth_range: ArrayLike | None) -> Mask:
    if depth_range is None:
        return np.ones(len(cloud), bool)
    near, far = _bounds(depth_range, 1, "the depth range must be two numbers: near and far")
    ranges = norms(cloud.points - cloud.viewpoint)
    return (ranges >= near) & (ranges <= far)


def _within_box(cloud: Cloud, box: ArrayLike | None) -> Mask:
    if box is None:
        return np.ones(len(cloud), bool)
    low, high = _bounds(box, 3, "the box must be six numbers: x, y and z of two opposite corners")
    return ((cloud.points >= low) & (cloud.points <= high)).all(axis=1)


def _bounds(given: ArrayLike, axes: int, rule: str) -> Floats:
    try:
        return np.sort(np.asarray(given, np.float32).reshape(2, axes), axis=0)
    except (TypeError, ValueError):
        raise InputError(rule) from None
