"""The point cloud that every other layer works on."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga._native import points as native
from pcl_ga.core.camera import Camera, Intrinsics
from pcl_ga.core.resection import find_camera, find_viewpoint
from pcl_ga.core.transforms import inverse, transform_points
from pcl_ga.errors import EmptyCloud, InputError, require_choice

type Floats = NDArray[np.float32]
type Doubles = NDArray[np.float64]
type Colors = NDArray[np.uint8]
type Indices = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]

MAX_POINTS = 20_000_000
MAX_RANGE = 50.0  # metres; no depth camera sees this far, and none sees as near as 50 mm
MARGIN = 12  # pixels of surroundings that a view keeps
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}


@dataclass(frozen=True, eq=False, repr=False)
class Cloud:
    """Finite points in metres. Make one with `pcl_ga.read` or `Cloud.from_arrays`."""

    points: Floats
    """(N, 3)"""
    colors: Colors | None = None
    """(N, 3) red, green and blue"""
    viewpoint: Floats = field(default_factory=lambda: np.zeros(3, np.float32))
    """Where the sensor stood"""
    source_index: Indices | None = None
    """Each point's row, or flat pixel, in its source; None once points have been merged"""
    source_shape: tuple[int, ...] = ()
    """(rows,) of the source, or (height, width) if it was organized"""
    name: str = "the cloud"
    """What error messages call it"""
    camera: Camera | None = None
    """Known for a cloud from a depth image; `source_index` then gives each point's pixel"""
    header_pose: tuple[float, ...] | None = None
    """The seven numbers of a PCD file's VIEWPOINT, kept for writing it again"""
    is_part: bool = False
    """Whether `select` has left out some of the source's readings"""
    picture: Colors | None = None
    """(height, width, 3): all that the `camera` saw, also where it read no depth"""
    mask: Mask | None = None
    """(height, width): of a view that was `cut` out, the object's pixels, with depth or without"""

    @classmethod
    def from_arrays(
        cls,
        points: ArrayLike,
        colors: ArrayLike | None = None,
        *,
        viewpoint: ArrayLike | None = None,
        unit: str = "m",
        name: str = "the cloud",
    ) -> Cloud:
        """Check and copy (N, 3) or (height, width, 3) `points`, without those that are no reading.

        `colors` are integers from 0 to 255, or floats from 0 to 1. The `viewpoint` is the origin,
        or where an organized cloud shows it. `unit` is "m", "cm", "mm" or "in". Errors use `name`.

        >>> len(Cloud.from_arrays([[0, 0, 1], [np.nan, 0, 1], [0, 0, 0]]))
        1
        """
        grid = _numbers(points, f"{name}: points")
        if grid.ndim not in (2, 3) or grid.shape[-1] != 3:
            raise InputError(f"{name}: points must be an (N, 3) array, not {grid.shape}")
        if grid.size > 3 * MAX_POINTS:
            raise InputError(f"{name} has over {MAX_POINTS:,} points, the limit; crop or thin it")
        if viewpoint is None:
            viewpoint = find_viewpoint(grid, (0, 0, 0)) if grid.ndim == 3 else (0, 0, 0)
        grid, sensor = _in_metres(grid, unit), _sensor_position(viewpoint, unit, name)
        camera = None
        if grid.ndim == 3:
            camera = find_camera(grid, sensor)
            if sensor.any():  # zeros mark no reading there too
                grid = np.where(grid.any(axis=2, keepdims=True), grid, sensor)
        xyz = grid.reshape(-1, 3)
        kept, far = native.readings(xyz, sensor, MAX_RANGE)
        readings = kept, far, _rows_of(xyz, kept)
        return cls._of_readings(readings, grid.shape, colors, sensor, name, camera)

    @classmethod
    def from_depth(
        cls, metres: NDArray[Any], colors: ArrayLike | None, intrinsics: Intrinsics, name: str
    ) -> Cloud:
        """The organized cloud of a depth image in `metres`, with 0 for no reading, aligned
        `colors` or None, and the camera's `intrinsics`. Errors use the `name`."""
        camera, sensor = Camera(intrinsics, metres.shape), np.zeros(3, np.float32)
        depths = np.require(metres, np.float32 if metres.dtype == np.float32 else float, ["C", "A"])
        readings = native.depth_readings(depths, *intrinsics.slopes(metres.shape), MAX_RANGE)
        return cls._of_readings(readings, (*metres.shape, 3), colors, sensor, name, camera)

    @classmethod
    def _of_readings(
        cls,
        readings: tuple[NDArray[np.int32], int, Floats],
        shape: tuple[int, ...],
        colors: ArrayLike | None,
        sensor: Floats,
        name: str,
        camera: Camera | None,
    ) -> Cloud:
        kept, out_of_range, points = readings
        if len(kept) == 0:
            raise EmptyCloud(f"{name} has no valid points: none, or all NaN or at the sensor")
        if 2 * out_of_range > len(kept):
            raise InputError(
                f"{name}: most points are over {MAX_RANGE:g} m from the sensor; "
                'if they are in millimetres, pass `unit="mm"`'
            )
        rgb = picture = None
        if colors is not None:
            channels = _numbers(colors, f"{name}: colours")
            if channels.shape != shape:
                raise InputError(f"{name}: colours are {channels.shape}, but points {shape}")
            rgb = _eight_bit(_rows_of(channels.reshape(-1, 3), kept), name)
            if camera is not None:
                picture = _picture(channels, name)
        return cls(points, rgb, sensor, kept, shape[:-1], name, camera, picture=picture)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, points=as_floats(state["points"]))

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        kind = "plain" if self.colors is None else "coloured"
        return f"<Cloud {self.name!r}: {len(self):,} {kind} points>"

    @property
    def centroid(self) -> Doubles:
        return self.points.mean(axis=0, dtype=np.float64)

    @property
    def is_organized(self) -> bool:
        return self.source_index is not None and len(self.source_shape) == 2

    @property
    def pixels(self) -> Indices:
        """(N, 2): each point's column and row, if it `is_organized`."""
        return np.column_stack(np.divmod(self.source_index, self.source_shape[1])[::-1])

    def scatter(self, values: NDArray[Any], fill: float = 0) -> NDArray[Any]:
        """The points' `values` in their source's layout, with `fill` where there is no point."""
        layout = np.full((*self.source_shape, *values.shape[1:]), fill, values.dtype)
        layout.reshape(-1, *values.shape[1:])[self.source_index] = values
        return layout

    def select(self, which: Indices | Mask) -> Cloud:
        """The points that `which`, a mask or an index array, picks."""
        are_rows = isinstance(which, np.ndarray) and which.dtype.kind == "i"
        rows = which if are_rows else np.arange(len(self))[which]
        return replace(
            self,
            points=self.points.take(rows, axis=0),
            colors=None if self.colors is None else self.colors.take(rows, axis=0),
            source_index=None if self.source_index is None else self.source_index[rows],
            is_part=self.is_part or len(rows) < len(self),
        )

    def cut(self, mask: Mask) -> Cloud:
        """A frame's points in a (height, width) `mask`. The result keeps the mask and the picture
        about it, and its camera sees only that crop."""
        if self.camera is None or self.source_index is None or mask.shape != self.camera.shape:
            raise InputError(f"{self.name} is not a frame of {mask.shape} pixels, as its mask is")
        part = self.select(mask.take(self.source_index))
        if not len(part):
            return part
        rows, columns = (np.flatnonzero(mask.any(axis=axis)).tolist() for axis in (1, 0))
        top, left = max(rows[0] - MARGIN, 0), max(columns[0] - MARGIN, 0)
        area = np.s_[top : rows[-1] + MARGIN + 1, left : columns[-1] + MARGIN + 1]
        height, width = mask[area].shape
        lens = self.camera.intrinsics.cropped(left, top)
        across, down = part.pixels.T
        return replace(
            part,
            source_index=(down - top) * width + across - left,
            source_shape=(height, width),
            camera=replace(self.camera, intrinsics=lens, shape=(height, width)),
            picture=None if self.picture is None else self.picture[area].copy(),
            mask=mask[area].copy(),
        )

    def pictured(self, camera: Camera, picture: Colors | None) -> Cloud:
        """The same points as a frame of that `camera`, which took the `picture`."""
        places = camera.intrinsics.project(transform_points(inverse(camera.pose), self.points))
        columns, rows = np.rint(places).astype(int).T
        index = np.ravel_multi_index((rows, columns), camera.shape, mode="clip")
        return replace(
            self, source_index=index, source_shape=camera.shape, camera=camera, picture=picture
        )

    def seen_from(self, viewpoint: ArrayLike) -> Cloud:
        """The same points, with the sensor at another `viewpoint`."""
        sensor = _sensor_position(viewpoint, "m", self.name)
        is_same = np.allclose(sensor, self.viewpoint, atol=1e-3)
        return self if is_same else replace(self, viewpoint=sensor, camera=None, header_pose=None)

    def transformed(self, transform: ArrayLike) -> Cloud:
        """The cloud and its sensor, moved by a 4 × 4 `transform`."""
        matrix = np.asarray(transform)
        points, viewpoint = (
            as_floats(transform_points(matrix, xyz)) for xyz in (self.points, self.viewpoint[None])
        )
        camera = self.camera and replace(self.camera, pose=matrix @ self.camera.pose)
        return replace(self, points=points, viewpoint=viewpoint[0], camera=camera, header_pose=None)


def as_floats(values: ArrayLike) -> Floats:
    """As native code needs them. Arrays cut from a network message may be unaligned."""
    array = np.ascontiguousarray(values, np.float32)
    return array if array.flags.aligned else array.copy()


def _rows_of(rows: NDArray[Any], kept: NDArray[np.int32]) -> NDArray[Any]:
    """A copy, since capture loops reuse their buffers. NumPy's own gives up the GIL."""
    if len(kept) == len(rows) > 0:
        return np.ndarray(rows.shape, rows.dtype, bytearray(np.ascontiguousarray(rows).data))
    if rows.dtype == np.uint8:
        return native.colors_in(np.ascontiguousarray(rows), kept)
    return rows.take(kept, axis=0)


def _sensor_position(viewpoint: ArrayLike, unit: str, name: str) -> Floats:
    sensor = _numbers(viewpoint, f"{name}: the viewpoint")
    if sensor.shape != (3,) or not all(map(math.isfinite, sensor.tolist())):
        raise InputError(f"{name}: the viewpoint must be three finite numbers")
    return _in_metres(sensor, unit).copy()


def _numbers(values: ArrayLike, what: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{what} must be an array of numbers: {error}") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"{what} must be numbers, not {array.dtype}")
    return array


def metres_per(unit: str) -> float:
    require_choice("unit", unit, METRES_PER_UNIT)
    return METRES_PER_UNIT[unit]


def _in_metres(values: NDArray[Any], unit: str) -> Floats:
    if unit == "m" and values.dtype == np.float32:
        return as_floats(values)
    with np.errstate(over="ignore", invalid="ignore"):  # what overflows is dropped as no reading
        scaled = values if unit == "m" else values.astype(np.float64) * metres_per(unit)
        return as_floats(scaled)


def _picture(channels: NDArray[Any], name: str) -> Colors:
    """A copy. Where there is no reading, anything may stand for no colour."""
    if channels.dtype == np.uint8:
        return channels.copy()
    return _eight_bit(np.where((channels >= 0) & (channels <= 255), channels, 0), name)


def _eight_bit(channels: NDArray[Any], name: str) -> Colors:
    if channels.dtype != np.uint8:
        brightest = channels.max()
        if not (channels.min() >= 0 and brightest <= 255):
            raise InputError(f"{name}: colours must run from 0 to 255, or from 0 to 1 as floats")
        if channels.dtype.kind == "f" and brightest < 2:
            channels = 255.0 * channels.clip(max=1)
        channels = np.rint(channels)
    return np.ascontiguousarray(channels, np.uint8)
