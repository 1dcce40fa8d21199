"""Which segments are background, and which together make one object."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pcl_ga.cloud import Floats, Indices
from pcl_ga.scene.planes import Plane, depth_tolerances
from pcl_ga.scene.voxels import Mask, Voxels, connected_parts, norms

MIN_OBJECT_VOXELS = 40
MAX_OBJECT_LENGTH = 0.6  # metres; a longer segment, beside a plane, is furniture
CONTACT_REACH = 3.0  # leaves
HOLLOW = -0.03  # mean convexity within the inside of a bowl
SAME_COLOR = 0.15
APPENDAGE_SHARE = 0.5
TRIFLE_SHARE, TRIFLE_VOXELS = 0.15, 150


def find_background(
    voxels: Voxels, labels: Indices, count: int, planes: Sequence[Plane], viewpoint: Floats
) -> tuple[Mask, int | None]:
    """For each label below `count`, whether it is no object; and the supporting surface's label."""
    sizes = np.bincount(labels, minlength=count)
    background = sizes < MIN_OBJECT_VOXELS
    if not planes:
        return background, None

    def share(of: Mask) -> NDArray[np.float64]:
        return np.bincount(labels, of, count) / np.maximum(sizes, 1)

    tolerances = depth_tolerances(voxels.points, viewpoint)
    levels = [plane.heights(voxels.points) / tolerances for plane in planes]
    for level in levels:
        background |= share(np.abs(level) < 1) > 0.5
    for label in np.flatnonzero(~background):
        points = voxels.points[labels == label]
        along = Plane.through(points, viewpoint).footprints(points)[:, 0]
        background[label] = np.ptp(along) > MAX_OBJECT_LENGTH

    def load(level: Floats) -> float:
        """How much stands on a plane. The root keeps one large thing from outweighing many."""
        standing = (share(np.abs(level) < 3) > 0) & (share(level > 0) > 0.9)
        return float(np.sqrt(sizes[standing & ~background]).sum())

    level = max(levels, key=load)
    background |= share(level < 1) > 0.5
    return background, int(np.bincount(labels, np.abs(level) < 1).argmax())


def join_parts(voxels: Voxels, labels: Indices, background: Mask) -> NDArray[np.int32]:
    """For each label, one label that stands for its whole object.

    A part joins one part that it touches: an inside joins the wall at its rim, an appendage joins
    a larger part of its colour, and a trifle joins whatever is much larger.
    """
    count = len(background)
    rows = np.flatnonzero(~background[labels])
    voxels, labels = voxels.select(rows), labels[rows]
    sizes = np.bincount(labels, minlength=count)
    edges = voxels.within(CONTACT_REACH)
    ends = labels[edges].astype(np.int64)
    across = ends[:, 0] != ends[:, 1]
    inner = np.flatnonzero(~across)[::8]
    inner_convexity = voxels.contacts(edges[inner]).convexity
    hollow = np.bincount(ends[inner, 0], inner_convexity - HOLLOW, count) < 0

    both_ways = np.concatenate([ends[across], ends[across, ::-1]])
    pairs, border, lengths = np.unique(
        both_ways @ [count, 1], return_inverse=True, return_counts=True
    )
    part, other = np.divmod(pairs, count)
    convex = np.bincount(border, np.tile(voxels.contacts(edges[across]).convexity, 2)) > 0

    sums = np.stack([np.bincount(labels, channel, count) for channel in voxels.colors.T], axis=1)
    colors = np.log(sums / np.maximum(sizes, 1)[:, None] + 10)
    shift = colors[part] - colors[other]
    shift -= 0.8 * shift.mean(axis=1, keepdims=True)  # shade changes lightness, but not hue
    alike = (norms(shift) < SAME_COLOR) & voxels.colors.any()

    ratio = sizes[part] / sizes[other]
    joins = (
        (hollow[part] & convex)
        | (alike & (ratio < APPENDAGE_SHARE))
        | ((ratio < TRIFLE_SHARE) & (sizes[part] < TRIFLE_VOXELS))
    )
    host = np.arange(count)
    for pair in np.flatnonzero(joins)[np.argsort(lengths[joins])]:  # the longest border wins
        host[part[pair]] = other[pair]
    guests = np.flatnonzero(host != np.arange(count))
    links = np.unique(np.sort(np.column_stack([guests, host[guests]])), axis=0)
    return connected_parts(np.ascontiguousarray(links, np.int32), count)
