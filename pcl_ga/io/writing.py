"""Saving a cloud as binary PCD or PLY."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga.core.cloud import Cloud
from pcl_ga.errors import InputError
from pcl_ga.io import pcd, ply
from pcl_ga.io.atomic import written_whole
from pcl_ga.io.source import PathLike
from pcl_ga.io.table import Fields, Table


def write(path: PathLike, cloud: Cloud, *, labels: ArrayLike | None = None) -> None:
    """Save a `cloud` at `path`, with a `label` field if there are `labels`, one per point.

    A PCD with labels, or of a whole organized frame, matches the cloud's source row for row, with
    NaN and 0 where it has no point.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".pcd", ".ply"):
        raise InputError(f"can't write {path}: name a .pcd or a .ply file")
    fields: Fields = dict(zip("xyz", cloud.points.T, strict=True))
    if cloud.colors is not None:
        red, green, blue = cloud.colors.T
        if suffix == ".pcd":  # PCL declares the packed colour a float
            packed = np.column_stack([blue, green, red, np.full_like(red, 255)])
            fields["rgb"] = packed.view("<f4")[:, 0]
        else:
            fields.update(red=red, green=green, blue=blue)
    shape: tuple[int, ...] = (len(cloud),)
    if labels is not None:
        fields["label"] = _checked_labels(labels, len(cloud))
    is_frame = len(cloud.source_shape) == 2 and not cloud.is_part
    if cloud.source_index is not None and suffix == ".pcd" and (is_frame or labels is not None):
        fields = {name: _as_in_source(name, values, cloud) for name, values in fields.items()}
        shape = cloud.source_shape
    table = Table(fields, shape, cloud.viewpoint)
    # A pose on a robot is safe to state only where the pixels show the sensor's own place.
    if (pose := cloud.header_pose) and (len(shape) == 2 or np.allclose(pose[:3], cloud.viewpoint)):
        table = Table(fields, shape, pose[:3], pose[3:])
    encode = pcd.encode if suffix == ".pcd" else ply.encode
    with written_whole(path) as temporary:
        temporary.write_bytes(encode(table))


def _checked_labels(labels: ArrayLike, count: int) -> NDArray[np.uint32]:
    given = np.asarray(labels)
    are_whole = given.shape == (count,) and given.dtype.kind in "iub"
    if not (are_whole and (given.astype(np.uint32) == given).all()):
        raise InputError(f"labels must be {count:,} whole numbers from 0 up, one for each point")
    return given.astype(np.uint32)


def _as_in_source(name: str, values: NDArray[Any], cloud: Cloud) -> NDArray[Any]:
    no_reading = np.nan if name in ("x", "y", "z") else 0
    spread = np.full(math.prod(cloud.source_shape), no_reading, values.dtype)
    spread[cloud.source_index] = values
    return spread
