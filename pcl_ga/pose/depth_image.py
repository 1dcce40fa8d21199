"""A scene as its sensor saw it: what voting, ICP and verification all read."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pcl_ga._native import pose as native
from pcl_ga.core.camera import Camera, Intrinsics
from pcl_ga.core.cloud import Cloud, Indices, as_floats
from pcl_ga.core.mesh import looking_at
from pcl_ga.core.transforms import Poses, inverse, norms, transform_points, unit
from pcl_ga.core.voxels import Mask
from pcl_ga.pose.settings import RESOLUTION, TOLERANCE
from pcl_ga.pose.surfels import COLOR, POINT, Surfels

WIDEST_TANGENT = 3.0  # 72° off its axis, a virtual camera sees more than any depth camera
POINTS_PER_PIXEL = 1.6  # with fewer, a virtual camera's image has holes
BORDER = 6  # blank pixels around a virtual camera's image


@dataclass(frozen=True, eq=False)
class DepthImage:
    """Poses that go with it are from a model to the camera, whose own is `camera.pose`."""

    cloud: Cloud
    camera: Camera
    pixels: Surfels
    """(height, width, 9), in the camera's frame; zeros where there is no reading"""
    pixel_of_point: Indices
    """For each point of the cloud its flat pixel, or −1 if it is hidden"""
    noise: float
    """The deviation of depth at 1 m. It grows with the square of the range."""
    pixel_size: float
    """Metres, on the nearer things"""

    @classmethod
    def of(cls, cloud: Cloud, diameter: float, threads: int = 1) -> DepthImage:
        """At a resolution that suits objects of that size.

        A cloud without a camera is seen through a virtual one at its viewpoint.
        """
        fewest, most = RESOLUTION.pixels_across
        pixel = min(max(RESOLUTION.pixel, diameter / most), diameter / fewest)
        rays = cloud.points[:: 1 + len(cloud) // 1000] - cloud.viewpoint
        near = max(float(np.sort(norms(rays))[len(rays) // 4]), 0.05)
        if cloud.camera is None:
            camera = _virtual_camera(cloud, near / pixel)
        else:
            camera = _binned(cloud.camera, near / pixel)
        colors = None if cloud.colors is None else np.ascontiguousarray(cloud.colors)
        projected = native.project(
            as_floats(cloud.points),
            colors,
            inverse(camera.pose),
            _lens(camera),
            camera.shape,
            threads,
        )
        return cls(cloud, camera, *projected, near / camera.intrinsics.fx)

    @property
    def lens(self) -> tuple[float, float, float, float]:
        return _lens(self.camera)

    @property
    def surfels(self) -> Surfels:
        """The pixels, flat."""
        return self.pixels.reshape(-1, 9)

    @cached_property
    def has_reading(self) -> Mask:
        return self.surfels[:, 2] > 0

    @cached_property
    def readings(self) -> int:
        return int(np.count_nonzero(self.has_reading))

    @cached_property
    def from_cloud(self) -> Poses:
        """The motion from the cloud's frame to the camera's."""
        return inverse(self.camera.pose)

    def tolerance(self, diameter: float) -> dict[str, float]:
        base = TOLERANCE.pixels * self.pixel_size + TOLERANCE.diameters * diameter
        return {"base": base, "growth": TOLERANCE.noise * self.noise}

    def coarsened(self) -> DepthImage:
        """The same image, of a cloud with one point for each pixel, in the camera's frame."""
        pixels = np.flatnonzero(self.has_reading).astype(np.int32)
        surfels, camera = self.surfels.take(pixels, axis=0), replace(self.camera, pose=np.eye(4))
        colors = None if self.cloud.colors is None else surfels[COLOR].astype(np.uint8)
        origin, shape = np.zeros(3, np.float32), camera.shape
        cloud = Cloud(as_floats(surfels[POINT]), colors, origin, pixels, shape, camera=camera)
        return replace(self, cloud=cloud, camera=camera, pixel_of_point=pixels)

    def cloud_in(self, pixels: Indices) -> Cloud:
        """The cloud's points that fall in those flat pixels."""
        chosen = np.zeros(len(self.surfels) + 1, bool)
        chosen[pixels] = True
        first, last = self._spans[:, pixels // self.camera.shape[1]]
        first, last = first.min(initial=len(self.cloud)), last.max(initial=0)
        return self.cloud.select(
            first + np.flatnonzero(chosen.take(self.pixel_of_point[first:last]))
        )

    @cached_property
    def _spans(self) -> Indices:
        """For each row of pixels, a range that holds its points: a short one in a frame."""
        height, width = self.camera.shape
        blocks = np.arange(0, len(self.cloud), 256)
        unsigned = self.pixel_of_point.view(np.uint32)  # in which a hidden point is the greatest
        lowest = np.minimum.reduceat(unsigned, blocks) // width
        highest = np.maximum.reduceat(self.pixel_of_point, blocks) // width
        rows = np.arange(height)
        first = np.searchsorted(np.maximum.accumulate(highest), rows)
        last = np.searchsorted(np.minimum.accumulate(lowest[::-1])[::-1], rows, "right")
        return 256 * np.array([first, last])


def _lens(camera: Camera) -> tuple[float, float, float, float]:
    lens = camera.intrinsics
    return lens.fx, lens.fy, lens.cx, lens.cy


def _binned(camera: Camera, focal_length: float) -> Camera:
    """With whole blocks of pixels joined, to come near that focal length."""
    fx, fy, cx, cy = _lens(camera)
    height, width = camera.shape
    least = math.sqrt(height * width / RESOLUTION.max_pixels)
    size = math.ceil(max(min(fx / focal_length - 0.4, fx / 2), least))
    lens = Intrinsics(fx / size, fy / size, (cx + 0.5) / size - 0.5, (cy + 0.5) / size - 0.5)
    return Camera(lens, (-(-height // size), -(-width // size)), camera.pose)


def _virtual_camera(cloud: Cloud, focal_length: float) -> Camera:
    """It faces the points, and has that focal length unless they are too sparse for it."""
    sample = cloud.points[:: 1 + len(cloud) // 5000]
    ahead = unit(unit(sample - cloud.viewpoint).sum(axis=0) + np.array([0, 0, 1e-6]))
    to_camera = looking_at(cloud.viewpoint, -ahead, 0)
    x, y, z = transform_points(to_camera.astype(np.float32), cloud.points).T
    in_sight = np.maximum(np.abs(x), np.abs(y)) < WIDEST_TANGENT * z
    places = np.array([x[in_sight], y[in_sight]]) / z[in_sight] if in_sight.any() else np.eye(2)
    low = places.min(axis=1)
    places -= low[:, None]
    extent = places.max(axis=1)
    focal_length = min(focal_length, math.sqrt(RESOLUTION.max_pixels) / max(extent.max(), 0.01))
    while True:
        focal_length = max(focal_length, 2)
        columns, rows = (places * focal_length + 0.5).astype(np.int32)
        width, height = (int(side * focal_length) + 2 for side in extent)
        filled = np.count_nonzero(np.bincount(rows * width + columns))
        if focal_length < 20 or len(rows) >= POINTS_PER_PIXEL * filled:
            break
        focal_length /= 1.15
    cx, cy = (BORDER - low * focal_length).tolist()
    lens = Intrinsics(float(focal_length), float(focal_length), cx, cy)
    return Camera(lens, (height + 2 * BORDER, width + 2 * BORDER), inverse(to_camera))
