"""Tell a turntable from what stands on it: a low, round, flat top that shows around its load."""

from __future__ import annotations

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.core.planes import Plane, find_planes
from pcl_ga.core.transforms import norms
from pcl_ga.core.voxels import Mask, depth_noise, voxelise
from pcl_ga.scene.segmentation.pipeline import LEAF, MAX_VOXELS

MIN_AREA = 0.01  # m² in sight
MAX_WOBBLE = 0.04  # of the radius, by which the near edge departs from a circle
MAX_HEIGHT = 0.8  # of the radius
CLEAR_LEVEL = 1.5  # times the depth noise: what is higher is surely no part of the top
ANGLES = np.radians(np.arange(0, 360, 10))
DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]).astype(np.float32)


def on_turntable(cloud: Cloud) -> Mask:
    """Which points are those of a loaded turntable's own disc; none if there is no such disc."""
    voxels, _ = voxelise(cloud, LEAF, MAX_VOXELS)
    for plane in find_planes(voxels, cloud.viewpoint, MIN_AREA):
        footprints, levels = plane.footprints(voxels.points), plane.levels(voxels)
        top = footprints[plane.holds(voxels)]
        centre, radius, wobble = _near_edge(top, plane.footprints(cloud.viewpoint))
        over_it = norms(footprints - centre) < radius + 3 * LEAF
        load = footprints[over_it & (levels > CLEAR_LEVEL)]
        if (
            wobble < MAX_WOBBLE * radius
            and len(load) >= voxels.least_part
            and plane.heights(voxels.points[over_it]).min() > -MAX_HEIGHT * radius
            and _encloses(load, top).mean() < 0.7  # or else it is the floor of a dish
        ):
            within = norms(plane.footprints(cloud.points) - centre) < radius + 3 * LEAF
            return within & ~_is_load(cloud, plane, load)
    return np.zeros(len(cloud), bool)


def _near_edge(top: Floats, sensor: Floats) -> tuple[Floats, float, float]:
    """The centre, radius and misfit of a circle on the sensor's side; the load hides the other."""
    near_side = DIRECTIONS @ sensor >= 0
    reach = _reach(top)[near_side]
    terms = np.column_stack([DIRECTIONS[near_side], np.ones(len(reach))])
    circle = np.linalg.lstsq(terms, reach, rcond=None)[0]
    return circle[:2], circle[2], float(np.std(terms @ circle - reach))


def _is_load(cloud: Cloud, plane: Plane, load: Floats) -> Mask:
    levels = plane.heights(cloud.points) / depth_noise(cloud.points, cloud.viewpoint)
    at_its_foot = (levels > 0.5) & _encloses(load, plane.footprints(cloud.points))
    return (levels > CLEAR_LEVEL) | at_its_foot


def _reach(footprints: Floats) -> Floats:
    """How far the points go in each direction, which outlines their convex hull."""
    return (DIRECTIONS @ footprints.T).max(axis=1)


def _encloses(outline: Floats, footprints: Floats) -> Mask:
    return (footprints @ DIRECTIONS.T - _reach(outline)).max(axis=1) < LEAF / 2
