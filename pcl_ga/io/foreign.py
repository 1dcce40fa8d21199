"""Other libraries' clouds and plain arrays. Known by their attributes, so none is imported."""

import os
from tempfile import NamedTemporaryFile
from typing import Any, Protocol, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.keywords import accepts_options
from pcl_ga.errors import InputError
from pcl_ga.io.files import read, read_fields
from pcl_ga.io.messages import point_cloud2_table
from pcl_ga.io.options import ReadOptions
from pcl_ga.io.source import PathLike
from pcl_ga.io.table import Table, array_table


class PointCloud2(Protocol):
    point_step: int


class PclCloud(Protocol):
    def to_array(self) -> NDArray[Any]: ...


class Open3dCloud(Protocol):
    def get_center(self) -> Any: ...


type CloudLike = (
    Cloud
    | PathLike
    | PclCloud
    | Open3dCloud
    | PointCloud2
    | ArrayLike
    | tuple[ArrayLike, ArrayLike]
)


@accepts_options
def as_cloud(thing: CloudLike, **reading: Unpack[ReadOptions]) -> Cloud:
    """A Cloud from `thing`: a path, a python-pcl or Open3D cloud, a ROS PointCloud2 message, an
    array or a (points, colors) pair.

    An array is structured, or has the columns x y z, x y z packed-colour, or x y z r g b.

    >>> as_cloud([[0, 0, 1, 255, 128, 0]]).colors.tolist()
    [[255, 128, 0]]
    """
    if isinstance(thing, Cloud):
        viewpoint = reading.get("viewpoint")
        return thing if viewpoint is None else thing.seen_from(viewpoint)
    if isinstance(thing, str | os.PathLike):
        return read(thing, **reading)
    return _converted(thing, reading)


def _converted(thing: Any, reading: ReadOptions) -> Cloud:
    if hasattr(thing, "to_array") and hasattr(thing, "is_dense"):
        return _pcl_table(thing).to_cloud("the cloud", reading)
    if hasattr(thing, "point_step") and hasattr(thing, "fields"):
        return point_cloud2_table(thing).to_cloud("the message", reading)
    if hasattr(getattr(thing, "point", None), "primary_key"):
        arrays = {name: tensor.cpu().numpy() for name, tensor in thing.point.items()}
        points, colors = arrays.get("positions", np.empty((0, 3))), arrays.get("colors")
    elif hasattr(thing, "points") and hasattr(thing, "colors"):
        has_color = thing.colors is not None and len(thing.colors)
        points, colors = thing.points, thing.colors if has_color else None
    elif isinstance(thing, tuple | list) and len(thing) == 2 and _array(thing[0]).ndim > 1:
        points, colors = thing
    else:
        array = _array(thing)
        name = "the array" if array.ndim else f"the {type(thing).__name__}"
        return array_table(array, name, reading).to_cloud(name, reading)
    unit, viewpoint = reading.get("unit") or "m", reading.get("viewpoint")
    return Cloud.from_arrays(points, colors, viewpoint=viewpoint, unit=unit)


def _pcl_table(cloud: Any) -> Table:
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
    return Table(fields, shape, viewpoint)


def _array(thing: Any) -> NDArray[Any]:
    try:
        return np.asarray(thing)
    except ValueError:
        raise InputError("a cloud's rows must all be as long; pass one cloud at a time") from None
