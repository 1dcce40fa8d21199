"""The default segmenter: large planes first, then parts that are smooth or convex."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native import scene as native
from pcl_ga.core.cloud import Cloud, Floats, Indices
from pcl_ga.core.planes import Plane
from pcl_ga.core.transforms import dot, unit
from pcl_ga.core.voxels import Contacts, Edges, Mask, Voxels, connected_components, tint_differences
from pcl_ga.scene.segmentation.borders import Borders, settle_borders
from pcl_ga.scene.settings import PARTS


def convex_parts(
    cloud: Cloud, voxels: Voxels, voxel_of_point: Indices, planes: Sequence[Plane]
) -> tuple[Indices, Indices]:
    """A number per voxel, and the voxel that each point sides with.

    The number is 0 for crumbs; then come those of the planes, and those of the parts.
    """
    edges = voxels.within(PARTS.reach)
    labels, normals = np.zeros(len(voxels), np.int32), voxels.normals.copy()
    for label, plane in enumerate(planes, 1):
        held = _with_skirts(plane, voxels) & (labels == 0)
        labels[held], normals[held] = label, plane.normal

    free = np.flatnonzero(labels == 0)
    place = np.where(labels == 0, np.cumsum(labels == 0, dtype=np.int32) - 1, -1).take(edges)
    between_free = place.compress((place[:, 0] | place[:, 1]) >= 0, axis=0)
    parts = _cluster(voxels.select(free), between_free, cloud.viewpoint)
    sizes, scatter = np.bincount(parts), np.bincount(parts, voxels.curvatures[free])
    kept = ((sizes >= voxels.least_part) & (scatter < PARTS.scatter * sizes))[parts]
    labels[free[kept]] = len(planes) + 1 + parts[kept]

    for label, plane in enumerate(planes, 1):
        close = plane.is_near(voxels, PARTS.ripple_level)
        is_ripple = np.bincount(labels, close) > PARTS.ripple_share * np.bincount(labels)
        labels[is_ripple[labels] & (labels > len(planes))] = label

    flattened = replace(voxels, normals=normals)
    return labels, settle_borders(cloud, flattened, voxel_of_point, labels, edges)


def _with_skirts(plane: Plane, voxels: Voxels) -> Mask:
    """A plane's voxels, and the low ones that have its colour."""
    rows = np.flatnonzero(plane.is_near(voxels, PARTS.skirt_level))
    low = voxels.select(rows)
    levels = plane.levels(low)
    held = (np.abs(levels) < 1) & plane.faces_like(low)
    if low.colors.any() and held.any():
        is_alike = (
            tint_differences(low.colors, np.median(low.colors[held][::8], axis=0))
            < PARTS.skirt_tint
        )
        held |= is_alike & (low.normals @ plane.normal > PARTS.skirt_cosine)
    return np.bincount(rows[held], minlength=len(voxels)) > 0


def _cluster(voxels: Voxels, edges: Edges, viewpoint: Floats) -> NDArray[np.int32]:
    """Merge by the mean affinity along whole borders, so that no single gap leaks."""
    contacts = voxels.contacts(edges)
    facing = dot(voxels.normals, unit(viewpoint - voxels.points))
    smear = np.maximum(1 - facing / PARTS.smear_cosine, 0)
    affinities = _affinities(contacts, np.maximum(smear[edges[:, 0]], smear[edges[:, 1]]))
    clusters = native.agglomerate(edges, affinities, len(voxels), PARTS.size_penalty)

    # The inside of a bowl is concave all over, so it takes a sharper crease to divide it.
    borders = Borders(edges, clusters, len(voxels))
    large = np.bincount(clusters, minlength=len(voxels)) >= voxels.least_part
    hollow = large & (borders.hollowness(contacts) > PARTS.hollow_share)
    smooth = hollow[borders.pairs].all(axis=1) & (borders.mean(affinities) > -PARTS.hollow_slack)
    return connected_components(borders.pairs[smooth], len(voxels))[clusters]


def _affinities(contacts: Contacts, smear: Floats) -> NDArray[np.float32]:
    """Positive where an edge speaks for one part, negative where it speaks for two."""
    affinities = (
        PARTS.slack
        + np.minimum(contacts.convexity, PARTS.max_convexity)
        - PARTS.smear_cost * smear
        - PARTS.step_cost * contacts.step
        - PARTS.color_cost * np.minimum(contacts.color_difference / PARTS.other_color, 1)
    )
    return affinities.astype(np.float32, copy=False)
