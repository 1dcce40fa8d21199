"""The keywords of the verbs that take scenes. Each group has all of those before it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from pcl_ga.core.cloud import Cloud
from pcl_ga.detection.settings import Settings
from pcl_ga.errors import InputError
from pcl_ga.io.poses import PoseLike, Trajectory
from pcl_ga.io.source import PathLike
from pcl_ga.runtime.options import Options
from pcl_ga.scene.workspace import Workspace


class PoseOptions(Options, total=False):
    """To work in a robot's frame:

    - `camera_pose`: from the scene's coordinates to the robot's, in metres. It is a 4 × 4 matrix,
      (x, y, z, qx, qy, qz, qw), a ROS transform or a hand-eye file; for several frames, perhaps
      one for each. Results and boxes are then in the robot's frame.
    """

    camera_pose: PoseLike | None


class SceneOptions(PoseOptions, total=False):
    """To look only within a workspace:

    - `box`: two opposite corners. With a `box_pose`, they are in the box's own frame, which that
      takes to the frame of the results.
    - `depth_range`: near and far, in metres from the sensor.
    """

    box: ArrayLike | None
    box_pose: PoseLike | None
    depth_range: ArrayLike | None


class TrackOptions(SceneOptions, total=False):
    """To tune a search:

    - `settings`: its effort, level of acceptance and workspace.
    """

    settings: Settings | None


class SearchOptions(TrackOptions, total=False):
    """To search:

    - `shape_only`: ignore colour.
    - `method`: what proposes poses. "pairs" is point-pair voting. For a model that is one view,
      "pooled", "voting", "angles", "relief", "shot" and "texture" match local descriptors.
    - `scene_unit`: "m", "cm", "mm" or "in" for the scene alone.
    - `picture`: a .png to draw the result in.
    """

    shape_only: bool
    method: str
    scene_unit: str | None
    picture: PathLike | None


class ModelOptions(SearchOptions, total=False):
    """For a lone model:

    - `initial_guess`: a 4 × 4 pose, as results are. A copy near it comes first. Where the
      frame leaves a turn open, the one nearest to it is given.
    - `model_unit`: as `scene_unit`; `unit` is for both.
    """

    initial_guess: ArrayLike | None
    model_unit: str | None


def workspace_of(options: Mapping[str, Any]) -> Workspace:
    return Workspace.of(options.get("box"), options.get("depth_range"), options.get("box_pose"))


def trajectory_of(options: Mapping[str, Any]) -> Trajectory | None:
    given = options.get("camera_pose")
    return None if given is None else Trajectory.of(given)


def placed(cloud: Cloud, trajectory: Trajectory | None) -> Cloud:
    """In the robot's frame, if one is given."""
    return cloud.transformed(trajectory.at(cloud.name)) if trajectory else cloud


def settings_of(options: Mapping[str, Any]) -> Settings:
    settings = options.get("settings") or Settings()
    if not isinstance(settings, Settings):
        raise InputError("`settings=` must be a pcl_ga.Settings")
    workspace = workspace_of(options)
    if not (workspace.is_everywhere or settings.workspace.is_everywhere):
        raise InputError("give the workspace once: in `settings=`, or as `box=` or `depth_range=`")
    return settings if workspace.is_everywhere else replace(settings, workspace=workspace)
