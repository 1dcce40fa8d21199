"""The true models that poses are measured against."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pcl_ga.core.cloud import Floats
from pcl_ga.core.geometry import KdTree
from pcl_ga.core.mesh import Mesh, Surface
from pcl_ga.core.transforms import Poses, norms, transform_points
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.symmetry import Symmetry
from pcl_ga.scoring import pose_errors

OTHER_COLOR, OTHER_SHARE = 45, 0.1  # a turn shows if it changes this share of the surface so much


@dataclass(frozen=True, eq=False)
class Reference:
    mesh: Mesh
    points: Floats
    """An even sample of its surface"""
    symmetries: Poses
    """The identity first"""
    round: Symmetry | None = None
    """Where every turn about its axes is one, and not only those listed"""

    @classmethod
    def of(cls, mesh: Mesh, stated: Poses | None) -> Reference:
        """Unless `stated`, its symmetries are the motions that keep both shape and colour."""
        surface = mesh.surface(mesh.diameter / 40)
        if stated is not None:
            return cls(mesh, surface.points, stated)
        shape = ObjectModel.from_mesh(mesh).symmetry
        hidden = _keep_colors(shape.transforms, surface)
        is_round = len(shape.axes) > 0 and len(hidden) > 12 and hidden.mean() >= 0.5
        return cls(mesh, surface.points, shape.transforms[hidden], shape if is_round else None)

    def mssd(self, pose: Poses, truth: Poses) -> float:
        truths = truth @ self.symmetries
        if self.round is not None:
            truths = np.array([self.round.nearest_turn(one, pose) for one in truths])
        return pose_errors.mssd(pose, np.eye(4), self.mesh.extremes, truths)

    def add(self, pose: Poses, truth: Poses) -> float:
        """ADD(-S): ADD-S if it has symmetries, and otherwise ADD."""
        error = pose_errors.add_s if len(self.symmetries) > 1 else pose_errors.add
        return error(pose, truth, self.points)


def _keep_colors(motions: Poses, surface: Surface) -> np.ndarray:
    if surface.colors is None:
        return np.ones(len(motions), bool)
    some = np.arange(0, len(surface.points), 1 + len(surface.points) // 400)
    places = transform_points(motions, surface.points[some])
    rows, _ = KdTree(surface.points).nearest(places.reshape(-1, 3))
    colors = surface.colors.astype(np.float32)
    changes = norms(colors[rows.reshape(len(motions), -1)] - colors[some])
    return (changes > OTHER_COLOR).mean(axis=1) < OTHER_SHARE
