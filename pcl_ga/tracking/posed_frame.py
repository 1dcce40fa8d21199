"""A frame, and where its camera stood."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.transforms import Poses, inverse
from pcl_ga.errors import EmptyCloud
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.outline import Window


@dataclass(frozen=True, eq=False)
class PosedFrame:
    """Only the parts that are searched are moved to the world's frame, as that takes time."""

    frame: Frame
    cloud_to_world: Poses

    @cached_property
    def to_world(self) -> Poses:
        """From the camera."""
        return self.cloud_to_world @ self.frame.camera.pose

    @cached_property
    def from_world(self) -> Poses:
        return inverse(self.to_world)

    def whole(self) -> Frame:
        """In the world's frame."""
        camera = replace(self.frame.camera, pose=self.to_world)
        cloud = self.frame.cloud.transformed(self.cloud_to_world)
        if cloud.camera and self.frame.camera is self.frame.cloud.camera:
            camera = cloud.camera
        return Frame(cloud, camera, self.frame.distance)

    def part(self, window: Window, stride: int = 1) -> Frame | None:
        """Those pixels as a frame of their own, in the world's; None if none has a reading."""
        frame, (rows, columns), shift = self.frame, window, (stride - 1) / 2
        lens = frame.camera.intrinsics.cropped(columns.start - shift, rows.start - shift)
        some = np.s_[rows.start : rows.stop : stride, columns.start : columns.stop : stride]
        picture = None if frame.picture is None else np.ascontiguousarray(frame.picture[some])
        try:
            cloud = Cloud.from_depth(frame.depth[some], picture, lens.binned(stride), "a frame")
        except EmptyCloud:
            return None
        part = Frame.of(cloud.transformed(self.to_world))
        vars(part)["has_color"] = frame.has_color  # a part may be grey by chance
        return part
