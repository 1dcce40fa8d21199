"""A pose as users get it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga.core.geometry import KdTree
from pcl_ga.core.transforms import Poses, dot, rotate_vectors, transform_points
from pcl_ga.errors import InputError
from pcl_ga.pose.verification import Fit


@dataclass(frozen=True, eq=False)
class Location:
    """Where a model lies in a scene, and whether it is there at all."""

    found: bool = False
    transform: Poses = field(default_factory=lambda: np.eye(4))
    """4 × 4, from model to scene: the best pose tried, even if the model was not found"""
    residual: float | None = None
    """The median distance to the scene of the model's points that face the sensor; None if no
    pose was tried"""
    share: float = 0.0
    """Of the model's surface, what lies on the scene's"""
    visible_share: float = 0.0
    """The same, of what the scene's sensor should have seen"""
    score: float = 0.0
    """From 0 to 1, how likely the pose is right; `found` is true from 0.5"""
    alternatives: Poses = field(default_factory=lambda: np.empty((0, 4, 4)))
    """(N, 4, 4): other transforms that fit as well, by symmetry; turns about a round axis are
    listed in steps"""

    @property
    def ambiguous(self) -> bool:
        """Whether symmetry leaves the pose open."""
        return len(self.alternatives) > 0

    def to_dict(self) -> dict[str, Any]:
        arrays = {"transform": self.transform.tolist(), "alternatives": self.alternatives.tolist()}
        return vars(self) | {"ambiguous": self.ambiguous} | arrays


def location_of(fit: Fit, log_odds: float) -> Location:
    model, image, to_scene = fit.model, fit.image, fit.image.camera.pose
    places = transform_points(fit.pose, model.points[:500])
    facing = dot(rotate_vectors(fit.pose, model.normals[:500]), places) < 0
    scene = (image.cloud_in(fit.pixels) if len(fit.pixels) else image.cloud).points
    tree = KdTree(scene[:: 1 + len(scene) // 20_000])
    gaps = np.sqrt(tree.nearest(transform_points(to_scene, places))[1][:, 0])
    reach = image.tolerance(model.diameter)["base"] + image.pixel_size
    return Location(
        found=bool(log_odds >= 0),
        transform=to_scene @ fit.pose,
        residual=float(np.median(gaps[facing] if facing.any() else gaps)),
        share=float(np.mean(facing & (gaps < reach))),
        visible_share=fit.evidence.agreeing / fit.evidence.exposed,
        score=probability(log_odds),
        alternatives=to_scene @ fit.alternatives,
    )


def probability(log_odds: float) -> float:
    return float(1 + np.tanh(log_odds / 2)) / 2


def as_pose(matrix: ArrayLike, what: str) -> Poses:
    """A user's 4 × 4 matrix, checked."""
    try:
        pose = np.array(matrix, np.float64).reshape(4, 4)
    except (ValueError, TypeError):
        raise InputError(f"{what} must be a 4 × 4 matrix of numbers") from None
    rotation = pose[:3, :3]
    is_rigid = np.abs(pose).max() < 1e5 and np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02)
    if not (is_rigid and np.linalg.det(rotation) > 0 and np.allclose(pose[3], [0, 0, 0, 1])):
        raise InputError(
            f"{what} must be a rotation and a shift in metres, with a last row 0 0 0 1"
        )
    left, _, right = np.linalg.svd(rotation)
    pose[:3, :3] = left @ right
    return pose
