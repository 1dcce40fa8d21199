"""Raw images as one pinhole camera would have taken them."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.camera import Intrinsics
from pcl_ga.core.mesh import Mesh
from pcl_ga.core.transforms import Poses
from pcl_ga.io.calibration import Calibration

STEEPEST_SLOPE, NOISE = 8, 0.03  # a step in depth past both, the second as a share, is an outline


def undistorted(image: NDArray[Any], lens: Calibration, *, blend: bool = False) -> NDArray[Any]:
    """With the same intrinsics. Only colours may `blend`: between two depths there is nothing."""
    if not any(lens.distortion):
        return image
    import cv2

    maps = _sources(lens.intrinsics, lens.distortion, lens.is_fisheye, image.shape[:2])
    pixels = image if image.dtype == np.uint8 else image.astype(np.float32)
    moved = cv2.remap(pixels, *maps, cv2.INTER_LINEAR if blend else cv2.INTER_NEAREST)
    return moved.astype(image.dtype)


@lru_cache(maxsize=4)
def _sources(
    pinhole: Intrinsics, distortion: tuple[float, ...], is_fisheye: bool, shape: tuple[int, int]
) -> tuple[Any, Any]:
    import cv2

    matrix = pinhole.matrix
    terms = np.array([*distortion, *[0] * 14][: 4 if is_fisheye else 14], float)
    model: Any = cv2.fisheye if is_fisheye else cv2
    return model.initUndistortRectifyMap(matrix, terms, np.eye(3), matrix, shape[::-1], cv2.CV_32F)


def registered(
    metres: NDArray[Any],
    source: Intrinsics,
    pose: Poses,
    target: Intrinsics,
    shape: tuple[int, int],
) -> NDArray[Any]:
    """The depths that a `target` camera would see. `pose` takes points from the `source` to it.

    They are drawn as a surface, as single points would leave holes in a finer image.
    """
    if source == target and metres.shape == shape and np.allclose(pose, np.eye(4)):
        return metres
    width = metres.shape[1]
    corners = metres[:-1, :-1], metres[:-1, 1:], metres[1:, :-1], metres[1:, 1:]
    near, far = np.minimum.reduce(corners), np.maximum.reduce(corners)
    rows, columns = np.nonzero(far < near * (1 + max(NOISE, STEEPEST_SLOPE / source.fx)))
    if not len(rows):
        return np.zeros(shape, np.float32)
    two_triangles = np.array([0, width, 1, 1, width, width + 1], np.int32)
    faces = (rows * width + columns).astype(np.int32)[:, None] + two_triangles
    surface = Mesh(source.back_project(metres).reshape(-1, 3), faces.reshape(-1, 3))
    return surface.depth_image(pose, target, shape)
