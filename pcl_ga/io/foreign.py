"""Other libraries' clouds and plain arrays. Known by their attributes, so none is imported."""

from __future__ import annotations

import os
from tempfile import NamedTemporaryFile
from typing import Any, Protocol, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.keywords import accepts
from pcl_ga.errors import InputError
from pcl_ga.io.files import read, read_fields
from pcl_ga.io.options import ReadOptions
from pcl_ga.io.source import PathLike
from pcl_ga.io.table import Table, packed_words

BRIGHTEST_INTENSITY = 65535


class PclCloud(Protocol):
    def to_array(self) -> NDArray[Any]: ...


class Open3dCloud(Protocol):
    def get_center(self) -> Any: ...


CloudLike = Cloud | PathLike | PclCloud | Open3dCloud | ArrayLike | tuple[ArrayLike, ArrayLike]


@accepts(ReadOptions)
def as_cloud(thing: CloudLike, **reading: Unpack[ReadOptions]) -> Cloud:
    """A Cloud from a path, a python-pcl or Open3D cloud, an array or a (points, colors) pair.

    An array is structured, or has the columns x y z, x y z packed-colour, or x y z r g b.

    >>> as_cloud([[0, 0, 1, 255, 128, 0]]).colors.tolist()
    [[255, 128, 0]]
    """
    if isinstance(thing, Cloud):
        return thing
    if isinstance(thing, str | os.PathLike):
        return read(thing, **reading)
    unit = reading.get("unit") or "m"
    if hasattr(thing, "to_array") and hasattr(thing, "is_dense"):
        return _from_pcl(thing, unit)
    if hasattr(getattr(thing, "point", None), "primary_key"):
        return _from_open3d_tensors(thing, unit)
    if hasattr(thing, "points") and hasattr(thing, "colors"):
        return _from_open3d(thing, unit)
    if isinstance(thing, tuple | list) and len(thing) == 2 and _array(thing[0]).ndim > 1:
        return Cloud.from_arrays(thing[0], thing[1], unit=unit)
    return _from_array(_array(thing), unit, kind=type(thing).__name__)


def _from_pcl(cloud: Any, unit: str) -> Cloud:
    kind, rows = type(cloud).__name__, cloud.to_array()
    if kind.endswith("_Normal"):
        raise InputError(f"a {kind} has no coordinates; pass the cloud that it was computed from")
    fields = dict(zip("xyz", rows.T, strict=False))
    if kind.endswith("RGB"):
        fields["rgb"] = rows[:, 3]
    elif kind.endswith("RGBA") and len(rows):
        # Its to_array rounds the packed integer to a float, which loses blue. Its writer doesn't.
        with NamedTemporaryFile(suffix=".pcd") as file:
            cloud._to_pcd_file(os.fsencode(file.name), binary=True)
            fields["rgba"] = read_fields(file.name)["rgba"]
    is_organized = cloud.height > 1 and cloud.height * cloud.width == len(rows)
    shape = (cloud.height, cloud.width) if is_organized else (len(rows),)
    viewpoint = getattr(cloud, "sensor_origin", np.zeros(3))[:3]
    return Table(fields, shape, viewpoint).to_cloud("the cloud", unit)


def _from_open3d(cloud: Any, unit: str) -> Cloud:
    colors = np.asarray(cloud.colors)
    return Cloud.from_arrays(cloud.points, colors if colors.size else None, unit=unit)


def _from_open3d_tensors(cloud: Any, unit: str) -> Cloud:
    arrays = {name: tensor.cpu().numpy() for name, tensor in cloud.point.items()}
    points = arrays.get("positions", np.empty((0, 3)))
    return Cloud.from_arrays(points, arrays.get("colors"), unit=unit)


def _from_array(array: NDArray[Any], unit: str, kind: str) -> Cloud:
    if array.dtype.names and array.ndim in (1, 2):
        flat = array.reshape(-1)
        fields = {name: flat[name] for name in array.dtype.names if flat[name].dtype.kind in "fiu"}
        return Table(fields, array.shape).to_cloud("the array", unit)
    match array.shape[-1] if array.ndim in (2, 3) and array.dtype.kind in "fiu" else None:
        case 3:
            return Cloud.from_arrays(array, unit=unit, name="the array")
        case 4:
            x, y, z, fourth = array.reshape(-1, 4).T
            fields = {"x": x, "y": y, "z": z, "rgb": _packed_colors(fourth)}
            return Table(fields, array.shape[:-1]).to_cloud("the array", unit)
        case 6:
            return Cloud.from_arrays(array[..., :3], array[..., 3:], unit=unit, name="the array")
    found = f"{array.dtype} of shape {array.shape}" if array.ndim else kind
    raise InputError(
        "a cloud must be a path, an (N, 3), (N, 4) or (N, 6) array of numbers, a (points, colors) "
        f"pair, or a python-pcl or Open3D cloud, not {found}"
    )


def _packed_colors(column: NDArray[Any]) -> NDArray[np.uint32]:
    """Refuses intensities and homogeneous ones, which would pass for wrong colours."""
    words = packed_words(column)
    alphas = words >> 24
    is_small_count = 0 < words.max(initial=0) <= BRIGHTEST_INTENSITY and (words == column).all()
    if is_small_count or 2 * np.count_nonzero((alphas == 0) | (alphas == 255)) < len(words):
        raise InputError("the array's fourth column is not a packed colour; pass array[:, :3]")
    return words


def _array(thing: Any) -> NDArray[Any]:
    try:
        return np.asarray(thing)
    except ValueError:
        raise InputError("a cloud's rows must all be as long; pass one cloud at a time") from None
