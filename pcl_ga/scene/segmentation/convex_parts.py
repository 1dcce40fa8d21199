"""The default segmenter: large planes first, then parts that are smooth or convex."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native import scene as native
from pcl_ga.core.cloud import Cloud, Floats, Indices, Mask
from pcl_ga.core.planes import Plane
from pcl_ga.core.transforms import dot, unit
from pcl_ga.core.voxels import Contacts, Edges, Voxels, connected_components, tint_differences
from pcl_ga.scene.segmentation.borders import Borders, settle_borders

PART_LEAF = 0.005  # metres: two or three pixels at a metre
MAX_PART_VOXELS = 120_000  # more would take over a second
NEIGHBOUR_RADIUS = 1.8  # leaves: just over a voxel's diagonal
MAX_CURVATURE = 0.12  # from which a part is dust and no surface; a filled volume has 1/3

# An edge's affinity and costs are in radians of concavity.
SLACK = 0.34  # the concavity at which the affinity is 0
MAX_CONVEXITY = 0.04  # a ridge has hardly more affinity than a flat
STEP_COST = 0.4  # for a step as high as the depth noise
COLOR_COST = 0.06  # small and capped, since a printed box changes colour everywhere
OTHER_COLOR = 40  # the distance, of 255, that costs it all
SMEAR_COST = 0.3  # for a surface seen edge on, as a stereo camera's veil between neighbours is
SMEAR_COSINE = 0.3  # between normal and ray, under which that cost sets in
SIZE_PENALTY = 0.15  # keeps large parts from merging over a short border
HOLLOW_SHARE = 0.6  # of a part's edges that are concave, in a bowl; a flat has half
HOLLOW_SLACK = 0.12  # the further concavity that two hollow parts may have between them

# Levels are heights over a plane, in units of its depth noise.
RIPPLE_LEVEL, RIPPLE_SHARE = 1.5, 0.8  # a part that stays so low is a ripple of the plane
SKIRT_LEVEL = 2.5  # up to here a plane takes voxels of its colour: smear lifts it around objects
SKIRT_TINT = 0.07  # in log colour, with lightness discounted
SKIRT_COSINE = 0.6  # between their normals and the plane's


def convex_parts(
    cloud: Cloud, voxels: Voxels, voxel_of_point: Indices, planes: Sequence[Plane]
) -> tuple[Indices, Indices]:
    """A number per voxel, and the voxel that each point sides with.

    The number is 0 for specks; then come those of the planes, and those of the parts.
    """
    edges = voxels.within(NEIGHBOUR_RADIUS)
    labels, normals = np.zeros(len(voxels), np.int32), voxels.normals.copy()
    for label, plane in enumerate(planes, 1):
        inliers = _with_skirts(plane, voxels) & (labels == 0)
        labels[inliers], normals[inliers] = label, plane.normal

    free = np.flatnonzero(labels == 0)
    place = np.where(labels == 0, np.cumsum(labels == 0, dtype=np.int32) - 1, -1).take(edges)
    between_free = place.compress((place[:, 0] | place[:, 1]) >= 0, axis=0)
    parts = _cluster(voxels.select(free), between_free, cloud.viewpoint)
    sizes, scatter = np.bincount(parts), np.bincount(parts, voxels.curvatures[free])
    kept = ((sizes >= voxels.least_part) & (scatter < MAX_CURVATURE * sizes))[parts]
    labels[free[kept]] = len(planes) + 1 + parts[kept]

    for label, plane in enumerate(planes, 1):
        close = plane.is_near(voxels, RIPPLE_LEVEL)
        is_ripple = np.bincount(labels, close) > RIPPLE_SHARE * np.bincount(labels)
        labels[is_ripple[labels] & (labels > len(planes))] = label

    flattened = replace(voxels, normals=normals)
    return labels, settle_borders(cloud, flattened, voxel_of_point, labels, edges)


def _with_skirts(plane: Plane, voxels: Voxels) -> Mask:
    """A plane's voxels, and the low ones that have its colour."""
    rows = np.flatnonzero(plane.is_near(voxels, SKIRT_LEVEL))
    low = voxels.select(rows)
    levels = plane.levels(low)
    inliers = (np.abs(levels) < 1) & plane.faces_like(low)
    if low.colors.any() and inliers.any():
        is_alike = (
            tint_differences(low.colors, np.median(low.colors[inliers][::8], axis=0)) < SKIRT_TINT
        )
        inliers |= is_alike & (low.normals @ plane.normal > SKIRT_COSINE)
    return np.bincount(rows[inliers], minlength=len(voxels)) > 0


def _cluster(voxels: Voxels, edges: Edges, viewpoint: Floats) -> NDArray[np.int32]:
    """Merge by the mean affinity along whole borders, so that no single gap leaks."""
    contacts = voxels.contacts(edges)
    facing = dot(voxels.normals, unit(viewpoint - voxels.points))
    smear = np.maximum(1 - facing / SMEAR_COSINE, 0)
    affinities = _affinities(contacts, np.maximum(smear[edges[:, 0]], smear[edges[:, 1]]))
    clusters = native.agglomerate(edges, affinities, len(voxels), SIZE_PENALTY)

    # The inside of a bowl is concave all over, so it takes a sharper crease to divide it.
    borders = Borders(edges, clusters, len(voxels))
    large = np.bincount(clusters, minlength=len(voxels)) >= voxels.least_part
    hollow = large & (borders.hollowness(contacts) > HOLLOW_SHARE)
    smooth = hollow[borders.pairs].all(axis=1) & (borders.mean(affinities) > -HOLLOW_SLACK)
    return connected_components(borders.pairs[smooth], len(voxels))[clusters]


def _affinities(contacts: Contacts, smear: Floats) -> NDArray[np.float32]:
    """Positive where an edge speaks for one part, negative where it speaks for two."""
    affinities = (
        SLACK
        + np.minimum(contacts.convexity, MAX_CONVEXITY)
        - SMEAR_COST * smear
        - STEP_COST * contacts.step
        - COLOR_COST * np.minimum(contacts.color_difference / OTHER_COLOR, 1)
    )
    return affinities.astype(np.float32, copy=False)
