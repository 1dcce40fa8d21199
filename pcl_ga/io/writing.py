"""Saving a cloud as binary PCD or PLY."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcl_ga.core.cloud import Cloud, as_floats
from pcl_ga.errors import InputError
from pcl_ga.io import pcd, ply
from pcl_ga.io.atomic import require_ending, write_bytes
from pcl_ga.io.source import PathLike
from pcl_ga.io.table import Fields, Table


def write(path: PathLike, cloud: Cloud, *, labels: ArrayLike | None = None) -> None:
    """Save a `cloud` at `path`, with a `label` field if there are `labels`, one per point.

    A PCD with labels, or of a whole organized frame, matches the cloud's source row for row, with
    NaN and 0 where it has no point.
    """
    require_ending(path, ".pcd", ".ply")
    extra = {} if labels is None else {"label": _checked_labels(labels, len(cloud))}
    encode = _pcd if Path(path).suffix.lower() == ".pcd" else _ply
    write_bytes(path, encode(cloud, extra))


def _ply(cloud: Cloud, extra: Fields) -> bytes:
    fields = dict(zip("xyz", cloud.points.T, strict=True))
    if cloud.colors is not None:
        fields.update(zip(("red", "green", "blue"), cloud.colors.T, strict=True))
    camera = dict(zip(ply.VIEWPOINT, as_floats(cloud.viewpoint)[:, None], strict=True))
    return ply.encode({"vertex": fields | extra, "camera": camera})


def _pcd(cloud: Cloud, extra: Fields) -> bytes:
    fields = dict(zip("xyz", cloud.points.T, strict=True))
    if cloud.colors is not None:  # PCL declares the packed colour a float
        bgra = np.insert(cloud.colors[:, ::-1], 3, 255, axis=1)
        fields["rgb"] = np.ascontiguousarray(bgra).view("<f4")[:, 0]
    table = Table(fields | extra, (len(cloud),), cloud.viewpoint)
    is_whole_frame = cloud.is_organized and not cloud.is_part
    if is_whole_frame or (extra and cloud.source_index is not None):
        fields = {
            name: cloud.scatter(values, np.nan if name in ("x", "y", "z") else 0).ravel()
            for name, values in table.fields.items()
        }
        table = Table(fields, cloud.source_shape, cloud.viewpoint)
    # A pose on a robot is safe to state only where the pixels show the sensor's own place.
    pose = cloud.header_pose
    if pose and (len(table.shape) == 2 or np.allclose(pose[:3], cloud.viewpoint)):
        table = table._replace(viewpoint=pose[:3], orientation=pose[3:])
    return pcd.encode(table)


def _checked_labels(labels: ArrayLike, count: int) -> NDArray[np.uint32]:
    given = np.asarray(labels)
    are_whole = given.shape == (count,) and given.dtype.kind in "iub"
    if not (are_whole and (given.astype(np.uint32) == given).all()):
        raise InputError(f"labels must be {count:,} whole numbers from 0 up, one for each point")
    return given.astype(np.uint32)
