"""How far a pose is from the true one, in metres, as the BOP benchmark defines it."""

from __future__ import annotations

import numpy as np

from pcl_ga.core.geometry import KdTree
from pcl_ga.core.transforms import Poses, Vectors, inverse, norms, transform_points


def add(pose: Poses, truth: Poses, points: Vectors) -> float:
    """ADD: the mean distance of each of the model's points from its true place."""
    return float(norms(transform_points(pose - truth, points)).mean())


def add_s(pose: Poses, truth: Poses, points: Vectors) -> float:
    """ADD-S: the mean distance from each true place to the nearest point, whichever that is."""
    _, squared = KdTree(points).nearest(transform_points(inverse(pose) @ truth, points))
    return float(np.sqrt(squared).mean())


def mssd(pose: Poses, truth: Poses, points: Vectors, symmetries: Poses | None = None) -> float:
    """MSSD: the greatest distance of a point from its true place, under the kindest symmetry.

    The farthest point is on the convex hull, so a mesh's `extremes` are enough.
    """
    truths = truth[None] if symmetries is None else truth @ symmetries
    return float(norms(transform_points(pose - truths, points)).max(axis=-1).min())
