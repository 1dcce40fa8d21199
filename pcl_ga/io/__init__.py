"""Clouds from files, images and other libraries, and back to files."""

from pcl_ga.core.camera import Intrinsics
from pcl_ga.io.calibration import IntrinsicsLike
from pcl_ga.io.files import files_of, is_cloud_file, read, read_fields
from pcl_ga.io.foreign import CloudLike, as_cloud
from pcl_ga.io.options import ReadOptions
from pcl_ga.io.rgbd import read_rgbd
from pcl_ga.io.writing import write

__all__ = [
    "CloudLike",
    "Intrinsics",
    "IntrinsicsLike",
    "ReadOptions",
    "as_cloud",
    "files_of",
    "is_cloud_file",
    "read",
    "read_fields",
    "read_rgbd",
    "write",
]
