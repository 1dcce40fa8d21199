"""The keywords that say where the camera stands, and where to look."""

from collections.abc import Mapping
from typing import Any, TypedDict

from numpy.typing import ArrayLike

from pcl_ga.core.cloud import Cloud
from pcl_ga.io.poses import PoseLike, Trajectory
from pcl_ga.scene.workspace import Workspace


class Placing(TypedDict, total=False):
    """To work in a robot's frame:

    - `camera_pose`: from the scene's coordinates to the robot's, in metres. It is a 4 × 4 matrix,
      (x, y, z, qx, qy, qz, qw), a ROS transform or a hand-eye file; for several frames, perhaps
      one for each. Results and boxes are then in the robot's frame.
    """

    camera_pose: PoseLike | None


class Bounds(Placing, total=False):
    """To look only within a workspace:

    - `box`: two opposite corners. With a `box_pose`, they are in the box's own frame, which that
      takes to the frame of the results.
    - `depth_range`: near and far, in metres from the sensor.
    """

    box: ArrayLike | None
    box_pose: PoseLike | None
    depth_range: ArrayLike | None


def workspace_of(options: Mapping[str, Any]) -> Workspace:
    return Workspace.of(options.get("box"), options.get("depth_range"), options.get("box_pose"))


def trajectory_of(options: Mapping[str, Any]) -> Trajectory | None:
    given = options.get("camera_pose")
    return None if given is None else Trajectory.of(given)


def placed(cloud: Cloud, trajectory: Trajectory | None) -> Cloud:
    """In the robot's frame, if one is given."""
    return cloud.transformed(trajectory.at(cloud.name)) if trajectory else cloud
