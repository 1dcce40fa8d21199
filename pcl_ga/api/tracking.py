"""Objects in a stream of frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga.api.detecting import Limits, scene_or_none, settings_of
from pcl_ga.api.recognizing import GalleryLike, as_gallery
from pcl_ga.api.scenes import OutPath
from pcl_ga.core.keywords import accepts, only
from pcl_ga.core.transforms import as_pose
from pcl_ga.datasets.frames import read_frames
from pcl_ga.datasets.sources import Clouds
from pcl_ga.detection.results import Detection
from pcl_ga.detection.targets import Targets
from pcl_ga.errors import EmptyCloud, InputError
from pcl_ga.io import CloudLike, ReadOptions
from pcl_ga.io.outputs import require_output
from pcl_ga.runtime.options import Options, RunOptions
from pcl_ga.runtime.workers import Workers
from pcl_ga.tracking.tracks import Tracks


class _Options(Limits, Options, total=False):
    pass


class Tracker:
    """Follows the objects of a `gallery` from frame to frame. One thread at a time may use it.

    A workspace is in the frame of the results. The options for reading apply to every frame.
    """

    @accepts(Limits, ReadOptions, RunOptions)
    def __init__(self, gallery: GalleryLike, **options: Unpack[_Options]) -> None:
        settings, workers = settings_of(options), Workers(options.get("jobs"))
        self.gallery = as_gallery(gallery, options)
        self._reading = only(ReadOptions, options)
        self._tracks = Tracks(Targets.of(self.gallery), settings, workers)

    def update(
        self, frame: CloudLike | None, camera_pose: ArrayLike | None = None
    ) -> list[Detection]:
        """The objects that are seen in the next `frame`, by id; none in an empty one, or in None.

        `camera_pose` is 4 × 4, from the frame's coordinates to the world's. With it, poses are in
        the world's frame. The first frame is searched in full, and so takes longer.
        """
        to_world = np.eye(4) if camera_pose is None else as_pose(camera_pose, "`camera_pose=`")
        cloud = None if frame is None else scene_or_none(frame, self._reading)
        return self._tracks.update(cloud, to_world)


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

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"objects": [one.to_dict() for one in self.objects]}


@accepts(Limits, ReadOptions, RunOptions)
def track(
    gallery: GalleryLike, frames: Clouds, *, animation: OutPath = None, **options: Unpack[_Options]
) -> Iterator[TrackedFrame]:
    """A result for each of the `frames` in a folder, a ROS bag or any iterable, as it is ready.

    `gallery` is as for `Tracker`. `animation` is a .gif to draw the
    results in. A frame that can't be read gets an `error`; if no frame can, that is raised.
    """
    require_output(animation, ".gif")
    tracker = Tracker(gallery, **only(Limits, options), **only(RunOptions, options))
    film, problem, has_read = None, None, False
    if animation is not None:
        from pcl_ga.report.animation import Animation

        film = Animation()
    try:
        for number, frame in enumerate(read_frames(frames, **only(ReadOptions, options))):
            cloud, error = None, None
            try:
                cloud, has_read = frame.load(), True
            except EmptyCloud:
                has_read = True
            except InputError as fault:
                error, problem = str(fault), problem or fault
                if not has_read and number >= 2:  # no stray frame, but a wrong setting
                    break
            seen = tracker.update(cloud)
            if film and cloud is not None:
                film.add(cloud, seen)
            yield TrackedFrame(number, frame.name, frame.seconds, seen, error)
    finally:
        if film and animation is not None:
            film.save(animation)
    if problem and not has_read:
        raise problem
