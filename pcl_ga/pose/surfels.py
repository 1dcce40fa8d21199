"""Surfels: small patches of surface, each a row of a point, a unit normal and a colour."""

import numpy as np

from pcl_ga._native import pose as native
from pcl_ga.core.cloud import Colors, Floats, Indices, as_floats
from pcl_ga.core.transforms import Poses, rotate_vectors, transform_points

type Surfels = Floats
"""(N, 9). Colours run from 0 to 255, and are 0 where there is none."""

POINT, NORMAL, COLOR = np.s_[..., 0:3], np.s_[..., 3:6], np.s_[..., 6:9]
APART = 0.1  # diameters by which two poses must move the surface, to be two


def surfels_of(points: Floats, normals: Floats, colors: Colors | Floats | None) -> Surfels:
    rgb = np.zeros_like(points) if colors is None else colors
    return np.concatenate([points, normals, rgb], axis=1, dtype=np.float32)


def transform_surfels(pose: Poses, surfels: Surfels) -> Surfels:
    points, normals = transform_points(pose, surfels[POINT]), rotate_vectors(pose, surfels[NORMAL])
    return surfels_of(points, normals, surfels[COLOR])


def down_sample(surfels: Surfels, spacing: float) -> Surfels:
    """The means of those within `spacing` that face alike, so edges and thin walls survive.
    A voxel grid would join the two sides of a wall."""
    return native.thin(as_floats(surfels), spacing)[0] if len(surfels) else surfels


def voters(surfels: Surfels, step: float) -> Surfels:
    """Samples about `step` apart, in the order that `vote` needs."""
    even = down_sample(surfels, step)
    return even[np.argsort(even[:, 0], kind="stable")]


def shuffled(surfels: Surfels) -> Surfels:
    """So that the first few stand for all."""
    return surfels[np.random.default_rng(0).permutation(len(surfels))]


def distinct(poses: Poses, surfels: Surfels, diameter: float, count: int) -> Indices:
    """The first poses, up to `count`, that each put the surfels elsewhere than an earlier one."""
    if len(poses) < 2:
        return np.arange(len(poses))
    return native.distinct(surfels, np.ascontiguousarray(poses), count, APART * diameter)
