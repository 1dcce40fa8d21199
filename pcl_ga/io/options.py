"""What a caller can say about a cloud that its file does not."""

from typing import TypedDict

from numpy.typing import ArrayLike

from pcl_ga.io.calibration import IntrinsicsLike
from pcl_ga.io.source import PathLike


class ReadOptions(TypedDict, total=False):
    """To read files and arrays:

    - `unit`: "m", "cm", "mm" or "in", of coordinates or depths. Clouds are in metres by default.
    - `intrinsics`: a frame's camera, as (fx, fy, cx, cy) in pixels or as a calibration file.
    - `extrinsics`, `depth_intrinsics`: for depth that is not aligned to colour, the 4 × 4 pose in
      metres that takes points from the depth camera to the colour camera, and the depth camera.
    - `depth_scale`: the metres that one count of a depth image stands for.
    - `viewpoint`: where the sensor stood, as (x, y, z) in the cloud's frame and unit.
    - `color_order`: "bgra" (PCL's) or "rgba" (ZED's), the bytes of an array's packed colour.
    - `topic`: of a ROS bag with several cameras, the one to read, or its "depth,colour" pair.
    """

    unit: str | None
    intrinsics: IntrinsicsLike | None
    extrinsics: ArrayLike | PathLike | None
    depth_intrinsics: IntrinsicsLike | None
    depth_scale: float | None
    viewpoint: ArrayLike | None
    color_order: str | None
    topic: str | None
