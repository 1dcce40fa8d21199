"""Plain and structured NumPy arrays as tables of points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcl_ga.errors import InputError
from pcl_ga.io.options import ReadOptions
from pcl_ga.io.table import Table, packed_words

BRIGHTEST_INTENSITY = 65535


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
