"""Telling all sides of an object from the one side that a camera sees."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.mesh import Mesh, looking_at, sphere_directions
from pcl_ga.core.transforms import Vectors, dot, norms, rotate_vectors, unit

DEPTH_STEPS = 0.02  # metres; depth is stretched no further, or a sensor's steps would be layers


def is_one_sided(mesh: Mesh) -> bool:
    """Whether the faces all turn to a camera at the origin, or to one far away."""
    areas = mesh.face_areas.astype(np.float64)
    sizes, overall = norms(areas), areas.sum(axis=0)
    if norms(overall) < 0.03 * sizes.sum():  # a closed surface's add up to nothing
        return False
    corners = mesh.vertices[mesh.faces[:, 0]].astype(np.float64)
    rays = unit(corners)
    solid_angles = dot(areas, rays) / np.maximum(dot(corners, corners), 1e-24)
    is_ahead = (rays @ unit(rays.mean(axis=0))).min() > 0.3
    if is_ahead and abs(solid_angles.sum()) > 0.9 * np.abs(solid_angles).sum():
        return True
    return bool((areas @ unit(overall) > 0.02 * sizes) @ sizes > 0.93 * sizes.sum())


def is_closed(cloud: Cloud) -> bool:
    """Whether the points have a front and a back from every side, the sensor's above all."""
    if len(cloud) < 200:
        return False
    rows = np.random.default_rng(0).choice(len(cloud), min(len(cloud), 4000), replace=False)
    points = cloud.points[rows].astype(np.float64)
    away = points.mean(axis=0) - cloud.viewpoint
    seen = rotate_vectors(looking_at(np.zeros(3), -away, 0), points - cloud.viewpoint)
    if seen[:, 2].min() > 0.2 * seen[:, 2].mean():
        seen[:, :2] /= seen[:, 2:]
        if _layered_share(_whitened(seen, np.eye(3), (0, 0, DEPTH_STEPS))) < 0.1:
            return False
    # Stretching opens up flat things, and changes nothing about what is closed.
    points = _whitened(points, np.linalg.eigh(np.cov(points.T))[1])
    cameras = looking_at(np.zeros(3), sphere_directions(120)[:60], 0)
    return all(_layered_share(rotate_vectors(camera, points)) > 0.2 for camera in cameras)


def _whitened(points: Vectors, axes: Vectors, least: ArrayLike = 0) -> Vectors:
    along = (points - points.mean(axis=0)) @ axes
    return along / np.maximum(along.std(axis=0), np.add(least, 1e-12))


def _layered_share(points: Vectors) -> float:
    """The share of points in columns along z that have a wide gap between two layers."""
    width = 10 / np.sqrt(len(points))  # puts about 10 points in a column
    columns = np.floor(points[:, :2] / width) @ [1, 4096]
    order = np.lexsort((points[:, 2], columns))
    columns, depths = columns[order], points[order, 2]
    has_gap = (np.diff(columns) == 0) & (np.diff(depths) > 2 * width)
    return float(np.isin(columns, columns[1:][has_gap]).mean())
