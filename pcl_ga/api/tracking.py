"""Objects in a stream of frames."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from pcl_ga.api.detecting import scene_or_none
from pcl_ga.api.options import TrackOptions, settings_of, trajectory_of
from pcl_ga.api.recognizing import GalleryLike, as_gallery
from pcl_ga.core.keywords import accepts_options, only, without
from pcl_ga.datasets.frames import read_frames
from pcl_ga.datasets.sources import Clouds
from pcl_ga.detection.results import Detection, frame_id_of, header
from pcl_ga.detection.targets import Targets
from pcl_ga.errors import EmptyCloud, InputError
from pcl_ga.io import CloudLike, ReadOptions
from pcl_ga.io.outputs import require_output
from pcl_ga.io.poses import PoseLike, Trajectory
from pcl_ga.io.source import PathLike
from pcl_ga.runtime.workers import Workers
from pcl_ga.tracking.tracks import Tracks


class Tracker:
    """Follows the objects of a `gallery` from frame to frame. One thread at a time may use it.

    A workspace is in the frame of the results. The options for reading apply to every frame.
    """

    @accepts_options
    def __init__(self, gallery: GalleryLike, **options: Unpack[TrackOptions]) -> None:
        settings, workers = settings_of(options), Workers(options.get("jobs"))
        fixed = trajectory_of(options)
        self._camera_pose = fixed.at("a tracker") if fixed else None
        self.gallery = as_gallery(gallery, options)
        self._reading = only(ReadOptions, options)
        self._tracks = Tracks(Targets.of(self.gallery), settings, workers)

    def update(
        self, frame: CloudLike | None, camera_pose: PoseLike | None = None
    ) -> list[Detection]:
        """The objects that are seen in the next `frame`, by id; none in an empty one, or in None.

        `camera_pose` is this frame's, for a camera that moves. The first frame is searched in
        full, and so takes longer.
        """
        pose = self._camera_pose
        if camera_pose is not None:
            pose = Trajectory.of(camera_pose).at("a frame")
        cloud = None if frame is None else scene_or_none(frame, self._reading)
        seen = self._tracks.update(cloud, np.eye(4) if pose is None else pose)
        return [replace(one, frame_id=frame_id_of(pose)) for one in seen]

    @property
    def searching(self) -> bool:
        """Whether a change of the scene has yet to be searched, so that objects may be missing."""
        return self._tracks.is_searching


@dataclass(frozen=True)
class TrackedFrame:
    """The `objects` that are seen in one `file` or message."""

    frame: int
    """Counted from 0"""
    file: str
    seconds: float | None
    """When it was taken, if a bag or the file's name tells"""
    objects: list[Detection]
    error: str | None = None
    """Why it could not be read"""
    frame_id: str = "scene"
    """As a `Detection`'s"""
    searching: bool = False
    """As the `Tracker`'s, after this frame"""

    def to_dict(self) -> dict[str, Any]:
        objects = [one.to_dict() for one in self.objects]
        return header(self.frame_id) | vars(self) | {"objects": objects}


@accepts_options
def track(
    gallery: GalleryLike,
    frames: Clouds,
    *,
    animation: PathLike | None = None,
    **options: Unpack[TrackOptions],
) -> Iterator[TrackedFrame]:
    """A result for each of the `frames` in a folder, a ROS bag or any iterable, as it is ready.

    `gallery` is as for `Tracker`. `animation` is a .gif to draw the results in. A frame that can't
    be read gets an `error`; if no frame can, that is raised.
    """
    require_output(animation, ".gif")
    trajectory = trajectory_of(options)
    tracker = Tracker(gallery, **without(ReadOptions, {**options, "camera_pose": None}))
    film, problem, has_read = None, None, False
    if animation is not None:
        from pcl_ga.report.animation import Animation

        film = Animation()
    try:
        for number, frame in enumerate(read_frames(frames, **only(ReadOptions, options))):
            cloud, pose, error = None, None, None
            try:
                pose = trajectory.at(frame.name, number, frame.seconds) if trajectory else None
                cloud, has_read = frame.load(), True
            except EmptyCloud:
                has_read = True
            except InputError as fault:
                error, problem = str(fault), problem or fault
                if not has_read and number >= 2:  # no stray frame, but a wrong setting
                    break
            seen = tracker.update(cloud, pose)
            if film and cloud is not None:
                film.add(cloud if pose is None else cloud.transformed(pose), seen)
            state = frame_id_of(trajectory), tracker.searching
            yield TrackedFrame(number, frame.name, frame.seconds, seen, error, *state)
    finally:
        if film and animation is not None:
            film.save(animation)
    if problem and not has_read:
        raise problem
