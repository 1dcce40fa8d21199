"""The surface that placed views agree on, and the frame in which it stands upright."""

from collections.abc import Sequence

import numpy as np

from pcl_ga._native import pose as native
from pcl_ga.core.cloud import Floats, as_floats
from pcl_ga.core.transforms import (
    Poses,
    Vectors,
    dot,
    inverse,
    perpendicular,
    pose_from,
    principal_axes,
    rigid_transforms,
    rotations_from_vectors,
    transform_points,
    unit,
)
from pcl_ga.datasets.placement import Placement
from pcl_ga.pose.frame import DepthImage
from pcl_ga.pose.model import MIN_SURFELS, diameter_of
from pcl_ga.pose.surfels import NORMAL, POINT, Surfels, shuffled, transform_surfels

FRINGE = 6  # pixels around an outline
BLANK = 0.75, 0.05  # what no reading counts there, and further out, where it may have been hidden
SAME_SUPPORT = 0.97  # the cosine between the tables of two views in which it stands alike


def fuse(
    parts: Sequence[Surfels], images: Sequence[DepthImage], poses: Poses, spacing: float
) -> tuple[Surfels, Vectors]:
    """The mean of the views' surfels, and how many each stands for. `poses` lead to their cameras.

    A surfel stays unless the views that look through it outweigh those that show it. So a handle
    survives however few readings it has, and the fringe of an outline does not.
    """
    moved = map(transform_surfels, inverse(poses), parts, strict=True)
    merged, members = native.thin(shuffled(np.concatenate(list(moved))), spacing)
    diameter = diameter_of(merged[POINT])
    views = zip(images, poses, strict=True)
    is_kept = sum(_votes(transform_surfels(pose, merged), one, diameter) for one, pose in views) > 0
    if np.sum(is_kept) < MIN_SURFELS:
        return merged, members
    return merged[is_kept], members[is_kept]


def emptiness(points: Floats, images: Sequence[DepthImage], poses: Poses, size: float) -> Floats:
    """The share of the views that look through or past each place. `size` is the object's."""
    views = zip(images, poses, strict=True)
    free = [_look_up(transform_points(pose, points), image, size)[2] for image, pose in views]
    return as_floats(np.mean(np.array(free) > 0, axis=0))


def _votes(surfels: Surfels, image: DepthImage, diameter: float) -> Floats:
    """1 for each that the image shows, and down to −1 if it looks through it."""
    points, normals = surfels[POINT], surfels[NORMAL]
    seen, slack, free = _look_up(points, image, diameter)
    is_near = np.abs(dot(seen[POINT] - points, seen[NORMAL])) < slack
    is_shown = is_near & (dot(seen[NORMAL], normals) > 0.6)
    return np.where(is_shown, 1, -free)


def _look_up(points: Floats, image: DepthImage, diameter: float) -> tuple[Surfels, Floats, Floats]:
    """Each point's pixel and tolerance, and from 0 to 1 how surely the camera saw through it."""
    import cv2

    depth, (height, width) = as_floats(image.pixels[..., 2]), image.camera.shape
    columns, rows = np.rint(image.camera.intrinsics.project(points)).T
    pixels = rows.clip(0, height - 1).astype(int), columns.clip(0, width - 1).astype(int)
    nearest = cv2.erode(np.where(depth > 0, depth, np.inf), np.ones((3, 3)))[pixels]
    is_beside = cv2.dilate(depth, np.ones((2 * FRINGE + 1,) * 2))[pixels] > 0
    slack = image.slack(diameter, points[:, 2])
    free = np.where(np.isinf(nearest), np.where(is_beside, *BLANK), nearest > points[:, 2] + slack)
    return image.pixels[pixels], slack, free


def base_of(placements: Sequence[Placement | None], poses: Poses) -> Vectors | None:
    """The plane that it first stood on, in the frame that the `poses` lead from."""
    supports = (one and one.support for one in placements)
    planes = np.array(
        [one @ pose for one, pose in zip(supports, poses, strict=True) if one is not None]
    )
    if len(planes) == 0 or len(planes := planes[np.isfinite(planes[:, 0])]) == 0:
        return None
    plane = np.median(planes[planes[:, :3] @ planes[0, :3] > SAME_SUPPORT], axis=0)
    return plane / np.linalg.norm(plane[:3])


def upright_frame(points: Floats, base: Vectors, right: Vectors) -> Poses:
    """From a frame whose origin is on the `base`, under the middle of the points. Its z is up,
    and its x is along their longer side, towards the `right`."""
    import cv2

    up = base[:3]
    along = perpendicular(up)
    axes = np.array([along, np.cross(up, along)])
    flat = as_floats(points @ axes.T)
    # The smallest rectangle suits a box, but would put a mug's handle in a corner.
    corners = cv2.boxPoints(cv2.minAreaRect(flat))
    is_boxy = cv2.contourArea(cv2.convexHull(flat)) > 0.88 * cv2.contourArea(corners) > 0
    sides = (unit(np.diff(corners[:3], axis=0)) if is_boxy else principal_axes(flat)) @ axes
    low, high = (f(points @ sides.T, axis=0) for f in (np.min, np.max))
    x = unit(sides[(high - low).argmax()])
    x *= np.copysign(1, x @ right)
    origin = (low + high) / 2 @ sides - base[3] * up
    return pose_from(np.column_stack([x, np.cross(up, x), up]), origin)


def upside_down(points: Floats, base: Vectors, turned: Floats, top: Vectors) -> Poses:
    """Motions, all round, that stand the `points` on their head where the `turned` ones are.
    Each set stands on its plane."""
    pairs = (points, base), (turned, top)
    first, second = (upright_frame(some, plane, np.ones(3)) for some, plane in pairs)
    height = np.mean([np.quantile(some @ plane[:3], 0.99) + plane[3] for some, plane in pairs])
    bearings = np.radians(np.arange(0, 180, 7.5))
    axes = np.column_stack([np.cos(bearings), np.sin(bearings), 0 * bearings])
    middle = np.array([0, 0, height / 2])
    flips = rigid_transforms(middle, middle, rotations_from_vectors(np.pi * axes))
    return second @ flips @ inverse(first)
