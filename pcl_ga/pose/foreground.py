"""What is left of an image without its tables, floors and walls."""

from __future__ import annotations

import numpy as np

from pcl_ga.core.cloud import Indices
from pcl_ga.core.planes import BACKGROUND_AREA, find_planes
from pcl_ga.core.voxels import Voxels
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.surfels import COLOR, NORMAL, POINT, Surfels, down_sample


def foreground(image: DepthImage, diameter: float) -> Indices:
    """The flat pixels that lie on no plane too large for an object of that size. Such planes
    would cost most of the time, and fit any face."""
    tolerance = image.tolerance(0)

    def voxels(surfels: Surfels, leaf: float) -> Voxels:
        noise = tolerance["base"] + tolerance["growth"] * surfels[:, 2] ** 2
        return Voxels(leaf, surfels[POINT], surfels[COLOR], surfels[NORMAL], 0 * noise, noise)

    sparse, step = image.pixels[1::3, 1::3].reshape(-1, 9), 4 * image.pixel_size
    samples = voxels(down_sample(sparse[sparse[:, 2] > 0], step), 1.2 * step)
    pixels, is_left = voxels(image.surfels, step), image.has_reading.copy()
    for plane in find_planes(samples, np.zeros(3, np.float32), max(BACKGROUND_AREA, diameter**2)):
        is_left &= ~(plane.is_near(pixels, 1.5) & (pixels.normals @ plane.normal > 0.6))
    return np.flatnonzero(is_left)
