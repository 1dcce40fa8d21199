"""The true models that poses are measured against."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pcl_ga.core.cloud import Floats
from pcl_ga.core.geometry import KdTree
from pcl_ga.core.mesh import Mesh, Surface, looking_at, sphere_directions
from pcl_ga.core.transforms import Poses, norms, rigid_transforms, transform_points
from pcl_ga.datasets.bop import stated_symmetries
from pcl_ga.errors import InputError
from pcl_ga.pose.model import ObjectModel
from pcl_ga.scoring import pose_errors

OTHER_COLOR, OTHER_SHARE = 45, 0.1  # a turn shows if it changes this share of the surface so much
BALL_AXES = 300  # BOP can state no ball; turns about so many axes come within 0.08 diameters


@dataclass(frozen=True, eq=False)
class Reference:
    mesh: Mesh
    points: Floats
    """An even sample of its surface"""
    symmetries: Poses
    """The identity first"""

    @classmethod
    def of(cls, mesh: Mesh, stated: Poses | None) -> Reference:
        """Unless `stated`, its symmetries are those that `simulate` would state."""
        symmetries = stated_symmetries(symmetry_entry(mesh)) if stated is None else stated
        return cls(mesh, mesh.surface(mesh.diameter / 40).points, symmetries)

    def mssd(self, pose: Poses, truth: Poses) -> float:
        return pose_errors.mssd(pose, truth, self.mesh.vertices, self.symmetries)

    def add(self, pose: Poses, truth: Poses) -> float:
        """ADD(-S): ADD-S if it has symmetries, and otherwise ADD."""
        error = pose_errors.add_s if len(self.symmetries) > 1 else pose_errors.add
        return error(pose, truth, self.points)


def symmetry_entry(mesh: Mesh) -> dict[str, Any]:
    """The motions that keep both shape and colour, as models_info.json states them."""
    try:
        shape = ObjectModel.from_mesh(mesh).symmetry
    except InputError:  # too small for a depth camera
        return {"symmetries_discrete": []}
    hidden = _keep_colors(shape.transforms, mesh.surface(mesh.diameter / 40))
    motions, entry = shape.transforms[hidden][1:], dict[str, Any]()
    if len(shape.axes) and len(hidden) > 12 and hidden.mean() >= 0.5:
        axis, centre = shape.axes[0], shape.centre
        motions = motions[motions[:, :3, :3] @ axis @ axis < 0][:1]  # turns give the rest
        if len(shape.axes) == 3:
            sides = looking_at(np.zeros(3), sphere_directions(BALL_AXES), 0)[:, :3, :3]
            axis, motions = np.array([0, 0, 1]), rigid_transforms(centre, centre, sides)
        turning = {"axis": axis.tolist(), "offset": (1000 * centre).tolist()}
        entry["symmetries_continuous"] = [turning]
    motions[:, :3, 3] *= 1000
    return entry | {"symmetries_discrete": motions.reshape(-1, 16).tolist()}


def _keep_colors(motions: Poses, surface: Surface) -> np.ndarray:
    if surface.colors is None:
        return np.ones(len(motions), bool)
    some = np.arange(0, len(surface.points), 1 + len(surface.points) // 400)
    places = transform_points(motions, surface.points[some])
    rows, _ = KdTree(surface.points).nearest(places.reshape(-1, 3))
    colors = surface.colors.astype(np.float32)
    changes = norms(colors[rows.reshape(len(motions), -1)] - colors[some])
    return (changes > OTHER_COLOR).mean(axis=1) < OTHER_SHARE
