"""The default segmenter: large planes first, then parts that are smooth or convex."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pcl_ga._native import scene as native
from pcl_ga.core.cloud import Cloud, Indices
from pcl_ga.core.planes import Plane
from pcl_ga.core.voxels import Contacts, Voxels, connected_components
from pcl_ga.scene.segmentation.borders import Borders, settle_borders

EDGE_REACH = 1.8  # leaves
SLACK = 0.34  # the concavity, in radians, at which an edge stops speaking for one part
MAX_CONVEXITY = 0.04  # a ridge speaks for one part hardly more than a flat does
STEP_COST = 0.4
COLOR_COST, OTHER_COLOR = 0.06, 40  # capped, since a printed box changes colour everywhere
SIZE_PENALTY = 0.15  # what keeps large parts from merging over a short border
HOLLOW, HOLLOW_SLACK = 0.6, 0.12
RIPPLE_LEVEL = 1.5  # times the depth noise


def convex_parts(
    cloud: Cloud, voxels: Voxels, voxel_of_point: Indices, planes: Sequence[Plane]
) -> tuple[Indices, Indices]:
    """A number per voxel, and the voxel that each point sides with.

    The number is 0 for crumbs; then come those of the planes, and those of the parts.
    """
    labels, normals = np.zeros(len(voxels), np.int32), voxels.normals.copy()
    for label, plane in enumerate(planes, 1):
        held = plane.holds(voxels) & (labels == 0)
        labels[held], normals[held] = label, plane.normal

    free = np.flatnonzero(labels == 0)
    parts = _cluster(voxels.select(free))
    large = np.bincount(parts)[parts] >= voxels.least_part
    labels[free[large]] = len(planes) + 1 + parts[large]

    for label, plane in enumerate(planes, 1):
        close = plane.is_near(voxels, RIPPLE_LEVEL)
        is_ripple = np.bincount(labels, close) > 0.8 * np.bincount(labels)
        labels[is_ripple[labels] & (labels > len(planes))] = label

    return labels, settle_borders(cloud, replace(voxels, normals=normals), voxel_of_point, labels)


def _cluster(voxels: Voxels) -> NDArray[np.int32]:
    """Merge by the mean affinity along whole borders, so that no single gap leaks."""
    edges = voxels.within(EDGE_REACH)
    contacts = voxels.contacts(edges)
    affinities = _affinities(contacts)
    clusters = native.agglomerate(edges, affinities, len(voxels), SIZE_PENALTY)

    # The inside of a bowl is concave all over, so it takes a sharper crease to divide it.
    borders = Borders(edges, clusters, len(voxels))
    large = np.bincount(clusters, minlength=len(voxels)) >= voxels.least_part
    hollow = large & (borders.hollowness(contacts) > HOLLOW)
    smooth = hollow[borders.pairs].all(axis=1) & (borders.mean(affinities) > -HOLLOW_SLACK)
    return connected_components(borders.pairs[smooth], len(voxels))[clusters]


def _affinities(contacts: Contacts) -> NDArray[np.float32]:
    """Positive where an edge speaks for one part, negative where it speaks for two."""
    affinities = (
        SLACK
        + np.minimum(contacts.convexity, MAX_CONVEXITY)
        - STEP_COST * contacts.step
        - COLOR_COST * np.minimum(contacts.color_difference / OTHER_COLOR, 1)
    )
    return affinities.astype(np.float32, copy=False)
