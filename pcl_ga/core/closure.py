"""Telling a whole object from the one side that a camera sees, and from stray fragments."""

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga.core.cloud import Cloud, Mask
from pcl_ga.core.geometry import KdTree
from pcl_ga.core.mesh import Mesh, looking_at, sphere_directions
from pcl_ga.core.transforms import Vectors, dot, norms, principal_axes, rotate_vectors, unit

DEPTH_STEPS = 0.02  # metres; depth is stretched no further, or a sensor's steps would be layers
STRAY_AREA, STRAY_GAP = 0.01, 0.5  # at most this share of the area, at least so many diagonals off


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
        layered = _layered_share(_whitened(seen, np.eye(3), (0, 0, DEPTH_STEPS)))
        if layered < 0.1 or _is_one_point_a_pixel(cloud):
            return False
    # Stretching opens up flat things, and changes nothing about what is closed.
    points = _whitened(points, principal_axes(points).T)
    if _layered_share(points[:, ::-1], is_hollow=True) < 0.13:  # as thick as its noise, not hollow
        return False
    cameras = looking_at(np.zeros(3), sphere_directions(120)[:60], 0)
    return all(_layered_share(rotate_vectors(camera, points)) > 0.2 for camera in cameras)


def stray_faces(mesh: Mesh) -> Mask:
    """Those of tiny fragments that lie far from the object, and are not joined to it."""
    areas = norms(mesh.face_areas.astype(np.float64))
    weights = np.bincount(mesh.faces.ravel(), areas.repeat(3), len(mesh.vertices))

    def is_near(bulk: Vectors) -> Mask:
        low, high = bulk.min(axis=0), bulk.max(axis=0)
        return norms(mesh.vertices - mesh.vertices.clip(low, high)) <= STRAY_GAP * norms(high - low)

    order = mesh.vertices.argsort(axis=0)
    shares = weights[order].cumsum(axis=0) / weights.sum()
    ends = [(shares > share).argmax(axis=0) for share in (STRAY_AREA, 1 - STRAY_AREA)]
    near = is_near(mesh.vertices[order[ends, range(3)], range(3)])
    if not near.all():
        from scipy.sparse import coo_array, csgraph

        place = np.unique(mesh.vertices, axis=0, return_inverse=True)[1].ravel()
        edges = place[mesh.faces].ravel(), place[np.roll(mesh.faces, 1, axis=1)].ravel()
        graph = coo_array((np.ones(mesh.faces.size), edges), (len(place),) * 2)
        component = csgraph.connected_components(graph, directed=False)[1][place]
        bulk = mesh.vertices[np.isin(component, component[near])]
        near = np.isin(component, component[is_near(bulk)])
    return ~near[mesh.faces[:, 0]]


def _is_one_point_a_pixel(cloud: Cloud) -> bool:
    """A camera's rays are evenly spaced. Those to a front and a back fall among each other."""
    rays = unit(cloud.points - cloud.viewpoint)
    squared = KdTree(rays).nearest(rays[:: 1 + len(rays) // 2000], 2)[1][:, 1]
    return bool(np.percentile(squared, 10) > 0.8**2 * np.median(squared))


def _whitened(points: Vectors, axes: Vectors, least: ArrayLike = 0) -> Vectors:
    along = (points - points.mean(axis=0)) @ axes
    return along / np.maximum(along.std(axis=0), np.add(least, 1e-12))


def _layered_share(points: Vectors, is_hollow: bool = False) -> float:
    """The share of points in columns along z that have a wide gap between two layers."""
    width = 10 / np.sqrt(len(points))  # puts about 10 points in a column
    columns = np.floor(points[:, :2] / width) @ [1, 4096]
    order = np.lexsort((points[:, 2], columns))
    columns, depths = columns[order], points[order, 2]
    has_gap = (np.diff(columns) == 0) & (np.diff(depths) > 2 * width)
    if is_hollow:  # the gap is most of its column, and near the points' deviation
        first, end = (np.searchsorted(columns, columns[1:], side) for side in ("left", "right"))
        has_gap &= np.diff(depths) > np.maximum((depths[end - 1] - depths[first]) / 2, 0.8)
    return float(np.isin(columns, columns[1:][has_gap]).mean())
