"""A scene as its camera saw it: what voting, ICP and verification all read."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pcl_ga._native import pose as native
from pcl_ga._native.points import put_depths
from pcl_ga.core.camera import Camera, Intrinsics
from pcl_ga.core.cloud import Cloud, Colors, Floats, Indices, Mask, as_floats
from pcl_ga.core.mesh import looking_at, pinhole
from pcl_ga.core.transforms import Poses, Vectors, inverse, norms, transform_points, unit
from pcl_ga.pose.surfels import COLOR, NORMAL, POINT, Surfels

PIXEL = 0.003  # metres that a pixel of a depth image covers, for an object that a hand holds
PIXELS_ACROSS = (16, 120)  # the fewest and the most, for small and large objects
CLOSE_LOOK = (26, 45)  # pixels across, under which a part gets finer ones; more if they are quiet
QUIET = 0.25  # noise, in pixels
MAX_PIXELS = 2_500_000
WIDEST_TANGENT = 3.0  # 72° off its axis, a virtual camera sees more than any depth camera
POINTS_PER_PIXEL = 1.6  # with fewer, a virtual camera's image has holes
BORDER = 8  # blank pixels around a virtual camera's image
LOWERING = 0.05  # of the range
GREY = 4  # levels by which the channels of a monochrome picture differ, once it is compressed


@dataclass(frozen=True, eq=False)
class DepthImage:
    """A frame's surface, with its pixels joined until they show normals."""

    pixels: Surfels
    """(height, width, 9), in the camera's frame; zeros where there is no reading"""
    camera: Camera
    noise: float
    """The deviation of depth at 1 m. It grows with the square of the range."""
    pixel_size: float
    """Metres, on the nearer things"""
    has_color: bool

    @property
    def surfels(self) -> Surfels:
        """The pixels, flat."""
        return self.pixels.reshape(-1, 9)

    @cached_property
    def has_reading(self) -> Mask:
        return self.surfels[:, 2] > 0

    @cached_property
    def pinhole(self) -> dict[str, float]:
        return pinhole(self.camera.intrinsics, self.camera.shape)

    def tolerance(self, diameter: float) -> dict[str, float]:
        """How far a right model may lie off the surface: base + growth · depth². Edges are
        smoothed, and the faults of a model and a calibration grow with size."""
        return {"base": 0.6 * self.pixel_size + 0.008 * diameter, "growth": 2 * self.noise}

    def lowered(self, pixels: Mask) -> DepthImage:
        """With those pixels further back and facing nowhere, so that what lies flat on them
        stands out as any other object does."""
        factors = np.array([[1, 1, 1], [1 + LOWERING, 0, 1]], np.float32).repeat(3, axis=1)
        surfels = factors.take(pixels.view(np.uint8), axis=0)
        return replace(self, pixels=np.multiply(surfels, self.pixels, out=surfels))

    @cached_property
    def outline(self) -> Surfels:
        """Where the depth steps back, the surface turns away: its normal is across both the ray
        and the step. These are the only sign of a flat thing's sides."""
        import cv2

        depth = as_floats(self.pixels[..., 2])
        filled = np.where(depth > 0, depth, cv2.dilate(depth, np.ones((9, 9))))
        steps = cv2.dilate(filled, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) - filled
        rows = np.flatnonzero(steps > 3 * self.pixel_size + 3 * self.noise * depth**2)
        surfels = self.surfels[rows := rows[self.has_reading[rows]]]
        right, down = (cv2.Sobel(filled, -1, *d, ksize=5).take(rows) for d in ((1, 0), (0, 1)))
        x, y, z = surfels[POINT].T
        surfels[NORMAL] = unit(np.column_stack([right, down, -(right * x + down * y) / z]))
        return surfels[surfels[NORMAL].any(axis=1) & (self.surfels[rows, 5] != 0)]

    def slack(self, diameter: float, depths: Any) -> Any:
        """The tolerance at those depths."""
        base, growth = self.tolerance(diameter).values()
        return base + growth * depths**2


@dataclass(frozen=True, eq=False)
class Frame:
    """Poses that go with it are from a model to the camera, whose own is `camera.pose`."""

    cloud: Cloud
    camera: Camera
    distance: float
    """Of the nearer things"""
    _images: dict[int, DepthImage] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, cloud: Cloud) -> Frame:
        """A cloud without a camera is seen through a virtual one at its viewpoint."""
        rays = cloud.points[:: 1 + len(cloud) // 1000] - cloud.viewpoint
        distance = max(float(np.sort(norms(rays))[len(rays) // 4]), 0.05)
        camera = cloud.camera or _virtual_camera(cloud)
        size = math.ceil(math.sqrt(math.prod(camera.shape) / MAX_PIXELS))
        return cls(cloud, camera if size == 1 else _binned(camera, size), distance)

    @property
    def depth(self) -> Floats:
        """(height, width) metres, with 0 for no reading."""
        return self._layers[0]

    @property
    def picture(self) -> Colors | None:
        return self._layers[1]

    @property
    def pixel_of_point(self) -> Indices:
        """For each point of the cloud its flat pixel, or −1 if it is hidden."""
        return self._layers[2]

    @cached_property
    def has_color(self) -> bool:
        """False for a monochrome camera too, whose picture still shows outlines."""
        if (colors := self.cloud.colors) is None:
            return False
        channels = colors[:: 1 + len(colors) // 5000].T.copy()  # rows of three reduce slowly
        return bool(np.mean(np.ptp(channels, axis=0) > GREY) > 0.001)

    @cached_property
    def from_cloud(self) -> Poses:
        """The motion from the cloud's frame to the camera's."""
        return inverse(self.camera.pose)

    @cached_property
    def pinhole(self) -> dict[str, float]:
        return pinhole(self.camera.intrinsics, self.camera.shape)

    def pixels_for(self, metres: float) -> int:
        """So many pixels cover about that much, on the nearer things."""
        focal = self.camera.intrinsics.fx
        return math.ceil(max(min(metres * focal / self.distance - 0.4, focal // 2), 1))

    def image(self, diameter: float = 0.15) -> DepthImage:
        """At a resolution that suits objects of that size. Most sizes share one."""
        size, (fewest, most) = self.pixels_for(PIXEL), PIXELS_ACROSS
        pitch = self.distance / self.camera.intrinsics.fx
        while size > 1 and size * pitch * fewest > diameter:
            size //= 2
        while size * pitch * most < diameter and 4 * size < min(self.camera.shape):
            size *= 2
        image, finer = self._image(size), max(2 * size // 3, 1)
        is_quiet = image.noise * self.distance**2 < QUIET * finer * pitch
        return self._image(finer) if size * pitch * CLOSE_LOOK[int(is_quiet)] > diameter else image

    def _image(self, size: int) -> DepthImage:
        if size not in self._images:
            camera, pitch = _binned(self.camera, size), self.distance / self.camera.intrinsics.fx
            pixels, _, noise = self._project(camera)
            self._images[size] = DepthImage(pixels, camera, noise, size * pitch, self.has_color)
        return self._images[size]

    def at(self, layer: np.ndarray, points: Vectors) -> np.ndarray:
        """The values of a (height, width) layer where it shows these points."""
        lens, (height, width) = self.camera.intrinsics, self.camera.shape
        nearness = 1 / np.maximum(points[..., 2], 1e-6)
        x = lens.fx * points[..., 0] * nearness + (lens.cx + 0.5)
        y = lens.fy * points[..., 1] * nearness + (lens.cy + 0.5)
        columns, rows = np.fmax(np.fmin(x, width - 1), 0), np.fmax(np.fmin(y, height - 1), 0)
        return layer.take(rows.astype(int) * width + columns.astype(int))

    def cloud_in(self, pixels: Indices) -> Cloud:
        """The cloud's points that fall in those flat pixels."""
        if self._shows_source:
            rows = self.point_of_pixel[pixels]
            return self.cloud.select(rows[rows >= 0])
        chosen = np.zeros(self.depth.size + 1, bool)
        chosen[pixels] = True
        return self.cloud.select(np.flatnonzero(chosen.take(self.pixel_of_point)))

    def cut(self, pixels: Indices) -> Cloud:
        """The same, with their mask and the picture about them, as `Cloud.cut` gives."""
        mask, part = np.zeros(self.camera.shape, bool), self.cloud_in(pixels)
        mask.put(pixels, True)
        return part.pictured(self.camera, self.picture).cut(mask)

    @property
    def _shows_source(self) -> bool:
        return self.camera is self.cloud.camera and self.cloud.source_index is not None

    @cached_property
    def point_of_pixel(self) -> Indices:
        """For each flat pixel a row of the cloud that it shows, or −1."""
        rows = np.full(self.depth.size + 1, -1, np.int32)
        rows[self.pixel_of_point] = np.arange(len(self.cloud), dtype=np.int32)
        return rows[:-1]

    @cached_property
    def _layers(self) -> tuple[Floats, Colors | None, Indices]:
        cloud, shape, picture = self.cloud, self.camera.shape, None
        if self._shows_source and (places := cloud.source_index) is not None:
            depth, row = np.zeros(shape, np.float32), self.from_cloud[2].astype(np.float32)
            put_depths(
                as_floats(cloud.points), np.ascontiguousarray(places, np.int32), row, depth.ravel()
            )
            if cloud.colors is not None and (picture := cloud.picture) is None:
                picture = np.zeros((*shape, 3), np.uint8)
                picture.reshape(-1, 3)[places] = cloud.colors
        else:
            pixels, places, _ = self._project(self.camera)
            depth = as_floats(pixels[..., 2])
            picture = None if cloud.colors is None else pixels[COLOR].astype(np.uint8)
        return depth, None if picture is None else _filled(picture, depth == 0), places

    def _project(self, camera: Camera) -> tuple[Surfels, Indices, float]:
        """Normals come from neighbouring pixels: on a frame, 18 times as fast as PCL's VoxelGrid
        and NormalEstimationOMP at that resolution."""
        colors = None if self.cloud.colors is None else np.ascontiguousarray(self.cloud.colors)
        lens = pinhole(camera.intrinsics, camera.shape)
        return native.project(as_floats(self.cloud.points), colors, self.from_cloud, lens)


def _filled(picture: Colors, is_hole: Mask) -> Colors:
    """Pixels that lost their colour with their depth take the nearest, so as to show no edge."""
    some = picture[1::7, 1::7][is_hole[1::7, 1::7]]
    if len(some) == 0 or is_hole.all() or (some != some[0]).any():
        return picture
    import cv2

    _, nearest = cv2.distanceTransformWithLabels(
        is_hole.view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return picture.reshape(-1, 3).take(np.flatnonzero(~is_hole).take(nearest - 1), axis=0)


def _binned(camera: Camera, size: int) -> Camera:
    height, width = camera.shape
    return Camera(
        camera.intrinsics.binned(size), (-(-height // size), -(-width // size)), camera.pose
    )


def _virtual_camera(cloud: Cloud) -> Camera:
    """It faces the points, with pixels as fine as they can fill."""
    sample = cloud.points[:: 1 + len(cloud) // 5000]
    ahead = unit(unit(sample - cloud.viewpoint).sum(axis=0) + np.array([0, 0, 1e-6]))
    to_camera = looking_at(cloud.viewpoint, -ahead, 0)
    x, y, z = transform_points(to_camera.astype(np.float32), cloud.points).T
    in_sight = np.maximum(np.abs(x), np.abs(y)) < WIDEST_TANGENT * z
    places = np.array([x[in_sight], y[in_sight]]) / z[in_sight] if in_sight.any() else np.eye(2)
    low = places.min(axis=1)
    places -= low[:, None]
    extent = places.max(axis=1)
    focal_length = math.sqrt(min(MAX_PIXELS / 2, 9 * len(cloud))) / max(extent.max(), 0.01)
    while True:
        focal_length = max(focal_length, 2)
        columns, rows = (places * focal_length + 0.5).astype(np.int32)
        width, height = (int(side * focal_length) + 2 for side in extent)
        is_filled = np.zeros(height * width, bool)
        is_filled[rows * width + columns] = True
        lack = POINTS_PER_PIXEL * np.count_nonzero(is_filled) / len(rows)
        if focal_length < 20 or lack <= 1:
            break
        focal_length /= max(lack**0.5, 1.08)
    cx, cy = (BORDER - low * focal_length).tolist()
    lens = Intrinsics(float(focal_length), float(focal_length), cx, cy)
    return Camera(lens, (height + 2 * BORDER, width + 2 * BORDER), inverse(to_camera))
