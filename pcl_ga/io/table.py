"""Named columns of numbers, which is what files, messages and arrays of points all hold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga._native import files as native
from pcl_ga._native.points import readings
from pcl_ga.core.camera import WIDEST_COSINE
from pcl_ga.core.cloud import MAX_RANGE, Cloud, metres_per
from pcl_ga.core.resection import find_viewpoint
from pcl_ga.core.transforms import quaternion_pose, unit as unit_vector
from pcl_ga.errors import InputError
from pcl_ga.io.options import ReadOptions

Fields = dict[str, NDArray[Any]]

PACKED_COLORS = ("rgb", "rgba", "color", "colour", "colors", "scalar_rgb")
COLOR_PREFIXES = ("", "diffuse_", "scalar_", "color_", "colour_", "vertex_")
SEPARATE_COLORS = [
    [prefix + channel for channel in channels]
    for prefix in COLOR_PREFIXES
    for channels in (("red", "green", "blue"), "rgb", ("rf", "gf", "bf"))
]
SPLAT_COLORS = ("f_dc_0", "f_dc_1", "f_dc_2")  # a Gaussian's constant spherical harmonic
BRIGHTEST_INTENSITY = 65535
USUAL_TYPES = {
    (*((axis, np.dtype("f4"), 1) for axis in "xyz"), (key, np.dtype(kind), 1))
    for key, kind in (("rgb", "f4"), ("rgb", "u4"), ("rgba", "u4"))
}
UPRIGHT = (1.0, 0.0, 0.0, 0.0)


class Table(NamedTuple):
    fields: Fields
    shape: tuple[int, ...]
    """(rows,), or (height, width) if organized"""
    viewpoint: ArrayLike = (0, 0, 0)
    orientation: tuple[float, ...] = UPRIGHT
    """The sensor's, as a quaternion w, x, y, z"""

    def to_cloud(self, name: str, reading: ReadOptions) -> Cloud:
        is_as_stated = reading.get("unit") in (None, "m") and reading.get("viewpoint") is None
        if is_as_stated and (cloud := self._as_it_is(name)) is not None:
            return cloud
        columns = {key.lower(): values for key, values in self.fields.items() if values.ndim == 1}
        if not columns.keys() >= {"x", "y", "z"}:
            raise InputError(
                f"{name} has no x, y and z fields, only {' '.join(self.fields)[:80]!r}; "
                "save it with its coordinates"
            )
        points = _side_by_side([columns[axis] for axis in "xyz"]).reshape(*self.shape, 3)
        colors = colors_among(self.fields, name)
        if colors is not None:
            colors = colors.reshape(points.shape)
        unit, given = reading.get("unit") or "m", reading.get("viewpoint")
        sensor = self._sensor(points) if given is None else given
        cloud = Cloud.from_arrays(points, colors, viewpoint=sensor, unit=unit, name=name)
        if given is not None or self.orientation == UPRIGHT:
            return cloud
        place = (np.asarray(self.viewpoint, float) * metres_per(unit)).tolist()
        return replace(cloud, header_pose=(*place, *self.orientation))

    def _as_it_is(self, name: str) -> Cloud | None:
        """A view as PCL saves it, with nothing to convert or drop. For a small file, this shortcut
        saves a third of the time under the GIL, which is what limits reading on several threads."""
        types = tuple((key, values.dtype, values.ndim) for key, values in self.fields.items())
        is_plain = len(self.shape) == 1 and self.orientation == UPRIGHT and not any(self.viewpoint)
        if not (is_plain and types in USUAL_TYPES):
            return None
        x, y, z, packed = self.fields.values()
        points, origin = native.side_by_side(x, y, z), np.zeros(3, np.float32)
        rows, far = readings(points, origin, MAX_RANGE)
        if far or not 0 < len(rows) == len(points):
            return None
        colors = native.unpack_colors(packed.view(np.uint32))
        return Cloud(points, colors, origin, rows, self.shape, name)

    def _sensor(self, points: NDArray[Any]) -> ArrayLike:
        """PCL states where the sensor is among the points. ROS and CloudCompare state its pose on
        a robot, and leave the points in the sensor's own frame."""
        is_upright_list = points.ndim == 2 and self.orientation == UPRIGHT
        if is_upright_list or not np.isfinite(self.viewpoint).all():
            return self.viewpoint
        if points.ndim == 3:
            return find_viewpoint(points, self.viewpoint)
        turn = quaternion_pose(np.roll(self.orientation, -1), (0, 0, 0))[:3, :3]
        some = points[:: 1 + len(points) // 500]
        some = some[np.isfinite(some).all(axis=1) & some.any(axis=1)]
        # A camera looks along its z axis, or along x on a robot.
        in_view = unit_vector(some - self.viewpoint) @ turn > WIDEST_COSINE
        faces_them = in_view[:, 0].all() or in_view[:, 2].all()
        is_ahead = (unit_vector(some)[:, 2] > WIDEST_COSINE).all()
        return (0, 0, 0) if is_ahead and not faces_them else self.viewpoint


def array_table(array: NDArray[Any], name: str, reading: ReadOptions) -> Table:
    """It is structured, or has the columns x y z, x y z packed-colour, or x y z r g b."""
    if array.dtype.names and array.ndim in (1, 2):
        flat = array.reshape(-1)
        fields = {key: flat[key] for key in array.dtype.names if flat[key].dtype.kind in "fiu"}
        return Table(fields, array.shape)
    if not (array.ndim in (2, 3) and array.dtype.kind in "fiu" and array.shape[-1] in (3, 4, 6)):
        raise InputError(
            f"{name}: a cloud must be a path, an (N, 3), (N, 4) or (N, 6) array of numbers, a "
            "(points, colors) pair, or a python-pcl, Open3D or ROS cloud, "
            f"not {array.dtype} of shape {array.shape}"
        )
    fields = dict(zip("xyzrgb", array.reshape(-1, array.shape[-1]).T, strict=False))
    if array.shape[-1] == 4:
        order = reading.get("color_order")
        fields["rgb"] = _packed_colors(fields.pop("r"), order, is_image=array.ndim == 3)
    return Table(fields, array.shape[:-1])


def _packed_colors(column: NDArray[Any], order: str | None, *, is_image: bool) -> NDArray[Any]:
    """Refuses intensities and homogeneous ones, which would pass for wrong colours."""
    words = packed_words(column)
    alphas = words >> 24
    is_small_count = 0 < words.max(initial=0) <= BRIGHTEST_INTENSITY and (words == column).all()
    if is_small_count or 2 * np.count_nonzero((alphas == 0) | (alphas == 255)) < len(words):
        raise InputError("the array's fourth column is not a packed colour; pass array[:, :3]")
    # Both PCL and ZED write 255 for alpha, and only PCL 0. ZED gives images.
    if order not in ("bgra", "rgba") and (order or (is_image and alphas.any())):
        raise InputError(
            "the array's fourth column may hold its colour bytes in either order; "
            "pass `color_order='rgba'` for a ZED camera's, or `color_order='bgra'` for PCL's"
        )
    return words.byteswap() >> 8 if order == "rgba" else words


def interleaved(fields: Fields) -> NDArray[Any]:
    """Little-endian records with no gaps, as both formats store them."""
    layout = [(name, one.dtype.newbyteorder("<"), one.shape[1:]) for name, one in fields.items()]
    return np.rec.fromarrays(list(fields.values()), dtype=layout)


def packed_words(values: NDArray[Any]) -> NDArray[np.uint32]:
    """0xAARRGGBB from numbers that are either that integer, or the float with the same bits."""
    with np.errstate(over="ignore", invalid="ignore"):
        integers = values.astype(np.int64)
        if (integers == values).all() and (np.abs(integers) < 2**32).all():
            return integers.astype(np.uint32)
        return values.astype(np.float32).view(np.uint32)


def colors_among(fields: Fields, name: str) -> NDArray[Any] | None:
    columns = {key.lower(): values for key, values in fields.items()}
    for key in PACKED_COLORS:
        if key in columns:
            if columns[key].shape[1:] in ((3,), (4,)):
                return columns[key][:, :3]
            if columns[key].ndim == 1 and (columns[key].itemsize >= 4 or key.startswith("rgb")):
                return _unpack_colors(columns[key], name)
    for keys in SEPARATE_COLORS:
        if all(key in columns and columns[key].ndim == 1 for key in keys):
            channels = _side_by_side([columns[key] for key in keys])
            is_16_bit = channels.dtype.type is np.uint16 and channels.max(initial=0) > 255
            return channels >> 8 if is_16_bit else channels
    if columns.keys() >= set(SPLAT_COLORS):
        harmonics = np.nan_to_num(np.column_stack([columns[key] for key in SPLAT_COLORS]))
        return np.clip(0.5 + harmonics / np.sqrt(4 * np.pi), 0, 1)
    return None


def _unpack_colors(packed: NDArray[Any], name: str) -> NDArray[Any]:
    if packed.itemsize < 4:
        raise InputError(f"{name}: a packed colour takes 4 bytes, so it can't be {packed.dtype}")
    if packed.itemsize > 4:
        return native.unpack_colors(packed_words(packed))
    # Whatever the type, it only carries the colour's bits.
    return native.unpack_colors(packed.astype(packed.dtype.type, copy=False).view(np.uint32))


def _side_by_side(columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
    if all(column.dtype == np.float32 for column in columns):
        return native.side_by_side(*columns)
    return np.column_stack(columns)
