"""The default segmenter: large planes, then smooth or convex parts, then exact borders."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native import scene as native
from pcl_ga.cloud import Cloud, Floats, Indices
from pcl_ga.scene.planes import Plane, depth_tolerances
from pcl_ga.scene.voxels import Edges, Mask, Voxels

# An edge's affinity is SLACK, less its concavity in radians, its step and its colour difference.
SLACK = 0.27
MAX_CONVEXITY = 0.04  # a ridge speaks for one object hardly more than a flat does
COST_PER_LEAF_OF_STEP = 0.25
COST_PER_COLOR_LEVEL = 0.0007
DOUBT = 0.24
EDGE_REACH = 2.0  # leaves

MIN_PART_VOXELS = 40
CREASE = -0.15  # mean convexity around a voxel whose normal is a blend of two surfaces
BORDER_REACH = 3.0  # leaves
GAP, HEIGHT, COLOR = 1.2, 0.4, 30
BAND = 0.33


def convex_parts(
    cloud: Cloud, voxels: Voxels, voxel_of_point: Indices, planes: Sequence[Plane]
) -> NDArray[np.int32]:
    """A number per point: 0 for crumbs, then one for each plane, then one for each part."""
    tolerances = depth_tolerances(voxels.points, cloud.viewpoint)
    labels, normals = np.zeros(len(voxels), np.int32), voxels.normals.copy()
    at_plane_level = np.zeros(len(voxels), bool)
    for label, plane in enumerate(planes, 1):
        held = plane.holds(voxels, tolerances) & (labels == 0)
        labels[held], normals[held] = label, plane.normal
        at_plane_level |= np.abs(plane.heights(voxels.points)) < BAND * tolerances

    free = np.flatnonzero((labels == 0) & ~at_plane_level)
    parts, in_crease = _agglomerate(voxels.select(free))
    large = np.bincount(parts)[parts] >= MIN_PART_VOXELS
    labels[free[large]] = len(planes) + 1 + parts[large]
    for label, plane in enumerate(planes, 1):
        _absorb_ripples(labels, label, plane.heights(voxels.points) / tolerances, len(planes))

    on_border = _on_border(voxels.within(EDGE_REACH), labels)
    trusted = labels > 0
    trusted[free[in_crease & on_border[free]]] = False
    point_labels = labels[voxel_of_point]
    unsure = np.flatnonzero((on_border | ~trusted)[voxel_of_point])
    rows = np.flatnonzero(trusted)
    best = _best_fitting(voxels.with_normals(normals).select(rows), cloud, unsure)
    point_labels[unsure] = np.append(labels[rows], 0)[best]
    return point_labels


def _agglomerate(voxels: Voxels) -> tuple[NDArray[np.int32], Mask]:
    """Each voxel's cluster, and whether it lies in a crease."""
    edges = voxels.within(EDGE_REACH)
    contacts = voxels.contacts(edges)
    affinities = (
        SLACK
        + np.minimum(contacts.convexity, MAX_CONVEXITY)
        - COST_PER_LEAF_OF_STEP / voxels.leaf * contacts.step
        - COST_PER_COLOR_LEVEL * contacts.color_difference
    )
    excess = np.bincount(edges.ravel(), np.repeat(contacts.convexity - CREASE, 2), len(voxels))
    return native.agglomerate(edges, affinities, len(voxels), DOUBT), excess < 0


def _absorb_ripples(labels: Indices, plane_label: int, heights: Floats, plane_count: int) -> None:
    """Give a plane the parts that barely leave it: noise, and the bend of the sensor's image."""
    close = np.bincount(labels, np.abs(heights) < 1.5) > 0.8 * np.bincount(labels)
    close[: plane_count + 1] = False
    labels[close[labels]] = plane_label


def _on_border(edges: Edges, labels: Indices) -> Mask:
    on_border = np.zeros(len(labels), bool)
    on_border[edges[labels[edges[:, 0]] != labels[edges[:, 1]]]] = True
    return on_border


def _best_fitting(voxels: Voxels, cloud: Cloud, rows: Indices) -> NDArray[np.int32]:
    """The voxel whose surface and colour continue best to each of those points, or -1."""
    points = np.ascontiguousarray(cloud.points.take(rows, axis=0), np.float32)
    colors = np.zeros(points.shape, np.uint8)
    if cloud.colors is not None:
        colors[:] = cloud.colors.take(rows, axis=0)
    scales = {"gap": GAP * voxels.leaf, "height": HEIGHT * voxels.leaf, "color": COLOR}
    reach = BORDER_REACH * voxels.leaf
    return native.best_fitting(
        voxels.points, voxels.normals, voxels.colors, points, colors, reach, scales
    )
