"""What a caller can say about a cloud that its file does not."""

from __future__ import annotations

from typing import TypedDict

from numpy.typing import ArrayLike

from pcl_ga.io.calibration import IntrinsicsLike


class ReadOptions(TypedDict, total=False):
    """To read files and arrays:

    - `unit`: "m", "cm" or "mm", of coordinates or depths. Clouds are in metres by default.
    - `intrinsics`: a frame's camera, as (fx, fy, cx, cy) in pixels or as a calibration file.
    - `depth_scale`: the metres that one count of a depth image stands for.
    - `viewpoint`: where the sensor stood, as (x, y, z) in the cloud's frame and unit.
    - `color_order`: "bgra" (PCL's) or "rgba" (ZED's), the bytes of an array's packed colour.
    - `topic`: of a ROS bag with several cameras, the one to read, or its "depth,colour" pair.
    """

    unit: str | None
    intrinsics: IntrinsicsLike | None
    depth_scale: float | None
    viewpoint: ArrayLike | None
    color_order: str | None
    topic: str | None
