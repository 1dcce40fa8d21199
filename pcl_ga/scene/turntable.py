"""Tell a turntable from what stands on it: a low, round, flat top that shows around its load."""

from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Mask
from pcl_ga.core.planes import Outline, Plane, find_planes
from pcl_ga.core.transforms import norms
from pcl_ga.core.voxels import depth_noise, voxelise
from pcl_ga.scene.segmentation.convex_parts import MAX_PART_VOXELS, PART_LEAF, RIPPLE_LEVEL

MIN_AREA = 0.01  # m² in sight
MAX_WOBBLE = 0.04  # of the radius, by which its near edge departs from a circle
MAX_HEIGHT = 0.8  # of the radius; a taller one is a can
OBJECT_GAP = 3  # leaves; whatever is nearer belongs to the same object


class Turntable(NamedTuple):
    plane: Plane
    holds: Mask
    """Which points are those of its own disc"""


def find_turntable(cloud: Cloud) -> Turntable | None:
    """A loaded one."""
    voxels, _ = voxelise(cloud, PART_LEAF, MAX_PART_VOXELS)
    for plane in find_planes(voxels, cloud.viewpoint, MIN_AREA):
        footprints, levels = plane.footprints(voxels.points), plane.levels(voxels)
        top = footprints[plane.holds(voxels)]
        centre, radius, wobble = _near_edge(top, plane.footprints(cloud.viewpoint))
        reach = radius + OBJECT_GAP * PART_LEAF
        over_it = norms(footprints - centre) < reach
        load = footprints[over_it & (levels > RIPPLE_LEVEL)]
        if (
            wobble < MAX_WOBBLE * radius
            and len(load) >= voxels.least_part
            and plane.heights(voxels.points[over_it]).min() > -MAX_HEIGHT * radius
            and _encloses(load, top).mean() < 0.7  # or else it is the floor of a dish
        ):
            within = norms(plane.footprints(cloud.points) - centre) < reach
            return Turntable(plane, within & ~_is_load(cloud, plane, load))
    return None


def _near_edge(top: Floats, sensor: Floats) -> tuple[Floats, float, float]:
    """The centre, radius and residual of a circle on the sensor's side; the load hides the rest."""
    near_side = Outline.directions @ sensor >= 0
    reach = Outline.of(top).reach[near_side]
    terms = np.column_stack([Outline.directions[near_side], np.ones(len(reach))])
    circle = np.linalg.lstsq(terms, reach)[0]
    return circle[:2], circle[2], float(np.std(terms @ circle - reach))


def _is_load(cloud: Cloud, plane: Plane, load: Floats) -> Mask:
    levels = plane.heights(cloud.points) / depth_noise(cloud.points, cloud.viewpoint)
    at_its_foot = (levels > 0.5) & _encloses(load, plane.footprints(cloud.points))
    return (levels > RIPPLE_LEVEL) | at_its_foot


def _encloses(outline: Floats, footprints: Floats) -> Mask:
    return Outline.of(outline).margins(footprints) > -PART_LEAF / 2
