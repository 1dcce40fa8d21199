"""Named columns of numbers, which is what PCD, PLY and structured arrays all hold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga._native import files as native
from pcl_ga.core.cloud import Cloud
from pcl_ga.errors import InputError

Fields = dict[str, NDArray[Any]]

PACKED_COLORS = ("rgb", "rgba")
SEPARATE_COLORS = (
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
)


class Table(NamedTuple):
    fields: Fields
    shape: tuple[int, ...]
    """(rows,), or (height, width) if organized"""
    viewpoint: ArrayLike = (0, 0, 0)

    def to_cloud(self, name: str, unit: str) -> Cloud:
        columns = {key.lower(): values for key, values in self.fields.items() if values.ndim == 1}
        if not columns.keys() >= {"x", "y", "z"}:
            raise InputError(
                f"{name} has no x, y and z fields, only {' '.join(self.fields)[:80]!r}; "
                "save it with its coordinates"
            )
        points = _side_by_side([columns[axis] for axis in "xyz"]).reshape(*self.shape, 3)
        colors = _colors(columns, name)
        if colors is not None:
            colors = colors.reshape(points.shape)
        return Cloud.from_arrays(points, colors, viewpoint=self.viewpoint, unit=unit, name=name)


def interleaved(fields: Fields) -> NDArray[Any]:
    """Little-endian records with no gaps, as both formats store them."""
    layout = [(name, values.dtype.newbyteorder("<")) for name, values in fields.items()]
    return np.rec.fromarrays(list(fields.values()), dtype=layout)


def packed_words(values: NDArray[Any]) -> NDArray[np.uint32]:
    """0xAARRGGBB from numbers that are either that integer, or the float with the same bits."""
    with np.errstate(over="ignore", invalid="ignore"):
        integers = values.astype(np.int64)
        if (integers == values).all() and (np.abs(integers) < 2**32).all():
            return integers.astype(np.uint32)
        return values.astype(np.float32).view(np.uint32)


def _colors(columns: Fields, name: str) -> NDArray[Any] | None:
    for key in PACKED_COLORS:
        if key in columns:
            return _unpack_colors(columns[key], name)
    for keys in SEPARATE_COLORS:
        if columns.keys() >= set(keys):
            channels = _side_by_side([columns[key] for key in keys])
            is_16_bit = channels.dtype.type is np.uint16 and channels.max(initial=0) > 255
            return channels >> 8 if is_16_bit else channels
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
