"""Scenes that no camera can have seen, which show that a viewpoint or a scale is wrong."""

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.core.geometry import KdTree
from pcl_ga.core.planes import BACKGROUND_AREA, Plane
from pcl_ga.core.transforms import dot, norms, unit
from pcl_ga.core.voxels import Voxels
from pcl_ga.errors import InputError
from pcl_ga.scene.segmentation.background import STANDING_LEVEL
from pcl_ga.scene.segmentation.survey import FARTHEST_TABLE, Survey

MIN_SLANT = 0.03  # the sine of the angle, under 2°, at which no sensor reads a surface
LOAD_HEIGHT = 0.3  # metres from a plane within which things may be standing on it
HIDDEN_SHARE = 0.3  # of those, that the plane must hide for the sensor to be on its wrong side


def require_possible(cloud: Cloud, survey: Survey) -> None:
    voxels, sensor = survey.voxels, cloud.viewpoint
    planes = [plane for plane in survey.planes if plane.area >= BACKGROUND_AREA]
    if cloud.camera is not None:  # it saw what it saw, but perhaps not at this scale
        if planes and cloud.camera.scale_is_assumed:
            _require_near(cloud)
        return
    for plane in planes:
        if place := _impossible_place(plane, voxels, sensor):
            stated = " ".join(f"{along:.3g}" for along in sensor)
            raise InputError(
                f"{cloud.name}: its viewpoint, {stated}, is {place}; "
                "pass `viewpoint=` with the x, y and z where the sensor stood"
            )


def _require_near(cloud: Cloud) -> None:
    nearest = np.percentile(norms(cloud.points[::16] - cloud.viewpoint), 2)
    if nearest > FARTHEST_TABLE:
        raise InputError(
            f"{cloud.name}: read as millimetres, the scene starts {nearest:.1f} m away; pass the "
            "metres a count, as `depth_scale=0.0002` for TUM's or `depth_scale=0.001` if it is so"
        )


def _impossible_place(plane: Plane, voxels: Voxels, sensor: Floats) -> str | None:
    held, heights = plane.holds(voxels), plane.heights(voxels.points)
    close = ~plane.is_near(voxels, STANDING_LEVEL) & (np.abs(heights) < LOAD_HEIGHT)
    if not held.any() or close.sum() < voxels.least_part:
        return None
    slants = np.abs(dot(unit(voxels.points[held] - sensor), plane.normal))
    if np.percentile(slants, 90) < MIN_SLANT:
        return "in the plane of the table or floor"

    # A scan from several places also holds things behind a plane, but has more in front of it.
    assert plane.outline is not None
    close &= plane.outline.margins(plane.footprints(voxels.points)) > 2 * voxels.leaf
    behind = voxels.points[close & (heights < 0)]
    if len(behind) < max(voxels.least_part, 4 * int(np.count_nonzero(close & (heights > 0)))):
        return None
    seen = np.pad(plane.footprints(voxels.points[held]), ((0, 0), (0, 1)))
    _, squared = KdTree(seen).nearest(np.pad(plane.crossings(behind, sensor), ((0, 0), (0, 1))))
    is_hidden = (squared < (0.7 * voxels.leaf) ** 2).mean() > HIDDEN_SHARE
    return "under the table, which would hide what stands on it" if is_hidden else None
