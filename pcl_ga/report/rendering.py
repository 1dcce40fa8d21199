"""A cloud as its sensor saw it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from pcl_ga.core.camera import WIDEST_COSINE
from pcl_ga.core.cloud import Cloud, Colors, Doubles, Indices, Mask
from pcl_ga.core.geometry import KdTree

EMPTY = -1
MAX_DRAWN = 1_000_000  # more points than this are thinned, as the picture has no more pixels
NEAREST_DEPTH = 0.07  # metres; no depth camera sees nearer
MARGIN = 0.04
X, Y, Z = np.eye(3)


class Rendering:
    """A perspective picture of a cloud, cropped to it, whose longer side is `size` pixels."""

    def __init__(self, cloud: Cloud, size: int) -> None:
        self._cloud = cloud
        drawn = np.arange(len(cloud))
        if len(cloud) > MAX_DRAWN:
            drawn = np.random.default_rng(0).integers(len(cloud), size=MAX_DRAWN)
        points = cloud.points[drawn].astype(np.float64)
        self._eye, self._axes = _camera(points, cloud.viewpoint.astype(np.float64))
        if cloud.camera is not None:
            self._eye, self._axes = cloud.camera.pose[:3, 3], cloud.camera.pose[:3, :3].T
        plane, depths = self._on_image_plane(points)

        low, high = np.nanquantile(plane, [0.0005, 0.9995], axis=0)
        longer = max((high - low).max(), 1e-3)
        extent = np.maximum(high - low, longer / 3) + 2 * MARGIN * longer
        self._corner, self._scale = (low + high - extent) / 2, size / extent.max()
        self.width, self.height = np.rint(extent * self._scale).astype(int).tolist()

        nearest_first = np.argsort(depths)
        ranks = self._nearest_ranks((plane[nearest_first] - self._corner) * self._scale)
        self.shown: Indices = np.append(drawn[nearest_first], [EMPTY])[ranks]
        """(height, width): the cloud's point at each pixel, or EMPTY"""
        self._nearness = 1 - ranks / len(drawn)

    def pixels_of(self, points: ArrayLike) -> Doubles:
        """The column and row of any points in the cloud's frame; NaN behind the sensor."""
        return (self._on_image_plane(np.asarray(points))[0] - self._corner) * self._scale

    def image(self) -> Colors:
        """(height, width, 3) on white. A cloud without colour is grey, and darker further away."""
        if self._cloud.colors is None:
            image = np.repeat(70 + 150 * self._nearness[..., None], 3, axis=2).astype(np.uint8)
        else:
            image = self._cloud.colors.take(self.shown, axis=0)
        image[self.shown == EMPTY] = 255
        return image

    def _on_image_plane(self, points: Doubles) -> tuple[Doubles, Doubles]:
        seen = (points - self._eye) @ self._axes.T
        depths = np.where(seen[:, 2] > 0, seen[:, 2], np.nan)
        return seen[:, :2] / depths[:, None], depths

    def _nearest_ranks(self, pixels: Doubles) -> Indices:
        """A depth buffer: the first point whose square covers each pixel, or the count if none."""
        inside = np.flatnonzero(((pixels >= 0) & (pixels < (self.width, self.height))).all(axis=1))
        ranks = np.full((self.height, self.width), len(pixels), np.int32)
        if len(inside):
            columns, rows = pixels[inside].astype(np.intp).T
            np.minimum.at(ranks, (rows, columns), inside.astype(np.int32))
        return ndimage.minimum_filter(ranks, _square_side(ranks < len(pixels)))


def _camera(points: Doubles, viewpoint: Doubles) -> tuple[Doubles, Doubles]:
    """The eye, and its right, down and forward directions as rows.

    For a cloud without a camera. The sensor looks along the axis nearest to the
    points; y is down if that is z, as with most cameras, and otherwise z is up.
    """
    rays = points[:: 1 + len(points) // 2000] - viewpoint
    middle = np.median(rays, axis=0)
    axis = np.abs(middle).argmax()
    forward = np.eye(3)[axis] * np.sign(middle[axis])
    least_depths = np.maximum(WIDEST_COSINE * np.linalg.norm(rays, axis=1), NEAREST_DEPTH)
    if np.mean(rays @ forward > least_depths) > 0.95:
        eye, down = viewpoint, Y * forward[2] if axis == 2 else -Z
    else:  # a whole model, or a scan all around: no camera saw this, so step back from it
        reach = np.quantile(np.linalg.norm(rays - middle, axis=1), 0.99)
        eye, forward, down = viewpoint + middle + Z * max(4 * reach, 0.1), -Z, -Y
    return eye, np.array([np.cross(down, forward), down, forward])


def _square_side(occupied: Mask) -> int:
    """The side, in pixels, at which squares around most of the points close their gaps."""
    places = np.argwhere(occupied[..., None])
    largest = max(occupied.shape) // 10
    if len(places) < 5:
        return largest
    _, squared = KdTree(places).nearest(places[:: 1 + len(places) // 200], k=5)
    return min(int(np.sqrt(np.quantile(squared[:, -1], 0.8))) + 1, largest)
