"""The part of space in which objects are looked for."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga.core.cloud import MAX_RANGE, Cloud, Floats, Mask
from pcl_ga.core.transforms import Poses, Vectors, as_numbers, inverse, norms
from pcl_ga.errors import InputError
from pcl_ga.io.poses import PoseLike, Trajectory


@dataclass(frozen=True, eq=False)
class Workspace:
    """What lies within both limits. With neither, it is everywhere.

    >>> Workspace.of(depth_range=(0.3, 1)).holds(np.eye(3) * [0.1, 0.5, 2], np.zeros(3)).tolist()
    [False, True, False]
    """

    box: Floats | None = None
    """(2, 3): the lowest and the highest corner, in the box's own frame"""
    depth_range: Floats | None = None
    """The nearest and the farthest metres from the sensor"""
    box_pose: Poses | None = None
    """4 × 4, from the box's frame to the cloud's; None if they are one"""

    @classmethod
    def of(
        cls,
        box: ArrayLike | None = None,
        depth_range: ArrayLike | None = None,
        box_pose: PoseLike | None = None,
    ) -> Workspace:
        """From a `box`, as two opposite corners, and a `depth_range`, as near and far.

        A `box_pose` turns and shifts the box. It takes the forms of a `camera_pose`.
        """
        if box is None and box_pose is not None:
            raise InputError("`box_pose=` needs `box=`, the corners in the box's own frame")
        corners = _limits(
            box, (2, 3), "`box=` must be six numbers: x, y and z of two opposite corners"
        )
        if corners is not None and (corners[1] > corners[0] + MAX_RANGE).all():
            warnings.warn(f"`box=` is over {MAX_RANGE:g} m wide; is it in metres?", stacklevel=2)
        return cls(
            corners,
            _limits(depth_range, (2,), "`depth_range=` must be two numbers: near and far"),
            None if box_pose is None else Trajectory.of(box_pose, "box_pose").at("the box"),
        )

    def transformed(self, transform: Poses) -> Workspace:
        """As it lies in a cloud that was moved by that `transform`."""
        pose = transform if self.box_pose is None else transform @ self.box_pose
        return replace(self, box_pose=pose)

    @property
    def is_everywhere(self) -> bool:
        return self.box is None and self.depth_range is None

    def holds(self, points: Vectors, viewpoint: Vectors) -> Mask:
        """Which of the `points` lie within it, for a sensor at the `viewpoint`."""
        inside = np.ones(len(points), bool)
        if self.box is not None:
            axes = points.T
            if self.box_pose is not None:
                to_box = inverse(self.box_pose).astype(np.float32)
                axes = to_box[:3, :3] @ axes + to_box[:3, 3:]
            for along, (low, high) in zip(axes, self.box.T, strict=True):
                inside &= (along >= low) & (along <= high)
        if self.depth_range is not None:
            ranges = norms(points - viewpoint)
            inside &= (ranges >= self.depth_range[0]) & (ranges <= self.depth_range[1])
        return inside

    def require_points(self, cloud: Cloud) -> None:
        """Refuse a `cloud` that lies wholly outside."""
        if not (self.is_everywhere or self.holds(cloud.points, cloud.viewpoint).any()):
            raise InputError(
                f"{cloud.name} has no points within that `depth_range=` or `box=`; "
                "widen it, and give it in metres"
            )


EVERYWHERE = Workspace()


def _limits(given: ArrayLike | None, shape: tuple[int, ...], rule: str) -> Floats | None:
    if given is None:
        return None
    with np.errstate(over="ignore"):  # what is vast is as good as infinite
        return np.sort(as_numbers(given, shape, rule), axis=0).astype(np.float32)
